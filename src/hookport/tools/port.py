"""`hookport port`: configured hooks as a policy file, and their removal once that is installed.

Both steps only plan. Nothing is written until the result's `edits` are applied.
"""

from __future__ import annotations

import json
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from hookport import hosts
from hookport.config import ConfiguredPolicy, Problem
from hookport.config.edits import Edits, remove_handlers
from hookport.config.hook_file import Entry
from hookport.errors import HookportError
from hookport.install.entries import installed_by
from hookport.install.status import obstacles_to_removal
from hookport.policy.loading import load_policy
from hookport.policy.rule import known_spec
from hookport.policy.script import ScriptRule
from hookport.tools.check import rules as rule_checks
from hookport.tools.targets import Target
from hookport.tools.text import counted, one_line

_PROJECT_SCOPES = ("project", "local")

_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASS[WP]|CREDENTIAL|AUTH|_PA(T|SS)$|DSN|WEBHOOK|HEADERS", re.IGNORECASE
)
_SECRET_URL = re.compile(r"://[^/]*@|://.*\?.*=")
_LINE_LENGTH = 88


@dataclass
class Selection:
    """The hooks that a port is about."""

    host: str
    project: Path
    # Each hook that a policy can wrap. A line from the command line has no entry.
    rules: dict[ScriptRule, Entry | None] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)  # What the files of those hooks set.
    left: list[str] = field(default_factory=list)  # Each hook that stays where it is, and why.
    notes: list[str] = field(default_factory=list)


@dataclass
class Port:
    """What one step of a port would change, and what the user should know about it."""

    edits: Edits
    left: list[str]
    notes: list[str]
    source: str = ""  # The policy file.
    faults: list[Problem] = field(default_factory=list)  # What `check` finds in the ported hooks.
    install_commands: list[str] = field(default_factory=list)  # To run before removing the hooks.
    can_remove: bool = False  # Whether any of the hooks is in a file that `remove_ported` edits.


def select_hooks(
    target: Target, host: str, project: Path, scope: str | None = None, event: str | None = None
) -> Selection:
    """Find the hooks to port.

    Args:
        target: Where the hooks are. It must not be a policy.
        host: The name of the agent that they were written for.
        project: The project's root.
        scope: Which of the configured hooks. The default is the project's shared and local ones.
        event: The event that a command is for. Other targets say so themselves.
    """
    selection = Selection(host, project)
    if target.kind == "command":
        if not event:
            raise HookportError("--command needs --event")
        policy_of_command = target.load(host, project)
        for rule in policy_of_command.rules(known_spec(event).name):
            assert isinstance(rule, ScriptRule)
            selection.rules[rule] = None
        return selection
    if target.kind == "policy":
        raise HookportError(f"{target} is a policy already")
    policy = target.load(host, project)
    assert isinstance(policy, ConfiguredPolicy)
    scopes = (scope,) if scope else _PROJECT_SCOPES
    _select_entries(selection, policy, None if target.value else scopes)
    return selection


def _select_entries(
    selection: Selection, policy: ConfiguredPolicy, scopes: tuple[str, ...] | None
) -> None:
    """With `scopes` None, the hooks of every scope are wanted."""
    entries = policy.entries()
    scope_of_file = {str(entry.source.path): entry.source.scope for entry in entries}
    for problem in policy.problems:
        if scopes is None or scope_of_file.get(problem.file) in (None, *scopes):
            selection.left.append(str(problem))
    unwanted: Counter[str] = Counter()
    for entry, rule in entries.items():
        if rule is None or installed_by(entry.raw):
            continue
        if scopes is not None and entry.source.scope not in scopes:
            unwanted[entry.source.scope] += 1
        elif not isinstance(rule, ScriptRule):
            selection.left.append(f"{entry.place}: {rule.name} is not a command")
        elif why := rule.dead_end():
            selection.left.append(f"{entry.place}: {why}")
        else:
            selection.rules[rule] = entry
    for scope, number in unwanted.items():
        selection.notes.append(f"not asked for: {counted(number, f'{scope} hook')}")
    # The variables of another file may be someone's private ones.
    ported_from = {entry.source for entry in selection.rules.values() if entry}
    for file in policy.files():
        if file.source in ported_from:
            selection.env |= {name: str(value) for name, value in file.settings.env.items()}


def write_policy(selection: Selection, out: Path, force: bool = False) -> Port:
    """Plan a policy file that wraps each selected hook.

    Args:
        selection: The hooks.
        out: The file's absolute path.
        force: Whether to replace a different file that is there.
    """
    port = Port(Edits(), list(selection.left), list(selection.notes))
    if not selection.rules:
        return port
    secrets = [name for name, value in selection.env.items() if _is_secret(name, value)]
    if secrets:
        port.notes.append(f"left in the settings, as they look secret: {', '.join(secrets)}")
    env = {name: value for name, value in selection.env.items() if name not in secrets}
    comments = {rule: _origin(entry) for rule, entry in selection.rules.items()}
    port.source = _source_of(comments, env, selection.host, selection.project)
    if port.edits.read(out) not in (None, port.source.encode()) and not force:
        name = _short(out, selection.project)
        raise HookportError(f"{name} exists; give another --out, or --force to replace it")
    port.edits.write(out, port.source)
    port.faults = list(rule_checks.findings(list(selection.rules)))
    if port.faults:
        port.notes.append("the policy has the same faults: fix them above, then port with --force")
    files = {entry.source.path.resolve() for entry in selection.rules.values() if entry}
    port.can_remove = not files.isdisjoint(_scopes_by_file(selection))
    scopes = _scopes_to_install(selection)
    if set(_PROJECT_SCOPES) <= set(scopes):
        port.notes.append("it holds your private local hooks too; --scope ports them apart")
    port.install_commands = [_install_command(selection, out, scope) for scope in scopes]
    return port


def _origin(entry: Entry | None) -> str:
    """The comment above a hook's `wrap`."""
    if entry is None:
        return "From the command line"
    file = entry.source.path
    origin = entry.source.plugin_id or f"{file.parent.name}/{file.name}"
    about = entry.raw.get("description") or entry.raw.get("statusMessage")
    return f"From {origin}: {about}" if about else f"From {origin}"


def _scopes_to_install(selection: Selection) -> list[str]:
    """The scopes that the hooks have now, however their file was named on the command line."""
    scope_of = _scopes_by_file(selection)
    sources = {entry.source for entry in selection.rules.values() if entry}
    used = {scope_of.get(source.path.resolve(), source.scope) for source in sources}
    scopes = hosts.get(selection.host).installer.scopes
    return [scope for scope in scopes if scope in used] or [scopes[0]]


def _scopes_by_file(selection: Selection) -> dict[Path, str]:
    """In the home folder the project's file is the user's too, and it counts as the user's."""
    layout = hosts.get(selection.host).layout
    return {layout.hooks_file(scope, selection.project).resolve(): scope for scope in layout.scopes}


def _install_command(selection: Selection, out: Path, scope: str) -> str:
    host = hosts.get(selection.host)
    words = ["hookport", "install", _short(out, selection.project)]
    if host.name != hosts.DEFAULT:
        words += ["--host", host.name]
    if len(host.installer.ways) > 1:
        words += ["--via", "mod"]
    return shlex.join([*words, "--scope", scope])


def remove_ported(selection: Selection, out: Path) -> Port:
    """Plan to take out of the settings each selected hook that the policy now runs.

    Args:
        selection: The hooks.
        out: The policy file's absolute path.

    Raises:
        HookportError: If the policy would not stand in for them, even in a session that is open.
    """
    name = _short(out, selection.project)
    if not out.exists():
        raise HookportError(f"{name} does not exist; port and install it before --remove")
    port = Port(Edits(), list(selection.left), list(selection.notes))
    wraps = (rule for rule in load_policy(str(out)).rules() if isinstance(rule, ScriptRule))
    wrapped = {_signature(rule, selection.project) for rule in wraps}
    scope_of = _scopes_by_file(selection)
    removable: dict[Path, list[Entry]] = defaultdict(list)
    for rule, entry in selection.rules.items():
        if entry is None:
            continue
        if entry.source.path.resolve() not in scope_of:
            port.left.append(f"{entry.place}: not in a settings file here; turn it off yourself")
        elif _signature(rule, selection.project) not in wrapped:
            port.left.append(f"{entry.place}: {name} has no wrap that is the same")
        else:
            removable[entry.source.path].append(entry)
    for file, entries in removable.items():
        _require_in_force(selection, out, scope_of[file.resolve()])
        _back_up(file, port.edits)
        _take_out(file, entries, port.edits)
    return port


def _signature(rule: ScriptRule, project: Path) -> tuple[object, ...]:
    """Equal for two rules that run the same command on the same events, in the same way."""
    return (rule.spec.name, rule.command, *_options_of(rule, project).items())


def _require_in_force(selection: Selection, out: Path, scope: str) -> None:
    if obstacles := obstacles_to_removal(selection.host, scope, selection.project, str(out)):
        raise HookportError(
            f"nothing was removed, since the {scope} settings would be left unguarded: "
            f"{'; '.join(obstacles)}. To install the policy there, run "
            f"`{_install_command(selection, out, scope)}`"
        )


def _back_up(file: Path, edits: Edits) -> None:
    """The copy is private and ignored by git, because the settings may hold secrets."""
    candidates = (file.with_name(f"{file.name}.bak{number or ''}") for number in count())
    backup = next(path for path in candidates if not path.exists())
    edits.write(backup, edits.read(file), mode=0o600)
    edits.ignore(backup)


def _take_out(file: Path, entries: list[Entry], edits: Edits) -> None:
    """One pass over the file. Its events are under `hooks`, or for some hosts at the top level."""
    unwanted = set()
    for entry in entries:
        event = entry.keys[1] if entry.keys[0] == "hooks" else entry.keys[0]
        unwanted.add(json.dumps([event, entry.matcher, entry.raw]))

    def is_unwanted(event: str, matcher: Any, handler: Any) -> bool:
        return json.dumps([event, matcher, handler]) in unwanted

    with edits.json(file) as document:
        remove_handlers(document.get("hooks"), is_unwanted)
        if any(entry.keys[0] != "hooks" for entry in entries):
            remove_handlers(document, is_unwanted)


def _short(path: Path, project: Path) -> str:
    return str(path.relative_to(project) if path.is_relative_to(project) else path)


def _is_secret(variable: str, value: str) -> bool:
    """Whether a variable's name or value suggests that it should stay out of a shared file."""
    return bool(_SECRET_NAME.search(variable) or _SECRET_URL.search(value))


def _options_of(rule: ScriptRule, project: Path) -> dict[str, object]:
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


def _source_of(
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
        for name, value in _options_of(rule, project).items():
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
