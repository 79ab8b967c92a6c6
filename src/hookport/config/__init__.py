"""Hook configuration files, as a policy that follows them."""

from typing import TYPE_CHECKING

from hookport.config.problem import Problem

__all__ = ["ConfiguredPolicy", "Problem", "load", "load_plugin", "load_settings"]

if TYPE_CHECKING:
    from hookport.config.configured import ConfiguredPolicy, load, load_plugin, load_settings
else:

    def __getattr__(name):
        """Import the loaders on first use, since asking a layout for a folder needs no pydantic."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from hookport.config import configured

        return getattr(configured, name)

    def __dir__():
        return __all__
