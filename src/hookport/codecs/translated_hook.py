"""A command hook in a host whose hooks resemble Claude Code's, but differ in names and rules."""

from __future__ import annotations

import json
import os

from hookport.codecs.command import CommandRun
from hookport.codecs.exchange import CommandExchange
from hookport.codecs.tool_results import from_updated_output, text_of
from hookport.codecs.translated import TranslatedExchange
from hookport.protocol.decision import Decision
from hookport.protocol.fit import NO_REASON
from hookport.protocol.table import spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from hookport.protocol.host import Host

_AFTER_A_CALL = {"PostToolUse", "PostToolUseFailure"}


class TranslatedHook(TranslatedExchange, CommandExchange):
    """A subclass overrides `fields`, `show` and `result` to read, and `encode` to write.

    Args:
        remembers: Whether it may keep notes on the session, which ending a loop of Stops needs.
    """

    has_background_entries = False
    # A call names its own folder here, in which `./guard.sh` would be missing or another file.
    starts_scripts_in_project = True
    limits_stops = False
    """Whether the host would let a hook refuse Stop for ever, so that we must count."""

    def __init__(
        self,
        host: Host,
        name: str,
        message: dict[str, Any] | None,
        base: Mapping[str, Any] | None = None,
        exists: Callable[[str], bool] = os.path.lexists,
        *,
        remembers: bool = True,
    ) -> None:
        self.remembers = remembers
        super().__init__(host, name, message, base, exists)

    def fields(self) -> dict[str, Any]:
        """The message under Claude Code's event and field names. Its tool call stays as it is."""
        return dict(self.message)

    def result(self, fields: dict[str, Any]) -> tuple[list[dict[str, Any]], bool]:
        """What a tool gave the model, and whether Claude Code would count the call as failed."""
        raise NotImplementedError(f"{type(self).__name__} has no `result`")

    def encode(self, decision: Decision) -> str:
        """The stdout for a decision that holds only what the host acts on."""
        raise NotImplementedError

    @property
    def is_extra(self) -> bool:
        """Whether the host raises this event where Claude Code raises none."""
        return False

    def payloads(self) -> list[dict[str, Any]]:
        """The message in Claude Code's terms: one payload, or one for each file of a patch."""
        fields = {"session_id": "", **self.base, **self.fields()}
        fields["transcript_path"] = fields.get("transcript_path") or ""
        if not spec_of(str(fields.setdefault("hook_event_name", self.name))).has_tool:
            return [fields]
        blocks: list[dict[str, Any]] = []
        if fields["hook_event_name"] in _AFTER_A_CALL:
            blocks, failed = self.result(fields)
            fields["hook_event_name"] = "PostToolUseFailure" if failed else "PostToolUse"
            fields.pop("tool_response", None)
        if fields["hook_event_name"] != "PermissionRequest":
            fields.setdefault("tool_use_id", "")
        return self.tool_payloads(fields, fields.get("tool_name"), fields.get("tool_input"), blocks)

    def is_answered_elsewhere(self, policy: str) -> bool:
        """Where one event of the host's is a success or a failure, each has an entry of its own."""
        return self.is_extra or {self.name, self.spec.name} == _AFTER_A_CALL

    def combine(self, decisions: list[Decision]) -> Decision:
        """As for any translated host, and a Stop that was refused too often goes ahead."""
        decision = super().combine(decisions)
        if self.spec.stopping and self.limits_stops and self.remembers:
            from hookport.codecs.stop_limit import limited

            return limited(self.events[0], decision)
        return decision

    def answer(self, decision: Decision) -> CommandRun:
        """Always JSON and exit code 0, since these hosts each read other codes in their own way."""
        problems = "".join(f"{problem}\n" for problem in decision.problems)
        return CommandRun(0, self.encode(self._fitted(decision)), problems)

    def _fitted(self, decision: Decision) -> Decision:
        """What the host acts on, in the nearest form that it has. A replaced output is text."""
        effects = self.host.effects(self.spec) or frozenset()
        verdict, reason = self._verdict(decision, effects)
        halts = decision.halt and "halt" in effects
        context = list(decision.context) if "context" in effects else []
        if self.spec.name in _AFTER_A_CALL:
            # These hosts' own refusal would hide the output, which Claude Code's leaves in view.
            if verdict == "deny":
                context.insert(0, reason)
            if decision.halt and not halts:
                context.append(decision.halt_reason or NO_REASON)
            verdict = None
        elif self.spec.stopping and halts:
            verdict, context = None, []
        elif self.spec.stopping and context:  # As in Claude Code, the model answers again.
            reasons = [reason, *context] if verdict else context
            verdict, reason, context = "deny", "\n".join(reasons).strip() or NO_REASON, []
        return Decision(
            verdict=verdict,
            reason=reason if verdict else None,
            context="\n".join(context),
            halt=halts,
            halt_reason=(decision.halt_reason or NO_REASON) if halts else None,
            user_message=decision.user_message,
            updated_input=None if verdict == "deny" else decision.updated_input,
            updated_output=_output_text(decision) if "updated_output" in effects else None,
        )

    def _verdict(self, decision: Decision, effects: frozenset[str]) -> tuple[Any, str]:
        """The verdict or the nearest stricter one, and a reason that is never blank."""
        verdict, reason = decision.verdict, decision.reason
        if verdict != "deny" and decision.halt and self.spec.gates:
            verdict, reason = "deny", decision.halt_reason
        reason = (reason or "").strip() or NO_REASON
        # No host here is known to put a rewritten call to the user, rather than the original.
        cannot_ask = verdict not in effects or decision.updated_input is not None
        if verdict in ("ask", "defer") and cannot_ask:
            reason += f"\n(The hook answered `{verdict}`, which in {self.host.title} refuses.)"
            verdict = "deny"
        return (verdict if verdict in effects else None), reason


def _output_text(decision: Decision) -> str | None:
    output = decision.updated_output
    if output is None:
        output = decision.updated_mcp_output
    if output is None:
        return None
    text = text_of(from_updated_output(output).get("content", []))
    return text if text.strip() else "(no output)"  # A blank one would leave the original in view.


def json_line(answer: dict[str, Any]) -> str:
    """ASCII JSON, without half of a surrogate pair, for which a host would drop the answer."""
    text = json.dumps(answer, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    if not text.isascii():
        whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = json.dumps(json.loads(whole), separators=(",", ":"))
    return text + "\n"


def present(**fields: Any) -> dict[str, Any]:
    """Those of the fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}
