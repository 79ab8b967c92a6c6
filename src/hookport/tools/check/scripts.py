"""Commands that cannot start."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from hookport.policy.script import ScriptRule
from hookport.policy.script_files import (
    INTERPRETER,
    commands_of,
    path_of,
    script_in,
    scripts_of,
    shebang_of,
)
from hookport.tools.check.finding import Finding
from hookport.tools.check.relative_paths import anchored, is_in_plugin

_BUILTIN = re.compile(
    r":|\.|\[\[?|test|true|false|echo|printf|exit|read|set|unset|trap|wait|shift|return|umask"
    r"|ulimit|kill|pwd|local|declare|typeset|export|readonly|break|continue|exec|let|mapfile"
    r"|shopt|disown|getopts|source|cd"
)
# A line that looks before it leaps, or changes where things are found, knows better than we do.
_CAREFUL = re.compile(
    r"(?:^|[\s;&|('])(?:\[\[?|test|command|which|type|hash|cd|pushd|source|\.|eval|function)\s"
    r"|\|\|(?!\s*exit [1-9])|\(\)|PATH="
)
_CD_TO_THE_ROOT = re.compile(r'^cd "?\$\{?CLAUDE_PROJECT_DIR\}?"? *(&&|;)')
_FOLDER_OPTION = re.compile(r"\benv (?:-C|--chdir)| --(?:directory|cwd)\b")
_KNOWN_LATER = re.compile(r"[$`*?]")
_WINDOWS_PATH = re.compile(
    r"""(?<=["'])[A-Za-z]:[\\/][^"']+|(?<!\S)[A-Za-z]:[\\/][^\s"';&|]+"""
    r"""|%[A-Z_]+%["']?[\\/][^\s"';&|]+"""
    r"""|[^\s;&|\\"'][^\s;&|\\]*(?:\\+[\w.-]+)+"""
)


def findings(rule: ScriptRule) -> Iterator[Finding]:
    """What keeps the rule's command from starting, and a timeout in the wrong unit."""
    seconds = rule.timeout or 0
    if seconds >= 1e6:  # A rule keeps no more than this, so what was written is not known.
        yield Finding("a timeout of a million or more looks like milliseconds", "divide it by 1000")
    elif seconds >= 1000 and (seconds % 500 == 0 or seconds > 7200):
        what = f"a timeout of {seconds:g} seconds looks like milliseconds"
        yield Finding(what, f"write {seconds / 1000:g}")
    if "\0" in rule.name:
        yield Finding("the command holds a NUL character, so it cannot start", "remove that")
        return
    is_line = isinstance(rule.command, str)
    if is_line and rule.shell == "powershell":
        yield from _program(rule, "pwsh")
        return
    if _FOLDER_OPTION.search(rule.name):
        return
    commands = commands_of(rule)
    has_shell = is_line or len(commands) > 1
    is_careful = has_shell and _CAREFUL.search(_CD_TO_THE_ROOT.sub("", rule.name))
    for argv in commands:
        if finding := _windows_path(rule, argv):
            yield finding
        elif not is_careful:
            yield from _missing_files(rule, argv, has_shell)


def _windows_path(rule: ScriptRule, argv: list[str]) -> Finding | None:
    for word in filter(None, (argv[0], script_in(argv))):
        if written := _as_windows_path(rule, word):
            what = f"{written} is a Windows path, which does not exist here"
            if "\\" in written and "\\" not in word:
                what += ", and the shell drops its backslashes"
            return Finding(what, _fix_for_windows_path(rule, written))
    return None


def _missing_files(rule: ScriptRule, argv: list[str], has_shell: bool) -> Iterator[Finding]:
    program, script = argv[0], script_in(argv)
    if _KNOWN_LATER.search(program) or (has_shell and _BUILTIN.fullmatch(program)):
        return
    yield from _program(rule, program)
    if script and not _KNOWN_LATER.search(script) and not os.path.exists(path_of(rule, script)):
        yield _missing(rule, "script", script)


def _program(rule: ScriptRule, word: str) -> Iterator[Finding]:
    path = path_of(rule, word)
    if "/" not in word:
        if shutil.which(word, path=rule.env.get("PATH")):
            return
        fix = "install it, or give its path"
        if os.path.isfile(path):
            fix = f"write {anchored(rule, word)}"
        yield Finding(f"the program {word} is not on PATH", fix)
    elif not os.path.isfile(path):
        yield _missing(rule, "interpreter" if INTERPRETER.fullmatch(path.name) else "script", word)
    elif not os.access(path, os.X_OK):
        yield Finding(f"the script {word} is not executable", "run chmod +x on it")
    else:
        yield from _shebang(rule, path)


def _missing(rule: ScriptRule, kind: str, word: str) -> Finding:
    what = f"the {kind} {word} does not exist"
    if os.path.isabs(word):
        return Finding(what, "correct the path, or install it again")
    if is_in_plugin(rule, word):
        what = f"the relative path {word} is looked for in the agent's folder, not the plugin's"
        return Finding(what, f"write {anchored(rule, word)}")
    fix = "correct the path; a relative path also breaks after `cd`, so start it as in "
    return Finding(what, fix + anchored(rule, word))


def _shebang(rule: ScriptRule, path: Path) -> Iterator[Finding]:
    text = scripts_of(rule).get(path, "")
    if text.startswith("\ufeff#!"):
        what = f"the #! line of {path.name} has a BOM before it"
        yield Finding(what, "save it with LF and no BOM")
    elif re.match(r"#!.*(?<!sh)\r\n", text):  # For a shell script, `syntax` reports this.
        yield Finding(f"the #! line of {path.name} ends in CRLF", "save it with LF and no BOM")
    elif (program := shebang_of(text)) and not shutil.which(program, path=rule.env.get("PATH")):
        what = f"{path.name} needs the interpreter {program}, which is missing"
        yield Finding(what, "install it")


def _as_windows_path(rule: ScriptRule, word: str) -> str | None:
    """How the command spells this word, if that is as a Windows path to a file that is missing."""
    if os.path.exists(path_of(rule, word)):
        return None
    for written in _WINDOWS_PATH.findall(rule.name):
        last = re.split(r"[\\/]", written)[-1]
        if last and word.endswith(last) and not shutil.which(word):
            return str(written).strip("\"'")
    return None


def _fix_for_windows_path(rule: ScriptRule, written: str) -> str:
    """Name the file in the project that the end of the path leads to, if there is one."""
    parts = re.split(r"[\\/]+", written)
    for start in range(len(parts)):
        ending = "/".join(parts[start:])
        if os.path.isfile(path_of(rule, ending)) or is_in_plugin(rule, ending):
            return f"write {anchored(rule, ending)}"
    return f"give its path on this machine, with forward slashes, as in {anchored(rule, parts[-1])}"
