"""The five ways into a real host, behind one interface."""

import json
import shutil
import sys
from contextlib import contextmanager

import pytest
from support import ROOT

from hookport.testing import ClaudeCode, Omp, OpenCode

SCENARIOS = ROOT / "fixtures/scenarios"
MODULES = ROOT / ".hosts/node_modules"
CLAUDE = ("command", "mod", "sdk")
BRIDGED = ("omp", "opencode")
ALL = CLAUDE + BRIDGED
RESIDENT = ("mod", *BRIDGED)


def param(way, *values, id=None):
    marks = [pytest.mark.other_host] if way in BRIDGED else []
    return pytest.param(way, *values, id=f"{way}-{id}" if id else way, marks=marks)


def each_way(*ways):
    return pytest.mark.parametrize("way", [param(way) for way in ways])


def bash(command, **more):
    return "Bash", {"command": command, **more}


def native(way, turn):
    """A turn, written for Claude Code, as this host's model would give it."""
    if isinstance(turn, list):
        return [native(way, call) for call in turn]
    if way in CLAUDE or not isinstance(turn, tuple):
        return turn
    tool, given = turn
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
            self.host.install("guard.py", *(["--via", self.name] * (self.name in CLAUDE)), *more)

    def add_mcp_server(self):
        command, args = sys.executable, [str(SCENARIOS / "mcp_server.py")]
        servers = {"notes": {"command": command, "args": args}}
        self.flags += ["--mcp-config", json.dumps({"mcpServers": servers})]
        self.sdk_options["mcp_servers"] = servers
        if self.name == "omp":
            self.host.write(".omp/mcp.json", {"mcpServers": servers})
        elif self.name == "opencode":
            self.host.configure(mcp={"notes": {"type": "local", "command": [command, *args]}})

    def run(self, *prompts, allow=("Bash", "Write", "Edit", "mcp__notes__lookup")):
        """Returns all that the user would have been shown."""
        prompts = prompts or ["hello"]
        if self.name == "sdk":
            options = json.dumps({"allowed_tools": allow, **self.sdk_options})
            program = SCENARIOS / "sdk_program.py"
            run = self.host.execute(sys.executable, program, "guard.py", options, *prompts)
        elif self.name in CLAUDE:
            allowed = ["--allowedTools", ",".join(allow)] * bool(allow)
            return self.host.converse(prompts, *self.flags, *allowed)
        else:
            (prompt,) = prompts
            run = self.host.run(prompt)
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
        host = {"omp": Omp, "opencode": OpenCode}[name](turns, MODULES, project)
    with host:
        if name == "omp":
            host.configure(**{"async": {"enabled": False}})  # so that a subagent takes its turns
        for file in ("guard.py", "guard.sh"):
            shutil.copy(SCENARIOS / file, host.project)
        way = Way(name, host)
        if install:
            way.install()
        yield way
