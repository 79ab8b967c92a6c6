"""The record of one decision, as the log holds it (docs/testing.md)."""

from __future__ import annotations

import json
import os
import re
import time

from hookport.limits import LOG_TEXT_CHARACTERS
from hookport.protocol.table import name_of, spec_of
from hookport.session import log_file
from hookport.session.storage import project_storage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hookport.policy.call import RuleOutcome
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event

_SUMMARY_CHARACTERS = 200
_MOST_RULES = 100
_LONGEST_SECRET = 4096
# The first of these that a call has says what it is about. File contents are never logged.
_SUMMARY_ARGUMENTS = ("command", "file_path", "notebook_path", "url", "pattern", "query", "path")


def log_decision(
    host: str,
    via: str,
    events: Sequence[Event],
    decision: Decision,
    outcomes: Sequence[RuleOutcome],
) -> None:
    """Append a record to the project's log.

    A record that cannot be written never changes the decision: a line on stderr says so.
    """
    try:
        record = _record(host, via, events, decision, outcomes)
        folder = project_storage(events[0].project)
        log_file.append(folder, json.dumps(record, separators=(",", ":")))
    except Exception as error:
        try:
            os.write(2, f"hookport: this decision was not logged: {error!r}\n".encode())
        except OSError:
            pass  # Stderr may be on the same full disk.


def _record(
    host: str,
    via: str,
    events: Sequence[Event],
    decision: Decision,
    outcomes: Sequence[RuleOutcome],
) -> dict[str, Any]:
    event = events[0]
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
    spoke = [each for each in outcomes if each.printed or _has_content(each.decision)]
    if len(spoke) > _MOST_RULES:  # A patch of many files must not push out the rule that refused.
        spoke.sort(key=lambda each: each.decision is None or each.decision.may_proceed)
    return {
        "v": log_file.VERSION,
        "time": f"{stamp}.{nanoseconds // 10**6:03}Z",
        "host": host,
        "via": via,
        "session": _short(event.raw.get("session_id")),
        "event": _short(name_of(event)),
        "tool": _short(event.raw.get("tool_name")),
        "summary": _short(", ".join(map(_summary, events)), _SUMMARY_CHARACTERS),
        **_answer(decision),
        "rules": [_part(outcome) for outcome in spoke[:_MOST_RULES]],
    }


def _summary(event: Event) -> str:
    arguments = event.raw.get("tool_input")
    if isinstance(arguments, dict):
        return next((str(arguments[key]) for key in _SUMMARY_ARGUMENTS if key in arguments), "")
    return str(event.raw.get("prompt") or event.raw.get(spec_of(event).on or "") or "")


def _part(outcome: RuleOutcome) -> dict[str, Any]:
    return {
        "rule": _short(outcome.rule.name, _SUMMARY_CHARACTERS),
        "place": outcome.rule.place,
        "observed": outcome.observed,
        **_answer(outcome.decision),
        "printed": _short(outcome.printed),
        "ms": round(outcome.seconds * 1000, 2),
    }


def _answer(decision: Decision | None) -> dict[str, Any]:
    if decision is None:
        return {"verdict": None, "reason": None, "fields": [], "problems": []}
    return {
        "verdict": "halt" if decision.halt else decision.verdict,
        "reason": _short(decision.reason or decision.halt_reason),
        "fields": [
            name for name in vars(decision) if name not in ("verdict", "reason", "problems")
        ],
        "problems": [_short(problem) for problem in decision.problems[:10]],
    }


def _has_content(decision: Decision | None) -> bool:
    return decision is not None and bool(vars(decision))


def _short(value: object, most: int = LOG_TEXT_CHARACTERS) -> str | None:
    """A value as the log keeps it: with credentials masked, and cut to a length."""
    if value is None:
        return None
    # Masking comes first, since a cut could take away what marks a password. It needs only what
    # can be kept, and no word that was cut in two.
    text = str(value)
    if len(text) > most + _LONGEST_SECRET:
        text = text[: most + _LONGEST_SECRET]
        text = (text.rpartition(" ")[0] or text) + " ..."
    text = masked(text)
    return text if len(text) <= most else text[: most - 3] + "..."


MASK = "***"

_NAME_ENDS = ("key", "token", "secret", "pass", "pwd", "credential", "auth")
_NAME = r"(?:key|token|secret|pass(?:word|wd|phrase)|[_-](?:pass|pwd|auth)|credentials?)"
_NAME += r"(?:[_-][\w-]{0,40})?"
_IS = r"""\\?["']?[ \t]*(?:=(?!=)|:(?!:))[ \t]*"""
# `$NAME` and `$(command)` stay: they hold no secret, and the log must show what was run.
_VALUE = r"""(?!"?\$(?-i:[A-Z_{(]))(?:"(?:\\.|[^"\\])*"?|\\"[^"]*"?|'[^']*'?|[^\s;&|"']+)"""

# Each pattern's group is what stays in front of the mask. Compiling one takes longer than the rest
# of logging, so it is tried only on a text that has one of the words before it.
_PATTERNS = (
    (
        ("authorization", "cookie"),
        rf"""((?:authorization|cookie){_IS}(?:\\?["'])?)[^\r\n"']+""",
    ),
    (("bearer",), r"(\bbearer +)[\w.~+/=-]{8,}"),
    (("://",), r"(://[^\s/:]*:)[^\s/]+(?=@)"),
    (("://",), r"(://)[\w-]{20,}(?=@)"),
    (_NAME_ENDS, rf"({_NAME}{_IS}){_VALUE}"),
    (_NAME_ENDS, rf"(--[\w-]{{0,40}}{_NAME} +)(?!-){_VALUE}"),
    (("curl",), r"""( (?:-u *|--user[ =])["']?[^\s:]*:)[^\s"']+"""),
    (
        ("sk-", "ghp_", "gho_", "ghs_", "github_pat_", "xox", "akia"),
        r"\b(?-i:(sk-|gh[pos]_|github_pat_|xox[abp]-|AKIA))[\w-]{16,}",
    ),
)


def masked(text: str) -> str:
    """The text with a mask for `API_KEY=...`, an Authorization header, a URL's password and such.

    A secret that nothing around it marks as one is not found.
    """
    lower_case = text.lower()
    for words, pattern in _PATTERNS:
        if any(word in lower_case for word in words):
            text = re.sub(pattern, rf"\g<1>{MASK}", text, flags=re.IGNORECASE)
    return text
