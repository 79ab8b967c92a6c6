"""Script rules as the source of a policy file."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from hookport.policy.script import ScriptRule
from hookport.tools.text import one_line

_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASS[WP]|CREDENTIAL|AUTH|_PA(T|SS)$|DSN|WEBHOOK|HEADERS", re.I
)
_SECRET_URL = re.compile(r"://[^/]*@|://.*\?.*=")
_LINE_LENGTH = 88


def is_secret(variable: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(variable) or _SECRET_URL.search(value))


def options_of(rule: ScriptRule, project: Path) -> dict[str, object]:
    """The arguments of `wrap` that make this rule, besides its event, command and `env`."""
    options: dict[str, object] = {
        "matcher": rule.matcher if rule.compiled_matcher else None,
        "when": rule.when,
        "timeout": rule.timeout and (int(rule.timeout) if rule.timeout % 1 == 0 else rule.timeout),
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
    for root, name in ((project, "${CLAUDE_PROJECT_DIR}"), (Path.home(), "~")):
        if path and Path(path).is_relative_to(root):
            return f"{name}/{Path(path).relative_to(root)}"
    return path


def source_of(
    rules: Iterable[tuple[ScriptRule, str]], env: dict[str, str], host: str, project: Path
) -> str:
    """Each rule comes with a comment. Every value is written as a literal."""
    rules = list(rules)
    names = sorted({"Policy", *(rule.spec.name for rule, _ in rules)})
    imports = f"from hookport import {', '.join(names)}"
    parts = [
        '"""Hooks ported by `hookport port`. After each rewrite, run `hookport diff`."""',
        *["import os"] * bool(env),
        imports if len(imports) <= _LINE_LENGTH else _wrapped("from hookport import (", names),
        f"policy = Policy({f'host={_literal(host)}' * (host != 'claude')})",
    ]
    if env:
        literals = ((_literal(name), _literal(value)) for name, value in env.items())
        pairs = [f"{name}: os.environ.get({name}, {value})" for name, value in literals]
        why = "# Defaults, so that the settings still have the last word.\n"
        parts.append(why + _wrapped("ENV = {", pairs, "}"))
    for rule, comment in rules:
        command = rule.command if isinstance(rule.command, str) else list(rule.command)
        arguments = [rule.spec.name, _literal(command)]
        arguments += [f"{name}={_literal(v)}" for name, v in options_of(rule, project).items()]
        call = _wrapped("policy.wrap(", arguments + ["env=ENV"] * bool(env))
        parts.append(f"# {one_line(comment, 200)}\n{call}")
    return "\n\n".join(parts) + "\n"


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if not isinstance(value, str):
        return repr(value)
    if len(lines := value.splitlines(keepends=True)) > 1 and len(value) > _LINE_LENGTH // 2:
        return "\n    ".join(map(_literal, lines))
    text = repr(value)
    return f'"{text[1:-1]}"' if '"' not in value else text


def _wrapped(opening: str, items: list[str], closing: str = ")") -> str:
    line = opening + ", ".join(items) + closing
    if len(line) <= _LINE_LENGTH and "\n" not in line:
        return line
    return opening + "\n" + "".join(f"    {item},\n" for item in items) + closing
