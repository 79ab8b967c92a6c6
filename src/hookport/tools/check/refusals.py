"""Answers that the code alone shows to be of no use. Others show only on a fixture.

These are refusals with no effect or no reason, and WorktreeCreate hooks that give no path.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence

from hookport.codecs.command import CommandRun, read
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import SCRIPT_SUFFIXES, commands_in, commands_of, text_of
from hookport.shell.commands.command import Command
from hookport.tools.check import Finding, answers
from hookport.tools.check.code import Code, code_of

# While all goes well, these write nothing on stderr.
_QUIET = re.compile(r":|\[\[?|cat|cut|echo|exit|false|grep|jq|printf|read|sed|set|test|tr|true")

_EXIT_2 = re.compile(r"\bexit(?: 2\b|\(2\))")
_JSON_DENY = re.compile(r"""permissionDecision[\\"']*: *[\\"']*deny""")
# Here it is printed on stdout, and not merely kept in a variable or a log.
_PRINTS_DECISION_DENY = re.compile(
    r"""\b(echo|printf?|console\.log|cat <<|jq -c?n)[^{>]{0,40}\{\s*[\\"']*"""
    r"""decision[\\"']*: *[\\"']*deny(?![^\n;]*>)"""
)
# A message that says so, and the exit code on that line or one of the next two.
_SAYS_IT_REFUSES = re.compile(
    r"(?:\bBLOCK\b|(?i:(?<!not )(?<!be )\b(?:blocked|forbidden|not allowed)\b))"
    r"(?:.*\n){0,2}?.*?\bexit[ (](\d)\b"
)
_MAY_REFUSE_BY_EXIT = re.compile(
    r"\b(exit[ (]+(?![01]\b)[^\s;)&|}]|exitCode|SystemExit|return 2\b)"
)
_MAY_REFUSE_IN_JSON = re.compile(r"""hookEventName|stopReason|["'](block|behavior)\b""")
_IMPORTS_OWN_JAVASCRIPT = re.compile(r"""(from |require\(|import\()["']\.""")
_ENDS_IN_SUCCESS = re.compile(r"(\|\||;)\s*(true|:|exit 0)\s*$")

_PRINT_NO_PATH = ": [ [[ cd chmod cp exit export ln mkdir mv read rm set sleep test touch true"


def findings(rule: ScriptRule, pieces: list[Code]) -> Iterator[Finding]:
    """What is wrong with the refusals that are spelt out in a rule's pieces of code."""
    if "deny" not in rule.spec.effects or rule.rewake:
        return
    text = "\n".join(code.without_comments for code in pieces)
    exits_2, prints_deny = _EXIT_2.search(text), _JSON_DENY.search(text)
    if rule.background:
        if rule.spec.gates and (exits_2 or prints_deny):
            what = "an async hook cannot refuse: the action goes ahead without waiting for it"
            yield Finding(what, 'remove "async"')
    elif finding := _lost_refusal(rule, pieces):
        yield finding
    elif exits_2:
        if _gives_no_reason(pieces):
            yield answers.NO_REASON_ON_STDERR
    elif found := list(_in_printed_json(rule)):
        yield from found
    elif prints_deny and "PreToolUse" in text and "reason" not in text_of(rule).lower():
        yield answers.NO_REASON_IN_JSON


def _gives_no_reason(pieces: list[Code]) -> bool:
    """Whether it is all shell code that exits 2, and of which no command can write on stderr."""
    if any(not code.is_shell or re.search("(?i)>& ?2|stderr|reason", code.text) for code in pieces):
        return False
    commands = [command for code in pieces for command in commands_in(code.text)]
    for command in commands:
        if not (_starts(command, pieces) or command.inner_lines or _QUIET.fullmatch(command.name)):
            return False
    return ["exit", "2"] in commands


def _starts(command: Command, pieces: list[Code]) -> bool:
    """Whether it only starts one of these pieces of code, whose own commands are looked at."""
    scripts = {code.name for code in pieces if code.file}
    return any(os.path.basename(word) in scripts for word in command[:2])


def _in_printed_json(rule: ScriptRule) -> Iterator[Finding]:
    for argv in commands_of(rule):
        if argv[0] in ("echo", "printf") and answers.json_object(argv[-1]):
            run = CommandRun(0, argv[-1], "")
            decision = read(rule.spec.name, run, rule.dialect).decision
            if finding := answers.without_reason(answers.Answer(decision, run)):
                yield finding


def _lost_refusal(rule: ScriptRule, pieces: list[Code]) -> Finding | None:
    """The fault of a guard that has no refusal which takes effect."""
    # PermissionRequest ignores every exit code and `decision`, so none of this advice would help.
    if not rule.spec.gates or rule.spec.style == "behavior":
        return None
    text = "\n".join(code.without_comments for code in pieces)
    if _MAY_REFUSE_IN_JSON.search(text):
        return None
    exit_codes = _SAYS_IT_REFUSES.findall(text)
    if "2" in exit_codes:
        return _exit_code_hidden(rule)
    if _MAY_REFUSE_BY_EXIT.search(text) or _runs_unread_code(pieces):
        return None
    if "1" in exit_codes and not rule.blocks_on_failure:
        return Finding("exit 1 does not block, so the action goes ahead", answers.EXIT_2_FIX)
    if _PRINTS_DECISION_DENY.search(text) and not rule.blocks_on_failure:
        return Finding("the host drops its answer, so the action goes ahead", answers.BLOCK_FIX)
    if not _JSON_DENY.search(text) or rule.spec.style != "permission":
        return None
    if "hookSpecificOutput" not in text:
        return answers.belongs_inside("permissionDecision", rule.spec.name)
    fix = answers.EVENT_NAME_FIX.format(event=rule.spec.name)
    return Finding("its deny has no hookEventName, so the host drops its answer", fix)


def _exit_code_hidden(rule: ScriptRule) -> Finding | None:
    """As in `guard.sh || true`. Given arguments, a script may do another job than refusing."""
    ending, commands = _ENDS_IN_SUCCESS.search(rule.name), commands_of(rule)
    if ending is None or len(commands) != 2 or not commands[0][-1].endswith(SCRIPT_SUFFIXES):
        return None
    written = ending[0].strip()
    what = f"`{written}` hides the script's exit 2, so the hook never refuses"
    return Finding(what, f"remove `{written}`")


def _runs_unread_code(pieces: list[Code]) -> bool:
    """Whether a file that is not among the pieces may do the refusing."""
    read = {code.name for code in pieces}
    for code in pieces:
        if code.imports - sys.stdlib_module_names or _IMPORTS_OWN_JAVASCRIPT.search(code.text):
            return True
        for command in commands_in(code.text) if code.is_shell else ():
            scripts = {os.path.basename(word) for word in command if word.endswith(SCRIPT_SUFFIXES)}
            if command.name in (".", "source") or scripts - read:
                return True
    return False


def worktree_paths(rules: Sequence[Rule]) -> Iterator[tuple[Rule, Finding]]:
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
            yield rule, Finding(what, answers.NO_PATH_FIX)


def _may_print_a_path(rule: Rule) -> bool:
    """False only for shell code whose every command is known not to."""
    pieces = code_of(rule) if isinstance(rule, ScriptRule) else []
    if not pieces or not all(code.is_shell for code in pieces):
        return True
    readings = [(code, commands_in(code.text)) for code in pieces]
    if not all(commands for _, commands in readings):
        return True  # Some of it could not be read.
    for code, commands in readings:
        feeding_a_pipe = {id(command.piped_from) for command in commands}
        for command in commands:
            is_captured = command.span and code.text[: command.span[0]].endswith("=$(")
            if _starts(command, pieces) or is_captured or id(command) in feeding_a_pipe:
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
