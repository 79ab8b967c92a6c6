"""Guards that mean to refuse, and whose code shows that the host never learns of it."""

from __future__ import annotations

import os
import re
import sys

from hookport.policy.script import ScriptRule
from hookport.policy.script_files import SCRIPT_SUFFIXES, commands_in, commands_of
from hookport.tools.check import answers
from hookport.tools.check.code import Code
from hookport.tools.check.finding import Finding

EXIT_2 = re.compile(r"\bexit(?: 2\b|\(2\))")
JSON_DENY = re.compile(r"""permissionDecision[\\"']*: *[\\"']*deny""")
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


def finding(rule: ScriptRule, pieces: list[Code]) -> Finding | None:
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
    if not JSON_DENY.search(text) or rule.spec.style != "permission":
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
