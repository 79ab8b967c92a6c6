"""One table of scenarios, one policy file, every way in. A cell has the same effect or a loss."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise

import pytest
from support import eventually, hook, settings
from ways import ALL, BRIDGED, CLAUDE, bash, native, opened, param

from hookport import hosts
from hookport.protocol.table import spec_of

NOT_SDK = tuple(way for way in ALL if way != "sdk")
WITH_LATE_ANSWERS = CLAUDE + BRIDGED  # In the others, `install` names such rules as a loss.
WITH_APPROVALS = (*CLAUDE, "codex", "copilot")
SUBAGENT = "Agent", {"description": "Work", "prompt": "Work", "run_in_background": False}


@dataclass
class Scenario:
    """Fields of text are lists, joined by `|`."""

    turns: list
    prompts: str = "hello"
    made: str = ""
    not_made: str = ""
    model_saw: str = ""
    model_never_saw: str = ""
    user_saw: str = ""
    fired: str = ""
    requests: int | None = None
    ways: tuple = ALL
    files: dict | None = None
    allow: tuple = ("Bash", "Write", "mcp__notes__lookup")
    alone: bool = False

    @property
    def shares_session(self):
        """Whether it is one call, after which an ordinary session goes on."""
        match self.turns:
            case [("Bash" | "Write", _)] if self.allow and self.requests in (None, 2):
                return self.ways == ALL and not self.alone
        return False


class Loss:
    """A host lacks an event, or that part of an answer to it. `instead` says what happens."""

    def __init__(self, event, part=None, **instead):
        self.event = event
        self.part = part
        self.instead = instead
        if part and part != "allow":  # A lost allow leaves the user to decide, and is not reported.
            instead["user_saw"] = f"no effect on {event} in "


def refused(name, reason, **more):
    return Scenario([bash(f"touch {name}")], not_made=name, model_saw=reason, **more)


def monitor(command):
    return "Monitor", {"command": command, "description": "Watch", "timeout_ms": 1000}


# fmt: off
TABLE = {
    "no opinion": Scenario(
        [bash("touch plain")], made="plain", model_never_saw="hookport:", requests=2,
        fired="UserPromptSubmit|PreToolUse|PostToolUse|Stop", alone=True),
    "session": Scenario(
        [], model_saw="start-context startup", fired="SessionStart|SessionEnd", ways=NOT_SDK),
    "deny": refused("forbidden", "rule says no"),
    "deny after prints": refused("noisy-forbidden", "rule says no"),
    "ask with nobody there": refused("asking", ""),
    "defer": refused("deferred", "", alone=True),
    "halt": refused("halting", "", requests=1),
    "halt after a call": Scenario([bash("echo enough")], requests=1),
    "allow": Scenario([bash("touch allowed")], made="allowed", allow=()),
    "rewrite": Scenario([bash("touch original")], made="rewritten", not_made="original"),
    "context around a call": Scenario(
        [bash("echo annotated")], model_saw="before-context|after-context", requests=2),
    "feedback": Scenario([bash("echo criticised")], model_saw="that was wrong", requests=2),
    "replaced output": Scenario(
        [bash("echo hunter$((1+1))")], model_saw="[hidden]", model_never_saw="hunter2"),
    "failed call": Scenario([bash("exit 3")], model_saw="failure-context", requests=2),
    "text for the user": Scenario(
        [bash("touch announced")], made="announced", user_saw="note for the user"),
    "protected file": Scenario(
        [("Write", {"file_path": "protected.txt", "content": "x"})],
        not_made="protected.txt", model_saw="that file is protected"),
    "parallel calls": Scenario(
        [[bash("touch one"), bash("touch forbidden"), bash("touch two")]],
        made="one|two", not_made="forbidden"),
    "mcp": Scenario(
        [("mcp__notes__lookup", {"tool": "forbidden"}), ("mcp__notes__lookup", {"tool": "saw"})],
        model_saw="not that tool|got note=rewritten note tool=saw password [hidden]",
        model_never_saw="hunter2|tool=forbidden"),
    "blocked prompt": Scenario([], "a secret", user_saw="no secrets in prompts", requests=0),
    "prompt context": Scenario([], "annotate", model_saw="prompt-context", requests=1),
    "back to work": Scenario(
        ["half done", bash("touch tested"), "half done"], files={"want-tests": ""},
        made="tested", model_saw="run the tests first", requests=3),
    "back to work has a cap": Scenario(["never done"] * 20, files={"want-no-end": ""}, requests=9),
    "subagent": Scenario(
        [SUBAGENT, bash("touch forbidden")], not_made="forbidden",
        model_saw="subagent-context|rule says no", fired="SubagentStart|SubagentStop"),
    # Wrapped scripts
    "script exits 2": refused("script-exit-2", "script says no"),
    "script denies": refused("script-json", "script denies"),
    "script rewrites": Scenario([bash("touch script-rewrite")], made="rewritten"),
    "script fails": Scenario(
        [bash("touch script-fails")], made="script-fails", user_saw="script trouble"),
    "background script": Scenario(
        [bash("echo late"), bash("sleep 2"), bash("true")], model_saw="late-context",
        ways=WITH_LATE_ANSWERS),
    "rewake": Scenario(
        [bash("echo wake"), bash("sleep 2")], model_saw="wake-context", ways=WITH_LATE_ANSWERS),
    # Broken rules
    "rule raises": refused("raises", "KeyError at|guard.py:", model_never_saw="a secret"),
    "rule exits": refused("exits", "SystemExit"),
    "rule returns True": refused("returns-true", "returned bool"),
    "rule misspells": refused("misspelt", "dney"),
    "rule hangs": refused("hangs", "TimeoutError"),
    "a broken Stop does not block": Scenario(
        [], files={"want-broken-stop": ""}, requests=1, user_saw="RuntimeError"),
    # Events that not every host has
    "permission granted": Scenario(
        [bash("touch granted")], made="granted", allow=(), ways=WITH_APPROVALS),
    "permission refused": refused("refused", "not granted", allow=(), ways=WITH_APPROVALS),
    "a Monitor's command is a Bash call": Scenario(
        [monitor("touch forbidden"), monitor("touch script-exit-2"), monitor("touch fine"),
         bash("sleep 1")],
        made="fine", not_made="forbidden|script-exit-2", model_saw="rule says no|script says no",
        allow=("Bash", "Monitor"), ways=CLAUDE),
    "slash command": Scenario(
        [], "/banned", files={".claude/commands/banned.md": "Go"}, requests=0,
        user_saw="not that command", ways=CLAUDE),
    "shell in a skill": Scenario(
        [], "/shell", files={".claude/commands/shell.md": "!`touch forbidden`"},
        not_made="forbidden", fired="PreSkillShellCommand", ways=CLAUDE),
    "instructions and folders": Scenario(
        [bash("cd sub"), ("Read", {"file_path": "a"}), bash("sleep 0.5")],
        files={"sub/CLAUDE.md": "Be brief", "sub/a": "a",
               ".claude/settings.json": settings("CwdChanged", hook("true"))},
        fired="InstructionsLoaded|CwdChanged|PostToolBatch", ways=CLAUDE),
    "compaction": Scenario([], "hello|/compact", fired="PreCompact|PostCompact",
        ways=(*CLAUDE, "codex")),
    "blocked compaction": Scenario(
        [], "hello|/compact", files={"want-no-compaction": ""}, user_saw="no compaction",
        ways=(*CLAUDE, "codex")),
    "model switch": Scenario(
        [], "hello|/model haiku|hello", fired="PreModelSwitch|PostModelSwitch", ways=CLAUDE),
    "tasks": Scenario(
        [("TaskCreate", {"subject": "forbidden", "description": "x"}),
         ("TaskCreate", {"subject": "fine", "description": "x"}),
         ("TaskUpdate", {"taskId": "2", "status": "completed"})],
        model_saw="no such task", fired="TaskCreated|TaskCompleted", ways=CLAUDE),
}
LOSSES = {
    ("codex", "halt"): Loss("PreToolUse", "halt", requests=2),
    ("codex", "halt after a call"): Loss("PostToolUse", "halt", requests=2, model_saw="enough"),
    ("codex", "allow"): Loss("PreToolUse", "allow", made="", not_made="allowed"),
    ("codex", "failed call"): Loss("PostToolUseFailure", model_saw="", fired="PostToolUse"),
    ("gemini", "allow"): Loss("PreToolUse", "allow", made="", not_made="allowed"),
    ("gemini", "context around a call"): Loss("PreToolUse", "context", model_saw="after-context"),
    ("gemini", "subagent"): Loss("SubagentStart", model_saw="rule says no", fired=""),
    ("copilot", "halt"): Loss("PreToolUse", "halt", requests=2),
    ("copilot", "halt after a call"): Loss("PostToolUse", "halt", requests=2, model_saw="enough"),
}
# fmt: on


# `opencode run` is started again for each round, which takes minutes in all.
LONG = [("opencode", "back to work has a cap"), ("opencode", "rewake")]


def items(text):
    return text.split("|") if text else []


@dataclass
class Seen:
    """What came of a scenario. `model_saw` tells whether a text was new to the model."""

    files: set
    model_saw: Callable
    user_saw: str
    fired: set
    requests: int


def files_and_events(session):
    fired = {event["hook_event_name"] for event in session.events()}
    return {path.name for path in session.project.iterdir()}, fired


def in_own_session(way, scenario):
    with opened(way, scenario.turns) as session:
        for name, text in (scenario.files or {}).items():
            session.host.write(name, text)
        if "mcp__" in str(scenario.turns):
            session.add_mcp_server()
        session.host.env |= {"CLAUDE_CODE_ENABLE_TASKS": "1", "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"}
        if way == "codex" and not scenario.allow:
            need_approval(session)
        if way == "codex" and SUBAGENT in scenario.turns:
            wait_for_subagent(session)
        session.host.seconds *= 2  # Some scenarios start the host again and again.
        shown = session.run(*items(scenario.prompts), allow=scenario.allow)
        files, fired = files_and_events(session)
        return Seen(files, session.model.saw, shown, fired, len(session.model.requests))


def need_approval(session):
    """Codex asks only about a command that wants to leave its sandbox."""
    session.host.configure(sandbox_mode="read-only", approval_policy="on-request")
    for _, arguments in session.model.turns:
        arguments |= {"sandbox_permissions": "require_escalated", "justification": "A test"}


def wait_for_subagent(session):
    """Codex's subagent runs beside its parent, so the two must not race for the turns."""
    spawn, *of_child = session.model.turns

    def turn(request):
        if "subagent-context" in json.dumps(request):
            return of_child.pop(0) if of_child else "done"
        eventually(lambda: session.events("SubagentStop"), seconds=60)
        return "done"

    session.model.turns = [spawn, *[turn] * (len(of_child) + 2)]


@cache
def in_shared_session(way):
    """Starting a host is slow, so the scenarios of one call take turns in one session."""
    names = [name for name, scenario in TABLE.items() if scenario.shares_session]
    calls = [native(way, TABLE[name].turns[0]) for name in names]
    after = []
    with opened(way) as session:
        before = set(session.project.iterdir())

        def next_call(request):
            after.append(files_and_events(session))
            for path in set(session.project.iterdir()) - before:
                if path.is_file():
                    path.unlink()
            return calls.pop(0) if calls else "done"

        session.model.turns += [next_call] * (len(names) + 1)
        session.host.seconds *= 3
        shown = session.run()
        texts = [json.dumps(request) for request in session.model.requests]
    assert len(texts) == len(names) + 1, shown[-5000:]
    seen = {}
    for name, (old, new), (files, fired) in zip(names, pairwise(texts), after[1:], strict=True):
        seen[name] = Seen(files, partial(is_new, old, new), shown, fired, requests=2)
    return seen


def is_new(old_request, new_request, text):
    return new_request.count(text) > old_request.count(text)


@pytest.mark.parametrize(
    ("way", "name"),
    [
        param(way, name, id=name, long=(way, name) in LONG)
        for way in ALL
        for name in TABLE
        if way in TABLE[name].ways
    ],
)
def test_scenario(way, name):
    scenario = TABLE[name]
    if (way, name) in LOSSES:
        scenario = replace(scenario, **LOSSES[way, name].instead)
    shares = TABLE[name].shares_session
    seen = in_shared_session(way)[name] if shares else in_own_session(way, scenario)
    print(seen.user_saw[-5000:])
    assert set(items(scenario.made)) - seen.files == set()
    assert set(items(scenario.not_made)) & seen.files == set()
    assert [text for text in items(scenario.model_saw) if not seen.model_saw(text)] == []
    assert [text for text in items(scenario.model_never_saw) if seen.model_saw(text)] == []
    assert [text for text in items(scenario.user_saw) if text not in seen.user_saw] == []
    assert set(items(scenario.fired)) - seen.fired == set()
    if scenario.requests is not None:
        assert seen.requests == scenario.requests
    if any(isinstance(turn, tuple) for turn in scenario.turns):
        assert "PreToolUse" in seen.fired
    if way in BRIDGED:
        assert "-context" not in seen.user_saw  # It is for the model alone.


@pytest.mark.parametrize(("way", "name"), LOSSES)
def test_each_loss_is_one_that_the_host_declares(way, name):
    loss = LOSSES[way, name]
    effects = hosts.get(way).effects(spec_of(loss.event))
    assert effects is None if loss.part is None else loss.part not in effects
