import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import decisions, event_names, objects
from support import event, payload

from hookport import (
    CommandRun,
    Event,
    HookportError,
    deny,
    fold,
    from_classic,
    from_command_input,
    from_command_output,
    from_tool_call,
    read_command_output,
    to_classic,
    to_command_input,
    to_command_output,
    to_tool_call,
)
from hookport.protocol.table import TABLE


@pytest.mark.slow
@settings(max_examples=settings().max_examples * 5)
@given(event_names, decisions())
def test_the_two_paths_cannot_drift(name, decision):
    typed = event(name)
    classic = to_classic(typed, decision) or {}
    if "additionalContext" in classic:
        classic["additionalContext"] = ["\n".join(classic["additionalContext"])]
    assert from_command_output(typed, to_command_output(typed, decision)) == classic


@pytest.mark.slow
@given(event_names, decisions())
def test_a_classic_answer_survives_being_read(name, decision):
    answer = to_classic(name, decision)
    again = to_classic(name, from_classic(name, answer))
    assert again == answer or (TABLE[name].holds_call and "preventContinuation" in answer)


@given(
    st.sampled_from([name for name, spec in TABLE.items() if spec.gates]), decisions(), decisions()
)
def test_no_other_answer_undoes_a_deny(name, before, after):
    for host in ("claude", "omp", "opencode"):
        folded = fold(name, [before, deny("no"), after], host)
        assert read_command_output(name, to_command_output(name, folded)).verdict == "deny"


@given(event_names | st.just("FromTheFuture"), objects)
def test_a_payload_survives_whole(name, extra):
    given_ = (payload(name) if name in TABLE else {}) | extra | {"hook_event_name": name}
    expected = json.loads(json.dumps(given_))
    typed = from_command_input(json.dumps(given_).encode())
    assert json.loads(to_command_input(name, typed).encode()) == expected


@given(st.dictionaries(st.sampled_from(["tool", "consent", "agentId", "$shadowed", "x"]), objects))
def test_arguments_of_any_name_survive_a_tool_call(arguments):
    typed = event("PreToolUse", tool_input=arguments)
    assert from_tool_call(to_tool_call(typed)).raw["tool_input"] == arguments


def test_new_names_and_values_pass_through():
    typed = from_command_input('{"hook_event_name": "Next", "permission_mode": "new", "x": 1}')
    assert (type(typed), typed.permission_mode, typed.payload["x"]) == (Event, "new", 1)
    assert to_classic(typed, deny("no")) == {"block": "no"}


@pytest.mark.parametrize(
    ("stdin", "cause"),
    [
        (b"", "empty"),
        (b"nope", "not JSON"),
        (b"[]", "an array"),
        (b"{}", "hook_event_name"),
        (b'{"a":' * 300 + b"1" + b"}" * 300, "nested"),
        (b"[" * 200_000, "nested"),
    ],
    ids=range(6),
)
def test_bad_stdin_names_the_cause(stdin, cause):
    with pytest.raises(HookportError, match=cause):
        from_command_input(stdin)


@pytest.mark.parametrize(
    ("answer", "field"),
    [
        ({"decision": "deny"}, "decision"),
        ({"continue": None}, "continue"),
        ({"hookSpecificOutput": {"permissionDecision": "deny"}}, "hookEventName"),
        (
            {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": 1}},
            "updatedInput",
        ),
    ],
)
def test_void_output_names_the_field(answer, field):
    decision = read_command_output("PreToolUse", CommandRun(0, json.dumps(answer)))
    assert decision.verdict is None
    assert field in decision.problems[0]


def test_a_completed_process_is_read():
    run = subprocess.run("echo é >&2; exit 2", shell=True, capture_output=True)
    assert read_command_output("Stop", run) == deny("é")
