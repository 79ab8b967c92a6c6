"""Hooks that take over the making of a worktree, and then cannot say where it is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import commands_in
from hookport.shell.commands.command import Command
from hookport.tools.check.answers import NO_PATH_FIX
from hookport.tools.check.code import code_of
from hookport.tools.check.finding import Finding

_PRINT_NO_PATH = ": [ [[ cd chmod cp exit export ln mkdir mv read rm set sleep test touch true"


def findings(rules: Sequence[Rule]) -> Iterator[tuple[Rule, Finding]]:
    """One hook's path serves for all, so there is a finding only if no hook can give one."""
    makers = [rule for rule in rules if rule.spec.plain == "worktree_path"]
    if any(not (rule.background or rule.observe) and _may_print_a_path(rule) for rule in makers):
        return
    for rule in makers:
        event = rule.spec.name
        if rule.observe:
            what = f"a rule cannot only observe {event}: the host then makes no worktree itself"
            yield rule, Finding(what, "remove the rule, or let it make the worktree")
        elif rule.background:
            what = f"an async hook cannot work on {event}: the host needs the path that it prints"
            yield rule, Finding(what, 'remove "async", so that the host waits for it')
        if not _may_print_a_path(rule):
            what = f"this {event} hook prints no path, so no worktree can be made"
            yield rule, Finding(what, NO_PATH_FIX)


def _may_print_a_path(rule: Rule) -> bool:
    """False only for shell code whose every command is known not to."""
    pieces = code_of(rule) if isinstance(rule, ScriptRule) else []
    if not pieces or not all(code.is_shell for code in pieces):
        return True
    readings = [(code, commands_in(code.text)) for code in pieces]
    if not all(commands for _, commands in readings):
        return True  # Some of it could not be read.
    scripts = {code.name for code in pieces if code.file}
    for code, commands in readings:
        feeding_a_pipe = {id(command.piped_from) for command in commands}
        for command in commands:
            starts_script = any(word.rpartition("/")[2] in scripts for word in command[:2])
            is_captured = command.span and code.text[: command.span[0]].endswith("=$(")
            if starts_script or is_captured or id(command) in feeding_a_pipe:
                continue
            if not _prints_no_path(command):
                return True
    return False


def _prints_no_path(command: Command) -> bool:
    if command == ["exit", "2"]:
        return False  # It refuses on purpose, so it needs no path.
    if any(">" in one.operator and one.descriptor in ("", "1") for one in command.redirects):
        return True
    if command.name == "echo":
        # A sentence such as `Created $dir` is no path.
        first_word, space, _ = " ".join(command[1:]).partition(" ")
        return bool(space) and first_word.isalpha()
    return command.name in _PRINT_NO_PATH.split() or command.runs("git", "worktree", "add")
