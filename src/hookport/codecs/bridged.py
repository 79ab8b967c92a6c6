"""What the OMP and OpenCode codecs share. Their bridges get the same shape of answer."""

from __future__ import annotations

from typing import Any

from hookport.codecs.exchange import Exchange
from hookport.codecs.host_tools import Arguments, ShownCall
from hookport.codecs.tool_results import from_updated_output, text_of, to_tool_response
from hookport.errors import HookportError
from hookport.protocol.decision import Decision
from hookport.protocol.dialects import dialect_of
from hookport.protocol.fit import NO_REASON, fit_to_event
from hookport.protocol.fold import fold
from hookport.protocol.losses import effective, with_problem


class BridgedExchange(Exchange):
    """A tool event's input is `{tool, id, args}`, and `content` once the tool has run."""

    calls: list[ShownCall]

    def show(self, tool: str, given: Arguments) -> list[ShownCall]:
        raise NotImplementedError

    @property
    def cwd(self) -> str:
        return str(self.request.base.get("cwd", "/"))

    @property
    def merges(self) -> bool:
        return dialect_of(self.host).inputs_merge

    def payloads(self) -> list[dict[str, Any]]:
        given = self.request.input
        base = {**self.request.base, "hook_event_name": self.request.event}
        if not self.spec.has_tool:
            self.calls = []
            return [base | given]
        tool, arguments = given.get("tool"), given.get("args")
        if not (isinstance(tool, str) and isinstance(arguments, dict)):
            raise HookportError("the tool call has no `tool` or no `args`")
        self.calls = self.show(tool, arguments)
        base |= {"tool_use_id": given.get("id", ""), "host_tool_name": tool}
        return [base | self._tool_fields(call) for call in self.calls]

    def _tool_fields(self, call: ShownCall) -> dict[str, Any]:
        fields: dict[str, Any] = {"tool_name": call.tool, "tool_input": call.arguments}
        blocks = self.request.input.get("content", [])
        if self.spec.name == "PostToolUse":
            fields["tool_response"] = to_tool_response(call.tool, call.arguments, blocks)
        elif self.spec.name == "PostToolUseFailure":
            fields |= {"error": text_of(blocks), "is_interrupt": False}
        return fields

    def combine(self, decisions: list[Decision]) -> Decision:
        if self.spec.holds_call:
            decisions = list(map(self._restored, self.calls, decisions))
        decision = fold(self.events[0], decisions, self.host)
        if len(decisions) > 1:
            decision = decision.replace(context=list(dict.fromkeys(decision.context)))
            if decision.verdict == "allow" and any(d.verdict is None for d in decisions):
                decision = decision.replace(verdict=None, reason=None)
        output = decision.updated_mcp_output
        if output is not None and not any(call.tool.startswith("mcp__") for call in self.calls):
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
            if "updated_input" not in (effective(self.spec, self.host) or ()):
                raise HookportError(f"{self.spec.name} takes no rewrite in {self.host}")
            if call.restore is None or len(self.calls) > 1:
                raise HookportError("it is a patch, or is about several files")
            return decision.replace(updated_input=call.restore(rewrite))
        except HookportError as error:
            problem = f"hookport: a hook rewrote this call, and that cannot be applied: {error}"
            refusal = decision.replace(verdict="deny", reason=problem, updated_input=None)
            return with_problem(refusal, problem)

    def answer(self, decision: Decision) -> dict[str, Any]:
        says = effective(self.spec, self.host) or frozenset()
        said = fit_to_event(self.spec, self.events[0], decision)
        verdict, reason = said["verdict"], said.get("reason") or NO_REASON
        if verdict in ("ask", "defer") and verdict not in says:
            verdict = "deny"
        said = {name: value for name, value in said.items() if name in says}
        if "updated_output" in says and decision.updated_output is not None:
            said["updated_output"] = decision.updated_output  # OMP replaces a failure's too
        context = list(said.get("context", ()))
        answer: dict[str, Any] = {}
        if verdict == "deny" and self.spec.has_tool and not self.spec.holds_call:
            context.insert(0, reason)  # the tool has run, so this is feedback for the model
        elif verdict in says:
            answer[verdict] = reason
        if self.spec.stopping and context:  # as in Claude Code, the model answers again
            answer["deny"] = "\n".join([*answer.values(), *context])
        elif context:
            answer["context"] = context
        if "halt" in said:
            answer["halt"] = decision.halt_reason or ""
        if "updated_input" in said:
            answer["input"] = said["updated_input"]
        if "compact_instructions" in said:
            answer["instructions"] = said["compact_instructions"]
        for name in said.keys() & {"updated_output", "updated_mcp_output"}:
            answer["result"] = from_updated_output(said[name])
        return answer
