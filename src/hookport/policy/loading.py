"""Load a POLICY: `file.py` or `file.py:name`."""

from __future__ import annotations

import os
import sys

from hookport.errors import HookportError
from hookport.policy.compiling import compiled
from hookport.policy.failure import crash, failure
from hookport.policy.neighbours import new_module
from hookport.policy.policy import Policy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from hookport.protocol.decision import Decision


class LoadError(HookportError):
    """The policy at `path` did not load, for a `cause` that is an exception or a text."""

    def __init__(self, path: str, cause: BaseException | str) -> None:
        self._path = path
        self._cause = cause
        super().__init__(self.decision(False).problems[0].removeprefix("hookport: "))

    def decision(self, blocks: bool) -> Decision:
        """The failure as an answer, which is a refusal if it `blocks`."""
        if isinstance(self._cause, ModuleNotFoundError):
            broken = crash(blocks, "loading the policy", self._cause, self._path)
            advice = (
                f"{broken.problems[0]}. It ran in {sys.executable}: install the module there, "
                "or name another interpreter with `hookport install --python PATH`"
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
    module = new_module(path)
    try:
        exec(compiled(source, path), module.__dict__)
    except BaseException as error:
        raise LoadError(path, error) from None
    policy = module.__dict__.get(name)
    if not isinstance(policy, Policy):
        raise LoadError(path, f"has no Policy named `{name}`")
    return policy
