"""Hook files and entries that the host accepts, and then does not run as their author meant."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any

from hookport import config, hosts
from hookport.config import ConfiguredPolicy, Problem
from hookport.config.hook_file import CommandHandler, ConfiguredHook
from hookport.config.json_file import read
from hookport.config.layout import file_faults, switched_off
from hookport.config.problem import Note
from hookport.install.entries import installed_by
from hookport.install.status import statuses
from hookport.limits import MIB
from hookport.policy.matcher import matches_everything
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import commands_in, commands_of, text_of
from hookport.protocol.host import Host
from hookport.protocol.table import TABLE
from hookport.session.project import root_of
from hookport.tools.check import Finding
from hookport.tools.check.code import Code, code_of
from hookport.tools.check.matchers import ToolMatcher, corrected_condition
from hookport.tools.targets import Target

CONDITION_KEY = '"if": '
# A command handler's keys, by their spelling in lower case and without underscores.
_COMMAND_KEYS = {key.lower(): key for key in CommandHandler.json_keys()}
# These events come outside a turn of the model, so there is no conversation to ask it about.
_WITHOUT_CONVERSATION = """
    ConfigChange CwdChanged Elicitation ElicitationResult FileChanged InstructionsLoaded
    MessageDisplay Notification PostCompact PostModelSwitch PreCompact PreModelSwitch SessionEnd
    SessionStart Setup StopFailure SubagentStart WorktreeCreate WorktreeRemove
"""
UNREAD_IN_AGENTS_FOLDER = (
    *("hooks.json", "hooks.local.json", "config.json"),
    *("hooks/hooks.json", "hooks/settings.json", "hooks/config.json"),
)
UNREAD_IN_PLUGIN = ("hooks.json", ".claude-plugin/hooks.json", ".claude-plugin/hooks/hooks.json")
UNSUPPORTED_EVENTS = {
    "prompt": _WITHOUT_CONVERSATION.split(),
    "agent": [*_WITHOUT_CONVERSATION.split(), "PermissionRequest"],
    "http": ["SessionStart", "Setup"],
    "mcp_tool": ["SessionStart", "Setup"],
}

_CALLS_RUN_HOOK = re.compile(r"^[^#\n]*\brun_hook\(", re.MULTILINE)
_CHOOSES_TO_CONTINUE = re.compile(r"""(--on-failure[ =]|Policy\((on_failure=)?)["']?continue""")
_REFUSES_IN_THE_SHELL = re.compile(r"\|\|.*\bexit 2\b")


def findings(policy: ConfiguredPolicy) -> Iterator[Problem]:
    """What is wrong with the files of a configured policy, and with each entry in them."""
    entries = policy.entries()
    by_place = {entry.place: entry for entry in entries}
    for problem in policy.problems:
        entry = by_place.get(problem.place)
        is_claudes = entry and not entry.source.written_for
        yield _with_better_advice(problem, entry, policy) if entry and is_claudes else problem
    for file in policy.files():
        if file.source.written_for and file.entries:
            yield from file_faults(file.source.written_for, file.source.path)
    for entry in entries:
        if entry.source.written_for:
            continue  # What follows is true of Claude Code's keys.
        found = [*_ignored_keys(entry), *_unfit_for_event(entry, policy.host)]
        found += _path_of_this_checkout(entry)
        yield from (finding.at(entry.place) for finding in found)


def unread_files(policy: ConfiguredPolicy, target: Target, project: Path) -> Iterator[Problem]:
    """Files with hooks in them, in places where people expect the host to look."""
    if policy.host.native_hook:
        return  # The places below are where people look for Claude Code's files.
    layout, named = policy.host.layout, Path(os.path.abspath(target.value))
    folders = [layout.folder(scope, project) for scope in layout.scopes]
    # A plugin's author checks it in its own repository, where it is not turned on.
    plugins = [root for root in (project, *folders) if (root / ".claude-plugin").is_dir()]
    plugins += [named] if target.kind == "plugin" else layout.plugin_folders(project)

    right_files: dict[Path, Path] = {}
    for folder in folders:
        for name in UNREAD_IN_AGENTS_FOLDER:
            right_files[folder / name] = folder / layout.file_names["project"]
    for root in plugins:
        for name in UNREAD_IN_PLUGIN:
            right_files[root / name] = root / "hooks/hooks.json"

    # A plugin's manifest may name any file. A file that only the user has named is still unread.
    policies = [config.load_plugin(root) for root in plugins]
    policies += [] if target.kind == "settings" else [policy]
    are_read = {entry.source.path for one in policies for entry in one.entries()}
    are_read.update(source.path for source in layout.sources(project))
    for file, right_file in right_files.items():
        is_wanted = not target.value or file.is_relative_to(named)
        if is_wanted and file not in are_read and _mentions_an_event(file):
            what = f"{policy.host.title} never reads this file, so its hooks do not run"
            place = str(right_file).removeprefix(f"{project}/")
            yield Problem(str(file), "", what, f'move them under "hooks" in {place}')


def _mentions_an_event(file: Path) -> bool:
    """The file need not be valid, since nothing has ever complained about it."""
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return False
    with file.open("rb") as stream:
        text = stream.read(MIB).decode(errors="replace").replace("\0", "").replace("_", "").lower()
    return any(f'"{name.lower()}"' in text for name in TABLE)


def _with_better_advice(
    problem: Problem, entry: ConfiguredHook, policy: ConfiguredPolicy
) -> Problem:
    """For a matcher such as `Edit(*.py)` or a condition such as `bash(ls)`, say what to write."""
    condition = corrected_condition(str(entry.raw.get("if", "")))
    if condition and "take a pattern" in problem.what:
        return problem.replace(fix=f"write {CONDITION_KEY}{json.dumps(condition)}")
    if entry.spec.has_tool and "regular expression" in problem.what:
        # An entry does not keep a matcher that is invalid, so it is read from its group.
        text = entry_group(entry, read(entry.source.path, entry.source.format.comments))["matcher"]
        matcher = ToolMatcher(entry.spec, text, policy.dialect.matchers_ignore_case, CONDITION_KEY)
        if fixes := [finding.fix for finding in matcher.findings()]:
            return problem.replace(fix="; ".join(fixes))
    return problem


def entry_group(entry: ConfiguredHook, document: dict[str, Any]) -> dict[str, Any]:
    """The object in a file's document that holds an entry's matcher and its `hooks` list."""
    part: Any = document
    if entry.keys[-2] != "hooks":
        return {}  # The handler stands right under its event.
    for key in entry.keys[:-2]:
        part = part[key]
    return dict(part)


def _ignored_keys(entry: ConfiguredHook) -> Iterator[Finding]:
    if not (entry.spec.on or matches_everything(entry.matcher) or entry.matcher == ".*"):
        what = f"{entry.spec.name} ignores the matcher {entry.matcher!r}, so this always runs"
        yield Finding(what, "remove the matcher, and test in the script")
    if not isinstance(entry.handler, CommandHandler):
        return
    for key in entry.raw:
        if key == "matcher":
            yield Finding("a matcher inside a handler is ignored", 'put it beside "hooks"')
        close = get_close_matches(key.lower().replace("_", ""), _COMMAND_KEYS, n=1, cutoff=0.85)
        if close and _COMMAND_KEYS[close[0]] not in entry.raw:
            yield Finding(f"the key {key} is ignored", f'write "{_COMMAND_KEYS[close[0]]}"')


def _path_of_this_checkout(entry: ConfiguredHook) -> Iterator[Finding]:
    source, variable = entry.source, "CLAUDE_PROJECT_DIR"
    root = source.project if source.scope == "project" else None
    if source.plugin_root:
        root, variable = source.plugin_root, "CLAUDE_PLUGIN_ROOT"
    words = entry.handler.words if isinstance(entry.handler, CommandHandler) else []
    if root and not installed_by(entry.raw) and f"{root}/" in " ".join(words):
        what = f"the file is shared, and {root} is a path of this machine"
        yield Finding(what, f'write "${{{variable}}}" for it', is_note=True)


def hooks_further_up(host: str, folder: Path) -> Iterator[Note]:
    """A command acts on a session that starts in its folder, which may not be what was meant."""
    layout, root = hosts.get(host).layout, Path(root_of(folder))
    file = layout.hooks_file("project", root)
    if root != folder and not layout.folder("project", folder).is_dir() and file.is_file():
        what = "this is a subfolder, so the hooks in the project's root may be left out"
        yield Note(str(file), "", what, f"run this in {root}")


def _unfit_for_event(entry: ConfiguredHook, host: Host) -> Iterator[Finding]:
    event = entry.spec.name
    if host.effects(entry.spec) is None:
        yield Finding(f"{host.name} never raises {event}", "use another event")
    elif entry.handler and event in UNSUPPORTED_EVENTS.get(entry.handler.type, ()):
        if entry.handler.type == "mcp_tool" and entry.matcher in ("clear", "compact"):
            return  # The servers are connected by then.
        what = f"a handler of type {entry.handler.type} cannot work on {event}"
        fix = 'use a handler of "type": "command"'
        if entry.handler.type in ("prompt", "agent") and entry.spec.plain == "context":
            fix += ", which prints the text that the model should see"
        yield Finding(what, fix)


def handwritten_policy(rule: ScriptRule) -> Iterator[Finding]:
    """A policy refuses when it breaks, but only the host can refuse for a process that is gone."""
    if not rule.spec.gates or rule.background or rule.on_failure or not _runs_a_policy(rule):
        return
    text = text_of(rule)
    if not (_CHOOSES_TO_CONTINUE.search(text) or _REFUSES_IN_THE_SHELL.search(text)):
        what = "if this guard is killed or cannot start, the action goes ahead"
        yield Finding(what, 'add "onFailure": "block" beside "command"')


def _runs_a_policy(rule: ScriptRule) -> bool:
    pieces = code_of(rule)
    commands = commands_of(rule)
    for code in pieces:
        if code.is_shell and code.file:
            commands += commands_in(code.text)
    return any(map(_is_hookport_run, commands)) or any(map(_calls_run_hook, pieces))


def _is_hookport_run(words: list[str]) -> bool:
    """Whether by its own name, or behind another as in `python -m hookport run`."""
    names = map(os.path.basename, words)
    return words[:1] != ["echo"] and ("hookport", "run") in pairwise(names)


def _calls_run_hook(code: Code) -> bool:
    uses_hookport = code.language == "python" and "hookport" in code.text
    return uses_hookport and bool(_CALLS_RUN_HOOK.search(code.text))


def installed(host: str, project: Path) -> Iterator[Problem]:
    """The problems of every installation in the host, for a session started in `project`."""
    found = statuses(host, project)
    for status in found:
        yield from status.obstacles
        yield from status.remarks
    configured = config.load(host, project)
    for scope in {file.source.scope for file in configured.files() if file.entries}:
        yield from switched_off(host, project, scope)
    needs_bridge = "command" not in hosts.get(host).installer.ways
    if needs_bridge and configured.entries() and not found:
        what = f"{host} has hooks, but no bridge to run them"
        yield Problem(str(project), "", what, f"run `hookport install --host {host}`")
