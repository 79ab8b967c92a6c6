"""The shell text that finds the project and hookport, wherever a session starts.

It is one line of POSIX shell with nothing in a separate `args` list, because some programs that
read hook files drop that list, and would then run the payload as a script.
"""

from __future__ import annotations

import json
import shlex
import shutil
import sys
from itertools import takewhile
from pathlib import Path

from hookport.install.site import Site

POLICY = '"$policy"'  # the shell word for the policy's absolute path, in a command's arguments

_ON_PATH = "hookport"
_IN_VENV = ".venv/bin/hookport"
# -P keeps a `json.py` of the project out of the imports, and -c is a tenth quicker than -m.
_PYTHON_FLAGS = ("-P", "-c", "import hookport.__main__ as m; m.main()")
_CHECKOUTS = ("$root", "$main")
_OPTED_OUT = '[ -n "$HOOKPORT_OPTIONAL" ]'


def quote(text: str) -> str:
    """One shell word. Some hosts expand `$NAME` even inside quotes, so that is broken up."""
    return shlex.quote(text).replace("$", "$''")


def label(site: Site, **more: str | None) -> str:
    """The assignments that open a line. They also say whose it is: see `read_label`."""
    values = {"hookport": site.scope, "python": site.python, **more}
    words = [f"{name}={quote(value)}" for name, value in values.items() if value is not None]
    return " ".join(words) + " "  # the space keeps the last word apart from the semicolon


def read_label(line: str) -> dict[str, str]:
    """What `label` wrote at the start of a line, or nothing if the line is someone else's."""
    if not line.startswith("hookport="):
        return {}
    words = shlex.shlex(line, posix=True)
    words.whitespace_split = True
    try:
        assignments = [word.partition("=") for word in takewhile(lambda w: w != ";", words)]
    except ValueError:
        return {}
    return {name: value for name, _, value in assignments}


def find_project(site: Site, start: str) -> list[str]:
    """Commands that set CLAUDE_PROJECT_DIR to the project's root, in the session's checkout.

    `start` is shell text for the folder where the session started. Outside git, that is the root.
    """
    if site.scope == "user":
        return [f'export CLAUDE_PROJECT_DIR="{start}"']
    below = quote(f"/{site.subfolder}") if site.subfolder else ""
    return [
        f'root="{start}"; dir=$root',
        'until [ "$dir" = "${dir%/*}" ] || [ "$dir" -ef "$HOME" ]; do '
        f'[ -e "$dir/.git" ] && root="$dir"{below} && break; dir=${{dir%/*}}; done',
        'export CLAUDE_PROJECT_DIR="$root"',
    ]


def start_hookport(site: Site, arguments: str, if_missing: str) -> list[str]:
    """Commands that become hookport with these arguments, or else run `if_missing`."""
    flags = shlex.join(_PYTHON_FLAGS)
    if not site.is_shared:
        return [f'[ -x "$python" ] && exec "$python" {flags} {arguments}', if_missing]
    # A worktree lacks whatever git ignores or has not been given yet, such as `.venv`.
    commands = _find_main_checkout(site)
    if POLICY in arguments:
        commands.append(
            'if [ -e "$root/${policy%:*}" ]; then policy=$root/$policy; '
            "else policy=$main/$policy; fi"
        )
    if site.python:
        programs = '"$root/$python" "$main/$python"'
        arguments = f"{flags} {arguments}"
    else:
        places = [f'"{checkout}/{path}"' for path in _venvs(site) for checkout in _CHECKOUTS]
        programs = " ".join([*places, _ON_PATH])
    return [
        *commands,
        f'for program in {programs}; do command -v "$program" >/dev/null && '
        f'exec "$program" {arguments}; done',
        if_missing,
    ]


def _find_main_checkout(site: Site) -> list[str]:
    """Commands that set `main` to the project's folder in the main checkout."""
    up = f"/{_way_up(site)}.git"
    down = quote(f"/{site.subfolder}") if site.subfolder else ""
    common = 'git -C "$root" rev-parse --git-common-dir'
    return ["main=$root", f'[ -f "$root{up}" ] && main=$({common}) && main=${{main%/.git}}{down}']


def _way_up(site: Site) -> str:
    """The relative path from the project to the root of its checkout, with its last slash."""
    return "../" * len(Path(site.subfolder).parts)


def _venvs(site: Site) -> list[str]:
    """Where hookport is looked for, from the project. A monorepo's packages may share a `.venv`."""
    return list(dict.fromkeys([_IN_VENV, _way_up(site) + _IN_VENV]))


def unless_opted_out(site: Site, refusal: str) -> str:
    """Let a teammate who does not want hookport work in a project that shares its hooks."""
    return f"{_OPTED_OUT} && exit 0; {refusal}" if site.is_shared else refusal


def missing_message(site: Site) -> str:
    """What the user is told when hookport cannot be started."""
    if not site.is_shared:
        return f"hookport: its interpreter is gone. Run `{site.command('install')}` again."
    where = f"for {site.python}" if site.python else "in .venv or on PATH"
    return (
        f"hookport is not installed, and the hooks of this project need it. Install it {where}, "
        "from the source that the project names, or opt out with HOOKPORT_OPTIONAL=1."
    )


def worker_argv(site: Site, policy: str | None) -> list[str]:
    """The command that a bridge starts, with CLAUDE_PROJECT_DIR set and more flags added."""
    arguments = ["worker", f"--host={site.host}", f"--scope={site.scope}"]
    if not site.is_shared:
        if policy:
            arguments.append(f"--policy={policy}")
        return [site.python or sys.executable, "-P", "-m", "hookport", *arguments]
    if policy:
        arguments.append(f"--policy={POLICY}")
    off = quote(json.dumps({"v": 1, "off": True}))
    error = quote(json.dumps({"v": 1, "error": missing_message(site)}))
    if_missing = f"{_OPTED_OUT} && echo {off} || echo {error}"
    commands = [label(site, policy=policy), "root=$CLAUDE_PROJECT_DIR"]
    commands += start_hookport(site, " ".join([*arguments, '"$@"']), if_missing)
    return ["/bin/sh", "-c", "; ".join(commands), "hookport"]


def program_for(site: Site) -> list[str] | None:
    """The command that the shell text would start now, or None if it would find none."""
    if site.python:
        python = shutil.which(site.locate(site.python))
        return [python, *_PYTHON_FLAGS] if python else None
    candidates = [*(str(site.locate(path)) for path in _venvs(site)), _ON_PATH]
    program = next(filter(None, map(shutil.which, candidates)), None)
    return [program] if program else None
