"""What a rule answers, in no host's format."""

from __future__ import annotations

from hookport.protocol.table import VERDICTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Literal, NoReturn, dataclass_transform

    @dataclass_transform(kw_only_default=True, frozen_default=True)
    class _Record: ...
else:
    _Record = object


class _JsonNull:
    def __repr__(self) -> str:
        return "JSON_NULL"


JSON_NULL = _JsonNull()
"""An output that a script set to `null`, which `None` (not set) cannot express."""


class Decision(_Record):
    """A frozen answer to one event. `vars(decision)` holds just the fields that are set."""

    verdict: Literal["allow", "deny", "ask", "defer"] | None = None
    reason: str | None = None
    context: Sequence[str] = ()
    user_message: str | None = None
    halt: bool = False
    halt_reason: str | None = None
    halt_after_call: bool = False  # a script's `continue: false` lets a pending call run first
    updated_input: dict[str, Any] | None = None
    updated_permissions: list[dict[str, Any]] | None = None
    updated_output: Any = None
    updated_mcp_output: Any = None
    classifier_context: str | None = None
    suppress_output: bool = False
    terminal_sequence: str | None = None
    session_title: str | None = None
    suppress_original_prompt: bool = False
    initial_user_message: str | None = None
    watch_paths: Sequence[str] = ()
    reload_skills: bool = False
    retry: bool = False
    display_content: str | None = None
    worktree_path: str | None = None
    compact_instructions: str | None = None
    action: Literal["accept", "decline", "cancel"] | None = None
    content: dict[str, Any] | None = None
    next_prompt_context: Sequence[str] = ()  # a policy adds it to the session's next prompt
    problems: Sequence[str] = ()

    if not TYPE_CHECKING:

        def __init__(self, **fields):
            for name, value in fields.items():
                if name not in _CHECKS:
                    raise TypeError(f"Decision has no field {name!r}")
                if value is not None and (value := _CHECKS[name](name, value)) is not None:
                    self.__dict__[name] = value

        def __setattr__(self, *_):
            raise AttributeError("a Decision is frozen; use decision.replace(...)")

        __delattr__ = __setattr__

    @property
    def may_proceed(self) -> bool:
        """False for deny, ask, defer and halt."""
        return not self.halt and self.verdict in (None, "allow")

    def replace(self, **changes: Any) -> Decision:
        return Decision(**{**self.__dict__, **changes})

    def __bool__(self) -> NoReturn:
        raise TypeError("a Decision is neither true nor false; test may_proceed or verdict")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Decision) and self.__dict__ == other.__dict__

    def __hash__(self) -> int:
        return hash((self.verdict, self.reason, self.context))

    def __repr__(self) -> str:
        fields = (f"{name}={self.__dict__[name]!r}" for name in _CHECKS if name in self.__dict__)
        return f"Decision({', '.join(fields)})"


# Each check returns the value to keep, or None for one that says nothing.


def _exactly(kind: type, name: str, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")
    return value


def _unless_empty(kind: type) -> Any:
    return lambda name, value: (
        (value if type(value) is kind else _exactly(kind, name, value)) or None
    )


def _even_if_empty(kind: type) -> Any:
    return lambda name, value: _exactly(kind, name, value)


def _one_of(*choices: str) -> Any:
    def check(name: str, value: object) -> object:
        if value not in choices:
            raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        return value

    return check


def _texts(name: str, value: Any) -> tuple[str, ...] | None:
    texts = value if isinstance(value, list | tuple) else (value,)
    return tuple(text for text in texts if _exactly(str, name, text)) or None


_CHECK_BY_TYPE = {
    "str | None": _unless_empty(str),
    "bool": _unless_empty(bool),
    "Sequence[str]": _texts,
    "dict[str, Any] | None": _even_if_empty(dict),
    "list[dict[str, Any]] | None": _even_if_empty(list),
    "Any": lambda name, value: value,
}
_CHECKS = {name: _CHECK_BY_TYPE.get(kind) for name, kind in Decision.__annotations__.items()} | {
    "verdict": _one_of(*VERDICTS),
    "action": _one_of("accept", "decline", "cancel"),
    "display_content": _even_if_empty(str),
}

NOTHING = Decision()


def deny(reason: str, **fields: Any) -> Decision:
    """Refuse whatever the event is about. On Stop, that sends the model back to work."""
    return Decision(verdict="deny", reason=reason, **fields)


def allow(reason: str | None = None, **fields: Any) -> Decision:
    """Let a call run without asking the user. To have no opinion, return `None`."""
    return Decision(verdict="allow", reason=reason, **fields)


def ask(reason: str, **fields: Any) -> Decision:
    """Have the user confirm. Where nobody can be asked, this denies."""
    return Decision(verdict="ask", reason=reason, **fields)


def context(text: str, **fields: Any) -> Decision:
    """Give the model text to read."""
    return Decision(context=text, **fields)


def halt(reason: str, **fields: Any) -> Decision:
    """End the turn, and refuse the pending call if there is one."""
    return Decision(halt=True, halt_reason=reason, **fields)
