"""What a broken rule decides, and how its cause is worded."""

from __future__ import annotations

from hookport.errors import HookportError, ShellLineError
from hookport.protocol.decision import Decision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.protocol.table import EventSpec

FAILURE_MODES = ("block", "continue")


def check_failure_mode(on_failure: str) -> None:
    """Raise `HookportError` unless this is one of `FAILURE_MODES`."""
    if on_failure not in FAILURE_MODES:
        raise HookportError(f'on_failure must be "block" or "continue", not {on_failure!r}')


def failure_blocks(spec: EventSpec, on_failure: str | None, *, as_in_host: bool = False) -> bool:
    """The one rule for failures: whether something that breaks refuses the event.

    A broken guard blocks the events that gate an action, unless its author chose "continue".
    The exception is an unchanged hook's own failure, which must do `as_in_host`: nothing, unless
    its author chose "block". A failure never blocks Stop, where that would loop for ever.
    """
    if as_in_host:
        return on_failure == "block" and not spec.stopping
    return spec.gates and on_failure != "continue"


def failure(blocks: bool, cause: str, detail: str = "") -> Decision:
    """The model is given `cause`. `detail` may quote anything, so only the user sees it."""
    reason = f"hookport: {cause}"
    problem = f"{reason}: {detail}" if detail else reason
    if blocks:
        return Decision(verdict="deny", reason=reason, user_message=problem, problems=problem)
    return Decision(user_message=problem, problems=problem)


def crash(blocks: bool, what: str, error: BaseException, home: str) -> Decision:
    """A failure naming the exception's class, and the line of the file `home` where it arose."""
    if isinstance(error, ShellLineError):
        return failure(blocks, str(error))  # Every rule then says the same, so it is said once.
    cause = f"{what} raised {type(error).__name__} at {_place(error, home)}"
    try:
        detail = str(error)[:2000]
    except Exception:
        detail = ""
    if isinstance(error, HookportError):
        return failure(blocks, f"{cause}: {detail}")
    return failure(blocks, cause, detail)


def _place(error: BaseException, home: str) -> str:
    """The innermost line of the user's own code, and the line of `home` that led to it."""
    places = []
    trace = error.__traceback__
    while trace is not None:
        places.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno))
        trace = trace.tb_next
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno or 1))
    in_home = [f"{file}:{line}" for file, line in places if file == home]
    in_users_code = [f"{file}:{line}" for file, line in places if _is_the_users(file)]
    if in_users_code and in_home and in_users_code[-1] != in_home[-1]:
        return f"{in_users_code[-1]} (from {in_home[-1]})"
    return (in_home or in_users_code or [home])[-1]


def _is_the_users(file: str) -> bool:
    from hookport.libraries import is_library  # Only a call that fails pays for this import.

    return not (file.startswith("<frozen") or is_library(file))
