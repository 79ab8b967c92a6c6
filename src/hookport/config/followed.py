"""Moved to `hook_file`."""

from hookport.config.hook_file import FileReader

__all__ = ["FileReader"]
