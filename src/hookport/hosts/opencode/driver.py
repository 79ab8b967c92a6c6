"""Start OpenCode for a test."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterable
from typing import Any

from hookport.errors import HookportError
from hookport.testing.driver import Argument, Driver, find_installed
from hookport.testing.model import Turn


class OpenCode(Driver):
    """The real OpenCode, offline.

    Args:
        turns: What the model answers, in order; see `ScriptedModel`.
        modules: A `node_modules` folder that holds `opencode-ai`.
        project: The name of the throw-away project's folder.
    """

    name = "opencode"

    def __init__(self, turns: Iterable[Turn], modules: Argument, project: str = "project") -> None:
        self.binary = find_installed(modules, "opencode-*-*/bin/opencode")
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
            "models": {"m": limits, "gpt-5": limits},  # The second is offered `apply_patch`.
            "npm": "@ai-sdk/anthropic",
            "options": {"apiKey": "not-a-key", "baseURL": f"{self.model.url}/v1"},
        }
        self.config: dict[str, Any] = {}
        self.configure(
            autoupdate=False,
            formatter=False,
            lsp=False,
            snapshot=False,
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
        """Send one prompt and wait for the host to exit. `flags` go on its command line."""
        return self.execute(self.binary, "run", *flags, prompt)
