"""Rule 3: what a broken rule decides, and how its cause is worded."""

from __future__ import annotations

import os
import sys

from hookport.errors import HookportError
from hookport.protocol.decision import Decision

_NOT_THE_USERS = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<frozen")


def failure(blocks: bool, cause: str, detail: str = "") -> Decision:
    """The model is given `cause`. `detail` may quote anything, so only the user sees it."""
    reason = f"hookport: {cause}"
    problem = f"{reason}: {detail}" if detail else reason
    if blocks:
        return Decision(verdict="deny", reason=reason, user_message=problem, problems=problem)
    return Decision(user_message=problem, problems=problem)


def crash(blocks: bool, what: str, error: BaseException, home: str) -> Decision:
    """A failure naming the exception's class, and the line of `home` where it arose."""
    cause = f"{what} raised {type(error).__name__} at {_place(error, home)}"
    try:
        detail = str(error)[:2000]
    except Exception:
        detail = ""
    if isinstance(error, HookportError):
        return failure(blocks, f"{cause}: {detail}")
    return failure(blocks, cause, detail)


def _place(error: BaseException, home: str) -> str:
    places = []
    trace = error.__traceback__
    while trace is not None:
        places.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno))
        trace = trace.tb_next
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno or 1))
    foreign = (*_NOT_THE_USERS, os.path.dirname(os.__file__), os.path.join(sys.prefix, "lib"))
    own = [f"{file}:{line}" for file, line in places if file == home]
    near = [f"{file}:{line}" for file, line in places if not file.startswith(foreign)]
    if near and own and near[-1] != own[-1]:
        return f"{near[-1]} (from {own[-1]})"
    return (own or near or [home])[-1]
