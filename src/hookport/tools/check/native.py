"""Mistakes in a hook that was written for Codex, Gemini CLI or Copilot CLI.

What the other modules know of payloads and answers holds only for Claude Code, and their advice
would turn such a hook off.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from hookport.codecs import Message, Request
from hookport.codecs.command import CommandRun, read
from hookport.policy.native_script import NativeScriptRule
from hookport.policy.script_files import text_of
from hookport.protocol.decision import Decision, deny
from hookport.protocol.events import Event
from hookport.tools.check import Finding
from hookport.tools.check.paths import cannot_start, timeout_in_milliseconds

_TOO_SHORT = 0.2  # No script can count on starting within this many seconds.
_PROJECT_VARIABLE = re.compile(r"\$CLAUDE_PROJECT_DIR\b|\$\{CLAUDE_PROJECT_DIR\}")
_REPOSITORY = "$(git rev-parse --show-toplevel)"


def findings(rule: NativeScriptRule) -> Iterator[Finding]:
    """What is wrong with the hook's timeout, its paths, and the fields that it reads."""
    host = rule.hook.host
    units = host.layout.format.timeout_units_per_second
    if units == 1:
        yield from timeout_in_milliseconds(rule)
    elif rule.timeout and rule.timeout < _TOO_SHORT:
        written = rule.timeout * units
        what = f"{host.title} counts in milliseconds, so a timeout of {written:g} ends the hook"
        yield Finding(what, f"write {written * units:g}")
    knows_project = "CLAUDE_PROJECT_DIR" in rule.hook.variables("/", "") | rule.env
    if not knows_project and isinstance(rule.command, str) and _PROJECT_VARIABLE.search(rule.name):
        yield Finding(f"{host.title} does not set $CLAUDE_PROJECT_DIR", f"write {_REPOSITORY}")
    # Without the braces, Gemini would paste in a second pair of quotes.
    project = "${CLAUDE_PROJECT_DIR}" if knows_project else _REPOSITORY
    for finding in cannot_start(rule):
        fix = finding.fix.partition("; a relative path")[0]  # Here `cd` does not move a hook.
        yield finding._replace(fix=_PROJECT_VARIABLE.sub(project, fix))
    yield from _fields_of_another_spelling(rule)


def _fields_of_another_spelling(rule: NativeScriptRule) -> Iterator[Finding]:
    """A script that looks for the call only under names that it is not given lets all pass."""
    if not rule.spec.has_tool:
        return
    call = {"tool_name": "Bash", "tool_input": {"command": ""}}
    sent = rule.hook.spelled(rule.hook.translated({"hook_event_name": rule.spec.name, **call}))
    named = re.findall(r"\btool(?:_name|_input|Name|Input|Args)\b", text_of(rule))
    given = [key for key in sent if re.fullmatch("tool_?(name|input|args)", key.lower())]
    if named and set(named).isdisjoint(given):
        what = f"the script reads {named[0]}, which {rule.hook.host.title} does not send it"
        yield Finding(what, f"read {' and '.join(given)}")


def unheard_refusal(
    rule: NativeScriptRule, event: Event, decision: Decision, run: CommandRun
) -> Iterator[Finding]:
    """The script refused in a way that Claude Code takes, and its own agent does not."""
    has_effect = not decision.may_proceed or decision.updated_output is not None
    if has_effect or rule.background or read(event, run).decision.verdict != "deny":
        return
    host = rule.hook.host
    if "deny" in (host.effects(rule.hook.spec) or ()):
        request = Request(Message(host, "command", rule.hook.spec.name, {}))
        refusal = host.codec("command").encode(request, deny("why")).stdout.strip()
        yield Finding(f"{host.title} does not take this for a refusal", f"print {refusal}")
