"""`hookport import`: Claude Code's hooks, copied to OMP or OpenCode."""
