"""Ways in: a command hook, the Agent SDK, the resident worker and its bridges."""
