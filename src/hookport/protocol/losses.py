"""What a decision says that would have no effect, given the host and the way in."""

from __future__ import annotations

from hookport.errors import HookportError
from hookport.protocol.dialects import dialect_of
from hookport.protocol.table import EventSpec, name_of, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.protocol.decision import Decision
    from hookport.protocol.table import EventLike

WAYS_IN = ("command", "mod", "sdk")

# The events that each bridge delivers, and what it can do with an answer besides showing text.
_BOTH_BRIDGES = {
    "SessionStart": "context",
    "SessionEnd": "",
    "UserPromptSubmit": "deny halt context",
    "PreToolUse": "deny halt context updated_input",
    "PostToolUse": "deny halt context updated_output updated_mcp_output",
    "PostToolUseFailure": "deny context",
    "Stop": "deny halt context",
    "SubagentStart": "context",
    "SubagentStop": "",
    "PreCompact": "deny compact_instructions",
    "PostCompact": "",
}
BRIDGED = {
    "omp": _BOTH_BRIDGES
    | {"PreToolUse": "ask deny halt context updated_input"}
    | {"PermissionRequest": "", "PostToolUseFailure": "deny context updated_output"},
    "opencode": _BOTH_BRIDGES
    # OpenCode would try a refused compaction again before every later prompt.
    | {"PermissionRequest": "allow deny halt", "PreCompact": "compact_instructions"},
}
_ONLY_QUALIFY = ("verdict", "reason", "halt_reason", "halt_after_call", "suppress_output")
_NOT_FOR_THE_HOST = ("problems", "next_prompt_context")


def effective(spec: EventSpec, host: str = "claude", via: str = "command") -> frozenset[str] | None:
    """The verdicts and fields that have an effect, or None if the event is never delivered."""
    if via not in WAYS_IN:
        raise HookportError(f"via must be one of {', '.join(WAYS_IN)}, not {via!r}")
    if dialect_of(host).name in BRIDGED:
        says = BRIDGED[host].get(spec.name)
        return None if says is None else frozenset([*says.split(), "user_message"])
    if via == "mod":
        return (spec.effects - spec.not_in_mods) | {"user_message"}
    if via == "sdk":
        return spec.effects - {"compact_instructions"} if spec.in_sdk else None
    return spec.effects | {"terminal_sequence"}


def losses(
    event: EventLike, decision: Decision, host: str = "claude", via: str = "command"
) -> list[str]:
    """The names of the verdict and the fields that would have no effect there.

    A verdict that becomes a stricter one is no loss.
    """
    spec = spec_of(event)
    says = effective(spec, host, via) or frozenset()
    verdict = decision.verdict
    lost = []
    if verdict and verdict not in says and (verdict == "allow" or "deny" not in says):
        lost.append(str(verdict))
    for name in decision.__dict__:
        if name in _ONLY_QUALIFY or name in _NOT_FOR_THE_HOST:
            continue
        if (
            name not in says
            or not _has_what_it_needs(name, spec, decision)
            or (name == "updated_output" and host == "claude" and not _fits(event, decision))
        ):
            lost.append(name)
    return lost


def _fits(event: EventLike, decision: Decision) -> bool:
    """Claude Code ignores, without a word, an output that is not of a built-in tool's shape."""
    raw, output = getattr(event, "raw", None), decision.updated_output
    if not isinstance(raw, dict) or not isinstance(raw.get("tool_response"), dict):
        return True
    tool = str(raw.get("tool_name"))
    needed = {"stdout", "stderr", "interrupted"} if tool == "Bash" else set()
    return tool.startswith("mcp__") or (isinstance(output, dict) and needed <= output.keys())


def _has_what_it_needs(name: str, spec: EventSpec, decision: Decision) -> bool:
    if name == "suppress_original_prompt":
        return not decision.may_proceed
    if name == "user_message" and spec.plain == "compact_instructions":
        return decision.compact_instructions is None  # stdout is JSON or instructions, not both
    if spec.style == "behavior" and name == "halt":
        return not decision.halt_after_call
    if spec.style == "behavior" and name.startswith("updated_"):
        return decision.verdict is not None
    return True


def with_losses(event: EventLike, decision: Decision, host: str, via: str) -> Decision:
    """The decision, with what is lost named in `problems` and to the user."""
    # An allow that is lost changes nothing: the action was going ahead.
    lost = [name for name in losses(event, decision, host, via) if name != "allow"]
    if not lost or lost == ["user_message"]:
        return decision
    where = f"via {via}" if host == "claude" else f"in {host}"
    return with_problem(
        decision, f"hookport: no effect on {name_of(event)} {where}: {', '.join(lost)}"
    )


def with_problem(decision: Decision, problem: str) -> Decision:
    """The decision with one more problem, which the user is shown."""
    message = f"{decision.user_message}\n{problem}" if decision.user_message else problem
    return decision.replace(user_message=message, problems=(*decision.problems, problem))
