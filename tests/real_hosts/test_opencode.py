"""OpenCode's own tools, and its server."""

import json
import re
import shutil
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from support import eventually, hook, says, settings
from ways import bash, opened

pytestmark = pytest.mark.other_host


class Served:
    def __init__(self, url):
        self.url = url
        self.session = f"/session/{self.call('/session')['id']}"

    def call(self, path, method="POST", **body):
        headers = {"Content-Type": "application/json"}
        request = Request(self.url + path, json.dumps(body).encode(), headers, method=method)
        try:
            with build_opener(ProxyHandler({})).open(request, timeout=90) as response:
                return json.loads(response.read() or "null")
        except HTTPError as error:
            return {"error": error.code}

    def prompt(self, text):
        return self.call(f"{self.session}/message", parts=[{"type": "text", "text": text}])

    def compact(self):
        return self.call(f"{self.session}/summarize", providerID="mock", modelID="m")


@contextmanager
def served(session):
    with session.host.start(session.host.binary, "serve", "--port", "0") as process:
        found = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in process.stdout)
        yield Served(next(filter(None, found))[0])


@pytest.mark.parametrize(
    ("more", "refused"),
    [
        ("", False),
        ("*** Delete File: protected.txt\n", True),
        ("*** Update File: old.txt\n*** Move to: sub/../protected.txt\n@@\n-old\n+new\n", True),
    ],
)
def test_a_guard_sees_every_file_of_a_patch(more, refused):
    patch = f"*** Begin Patch\n*** Add File: plain.txt\n+new\n{more}*** End Patch"
    with opened("opencode", [("apply_patch", {"patchText": patch})]) as session:
        session.host.write("old.txt", "old\n")
        protected = session.host.write("protected.txt", "old\n")
        session.host.run("hello", "--model", "mock/gpt-5")
        assert session.has("plain.txt") != refused
        assert protected.read_text() == "old\n"
        assert session.model.saw("that file is protected") == refused


def test_a_configured_script_reads_and_rewrites_claudes_arguments():
    new = {"file_path": "a.txt", "old_string": "old", "new_string": "from the hook"}
    script = hook(f"cat > seen.json; {says('PreToolUse', updatedInput=new)}")
    edit = "edit", {"filePath": "a.txt", "oldString": "old", "newString": "new"}
    with opened("opencode", [("Read", {"file_path": "a.txt"}), edit], install=False) as session:
        file = session.host.write("a.txt", "old")
        hooks = settings("PreToolUse", script, matcher="Edit")["hooks"]
        session.host.write(".opencode/hooks.json", hooks)
        session.host.install()
        session.run()
        seen = json.loads((session.project / "seen.json").read_text())["tool_input"]
        assert seen == {"file_path": str(file), "old_string": "old", "new_string": "new"}
        assert file.read_text() == new["new_string"]


def test_a_tool_error_is_a_failure():
    with opened("opencode", [("Read", {"file_path": "missing"})]) as session:
        session.run()
        assert [event["tool_name"] for event in session.events("PostToolUseFailure")] == ["Read"]
        assert session.model.first_saw("failure-context") == 1


@pytest.mark.long
def test_another_round_under_run_is_the_same_session():
    with opened("opencode", ["half done", "half done"]) as session:
        session.run()
        names = [event["hook_event_name"] for event in session.events()]
        assert names == ["SessionStart", "UserPromptSubmit", "Stop", "Stop", "SessionEnd"]
        assert [stop["stop_hook_active"] for stop in session.events("Stop")] == [False, True]
        session.host.run("again", "-c")
        assert session.model.saw("start-context resume")


def test_stop_and_blocked_prompts_under_serve():
    with opened("opencode", ["half done", "half done"]) as session, served(session) as server:
        server.prompt("my secret is hunter2")
        server.prompt("hello")
        eventually(lambda: len(session.events("Stop")) == 2)
        assert session.model.first_saw("run the tests first") == 1
        assert not session.model.saw("hunter2")
        assert len(session.events("UserPromptSubmit")) == 2


@pytest.mark.parametrize("word", ["granted", "refused"])
def test_permission_requests(word):
    with opened("opencode", [bash(f"touch {word}")]) as session:
        session.host.configure(permission={"bash": "ask"})
        with served(session) as server:
            server.prompt("hello")
        assert session.events("PermissionRequest")
        assert session.has(word) == (word == "granted")


def test_compaction_and_the_end_of_a_session():
    with opened("opencode") as session, served(session) as server:
        server.prompt("one")
        with open(session.project / "guard.py", "a") as file:
            file.write("policy.wrap('PreCompact', 'echo keep the plan')")
        server.compact()
        eventually(lambda: len(session.events("SessionStart")) == 2)
        server.prompt("three")
        assert session.model.saw("start-context compact")
        assert "keep the plan" in str(session.model.asides)
        assert [event["compact_summary"] for event in session.events("PostCompact")] == [
            "a summary"
        ]
        server.call(server.session, "DELETE")
        eventually(lambda: session.events("SessionEnd"))


def test_opened_in_a_subfolder_the_hooks_of_both_folders_run_once():
    with opened("opencode", [bash("touch ran")], install=False) as session:
        host, count = session.host, session.host.home / "count"
        host.write(".opencode/hooks.json", settings("PreToolUse", hook(f"echo >> {count}")))
        shutil.copytree(host.project / ".opencode", host.project / "sub/.opencode")
        host.write("sub/.opencode/hooks.json", settings("PreToolUse", hook("exit 2")))
        host.install()
        host.install("--scope", "user")
        host.project /= "sub"
        session.run()
        assert count.read_text() == "\n"
        assert not (host.project / "ran").exists()


def test_the_prompt_of_a_subtask_is_guarded():
    with opened("opencode") as session, served(session) as server:
        task = {"prompt": "my secret is hunter2", "description": "x", "agent": "general"}
        server.call(f"{server.session}/message", parts=[{"type": "subtask", **task}])
        assert session.events("UserPromptSubmit")[0]["prompt"] == task["prompt"]
        assert not session.model.saw("hunter2")


def test_a_rewake_starts_a_turn():
    with opened("opencode", install=False) as session:
        wake = hook("test -e woke && exit; touch woke; sleep 1; echo wake up >&2; exit 2")
        session.host.write(".opencode/hooks.json", settings("Stop", wake | {"asyncRewake": True}))
        session.host.install()
        with served(session) as server:
            server.prompt("hello")
            eventually(lambda: session.model.saw("wake up"))


def test_the_import_command_guides_the_agent():
    def follow(request):
        return "bash", {"command": re.search("`([^`]*--dry-run --json)`", str(request))[1]}

    with opened("opencode", [follow]) as session:
        session.host.write(".claude/settings.json", settings("Stop", hook("echo my-own-hook")))
        session.host.run("go", "--command", "import-claude-hooks")
        assert session.model.first_saw("my-own-hook") == 1
