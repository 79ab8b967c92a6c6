"""What hooks really answer on a fixture, and why that is not what was meant."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from hookport import hosts
from hookport.codecs.answers import losses
from hookport.codecs.command import CommandRun, trim
from hookport.codecs.schemas import TOP_LEVEL, own_fields
from hookport.config.configured import NotRun
from hookport.policy.call import Call, LateAnswer
from hookport.policy.decide import decide
from hookport.policy.native_script import NativeScriptRule
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.protocol.decision import NOTHING, Decision
from hookport.protocol.events import Event
from hookport.protocol.table import WIRE_KEYS, EventSpec, event_from
from hookport.tools.check import Finding, native
from hookport.tools.check.paths import program_faults

_REQUIRED_INPUT = re.compile(r"command|file_path|content|old_string|new_string|pattern|url|prompt")
# The keys that count only inside `hookSpecificOutput`.
_NESTED_KEYS = {*WIRE_KEYS.values(), "permissionDecision", "permissionDecisionReason"} - {"content"}
_BY_SNAKE_CASE = {"continue_": "continue"} | {
    re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", key): key
    for key in (*TOP_LEVEL, *_NESTED_KEYS, "hookEventName")
    if not key.islower()
}
EXIT_2_FIX = "exit 2 to block, or 0 to go on"
_TELL_THE_MODEL_FIX = "print the text on stderr and exit 2"
# How a shell or `env` says that there is no such program.
_NOT_FOUND = re.compile(
    r": ([^:\n]+): (?:(?:command )?not found|No such file or directory)$", re.MULTILINE
)
BLOCK_FIX = '"decision": "deny" is not valid; write "decision": "block"'
EVENT_NAME_FIX = 'add "hookEventName": "{event}" to hookSpecificOutput'
# The fix for a problem that the reader of an answer reports, by some words of that problem.
_FIXES = {
    "other text around": "send everything but the JSON to stderr",
    "more than one JSON": "print one object that says it all",
    "no hookEventName": EVENT_NAME_FIX,
    "hookEventName": 'write "hookEventName": "{event}"',
    "'deny' - at `$.decision`": BLOCK_FIX,
}
NO_PATH_FIX = "print the worktree's absolute path as the last line of stdout"
_NO_REASON = "it denies with no reason, so the agent is not told why"
NO_REASON_IN_JSON = Finding(
    _NO_REASON, 'add "permissionDecisionReason" beside "permissionDecision"'
)
NO_REASON_ON_STDERR = Finding(
    f"{_NO_REASON}: with exit 2 the reason is read from stderr",
    "print the reason on stderr (>&2) before exit 2",
)


class Answer(NamedTuple):
    """What a rule decided, and for a script, what it printed and how it ended."""

    decision: Decision
    run: CommandRun | None


def findings(rules: Sequence[Rule], event: Event, host: str) -> Iterator[tuple[Rule, Finding]]:
    """Run the rules on an event, and give what is wrong with each answer in this host."""
    answers = {rule: _answer_of(rule, event) for rule in rules if not isinstance(rule, NotRun)}
    has_path = any(_is_path(answer.decision.worktree_path) for answer in answers.values())
    for rule, answer in answers.items():
        if isinstance(rule, NativeScriptRule):
            yield from ((rule, finding) for finding in _in_its_own_terms(rule, event, answer))
            continue
        # Whatever else went wrong follows from a missing program.
        found = _missing_program(rule, answer) or [
            *_failures(rule, answer),
            *_ignored_keys(rule, answer.run),
            *_without_effect(rule, event, answer.decision, host),
            *_dropped_input(rule, event, answer.decision),
            *_endless_stop(rule, event, answer.decision),
        ]
        if not found and (finding := without_reason(answer)):
            found.append(finding)
        if not found:
            found += _unheard(rule, answer)
        # One hook's path serves for all, so another may be there only to take note.
        if not found and rule.spec.plain == "worktree_path" and not has_path:
            found += _without_path(rule, answer.decision)
        yield from ((rule, finding) for finding in found)


def _in_its_own_terms(rule: NativeScriptRule, event: Event, answer: Answer) -> list[Finding]:
    """The faults of an answer that another agent than Claude Code was meant to read."""
    decision, run = answer
    found = list(native.unheard_refusal(rule, event, decision, run)) if run else []
    for problem in () if found else decision.problems:
        found.append(Finding(_without_place(problem, rule), "correct the hook"))
    return found + list(_endless_stop(rule, event, decision))


def _answer_of(rule: Rule, event: Event) -> Answer:
    """Wait for the answer, even if the rule gives it in the background."""
    late: list[LateAnswer] = []
    call = Call(hosts.get(hosts.DEFAULT), "command", late.append, explains=True, resident=False)
    _, (outcome,) = decide([rule], event, call)
    call.wait_for_background()
    decision = outcome.decision
    if decision is None:
        decision = late[0].decision if late else NOTHING
    return Answer(decision, outcome.run)


def _missing_program(rule: Rule, answer: Answer) -> list[Finding]:
    run = answer.run
    missing = _NOT_FOUND.search(run.stderr) if run and run.exit_code == 127 else None
    if missing is None or not isinstance(rule, ScriptRule):
        return []
    return list(program_faults(rule, missing[1].strip("'\u2018\u2019")))


def _failures(rule: Rule, answer: Answer) -> Iterator[Finding]:
    decision, run = answer
    could_block = "deny" in rule.spec.effects and not rule.background
    if run and could_block and decision.verdict != "deny" and _chose_to_fail(rule, run):
        text = (trim(run.stderr) or trim(run.stdout))[:200]
        if _follows_a_tool(rule):
            what = f"exit {run.exit_code} does not block, so the model never hears this: {text}"
            yield Finding(what, _TELL_THE_MODEL_FIX)
        else:
            yield Finding(f"exit 1 does not block: {text}", EXIT_2_FIX)
        return
    for problem in decision.problems:
        fix = next((fix for words, fix in _FIXES.items() if words in problem), "correct the hook")
        yield Finding(_without_place(problem, rule), fix.replace("{event}", rule.spec.name))


def _without_place(problem: str, rule: Rule) -> str:
    """A finding is printed under its rule's place, which need not be said again."""
    return problem.replace(f" at {rule.place}", "").removeprefix("hookport: ")


def _follows_a_tool(rule: Rule) -> bool:
    return rule.spec.name.startswith("PostTool")


def _chose_to_fail(rule: Rule, run: CommandRun) -> bool:
    """After a tool, the exit code is often a linter's own. From 126 on it is the shell's."""
    codes = range(1, 126) if _follows_a_tool(rule) else (1,)
    return run.exit_code in codes and "Traceback" not in run.stderr


def _unheard(rule: Rule, answer: Answer) -> Iterator[Finding]:
    """A script that ended well and printed something, of which the host takes no notice."""
    decision, run = answer
    if run is None or run.exit_code != 0 or decision.replace(suppress_output=False) != NOTHING:
        return
    spec, printed = rule.spec, json_object(run.stdout)
    is_echo = "hook_event_name" in printed  # Some scripts echo their stdin.
    if not is_echo and (keys := _unread_keys(printed)):
        what = f"the model never hears this: {', '.join(keys)} in an answer means nothing"
        yield Finding(what, _how_to_be_heard(spec))
        return
    # Beside a JSON answer, other text is a log. So it is where nobody waits for the script.
    if rule.background or (trim(run.stdout).startswith("{") and printed and not is_echo):
        return
    text = trim(run.stderr) if is_echo else trim(run.stdout) or trim(run.stderr)
    if text not in ("", "{}") and "context" in spec.effects and not (spec.plain or spec.stopping):
        what = f"the model never hears this, as it is printed with exit 0: {text[:200]}"
        # Before a tool, such text is more often a guard's log than a message.
        yield Finding(what, _how_to_be_heard(spec), is_note=spec.gates)


def _unread_keys(printed: dict[str, Any]) -> list[str]:
    """The keys of an answer that had no effect, apart from those that may rightly have none."""
    own = printed.get("hookSpecificOutput")
    nested = own.keys() - {*_NESTED_KEYS, "hookEventName"} if isinstance(own, dict) else set()
    at_top = printed.keys() - {*TOP_LEVEL, "async", "asyncTimeout"}
    if printed.get("reason") and "decision" not in printed:
        at_top.add("reason")
    return [json.dumps(key, ensure_ascii=False) for key in sorted(at_top | nested)]


def _how_to_be_heard(spec: EventSpec) -> str:
    ways = []
    if spec.style == "behavior":
        ways.append(_as_answer(spec, decision={"behavior": "deny", "message": "..."}))
    elif "deny" in spec.effects:
        ways.append(_TELL_THE_MODEL_FIX + (" to refuse" if spec.gates else ""))
    if "context" in spec.effects and not spec.stopping:
        ways.append(_as_answer(spec, additionalContext="..."))
    return ", or ".join(ways) or f"use an event that can reach the model, as {spec.name} cannot"


def _as_answer(spec: EventSpec, **fields: object) -> str:
    return f"print {json.dumps({'hookSpecificOutput': {'hookEventName': spec.name, **fields}})}"


def without_reason(answer: Answer) -> Finding | None:
    """A refusal that tells neither the agent nor the user why."""
    decision, run = answer
    if decision.verdict != "deny" or trim(decision.reason or "") or decision.halt:
        return None
    if run is None:
        return Finding(_NO_REASON, "give deny() a reason")
    printed = json_object(run.stdout)
    own = printed.get("hookSpecificOutput")
    if isinstance(own, dict) and own.get("permissionDecision") == "deny":
        return NO_REASON_IN_JSON
    if isinstance(own, dict) and isinstance(own.get("decision"), dict):
        return Finding(_NO_REASON, 'add "message" beside "behavior"')
    if printed.get("decision") == "block":
        return Finding(_NO_REASON, 'add "reason" beside "decision"')
    return NO_REASON_ON_STDERR


def _is_path(text: str | None) -> bool:
    """A sentence such as `Created /a/b` is no path, but `/my work/b` is one."""
    return bool(text) and bool(re.fullmatch(r"[./].*|[^\s{]\S*", text or ""))


def _without_path(rule: Rule, decision: Decision) -> Iterator[Finding]:
    if decision.verdict == "deny" or rule.background:
        return
    what = f"this {rule.spec.name} hook prints no path, so no worktree can be made"
    if decision.worktree_path:
        what += f": its last line is {decision.worktree_path[:80]!r}"
    yield Finding(what, NO_PATH_FIX)


def _without_effect(rule: Rule, event: Event, decision: Decision, host: str) -> Iterator[Finding]:
    if decision.halt_after_call and decision.verdict != "deny" and not rule.dialect.halt_beats_deny:
        what = "`continue: false` without a deny lets the tool run, and only then ends the turn"
        yield Finding(what, "deny the call as well")
        return
    lost = [name for name in losses(event, decision, host) if name != "user_message"]
    if lost:
        what = f"no effect on {rule.spec.name}: {', '.join(lost)}"
        yield Finding(what, "use an event that can say it")


def _dropped_input(rule: Rule, event: Event, decision: Decision) -> Iterator[Finding]:
    given, updated = event.raw.get("tool_input"), decision.updated_input
    if updated is None or not isinstance(given, dict) or rule.dialect.inputs_merge:
        return
    if dropped := [key for key in given if _REQUIRED_INPUT.fullmatch(key) and key not in updated]:
        what = f"updatedInput replaces the whole input, and drops {', '.join(dropped)}"
        yield Finding(what, "copy tool_input, then change it")


def _endless_stop(rule: Rule, event: Event, decision: Decision) -> Iterator[Finding]:
    if "stop_hook_active" not in event.raw or rule.background or not _keeps_going(decision):
        return
    again = event_from(event.raw | {"stop_hook_active": True})
    if event == again or _keeps_going(_answer_of(rule, again).decision):
        what = "it blocks even when stop_hook_active is true, until the host gives up"
        yield Finding(what, "let it stop when stop_hook_active is true")


def _keeps_going(decision: Decision) -> bool:
    """Whether this answer to a Stop event makes the agent take another turn."""
    return not decision.halt and (decision.verdict == "deny" or bool(decision.context))


def json_object(text: str) -> dict[str, Any]:
    """The JSON object that a text is, or else an empty one."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(trim(text)), dict):
            return value
    return {}


def _ignored_keys(rule: Rule, run: CommandRun | None) -> Iterator[Finding]:
    """Valid JSON with keys that the host skips without a word."""
    if run is None:
        return
    printed = json_object(run.stdout)
    if "hook_event_name" not in printed:  # Some scripts echo their stdin.
        yield from _in_snake_case(printed)
        for key in sorted(printed.keys() & {"block", "deny"}):
            what = f"the key {key} is a mod's, and a script's is ignored"
            yield Finding(what, "exit 2 to refuse")
        for key in sorted(printed.keys() & _NESTED_KEYS):
            yield belongs_inside(key, rule.spec.name)
    if isinstance(own := printed.get("hookSpecificOutput"), dict):
        yield from _in_snake_case(own)
        known = own.keys() & {*_NESTED_KEYS, "decision"}
        for key in sorted(known - {*own_fields(rule.spec), "permissionDecisionReason"}):
            what = f"{key} is ignored on {rule.spec.name}"
            yield Finding(what, "use a field that this event has")
    if run.exit_code == 0 and not printed and json_object(run.stderr).keys() & TOP_LEVEL.keys():
        yield Finding("the JSON answer is on stderr, where it is ignored", "print it on stdout")


def belongs_inside(key: str, event: str) -> Finding:
    """For a key at the top of an answer that counts only inside `hookSpecificOutput`."""
    fix = f'put {key} inside hookSpecificOutput, beside "hookEventName": "{event}"'
    return Finding(f"{key} is ignored at the top level", fix)


def _in_snake_case(fields: dict[str, Any]) -> Iterator[Finding]:
    for key in sorted(fields.keys() & _BY_SNAKE_CASE.keys()):
        yield Finding(f"the key {key} is ignored", f'write "{_BY_SNAKE_CASE[key]}"')
