"""The exchange with a host whose tools are not Claude Code's, by any way in."""

from __future__ import annotations

import os

from hookport.codecs.exchange import Exchange
from hookport.codecs.host_tools import absolute_path
from hookport.codecs.tool_results import text_of, to_tool_response
from hookport.errors import HookportError
from hookport.protocol.fit import with_problem, with_whole_input
from hookport.protocol.fold import fold_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hookport.codecs.host_tools import Arguments, ShownCall
    from hookport.codecs.tool_results import Blocks
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event


class TranslatedExchange(Exchange):
    """A subclass overrides `show`, and its `payloads` passes a tool event to `tool_payloads`."""

    calls: Sequence[ShownCall] = ()
    """What rules are shown of a tool event's call, one for each of `events`."""

    @property
    def merges(self) -> bool:
        """Whether an argument that a rewrite leaves out keeps its value."""
        return self.host.dialect.inputs_merge

    @property
    def cwd(self) -> str:
        """The folder that the call's relative paths start from."""
        return str(self.base.get("cwd") or self.message.get("cwd") or os.getcwd())

    def absolute(self, path: str) -> str:
        """The file that the host means by a path."""
        return absolute_path(self.cwd, path)

    def show(self, tool: str, given: Arguments) -> list[ShownCall]:
        """The calls that rules are shown for one of the host's."""
        raise NotImplementedError

    def tool_payloads(
        self, fields: dict[str, Any], tool: object, arguments: object, result: Blocks
    ) -> list[dict[str, Any]]:
        """One payload for each call that is shown.

        Args:
            fields: What the payloads have in common.
            tool: The host's name for the tool.
            arguments: The host's arguments.
            result: What the tool gave the model, if it has run.
        """
        if not (isinstance(tool, str) and isinstance(arguments, dict)):
            raise HookportError("the tool call has no name or no arguments")
        self.calls = self.show(tool, arguments)
        payloads = []
        for call in self.calls:
            payload = fields | {"tool_name": call.tool, "tool_input": call.arguments}
            payload["host_tool_name"] = tool
            if fields["hook_event_name"] == "PostToolUse":
                payload["tool_response"] = to_tool_response(call.tool, call.arguments, result)
            elif fields["hook_event_name"] == "PostToolUseFailure":
                payload |= {"error": text_of(result), "is_interrupt": False}
            payloads.append(payload)
        return payloads

    def combine(self, decisions: list[Decision]) -> Decision:
        """The strictest of the decisions, with a rewrite put back in the host's own arguments."""
        if self.spec.holds_call and self.calls:
            decisions = list(map(self._restored, self.events, self.calls, decisions))
        decision = fold_in(self.host.dialect, self.events[0], decisions)
        if len(decisions) > 1:
            decision = decision.replace(context=list(dict.fromkeys(decision.context)))
            # An allow for one file of a patch must not approve the others.
            if decision.verdict == "allow" and any(each.verdict is None for each in decisions):
                decision = decision.replace(verdict=None, reason=None)
        is_mcp = any(call.tool.startswith("mcp__") for call in self.calls)
        if decision.updated_mcp_output is not None and not is_mcp:
            decision = with_problem(
                decision.replace(updated_mcp_output=None),
                "hookport: updated_mcp_output has no effect on a tool that is not an MCP tool",
            )
        return decision

    def _restored(self, event: Event, call: ShownCall, decision: Decision) -> Decision:
        """A rewrite that cannot be made refuses the call, which the rule did not accept as is."""
        decision = with_whole_input(event, decision)
        rewrite = decision.updated_input
        if rewrite is None or decision.verdict in ("deny", "defer"):
            return decision
        if rewrite == call.arguments:
            return decision.replace(updated_input=None)
        try:
            if "updated_input" not in (self.host.effects(self.spec, self.via) or ()):
                raise HookportError(f"{self.spec.name} takes no rewrite in {self.host.name}")
            # Calls that differ only in their name are readings of one call, which can be rewritten.
            if call.restore is None or any(each.arguments != call.arguments for each in self.calls):
                raise HookportError("it is a patch, or is about several files")
            return decision.replace(updated_input=call.restore(rewrite))
        except HookportError as error:
            problem = f"hookport: a hook rewrote this call, and that cannot be applied: {error}"
            refusal = decision.replace(verdict="deny", reason=problem, updated_input=None)
            return with_problem(refusal, problem)
