"""A hook that was written for another agent than Claude Code: what it is shown, and its answer.

Rules see every event in Claude Code's terms. Such a hook needs it in its own agent's terms, which
is that agent's codec run backwards. Each agent with command hooks has a subclass of `NativeHook`.
"""

from __future__ import annotations

import json
import os
import re
import time

from hookport.codecs import Message, Request
from hookport.codecs.command import trim
from hookport.errors import HookportError
from hookport.hosts.shared.calls import (
    ADDED_FIELDS,
    from_updated_output,
    text_of,
    without,
)
from hookport.hosts.shared.hooks import json_line
from hookport.protocol.decision import Decision
from hookport.protocol.table import TABLE, name_of, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence
    from typing import Any, ClassVar

    from hookport.codecs.command import CommandRun
    from hookport.hosts.shared.calls import Arguments, ShownCall, Tool
    from hookport.protocol.events import Event
    from hookport.protocol.host import Host
    from hookport.protocol.table import EventLike

    Payload = dict[str, Any]

# A script that serves several agents tells them apart by fields such as these.
_ONE_AGENTS_FIELDS = (
    *ADDED_FIELDS,
    *("turn_id", "timestamp", "mcp_context", "prompt_response", "tool_result"),
)
# A matcher with one of these was meant for a built-in tool, in whichever agent's words.
_COMMON_TOOLS = (
    *("Bash", "Read", "Write", "Edit", "Grep", "Glob", "apply_patch", "write_file"),
    *("bash", "shell", "exec_command", "shell_command", "run_shell_command"),
)
_EXIT_CODES_OF_NO_PROGRAM = (126, 127)


class NativeHook:
    """One hook of the agent that it was written for. Nothing is read from disk.

    Args:
        host: That agent.
        event: The hook's event, under the agent's name for it or under Claude Code's.
        matcher: Its matcher, as the agent reads one.

    Attributes:
        spec: Claude Code's event.
        event_name: The name that was given, or None for a class.
        matcher: The matcher, or None if the agent does not test it.

    Raises:
        HookportError: If the agent has no such event, or does not take the matcher.
    """

    events: ClassVar[Mapping[str, str]]
    """Each event that the agent's files may list, with Claude Code's name for it."""
    untranslated_events: ClassVar[Sequence[str]] = ()
    """The agent's events that Claude Code has nothing like."""
    handler_keys: ClassVar[Sequence[str]]
    """The keys of a handler that `in_claudes_form` carries over."""
    tools: ClassVar[Sequence[str]]
    """The names of its common tools, as a matcher may have them."""
    mcp_tool: ClassVar[str] = "mcp__SERVER__TOOL"
    """The form of an MCP tool's name."""
    matcher_values: ClassVar[Mapping[str, Sequence[str]]] = {}
    """What a matcher is tried on, for each event on which that is not what Claude Code has."""
    usual_seconds: ClassVar[float]
    """How long it waits for a hook that names no timeout."""

    def __init__(self, host: Host, event: EventLike, matcher: str | None = None) -> None:
        name = self.events.get(name_of(event), name_of(event))
        if name not in self.events.values():
            raise HookportError(f"{host.title} has no event like {name_of(event)}")
        self.host = host
        self.seconds = self.usual_seconds
        self.spec = TABLE[name]
        self.event_name = event if isinstance(event, str) else None
        self.matcher = matcher if matcher and self.tests_matcher(matcher) else None
        self._accepts = self.compile(self.matcher) if self.matcher else lambda name: True

    # What differs between agents.

    @staticmethod
    def show(message: Message, tool: str, given: Arguments) -> list[ShownCall]:
        """Its codec's reading of a call."""
        raise NotImplementedError

    @staticmethod
    def write_payload(payload: Payload) -> Payload:
        """One of Claude Code's payloads in the agent's terms. Fields that it lacks stay in."""
        raise NotImplementedError

    @staticmethod
    def read_answer(request: Request, run: CommandRun) -> Decision:
        """What the agent does after this run. A rewrite is still under the agent's own names."""
        raise NotImplementedError

    @staticmethod
    def in_claudes_form(handler: Payload, file: str) -> Payload:
        """A handler from one of the agent's files, with the keys and units of Claude Code's."""
        raise NotImplementedError

    def compile(self, matcher: str) -> Callable[[str], object]:
        """The matcher, as a test of one name."""
        raise NotImplementedError

    def tests_matcher(self, matcher: str) -> bool:
        """Whether the agent tests this matcher on the hook's event."""
        return self.spec.on is not None and matcher != "*"

    def matched_names(self, sent: Payload) -> Sequence[object]:
        """What a matcher is tried on, in a payload of the agent's."""
        return [sent.get(self.spec.on or "")]

    def missed_events(self) -> str | None:
        """The events on which the agent runs this hook, and a policy would not, if any."""
        return None

    def reports_as_done(self, tool: str) -> bool:
        """Whether the agent raises its usual event after a call of this tool that has failed."""
        return tool == "Bash"

    def stand_ins(self, payload: Payload) -> Iterator[Payload]:
        """The call as the agent's model would have made it, if that takes another tool."""
        match payload["tool_name"], payload["tool_input"]:
            case "Monitor" | "PowerShell", {"command": command}:
                yield with_call(payload, "Bash", command=command)
            case "NotebookEdit", {"notebook_path": path} as given:
                texts = {"old_string": "", "new_string": given.get("new_source") or ""}
                yield with_call(payload, "Edit", file_path=path, **texts)
            case "MultiEdit", {"file_path": path, "edits": list(edits)}:
                keys = ("old_string", "new_string")
                texts = {key: "\n".join(edit[key] for edit in edits) for key in keys}
                yield with_call(payload, "Edit", file_path=path, **texts)

    def translated(self, payload: Payload) -> Payload:
        """`write_payload`, with the fields that only this agent has."""
        return self.write_payload(payload)

    def spelled(self, sent: Payload) -> Payload:
        """A payload of the agent's, as it spells it for this hook."""
        return sent

    def line(self, command: str) -> str:
        """The shell line that has the effect which the command has in the agent."""
        return command

    def variables(self, start: str, session: str) -> dict[str, str]:
        """What the agent sets for a hook, given where the session started, and its id.

        The hook starts in `CLAUDE_PROJECT_DIR` if that is among them, and else in `start`.
        """
        return {}

    def read_run(self, request: Request, run: CommandRun) -> Decision:
        """`read_answer` for a script that ended in time, though perhaps by a signal."""
        return self.read_answer(request, run)

    # What is the same for all.

    def payload_for(self, event: Event) -> Payload | None:
        """The hook's stdin, or None if its agent would not run it for this event."""
        if name_of(event) == "PostToolUseFailure":
            is_done = self.reports_as_done(event.raw["tool_name"])
            if is_done != (self.spec.name == "PostToolUse"):
                return None
        for sent in map(self.spelled, self._payloads(event)):
            names = [name for name in self.matched_names(sent) if isinstance(name, str)]
            if not names or any(map(self._accepts, names)):
                return sent
        return None

    def _payloads(self, event: Event) -> Iterator[Payload]:
        """Each payload that the agent might have sent, the likeliest first."""
        sender, body = vars(event).get("_sent", (None, None))
        if sender == self.host.name:
            yield body
            return
        payload = without(event.raw, *_ONE_AGENTS_FIELDS)
        payload = {"session_id": "", "cwd": os.getcwd(), **payload}
        if self.spec.has_tool:
            yield from map(self.translated, self.stand_ins(payload))
        yield self.translated(payload)

    def stdin(self, sent: Payload) -> bytes:
        """These agents write compact JSON, with no line feed after it."""
        text = json.dumps(sent, ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="backslashreplace")

    def dead_end(self) -> str | None:
        """Why the matcher can never fire as it was meant to, and what to write instead."""
        if not self.matcher:
            return None
        never = f"the matcher {self.matcher!r} never fires in a hook for {self.host.title}"
        if not self.spec.has_tool:
            field, event = self.spec.on or "", {"hook_event_name": self.spec.name}
            values = [self.write_payload(event | {field: one})[field] for one in self.spec.values]
            values = list(self.matcher_values.get(self.spec.name, values))
            is_dead = values and not any(map(self._accepts, values))
            return f"{never}; leave it out, or use one of {', '.join(values)}" if is_dead else None
        choices = [choice.lstrip("^(?:") for choice in self.matcher.split("|")]
        if "__" not in self.mcp_tool and all(choice.startswith("mcp__") for choice in choices):
            return f"{never}; write an MCP tool as {self.mcp_tool}"
        words = set(re.split(r"[|,\s^$()]", self.matcher))
        means_a_common_tool = not words.isdisjoint([*self.tools, *_COMMON_TOOLS, "*"])
        if means_a_common_tool and not any(map(self._accepts, self.matchable_tools())):
            return f"{never}; list some of {'|'.join(self.matchable_tools())}"
        return None

    def matchable_tools(self) -> Sequence[str]:
        """Those of `tools` that this hook's matcher may be tried on."""
        return self.tools

    def read(self, event: Event, sent: Payload, run: CommandRun, running: Host) -> Decision:
        """What the hook's run means for the event, in the agent that is `running`."""
        message = Message(self.host, "command", self.spec.name, sent)
        decode = self.host.codec("command").decode
        request: Request = decode(message) if self.spec.has_tool else Request(message)
        if self.spec.stopping and run.exit_code in _EXIT_CODES_OF_NO_PROGRAM:
            return ended_badly(run)  # Gemini would send the model back to work for ever.
        decision = self.read_run(request, run)
        if decision.updated_input is not None:
            decision = self._with_rewrite(event, request, decision)
        if isinstance(decision.updated_output, str):
            decision = with_output(event, decision, decision.updated_output, running)
        if decision.verdict == "allow" and not _is_same_tool(event, request):
            return decision.replace(verdict=None, reason=None)  # It approved another call.
        return decision

    def blocking(self, event: Event, refusal: Decision, running: Host) -> Decision:
        """A failure that is to block. After a call, that keeps its output from the model."""
        if self.spec.name != "PostToolUse":
            return refusal
        return with_output(event, refusal, refusal.reason or "", running)

    def _with_rewrite(self, event: Event, request: Request, decision: Decision) -> Decision:
        """Make the hook's changes to the real call. If they do not fit it, refuse the call."""
        before = [(each.raw["tool_name"], each.raw["tool_input"]) for each in request.events]
        try:
            after = [(call.tool, call.arguments) for call in self.shown(request, decision)]
        except HookportError:
            after = []
        if after == before or decision.verdict == "deny":
            return decision.replace(updated_input=None)
        real = event.raw["tool_input"]
        is_one_call = all(given == calls[0][1] for calls in (before, after) for _, given in calls)
        if after and is_one_call and after[0][0] == before[0][0]:
            old, new = before[0][1], after[0][1]
            changes = {name: value for name, value in new.items() if old.get(name) != value}
            if _is_same_tool(event, request) or changes.keys() <= real.keys():
                return decision.replace(updated_input=without(real, *old.keys() - new) | changes)
        problem = f"its rewrite cannot be applied to this {event.raw['tool_name']} call"
        wanted = json_line(decision.updated_input or {}).rstrip()
        reason = f"A hook rewrote this call, and that cannot be applied. It wants: {wanted}"
        return decision.replace(verdict="deny", reason=reason, updated_input=None, problems=problem)

    @classmethod
    def shown(cls, request: Request, decision: Decision) -> list[ShownCall]:
        """The calls that rules would be shown after the hook's rewrite."""
        tool = request.events[0].raw["host_tool_name"]
        return cls.show(request.message, tool, decision.updated_input or {})


def _is_same_tool(event: Event, request: Request) -> bool:
    """Whether the hook was shown the call itself, and not a stand-in."""
    real = str(event.raw.get("tool_name"))
    return real.startswith("mcp__") or any(real == e.raw.get("tool_name") for e in request.events)


def with_output(event: Event, decision: Decision, text: str, running: Host) -> Decision:
    """The decision, with a text in place of the tool's output, or else as the reason of a deny."""
    if "updated_output" not in (running.effects(spec_of(event), running.ways_in[0]) or ()):
        # The model still gets the text, and the user is told that the output stayed.
        return decision.replace(verdict="deny", reason=text, updated_output=text)
    if running.native and event.raw.get("tool_name") in ("Write", "Edit", "NotebookEdit"):
        # Claude Code shows the model no output of these, so there is nothing to replace.
        return decision.replace(verdict="deny", reason=text, updated_output=None)
    return decision.replace(updated_output=text)


def with_call(payload: Payload, tool: str, **arguments: object) -> Payload:
    """The payload, about another call."""
    return payload | {"tool_name": tool, "tool_input": arguments}


def native_call(tools: Mapping[str, Tool], payload: Mapping[str, Any]) -> tuple[str, Arguments]:
    """The host's name and arguments for a payload's call. A tool it lacks keeps Claude Code's."""
    name, arguments = payload["tool_name"], payload["tool_input"]
    for native, tool in tools.items():
        if tool.name == name:
            return native, tool.to_host(arguments)
    return name, arguments


def native_read(
    tool: Tool, arguments: Arguments, spell: Callable[[int, int | None], Arguments]
) -> Arguments:
    """The host's arguments for a Read. `spell` gives those for a first and a last line."""
    offset, limit = arguments.get("offset") or 1, arguments.get("limit")
    if not (isinstance(offset, int) and isinstance(limit, int | None)):
        return tool.to_host(arguments)
    native = tool.to_host(without(arguments, "offset", "limit"))
    if offset == 1 and limit is None:
        return native
    return native | spell(offset, None if limit is None else offset + limit - 1)


def native_values(values: Mapping[tuple[str, str], str], payload: Mapping[str, Any]) -> Payload:
    """The payload with the host's words, given Claude Code's for each field and word."""
    natives = {key: native for (key, native), value in values.items() if payload.get(key) == value}
    return {**payload, **natives}


def result_text(payload: Mapping[str, Any]) -> str:
    """The text of a payload's `tool_response`, or of its `error`."""
    response = payload.get("tool_response", payload.get("error", ""))
    return text_of(from_updated_output(response).get("content", []))


def as_done(payload: Payload) -> Payload:
    """A failed call as one that has succeeded, with the error for its output."""
    done = {"hook_event_name": "PostToolUse", "tool_response": result_text(payload)}
    return without(payload, "error", "is_interrupt") | done


def timestamp() -> str:
    """The time now, as JavaScript writes it."""
    now = time.time()
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now)) + f".{int(now % 1 * 1000):03}Z"


def javascript_test(pattern: str) -> Callable[[str], object]:
    """A search for a JavaScript regular expression. Raises `HookportError` for an invalid one."""
    import regress

    try:
        regex = regress.Regex(pattern)
    except (regress.RegressError, UnicodeError) as error:
        raise HookportError(
            f"the matcher is not a JavaScript regular expression: {error}"
        ) from None
    return lambda name: regex.find(name.encode(errors="replace").decode()) is not None


def json_value(text: str) -> object:
    """What JavaScript would parse from the text, or None if it is not JSON."""
    try:
        return json.loads(trim(text))
    except (ValueError, RecursionError):
        return None


def text_at(answer: object, *keys: str) -> str | None:
    """The string under these keys, one within the other, or None if there is none."""
    for key in keys:
        answer = answer.get(key) if isinstance(answer, dict) else None
    return answer if isinstance(answer, str) else None


def failed(cause: str) -> Decision:
    """The hook failed, and the host goes ahead without its answer."""
    return Decision(problems=[cause])


def ended_badly(run: CommandRun) -> Decision:
    """A failure that says how the hook ended."""
    ending = "killed by a signal" if run.exit_code is None else f"exit code {run.exit_code}"
    stderr = trim(run.stderr)[-2000:]
    return failed(f"{ending}: {stderr}" if stderr else ending)
