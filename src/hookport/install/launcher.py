"""How a host starts hookport, and names the policy, at each scope."""

from __future__ import annotations

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from hookport.errors import HookportError
from hookport.policy.loading import split_reference

_PROJECT = "${CLAUDE_PROJECT_DIR}/"
_MISSING = (
    "hookport is not installed, and the hooks of this project need it. Run `pip install hookport` "
    "in .venv or anywhere on PATH, or opt out with HOOKPORT_OPTIONAL=1 in the environment."
)
_FIND = (
    'for h in "$CLAUDE_PROJECT_DIR/.venv/bin/hookport" hookport; do '
    'command -v "$h" >/dev/null && exec "$h" "$@"; done; '
)


@dataclass(frozen=True)
class Site:
    """Where something is installed."""

    host: str
    scope: str
    project: Path

    def name_of(self, reference: str) -> str:
        """A policy as it is recorded. A shared scope holds no path of this machine."""
        path, variable = split_reference(reference)
        suffix = "" if variable == "policy" else f":{variable}"
        if self.scope != "project":
            return path + suffix
        file = Path(path).parent.resolve() / Path(path).name
        if not file.is_relative_to(self.project):
            raise HookportError(f"{path} is outside the project, so teammates would not have it")
        return f"{file.relative_to(self.project)}{suffix}"

    def policy_at(self, recorded: str) -> tuple[Path, str]:
        """The file and variable that a recorded name, or a user's, stands for."""
        path, variable = split_reference(str(self.project / recorded.removeprefix(_PROJECT)))
        return Path(path).resolve(), variable

    def hook_argv(self, blocks: bool) -> list[str]:
        missing = f"echo '{_MISSING}' >&2; exit {2 if blocks else 1}"
        start = ["-c", "import hookport.__main__ as m; m.main()"]  # a tenth quicker than -m
        return self._argv(start, f'[ -n "$HOOKPORT_OPTIONAL" ] || {{ {missing}; }}')

    def hook_policy(self, reference: str) -> str:
        return _PROJECT * (self.scope == "project") + self.name_of(reference)

    def worker_argv(self) -> list[str]:
        off, error = json.dumps({"v": 1, "off": True}), json.dumps({"v": 1, "error": _MISSING})
        start = ["-m", "hookport"]
        return self._argv(start, f"[ -n \"$HOOKPORT_OPTIONAL\" ] && echo '{off}' || echo '{error}'")

    def _argv(self, start: list[str], if_missing: str) -> list[str]:
        if self.scope == "project":
            return ["/bin/sh", "-c", _FIND + if_missing, "hookport"]
        return [sys.executable, "-P", *start]  # -P: never a `json.py` in the project
