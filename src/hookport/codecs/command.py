"""A command hook's format: a decision as an exit code and output, and those as a decision."""

from __future__ import annotations

import json
import re

from hookport.codecs import Codec, Message, Request
from hookport.errors import LimitError
from hookport.protocol.decision import JSON_NULL, NOTHING, Decision
from hookport.protocol.events import CommandRun as CommandRun
from hookport.protocol.events import finished as finished
from hookport.protocol.fit import NO_REASON, refuses_call
from hookport.protocol.host import DEFAULT_DIALECT, Dialect
from hookport.protocol.table import (
    TABLE,
    UNKNOWN,
    WIRE_KEYS,
    EventLike,
    EventSpec,
    name_of,
    spec_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

FIELD_NAMES = {key: name for name, key in WIRE_KEYS.items()}
_JS_SPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)


def trim(text: str) -> str:
    """JavaScript's `trim`, which differs from `str.strip` on a BOM, U+0085 and U+001C."""
    return text.strip(_JS_SPACE)


def last_line(text: str) -> str:
    """WorktreeCreate's path: the last line with text on it, without colour codes."""
    count = 1
    while count:
        text, count = re.subn(r"\x1b\[[0-?]*[ -/]*[@-~]", "", text)
    return trim(trim(text).rpartition("\n")[2])


def exit_reason(stderr: str) -> str:
    """The reason of a refusal that is given by exit code."""
    return trim(stderr) or NO_REASON


def to_wire(fields: dict[str, Any]) -> dict[str, Any]:
    """An event's own fields, under their wire keys."""
    return {WIRE_KEYS[name]: as_json(value) for name, value in fields.items() if name in WIRE_KEYS}


def as_json(value: object) -> object:
    """The value of a decision's field as JSON has it."""
    if value is JSON_NULL:
        return None
    return list(value) if type(value) is tuple else value


def from_wire(answer: dict[str, Any]) -> dict[str, Any]:
    """The reverse of `to_wire`."""
    return {
        FIELD_NAMES[key]: JSON_NULL if value is None else value
        for key, value in answer.items()
        if key in FIELD_NAMES
    }


def to_behavior(decision: Decision, interrupt: bool) -> dict[str, Any] | None:
    """PermissionRequest's `decision` object."""
    if decision.verdict is None:
        return None
    behavior: dict[str, Any] = {"behavior": decision.verdict, **to_wire(vars(decision))}
    if decision.verdict == "deny" and decision.reason:
        behavior["message"] = decision.reason
    if interrupt:
        behavior["interrupt"] = True
    return behavior


def from_behavior(behavior: dict[str, Any]) -> dict[str, Any]:
    """The reverse of `to_behavior`."""
    if behavior["behavior"] == "allow":
        return {"verdict": "allow", **from_wire(behavior)}
    fields = {"verdict": "deny", "reason": behavior.get("message")}
    if behavior.get("interrupt"):
        fields |= {"halt": True, "halt_after_call": False}
    return fields


_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode
_TOP_LEVEL_KEYS = {
    "halt_reason": "stopReason",
    "user_message": "systemMessage",
    "suppress_output": "suppressOutput",
    "terminal_sequence": "terminalSequence",
}


def write(event: EventLike, decision: Decision) -> CommandRun:
    """What a command hook does to give a decision that has been fitted."""
    name = name_of(event)
    spec = TABLE.get(name, UNKNOWN)
    if spec.style == "exit":
        if decision.verdict:
            return CommandRun(2, "", exit_reason(decision.reason or "") + "\n")
        path = last_line(decision.worktree_path or "")
        return CommandRun(0, path + "\n" if path else "")
    if text := decision.compact_instructions:
        reads_as_json = trim(text).startswith("{")
        return CommandRun(0, f"Instructions: {text}\n" if reads_as_json else text + "\n")
    answer = _json_answer(spec, name, decision)
    return CommandRun(0, _encode(answer) + "\n" if answer else "")


def _json_answer(spec: EventSpec, name: str, decision: Decision) -> dict[str, Any]:
    fields = vars(decision)
    answer: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for field, value in fields.items():
        if field in _TOP_LEVEL_KEYS:
            answer[_TOP_LEVEL_KEYS[field]] = value
        elif field in WIRE_KEYS:
            own[WIRE_KEYS[field]] = as_json(value)
    verdict = decision.verdict
    if "halt" in fields:
        answer["continue"] = False
    if "context" in fields:
        own["additionalContext"] = "\n".join(fields["context"])
    if spec.style == "behavior":
        refuses = refuses_call(spec, decision)
        behavior = to_behavior(decision, refuses)
        own = {"decision": behavior} if behavior else {}
        if refuses:  # The `interrupt` in the decision already ends the turn.
            del answer["continue"]
            answer.pop("stopReason", None)
    elif verdict and spec.style == "permission":
        own["permissionDecision"] = verdict
        if "reason" in fields:
            own["permissionDecisionReason"] = fields["reason"]
    elif verdict:
        answer["decision"] = "block"
        answer["reason"] = fields["reason"]
    if own:
        answer["hookSpecificOutput"] = {"hookEventName": name, **own}
    return answer


# `schemas` brings msgspec with it, so it is imported only once a script has printed JSON.
_ANSWER_IN_NOISE = r'"(?:hookSpecificOutput|decision|continue)"\s*:'
_MISSING_SCRIPT = r"(?i)no such file|can't open"


class Reading:
    """What a script's output means.

    Attributes:
        decision: Its answer.
        failed: Whether it failed in a way that `onFailure: "block"` turns into a refusal.
        limit: The limit that kept hookport from reading what may be a refusal.
    """

    def __init__(self, decision: Decision, failed: bool, limit: LimitError | None = None) -> None:
        self.decision = decision
        self.failed = failed
        self.limit = limit


class _VoidError(Exception):
    """Stdout was meant as JSON, and the host discards it."""


def goes_to_background(stdout: str) -> bool:
    """Whether the first line is `{"async": true}`."""
    if '"async"' not in (line := stdout.partition("\n")[0]):
        return False
    return (_object_or_none(line) or {}).get("async") is True


def read(event: EventLike, run: CommandRun, dialect: Dialect = DEFAULT_DIALECT) -> Reading:
    """What the host makes of a script's exit code and output."""
    if goes_to_background(run.stdout):
        return Reading(NOTHING, failed=False)
    spec, text = spec_of(event), trim(run.stdout)
    fields: dict[str, Any] = {}
    problems: list[str] = []
    failed = run.exit_code not in (0, 2)
    try:
        # Stdout is a path for WorktreeCreate, so the host reads JSON only from a hook that failed.
        answer = None if spec.style == "exit" and run.exit_code == 0 else _parse(text)
        if answer is not None:
            fields = _read_answer(spec, name_of(event), answer, problems)
            fields |= dialect.read_more(spec, answer)
        elif text:
            fields = _read_plain(spec, text, dialect) if run.exit_code == 0 else {}
            if re.search(_ANSWER_IN_NOISE, text):
                problems.append("stdout has other text around its JSON, so the JSON is ignored")
    except (_VoidError, LimitError) as error:
        problems.append(f"output is void: {error}")
        failed = failed or run.exit_code != 2
        if isinstance(error, LimitError) and run.exit_code != 2:
            return Reading(Decision(problems=problems), failed, error)
    stderr = trim(run.stderr)
    if run.exit_code == 2:
        # An interpreter exits with 2 for a missing file, which on Stop would loop for ever.
        could_loop = spec.stopping and spec.name != "TeammateIdle"
        if could_loop and not text and re.search(_MISSING_SCRIPT, stderr):
            problems.append(
                f"exit code 2 looks like a missing script, and does not block: {stderr}"
            )
        elif fields.get("verdict") != "deny" or not fields.get("reason"):
            fields |= {"verdict": "deny", "reason": stderr}
    elif run.exit_code != 0:
        ending = "killed by a signal" if run.exit_code is None else f"exit code {run.exit_code}"
        problems.append(f"{ending}: {stderr[-2000:]}" if stderr else ending)
    return Reading(Decision(**fields, problems=problems), failed)


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def _finite(text: str) -> float | None:
    number = float(text)
    return number if abs(number) != float("inf") else None  # JavaScript writes it as null.


def _whole(text: str) -> int | None:
    return None if _finite(text) is None else int(text)  # `int` refuses very long numbers.


_decode = json.JSONDecoder(
    parse_constant=_no_constant, parse_float=_finite, parse_int=_whole
).decode


def _object_or_none(line: str) -> dict[str, Any] | None:
    try:
        value = _decode(trim(line))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _parse(text: str) -> dict[str, Any] | None:
    """The JSON object on stdout, or None for plain text."""
    if not (text.startswith("{") and text.endswith("}")):
        return None
    try:
        answer: dict[str, Any] = _decode(text)
    except RecursionError:
        raise LimitError("stdout is nested too deeply") from None
    except ValueError as error:
        from hookport.codecs.schemas import TOP_LEVEL

        lines = (_object_or_none(line) for line in text.split("\n") if trim(line))
        if all(line is not None and line.keys().isdisjoint(TOP_LEVEL) for line in lines):
            return None  # These JSON lines are no answers, and may be a log.
        if getattr(error, "msg", "") == "Extra data":
            raise _VoidError("stdout holds more than one JSON document") from None
        raise _VoidError(f"stdout is not valid JSON: {error}") from None
    return answer


def _read_plain(spec: EventSpec, text: str, dialect: Dialect) -> dict[str, Any]:
    if spec.plain:
        return {spec.plain: last_line(text) if spec.style == "exit" else text}
    if not dialect.plain_is_context:
        return {}
    if "context" in spec.effects and not spec.stopping:
        return {"context": text}
    return {"next_prompt_context": text}


def _read_answer(
    spec: EventSpec, name: str, answer: dict[str, Any], problems: list[str]
) -> dict[str, Any]:
    if answer.get("async") is True:
        return {}
    own = _validated_own_fields(name, answer, problems)
    fields = from_wire(own) | {
        "user_message": answer.get("systemMessage"),
        "suppress_output": answer.get("suppressOutput"),
        "terminal_sequence": answer.get("terminalSequence"),
    }
    if answer.get("continue") is False:
        fields |= {"halt": True, "halt_reason": answer.get("stopReason")}
        fields["halt_after_call"] = spec.holds_call
    if "decision" in own:
        fields |= from_behavior(own["decision"])
    elif "permissionDecision" in own:
        verdict, reason = own["permissionDecision"], own.get("permissionDecisionReason")
        fallback = answer.get("reason") if verdict == "deny" else None
        fields |= {"verdict": verdict, "reason": reason or fallback}
    elif answer.get("decision") == "approve" and spec.style == "permission":
        fields |= {"verdict": "allow", "reason": answer.get("reason")}
    if answer.get("decision") == "block" and fields.get("verdict") != "deny":
        fields |= {"verdict": "deny", "reason": answer.get("reason")}
    return fields


def _validated_own_fields(name: str, answer: dict[str, Any], problems: list[str]) -> dict[str, Any]:
    """Validate the whole answer, and return the known part of its `hookSpecificOutput`."""
    from hookport.codecs.schemas import command_answer, first_error, own_fields, spec_named

    own = answer.get("hookSpecificOutput")
    named = None
    if isinstance(own, dict):
        if "hookEventName" not in own:
            raise _VoidError("hookSpecificOutput has no hookEventName")
        if (named := spec_named(own["hookEventName"], name)) is None:
            given = own["hookEventName"]
            raise _VoidError(f"hookEventName {given!r} is not an event with fields of its own")
    if error := first_error(_encodable(answer), command_answer(named)):
        raise _VoidError(error)
    if not isinstance(own, dict) or named is None:
        return {}
    if own["hookEventName"] != name:
        mismatch = f"hookEventName is {own['hookEventName']!r}, but the event is {name}"
        if answer.get("decision") != "block":
            raise _VoidError(mismatch)
        problems.append(f"hookSpecificOutput is ignored: {mismatch}")
        return {}
    return {key: value for key, value in own.items() if key in own_fields(named)}


def _encodable(answer: dict[str, Any], depth: int = 2) -> dict[str, Any]:
    """Without the unknown keys that msgspec cannot look up: those with half a surrogate pair."""
    return {
        key: _encodable(value, depth - 1) if depth and type(value) is dict else value
        for key, value in answer.items()
        if key.isascii()
    }


def _decode_hook(message: Message) -> Request:
    return Request(message, [message.body])


def _encode_hook(request: Request, decision: Decision) -> CommandRun:
    """The exit code and output, with the decision's problems on stderr."""
    run = write(request.events[0], decision)
    if not decision.problems:
        return run
    run.stderr += "".join(f"{problem}\n" for problem in decision.problems)
    shows_message = "user_message" in request.spec.effects
    if run.exit_code == 0 and not shows_message and not decision.worktree_path:
        run.exit_code = 1  # The host shows stderr only after a failure.
    return run


def _decode_sdk(message: Message) -> Request:
    # An older SDK sends the payload without its event's name.
    return Request(message, [{"hook_event_name": message.name, **message.body}])


def _encode_sdk(request: Request, decision: Decision) -> dict[str, Any]:
    answer = _json_answer(request.spec, request.message.name, decision)
    if "continue" in answer:  # The SDK adds an underscore, since Python reserves the word.
        answer["continue_"] = answer.pop("continue")
    return answer


CODEC = Codec(_decode_hook, _encode_hook)
"""A command hook's: a payload on stdin, and then an exit code and output."""
SDK_CODEC = Codec(_decode_sdk, _encode_sdk)
"""That of an Agent SDK callback: the same JSON, as Python values."""
