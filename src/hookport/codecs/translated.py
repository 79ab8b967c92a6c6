"""The exchange with a host whose tools are not Claude Code's, by any way in."""

from __future__ import annotations

from hookport.codecs.exchange import Exchange
from hookport.errors import HookportError
from hookport.protocol.fold import fold_in
from hookport.protocol.losses import with_problem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hookport.codecs.host_tools import ShownCall
    from hookport.protocol.decision import Decision


class TranslatedExchange(Exchange):
    """For a tool event, `payloads` sets `calls` and returns one payload for each of them."""

    calls: Sequence[ShownCall] = ()

    @property
    def merges(self) -> bool:
        """Whether an argument that a rewrite leaves out keeps its value."""
        return self.host.dialect.inputs_merge

    def combine(self, decisions: list[Decision]) -> Decision:
        """The strictest of the decisions, with a rewrite put back in the host's own arguments."""
        if self.spec.holds_call and self.calls:
            decisions = list(map(self._restored, self.calls, decisions))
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

    def _restored(self, call: ShownCall, decision: Decision) -> Decision:
        """A rewrite that cannot be made refuses the call, which the rule did not accept as is."""
        rewrite = decision.updated_input
        if rewrite is None or decision.verdict in ("deny", "defer"):
            return decision
        if rewrite == call.arguments:
            return decision.replace(updated_input=None)
        try:
            if "updated_input" not in (self.host.effects(self.spec, self.via) or ()):
                raise HookportError(f"{self.spec.name} takes no rewrite in {self.host.name}")
            if call.restore is None or len(self.calls) > 1:
                raise HookportError("it is a patch, or is about several files")
            return decision.replace(updated_input=call.restore(rewrite))
        except HookportError as error:
            problem = f"hookport: a hook rewrote this call, and that cannot be applied: {error}"
            refusal = decision.replace(verdict="deny", reason=problem, updated_input=None)
            return with_problem(refusal, problem)
