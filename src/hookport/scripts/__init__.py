"""Running someone else's hook. Nothing here knows of rules or policies."""
