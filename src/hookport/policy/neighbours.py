"""Let each policy import the modules beside it, whatever else has the same name.

A policy's folder goes on `sys.path` after the libraries, so that a stray `regress.py` cannot
replace what hookport needs. Usually that is all. But a name may be contested, by a library or by
another policy's folder. Then the folder's module is kept in a package that is private to the
folder, and imports in the folder's own files are sent there, by statement or through `importlib`.
"""

from __future__ import annotations

import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from types import FrameType, ModuleType
    from typing import Any

_python_import = builtins.__import__
_folders: dict[str, _Folder] = {}


class _Folder:
    """A folder that holds a policy, and the names in it that are contested."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.package = f"_hookport_folder_{len(_folders)}"
        self.names: set[str] = set()
        self.private: set[str] = set()
        self.was_added_to_path = False

    def make_private(self, name: str) -> None:
        """Give the name up to its rival, keeping what was already imported under it."""
        if name in self.private or self._leaves_to_a_library(name):
            return
        if not any(folder.private for folder in _folders.values()):
            _redirect_imports()
        self.private.add(name)
        if self.package not in sys.modules:
            package = sys.modules[self.package] = type(sys)(self.package)
            package.__path__ = [self.path]
        if self.holds(_location(sys.modules.get(name))):
            for inner in [each for each in sys.modules if each.partition(".")[0] == name]:
                sys.modules[f"{self.package}.{inner}"] = sys.modules.pop(inner)

    def has_code_for(self, name: str) -> bool:
        """Whether the name is that of a file or a package here, and not of a plain folder."""
        own = os.path.join(self.path, name)
        return os.path.exists(f"{own}.py") or os.path.exists(f"{own}/__init__.py")

    def _leaves_to_a_library(self, name: str) -> bool:
        """As in Python, a plain folder such as `docker/` never hides the library of its name."""
        found = None if self.has_code_for(name) else _found_for(name)
        return found is not None and not any(folder.holds(found) for folder in _folders.values())

    def holds(self, location: str | None) -> bool:
        """Whether a top-level module's file or folder is directly in this one."""
        if location is None:
            return False
        parent = os.path.dirname(location.removesuffix("/__init__.py"))
        return parent == self.path or os.path.realpath(parent) == os.path.realpath(self.path)


def new_module(path: str) -> ModuleType:
    """An empty module for a policy's file, from which the modules beside it can be imported."""
    folder = _open_folder(os.path.dirname(path))
    # It has its own name where it can, so that `from guard import policy` finds this very module.
    name = os.path.splitext(os.path.basename(path))[0]
    if name in folder.private or name not in folder.names:
        name = f"{folder.package}.{name}"
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = path
    return module


def _open_folder(path: str) -> _Folder:
    """The latest policy gets the plain names, so that libraries find its modules as it loads."""
    folder = _folders.setdefault(path, _Folder(path))
    folder.names = _module_names(path)
    others = [other for other in _folders.values() if other is not folder]
    for other in others:
        for name in (other.names & folder.names) - folder.private:
            other.make_private(name)
    if path not in sys.path:
        added = {other.path for other in others if other.was_added_to_path}
        places = [place for place, entry in enumerate(sys.path) if entry in added]
        sys.path.insert(min(places, default=len(sys.path)), path)
        folder.was_added_to_path = True
    for name in folder.names - folder.private:
        rival = _location(sys.modules.get(name))
        if rival is None and folder.has_code_for(name):
            rival = _found_for(name)
        if rival and not folder.holds(rival):
            folder.make_private(name)
    return folder


def _module_names(path: str) -> set[str]:
    """What could be imported from a folder. The standard library's names are never given to it."""
    try:
        entries = list(os.scandir(path))
    except OSError:
        return set()
    modules = (entry for entry in entries if entry.name.endswith(".py") or entry.is_dir())
    names = {entry.name.removesuffix(".py") for entry in modules}
    names = names - sys.stdlib_module_names - {"hookport", "__pycache__"}
    return {name for name in names if name.isidentifier()}


def _found_for(name: str) -> str | None:
    """The file that Python would import by this name."""
    for finder in sys.meta_path:
        if spec := finder.find_spec(name, None):
            return spec.origin
    return None


def _location(module: ModuleType | None) -> str | None:
    namespace = getattr(module, "__dict__", {})
    try:
        location = namespace.get("__file__") or next(iter(namespace.get("__path__") or ()), None)
    except (KeyError, TypeError):  # This is a namespace package whose parent is gone.
        return None
    return location if isinstance(location, str) else None


def _redirect_imports() -> None:
    """Have Python's two ways of importing look for a private name first."""
    # Replacing `importlib.import_module` would miss the files that have imported it by name. So
    # the private function behind it is replaced, which a process with no contest never needs.
    machinery: Any = sys.modules["_frozen_importlib"]
    python_import_module = machinery._gcd_import

    def import_module(name: str, package: str | None = None, level: int = 0) -> object:
        folder = _calling_folder()
        top = (str(package) if level else name).partition(".")[0]
        if folder is None or top not in folder.private:
            return python_import_module(name, package, level)
        if level:
            return python_import_module(name, f"{folder.package}.{package}", level)
        return python_import_module(f"{folder.package}.{name}")

    machinery._gcd_import = import_module
    if builtins.__import__ is _python_import:
        builtins.__import__ = _import


def _import(
    name: str,
    globals: Mapping[str, Any] | None = None,
    locals: Mapping[str, Any] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> ModuleType:
    """`__import__`, once some name is contested."""
    importer = globals or {}
    absolute = str(importer.get("__package__")) if level else name
    top = absolute.partition(".")[0]
    folder = _folder_of(importer.get("__file__")) if importer else _calling_folder()
    if folder is None or top not in folder.private:
        return _python_import(name, globals, locals, fromlist or (), level)
    if level:
        moved = {"__package__": f"{folder.package}.{absolute}"}
        return _python_import(name, moved, None, fromlist or (), level)
    module = _python_import(f"{folder.package}.{name}", None, None, fromlist or ())
    return module if fromlist else sys.modules[f"{folder.package}.{top}"]


def _calling_folder() -> _Folder | None:
    """The folder of the code that asks for an import, perhaps through the standard library."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if module != __name__ and module.partition(".")[0] not in sys.stdlib_module_names:
            return _folder_of(frame.f_globals.get("__file__"))
        frame = frame.f_back
    return None


def _folder_of(file: object) -> _Folder | None:
    if not isinstance(file, str) or _is_library(file):
        return None
    while (parent := os.path.dirname(file)) != file:
        if parent in _folders:
            return _folders[parent]
        file = parent
    return None


def _is_library(file: str) -> bool:
    """Whether a file is installed, as in a virtual environment that is inside the folder."""
    hookport = os.path.dirname(os.path.dirname(__file__))
    standard = os.path.dirname(os.__file__)
    return "-packages/" in file or file.startswith((f"{hookport}/", f"{standard}/"))


def modules_beside(path: str) -> dict[str, ModuleType]:
    """The policy's module and those imported from its folder, but no installed package."""
    folder = os.path.join(os.path.dirname(path), "")
    found = {}
    for name, module in tuple(sys.modules.items()):
        location = _location(module) or ""
        is_beside = location.startswith(folder) and (location == path or not _is_library(location))
        if is_beside and name != "__main__" and name.partition(".")[0] != "hookport":
            found[name] = module
    return found
