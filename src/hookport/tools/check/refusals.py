"""Refusals that the code shows to have no reason or no effect. Others show only on a fixture."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hookport.codecs.command import CommandRun, read
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import commands_in, commands_of, text_of
from hookport.tools.check import answers, lost_refusals
from hookport.tools.check.code import Code
from hookport.tools.check.finding import Finding
from hookport.tools.check.lost_refusals import EXIT_2, JSON_DENY

# While all goes well, these write nothing on stderr.
_QUIET = re.compile(r":|\[\[?|cat|cut|echo|exit|false|grep|jq|printf|read|sed|set|test|tr|true")


def findings(rule: ScriptRule, pieces: list[Code]) -> Iterator[Finding]:
    """What is wrong with the refusals that are spelt out in a rule's pieces of code."""
    if "deny" not in rule.spec.effects or rule.rewake:
        return
    text = "\n".join(code.without_comments for code in pieces)
    exits_2, prints_deny = EXIT_2.search(text), JSON_DENY.search(text)
    if rule.background:
        if rule.spec.gates and (exits_2 or prints_deny):
            what = "an async hook cannot refuse: the action goes ahead without waiting for it"
            yield Finding(what, 'remove "async"')
    elif finding := lost_refusals.finding(rule, pieces):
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
    scripts = {code.name for code in pieces if code.file}
    commands = [command for code in pieces for command in commands_in(code.text)]
    for command in commands:
        starts_script = any(word.rpartition("/")[2] in scripts for word in command[:2])
        if not (starts_script or command.inner_lines or _QUIET.fullmatch(command.name)):
            return False
    return ["exit", "2"] in commands


def _in_printed_json(rule: ScriptRule) -> Iterator[Finding]:
    for argv in commands_of(rule):
        if argv[0] in ("echo", "printf") and answers.json_object(argv[-1]):
            run = CommandRun(0, argv[-1], "")
            decision = read(rule.spec.name, run, rule.dialect).decision
            if finding := answers.without_reason(answers.Answer(decision, run)):
                yield finding
