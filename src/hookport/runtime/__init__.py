"""The one pipeline from a message to its answer, and the ways into it."""
