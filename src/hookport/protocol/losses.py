"""The parts of a decision that would have no effect, given the host and the way in."""

from __future__ import annotations

from hookport.protocol.fit import with_whole_input
from hookport.protocol.table import EventSpec, name_of, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.protocol.decision import Decision
    from hookport.protocol.host import Host
    from hookport.protocol.table import EventLike

_ONLY_QUALIFY = ("verdict", "reason", "halt_reason", "halt_after_call", "suppress_output")
_NOT_FOR_THE_HOST = ("problems", "next_prompt_context")


def lost_in(host: Host, via: str, event: EventLike, decision: Decision) -> list[str]:
    """The names of the verdict and the fields that would have no effect.

    A verdict that becomes a stricter one is no loss.
    """
    spec = spec_of(event)
    effects = host.effects(spec, via) or frozenset()
    decision = with_whole_input(event, decision)
    ignored = host.ignores(event, decision)
    verdict = decision.verdict
    lost = []
    if verdict and verdict not in effects and (verdict == "allow" or "deny" not in effects):
        lost.append(str(verdict))
    for name in vars(decision):
        if name in _ONLY_QUALIFY or name in _NOT_FOR_THE_HOST:
            continue
        if name not in effects or name in ignored or not _has_what_it_needs(name, spec, decision):
            lost.append(name)
    return lost


def _has_what_it_needs(name: str, spec: EventSpec, decision: Decision) -> bool:
    """Some fields have an effect only beside, or only without, another part of the answer."""
    if name == "suppress_original_prompt":
        return not decision.may_proceed
    if name == "user_message" and spec.plain == "compact_instructions":
        return decision.compact_instructions is None  # Stdout is JSON or instructions, not both.
    if spec.style == "behavior" and name == "halt":
        return not decision.halt_after_call
    if spec.style == "behavior" and name.startswith("updated_"):
        return decision.verdict is not None
    return True


def with_losses(host: Host, via: str, event: EventLike, decision: Decision) -> Decision:
    """The decision, with what is lost named in `problems` and to the user."""
    # A rule may allow most calls, so that loss is told only once a session: see `loses_allow`.
    lost = [name for name in lost_in(host, via, event, decision) if name != "allow"]
    # Where the host shows the user no message, one about that loss would be lost too.
    if not lost or lost == ["user_message"]:
        return decision
    where = f"via {via}" if len(host.ways_in) > 1 else f"in {host.name}"
    problem = f"hookport: no effect on {name_of(event)} {where}: {', '.join(lost)}"
    return with_problem(decision, problem)


def loses_allow(host: Host, spec: EventSpec, via: str = "command") -> bool:
    """Whether an `allow` that would spare the user a question in Claude Code does not here."""
    return "allow" in spec.effects and "allow" not in (host.effects(spec, via) or ())


def with_problem(decision: Decision, problem: str) -> Decision:
    """The decision with one more problem, which the user is shown."""
    message = f"{decision.user_message}\n{problem}" if decision.user_message else problem
    return decision.replace(user_message=message, problems=(*decision.problems, problem))
