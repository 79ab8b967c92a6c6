"""Load a POLICY: `file.py` or `file.py:name`."""

from __future__ import annotations

import os
import sys

from hookport.errors import HookportError
from hookport.policy.failure import crash, failure
from hookport.policy.policy import Policy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import ModuleType

    from hookport.protocol.decision import Decision


class LoadError(HookportError):
    def __init__(self, path: str, cause: BaseException | str) -> None:
        self._path = path
        self._cause = cause
        super().__init__(self.decision(False).problems[0].removeprefix("hookport: "))

    def decision(self, blocks: bool) -> Decision:
        if isinstance(self._cause, str):
            return failure(blocks, f"the policy {self._path} {self._cause}")
        return crash(blocks, "loading the policy", self._cause, self._path)


def refusing(error: LoadError, events: Iterable[str]) -> Policy:
    """Stands in for a policy that did not load."""
    policy = Policy()
    for event in events:
        policy.on(event)(lambda _: error.decision(blocks=True))
    return policy


def split_reference(reference: str) -> tuple[str, str]:
    """The absolute path and the variable's name."""
    path, colon, name = reference.rpartition(":")
    if not (colon and name.isidentifier()):
        path, name = reference, "policy"
    return os.path.abspath(path), name


def load_policy(reference: str) -> Policy:
    """Run the file, from its source, with the modules beside it importable."""
    path, name = split_reference(reference)
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        raise LoadError(path, f"cannot be read ({type(error).__name__})") from None
    module = _new_module(path)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)
    except BaseException as error:
        raise LoadError(path, error) from None
    policy = module.__dict__.get(name)
    if not isinstance(policy, Policy):
        raise LoadError(path, f"has no Policy named `{name}`")
    return policy


def _new_module(path: str) -> ModuleType:
    folder, file_name = os.path.split(path)
    if folder not in sys.path:
        # After the standard library, so that a stray `select.py` cannot replace part of it.
        sites = (i for i, entry in enumerate(sys.path) if entry.endswith("-packages"))
        sys.path.insert(next(sites, len(sys.path)), folder)
    # Under its own name where that is free, so that `from guard import policy` finds this one.
    name = os.path.splitext(file_name)[0]
    taken = name in sys.modules and getattr(sys.modules[name], "__file__", None) != path
    if taken or name in sys.stdlib_module_names:
        name = f"_policy_{name}"
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = path
    return module


def modules_beside(path: str) -> dict[str, ModuleType]:
    """The policy's module and those imported from its folder, but no installed package."""
    folder = os.path.join(os.path.dirname(path), "")
    others = tuple(
        os.path.join(entry, "")
        for entry in sys.path
        if entry.startswith(folder) and entry != folder
    )
    libraries = tuple(entry for entry in others if "-packages" in entry or "/lib/python" in entry)
    found = {}
    for name, module in tuple(sys.modules.items()):
        if name == "__main__" or name.partition(".")[0] == "hookport":
            continue
        namespace = getattr(module, "__dict__", {})
        try:
            file = namespace.get("__file__") or next(iter(namespace.get("__path__") or ()), "")
        except (KeyError, TypeError):  # a namespace package whose parent is gone
            continue
        if isinstance(file, str) and file.startswith(folder) and not file.startswith(libraries):
            found[name] = module
    return found
