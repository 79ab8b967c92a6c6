"""One Python process that answers a bridge's events for as long as the host lives."""
