"""What hooks really answer on a fixture, and why that is not what was meant."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hookport.cli.output import shown
from hookport.codecs.command_writer import CommandRun
from hookport.codecs.schemas import TOP_LEVEL, own_fields
from hookport.codecs.shapes import trim
from hookport.config import Problem
from hookport.config.entry_rules import NotRun
from hookport.errors import HookportError
from hookport.policy.answers import losses
from hookport.policy.call import Call
from hookport.policy.rule import Rule
from hookport.protocol.decision import NOTHING, Decision
from hookport.protocol.events import Event
from hookport.protocol.table import WIRE_KEYS, event_from
from hookport.tools.check.entries import Finding
from hookport.tools.fixtures import Fixture
from hookport.tools.runs import Runner

_REQUIRED = (
    "command",
    "file_path",
    "content",
    "old_string",
    "new_string",
    "pattern",
    "url",
    "prompt",
)
_MISPLACED = {*WIRE_KEYS.values(), "permissionDecision", "permissionDecisionReason"} - {"content"}
_MISSPELT = {"continue_": "continue"} | {
    re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", key): key
    for key in (*TOP_LEVEL, *_MISPLACED, "hookEventName")
    if not key.islower()
}
_FIXES = {
    "other text around": "send everything but the JSON to stderr",
    "more than one JSON": "print one object that says it all",
    "no hookEventName": 'add "hookEventName": "{event}" to hookSpecificOutput',
    "hookEventName": 'write "hookEventName": "{event}"',
    "'deny' - at `$.decision`": '"decision": "deny" is not valid; write "decision": "block"',
}


def findings(subject: Runner, fixture: Fixture) -> Iterator[Problem]:
    path = fixture.place
    try:
        event = subject.open(fixture)
    except HookportError as error:
        yield Problem(path, "", str(error).removeprefix(f"{path}: "), "record it again")
        return
    for rule in subject.rules_for(event):
        for what, fix in () if isinstance(rule, NotRun) else _findings(rule, event):
            yield Problem.at(rule.place, f"{what} (on {shown(path)})", fix)


def _run(rule: Rule, event: Event) -> tuple[Decision, CommandRun | None]:
    runs: list[CommandRun] = []
    late: list[Decision] = []
    call = Call(lambda answer: late.append(answer.decision))
    call.on_run = lambda _, run: runs.append(run)
    decision = rule.answer(event, call)
    call.wait_for_background()
    return next(d for d in (decision, *late, NOTHING) if d is not None), next(iter(runs), None)


def _findings(rule: Rule, event: Event) -> Iterator[Finding]:
    decision, run = _run(rule, event)
    spec = rule.spec
    meant_to_block = "deny" in spec.effects and decision.verdict != "deny" and not rule.background
    if run and run.exit_code == 1 and meant_to_block and "Traceback" not in run.stderr:
        yield f"exit 1 does not block: {trim(run.stderr)[:200]}", "exit 2 to block, or 0 to go on"
    else:
        for problem in decision.problems:
            fix = next((fix for sign, fix in _FIXES.items() if sign in problem), "correct the hook")
            yield (
                problem.replace(f" at {rule.place}", "").removeprefix("hookport: "),
                fix.replace("{event}", spec.name),
            )
    if run:
        yield from _unheard(rule, run)
    if decision.halt_after_call and decision.verdict != "deny" and rule.dialect.name != "omp":
        what = "`continue: false` without a deny lets the tool run, and only then ends the turn"
        yield what, "deny the call as well"
    elif lost := [n for n in losses(event, decision, rule.dialect.name) if n != "user_message"]:
        yield f"no effect on {spec.name}: {', '.join(lost)}", "use an event that can say it"
    given = event.raw.get("tool_input")
    if decision.updated_input is not None and isinstance(given, dict):
        dropped = [key for key in _REQUIRED if key in given and key not in decision.updated_input]
        if dropped and not rule.dialect.inputs_merge:
            what = f"updatedInput replaces the whole input, and drops {', '.join(dropped)}"
            yield what, "copy tool_input, then change it"
    if "stop_hook_active" in event.raw and _goes_on(decision) and not rule.background:
        again = event_from(event.raw | {"stop_hook_active": True})
        if _goes_on(decision if event == again else _run(rule, again)[0]):
            what = "it blocks even when stop_hook_active is true, until the host gives up"
            yield what, "let it stop when stop_hook_active is true"


def _goes_on(decision: Decision) -> bool:
    return not decision.halt and (decision.verdict == "deny" or bool(decision.context))


def _object(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(trim(text)), dict):
            return value
    return {}


def _misspelt(fields: dict[str, Any]) -> Iterator[Finding]:
    for key in fields.keys() & _MISSPELT.keys():
        yield f"the key {key} is ignored", f'write "{_MISSPELT[key]}"'


def _unheard(rule: Rule, run: CommandRun) -> Iterator[Finding]:
    """Valid JSON with keys that the host skips without a word."""
    answer = _object(run.stdout)
    if "hook_event_name" not in answer:  # some scripts echo their stdin
        yield from _misspelt(answer)
        for key in answer.keys() & {"block", "deny"}:
            yield f"the key {key} is a mod's, and a script's is ignored", "exit 2 to refuse"
        for key in answer.keys() & _MISPLACED:
            yield f"{key} is ignored at the top level", f"put {key} inside hookSpecificOutput"
    if isinstance(own := answer.get("hookSpecificOutput"), dict):
        yield from _misspelt(own)
        for key in (own.keys() & {*_MISPLACED, "decision"}) - own_fields(rule.spec).keys():
            if key != "permissionDecisionReason":
                yield f"{key} is ignored on {rule.spec.name}", "use a field that this event has"
    if run.exit_code == 0 and not answer and _object(run.stderr).keys() & TOP_LEVEL.keys():
        yield "the JSON answer is on stderr, where it is ignored", "print it on stdout"
