"""From a call, or the commands of a line, to the files that they touch."""
