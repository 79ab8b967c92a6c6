"""What a decision does, apart from how it was said."""

from __future__ import annotations

from typing import Any

from hookport import hosts
from hookport.codecs.command import as_json, trim
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.fit import NO_REASON, fit
from hookport.protocol.table import spec_of

Effect = dict[str, Any]
_STRICTNESS = {"allow": 0, None: 1, "ask": 2, "defer": 3, "deny": 3}


def effect_of(event: Event, decision: Decision) -> Effect:
    """The fields that have an effect on this event. Equal effects act the same."""
    spec = spec_of(event)
    fitted, _ = fit(hosts.get(hosts.DEFAULT), "command", event, decision)
    fields: dict[str, Any] = {"verdict": None, **vars(fitted)}
    effect: Effect = {}
    if fields["verdict"] in spec.effects:
        effect["verdict"] = fields["verdict"]
        if fields["verdict"] != "allow":
            effect["reason"] = trim(fields.get("reason", "")) or NO_REASON
    for name, value in fields.items():
        if name in spec.effects or (name == "halt_reason" and "halt" in spec.effects):
            effect[name] = as_json(value)
    if "context" in effect:
        effect["context"] = trim("\n".join(effect["context"]))
    if "updated_input" in effect and effect["updated_input"] == event.raw.get("tool_input"):
        del effect["updated_input"]
    if spec.style == "behavior" and "verdict" in effect:
        effect.pop("halt_reason", None)  # The reason of the refusal already has it.
    if decision.next_prompt_context:
        effect["next_prompt_context"] = "\n".join(decision.next_prompt_context)
    return effect


def lets_through(old: Effect, new: Effect) -> bool:
    """Whether `new` goes ahead more readily with what `old` refused, or left to the user."""
    if _STRICTNESS[new.get("verdict")] < _STRICTNESS[old.get("verdict")]:
        return True
    goes_ahead = new.get("verdict") in (None, "allow") and "halt" not in new
    return "halt" in old and goes_ahead
