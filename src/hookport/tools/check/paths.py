"""Programs and files that a hook cannot find: at all, or once the agent has changed folder."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from hookport.policy.script import ScriptRule
from hookport.policy.script_files import (
    AGENTS_FOLDER,
    SCRIPT_SUFFIXES,
    commands_in,
    commands_of,
    local_commands,
    path_of,
    script_in,
    scripts_of,
    shebang_of,
    text_of,
)
from hookport.shell.commands.command import Command
from hookport.tools.check import Finding
from hookport.tools.check.code import Code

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
# A package manager fills these folders, on each machine anew.
_PACKAGE_FOLDERS = {"node_modules", ".venv", "venv"}
_KNOWN_LATER = re.compile(r"[$`*?]")
_WINDOWS_PATH = re.compile(
    r"""(?<=["'])[A-Za-z]:[\\/][^"']+|(?<!\S)[A-Za-z]:[\\/][^\s"';&|]+"""
    r"""|%[A-Z_]+%["']?[\\/][^\s"';&|]+"""
    r"""|[^\s;&|\\"'][^\s;&|\\]*(?:\\+[\w.-]+)+"""
)

_CURRENT_FOLDER = re.compile(r"^(?:\$PWD|\$\{PWD\}|\$\(pwd\)|`pwd`)/")
_CHANGES_FOLDER = re.compile(r"\b(cd|pushd)\s")
_READ_THEIR_OPERANDS = ("cat", "head", "tail")
_TAKE_A_FILE_OF_PATTERNS = ("grep", "egrep", "fgrep", "rg", "jq", "awk", "sed")
_FILE_FLAG = re.compile(r"-[A-Za-z]*f|--file|--from-file")


def timeout_in_milliseconds(rule: ScriptRule) -> Iterator[Finding]:
    """A timeout that is so long that its author cannot have meant seconds."""
    seconds = rule.timeout or 0
    if seconds >= 1e6:  # A rule keeps no more than this, so what was written is not known.
        yield Finding("a timeout of a million or more looks like milliseconds", "divide it by 1000")
    elif seconds >= 1000 and (seconds % 500 == 0 or seconds > 7200):
        what = f"a timeout of {seconds:g} seconds looks like milliseconds"
        yield Finding(what, f"write {seconds / 1000:g}")


def cannot_start(rule: ScriptRule) -> Iterator[Finding]:
    """What keeps the rule's command from starting."""
    if "\0" in rule.name:
        yield Finding("the command holds a NUL character, so it cannot start", "remove that")
        return
    is_line = isinstance(rule.command, str)
    if is_line and rule.shell == "powershell":
        yield from program_faults(rule, "pwsh")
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
        else:
            # A test for the file does not help where the path is that of another machine.
            yield from _in_another_checkout(rule, argv)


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
    yield from program_faults(rule, program)
    if script and not _KNOWN_LATER.search(script) and not os.path.exists(path_of(rule, script)):
        yield _missing(rule, script)


def program_faults(rule: ScriptRule, word: str) -> Iterator[Finding]:
    """Why the first word of a command, in the rule or in its scripts, cannot be started."""
    path = path_of(rule, word)
    if "/" not in word:
        if shutil.which(word, path=rule.env.get("PATH")):
            return
        if os.path.isfile(path):
            yield Finding(f"the program {word} is not on PATH", f"write {_anchored(rule, word)}")
        elif word.endswith(SCRIPT_SUFFIXES):
            yield Finding(f"the script {word} is not on PATH", "give its path")
        else:
            yield _not_installed(word)
    elif not os.path.isfile(path):
        yield _missing(rule, word)
    elif not os.access(path, os.X_OK):
        yield Finding(f"the script {word} is not executable", "run chmod +x on it")
    else:
        yield from _shebang(rule, path)


def _missing(rule: ScriptRule, word: str) -> Finding:
    what = f"the script {word} does not exist"
    if os.path.isabs(word) and (ending := _ending_in_project(rule, word)):
        return Finding(what, f"write {_anchored(rule, ending)}")
    if _is_installed_file(rule, path_of(rule, word)):
        return _not_installed(word)
    if os.path.isabs(word):
        return Finding(what, "correct the path, or install it again")
    if _is_in_plugin(rule, word):
        what = f"the relative path {word} is looked for in the agent's folder, not the plugin's"
        return Finding(what, f"write {_anchored(rule, word)}")
    fix = "correct the path; a relative path also breaks after `cd`, so start it as in "
    return Finding(what, fix + _anchored(rule, word))


def _in_another_checkout(rule: ScriptRule, argv: list[str]) -> Iterator[Finding]:
    for word in filter(None, (argv[0], script_in(argv))):
        if os.path.isabs(word) and not os.path.exists(word) and _ending_in_project(rule, word):
            yield _missing(rule, word)


def _ending_in_project(rule: ScriptRule, written: str) -> str | None:
    """The longest end of a path that leads to a file of the rule's plugin, or of the project."""
    parts = re.split(r"[\\/]+", written.lstrip("/"))
    endings = ["/".join(parts[start:]) for start in range(len(parts))]
    in_plugin = (ending for ending in endings if _is_in_plugin(rule, ending))
    in_project = (ending for ending in endings if os.path.isfile(path_of(rule, ending)))
    return next(in_plugin, None) or next(in_project, None)


def _is_installed_file(rule: ScriptRule, path: Path) -> bool:
    """Whether such a file comes from installing something, and not with the hook."""
    roots = map(rule.variables().get, ("CLAUDE_PLUGIN_ROOT", "CLAUDE_PROJECT_DIR"))
    for root in filter(None, roots):
        if path.is_relative_to(root):
            return not _PACKAGE_FOLDERS.isdisjoint(path.relative_to(root).parts)
    return path.parent.name in ("bin", "sbin") or not _PACKAGE_FOLDERS.isdisjoint(path.parts)


def _not_installed(program: str) -> Finding:
    """The hook is right for whoever has the program, which a CI machine often does not."""
    where = "on this machine" if "/" in program else "on PATH"
    what = f"the program {program} is not {where}, so a hook that needs it fails here"
    return Finding(what, "install it", is_note=True)


def _shebang(rule: ScriptRule, path: Path) -> Iterator[Finding]:
    text = scripts_of(rule).get(path, "")
    if text.startswith("\ufeff#!"):
        what = f"the #! line of {path.name} has a BOM before it"
        yield Finding(what, "save it with LF and no BOM")
    elif re.match(r"#!.*(?<!sh)\r\n", text):  # For a shell script, `code` reports this.
        yield Finding(f"the #! line of {path.name} ends in CRLF", "save it with LF and no BOM")
    elif (program := shebang_of(text)) and not shutil.which(program, path=rule.env.get("PATH")):
        yield _not_installed(program)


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
    if ending := _ending_in_project(rule, written):
        return f"write {_anchored(rule, ending)}"
    example = _anchored(rule, re.split(r"[\\/]", written)[-1])
    return f"give its path on this machine, with forward slashes, as in {example}"


def relative_paths(rule: ScriptRule, pieces: list[Code]) -> Iterator[Finding]:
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
        fix = f"write {_anchored(rule, relative, in_shell=script is not None)}"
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


def _is_in_plugin(rule: ScriptRule, relative: str) -> bool:
    """Whether the rule is a plugin's, and that plugin has such a file."""
    root = rule.variables().get("CLAUDE_PLUGIN_ROOT")
    return root is not None and os.path.exists(os.path.join(root, relative))


def _anchored(rule: ScriptRule, relative: str, in_shell: bool = False) -> str:
    """The path from the project's or the plugin's root, quoted for the command or a shell."""
    variable = "CLAUDE_PLUGIN_ROOT" if _is_in_plugin(rule, relative) else "CLAUDE_PROJECT_DIR"
    relative = relative.removeprefix("./")
    if not (in_shell or isinstance(rule.command, str)):
        return json.dumps(f"${{{variable}}}/{relative}", ensure_ascii=False)
    escaped = re.sub(r'([$`"\\])', r"\\\1", relative)
    return f'"${variable}/{escaped}"'
