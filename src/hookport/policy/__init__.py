"""Rules, matching, running a script, and the dispatch loop."""
