"""Hide the credentials that plainly are such, before a text is kept."""

from __future__ import annotations

import re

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
