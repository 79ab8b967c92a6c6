"""Paths that hold only until the agent changes folder, since a hook starts where the agent is."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from itertools import pairwise

from hookport.policy.script import ScriptRule
from hookport.policy.script_files import (
    AGENTS_FOLDER,
    commands_in,
    local_commands,
    path_of,
    script_in,
    text_of,
)
from hookport.shell.commands.command import Command
from hookport.tools.check.code import Code
from hookport.tools.check.finding import Finding

_CURRENT_FOLDER = re.compile(r"^(?:\$PWD|\$\{PWD\}|\$\(pwd\)|`pwd`)/")
_CHANGES_FOLDER = re.compile(r"\b(cd|pushd)\s")
_READ_THEIR_OPERANDS = ("cat", "head", "tail")
_TAKE_A_FILE_OF_PATTERNS = ("grep", "egrep", "fgrep", "rg", "jq", "awk", "sed")
_FILE_FLAG = re.compile(r"-[A-Za-z]*f|--file|--from-file")


def findings(rule: ScriptRule, pieces: list[Code]) -> Iterator[Finding]:
    """Each such path in the rule's command, and in the shell scripts among its pieces of code."""
    if _runs_before_any_cd(rule) or rule.shell == "powershell":
        return
    for command, argv in local_commands(rule):
        yield from _in_command(rule, command, argv, None)
    scripts = [code for code in pieces if code.file and code.is_shell]
    # A script may be moved to the right folder by its caller, or by a file that it sources.
    if scripts and not _CHANGES_FOLDER.search(text_of(rule)):
        for code in scripts:
            for command in commands_in(code.text):
                if command and command.started_by is None:
                    yield from _in_command(rule, command, list(command), code)


def _runs_before_any_cd(rule: ScriptRule) -> bool:
    is_first_start = rule.spec.name == "SessionStart" and rule.matcher == "startup"
    return is_first_start or rule.spec.name == "Setup"


def _in_command(
    rule: ScriptRule, command: Command, argv: list[str], script: Code | None
) -> Iterator[Finding]:
    """`script` is the file that holds the command, unless the rule's own line does."""
    if command.cwd != AGENTS_FOLDER:
        return  # The line has chosen a folder of its own.
    outcome = "and then the hook fails"
    if rule.spec.gates:
        outcome = "and then the hook refuses every call, or guards nothing"
    text = script.text if script else rule.name
    where = f" in {script.name}" if script else ""
    # With `H=hooks`, the word `$H/guard.sh` stands for `hooks/guard.sh`.
    values = {argument.written: argument.text for argument in command.arguments}
    for word, needed in _paths_needed(command, argv, text):
        relative, needed = (_relative(path, values) for path in (word, needed))
        if os.path.isabs(needed) or not os.path.exists(path_of(rule, needed)):
            continue
        fix = f"write {anchored(rule, relative, in_shell=script is not None)}"
        if text.count(word) > 1:
            fix += " each time"
        yield Finding(f"the relative path {word}{where} breaks after `cd`, {outcome}", fix)
    if module := _project_module(rule, argv, text):
        what = f"the module {module}{where} is found by a relative path, which breaks after `cd`"
        fix = 'start the command with cd "$CLAUDE_PROJECT_DIR" &&'
        yield Finding(f"{what}, {outcome}", fix)


def _relative(word: str, values: dict[str, str]) -> str:
    value = values.get(word, word).removeprefix(f"{AGENTS_FOLDER}/")
    return _CURRENT_FOLDER.sub("", value)


def _paths_needed(command: Command, argv: list[str], text: str) -> Iterator[tuple[str, str]]:
    """Each word that names a file, and the path that must exist for the command to work."""
    for word in _files_read(command, argv):
        yield word, word
    for redirect in command.redirects:
        folder = os.path.dirname(redirect.target)
        if redirect.reads:
            yield redirect.target, redirect.target
        elif redirect.writes and folder not in ("", ".") and "mkdir" not in text:
            yield redirect.target, folder


def _files_read(command: Command, argv: list[str]) -> list[str]:
    if argv[0] in ("cd", "pushd"):
        return [word for word in argv[1:2] if word != "."]
    words = [argv[0]] if "/" in argv[0] else []
    if script := script_in(argv):
        words.append(script)
    elif command.name in _READ_THEIR_OPERANDS:
        words += command.operands
    elif command.name in _TAKE_A_FILE_OF_PATTERNS:
        words += [word for flag, word in pairwise(argv) if _FILE_FLAG.fullmatch(flag)]
    return [word for word in words if word]


def _project_module(rule: ScriptRule, argv: list[str], text: str) -> str | None:
    """The module of `python -m`, if Python finds it only because it is in the current folder."""
    is_python = os.path.basename(argv[0]).startswith("python")
    if not (is_python and argv[1:2] == ["-m"] and argv[2:]):
        return None
    if "PYTHONPATH" in text or "PYTHONPATH" in rule.env:
        return None
    if os.path.exists(path_of(rule, "pyproject.toml")):
        return None  # The project may be installed as a package.
    stem = argv[2].replace(".", "/")
    files = (path_of(rule, stem + ending) for ending in (".py", "/__main__.py"))
    return argv[2] if any(map(os.path.isfile, files)) else None


def is_in_plugin(rule: ScriptRule, relative: str) -> bool:
    """Whether the rule is a plugin's, and that plugin has such a file."""
    root = rule.variables().get("CLAUDE_PLUGIN_ROOT")
    return root is not None and os.path.exists(os.path.join(root, relative))


def anchored(rule: ScriptRule, relative: str, in_shell: bool = False) -> str:
    """The path from the project's or the plugin's root, quoted for the command or a shell."""
    variable = "CLAUDE_PLUGIN_ROOT" if is_in_plugin(rule, relative) else "CLAUDE_PROJECT_DIR"
    relative = relative.removeprefix("./")
    if not (in_shell or isinstance(rule.command, str)):
        return json.dumps(f"${{{variable}}}/{relative}", ensure_ascii=False)
    escaped = re.sub(r'([$`"\\])', r"\\\1", relative)
    return f'"${variable}/{escaped}"'
