"""The four public functions that the package of a host with command hooks exports."""

from __future__ import annotations

from hookport.errors import HookportError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.codecs import Request
    from hookport.codecs.command import CommandRun
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event
    from hookport.protocol.host import Host


class HookCodec:
    """A host's hook format in both directions. Nothing is read from disk or remembered.

    Each method imports what it needs, so that the host's record stays cheap to import.

    Args:
        host: The record, whose codec reads the host's payloads and writes our answers.
    """

    def __init__(self, host: Host) -> None:
        self._host = host

    def from_command_input(self, stdin: bytes | str) -> list[Event]:
        """What the host sent to a hook, as Claude Code's events: one for each file of a patch.

        Raises `HookportError`, naming the cause, if `stdin` cannot be read.
        """
        return self._request(stdin).events

    def to_command_output(self, event: Event | bytes | str, *decisions: Decision) -> CommandRun:
        """What a hook prints to give the host a decision. What has no effect is named to the user.

        Args:
            event: The hook's stdin, or an event that stands for it.
            decisions: One for each event that `from_command_input` finds in it.
        """
        from hookport.protocol.decision import with_problem
        from hookport.protocol.fit import fit, loss_message

        request = self._request(event)
        if len(decisions) != len(request.events):
            counts = f"{len(request.events)} events, but {len(decisions)} decisions were given"
            raise HookportError(f"the payload holds {counts}")
        first = request.events[0]
        fitted, lost = fit(self._host, "command", first, request.merge(request, list(decisions)))
        if problem := loss_message(self._host, "command", first, lost):
            fitted = with_problem(fitted, problem)
        run: CommandRun = self._host.codec("command").encode(request, fitted)
        return run

    def to_command_input(self, event: Event) -> str:
        """An event as the stdin of a hook that was written for this host.

        Raises `HookportError` if the host has no such event.
        """
        from hookport.hosts.shared.calls import ADDED_FIELDS, without
        from hookport.hosts.shared.hooks import json_line
        from hookport.protocol.table import spec_of

        if self._host.effects(spec_of(event)) is None:
            raise HookportError(f"{self._host.title} has no event like {event.hook_event_name}")
        payload = without(event.raw, *ADDED_FIELDS)
        return json_line(self._host.native_hook.write_payload(payload)).rstrip()

    def from_command_output(self, event: Event | bytes | str, run: CommandRun) -> Decision:
        """What the host makes of a hook that was written for it. A failure is in `problems`.

        Args:
            event: The hook's stdin, or an event that stands for it.
            run: How the hook ended.
        """
        request, hook = self._request(event), self._host.native_hook
        decision: Decision = hook.read_answer(request, run)
        if decision.updated_input is None:
            return decision
        return decision.replace(updated_input=hook.shown(request, decision)[0].arguments)

    def _request(self, event: Event | bytes | str) -> Request:
        from hookport.codecs import Message
        from hookport.codecs.payload import decode_object

        stdin = event if isinstance(event, bytes | str) else self.to_command_input(event)
        message = Message(self._host, "command", "", decode_object(stdin))
        try:
            request: Request = self._host.codec("command").decode(message)
        except (AttributeError, LookupError, TypeError) as error:
            problem = f"the payload is not of {self._host.title}'s form: {error!r}"
            raise HookportError(problem) from error
        return request
