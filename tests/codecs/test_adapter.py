"""The TypeScript codecs, against the snapshots, the measured tables and the Python codecs."""

import itertools
import json
import random
import re
import shutil
import subprocess

import pytest
from support import ROOT, hookport, measured, payload, write

from hookport import (
    CommandRun,
    from_classic,
    from_command_output,
    from_tool_call,
    read_command_output,
    to_classic,
    to_command_input,
)
from hookport.protocol.table import TABLE
from hookport.tools.vendor import ADAPTER, adapter_source

from .test_measured import assert_agrees

runs_typescript = pytest.mark.other_host
NAMES = [*TABLE, "FromANewerHost", "constructor"]


def call(name, *args, **more):
    return {"call": name, "args": args, **more}


def run_of(exit_code, stdout, stderr):
    return {"exitCode": exit_code, "stdout": stdout, "stderr": stderr}


@pytest.fixture
def typescript(project):
    """Gives the values of some calls."""
    write(project / ADAPTER, "").write_text(adapter_source())
    shutil.copy(ROOT / "fixtures/adapter/call.ts", project)
    bun = next(ROOT.glob(".hosts/node_modules/@oven/*/bin/bun"))

    def evaluate(calls):
        (project / "calls.json").write_text(json.dumps(calls))
        run = subprocess.run([bun, "--no-install", "call.ts"], capture_output=True)
        assert run.returncode == 0, run.stderr
        return json.loads(run.stdout)

    return evaluate


def test_the_command_writes_one_file_with_no_imports_and_spares_another_s(project):
    for _ in range(2):
        assert hookport("vendor", "adapter").returncode == 0
    assert [path for path in project.rglob("*") if path.is_file()] == [project / ADAPTER]
    assert not re.search(r"^import|\b(import|require)\(", ADAPTER.read_text(), re.MULTILINE)
    ADAPTER.write_text("// mine")
    assert "--force" in hookport("vendor", "adapter").stderr
    assert ADAPTER.read_text() == "// mine"


# Those of test_snapshots.py, less the fields for which a mod's answer has no key.
DECISIONS = {
    "deny": call("deny", "no"),
    "allow": call("allow"),
    "ask": call("ask", "sure?"),
    "defer": {"permissionDecision": "defer"},
    "halt": {"preventContinuation": True, "stopReason": "enough"},
    "context": call("context", "note"),
    "own fields": {
        "updatedInput": {"command": "true"},
        "updatedToolOutput": "output",
        "sessionTitle": "title",
        "initialUserMessage": "begin",
        "watchPaths": ["/a"],
        "reloadSkills": True,
        "retry": True,
        "displayContent": "shown",
        "worktreePath": "/tree",
        "action": "accept",
        "content": {"name": "x"},
    },
}
SNAPSHOT = re.compile(r"test_event\[(\w+)\]\n  '''\n  to_command_input: (.*)\n((?:  .*\n)+?)  '''")
PART = re.compile(r"  (.*):\n.*?: (.*)\n.*?: (CommandRun.*)\n.*?: (.*)\n")


@runs_typescript
def test_the_snapshots(typescript):
    cases = []
    snapshots = (ROOT / "tests/codecs/__snapshots__/test_snapshots.ambr").read_text()
    for name, stdin, parts in SNAPSHOT.findall(snapshots):
        cases.append((call("toCommandInput", name, payload(name)), stdin + "\n"))
        for label, classic, output, answer in PART.findall(parts):
            run = eval(output, {"CommandRun": run_of})
            expected = json.loads(classic) or "undefined"
            if "updatedToolOutput" in expected:  # Its shape is not known from an event's name.
                expected |= to_classic(name, {"updatedToolOutput": "output"})
            cases.append((call("toClassic", name, DECISIONS[label]), expected))
            cases.append((call("fromCommandOutput", name, run), json.loads(answer)))
    assert len(cases) == len(TABLE) * (1 + 2 * len(DECISIONS))
    assert_values(typescript, cases)


def assert_values(typescript, cases):
    values = typescript([expression for expression, _ in cases])
    wrong = [(*case, got) for case, got in zip(cases, values, strict=True) if got != case[1]]
    assert wrong[:3] == []


@runs_typescript
def test_the_measured_outputs_and_folds(typescript):
    def read(event, row, **more):
        run = run_of(row["exit_code"], row["stdout"], row["stderr"])
        return call("fromCommandOutput", event, run, **more)

    rows = measured("outputs")
    values = typescript([read(row["event"], row, tells=True) for row in rows])
    for row, (answer, told) in zip(rows, values, strict=True):
        assert_agrees(answer, row["expect"])
        assert told or "no usable answer" not in row["effect"]
    rows = measured("folds")
    folds = [call("fold", *(read(row["event"], run) for run in row["runs"])) for row in rows]
    for row, answer in zip(rows, typescript(folds), strict=True):
        assert_agrees(answer, row["expect"])


BEHAVIORS = [
    {"behavior": "allow", "updatedInput": {"command": "b"}},
    {"behavior": "allow", "updatedPermissions": [{"type": "setMode", "destination": "session"}]},
    {"behavior": "deny"},
    {"behavior": "deny", "message": "by behavior", "interrupt": True},
]
FIELDS = {
    "updatedInput": [{"command": "a"}, {}],
    "updatedToolOutput": ["out", "", None],
    "updatedMCPToolOutput": [[1], 0],
    "classifierContext": ["note"],
    "sessionTitle": ["title", ""],
    "suppressOriginalPrompt": [True, False],
    "watchPaths": [["/a", ""], []],
    "retry": [True, False],
    "displayContent": ["shown", ""],
    "worktreePath": ["noise\n\x1b[1m/tree\n"],
    "action": ["accept", "decline", "cancel"],
    "permissionDecision": ["allow", "ask", "deny"],
    "permissionDecisionReason": ["why", ""],
}
TOP_LEVEL = {
    "continue": [False, True],
    "stopReason": ["enough"],
    "decision": ["block", "approve"],
    "reason": ["because", ""],
    "systemMessage": ["hello"],
}
WRONG = [None, 5, "word", [5], {"behavior": "maybe"}, [{"type": "setMode"}]]


def some_of(chance, choices, wrong=0.0):
    return {
        key: chance.choice(WRONG if chance.random() < wrong else values)
        for key, values in choices.items()
        if chance.random() < 0.25
    }


def some_output(chance, name):
    more = {"additionalContext": ["note", ""], "decision": BEHAVIORS}
    own = some_of(chance, FIELDS | more | {"permissionDecision": ["allow", "ask", "defer"]}, 0.05)
    own["hookEventName"] = chance.choice([name] * 8 + ["Stop", "SessionEnd", None])
    answer = some_of(chance, TOP_LEVEL, 0.05)
    text = json.dumps(answer | chance.choice([{}, *[{"hookSpecificOutput": own}] * 3]))
    odd = ["", " plain\n", f"noise\n{text}", f"{text}\n{text}", '{"a":1}\n{"b":2}', "{bad}"]
    odd += [f"\ufeff{text}\r\n", f'{{"async":true}}\n{text}', '{"__proto__":{"decision":"block"}}']
    stdout = chance.choice([text] * 20 + odd)
    stderr = chance.choice(["", " oops\n", "sh: No such file"])
    return chance.choice([0, 0, 0, 0, 1, 2, None]), stdout, stderr


@runs_typescript
def test_other_outputs_are_read_as_in_python(typescript):
    chance = random.Random(0)
    runs = [(name, some_output(chance, name)) for name in NAMES for _ in range(120)]
    calls = [call("fromCommandOutput", name, run_of(*run), tells=True) for name, run in runs]
    for (name, run), (answer, told) in zip(runs, typescript(calls), strict=True):
        assert answer == from_command_output(name, CommandRun(*run)), (name, run)
        decision = read_command_output(name, CommandRun(*run))
        told = [text for text in told if not text.startswith("no effect")]
        assert bool(told) == bool(decision.problems or decision.user_message), (name, run)


@runs_typescript
def test_other_decisions_are_written_as_in_python(typescript):
    chance = random.Random(0)
    choices = FIELDS | {
        "allow": [True, False],
        "ask": ["sure?", ""],
        "deny": ["no", ""],
        "block": ["no", "never"],
        "preventContinuation": [True, False],
        "stopReason": ["enough"],
        "additionalContext": [["one", "", "two"], []],
    }
    cases = []
    for name, _ in itertools.product(NAMES, range(120)):
        behaviors = BEHAVIORS if name == "PermissionRequest" else BEHAVIORS[2:]
        decision = some_of(chance, choices | {"decision": behaviors})
        expected = to_classic(name, from_classic(name, decision)) or "undefined"
        cases.append((call("toClassic", name, decision), expected))
    assert_values(typescript, cases)


@runs_typescript
def test_a_tool_call_is_given_to_a_script_as_in_python(typescript):
    base = {"session_id": "s", "cwd": "/café"}
    calls = [
        {"tool": "mcp__a__b", "tool_use_id": "t1", "x": 1, "$shadowed": {"tool": "saw"}},
        {"tool": "Bash", "agentId": "a1", "command": "echo \ud83d \U0001f600\u2028\x7f"},
        {"tool": "Odd", "tool_name": "Read", "hook_event_name": "Stop", "$shadowed": 5},
    ]
    cases = [(call("fromToolCall", e, base), from_tool_call(e, base).raw) for e in calls]
    for name, e in itertools.product(["PreToolUse", "Stop"], [*calls, payload("PreToolUse")]):
        cases.append((call("toCommandInput", name, e, base), to_command_input(name, e, base)))
    assert_values(typescript, cases)


@runs_typescript
def test_decisions_fold_before_they_are_fitted_to_an_event(typescript):
    parts = [call("context", "note"), call("ask", "sure?"), None, call("deny", "no")]
    both = call("fold", *parts, call("allow"))
    note = {"additionalContext": ["note"]}
    halts, redacts = {"preventContinuation": True}, {"updatedToolOutput": ""}
    cases = [
        (call("toClassic", "classic.PreToolUse", both), {"deny": "no", **note}),
        (call("toClassic", "Stop", both), {"block": "no", **note}),
        (call("toClassic", "Stop", call("deny")), {"block": "Blocked by hook"}),
        (call("fold", *({"preventContinuation": on} for on in (True, False))), halts),
        (call("fold", *({"updatedToolOutput": text} for text in ("", None))), redacts),
        (call("toClassic", "Stop"), "undefined"),
        (call("toClassic", "Stop", {}), "undefined"),
    ]
    assert_values(typescript, cases)


@runs_typescript
def test_what_a_script_said_that_a_mod_cannot_is_told(typescript):
    declines = {"hookSpecificOutput": {"hookEventName": "Elicitation", "action": "decline"}}
    outputs = {"Elicitation": declines, "PreToolUse": {"continue": False}}
    calls = [
        call("fromCommandOutput", name, run_of(0, json.dumps(output), ""), tells=True)
        for name, output in outputs.items()
    ]
    assert [told for _, told in typescript(calls)] == [
        ["no effect on Elicitation in a mod: action"],
        ["no effect on PreToolUse in a mod: continue"],
    ]


@runs_typescript
def test_a_mistake_throws_and_is_named(typescript):
    mistakes = {
        "unknown key `denny`": call("toClassic", "PreToolUse", {"denny": "no"}),
        "unknown key `toString`": call("toClassic", "PreToolUse", {"toString": "no"}),
        "`decision.deny` must be a string": call("toClassic", "PreToolUse", {"deny": True}),
        "`decision` must be an object": call("toClassic", "PreToolUse", "deny"),
        "only for PermissionRequest": call("toClassic", "Stop", {"decision": BEHAVIORS[0]}),
        "an event's name": call("toClassic", {"deny": "no"}),
        "no `tool`": call("fromToolCall", {"command": "ls"}),
        "exitCode": call("fromCommandOutput", "Stop", {"code": 2, "stdout": "", "stderr": ""}),
    }
    for words, value in zip(mistakes, typescript(list(mistakes.values())), strict=True):
        assert words in value["threw"]
