"""The rules that a mod cannot serve as a command hook does."""

from __future__ import annotations

import linecache
import re

from hookport.policy.function import FunctionRule
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import text_of


def unserved(rule: Rule) -> str | None:
    """Why the rule would act differently in a mod."""
    if rule.spec.watched:
        return "the host watches for this event only on behalf of a command hook"
    if "action" in rule.spec.not_in_mods:
        return "a mod can refuse an elicitation, but not answer it"
    if isinstance(rule, ScriptRule) and "CLAUDE_ENV_FILE" in text_of(rule):
        return "it uses CLAUDE_ENV_FILE, which a mod does not have"
    if rule.spec.name == "PreToolUse" and re.search(r"\bmcp_server\b", _source(rule)):
        return "it may read `mcp_server`, which a mod's tool call does not have"
    return None


def _source(rule: Rule) -> str:
    if isinstance(rule, FunctionRule):
        return "".join(linecache.getlines(rule.file))
    return text_of(rule) if isinstance(rule, ScriptRule) else ""


def partly_served(rule: Rule) -> str | None:
    """What the rule would lose in a mod, if it ever said it."""
    if rule.spec.plain in rule.spec.not_in_mods:
        return f"a mod's answer cannot carry {rule.spec.plain}"
    return None
