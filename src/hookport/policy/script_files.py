"""What can be learnt about a script rule without running it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from hookport.policy.script import ScriptRule, substitute
from hookport.protocol.limits import MIB, HookportError
from hookport.protocol.shell import simple_commands

SCRIPT_SUFFIXES = (
    ".sh",
    ".bash",
    ".zsh",
    ".py",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".rb",
    ".pl",
    ".ps1",
)


def commands_of(rule: ScriptRule) -> list[list[str]]:
    """Its simple commands, with the variables filled in that hookport knows."""
    variables = {"HOME": str(Path.home()), **rule.variables(None)}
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
    return Path(rule.variables(None)["CLAUDE_PROJECT_DIR"], word)


def scripts_of(rule: ScriptRule) -> dict[Path, str]:
    """The text of each script that its command names."""
    words = [
        word
        for argv in commands_of(rule)
        for word in argv
        if word.endswith(SCRIPT_SUFFIXES) or (word is argv[0] and "/" in word)
    ]
    texts = {}
    for path in (path_of(rule, word) for word in words):
        if os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size < MIB:
            texts[path] = path.read_bytes().decode(errors="replace")
    return {path: text for path, text in texts.items() if "\0" not in text}


def text_of(rule: ScriptRule) -> str:
    return "\n".join([rule.name, *scripts_of(rule).values()])
