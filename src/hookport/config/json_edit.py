"""Moved to `edits`."""

from hookport.config.edits import rewrite

__all__ = ["rewrite"]
