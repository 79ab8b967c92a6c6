"""Start OMP for a test."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterable
from typing import Any

from hookport.testing.driver import Argument, Driver, find_installed
from hookport.testing.model import Turn


class Omp(Driver):
    """The real OMP, offline.

    Args:
        turns: What the model answers, in order; see `ScriptedModel`.
        modules: A `node_modules` folder that holds `bun` and `@oh-my-pi/pi-coding-agent`.
        project: The name of the throw-away project's folder.
    """

    name = "omp"

    def __init__(self, turns: Iterable[Turn], modules: Argument, project: str = "project") -> None:
        bun = find_installed(modules, "@oven/bun-*/bin/bun")
        program = find_installed(modules, "@oh-my-pi/pi-coding-agent/dist/cli.js")
        catalog = find_installed(modules, "@oh-my-pi/pi-catalog/src")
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
        """Send one prompt and wait for the host to exit. `flags` go on its command line."""
        return self.execute(*self.argv, *flags, "-p", prompt)
