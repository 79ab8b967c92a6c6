"""Variables that do not exist, or that need quotes."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator

from tree_sitter import Node

from hookport.errors import HookportError
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import scripts_of
from hookport.shell.bash_grammar import new_deadline, parse
from hookport.shell.commands import read_commands
from hookport.tools.check.entries import Finding

_PROVIDED = re.compile(
    r"CLAUDE_(PROJECT_DIR|ENV_FILE|PID|CONFIG_DIR|EFFORT|CODE_\w+|PLUGIN_OPTION_\w+)"
)
# Often taken for the host's. With a default, any other name may be an option of the script's own.
_IMAGINED = r"CLAUDE_(?:TOOL_\w+|(?:CHANGED_)?FILES?(?:_PATHS?)?|USER_PROMPT)\b"
_LOOKUP = re.compile(
    rf"""(?:environ\.get\(|environ\[|getenv\(|process\.env[.[])["']?({_IMAGINED})"""
)
_IN_THE_PAYLOAD = {
    "TOOL_NAME": ".tool_name",
    "TOOL_INPUT": ".tool_input",
    "FILE": ".tool_input.file_path",
    "SESSION": ".session_id",
    "PROMPT": ".prompt",
}


def findings(rule: ScriptRule) -> Iterator[Finding]:
    lines = _shell_lines(rule)
    for line in lines:
        yield from _in_shell(rule, line, "")
    if not lines and (found := re.search(r"\$(CLAUDE_\w+)", rule.name)):
        what = f"with `args` there is no shell to expand {found[0]}"
        yield what, f"write ${{{found[1]}}}, which the host fills in"
    for path, text in scripts_of(rule).items():
        if path.suffix in (".sh", ".bash") or re.match(r"#!.*sh\b", text):
            yield from _in_shell(rule, text, f" in {path.name}")
        else:
            names = (name for name in _LOOKUP.findall(text) if not _exists(rule, name))
            yield from (_missing(name, f" in {path.name}") for name in names)


def _shell_lines(rule: ScriptRule) -> list[str]:
    """The command if it is one, and those that it gives to `sh -c`."""
    lines = [rule.command] if isinstance(rule.command, str) else []
    try:
        commands = read_commands(lines[0] if lines else shlex.join(rule.command), cwd=None)
    except HookportError:
        return lines
    inner = [line for command in commands for line in command.inner_lines]
    # Between double quotes it is the outer shell that expands, and that line is checked already.
    return lines + [line for line in inner if not lines or f"'{line}'" in lines[0]]


def _exists(rule: ScriptRule, name: str) -> bool:
    return name in rule.variables() or name in os.environ or bool(_PROVIDED.fullmatch(name))


def _missing(name: str, where: str) -> Finding:
    field = next((field for key, field in _IN_THE_PAYLOAD.items() if key in name), None)
    fix = f"read it from stdin: jq -r {field}" if field else "read the payload on stdin"
    fix = "use $CLAUDE_PROJECT_DIR outside a plugin" if "PLUGIN" in name else fix
    return f"the variable ${name}{where} does not exist, so it is empty", fix


def _in_shell(rule: ScriptRule, text: str, where: str) -> Iterator[Finding]:
    try:
        root = parse(text.encode(errors="replace"), new_deadline())
    except HookportError:
        return
    for node, quoted in _expansions(root):
        written = (node.text or b"").decode()
        found = re.fullmatch(rf"\$\{{?(CLAUDE_\w+)\}}?|\$\{{({_IMAGINED}):?-\}}", written)
        name = found and (found[1] or found[2])
        if not name or re.search(rf"\b{name}:?=|\b(read|for)\b.* {name}\b", text):
            continue
        splits = name == "CLAUDE_PROJECT_DIR" or " " in rule.variables().get(name, "")
        if not _exists(rule, name):
            yield _missing(name, where)
        elif splits and not (quoted or where):
            yield f"{written} is unquoted, so a path with a space breaks it", f'write "{written}"'


def _expansions(root: Node) -> Iterator[tuple[Node, bool]]:
    """Each `$NAME` or `${...}`, and whether it is safe from being split into words."""
    pending = [(root, False)]
    while pending:
        node, quoted = pending.pop()
        if node.type in ("simple_expansion", "expansion"):
            yield node, quoted
        if node.type in ("command_substitution", "case_item"):
            quoted = False
        quoted |= node.type in ("string", "variable_assignment", "heredoc_body", "case_statement")
        quoted |= node.type == "test_command" and node.children[0].type == "[["
        pending += [(child, quoted) for child in reversed(node.named_children)]
