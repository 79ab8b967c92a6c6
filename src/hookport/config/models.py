"""Moved to `hook_file`."""

from hookport.config.hook_file import CommandHandler, HttpHandler, Model

__all__ = ["CommandHandler", "HttpHandler", "Model"]
