"""Many answers into one."""

from __future__ import annotations

from hookport.protocol.decision import JSON_NULL, NOTHING, Decision
from hookport.protocol.dialects import RESULT_PARTS, Dialect, dialect_of
from hookport.protocol.fit import refuses_call
from hookport.protocol.table import VERDICTS, EventSpec, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from hookport.protocol.table import EventLike

_CONCATENATED = ("context", "watch_paths", "next_prompt_context", "problems")
_JOINED = ("user_message", "compact_instructions")


def fold(event: EventLike, decisions: Iterable[Decision | None], host: str = "claude") -> Decision:
    """Combine decisions in the order given. The strictest verdict wins."""
    given = [decision for decision in decisions if decision is not None]
    return fold_in(dialect_of(host), spec_of(event), given)


def fold_in(dialect: Dialect, spec: EventSpec, decisions: list[Decision]) -> Decision:
    if not decisions:
        return NOTHING
    if len(decisions) == 1 and not decisions[0].halt:
        return decisions[0]
    fields: dict[str, Any] = {}
    for decision in decisions:
        for name, value in decision.__dict__.items():
            if name not in fields:
                fields[name] = value
            elif name in _CONCATENATED:
                fields[name] += value
            elif name in _JOINED:
                fields[name] += "\n" + value
            elif not _keeps(name, fields[name], value):
                fields[name] = value
    fields |= _verdict(decisions)
    fields["updated_input"] = _updated_input(dialect, decisions)
    if dialect.results_merge:
        fields |= _first_result_parts(decisions)
    if "halt" in fields:
        fields |= _halt(dialect, spec, decisions, fields)
    return Decision(**fields)


def _keeps(name: str, earlier: object, later: object) -> bool:
    """A later `null` does not undo a redaction, nor a later "accept" a refusal."""
    return later is JSON_NULL or (name == "action" and later == "accept" != earlier)


def _verdict(decisions: list[Decision]) -> dict[str, Any]:
    verdict = max((d.verdict for d in decisions if d.verdict), key=VERDICTS.index, default=None)
    reasons = [d.reason for d in decisions if d.verdict == verdict]
    if verdict in ("deny", "defer"):
        return {"verdict": verdict, "reason": "\n".join(dict.fromkeys(filter(None, reasons)))}
    return {"verdict": verdict, "reason": reasons[0]}


def _updated_input(dialect: Dialect, decisions: list[Decision]) -> dict[str, Any] | None:
    updated: dict[str, Any] | None = None
    asked = False
    for decision in decisions:
        asked = asked or decision.verdict == "ask"
        if decision.updated_input is None or decision.verdict in ("deny", "defer"):
            continue
        if dialect.inputs_merge:
            updated = {**(updated or {}), **decision.updated_input}
        elif not (asked and decision.verdict == "allow"):
            updated = decision.updated_input
    return updated


def _first_result_parts(decisions: list[Decision]) -> dict[str, Any]:
    outputs = [
        output
        for decision in decisions
        for output in (decision.updated_output, decision.updated_mcp_output)
        if output is not None and output is not JSON_NULL
    ]
    if not outputs:
        return {}
    parts: dict[str, Any] = {}
    for output in reversed(outputs):
        parts |= result_parts(output)
    merged = outputs[0] if parts == result_parts(outputs[0]) else parts
    return {"updated_output": merged, "updated_mcp_output": None}


def result_parts(output: object) -> dict[str, Any]:
    """A replaced output as the parts of a tool result. Any other shape is its content."""
    if isinstance(output, dict) and output and all(key in RESULT_PARTS for key in output):
        return output
    return {"content": output}


def _halt(
    dialect: Dialect, spec: EventSpec, decisions: list[Decision], fields: dict[str, Any]
) -> dict[str, Any]:
    halts = [decision for decision in decisions if decision.halt]
    after_call = not dialect.halt_beats_deny and all(d.halt_after_call for d in halts)
    changes: dict[str, Any] = {"halt_after_call": after_call}
    if spec.holds_call and not after_call:
        reasons = [d.halt_reason for d in halts if dialect.halt_beats_deny or refuses_call(spec, d)]
        if fields["verdict"] == "deny":
            reasons += (fields["reason"] or "").split("\n")
        reason = "\n".join(dict.fromkeys(filter(None, reasons)))
        changes |= {"verdict": "deny", "reason": reason}
    elif dialect.halt_beats_deny and spec.stopping:
        changes |= {"verdict": None, "reason": None}
    return changes
