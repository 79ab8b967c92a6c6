"""Hook configuration files, as a policy that follows them.

`hookport dispatch` reads them on every event. So all but `edits` keep paths as text, and import
pydantic, `pathlib` and `typing` only when they are asked for something that needs one.
"""

from hookport.config.configured import ConfiguredPolicy, load, load_plugin, load_settings
from hookport.config.problem import Problem

__all__ = ["ConfiguredPolicy", "Problem", "load", "load_plugin", "load_settings"]
