"""From the syntax tree to the commands that a line runs."""
