"""Commands that cannot start."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from hookport.policy.script import SHELLS, ScriptRule
from hookport.policy.script_files import INTERPRETER, commands_of, path_of, script_in, scripts_of
from hookport.tools.check import variables
from hookport.tools.check.entries import Finding

_BUILTIN = re.compile(
    r":|\[\[?|true|false|echo|printf|exit|read|set|unset|trap|wait|shift|return|umask|ulimit|kill|pwd"
    r"|local|declare|typeset|export|readonly|break|continue|exec|let|mapfile|shopt|disown|getopts"
)
# A line that looks before it leaps, or changes where things are found, knows better than we do.
_CAREFUL = re.compile(
    r"(?:^|[\s;&|(])(?:\[\[?|test|command|which|type|hash|cd|pushd|source|\.|eval)\s"
    r"|\|\|(?!\s*exit [1-9])|\(\)|PATH=|\benv (?:-C|--chdir)"
)
_KNOWN_LATER = re.compile(r"[$`*?]")


def findings(rule: ScriptRule) -> Iterator[Finding]:
    if (seconds := rule.timeout or 0) >= 1000 and (seconds % 500 == 0 or seconds > 7200):
        what = f"a timeout of {seconds:g} seconds looks like milliseconds"
        yield what, f"write {seconds / 1000:g}"
    is_line = isinstance(rule.command, str)
    if is_line and rule.shell == "powershell":
        yield from _program(rule, SHELLS["powershell"][0])
        return
    if not (is_line and _CAREFUL.search(rule.name)):
        for argv in commands_of(rule):
            yield from _command(rule, argv, is_line)
    yield from variables.findings(rule)


def _command(rule: ScriptRule, argv: list[str], is_line: bool) -> Iterator[Finding]:
    if _KNOWN_LATER.search(argv[0]) or (is_line and _BUILTIN.fullmatch(argv[0])):
        return
    yield from _program(rule, argv[0])
    script = script_in(argv)
    if script and not (_KNOWN_LATER.search(script) or path_of(rule, script).exists()):
        yield f"the script {script} does not exist", "correct the path"


def _program(rule: ScriptRule, word: str) -> Iterator[Finding]:
    path = path_of(rule, word)
    if "/" not in word:
        if not shutil.which(word, path=rule.env.get("PATH")):
            yield f"the program {word} is not on PATH", "install it, or give its path"
    elif not os.path.isfile(path):
        kind = "interpreter" if INTERPRETER.fullmatch(path.name) else "script"
        yield f"the {kind} {word} does not exist", "correct the path, or install it again"
    elif not os.access(path, os.X_OK):
        yield f"the script {word} is not executable", "run chmod +x on it"
    else:
        yield from _shebang(rule, path)


def _shebang(rule: ScriptRule, path: Path) -> Iterator[Finding]:
    first = scripts_of(rule).get(path, "").partition("\n")[0]
    if first.startswith("\ufeff#!") or (first.startswith("#!") and first.endswith("\r")):
        yield f"the #! line of {path.name} has a BOM or ends in CRLF", "save it with LF and no BOM"
    elif first.startswith("#!") and (words := first[2:].split()):
        named = [word for word in words[1:] if word[0] != "-" and "=" not in word]
        program = named[0] if words[0].endswith("/env") and named else words[0]
        if not shutil.which(program, path=rule.env.get("PATH")):
            yield f"{path.name} needs the interpreter {program}, which is missing", "install it"
