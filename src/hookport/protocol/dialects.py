"""How the hosts differ in running and folding hooks."""

from __future__ import annotations

from hookport.errors import HookportError


class Dialect:
    """Claude Code's behaviour. Other hosts override what they do differently."""

    name = "claude"
    shell = "sh"
    matchers_ignore_case = False
    plain_is_context = False  # on every event, not only where the table says so
    inputs_merge = False  # by key, instead of the last replacing the whole
    results_merge = False  # the first to set each of RESULT_PARTS wins
    halt_beats_deny = False
    context_once = False  # the same text is added once a session
    snake_case_events = False  # a file may say pre_tool_use


class Omp(Dialect):
    name = "omp"
    shell = "bash"
    matchers_ignore_case = plain_is_context = snake_case_events = True
    inputs_merge = results_merge = halt_beats_deny = True


class OpenCode(Dialect):
    name = "opencode"
    matchers_ignore_case = context_once = True


CLAUDE = Dialect()
DIALECTS = {dialect.name: dialect for dialect in (CLAUDE, Omp(), OpenCode())}
RESULT_PARTS = ("content", "details", "isError")


def dialect_of(host: str) -> Dialect:
    if host not in DIALECTS:
        raise HookportError(f"host must be one of {', '.join(DIALECTS)}, not {host!r}")
    return DIALECTS[host]
