"""Code that its interpreter cannot read: a syntax error, or bash's syntax under a plain sh.

The interpreters are only asked to read the code. None of it is run.
"""

from __future__ import annotations

import ast
import os
import re
import subprocess
import warnings
from collections.abc import Iterator
from functools import lru_cache

from hookport.shell.syntax.survey import bash_only_name
from hookport.shell.syntax.tree import Expansion, Node, Simple, Word
from hookport.tools.check.code import Code
from hookport.tools.check.finding import Finding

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


def findings(code: Code) -> Iterator[Finding]:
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
