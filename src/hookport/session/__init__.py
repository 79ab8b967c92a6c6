"""What belongs to an agent's session: its project, and the state that rules keep."""
