"""What can be learnt about a script rule without running it: its commands, and their files."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from hookport.errors import HookportError
from hookport.limits import MIB
from hookport.policy.script import ScriptRule
from hookport.scripts.launch import substitute
from hookport.shell.commands.command import Command
from hookport.shell.commands.reading import read_commands

AGENTS_FOLDER = "/agents-folder"
"""Stands for the folder in which a hook starts, as the `cwd` of a command that runs there."""

_SUFFIXES = ".sh .bash .zsh .py .js .mjs .cjs .ts .mts .rb .pl .ps1"
SCRIPT_SUFFIXES = tuple(_SUFFIXES.split())
_SHELL = r"(ba|z|da)?sh|source|\."
# These take their first argument for a script whatever its name. The others have subcommands.
_RUNS_ANY_FILE = rf"{_SHELL}|python[\d.]*|ruby|perl|php"
INTERPRETER = re.compile(rf"{_RUNS_ANY_FILE}|node|bun|deno|tsx|ts-node|pwsh|uv|hookport")
# These start a program from a project's environment, as in `npx tsx guard.ts`.
_LAUNCHER = re.compile(r"npx|bunx|pnpm|yarn|uv|uvx|poetry|pipenv|pdm|hatch|bundle|mise")
_SHELL_FILE = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.(?:ba)?sh\b")


def commands_of(rule: ScriptRule) -> list[list[str]]:
    """The words of each of its `local_commands`."""
    return [words for _, words in local_commands(rule)]


def local_commands(rule: ScriptRule) -> list[tuple[Command, list[str]]]:
    """Each command that it runs, and its words with the variables filled in that hookport knows.

    What a launcher starts is also given right after the launcher's name, without its options.
    What runs elsewhere, as behind `ssh` or `docker`, is left out.
    """
    variables = {"HOME": str(Path.home()), **rule.variables()}
    has_shell = isinstance(rule.command, str)
    if isinstance(rule.command, str):
        line = rule.command
    else:
        line = shlex.join(substitute(word, variables) for word in rule.command)
    found = []
    for command in commands_in(line):
        starter = command.started_by
        words = list(command)
        if has_shell or starter:
            words = [_expanded(word, variables) for word in words]
        if starter is None or re.fullmatch(_SHELL, starter.name):
            found.append((command, words))
        elif _LAUNCHER.fullmatch(starter.name):
            found.append((command, [_expanded(starter[0], variables), *words]))
    return [(command, words) for command, words in found if words]


@lru_cache(maxsize=1024)  # `check` and `install` ask about each rule's line several times.
def commands_in(text: str) -> tuple[Command, ...]:
    """The commands in some shell code, or none if it does not parse."""
    try:
        return tuple(read_commands(text, cwd=AGENTS_FOLDER))
    except HookportError:
        return ()


def _expanded(word: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        return variables.get(found[1] or found[2], found[0])

    return re.sub(r"\$(?:(\w+)|\{(\w+)\})", value, os.path.expanduser(word))


def path_of(rule: ScriptRule, word: str) -> Path:
    """The file that a word names while the agent is in the project's root."""
    return Path(rule.variables()["CLAUDE_PROJECT_DIR"], word)


def script_in(argv: list[str]) -> str | None:
    """The file that an interpreter is told to run, if this command starts one."""
    name = os.path.basename(argv[0])
    if _LAUNCHER.fullmatch(name) and argv[1:]:
        return argv[1] if argv[1].endswith(SCRIPT_SUFFIXES) else script_in(argv[1:])
    if not INTERPRETER.fullmatch(name):
        return None
    if argv[1:] and re.fullmatch(_RUNS_ANY_FILE, name) and not argv[1].startswith("-"):
        return argv[1]
    takes_code = r"-[a-z]*[cs][a-z]*" if re.fullmatch(_SHELL, name) else "-[cmep]|--eval|test"
    for word in argv[1:]:
        if re.fullmatch(takes_code, word):
            return None
        if word.endswith(SCRIPT_SUFFIXES) and not word.startswith("-"):
            return word
    return None


def shebang_of(text: str) -> str | None:
    """The program that a script's `#!` line starts, seen through `env`."""
    first = text.partition("\n")[0]
    words = first[2:].split()
    if not (first.startswith("#!") and words):
        return None
    named = [word for word in words[1:] if not word.startswith("-") and "=" not in word]
    return named[0] if words[0].endswith("/env") and named else words[0]


def scripts_of(rule: ScriptRule) -> dict[Path, str]:
    """The text of each script that its command names."""
    root = folder = path_of(rule, "")
    paths = []
    for argv in commands_of(rule):
        if argv[0] in ("cd", "pushd"):
            folder /= argv[-1]
        words = [argv[0] if "/" in argv[0] else None, script_in(argv)]
        words += [word for word in argv if word.endswith(SCRIPT_SUFFIXES)]
        paths += [start / word for word in words if word for start in (root, folder)]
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
    """Those of the files that can be read, and are neither large nor binary."""
    texts = {
        path: path.read_bytes().decode(errors="replace")
        for path in dict.fromkeys(paths)
        if os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size < MIB
    }
    return {path: text for path, text in texts.items() if "\0" not in text}
