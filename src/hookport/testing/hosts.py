"""Real hosts, offline: an empty environment, throw-away folders and a scripted model."""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from hookport.errors import HookportError
from hookport.testing.model import ScriptedModel, Turn

Argument = str | os.PathLike[str]


class Host:
    """Use it in a `with` block, which removes its folders."""

    name = ""
    seconds = 120.0  # for one run

    def __init__(self, turns: Iterable[Turn] = (), project: str = "project") -> None:
        self.root = Path(tempfile.mkdtemp(prefix="hookport-")).resolve()
        self.home, self.project = self.root / "home", self.root / project
        scratch = self.root / "tmp"
        for folder in (self.home, self.project, scratch):
            folder.mkdir(mode=0o700)
        self.model = ScriptedModel(turns)
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(self.home), "TMPDIR": str(scratch)}
        self.env["XDG_RUNTIME_DIR"] = str(scratch)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.model.close()
        shutil.rmtree(self.root, ignore_errors=True)

    def write(self, path: Argument, content: object) -> Path:
        """Write text, or anything else as JSON. A relative path is in the project."""
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return file

    def hookport(self, *arguments: Argument) -> subprocess.CompletedProcess[str]:
        """Run a hookport command in the throw-away project."""
        return self.execute(sys.executable, "-m", "hookport", *arguments)

    def install(self, *arguments: Argument) -> None:
        """`hookport install` for this host."""
        result = self.hookport("install", "--host", self.name, *arguments)
        if result.returncode:
            raise HookportError(result.stdout + result.stderr)

    def execute(self, *argv: Argument) -> subprocess.CompletedProcess[str]:
        with self.start(*argv) as process:
            stdout, stderr = process.communicate("")
        return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)

    @contextmanager
    def start(self, *argv: Argument) -> Iterator[subprocess.Popen[str]]:
        """A process with piped streams, whose group is killed when the time or the block ends."""
        pipe = subprocess.PIPE
        with subprocess.Popen(
            argv,
            cwd=self.project,
            env=self.env,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:

            def kill() -> None:
                if process.poll() is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)

            limit = threading.Timer(self.seconds, kill)
            limit.start()
            try:
                yield process
            finally:
                overdue = limit.finished.is_set()
                limit.cancel()
                kill()
        if overdue:
            raise TimeoutError(f"{argv[0]} took over {self.seconds:g} s")


class ClaudeCode(Host):
    """The Claude Code that comes inside the `claude-agent-sdk` package."""

    name = "claude"
    _REPORT = ("--output-format", "stream-json", "--verbose", "--include-hook-events")

    def __init__(self, turns: Iterable[Turn] = (), project: str = "project") -> None:
        sdk = importlib.util.find_spec("claude_agent_sdk")
        if not (sdk and sdk.origin):
            raise HookportError("Claude Code comes with the Agent SDK: install the `sdk` extra")
        super().__init__(turns, project)
        self.binary = Path(sdk.origin).with_name("_bundled") / "claude"
        self.log = self.root / "debug.log"
        self.env |= {
            "ANTHROPIC_API_KEY": "not-a-key",
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": self.env["TMPDIR"],
            "DISABLE_AUTOUPDATER": "1",
        }
        trusted = {str(self.project): {"hasTrustDialogAccepted": True}}  # or no mod would load
        self.write(self.home / ".claude.json", {"projects": trusted})

    def run(self, prompt: str, *flags: Argument) -> subprocess.CompletedProcess[str]:
        """One prompt. Stdout is the host's stream of JSON messages."""
        return self.execute(
            self.binary, "-p", prompt, *self._REPORT, "--debug-file", self.log, *flags
        )

    def converse(self, prompts: Iterable[str], *flags: Argument) -> str:
        """Several prompts in one session, each after the last one's result."""
        options = ("-p", "--input-format", "stream-json", *self._REPORT, "--debug-file", self.log)
        said = ""
        with self.start(self.binary, *options, *flags) as process:
            assert process.stdin and process.stdout
            for prompt in prompts:
                message = {"type": "user", "message": {"role": "user", "content": prompt}}
                print(json.dumps(message), file=process.stdin, flush=True)
                for line in process.stdout:
                    said += line
                    if json.loads(line).get("type") == "result":
                        break
            return said + process.communicate()[0]


def _installed(modules: Argument, pattern: str) -> Path:
    found = sorted(Path(modules).resolve().glob(pattern), key=lambda path: len(str(path)))
    if not found:
        raise HookportError(f"{modules} has no {pattern}; install the host there with npm")
    return found[0]


class Omp(Host):
    """`modules` is a `node_modules` that holds `bun` and `@oh-my-pi/pi-coding-agent`."""

    name = "omp"

    def __init__(self, turns: Iterable[Turn], modules: Argument, project: str = "project") -> None:
        bun = _installed(modules, "@oven/bun-*/bin/bun")
        program = _installed(modules, "@oh-my-pi/pi-coding-agent/dist/cli.js")
        catalog = _installed(modules, "@oh-my-pi/pi-catalog/src")
        super().__init__(turns, project)
        self.argv = (bun, "--no-install", program, "--no-title", "--no-lsp", "--model", "mock/m")
        self.env |= {"AWS_EC2_METADATA_DISABLED": "true", "DO_NOT_TRACK": "1"}
        # At start-up OMP contacts each provider that is not switched off, local ones too.
        others = [*json.loads((catalog / "models.json").read_bytes())]
        others += [rules.stem for rules in (catalog / "compat/rules/providers").glob("*.kdl")]
        others += ["litellm", "llama.cpp", "lm-studio", "ollama", "vllm"]
        self.config: dict[str, Any] = {
            "dev": {"autoqa": False},
            "disabledProviders": sorted(set(others)),
            "marketplace": {"autoUpdate": "off"},
            "power": {"sleepPrevention": "off"},
            "startup": {"checkUpdate": False, "setupWizard": False},
        }
        self.configure()
        provider = {
            "api": "anthropic-messages",
            "apiKey": "not-a-key",
            "auth": "apiKey",
            "baseUrl": self.model.url,
            "models": [{"id": "m", "contextWindow": 200_000, "maxTokens": 8192}],
        }
        self.write(self.home / ".omp/agent/models.yml", {"providers": {"mock": provider}})

    def configure(self, **settings: object) -> None:
        """Set top-level keys of `config.yml`."""
        self.config |= settings
        self.write(self.home / ".omp/agent/config.yml", self.config)

    def run(self, prompt: str, *flags: Argument) -> subprocess.CompletedProcess[str]:
        return self.execute(*self.argv, *flags, "-p", prompt)


class OpenCode(Host):
    """`modules` is a `node_modules` that holds `opencode-ai`."""

    name = "opencode"

    def __init__(self, turns: Iterable[Turn], modules: Argument, project: str = "project") -> None:
        self.binary = _installed(modules, "opencode-*-*/bin/opencode")
        if not (ripgrep := shutil.which("rg")):
            raise HookportError("install ripgrep, or OpenCode will try to download it")
        super().__init__(turns, project)
        self.env["PATH"] += os.pathsep + os.path.dirname(ripgrep)
        self.env["npm_config_offline"] = "true"
        for feature in ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH"):
            self.env[f"OPENCODE_DISABLE_{feature}"] = "1"
        # OpenCode installs its plugin package in each of these, unless it seems to be there.
        for folder in (self.home / ".config/opencode", self.project / ".opencode"):
            (folder / "node_modules").mkdir(parents=True)
            root = {"dependencies": {"@opencode-ai/plugin": "*"}}
            self.write(folder / "package-lock.json", {"packages": {"": root}})
        limits = {"limit": {"context": 200_000, "output": 8192}}
        provider = {
            "models": {"m": limits, "gpt-5": limits},  # the second is offered `apply_patch`
            "npm": "@ai-sdk/anthropic",
            "options": {"apiKey": "not-a-key", "baseURL": f"{self.model.url}/v1"},
        }
        self.config: dict[str, Any] = dict.fromkeys(
            ("autoupdate", "formatter", "lsp", "snapshot"), False
        )
        self.configure(
            enabled_providers=["mock"],
            model="mock/m",
            provider={"mock": provider},
            share="disabled",
        )

    def configure(self, **settings: object) -> None:
        """Set top-level keys of `opencode.json`."""
        self.config |= settings
        self.write(self.home / ".config/opencode/opencode.json", self.config)

    def run(self, prompt: str, *flags: Argument) -> subprocess.CompletedProcess[str]:
        return self.execute(self.binary, "run", *flags, prompt)
