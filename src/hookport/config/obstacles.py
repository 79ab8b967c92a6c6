"""Moved to `layout`."""

from hookport.config.layout import file_faults, switched_off

__all__ = ["file_faults", "switched_off"]
