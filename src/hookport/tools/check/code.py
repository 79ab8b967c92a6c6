"""The code that a script rule runs: its line, the lines inside that, and its scripts."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from hookport.errors import HookportError
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import commands_in, commands_of, script_in, scripts_of, shebang_of
from hookport.shell.syntax.grammar import parse
from hookport.shell.syntax.tree import Node

_LANGUAGE_OF_SUFFIX = {".sh": "bash", ".bash": "bash", ".py": "python"}
_COMMENT_LINE = re.compile(r"^[ \t]*(#|//).*", re.MULTILINE)
_IMPORT = re.compile(r"\bfrom (\S+) import\b|\bimport ([\w., ]+)")


class Code(NamedTuple):
    """One piece of source text."""

    text: str
    language: str  # What reads it: "sh", "bash", "python", "node" and so on.
    file: str  # The script's path, or "" for a line in the configuration.
    to_use_bash: str  # The advice that would have bash read it instead.

    @property
    def is_shell(self) -> bool:
        """Whether it is in the language of a Bourne shell."""
        return self.language in ("sh", "bash", "zsh")

    @property
    def name(self) -> str:
        """What a message calls it."""
        return os.path.basename(self.file) or "the command"

    @property
    def without_comments(self) -> str:
        """Its text, with each line emptied that is only a comment."""
        return _COMMENT_LINE.sub("", self.text)

    @property
    def imports(self) -> set[str]:
        """The packages that Python code imports, with "" for a relative import."""
        if self.language != "python":
            return set()
        packages: set[str] = set()
        for origin, listed in _IMPORT.findall(self.without_comments):
            names = [origin] if origin else listed.split(",")
            packages.update(re.split(r"[. ]", name.strip())[0] for name in names)
        return packages

    @property
    def tree(self) -> Node | None:
        """Its syntax tree, if it is shell code that parses."""
        return _parsed(self.text) if self.is_shell else None


@lru_cache(maxsize=64)  # Many hooks may share one long script.
def _parsed(text: str) -> Node | None:
    try:
        return parse(text)
    except HookportError:
        return None


def code_of(rule: ScriptRule) -> list[Code]:
    """Each piece of code that the rule is known to run, its own line first."""
    if not isinstance(rule.command, str):
        lines = list(_inner_lines(shlex.join(rule.command), is_exact=True))
    elif rule.shell == "powershell":
        return []
    else:
        in_bash = f"run it in bash: bash -c {shlex.quote(rule.command)}"
        lines = [Code(rule.command, rule.shell, "", in_bash)]
        lines += _inner_lines(rule.command, is_exact=False)
    return [*lines, *_scripts(rule, lines)]


def _inner_lines(line: str, is_exact: bool) -> Iterator[Code]:
    """What `sh -c` or `python -c` is given. Unless `is_exact`, a shell may change it first."""
    for command in commands_in(line):
        for inner in command.inner_lines:
            is_literal = is_exact or shlex.quote(inner) in line or "$" not in inner
            if is_literal and command.name in ("sh", "dash", "bash", "zsh"):
                yield Code(inner, _language(command.name), "", f"write bash for {command.name}")
        is_python = _language(command.name) == "python" and command[1:2] == ["-c"]
        if is_python and command[2:] and not re.search("[$`]", command[2]):
            yield Code(command[2], "python", "", "")


def _scripts(rule: ScriptRule, lines: list[Code]) -> Iterator[Code]:
    """Each script, in the language of whatever is started to read it."""
    commands = commands_of(rule)
    for path, text in scripts_of(rule).items():
        line = next(
            (line for line in reversed(lines) if line.is_shell and path.name in line.text), None
        )
        for argv in commands:
            program = os.path.basename(argv[0])
            if program == path.name:
                # With no `#!` line, the shell that was to start a script reads it itself.
                reader = shebang_of(text) or (line.language if line else "sh")
                advice = "make its first line #!/usr/bin/env bash"
            elif os.path.basename(script_in(argv) or "") != path.name:
                continue
            elif line and program in (".", "source"):
                reader, advice = line.language, line.to_use_bash
            else:
                reader, advice = program, f"write bash for {program}"
            language = _language(reader)
            if language not in ("sh", "bash", "zsh", "python", "node"):
                language = _LANGUAGE_OF_SUFFIX.get(path.suffix, language)
            yield Code(text, language, str(path), advice)
            break


def _language(program: str) -> str:
    """`/usr/bin/python3.12` reads "python", and `dash` reads "sh"."""
    name = re.sub(r"[\d.]+$", "", os.path.basename(program))
    return "sh" if name == "dash" else name
