"""`hookport port`."""

from __future__ import annotations

import shlex
from argparse import Namespace
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import count
from pathlib import Path

from hookport.cli.arguments import Commands
from hookport.cli.output import Output, shown
from hookport.cli.targets import one_target
from hookport.config import ConfiguredPolicy
from hookport.config.edits import Edits, remove_handlers
from hookport.config.hook_file import Entry
from hookport.config.sources import SCOPES, hooks_file
from hookport.errors import HookportError
from hookport.install.entries import installed_by
from hookport.install.status import obstacles_to_removal
from hookport.policy.loading import load_policy
from hookport.policy.rule import known_spec
from hookport.policy.script import ScriptRule
from hookport.tools.policy_source import is_secret, options_of, source_of
from hookport.tools.targets import Target
from hookport.tools.text import counted


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    does = "Write a target's hooks, or else the project's, as a policy file."
    port = commands.add("port", main, does, "--scope project --out guard.py")
    port.targets()
    port.add("--scope", "whose hooks (default: project and local)", choices=SCOPES)
    port.add("--out", "the file (default: hooks_policy.py)", metavar="FILE")
    port.add("--event", "the event that a --command is for")
    port.switch("--force", "overwrite the file")
    port.switch("--remove", "take the ported entries out of the settings, once it is installed")
    port.writes()


@dataclass
class Port:
    host: str
    project: Path
    rules: dict[ScriptRule, Entry | None] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    left: list[str] = field(default_factory=list)  # hooks that stay where they are, and why
    notes: list[str] = field(default_factory=list)

    def take(self, policy: ConfiguredPolicy, scopes: tuple[str, ...] | None) -> None:
        files = {str(entry.source.path): entry.source.scope for entry in policy.entries()}
        self.left += [
            shown(problem)
            for problem in policy.problems
            if scopes is None or files.get(problem.file, scopes[0]) in scopes
        ]
        elsewhere: list[str] = []
        for entry, rule in policy.entries().items():
            place = shown(entry.place)
            if rule is None or installed_by(entry.raw):
                continue
            if scopes is not None and entry.source.scope not in scopes:
                elsewhere.append(entry.source.scope)
            elif not isinstance(rule, ScriptRule):
                self.left.append(f"{place}: {rule.name} is not a command")
            elif why := rule.dead_end():
                self.left.append(f"{place}: {why}")
            else:
                self.rules[rule] = entry
        ported = {entry.source for entry in self.rules.values() if entry}
        for file in policy.files():
            if file.source in ported:
                self.env |= {name: str(value) for name, value in file.settings.env.items()}
        for scope in dict.fromkeys(elsewhere):
            self.notes.append(f"not asked for: {counted(elsewhere.count(scope), scope + ' hook')}")

    def source(self) -> str:
        """Of the settings' `env`, only what the ported files set: the rest is someone else's."""
        secrets = [name for name, value in self.env.items() if is_secret(name, value)]
        if secrets:
            self.notes.append(f"left in the settings, as they look secret: {', '.join(secrets)}")
        if {"local", "project"} <= set(self.scopes):
            self.notes.append("it holds your private local hooks too; --scope ports them apart")
        commented = [(rule, _comment(entry)) for rule, entry in self.rules.items()]
        kept = {name: value for name, value in self.env.items() if name not in secrets}
        return source_of(commented, kept, self.host, self.project)

    @property
    def scopes(self) -> list[str]:
        used = {entry.source.scope for entry in self.rules.values() if entry}
        return [scope for scope in SCOPES if scope in used]

    def remove(self, out: Path, edits: Edits) -> None:
        """Take out each entry that the policy, installed at the entry's scope, runs as it is."""
        wraps = [rule for rule in load_policy(str(out)).rules() if isinstance(rule, ScriptRule)]
        scope_of = {hooks_file(self.host, scope, self.project): scope for scope in SCOPES}
        require_in_force = cache(partial(self._require_in_force, out))
        for rule, entry in self.rules.items():
            if entry is None:
                continue
            place, scope = shown(rule.place), scope_of.get(entry.source.path)
            if scope is None:
                self.left.append(f"{place}: not in a settings file here; turn it off yourself")
                continue
            require_in_force(scope)
            if not any(self._same(rule, wrap) for wrap in wraps):
                self.left.append(f"{place}: {shown(out)} has no wrap that is the same")
            else:
                _take_out(entry, edits)

    def _require_in_force(self, out: Path, scope: str) -> None:
        """Raises unless the policy will run from this scope."""
        refusal = f"nothing was removed, since the {scope} settings would be left unguarded"
        if reasons := obstacles_to_removal(self.host, scope, self.project, str(out)):
            raise HookportError(f"{refusal}: {reasons[0]}")

    def install_line(self, out: Path, scope: str, via: str) -> str:
        way = f"--via {via}" if self.host == "claude" else f"--host {self.host}"
        return f"hookport install {shlex.quote(shown(out))} {way} --scope {scope}"

    def _same(self, *rules: ScriptRule) -> bool:
        one, other = ((r.spec, r.command, options_of(r, self.project)) for r in rules)
        return one == other


def _comment(entry: Entry | None) -> str:
    if entry is None:
        return "From the command line"
    about = entry.raw.get("description") or entry.raw.get("statusMessage")
    origin = entry.source.plugin_id or f"{entry.source.path.parent.name}/{entry.source.path.name}"
    return f"From {origin}" + (f": {about}" if about else "")


def _take_out(entry: Entry, edits: Edits) -> None:
    file = entry.source.path
    if file not in edits.changes():
        backups = (file.with_name(f"{file.name}.bak{n or ''}") for n in count())
        backup = next(path for path in backups if not path.exists())
        edits.write(backup, edits.read(file), mode=0o600)
        edits.ignore(backup)
    wrapped = entry.keys[0] == "hooks"
    unwanted = (entry.keys[1 if wrapped else 0], entry.matcher, entry.raw)
    with edits.json(file) as document:
        remove_handlers(document["hooks"] if wrapped else document, lambda *it: it == unwanted)


def _gather(target: Target, arguments: Namespace) -> Port:
    port = Port(arguments.host, Path.cwd())
    if target.kind == "policy":
        arguments.parser.error("that is a policy already")
    elif target.kind == "command":
        if not arguments.event:
            arguments.parser.error("--command needs --event")
        port.rules[ScriptRule(known_spec(arguments.event), target.value, "--command")] = None
    else:
        policy = target.load(port.host, port.project)
        assert isinstance(policy, ConfiguredPolicy)
        scopes = (arguments.scope,) if arguments.scope else ("project", "local")
        port.take(policy, None if target.value else scopes)
    return port


def main(arguments: Namespace) -> int:
    output, edits = Output(arguments.json), Edits()
    port = _gather(one_target(arguments), arguments)
    out = Path(arguments.out or "hooks_policy.py").absolute()
    if arguments.remove:
        if not out.exists():
            raise HookportError(f"{shown(out)} does not exist; port and install it before --remove")
        port.remove(out, edits)
    elif port.rules:
        source = port.source().encode()
        if edits.read(out) not in (None, source) and not arguments.force:
            raise HookportError(
                f"{shown(out)} exists; give another --out, or --force to replace it"
            )
        edits.write(out, source)
        if arguments.dry_run:
            output.line(source.decode())
    changes = output.apply(edits, arguments.dry_run)
    for text in port.left:
        output.line(f"stays where it is: {text}", "yellow")
    for text in port.notes:
        output.line(f"note: {text}")
    if not arguments.remove:
        output.line(f"{counted(len(port.rules), 'hook')} ported")
        for scope in (port.scopes or ["local"]) if port.rules else ():
            output.line(f"next: {port.install_line(out, scope, 'mod')}")
    output.json(ported=len(port.rules), changes=changes, left=port.left, notes=port.notes)
    return int(not (port.rules or arguments.remove))
