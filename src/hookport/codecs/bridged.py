"""The exchange with a host that reaches the worker through a bridge of ours."""

from __future__ import annotations

from typing import Any

from hookport.codecs.tool_results import from_updated_output
from hookport.codecs.translated import TranslatedExchange
from hookport.protocol.decision import Decision
from hookport.protocol.fit import NO_REASON, fit_to_event
from hookport.protocol.table import spec_of


class BridgedExchange(TranslatedExchange):
    """A tool event's message is `{tool, id, args}`, with `content` once the tool has run."""

    via = "mod"
    pushes_context = True

    def payloads(self) -> list[dict[str, Any]]:
        """The message in Claude Code's terms: one payload, or one for each file of a patch."""
        given = self.message
        fields = {**self.base, "hook_event_name": self.name}
        if not spec_of(self.name).has_tool:
            return [fields | given]
        fields["tool_use_id"] = given.get("id", "")
        result = given.get("content", [])
        return self.tool_payloads(fields, given.get("tool"), given.get("args"), result)

    def answer(self, decision: Decision) -> dict[str, Any]:
        """What every such bridge takes: a verdict as a key with its reason, and the other parts."""
        effects = self.host.effects(self.spec, self.via) or frozenset()
        fields = fit_to_event(self.spec, self.events[0], decision)
        verdict, reason = fields["verdict"], fields.get("reason") or NO_REASON
        if verdict in ("ask", "defer") and verdict not in effects:
            verdict = "deny"
        fields = {name: value for name, value in fields.items() if name in effects}
        if "updated_output" in effects and decision.updated_output is not None:
            # Unlike Claude Code, a host may let the output of a failed call be replaced.
            fields["updated_output"] = decision.updated_output
        context = list(fields.get("context", ()))
        answer: dict[str, Any] = {}
        if verdict == "deny" and self.spec.has_tool and not self.spec.holds_call:
            context.insert(0, reason)  # The tool has run, so this is feedback for the model.
        elif verdict in effects:
            answer[verdict] = reason
        if self.spec.stopping and context:  # As in Claude Code, the model answers again.
            answer["deny"] = "\n".join([*answer.values(), *context])
        elif context:
            answer["context"] = context
        if "halt" in fields:
            answer["halt"] = decision.halt_reason or ""
        if "updated_input" in fields:
            answer["input"] = fields["updated_input"]
        if "compact_instructions" in fields:
            answer["instructions"] = fields["compact_instructions"]
        for name in fields.keys() & {"updated_output", "updated_mcp_output"}:
            answer["result"] = from_updated_output(fields[name])
        return answer
