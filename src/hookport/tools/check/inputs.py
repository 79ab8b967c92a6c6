"""Code that looks for the event where it is not: in its arguments, or by opening `/dev/stdin`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from hookport.policy.script import ScriptRule
from hookport.policy.script_files import commands_in, commands_of
from hookport.shell.syntax.tree import Expansion, Function, Node
from hookport.tools.check.code import Code
from hookport.tools.check.finding import Finding

_NUMBERED_ARGUMENT = re.compile(r"\$[1-9]|\$\{[1-9](:?-)?\}")
_ALL_ARGUMENTS = ("$@", "$*", "${@}", "${*}")
_SETS_ARGUMENTS = re.compile(r"\bset +(--|[^-+\s])")
# A script that counts its arguments, or also reads stdin, may well do without any.
_DOES_WITHOUT = re.compile(r"\$#|\b(cat|jq|read|stdin)\b")
_OPENS_STDIN = re.compile(r"""\b(open|readFileSync|readFile)\(["']/dev/stdin""")


def findings(rule: ScriptRule, pieces: list[Code]) -> Iterator[Finding]:
    """What keeps the event from reaching a rule's pieces of code, or its reason from leaving."""
    for code in pieces:
        if argument := _missing_argument(rule, code):
            what = f"{argument} in {code.name} is empty: a hook is given no arguments"
            yield Finding(what, "read the payload on stdin, as in jq -r .tool_input.command")
        for device, fix in _devices_opened(rule, code):
            what = f"{code.name} opens {device}, which fails on Linux: a hook's streams are sockets"
            yield Finding(what, fix)


def _missing_argument(rule: ScriptRule, code: Code) -> str | None:
    if code.tree is None or _SETS_ARGUMENTS.search(code.text):
        return None
    is_own_line = code.text == rule.command
    if not (is_own_line or _needs_arguments_it_lacks(rule, code)):
        return None
    for expansion in _outside_functions(code.tree):
        # A script often ends with `main "$@"`, which needs no argument.
        is_all = is_own_line and expansion.text in _ALL_ARGUMENTS
        if is_all or _NUMBERED_ARGUMENT.fullmatch(expansion.text):
            return expansion.text
    return None


def _needs_arguments_it_lacks(rule: ScriptRule, code: Code) -> bool:
    if not (code.file and rule.spec.has_tool) or _DOES_WITHOUT.search(code.text):
        return False
    ends_a_command = any(os.path.basename(argv[-1]) == code.name for argv in commands_of(rule))
    return ends_a_command and "xargs" not in rule.name


def _outside_functions(node: Node) -> Iterator[Expansion]:
    if isinstance(node, Expansion):
        yield node
    if not isinstance(node, Function):
        for child in node.children():
            yield from _outside_functions(child)


def _devices_opened(rule: ScriptRule, code: Code) -> Iterator[tuple[str, str]]:
    """Each device that stands for one of the host's streams, with what to write for it."""
    # The line may give its script other streams than the host's.
    if code.text != rule.command and re.search("[|<>]", rule.name):
        return
    if not code.is_shell and _OPENS_STDIN.search(code.text):
        yield "/dev/stdin", "open the descriptor: write 0 for that name"
    for command in commands_in(code.text) if code.is_shell else ():
        targets = [redirect.target for redirect in command.redirects]
        inputs = [one.target for one in command.redirects if "<" in one.operator]
        has_other_input = command.piped_from or set(inputs) - {"/dev/stdin"}
        is_opened = inputs or (command.name in ("cat", "jq", "grep") and "/dev/stdin" in command)
        if is_opened and not has_other_input:
            yield "/dev/stdin", "leave it out, as a command reads stdin by itself"
        if "/dev/stderr" in targets:
            yield "/dev/stderr", "write >&2"
