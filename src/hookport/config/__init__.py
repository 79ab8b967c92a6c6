"""Hook configuration files, as a policy that follows them."""

from hookport.config.configured import ConfiguredPolicy, load, load_plugin, load_settings
from hookport.config.problem import Problem

__all__ = ["ConfiguredPolicy", "Problem", "load", "load_plugin", "load_settings"]
