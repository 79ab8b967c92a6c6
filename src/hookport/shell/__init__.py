"""Read a shell line: its commands, their wrappers and the paths that they touch."""
