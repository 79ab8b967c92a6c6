"""The eight ways into a real host, behind one interface."""

import json
import shutil
import sys
from contextlib import contextmanager

import pytest
from support import ROOT

from hookport import hosts
from hookport.testing import ClaudeCode

SCENARIOS = ROOT / "fixtures/scenarios"
MODULES = ROOT / ".hosts/node_modules"
CLAUDE = ("command", "mod", "sdk")
BRIDGED = ("omp", "opencode")
TRANSLATED = ("codex", "gemini", "copilot")
ALL = CLAUDE + BRIDGED + TRANSLATED
RESIDENT = ("mod", *BRIDGED)
APPROVING = {"gemini": ["--yolo"], "copilot": ["--allow-all-tools"]}
# Gemini offers its shell only if some command is approved.
NOT_APPROVING = {"gemini": ["--allowed-tools", "run_shell_command(true)"]}


def param(way, *values, id=None, long=False):
    marks = [] if way in CLAUDE else [pytest.mark.other_host]
    if long:
        marks.append(pytest.mark.long)
    return pytest.param(way, *values, id=f"{way}-{id}" if id else way, marks=marks)


def each_way(*ways, long=()):
    """Run a test by each of the ways. CI leaves out those that are also in `long`."""
    return pytest.mark.parametrize("way", [param(way, long=way in long) for way in ways])


def bash(command, **more):
    return "Bash", {"command": command, **more}


def native(way, turn):
    """A turn, written for Claude Code, as this host's model would give it."""
    if isinstance(turn, list):
        return [native(way, call) for call in turn]
    if way in CLAUDE or not isinstance(turn, tuple):
        return turn
    translate = {"codex": in_codex, "gemini": in_gemini, "copilot": in_copilot}
    return translate[way](*turn) if way in TRANSLATED else in_bridged(way, *turn)


def in_codex(tool, given):
    if tool == "Bash":
        more = {key: value for key, value in given.items() if key != "command"}
        return "exec_command", {"cmd": given["command"], "login": False, **more}
    if tool == "Write":
        lines = f"*** Add File: {given['file_path']}\n+{given['content']}"
        return "apply_patch", f"*** Begin Patch\n{lines}\n*** End Patch\n"
    if tool == "Agent":
        return "multi_agent_v1.spawn_agent", {"message": "Work"}
    return tool.replace("__lookup", ".lookup"), given


def in_gemini(tool, given):
    if tool == "Agent":
        return "invoke_agent", {"agent_name": "generalist", "prompt": "Work"}
    names = {"Bash": "run_shell_command", "Write": "write_file"}
    return names.get(tool, tool.replace("__", "_")), given


def in_copilot(tool, given):
    if tool == "Bash":
        return "bash", {"description": "Work", **given}
    if tool == "Write":
        return "create", {"path": given["file_path"], "file_text": given["content"]}
    if tool == "Agent":
        job = {"name": "work", "description": "Work", "prompt": "Work"}
        return "task", {**job, "agent_type": "task", "mode": "sync"}
    return tool.removeprefix("mcp__").replace("__", "-"), given


def in_bridged(way, tool, given):
    path = "path" if way == "omp" else "filePath"
    arguments = {path if key == "file_path" else key: value for key, value in given.items()}
    if tool == "Agent":
        tool, job = "task", {"description": "Work", "prompt": "Work", "subagent_type": "general"}
        tasks = {"context": "None", "tasks": [{"agent": "task", "task": "Work"}]}
        arguments = job if way == "opencode" else tasks
    elif tool == "mcp__notes__lookup":
        tool = "mcp__notes_lookup" if way == "omp" else "notes_lookup"
    return tool.lower(), arguments | ({"i": "Working"} if way == "omp" else {})


class Way:
    def __init__(self, name, host):
        self.name = name
        self.host = host
        self.project = host.project
        self.model = host.model
        self.flags = []
        self.sdk_options = {}

    def install(self, *more):
        if self.name != "sdk":
            via = ["--via", self.name] if self.name in CLAUDE else []
            self.host.install("guard.py", *via, *more)

    def add_mcp_server(self):
        command, args = sys.executable, [str(SCENARIOS / "mcp_server.py")]
        servers = {"notes": {"command": command, "args": args}}
        self.flags += ["--mcp-config", json.dumps({"mcpServers": servers})]
        self.sdk_options["mcp_servers"] = servers
        if self.name == "omp":
            self.host.write(".omp/mcp.json", {"mcpServers": servers})
        elif self.name == "opencode":
            self.host.configure(mcp={"notes": {"type": "local", "command": [command, *args]}})
        elif self.name == "codex":
            approved = {**servers["notes"], "default_tools_approval_mode": "approve"}
            self.host.configure(mcp_servers={"notes": {**approved, "required": True}})
        elif self.name == "gemini":
            self.host.configure(mcpServers=servers)
        elif self.name == "copilot":
            local = {**servers["notes"], "type": "local", "tools": ["*"]}
            config = self.host.home / ".copilot/mcp-config.json"
            self.host.write(config, {"mcpServers": {"notes": local}})

    def run(self, *prompts, allow=("Bash", "Write", "Edit", "mcp__notes__lookup")):
        """Returns all that the user would have been shown."""
        prompts = prompts or ["hello"]
        if self.name == "sdk":
            options = json.dumps({"allowed_tools": allow, **self.sdk_options})
            program = SCENARIOS / "sdk_program.py"
            run = self.host.execute(sys.executable, program, "guard.py", options, *prompts)
        elif self.name in CLAUDE:
            allowed = ["--allowedTools", ",".join(allow)] if allow else []
            return self.host.converse(prompts, *self.flags, *allowed)
        elif self.name == "codex":
            self.host.trust()
            return self.host.converse(prompts)
        else:
            (prompt,) = prompts
            flags = (APPROVING if allow else NOT_APPROVING).get(self.name, ())
            run = self.host.run(prompt, *flags)
        return run.stdout + run.stderr

    def events(self, name=None):
        log = self.project / "events.jsonl"
        lines = log.read_text().splitlines() if log.exists() else []
        return [e for e in map(json.loads, lines) if name in (None, e["hook_event_name"])]

    def has(self, name):
        return (self.project / name).exists()


@contextmanager
def opened(name, turns=(), project="project", install=True):
    """A host with the scenarios' policy and script in its project."""
    turns = [native(name, turn) for turn in turns]
    if name in CLAUDE:
        host = ClaudeCode(turns, project)
    else:
        host = hosts.get(name).driver(turns, MODULES, project)
    with host:
        if name == "omp":
            host.configure(**{"async": {"enabled": False}})  # so that a subagent takes its turns
        for file in ("guard.py", "guard.sh"):
            shutil.copy(SCENARIOS / file, host.project)
        way = Way(name, host)
        if install:
            way.install()
        yield way


def write_example_mod(host, folder):
    """Make a plugin of the adapter and the mod in its opening comment. Returns the mod's file."""
    host.hookport("vendor", "adapter", "--out", str(folder))
    comment = (folder / "hooks/adapter/index.ts").read_text().partition("\n\n")[0]
    code = [line[7:] for line in comment.splitlines() if line.startswith("//     ")]
    host.write(folder / ".claude-plugin/plugin.json", {"name": folder.name})
    host.write(folder / "hooks/hooks.json", {"modules": ["./register.ts"]})
    return host.write(folder / "hooks/register.ts", "\n".join(code))
