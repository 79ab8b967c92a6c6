"""Code written against release 3d85c25 still finds its names, and its calls still fit."""

import inspect
import json
from importlib import import_module
from inspect import Parameter

import pytest
from release.stored import DATA

import hookport
from hookport import testing

NAMES = json.loads((DATA / "names.json").read_text())
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
DECISION_FIELDS = {
    "verdict": "ask",
    "reason": "text",
    "context": ("text",),
    "user_message": "text",
    "halt": True,
    "halt_reason": "text",
    "halt_after_call": True,
    "updated_input": {"command": "ls"},
    "updated_permissions": [{"type": "setMode"}],
    "updated_output": "text",
    "updated_mcp_output": "text",
    "classifier_context": "text",
    "suppress_output": True,
    "terminal_sequence": "\a",
    "session_title": "text",
    "suppress_original_prompt": True,
    "initial_user_message": "text",
    "watch_paths": ("/file",),
    "reload_skills": True,
    "retry": True,
    "display_content": "text",
    "worktree_path": "/folder",
    "compact_instructions": "text",
    "action": "accept",
    "content": {"name": "text"},
    "next_prompt_context": ("text",),
    "problems": ("text",),
}


def exported(full_name):
    module_name, _, name = full_name.rpartition(".")
    module = import_module(module_name)
    assert name in module.__all__
    return getattr(module, name)


def assert_takes(function, released_arguments):
    """Every call that fitted the released arguments fits `function`, and means the same."""
    old = inspect.signature(eval(f"lambda {released_arguments[1:-1]}: None")).parameters
    new = inspect.signature(function).parameters
    what = f"{function.__qualname__} took {released_arguments}"
    by_position = [one for one in new.values() if one.kind in POSITIONAL]
    kept = set()
    for position, before in enumerate(old.values()):
        if before.kind in VARIADIC:
            # A decision's fields may become explicit keywords, and have a test of their own.
            if before.name not in ("fields", "changes"):
                assert before.kind in [one.kind for one in new.values()], what
            continue
        if before.kind in POSITIONAL:
            assert position < len(by_position), what
            now = by_position[position]
        else:
            assert before.name in new, what
            now = new[before.name]
        if before.kind != Parameter.POSITIONAL_ONLY:
            assert now.name == before.name, what
            assert now.kind != Parameter.POSITIONAL_ONLY, what
        # None may take a default's place, for a function that works the value out itself.
        if before.default is not Parameter.empty:
            assert now.default in (before.default, None), what
        kept.add(now.name)
    added = [one for one in new.values() if one.name not in kept and one.kind not in VARIADIC]
    assert [one.name for one in added if one.default is Parameter.empty] == [], what


@pytest.mark.parametrize("name", NAMES)
def test_an_export_keeps_its_arguments_and_members(name):
    export, released = exported(name), NAMES[name]
    if "arguments" in released:
        assert_takes(export, released["arguments"])
    for method, arguments in released.get("methods", {}).items():
        assert_takes(getattr(export, method), arguments)
    if inspect.isclass(export):
        bases = {base.__name__ for base in export.__mro__}
        assert set(released.get("bases", "").split()) <= bases
        members = set(dir(export))
        for base in export.__mro__:
            members.update(inspect.get_annotations(base))
        assert set(released.get("attributes", "").split()) - members == set()


@pytest.mark.parametrize(
    ("make", "own_fields"),
    [
        (hookport.Decision, {}),
        (hookport.Decision().replace, {}),
        (hookport.allow, {"verdict": "allow", "reason": "why"}),
        (hookport.ask, {"verdict": "ask", "reason": "why"}),
        (hookport.deny, {"verdict": "deny", "reason": "why"}),
        (hookport.context, {"context": ("why",)}),
        (hookport.halt, {"halt": True, "halt_reason": "why", "reason": None}),
    ],
    ids=["Decision", "replace", "allow", "ask", "deny", "context", "halt"],
)
def test_every_field_of_a_decision_is_still_a_keyword(make, own_fields):
    keywords = {name: value for name, value in DECISION_FIELDS.items() if name not in own_fields}
    decision = make("why", **keywords) if own_fields else make(**keywords)
    assert {name: getattr(decision, name) for name in DECISION_FIELDS} == keywords | own_fields


def test_make_event_takes_tool_arguments_and_payload_fields():
    event = testing.make_event(hookport.PreToolUse, command="sudo rm x", session_id="mine")
    assert event.tool_name == "Bash"
    assert event.payload["session_id"] == "mine"
    assert event.raw["tool_input"]["command"] == "sudo rm x"
    assert ["rm", "x"] in event.shell_commands()


def test_attributes_that_only_an_instance_has():
    event, decision = testing.make_event("Stop"), hookport.deny("no")
    late = hookport.LateAnswer(event, decision, True)
    assert (late.event, late.decision, late.rewake) == (event, decision, True)
    assert hookport.Policy("continue").on_failure == "continue"
    with testing.ClaudeCode() as host:
        assert host.write("file", "text") == host.project / "file"
        assert host.env["HOME"] == str(host.home)
        assert host.model.requests == []
