"""Load a POLICY: `file.py` or `file.py:name`.

The policy's folder goes on `sys.path`, so that the modules beside it can be imported. A process has
one module of each name, so a name that could mean two files is an error, and never silently the
wrong file.
"""

from __future__ import annotations

import os
import site
import sys

from hookport.errors import HookportError
from hookport.policy.failure import crash, failure
from hookport.policy.policy import Policy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import CodeType, ModuleType

    from hookport.protocol.decision import Decision

_policy_in: dict[str, str] = {}  # by folder. A folder counts for as long as it is on `sys.path`.
_OUR_LIBRARIES = ("msgspec", "pydantic", "regress", "rich")


class LoadError(HookportError):
    """The policy at `path` did not load, for a `cause` that is an exception or a text.

    Its `policy` has the rules that were added before the failure, if it got that far.
    """

    def __init__(self, path: str, cause: BaseException | str, policy: object = None) -> None:
        self.policy = policy if isinstance(policy, Policy) else None
        self._path = path
        self._cause = cause
        super().__init__(self.decision(False).problems[0].removeprefix("hookport: "))

    def decision(self, blocks: bool) -> Decision:
        """The failure as an answer, which is a refusal if it `blocks`."""
        if isinstance(self._cause, ModuleNotFoundError):
            broken = crash(blocks, "loading the policy", self._cause, self._path)
            advice = (
                f"{broken.problems[0]}. It ran in {sys.executable}: install the module there, "
                "name another interpreter with `hookport install --python PATH`, "
                "or if the policy has a PEP 723 block, add the package to that"
            )
            return broken.replace(user_message=advice, problems=[advice])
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
    stem = os.path.splitext(os.path.basename(path))[0]
    is_shared = any(_has_module(other, stem) for other in _other_folders(path))
    module = _new_module(path, None if is_shared else stem)
    if is_shared:  # While it loads, `from guard import policy` must still find this very module.
        sys.modules[stem] = module
    try:
        code = compile(source, path, "exec", dont_inherit=True)
        _open_folder(path, code)
        exec(code, vars(module))
    except BaseException as error:
        raise LoadError(path, error, vars(module).get(name)) from None
    finally:
        if is_shared:
            sys.modules.pop(stem, None)
    policy = vars(module).get(name)
    if not isinstance(policy, Policy):
        raise LoadError(path, f"has no Policy named `{name}`")
    return policy


class ContestedNameError(HookportError):
    """An import could mean either of two files."""

    def __init__(self, name: str, first: str, second: str) -> None:
        super().__init__(f"the module name `{name}` is used by {first} and by {second}: rename one")


class _Referee:
    """An import hook that finds nothing, and refuses a name that two policies' folders have."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        """Raise `ContestedNameError`, or leave the import to Python."""
        rivals = [folder for folder in _policy_folders() if _has_module(folder, name)]
        if path is None and len(rivals) > 1 and not _found_elsewhere(name, rivals):
            raise ContestedNameError(name, *map(_described, rivals[:2]))


def _new_module(path: str, name: str | None) -> ModuleType:
    """An empty module for a policy. It gets the `name` unless that means another module."""
    if not name or not name.isidentifier() or _found_elsewhere(name, [os.path.dirname(path)]):
        name = f"policy at {path}".replace(".", "_")
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = path
    return module


def _open_folder(path: str, code: CodeType) -> None:
    """Make the modules beside a policy importable. Raises `ContestedNameError`."""
    folder = os.path.dirname(path)
    _policy_in[folder] = path
    if folder not in sys.path:
        sys.path.insert(_place_on_path(folder), folder)
    # The file's imports are among these names. One that another file answers to is refused.
    for name in {each.partition(".")[0] for each in code.co_names} - sys.stdlib_module_names:
        own = _regular_module(folder, name)
        if own and own != path and (library := _imported_instead(name)):
            raise ContestedNameError(name, own, library)
    others = _other_folders(path)
    if not others:
        return
    if _Referee not in sys.meta_path:
        sys.meta_path.insert(0, _Referee)
    # Python asks no hook about a module that it has imported already.
    for name, module in tuple(sys.modules.items()):
        rival = _folder_of(getattr(module, "__dict__", {}).get("__file__"), name)
        if rival in others and _has_module(folder, top := name.partition(".")[0]):
            raise ContestedNameError(top, _described(rival), _described(folder))


def _place_on_path(folder: str) -> int:
    """Where a policy's folder goes: after the standard library, and before what is installed."""
    if any(_regular_module(folder, name) for name in _OUR_LIBRARIES):
        return len(sys.path)  # A project's file must not become a part of hookport.
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    return next((at for at, each in enumerate(sys.path) if each in installed), len(sys.path))


def _regular_module(folder: str, name: str) -> str | None:
    """The file of a module or a package in a folder. Unlike a plain subfolder, it hides others."""
    files = (os.path.join(folder, f"{name}.py"), os.path.join(folder, name, "__init__.py"))
    return next(filter(os.path.exists, files), None)


def _imported_instead(name: str) -> str | None:
    """The file outside the policies' folders that an import of this name gives, if it is one."""
    file: str | None = getattr(sys.modules.get(name), "__file__", None)
    if file and not _is_among(_folder_of(file, name), _policy_folders()):
        return file
    return _found_elsewhere(name, _policy_folders())


def _policy_folders() -> list[str]:
    """The folders of the policies in this process, each once however many links lead to it."""
    return list({os.path.realpath(each): each for each in sys.path if each in _policy_in}.values())


def _other_folders(path: str) -> list[str]:
    return [each for each in _policy_folders() if not _is_among(each, [os.path.dirname(path)])]


def _described(folder: str) -> str:
    return f"the folder of {_policy_in[folder]}"


def _has_module(folder: str, name: str) -> bool:
    """Whether a folder has a Python file of this name, or a subfolder with Python in it."""
    own = os.path.join(folder, name)
    if os.path.isdir(own) and any(each.endswith(".py") for each in os.listdir(own)):
        return True
    return os.path.exists(f"{own}.py")


def _found_elsewhere(name: str, folders: list[str]) -> str | None:
    """The file that Python would import by this name, if that is in none of the folders."""
    for finder in sys.meta_path:
        if finder is not _Referee and (spec := finder.find_spec(name, None)):
            is_ours = spec.origin is None or _is_among(_folder_of(spec.origin, name), folders)
            return None if is_ours else spec.origin
    return None


def _folder_of(file: object, name: str) -> str:
    """The entry of `sys.path` from which a module of this name has this file, or else ""."""
    below = os.sep + name.replace(".", os.sep)
    for ending in (f"{below}.py", f"{below}{os.sep}__init__.py"):
        if isinstance(file, str) and file.endswith(ending):
            return file.removesuffix(ending)
    return ""


def _is_among(folder: str, folders: list[str]) -> bool:
    return bool(folder) and os.path.realpath(folder) in map(os.path.realpath, folders)
