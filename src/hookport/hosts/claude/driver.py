"""Start Claude Code for a test."""

from __future__ import annotations

import importlib.util
import json
import subprocess
from collections.abc import Iterable
from pathlib import Path

from hookport.errors import HookportError
from hookport.testing.driver import Argument, Driver
from hookport.testing.model import Turn

_REPORT = ("--output-format", "stream-json", "--verbose", "--include-hook-events")


class ClaudeCode(Driver):
    """The real Claude Code that comes inside the `claude-agent-sdk` package, offline.

    Args:
        turns: What the model answers, in order; see `ScriptedModel`.
        project: The name of the throw-away project's folder.
    """

    name = "claude"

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
        # A project's mods load only once its folder is trusted.
        trusted = {str(self.project): {"hasTrustDialogAccepted": True}}
        self.write(self.home / ".claude.json", {"projects": trusted})

    def run(self, prompt: str, *flags: Argument) -> subprocess.CompletedProcess[str]:
        """Send one prompt. Stdout is the host's stream of JSON messages."""
        return self.execute(self.binary, "-p", prompt, *_REPORT, "--debug-file", self.log, *flags)

    def converse(self, prompts: Iterable[str], *flags: Argument) -> str:
        """Send several prompts in one session, each after the last one's result. Returns stdout."""
        options = ("-p", "--input-format", "stream-json", *_REPORT, "--debug-file", self.log)
        printed = ""
        with self.start(self.binary, *options, *flags) as process:
            assert process.stdin and process.stdout
            for prompt in prompts:
                message = {"type": "user", "message": {"role": "user", "content": prompt}}
                print(json.dumps(message), file=process.stdin, flush=True)
                for line in process.stdout:
                    printed += line
                    if json.loads(line).get("type") == "result":
                        break
            return printed + process.communicate()[0]
