"""Start GitHub Copilot CLI for a test."""

from __future__ import annotations

import subprocess
from collections.abc import Iterable
from pathlib import Path

from hookport.testing.driver import Argument, Driver, find_installed
from hookport.testing.model import Turn


class Copilot(Driver):
    """The real GitHub Copilot CLI, offline and without an account.

    `env["COPILOT_MODEL"]` picks the tools: a GPT model gets `apply_patch`, not `create` and `edit`.

    Args:
        turns: What the model answers, in order; see `ScriptedModel`.
        modules: A `node_modules` folder that holds `@github/copilot`.
        project: The name of the throw-away project's folder.
    """

    name = "copilot"

    def __init__(self, turns: Iterable[Turn], modules: Argument, project: str = "project") -> None:
        self.binary = find_installed(modules, "@github/copilot-*/copilot")
        super().__init__(turns, project)
        self.env |= {
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "claude-sonnet-4.5",
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_API_KEY": "not-a-key",
            "COPILOT_PROVIDER_BASE_URL": self.model.url,
            "COPILOT_PROVIDER_TYPE": "anthropic",
            # The program unpacks 235 MB into its cache, so the throw-away homes share one.
            "XDG_CACHE_HOME": str(Path(modules).resolve() / ".cache"),
        }
        # Copilot takes hooks from the nearest repository, and only once that is trusted.
        self.make_repository()
        self.write(self.home / ".copilot/config.json", {"trustedFolders": [str(self.project)]})

    def run(self, prompt: str, *flags: Argument) -> subprocess.CompletedProcess[str]:
        """Send one prompt. Without the flag `--allow-all-tools`, no call is approved."""
        return self.execute(self.binary, "-p", prompt, *flags)
