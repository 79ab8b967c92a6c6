"""Moved to `hookport.watching`."""

from hookport.watching import WatchedFile, stamp_of

__all__ = ["WatchedFile", "stamp_of"]
