"""What a rule expects of Claude Code that another agent cannot give it."""

from __future__ import annotations

import linecache
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from hookport.policy.function import FunctionRule
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import text_of
from hookport.protocol.host import Host


def not_given(host: Host, rules: Iterable[Rule]) -> list[str]:
    """A warning for each such thing that a rule's code names."""
    if host.native:
        return []
    return [
        f"the {rule.spec.name} rule at {rule.place} uses {name}, but {host.title} {instead}"
        for rule in rules
        if host.effects(rule.spec, host.ways_in[0]) is not None and not rule.is_repeat
        for name, instead in _lacking_for(rule)
        if name in source_of(rule)
    ]


def _lacking_for(rule: Rule) -> Iterator[tuple[str, str]]:
    if rule.spec.name == "SessionStart":
        yield "CLAUDE_ENV_FILE", "has no such file, so its variables are not set"
    if isinstance(rule, ScriptRule) and rule.reads_claudes_transcript:
        yield "CLAUDE_EFFORT", "does not set it"
        if rule.spec.has_tool:
            yield "transcript_path", "has none in Claude Code's form during a tool call"


def source_of(rule: Rule) -> str:
    """A script's text, or that of a function's file and of the modules imported from beside it."""
    if not isinstance(rule, FunctionRule):
        return text_of(rule) if isinstance(rule, ScriptRule) else ""
    folder = Path(rule.file).parent
    modules = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    beside = [file for file in modules if file and folder in Path(file).parents[:2]]
    return "".join(line for file in {rule.file, *beside} for line in linecache.getlines(file))
