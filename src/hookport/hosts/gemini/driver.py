"""Start Gemini CLI for a test."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from hookport.errors import HookportError
from hookport.testing.driver import Argument, Driver, find_installed
from hookport.testing.model import Request, ScriptedModel, ToolCall, Turn, parts_of


class GeminiModel(ScriptedModel):
    """Speaks the Gemini API."""

    def offers_tools(self, request: Request) -> bool:
        """An aside has a list of tools too, with nothing declared in it."""
        return any(tool.get("functionDeclarations") for tool in request.get("tools", []))

    def respond(self, path: str, request: Request) -> dict[str, Any] | Iterator[dict[str, Any]]:
        """One candidate, streamed if the path asks for that."""
        if ":countTokens" in path:
            return {"totalTokens": 1}
        _, reply = self.reply_to(request)
        content = {"role": "model", "parts": [_part(part) for part in parts_of(reply)]}
        usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
        body = {
            "candidates": [{"content": content, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }
        return iter([body]) if ":streamGenerateContent" in path else body


def _part(part: str | ToolCall) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    tool, arguments = part
    return {"functionCall": {"name": tool, "args": arguments}}


class Gemini(Driver):
    """The real Gemini CLI, offline. It needs Node 20 or newer.

    Args:
        turns: What the model answers, in order; see `ScriptedModel`.
        modules: A `node_modules` folder that holds `@google/gemini-cli`.
        project: The name of the throw-away project's folder.
    """

    name = "gemini"
    model_class = GeminiModel

    def __init__(self, turns: Iterable[Turn], modules: Argument, project: str = "project") -> None:
        program = find_installed(modules, "@google/gemini-cli/bundle/gemini.js")
        node = shutil.which("node")
        if not node:
            raise HookportError("Gemini CLI needs Node 20 or newer on the PATH")
        super().__init__(turns, project)
        self.argv = (node, program)
        self.env |= {
            "GEMINI_API_KEY": "not-a-key",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            # These two shorten the start: no second Node, and code compiled once for all runs.
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "NODE_COMPILE_CACHE": str(Path(modules).resolve() / ".cache/node"),
        }
        self.write(self.home / ".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})
        self.config: dict[str, Any] = {}
        self.configure(
            general={"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            # Naming a model saves the request that picks one, and a script may repeat itself.
            model={"name": "gemini-2.5-pro", "disableLoopDetection": True},
            privacy={"usageStatisticsEnabled": False},
            security={"auth": {"selectedType": "gemini-api-key"}},
        )

    def configure(self, **settings: object) -> None:
        """Set top-level keys of the user's `settings.json`, keeping what `install` put there."""
        self.config |= settings
        file = self.home / ".gemini/settings.json"
        written = json.loads(file.read_text()) if file.exists() else {}
        self.write(file, written | self.config)

    def run(self, prompt: str, *flags: Argument) -> subprocess.CompletedProcess[str]:
        """Send one prompt. Without the flag `--yolo`, Gemini runs no command and writes nothing."""
        return self.execute(*self.argv, *flags, "-p", prompt)
