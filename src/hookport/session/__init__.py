"""What belongs to an agent's session: its project, and the private data that is kept for it."""

from contextvars import ContextVar

observing = ContextVar("observing", default=False)
"""Whether the running rule only observes, so that rules in force must not see what it writes."""
