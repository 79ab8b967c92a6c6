"""Moved to `hook_file`."""

from hookport.config.hook_file import Source

__all__ = ["Source"]
