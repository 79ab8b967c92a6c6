"""Script rules as the source of a policy file, which is what `port` writes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from hookport import hosts
from hookport.policy.script import ScriptRule
from hookport.tools.text import one_line

_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASS[WP]|CREDENTIAL|AUTH|_PA(T|SS)$|DSN|WEBHOOK|HEADERS", re.IGNORECASE
)
_SECRET_URL = re.compile(r"://[^/]*@|://.*\?.*=")
_LINE_LENGTH = 88


def is_secret(variable: str, value: str) -> bool:
    """Whether a variable's name or value suggests that it should stay out of a shared file."""
    return bool(_SECRET_NAME.search(variable) or _SECRET_URL.search(value))


def options_of(rule: ScriptRule, project: Path) -> dict[str, object]:
    """The arguments of `wrap` that make this rule, besides its event, command and `env`."""
    timeout = rule.timeout
    if timeout is not None and timeout == int(timeout):
        timeout = int(timeout)
    options: dict[str, object] = {
        "matcher": rule.matcher if rule.compiled_matcher else None,
        "when": rule.when,
        "timeout": timeout,
        "on_failure": rule.on_failure,
        "shell": "powershell" if rule.shell == "powershell" else None,
        "plugin_root": _portable(rule.plugin_root, project),
        "plugin_data": _portable(rule.plugin_data, project),
        "background": rule.background and not rule.rewake,
        "rewake": rule.rewake,
        "rewake_message": rule.rewake_message,
    }
    return {name: value for name, value in options.items() if value}


def _portable(path: str | None, project: Path) -> str | None:
    """The path as it would also be right on a teammate's machine."""
    for root, name in ((project, "${CLAUDE_PROJECT_DIR}"), (Path.home(), "~")):
        if path and Path(path).is_relative_to(root):
            return f"{name}/{Path(path).relative_to(root)}"
    return path


def source_of(
    rules: Mapping[ScriptRule, str], env: Mapping[str, str], host: str, project: Path
) -> str:
    """A policy file with one `wrap` for each rule. Every value is written as a literal.

    Args:
        rules: Each rule, with the comment to put above it.
        env: Defaults for the variables that the scripts are given.
        host: The host whose way of running hooks the policy keeps.
        project: Paths inside this folder are written relative to it.
    """
    parts = ['"""Hooks ported by `hookport port`. After each rewrite, run `hookport diff`."""']
    if env:
        parts.append("import os")
    parts.append(_import_line(sorted({"Policy", *(rule.spec.name for rule in rules)})))
    host_argument = "" if host == hosts.DEFAULT else f"host={_literal(host)}"
    parts.append(f"policy = Policy({host_argument})")
    if env:
        parts.append(_defaults(env))
    for rule, comment in rules.items():
        command = rule.command if isinstance(rule.command, str) else list(rule.command)
        arguments = [rule.spec.name, _literal(command)]
        for name, value in options_of(rule, project).items():
            arguments.append(f"{name}={_literal(value)}")
        if env:
            arguments.append("env=ENV")
        parts.append(f"# {one_line(comment, 200)}\n{_bracketed('policy.wrap(', arguments)}")
    return "\n\n".join(parts) + "\n"


def _import_line(names: list[str]) -> str:
    line = f"from hookport import {', '.join(names)}"
    return line if len(line) <= _LINE_LENGTH else _bracketed("from hookport import (", names)


def _defaults(env: Mapping[str, str]) -> str:
    items = [
        f"{_literal(name)}: os.environ.get({_literal(name)}, {_literal(value)})"
        for name, value in env.items()
    ]
    comment = "# Defaults, so that the settings still have the last word.\n"
    return comment + _bracketed("ENV = {", items, "}")


def _literal(value: object) -> str:
    """Python source for a value. A long text of several lines is written one line at a time."""
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if not isinstance(value, str):
        return repr(value)
    lines = value.splitlines(keepends=True)
    if len(lines) > 1 and len(value) > _LINE_LENGTH // 2:
        return "\n    ".join(map(_literal, lines))
    text = repr(value)
    return text if '"' in value else f'"{text[1:-1]}"'


def _bracketed(opening: str, items: list[str], closing: str = ")") -> str:
    """The items on one line if they fit, and otherwise one on each."""
    line = opening + ", ".join(items) + closing
    if len(line) <= _LINE_LENGTH and "\n" not in line:
        return line
    return opening + "\n" + "".join(f"    {item},\n" for item in items) + closing
