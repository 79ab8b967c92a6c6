"""What the OMP and OpenCode codecs share. Their bridges get the same shape of answer."""

from __future__ import annotations

from typing import Any

from hookport.codecs.host_tools import Arguments, ShownCall
from hookport.codecs.tool_results import from_updated_output, text_of, to_tool_response
from hookport.codecs.translated import TranslatedExchange
from hookport.errors import HookportError
from hookport.protocol.decision import Decision
from hookport.protocol.fit import NO_REASON, fit_to_event
from hookport.protocol.table import spec_of


class BridgedExchange(TranslatedExchange):
    """A tool event's input is `{tool, id, args}`, and `content` once the tool has run."""

    via = "mod"
    pushes_context = True

    def show(self, tool: str, given: Arguments) -> list[ShownCall]:
        """The calls that rules are shown for one of the host's."""
        raise NotImplementedError

    @property
    def cwd(self) -> str:
        return str(self.base.get("cwd", "/"))

    def payloads(self) -> list[dict[str, Any]]:
        given = self.message
        base = {**self.base, "hook_event_name": self.name}
        if not spec_of(self.name).has_tool:
            return [base | given]
        tool, arguments = given.get("tool"), given.get("args")
        if not (isinstance(tool, str) and isinstance(arguments, dict)):
            raise HookportError("the tool call has no `tool` or no `args`")
        self.calls = self.show(tool, arguments)
        base |= {"tool_use_id": given.get("id", ""), "host_tool_name": tool}
        return [base | self._tool_fields(call) for call in self.calls]

    def _tool_fields(self, call: ShownCall) -> dict[str, Any]:
        fields: dict[str, Any] = {"tool_name": call.tool, "tool_input": call.arguments}
        blocks = self.message.get("content", [])
        if self.name == "PostToolUse":
            fields["tool_response"] = to_tool_response(call.tool, call.arguments, blocks)
        elif self.name == "PostToolUseFailure":
            fields |= {"error": text_of(blocks), "is_interrupt": False}
        return fields

    def answer(self, decision: Decision) -> dict[str, Any]:
        says = self.host.effects(self.spec, self.via) or frozenset()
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
