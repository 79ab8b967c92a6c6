"""Handwritten entries that run a hookport policy, and lack what `install` would give them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from hookport.policy.script import ScriptRule
from hookport.policy.script_files import commands_in, commands_of, text_of
from hookport.tools.check.code import Code, code_of
from hookport.tools.check.finding import Finding

_CALLS_RUN_HOOK = re.compile(r"^[^#\n]*\brun_hook\(", re.MULTILINE)
_CHOOSES_TO_CONTINUE = re.compile(r"""(--on-failure[ =]|Policy\((on_failure=)?)["']?continue""")
_REFUSES_IN_THE_SHELL = re.compile(r"\|\|.*\bexit 2\b")


def findings(rule: ScriptRule) -> Iterator[Finding]:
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
