"""The commands. `app` declares them, and imports only the one that is asked for."""
