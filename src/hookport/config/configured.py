"""A host's configured hooks as a policy."""

from __future__ import annotations

import os
import re
import threading

from hookport import hosts
from hookport.config.hook_file import (
    CommandHandler,
    ConfiguredHook,
    FileReader,
    Handler,
    HookFile,
    HttpHandler,
)
from hookport.config.json_file import StrPath
from hookport.config.layout import Source, layout_of, sources, whose_hooks
from hookport.config.problem import Note, Problem
from hookport.config.record import Record
from hookport.policy.call import Call
from hookport.policy.failure import failure
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.policy.script import HttpRule, ScriptRule
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.host import Dialect
from hookport.protocol.table import TABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

Listing = tuple[list[Source], list[str]]  # the files, and the plugin folders


class ConfiguredPolicy(Policy):
    """A policy that looks at its files before every decision. Rules can be added to it too.

    `load`, `load_settings` and `load_plugin` make one.

    Args:
        host: The host whose format the files have, and in whose way their hooks are run.
        project: The project's folder, as scripts and path patterns see it.
        listing: Gives the files and the plugin folders to read, each time they are looked at.
        enable: Whether the settings decide which plugins run. If not, those listed run.
    """

    def __init__(
        self, host: str, project: str | None, listing: Callable[[], Listing], enable: bool = False
    ) -> None:
        super().__init__(host=host)
        self.project = project
        self.version = 0  # counts the changes to the files
        self._layout = layout_of(host)
        self._listing = listing
        self._settings_enable_plugins = enable
        self._lock = threading.Lock()
        self._reader = FileReader()
        self._listed: Listing | None = None
        self._entries: dict[ConfiguredHook, Rule | None] = {}
        self._files: list[HookFile] = []
        self._rules: list[Rule] = []
        self._problems: list[Problem] = []
        self._unreported: list[Problem] = []
        self._refresh()

    @property
    def problems(self) -> list[Problem]:
        """What is wrong with the files now. `decide` reports each once."""
        self._refresh()
        return self._problems

    @property
    def unreadable(self) -> list[Problem]:
        """The problems of files that have never been read, so that none of their hooks run."""
        self._refresh()
        with self._lock:
            return [error.problem for error in self._reader.never_read()]

    def files(self) -> list[HookFile]:
        """The settings files, plugins' apart. A later one's settings override an earlier one's."""
        self._refresh()
        return self._files

    def entries(self) -> dict[ConfiguredHook, Rule | None]:
        """Every handler in force, with its rule if it has one."""
        self._refresh()
        return self._entries

    def rules(self, event_name: str | None = None) -> Sequence[Rule]:
        """The files' rules, then those that were added: all, or those for one event."""
        self._refresh()
        configured = [rule for rule in self._rules if event_name in (None, rule.spec.name)]
        return [*configured, *super().rules(event_name)]

    def notices(self) -> list[Decision]:
        """The problems that have not been reported yet."""
        with self._lock:
            unreported, self._unreported = self._unreported, []
        return [*(failure(False, str(problem)) for problem in unreported), *super().notices()]

    def _refresh(self) -> None:
        with self._lock:
            listed = self._listing()
            if self._reader.refresh() or listed != self._listed:
                self._listed = listed
                self.version += 1
                self._rebuild(*listed)

    def _rebuild(self, listed: list[Source], plugin_folders: list[str]) -> None:
        reader = self._reader
        reader.start_pass()
        read = (reader.hook_file(one, self.dialect, _kind_of(one)) for one in listed)
        files = [file for file in read if file]
        self._files = sorted(files, key=lambda file: file.source.scope == "managed")
        in_force = self._in_force(files, plugin_folders)

        maker = RuleMaker(self.dialect, self.project, self._files)
        documents = {file.source: file.document for file in files}
        entries = {
            entry: maker.rule_for(entry)
            for file in in_force
            for entry in file.entries
            if not self._layout.is_disabled(entry.raw, documents)
        }
        rules = [each for rule in entries.values() if rule for each in rule.with_repeats()]
        for error in reader.never_read():
            if error.over_limit:
                rules += _refusals(error.problem)
        self._entries, self._rules = entries, rules

        problems = reader.problems + [p for file in in_force for p in self._problems_of(file)]
        problems += [error.problem for error in reader.errors()]
        reported = set(self._problems).difference(self._unreported)
        if self.host.native_hook:  # A note there is on a hook that its own agent still runs.
            reported.update(problem for problem in problems if isinstance(problem, Note))
        self._unreported = [problem for problem in problems if problem not in reported]
        self._problems = problems

    def _in_force(self, files: list[HookFile], plugin_folders: list[str]) -> list[HookFile]:
        """The files whose hooks run, the plugins' included."""
        layout, reader = self._layout, self._reader
        documents = {file.source: file.document for file in self._files}
        if self._settings_enable_plugins:
            plugins = layout.plugin_files(reader, documents, plugin_folders, self.project)
        else:
            read_plugin = layout_of(hosts.DEFAULT).read_plugin
            plugins = [file for folder in plugin_folders for file in read_plugin(reader, folder)]
        switches = layout.switches(documents, self.project)
        return [
            file
            for file in files + plugins
            if not any(switch.silences(file.source) for switch in switches)
        ]

    def _problems_of(self, file: HookFile) -> list[Problem]:
        """A mistake for which the host drops the file is given in the words that say so."""
        rejections = self._layout.rejections(file.source, file.document)
        paths = {problem.path for problem in rejections}
        return rejections + [problem for problem in file.problems if problem.path not in paths]


def _kind_of(source: Source) -> type[HookFile]:
    if not source.written_for:
        return HookFile
    from hookport.config.own_file import OwnHookFile  # `dispatch` has no use for it.

    return OwnHookFile


def _refusals(problem: Problem) -> list[Rule]:
    """The limit is hookport's, not the host's, and the file may hold guards."""
    name = f"every hook ({problem.what})"
    gating = [spec for spec in TABLE.values() if spec.gates]
    return [NotRun(spec, name, problem.file, on_failure="block") for spec in gating]


def _absolute(path: StrPath | None) -> str | None:
    return None if path is None else os.path.abspath(path)


def load(host: str = hosts.DEFAULT, project: StrPath | None = None) -> ConfiguredPolicy:
    """The hooks that are configured for a host, as a policy that follows their files.

    Args:
        host: The host's name. For a host that runs the hooks in its own files by itself, these
            are the user's Claude Code hooks, which it would otherwise lack.
        project: The folder where the session starts. A project's hooks are its author's code,
            so they are loaded only when it is named.
    """
    host, root = whose_hooks(host), _absolute(project)

    def listing() -> Listing:
        return sources(host, root), layout_of(host).plugin_folders(root)

    return ConfiguredPolicy(host, root, listing, enable=True)


def load_settings(
    file: StrPath, host: str = hosts.DEFAULT, project: StrPath | None = None
) -> ConfiguredPolicy:
    """The hooks of one settings file, as a policy that follows it.

    Args:
        file: The settings file.
        host: As for `load`. It gives the file's format, and the way its hooks are run.
        project: The project's folder. By default each event gives it.
    """
    host = whose_hooks(host)
    source = Source(os.path.abspath(file), "file", layout_of(host).format)
    return ConfiguredPolicy(host, _absolute(project), lambda: ([source], []))


def load_own(host: str, project: StrPath, file: StrPath | None = None) -> ConfiguredPolicy:
    """The hooks that were written for a host which has its own format: all, or those of a file."""
    root = os.path.abspath(project)
    if file is None:
        return ConfiguredPolicy(host, root, lambda: (sources(host, root, own=True), []))
    source = Source(os.path.abspath(file), "file", layout_of(host).format, written_for=host)
    return ConfiguredPolicy(host, root, lambda: ([source], []))


def load_plugin(
    folder: StrPath, host: str = hosts.DEFAULT, project: StrPath | None = None
) -> ConfiguredPolicy:
    """The hooks of one Claude Code plugin, as a policy that follows its files.

    Args:
        folder: The plugin's folder.
        host: As for `load`. It gives the way the hooks are run.
        project: The project's folder. By default each event gives it.
    """
    root = os.path.abspath(folder)
    return ConfiguredPolicy(whose_hooks(host), _absolute(project), lambda: ([], [root]))


_PLUGIN_OPTION = re.compile(r"\$\{user_config\.([^}]*)\}")
_EVENTS_WITHOUT_HTTP = ("SessionStart", "Setup")


class NotRun(Rule):
    """Stands where a hook cannot run, so that this is said, and counts as its failure."""

    fails_as_in_host = True
    why = ""

    def answer(self, event: Event, call: Call) -> Decision:
        cause = f"{self.name} at {self.place} was not run"
        return failure(self.blocks_on_failure, cause, self.why)


class RuleMaker(Record):
    """Makes the rules of one configuration."""

    dialect: Dialect
    project: str | None
    files: Sequence[HookFile]  # whose settings apply; a later file overrides an earlier one

    def rule_for(self, entry: ConfiguredHook) -> Rule | None:
        """An invalid entry has a rule only if it asked to fail closed."""
        handler = entry.handler
        if handler is None:
            return self._not_run(entry) if entry.fails_closed else None
        if entry.source.written_for:
            return self._own_script(entry, handler)
        if isinstance(handler, CommandHandler):
            return self._script(entry, handler)
        if isinstance(handler, HttpHandler):
            return self._request(entry, handler)
        return self._not_run(entry)

    def _options(self, entry: ConfiguredHook) -> dict[str, Any]:
        """What every kind of rule takes."""
        handler, project = entry.handler, entry.source.project
        return {
            "matcher": entry.matcher if entry.spec.on else None,
            "when": handler.when if handler else None,
            "timeout": handler.timeout if handler else None,
            "on_failure": handler.on_failure if handler else "block",
            "dialect": self.dialect,
            "project": str(project) if project else self.project,
        }

    def _not_run(self, entry: ConfiguredHook, why: str = "") -> NotRun:
        kind = entry.handler.type if entry.handler else "invalid"
        rule = NotRun(entry.spec, f"the {kind} hook", entry.place, **self._options(entry))
        rule.why = why
        return rule

    def _env(self, entry: ConfiguredHook) -> dict[str, str]:
        env = {name: str(text) for file in self.files for name, text in file.settings.env.items()}
        for name, text in entry.source.plugin_options.items():
            env["CLAUDE_PLUGIN_OPTION_" + re.sub(r"\W", "_", name).upper()] = text
        return env

    def _script(self, entry: ConfiguredHook, handler: CommandHandler) -> Rule:
        source, words = entry.source, handler.words
        if source.plugin_folder and (used := _PLUGIN_OPTION.findall(" ".join(words))):
            if handler.args is None:
                return self._not_run(entry, "${user_config.*} works only in a hook with `args`")
            if unset := [name for name in used if name not in source.plugin_options]:
                return self._not_run(entry, f"no settings file has the plugin's option {unset[0]}")
            options = source.plugin_options
            words = [_PLUGIN_OPTION.sub(lambda found: options[found[1]], word) for word in words]
        plugin_data = None
        if source.plugin_id:
            plugin_data = hosts.get(hosts.DEFAULT).plugin_data_folder(source.plugin_id)
        return ScriptRule(
            entry.spec,
            handler.command if handler.args is None else words,
            entry.place,
            shell=handler.shell,
            plugin_root=source.plugin_folder,
            plugin_data=plugin_data,
            env=self._env(entry),
            background=handler.background,
            rewake=handler.async_rewake,
            rewake_message=handler.rewake_message,
            **self._options(entry),
        )

    def _own_script(self, entry: ConfiguredHook, handler: Handler) -> Rule:
        """Of another agent's own hooks, only commands can be run."""
        from hookport.config.own_file import OwnHandler
        from hookport.policy.native_script import NativeScriptRule

        if not isinstance(handler, OwnHandler):
            return self._not_run(entry)
        host, event = hosts.get(entry.source.written_for), str(entry.keys[1])
        tested = host.native_hook(host, event, entry.matcher).matcher
        options = self._options(entry)
        options.update(matcher=tested, background=handler.background)
        return NativeScriptRule(
            host, event, handler.command, entry.place, env=handler.env, **options
        )

    def _request(self, entry: ConfiguredHook, handler: HttpHandler) -> Rule:
        if entry.spec.name in _EVENTS_WITHOUT_HTTP:
            return self._not_run(entry, f"{entry.spec.name} takes no http hooks")
        urls = self._allowed(entry, "allowed_http_hook_urls")
        if urls is not None and not any(_url_matches(pattern, handler.url) for pattern in urls):
            return self._not_run(entry, "its URL is not in allowedHttpHookUrls")
        variables = set(handler.allowed_env_vars)
        if (allowed := self._allowed(entry, "http_hook_allowed_env_vars")) is not None:
            variables.intersection_update(allowed)
        return HttpRule(
            entry.spec,
            handler.url,
            entry.place,
            headers=handler.headers,
            allowed_variables=variables,
            env=self._env(entry),
            plugin_root=entry.source.plugin_root,
            **self._options(entry),
        )

    def _allowed(self, entry: ConfiguredHook, setting: str) -> list[str] | None:
        """All that the files list under a setting, or None if none of them restricts the entry."""
        files = [file for file in self.files if getattr(file.settings, setting) is not None]
        scopes = {file.source.scope for file in files}
        # A user's list alone must not turn off a managed hook.
        if not files or (entry.source.scope == "managed" and "managed" not in scopes):
            return None
        return [item for file in files for item in getattr(file.settings, setting)]


def _url_matches(pattern: str, url: str) -> bool:
    """Only `*` is special in the pattern."""
    from fnmatch import fnmatchcase

    return fnmatchcase(url, re.sub(r"[?\[]", r"[\g<0>]", pattern))
