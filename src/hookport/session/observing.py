"""What session state knows of the rule that is running. It is apart, to be quick to import."""

from contextvars import ContextVar

observing = ContextVar("observing", default=False)
"""Whether the running rule only observes, so that rules in force must not see what it writes."""
