"""What a rule answers, in no host's format."""

from __future__ import annotations

from hookport.protocol.table import VERDICTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Literal, NoReturn, TypedDict, Unpack, dataclass_transform

    class _CommonFields(TypedDict, total=False):
        """The fields of `Decision` that every builder, such as `deny`, takes as keywords."""

        user_message: str | None
        halt_after_call: bool
        updated_input: dict[str, Any] | None
        changed_arguments: dict[str, Any] | None
        updated_permissions: list[dict[str, Any]] | None
        updated_output: Any
        updated_mcp_output: Any
        classifier_context: str | None
        suppress_output: bool
        terminal_sequence: str | None
        session_title: str | None
        suppress_original_prompt: bool
        initial_user_message: str | None
        watch_paths: Sequence[str]
        reload_skills: bool
        retry: bool
        display_content: str | None
        worktree_path: str | None
        compact_instructions: str | None
        action: Literal["accept", "decline", "cancel"] | None
        content: dict[str, Any] | None
        next_prompt_context: Sequence[str]
        problems: Sequence[str]

    class _VerdictField(TypedDict, total=False):
        verdict: Literal["allow", "deny", "ask", "defer"] | None

    class _VerdictFields(_VerdictField, total=False):
        reason: str | None

    class _HaltFields(TypedDict, total=False):
        halt: bool
        halt_reason: str | None

    class _ContextField(TypedDict, total=False):
        context: Sequence[str]

    class _BesideVerdict(_CommonFields, _HaltFields, _ContextField): ...

    class _BesideContext(_CommonFields, _VerdictFields, _HaltFields): ...

    class _BesideHalt(_CommonFields, _VerdictField, _ContextField): ...

    class _AllFields(_BesideVerdict, _VerdictFields): ...

    @dataclass_transform(kw_only_default=True, frozen_default=True)
    class _Frozen: ...

else:

    class _Frozen:
        """Gives `Decision` what a frozen dataclass has, which would cost a command hook 10 ms."""

        def __init__(self, **fields):
            for name, value in fields.items():
                if name not in _CHECKS:
                    raise TypeError(f"Decision has no field {name!r}")
                if value is not None and (kept := _CHECKS[name](name, value)) is not None:
                    self.__dict__[name] = kept

        def __setattr__(self, *_):
            raise AttributeError("a Decision is frozen; use decision.replace(...)")

        __delattr__ = __setattr__

        class _Signature:
            """Lets `help` and `inspect.signature` show the fields."""

            def __get__(self, instance, owner):
                from inspect import Parameter, Signature

                return Signature(
                    Parameter(
                        name, Parameter.KEYWORD_ONLY, default=getattr(owner, name), annotation=kind
                    )
                    for name, kind in Decision.__annotations__.items()
                )

        __signature__ = _Signature()


class _JsonNull:
    def __repr__(self) -> str:
        return "JSON_NULL"


JSON_NULL = _JsonNull()
"""An output that a script set to `null`, which `None` (not set) cannot express."""


class Decision(_Frozen):
    """A frozen answer to one event. `vars(decision)` holds just the fields that are set.

    Most are built with `deny`, `allow`, `ask`, `context`, `halt` or `rewrite`. An event's class
    says which fields it acts on, and `losses` names those that a host would not.

    Attributes:
        verdict: "deny" refuses, "ask" has the user confirm, "allow" skips that question, and
            "defer" leaves the call to the program that runs the agent. None is no opinion.
        reason: Why. The model reads the reason for a refusal.
        context: Text for the model to read. One text may be given without a list.
        user_message: Text for the user, which the model does not see.
        halt: Whether the turn ends.
        halt_reason: What the user is told about the halt.
        halt_after_call: Whether a pending call still runs first, as a script's halt lets it.
        updated_input: All the arguments that the call runs with, in place of the model's.
        changed_arguments: Just the arguments to change, as `rewrite` sets them. A policy turns
            them into `updated_input`.
        updated_permissions: Permission rules to add, with an allow of PermissionRequest.
        updated_output: What the model is shown in place of the tool's output.
        updated_mcp_output: The same, for an MCP tool only.
        classifier_context: A note on the call for the classifier of the host's auto mode.
        suppress_output: Whether the hook's own output is kept out of the transcript.
        terminal_sequence: An escape sequence for the host to send to the terminal.
        session_title: A new title for the session.
        suppress_original_prompt: Whether the message about a refused prompt leaves it out.
        initial_user_message: A first prompt for the session.
        watch_paths: Files whose changes raise FileChanged.
        reload_skills: Whether the host looks for skills again.
        retry: Whether the model is told that it may try a denied call again.
        display_content: What is shown in place of a piece of the model's message.
        worktree_path: The worktree that the rule has created.
        compact_instructions: What the summary of a compaction should keep.
        action: The answer to an MCP server's question.
        content: The values that go with the action "accept".
        next_prompt_context: Text that the policy adds to the session's next prompt.
        problems: What went wrong or was dropped. hookport sets this.
    """

    verdict: Literal["allow", "deny", "ask", "defer"] | None = None
    reason: str | None = None
    context: Sequence[str] = ()
    user_message: str | None = None
    halt: bool = False
    halt_reason: str | None = None
    halt_after_call: bool = False
    updated_input: dict[str, Any] | None = None
    changed_arguments: dict[str, Any] | None = None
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
    next_prompt_context: Sequence[str] = ()
    problems: Sequence[str] = ()

    @property
    def may_proceed(self) -> bool:
        """False for deny, ask, defer and halt."""
        return not self.halt and self.verdict in (None, "allow")

    def replace(self, **changes: Unpack[_AllFields]) -> Decision:
        """A copy with the `changes` made. None takes a field away."""
        fields: dict[str, Any] = {**vars(self), **changes}
        return Decision(**fields)

    def __bool__(self) -> NoReturn:
        raise TypeError("a Decision is neither true nor false; test may_proceed or verdict")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Decision) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.verdict, self.reason, self.context))

    def __repr__(self) -> str:
        fields = (f"{name}={vars(self)[name]!r}" for name in _CHECKS if name in vars(self))
        return f"Decision({', '.join(fields)})"


# Each check is given a field's name and value. It raises for a wrong one, and otherwise returns
# the value to keep, or None for one that says nothing.


def _even_if_empty(kind: type) -> Callable[[str, Any], Any]:
    def check(name: str, value: object) -> object:
        if not isinstance(value, kind):
            raise _wrong_type(name, kind, value)
        return value

    return check


def _unless_empty(kind: type) -> Callable[[str, Any], Any]:
    def check(name: str, value: object) -> object:
        if not isinstance(value, kind):
            raise _wrong_type(name, kind, value)
        return value or None

    return check


def _wrong_type(name: str, kind: type, value: object) -> TypeError:
    return TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")


def _one_of(*choices: str) -> Callable[[str, Any], Any]:
    def check(name: str, value: object) -> object:
        if value not in choices:
            raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        return value

    return check


_text = _even_if_empty(str)


def _texts(name: str, value: Any) -> tuple[str, ...] | None:
    texts = value if isinstance(value, list | tuple) else (value,)
    return tuple(text for text in texts if _text(name, text)) or None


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
    "display_content": _text,
    "changed_arguments": _unless_empty(dict),
}

NOTHING = Decision()


def with_problem(decision: Decision, problem: str) -> Decision:
    """The decision with one more problem, which the user is shown."""
    message = f"{decision.user_message}\n{problem}" if decision.user_message else problem
    return decision.replace(user_message=message, problems=(*decision.problems, problem))


def deny(reason: str, **fields: Unpack[_BesideVerdict]) -> Decision:
    """Refuse whatever the event is about. On Stop, that sends the model back to work.

    Args:
        reason: What the model is told.
        **fields: Other fields of `Decision`.
    """
    return Decision(verdict="deny", reason=reason, **fields)


def allow(reason: str | None = None, **fields: Unpack[_BesideVerdict]) -> Decision:
    """Let a call run without asking the user. To have no opinion, return `None`.

    Args:
        reason: Why, for the user.
        **fields: Other fields of `Decision`.
    """
    return Decision(verdict="allow", reason=reason, **fields)


def ask(reason: str, **fields: Unpack[_BesideVerdict]) -> Decision:
    """Have the user confirm the call. Where nobody can be asked, this denies.

    Args:
        reason: What the user is told.
        **fields: Other fields of `Decision`.
    """
    return Decision(verdict="ask", reason=reason, **fields)


def context(text: str, **fields: Unpack[_BesideContext]) -> Decision:
    """Give the model something to read.

    Args:
        text: What it reads.
        **fields: Other fields of `Decision`.
    """
    return Decision(context=text, **fields)


def halt(reason: str, **fields: Unpack[_BesideHalt]) -> Decision:
    """End the turn, and refuse the pending call if there is one.

    Args:
        reason: What the user is told.
        **fields: Other fields of `Decision`.
    """
    return Decision(halt=True, halt_reason=reason, **fields)


def rewrite(**arguments: Any) -> Decision:
    """Change some arguments of the call, and approve nothing: the user is asked as before.

    Rewrites of different arguments all apply. Of two for the same one, the later stands and the
    user is told.

    Args:
        **arguments: The new values, as in `rewrite(command="pnpm test")`.
    """
    return Decision(changed_arguments=arguments)
