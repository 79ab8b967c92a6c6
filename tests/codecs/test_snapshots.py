"""Every event through every codec. A new event fails here until it has a fixture and snapshots."""

import json

import pytest
from support import PAYLOADS, event, payload

from hookport import (
    Decision,
    Event,
    allow,
    ask,
    context,
    deny,
    from_command_output,
    from_tool_call,
    halt,
    to_classic,
    to_command_input,
    to_command_output,
    to_tool_call,
)
from hookport.protocol import events
from hookport.protocol.table import TABLE

DECISIONS = {
    "deny": deny("no"),
    "allow": allow(),
    "ask": ask("sure?"),
    "defer": Decision(verdict="defer"),
    "halt": halt("enough"),
    "context": context("note"),
    "own fields": Decision(
        user_message="hello",
        updated_input={"command": "true"},
        updated_output="output",
        session_title="title",
        initial_user_message="begin",
        watch_paths=["/a"],
        reload_skills=True,
        retry=True,
        display_content="shown",
        worktree_path="/tree",
        compact_instructions="keep the plan",
        action="accept",
        content={"name": "x"},
    ),
}


def test_classes_rows_and_fixtures_are_the_same_35():
    kinds = (kind for kind in vars(events).values() if isinstance(kind, type))
    classes = {kind.__name__ for kind in kinds if issubclass(kind, Event)}
    classes = {name for name in classes - {"Event", "ToolEvent"} if name[0] != "_"}
    assert classes == set(TABLE) == {path.stem for path in PAYLOADS.glob("*.json")}
    assert len(classes) == 35


@pytest.mark.parametrize("name", TABLE)
def test_event(name, snapshot):
    typed = event(name)
    assert type(typed).__name__ == name
    lines = [f"to_command_input: {to_command_input(name, typed).strip()}"]
    for label, decision in DECISIONS.items():
        run = to_command_output(typed, decision)
        lines += [
            f"{label}:",
            f"  to_classic: {json.dumps(to_classic(typed, decision), sort_keys=True)}",
            f"  to_command_output: {run}",
            f"  from_command_output: {json.dumps(from_command_output(typed, run), sort_keys=True)}",
        ]
    assert "\n".join(lines) == snapshot


@pytest.mark.parametrize("name", TABLE)
def test_every_field_of_a_real_payload_is_declared_and_readable(name):
    typed = event(name)
    assert {key: getattr(typed, key) for key in payload(name)} == payload(name)


def test_tool_call(snapshot):
    call = {"tool": "mcp__a__b", "tool_use_id": "t1", "x": 1, "$shadowed": {"tool": "saw"}}
    typed = from_tool_call(call, {"session_id": "s", "cwd": "/project"})
    assert typed.raw == snapshot
    assert to_tool_call(typed) == call
