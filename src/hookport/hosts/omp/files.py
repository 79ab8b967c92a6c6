"""OMP's hook files. OMP does not read them itself: hookport's extension runs their hooks."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hookport.config.layout import FileFormat, Layout

if TYPE_CHECKING:
    from hookport.config.edits import Edits


class OmpLayout(Layout):
    """`.omp` in a project, and the agent folder of the user's profile."""

    def user_folder(self) -> Path:
        root = Path.home() / (os.environ.get("PI_CONFIG_DIR") or ".omp").lstrip("/")
        profile = os.environ.get("OMP_PROFILE", os.environ.get("PI_PROFILE", "")).strip()
        if profile not in ("", "default"):
            return root / "profiles" / profile / "agent"
        return Path(os.environ.get("PI_CODING_AGENT_DIR") or root / "agent").absolute()

    def hooks_file(self, scope: str, project: Path) -> Path:
        if scope == "user" and (path := os.environ.get("OMP_HOOKS_SETTINGS")):
            return Path(path).expanduser()
        return super().hooks_file(scope, project)

    def prepare(self, file: Path, document: dict[str, Any], edits: Edits) -> None:
        """Without a config.yml, OMP takes settings.json for an old format and moves it away."""
        config = self.user_folder() / "config.yml"
        if file == config.with_name("settings.json") and edits.read(config) is None:
            # JSON is YAML. These are the settings that OMP would have moved there.
            settings = {key: value for key, value in document.items() if key != "hooks"}
            edits.write(config, json.dumps(settings, indent=2) + "\n")


LAYOUT = OmpLayout(
    project_folder=".omp",
    file_names={
        "user": "settings.json",
        "project": "settings.json",
        "local": "settings.local.json",
    },
    format=FileFormat(snake_case_events=True),
    imports_hooks=True,
    max_hook_seconds=27,  # OMP gives an extension 30 s, and the bridge answers before then
    unknowable=("OMP loads no extension when it is started with --no-extensions.",),
)
