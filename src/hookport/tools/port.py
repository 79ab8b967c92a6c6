"""`hookport port`: configured hooks as a policy file, and their removal once that is installed.

Both steps only plan. Nothing is written until the result's `edits` are applied.
"""

from __future__ import annotations

import json
import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from hookport import hosts
from hookport.config import ConfiguredPolicy, Problem
from hookport.config.edits import Edits, remove_handlers
from hookport.config.hook_file import ConfiguredHook
from hookport.config.json_file import read
from hookport.config.layout import Source, sources
from hookport.errors import HookportError
from hookport.install.entries import installed_by
from hookport.install.status import obstacles_to_removal
from hookport.policy.loading import load_policy
from hookport.policy.matcher import matches_everything
from hookport.policy.native_script import NativeScriptRule
from hookport.policy.rule import Rule, known_spec
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import text_of
from hookport.tools.check.entries import entry_group, hooks_further_up
from hookport.tools.check.report import Report, check_rules
from hookport.tools.targets import Target
from hookport.tools.text import counted, one_line

_PROJECT_SCOPES = ("project", "local")
# The keys of a handler that `wrap` has an argument for. Any other is named, and left as a comment.
_CARRIED_KEYS = (
    *("type", "command", "args", "shell", "if", "timeout", "onFailure"),
    *("async", "asyncRewake", "rewakeMessage"),
)
# What a plugin may hold besides hooks: its usual place, and its key in the manifest.
_PLUGIN_PARTS = {
    "skills": ("skills", "skills"),
    "commands": ("commands", "commands"),
    "agents": ("agents", "agents"),
    "MCP servers": (".mcp.json", "mcpServers"),
}
_PLUGIN_OPTION = re.compile(r"\$\{user_config\.|CLAUDE_PLUGIN_OPTION_")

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
    is_shared: bool = False  # Whether the policy is meant to be committed.
    # Each hook that a policy can wrap. A line from the command line has no entry.
    rules: dict[ScriptRule, ConfiguredHook | None] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)  # What the files of those hooks set.
    left: list[str] = field(default_factory=list)  # Each hook that stays where it is, and why.
    notes: list[str] = field(default_factory=list)
    # For each hook, the keys that it or its group has and a policy has no place for.
    extra_keys: dict[ConfiguredHook, dict[str, Any]] = field(default_factory=dict)

    @property
    def sources(self) -> list[Source]:
        """The files that the hooks come from."""
        return list(dict.fromkeys(entry.source for entry in self.rules.values() if entry))

    @property
    def needs_this_machine(self) -> bool:
        """Whether the policy has to name a folder that only this machine has."""
        return any(_is_outside(source.plugin_root, self.project) for source in self.sources)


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
    policy = target.load_as_written(host, project)
    assert isinstance(policy, ConfiguredPolicy)
    if host == hosts.DEFAULT:  # The file's place may have said that it is another agent's.
        selection.host = policy.host.name
    scopes = (scope,) if scope else _PROJECT_SCOPES
    if target.value:
        selection.is_shared = scope == "project"
    elif "project" in scopes:
        users_own = (entry for entry in policy.entries() if not installed_by(entry.raw))
        selection.is_shared = any(entry.source.scope == "project" for entry in users_own)
    _select_entries(selection, policy, None if target.value else scopes)
    _account_for_keys(selection, policy)
    selection.notes += _plugin_notes(selection)
    if not target.value:
        selection.left += map(str, hosts.get(host).layout.unread(project))
    if not target.value and "project" in scopes:
        selection.notes += map(str, hooks_further_up(host, project))
    return selection


def _select_entries(
    selection: Selection, policy: ConfiguredPolicy, scopes: tuple[str, ...] | None
) -> None:
    """With `scopes` None, the hooks of every scope are wanted."""
    in_force = policy.entries()
    entries = dict.fromkeys([*(one for file in policy.files() for one in file.entries), *in_force])
    scope_of_file = {str(entry.source.path): entry.source.scope for entry in entries}
    for problem in policy.problems:
        if scopes is None or scope_of_file.get(problem.file) in (None, *scopes):
            selection.left.append(str(problem))
    unwanted: Counter[str] = Counter()
    for entry in entries:
        if entry.handler is None or installed_by(entry.raw):
            continue  # An invalid entry is among the problems.
        rule = in_force.get(entry)
        if scopes is not None and entry.source.scope not in scopes:
            unwanted[entry.source.scope] += 1
        elif why := _why_it_stays(entry, rule, selection):
            selection.left.append(f"{entry.place}: {why}")
        else:
            assert isinstance(rule, ScriptRule)
            selection.rules[rule] = entry
    for scope, number in unwanted.items():
        selection.notes.append(f"not asked for: {counted(number, f'{scope} hook')}")


def _why_it_stays(entry: ConfiguredHook, rule: Rule | None, selection: Selection) -> str | None:
    if rule is None:
        return "a setting such as disableAllHooks has switched it off"
    if entry.handler and entry.handler.type != "command":
        return f"a hook of type {entry.handler.type} is not a command"
    if isinstance(rule, NativeScriptRule) and any(_is_secret(*pair) for pair in rule.env.items()):
        return "its env looks private, and a policy may be shared"
    if isinstance(rule, NativeScriptRule) and (missed := rule.hook.missed_events()):
        return f"a policy would not run it on {missed}"
    root = entry.source.plugin_root
    code = text_of(rule) if root and isinstance(rule, ScriptRule) else ""
    if root and _PLUGIN_OPTION.search(json.dumps(entry.raw) + code):
        return "it takes the plugin's options, which are private and reach only the plugin"
    if selection.is_shared and _is_outside(root, selection.project):
        return (
            "a shared policy cannot name its plugin's folder, which only this machine has; "
            "port it for yourself with --plugin, or copy the plugin into the project"
        )
    if _would_share_a_path(rule.name, entry.source, selection):
        return "a shared policy cannot name its path on this machine; port it with --scope local"
    return rule.dead_end()


def _would_share_a_path(text: str, source: Source, selection: Selection) -> bool:
    """Whether a text from a private file names a folder that teammates do not have."""
    has_path = any(f"{folder}/" in f"{text}/" for folder in (selection.project, Path.home()))
    return has_path and selection.is_shared and source.scope == "local"


def _is_outside(folder: Path | None, project: Path) -> bool:
    return folder is not None and not folder.is_relative_to(project)


def _account_for_keys(selection: Selection, policy: ConfiguredPolicy) -> None:
    """Take the `env` of the hooks' files, and name each key that the policy will not have."""
    settings = {file.source: file.settings for file in policy.files()}
    documents = {one: read(one.path, one.format.comments) for one in selection.sources}
    entries = [entry for entry in selection.rules.values() if entry]
    for entry in entries:
        selection.extra_keys[entry] = _extra_keys(entry, documents[entry.source])
    if names := dict.fromkeys(key for keys in selection.extra_keys.values() for key in keys):
        selection.notes.append(f"not carried over, except as comments: {', '.join(names)}")
    for source, document in documents.items():
        carried = {entry.keys[0] for entry in entries if entry.source == source}
        # The variables of a file that is not ported may be someone's private ones.
        if source in settings and source.format.has_settings:
            carried.add("env")
            _take_env(selection, source, settings[source].env)
        if source.written_for:
            carried.add("version")  # Copilot's files name the version of their format.
        if others := [key for key in document if key not in carried]:
            file = _short(source.path, selection.project)
            selection.notes.append(f"left in {file}, as they are not hooks: {', '.join(others)}")


def _take_env(selection: Selection, source: Source, env: Mapping[str, object]) -> None:
    private = []
    for name, value in env.items():
        if _is_secret(name, str(value)) or _would_share_a_path(str(value), source, selection):
            private.append(name)
        else:
            selection.env[name] = str(value)
    if private:
        file = _short(source.path, selection.project)
        selection.notes.append(f"left in {file}, as they look private: {', '.join(private)}")


def _extra_keys(entry: ConfiguredHook, document: dict[str, Any]) -> dict[str, Any]:
    group = entry_group(entry, document)
    uses_matcher = entry.spec.on or matches_everything(entry.matcher)
    carried = ("hooks", "matcher") if uses_matcher else ("hooks",)
    own = entry.source.written_for
    known = (*hosts.get(own).native_hook.handler_keys, "matcher") if own else _CARRIED_KEYS
    of_group = {f"the group's {key}": group[key] for key in group if key not in carried}
    return of_group | {key: entry.raw[key] for key in entry.raw if key not in known}


def _plugin_notes(selection: Selection) -> Iterator[str]:
    """`--remove` never edits a plugin, so the user has to choose between it and the policy."""
    plugins = {one.plugin_root: one for one in selection.sources if one.plugin_root}
    for root, source in plugins.items():
        note = f"while the plugin {source.plugin_id} is on, its ported hooks run twice"
        if parts := _parts_of_plugin(root):
            note += f"; turning it off also loses its {', '.join(parts)}"
            yield f"{note}, so take the hooks out of a copy of your own instead"
        else:
            yield f"{note}; turn it off once the policy is installed"
        if source.plugin_options:
            yield f"not carried over: the plugin's options {', '.join(source.plugin_options)}"
    for rule in selection.rules:
        if rule.plugin_data and not _data_folder(rule, selection):
            yield f"not carried over: the plugin's data, which is in {rule.plugin_data}"


def _parts_of_plugin(root: Path) -> list[str]:
    manifest = read(root / ".claude-plugin/plugin.json")
    parts = _PLUGIN_PARTS.items()
    return [name for name, (path, key) in parts if (root / path).exists() or key in manifest]


def _data_folder(rule: ScriptRule, selection: Selection) -> str | None:
    """The plugin's data folder, unless it could only be written as a path of this machine."""
    folder = _portable(rule.plugin_data, selection.project)
    return None if folder and os.path.isabs(folder) and not selection.needs_this_machine else folder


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
    port.source = _source_of(selection)
    if port.edits.read(out) not in (None, port.source.encode()) and not force:
        name = _short(out, selection.project)
        raise HookportError(f"{name} exists; give another --out, or --force to replace it")
    port.edits.write(out, port.source)
    if selection.needs_this_machine:
        port.notes.append("the policy names a plugin's folder on this machine, so it is private")
        if out.is_relative_to(selection.project):
            port.edits.ignore(out)
    port.faults, notes = Report.of(check_rules(list(selection.rules)))
    port.notes += [note.what for note in notes]
    if port.faults:
        port.notes.append("the policy has the same faults: fix them above, then port with --force")
    files = {source.path.resolve() for source in selection.sources}
    port.can_remove = not files.isdisjoint(_scopes_by_file(selection))
    scopes = _scopes_to_install(selection)
    if set(_PROJECT_SCOPES) <= set(scopes):
        port.notes.append("it holds your private local hooks too; --scope ports them apart")
    port.install_commands = [_install_command(selection, out, scope) for scope in scopes]
    return port


def _scopes_to_install(selection: Selection) -> list[str]:
    """The scopes that the hooks have now, however their file was named on the command line."""
    scope_of = _scopes_by_file(selection)
    used = {scope_of.get(source.path.resolve(), source.scope) for source in selection.sources}
    if selection.needs_this_machine:
        used.discard("project")
    scopes = hosts.get(selection.host).installer.scopes
    return [scope for scope in scopes if scope in used] or [scopes[0]]


def _scopes_by_file(selection: Selection) -> dict[Path, str]:
    """In the home folder the project's file is the user's too, and it counts as the user's."""
    host, project = hosts.get(selection.host), selection.project
    scopes = {host.layout.hooks_file(one, project).resolve(): one for one in host.layout.scopes}
    own = sources(host.name, project, own=True) if host.native_hook else []
    return {source.path.resolve(): source.scope for source in own} | scopes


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
    wrapped = {_signature(rule, selection) for rule in wraps}
    scope_of = _scopes_by_file(selection)
    removable: dict[Path, list[ConfiguredHook]] = defaultdict(list)
    for rule, entry in selection.rules.items():
        if entry is None:
            continue
        if entry.source.path.resolve() not in scope_of:
            port.left.append(f"{entry.place}: not in a settings file here; turn it off yourself")
        elif _signature(rule, selection) not in wrapped:
            port.left.append(f"{entry.place}: {name} has no wrap that is the same")
        else:
            removable[entry.source.path].append(entry)
    for file, wanted in removable.items():
        if not (entries := _that_move_no_other(wanted, port)):
            continue
        _require_in_force(selection, out, scope_of[file.resolve()])
        _back_up(file, port.edits)
        _take_out(file, entries, port.edits)
    return port


def _that_move_no_other(entries: list[ConfiguredHook], port: Port) -> list[ConfiguredHook]:
    """Where the host knows a hook by its position, one that moved up would silently be skipped."""
    source = entries[0].source
    if not source.format.known_by_position:
        return entries
    document, going = read(source.path), {entry.keys for entry in entries}
    safe = []
    for entry in entries:
        later = range(int(entry.keys[-1]), len(entry_group(entry, document)["hooks"]))
        if all((*entry.keys[:-1], index) in going for index in later):
            safe.append(entry)
        else:
            port.left.append(f"{entry.place}: the hook after it would move, and lose its review")
    return safe


def _signature(rule: ScriptRule, selection: Selection) -> tuple[object, ...]:
    """Equal for two rules that run the same command on the same events, in the same way."""
    return (_event_of(rule), rule.command, *_options_of(rule, selection).items())


def _event_of(rule: ScriptRule) -> str:
    """The first argument of `wrap`: the event's class, or its own agent's name for it."""
    name = rule.hook.event_name if isinstance(rule, NativeScriptRule) else None
    return _literal(name) if name else rule.spec.name


def _require_in_force(selection: Selection, out: Path, scope: str) -> None:
    if obstacles := obstacles_to_removal(selection.host, scope, selection.project, str(out)):
        why = f"the {scope} settings would be left unguarded"
        raise HookportError(f"nothing was removed, since {why}: {'; '.join(obstacles)}")


def _back_up(file: Path, edits: Edits) -> None:
    """The copy is private and ignored by git, because the settings may hold secrets."""
    candidates = (file.with_name(f"{file.name}.bak{number or ''}") for number in count())
    backup = next(path for path in candidates if not path.exists())
    edits.write(backup, edits.read(file), mode=0o600)
    edits.ignore(backup)


def _take_out(file: Path, entries: list[ConfiguredHook], edits: Edits) -> None:
    """One pass over the file. Its events are under `hooks`, or for some hosts at the top level."""
    unwanted = set()
    for entry in entries:
        event = entry.keys[1] if entry.keys[0] == "hooks" else entry.keys[0]
        unwanted.add(json.dumps([event, entry.matcher, entry.raw]))

    def is_unwanted(event: str, matcher: Any, handler: Any) -> bool:
        return json.dumps([event, matcher, handler]) in unwanted

    format = entries[0].source.format
    with edits.json(file, format.comments) as document:
        remove_handlers(document.get("hooks"), is_unwanted, format.known_by_position)
        if any(entry.keys[0] != "hooks" for entry in entries):
            remove_handlers(document, is_unwanted)


def _short(path: Path, project: Path) -> str:
    return str(path.relative_to(project) if path.is_relative_to(project) else path)


def _is_secret(variable: str, value: str) -> bool:
    """Whether a variable's name or value suggests that it should stay out of a shared file."""
    return bool(_SECRET_NAME.search(variable) or _SECRET_URL.search(value))


def _options_of(rule: ScriptRule, selection: Selection) -> dict[str, object]:
    """The arguments of `wrap` that make this rule, besides its event, command and `ENV`."""
    timeout = rule.timeout
    if timeout is not None and timeout == int(timeout):
        timeout = int(timeout)
    options: dict[str, object] = {
        "written_for": rule.written_for,
        "matcher": rule.matcher if rule.compiled_matcher else None,
        "when": rule.when,
        "timeout": timeout,
        "on_failure": rule.on_failure,
        "shell": "powershell" if rule.shell == "powershell" else None,
        "plugin_root": _portable(rule.plugin_root, selection.project),
        "plugin_data": _data_folder(rule, selection),
        "background": rule.background and not rule.rewake,
        "rewake": rule.rewake,
        "rewake_message": rule.rewake_message,
    }
    if isinstance(rule, NativeScriptRule):
        options |= {"matcher": rule.hook.matcher, "env": tuple(rule.env.items())}
        if timeout == rule.hook.seconds:
            del options["timeout"]
    return {name: value for name, value in options.items() if value}


def _portable(path: str | None, project: Path) -> str | None:
    """The path as it would also be right on a teammate's machine."""
    for root, name in ((project, "${CLAUDE_PROJECT_DIR}"), (Path.home(), "~")):
        if path and Path(path).is_relative_to(root):
            return f"{name}/{Path(path).relative_to(root)}"
    return path


def _source_of(selection: Selection) -> str:
    """A policy file with one `wrap` for each hook. Every value is written as a literal."""
    rules, env, host = selection.rules, selection.env, selection.host
    parts = ['"""Hooks ported by `hookport port`. After each rewrite, run `hookport diff`."""']
    if env:
        parts.append("import os")
    parts.append(_import_line(sorted({"Policy", *filter(str.isidentifier, map(_event_of, rules))})))
    is_plain = host == hosts.DEFAULT or any(rule.written_for for rule in rules)
    host_argument = "" if is_plain else f"host={_literal(host)}"
    parts.append(f"policy = Policy({host_argument})")
    if env:
        parts.append(_defaults(env))
    for rule, entry in rules.items():
        command = rule.command if isinstance(rule.command, str) else list(rule.command)
        arguments = [_event_of(rule), _literal(command)]
        for name, value in _options_of(rule, selection).items():
            arguments.append(f"{name}={_literal(value)}")
        if env:
            arguments.append("env=ENV")
        comments = [f"# {one_line(text, 200)}\n" for text in _comments(entry, selection)]
        parts.append("".join(comments) + _bracketed("policy.wrap(", arguments))
    return "\n\n".join(parts) + "\n"


def _comments(entry: ConfiguredHook | None, selection: Selection) -> Iterator[str]:
    """Where a hook comes from, and what it had there that `wrap` does not take."""
    if entry is None:
        yield "From the command line"
        return
    file = entry.source.path
    yield f"From {entry.source.plugin_id or f'{file.parent.name}/{file.name}'}"
    for key, value in selection.extra_keys[entry].items():
        text = json.dumps(value, ensure_ascii=False)
        # An object, such as an `env`, may hold a secret under any name.
        is_hidden = isinstance(value, dict | list) or _is_secret(key, text)
        yield f"It had {key}: {'...' if is_hidden else text}"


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
    if isinstance(value, tuple):  # These are the items of a dict.
        return f"{{{', '.join(f'{_literal(key)}: {_literal(text)}' for key, text in value)}}}"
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
