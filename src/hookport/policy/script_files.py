"""What can be learnt about a script rule without running it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from hookport.errors import HookportError
from hookport.limits import MIB
from hookport.policy.script import ScriptRule, substitute
from hookport.shell.commands import simple_commands

_SUFFIXES = ".sh .bash .zsh .py .js .mjs .cjs .ts .rb .pl .ps1"
SCRIPT_SUFFIXES = tuple(_SUFFIXES.split())
_SHELL = r"(ba|z|da)?sh|source|\."
_RUNS_ANY_FILE = rf"{_SHELL}|python[\d.]*|ruby|perl|php"
_SHELL_FILE = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.(?:ba)?sh\b")
INTERPRETER = re.compile(rf"{_RUNS_ANY_FILE}|node|bun|deno|tsx|uv|hookport")


def commands_of(rule: ScriptRule) -> list[list[str]]:
    """Its simple commands, with the variables filled in that hookport knows."""
    variables = {"HOME": str(Path.home()), **rule.variables()}
    if not isinstance(rule.command, str):
        return [[substitute(word, variables) for word in rule.command]]
    try:
        commands = simple_commands(rule.command, peel=True)
    except HookportError:
        return []
    return [[_expanded(word, variables) for word in argv] for argv in commands]


def _expanded(word: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        return variables.get(found[1] or found[2], found[0])

    return re.sub(r"\$(?:(\w+)|\{(\w+)\})", value, os.path.expanduser(word))


def path_of(rule: ScriptRule, word: str) -> Path:
    return Path(rule.variables()["CLAUDE_PROJECT_DIR"], word)


def script_in(argv: list[str]) -> str | None:
    """The file that an interpreter is told to run."""
    name = os.path.basename(argv[0])
    if not INTERPRETER.fullmatch(name):
        return None
    if argv[1:] and re.fullmatch(_RUNS_ANY_FILE, name) and not argv[1].startswith("-"):
        return argv[1]
    is_inline = r"-[a-z]*[cs][a-z]*" if re.fullmatch(_SHELL, name) else "-[cmep]|--eval"
    for word in argv[1:]:
        if re.fullmatch(is_inline, word):
            return None
        if word.endswith(SCRIPT_SUFFIXES) and not word.startswith("-"):
            return word
    return None


def scripts_of(rule: ScriptRule) -> dict[Path, str]:
    """The text of each script that its command names."""
    folder, paths = path_of(rule, ""), []
    for argv in commands_of(rule):
        if argv[0] in ("cd", "pushd"):
            folder /= argv[-1]
        words = [argv[0] if "/" in argv[0] else None, script_in(argv)]
        words += [word for word in argv if word.endswith(SCRIPT_SUFFIXES)]
        paths += [start / word for word in words if word for start in (path_of(rule, ""), folder)]
    return _texts(paths)


def text_of(rule: ScriptRule) -> str:
    """The command, its scripts, and the shell files near them that they mention."""
    scripts = scripts_of(rule)
    mentioned = [
        start / name.lstrip("/")
        for path, text in scripts.items()
        for name in _SHELL_FILE.findall(re.sub(r"\$\w+", "", text))
        for start in (path.parent, path_of(rule, ""))
    ]
    return "\n".join([rule.name, *scripts.values(), *_texts(mentioned).values()])


def _texts(paths: list[Path]) -> dict[Path, str]:
    texts = {
        path: path.read_bytes().decode(errors="replace")
        for path in dict.fromkeys(paths)
        if os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size < MIB
    }
    return {path: text for path, text in texts.items() if "\0" not in text}
