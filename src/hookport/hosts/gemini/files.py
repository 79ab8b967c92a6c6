"""Gemini CLI's settings files."""

from __future__ import annotations

import os
from pathlib import Path

from hookport.config.json_file import StrPath
from hookport.config.layout import Documents, FileFormat, Layout, Switch
from hookport.config.problem import Problem
from hookport.hosts.gemini.codec import EVENTS, native_event

HOOK_NAME = "hookport"
"""What Gemini calls our entries in its messages, and in its list of disabled hooks."""


class GeminiLayout(Layout):
    """`settings.json` in the user's folder, and in the very folder where a session starts."""

    def user_folder(self) -> Path:
        return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"

    def is_disabled(self, handler: object, documents: Documents) -> bool:
        """Gemini knows a handler by its name, or by its command if it has none."""
        name = handler.get("name", handler.get("command")) if isinstance(handler, dict) else None
        for document in documents.values():
            match document:
                case {"hooksConfig": {"disabled": list(names)}} if name in names:
                    return True
        return False

    def switches(self, documents: Documents, project: StrPath | None) -> list[Switch]:
        """The last file to set `enabled` decides, while the lists of disabled hooks add up."""
        turned_off, disabled = [], []
        for source, document in documents.items():
            file, config = str(source.path), document.get("hooksConfig")
            match config:
                case {"enabled": False}:
                    what = "this turns off every hook"
                    turned_off = [Problem(file, "$.hooksConfig.enabled", what, "remove it")]
                case {"enabled": True}:
                    turned_off = []
            match config:
                case {"disabled": list(names)} if HOOK_NAME in names:
                    what, fix = "this turns off our hooks", f"remove {HOOK_NAME!r} from it"
                    disabled.append(Problem(file, "$.hooksConfig.disabled", what, fix))
        return [Switch(problem) for problem in (*turned_off, *disabled)]


LAYOUT = GeminiLayout(
    project_folder=".gemini",
    file_names={"user": "settings.json", "project": "settings.json", "local": "settings.json"},
    format=FileFormat(
        event_names={name: native_event(name) for name in (*EVENTS.values(), "PostToolUseFailure")},
        timeout_units_per_second=1000,
        comments=True,
        byte_order_mark=False,
    ),
    in_force_but="no call is checked under `gemini --acp`, as editors start it",
    unknowable=(
        "Gemini CLI's system settings can turn hooks off.",
        "With --skip-trust in a folder that is not trusted, Gemini CLI runs without its hooks.",
    ),
)
