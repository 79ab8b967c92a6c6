"""The code that a script rule runs, and whether its interpreter can read it.

That is the rule's line, the lines inside that, and its scripts. The interpreters are only asked to
read the code. None of it is run.
"""

from __future__ import annotations

import ast
import os
import re
import shlex
import subprocess
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from hookport.errors import HookportError
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import commands_in, commands_of, script_in, scripts_of, shebang_of
from hookport.shell.syntax.grammar import parse
from hookport.shell.syntax.survey import bash_only_name
from hookport.shell.syntax.tree import Expansion, Node, Simple, Word
from hookport.tools.check import Finding

_LANGUAGE_OF_SUFFIX = {".sh": "bash", ".bash": "bash", ".py": "python"}
_COMMENT_LINE = re.compile(r"^[ \t]*(#|//).*", re.MULTILINE)
_IMPORT = re.compile(r"\bfrom (\S+) import\b|\bimport ([\w., ]+)")

# A script may turn on extended patterns as it runs, which `-n` would not see.
_READ_ONLY = {"sh": ("/bin/sh", "-n"), "bash": ("bash", "-O", "extglob", "-n")}
_SECONDS = 10
_SHELL_ERROR = re.compile(r"(?:line )?(\d+): (.+)")
_BASH_VARIABLES = ("BASH_SOURCE", "BASH_REMATCH", "PIPESTATUS")
_BASH_USES = {
    "== in a test": re.compile(r"(\[|test) .*(?<!=) == "),
    "set -o pipefail": re.compile(r"set .*-\w*o pipefail"),
    "read -a, -d, -n or -t": re.compile(r"read (-\w+ )*-\w*[adnt]"),
    "echo -e": re.compile(r"echo -e \{"),  # Before plain text, a stray "-e" does no harm.
    "pushd": re.compile(r"pushd "),
    "trap ERR": re.compile(r"trap .* ERR$"),
}
# The hook's own Python may be newer than this one, and may accept what these lines hold.
_NEWER_PYTHON = re.compile(
    r"""^\s*(type \w|(async )?def \w+\[|class \w+\[|except [^(]*,)"""
    r"""|\bt["']|\bf(["']).*\{[^}]*(\3|\\|$)"""
)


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


def syntax_errors(code: Code) -> Iterator[Finding]:
    """At most one finding, since the first error hides the rest."""
    finding = None
    if code.language in _READ_ONLY:
        finding = _in_shell(code)
    elif code.language == "python":
        finding = _in_python(code)
    elif code.language == "node" and code.file.endswith("js"):
        finding = _in_node(code)
    if finding:
        yield finding


def _syntax_error(code: Code, line: object, message: str) -> Finding:
    what = f"a syntax error on line {line} of {code.name}: {message}"
    return Finding(what, "correct it")


@lru_cache(maxsize=64)
def _in_shell(code: Code) -> Finding | None:
    first_line = code.text.partition("\n")[0]
    if code.file and first_line.endswith("\r"):
        what = f"the lines of {code.name} end in CRLF, which a shell takes for part of each line"
        return Finding(what, "save it with LF and no BOM")
    error = _shell_error(code.language, code.text)
    if error and (code.language == "bash" or _shell_error("bash", code.text)):
        return _syntax_error(code, *(_shell_error("bash", code.text) or error))
    # A script that asks which shell it is in can be trusted to have dealt with the answer.
    if code.language == "bash" or re.search(r"BASH_VERSION|\$\{?BASH\b", code.text):
        return None
    found = _first_bash_construct(code) or error
    if found is None:
        return None
    line, construct = found
    what = (
        f"bash syntax on line {line} of {code.name} ({construct}) runs under /bin/sh; "
        "where that is not bash, the hook lets the tool run or refuses every call"
    )
    return Finding(what, code.to_use_bash)


def _shell_error(language: str, text: str) -> tuple[int, str] | None:
    """The line and the message of the first error that the real shell reports."""
    found = _SHELL_ERROR.search(_complaint(_READ_ONLY[language], text))
    return (int(found[1]), found[2]) if found else None


def _complaint(argv: tuple[str, ...], stdin: str = "") -> str:
    """The stderr of a command that fails. An interpreter that is missing is reported elsewhere."""
    # The empty environment keeps BASH_ENV and NODE_OPTIONS from loading any code.
    env = {"PATH": os.environ.get("PATH", os.defpath)}
    data = stdin.encode(errors="replace")
    try:
        run = subprocess.run(argv, input=data, env=env, capture_output=True, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return run.stderr.decode(errors="replace") if run.returncode else ""


def _first_bash_construct(code: Code) -> tuple[int, str] | None:
    """Its line and its name. `sh -n` accepts many of these, and then runs them wrongly."""
    tree = code.tree
    if tree is None:
        return None
    position = 0
    for node in tree.walk():
        if isinstance(node, Word) and node.span:
            position = node.span[0]
        if construct := _bash_construct(node):
            starts = (word.span[0] for word in node.walk() if isinstance(word, Word) and word.span)
            return code.text.count("\n", 0, next(starts, position)) + 1, construct
    return None


def _bash_construct(node: Node) -> str | None:
    if isinstance(node, Word) and "*" in node.text:
        return None  # Left as it is, `*.{js,ts}` is still understood by most linters.
    if isinstance(node, Expansion) and re.fullmatch(r"\$\{\w+\.[\w.]+\}", node.text):
        return None  # No shell has `${tool.name}`, and `variables` reports it.
    if isinstance(node, Expansion) and node.variable in _BASH_VARIABLES:
        return node.text
    if isinstance(node, Simple):
        text = " ".join(word.text for word in node.words)
        # Sending the error away is how a portable script tries whether it has `pipefail`.
        is_probe = text.startswith("set ") and node.redirections
        for name, use in _BASH_USES.items():
            if use.match(text) and not is_probe:
                return name
    return bash_only_name(node)


def _in_python(code: Code) -> Finding | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code.text.removeprefix("\ufeff"))
    except SyntaxError as error:
        if "f-string" not in error.msg and not _NEWER_PYTHON.search(error.text or ""):
            return _syntax_error(code, error.lineno, error.msg)
    except (RecursionError, MemoryError):
        pass  # It is nested too deeply to judge.
    return None


@lru_cache(maxsize=64)
def _in_node(code: Code) -> Finding | None:
    complaint = _complaint(("node", "--check", code.file))
    found = re.search(r":(\d+)\n.*?^SyntaxError: ([^\n]+)", complaint, re.DOTALL | re.MULTILINE)
    return _syntax_error(code, found[1], found[2]) if found else None
