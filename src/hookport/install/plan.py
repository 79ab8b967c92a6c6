"""What `install` and `uninstall` change, and what the user should know about it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hookport import config, hosts
from hookport.config.edits import Edits
from hookport.config.hook_file import disables
from hookport.config.json_file import ConfigError
from hookport.config.sources import SCOPES, hooks_file
from hookport.errors import HookportError
from hookport.install import bridges, entries
from hookport.install.installations import Installation, installations
from hookport.install.launcher import Site
from hookport.install.mod_limits import partly_served, unserved
from hookport.policy.loading import load_policy
from hookport.policy.policy import Policy
from hookport.runtime.wiring import fail_closed_events


@dataclass
class Plan:
    edits: Edits = field(default_factory=Edits)
    warnings: list[str] = field(default_factory=list)


def install(site: Site, reference: str | None, via: str = "command", record: bool = False) -> Plan:
    plan = Plan()
    if record:
        recorder = entries.for_recorder(site)
        entries.replace(plan.edits, site, lambda owner: owner == entries.RECORDER, recorder)
    if reference:
        _install_policy(plan, site, reference, via)
    elif site.host != "claude":
        # Any bridge runs the configured hooks, so those that are there are only renewed.
        for bridge in (present := bridges.found(site)):
            named = str(site.project / bridge.policy) if bridge.policy else None
            _write_bridge(plan, site, named, load_policy(named) if named else Policy(), bridge)
        if not present:
            _write_bridge(plan, site, None, Policy(), None)
    if site.host != "claude":
        plan.warnings += [
            f"the hook at {entry.place} never runs: {site.host} has no such event"
            for entry in config.load(site.host, site.project).entries()
            if hosts.get(site.host).effects(entry.spec) is None
        ]
    settings = hooks_file(site.host, site.scope, site.project)
    if site.scope == "local" and plan.edits.changes().get(settings) == "create":
        plan.edits.ignore(settings)
    return plan


def _install_policy(plan: Plan, site: Site, reference: str, via: str) -> None:
    policy, same = load_policy(reference), site.policy_at(reference)
    as_command = site.host == "claude" and via == "command"
    if as_command and not policy.rules():
        raise HookportError(f"{reference} has no rules, so there is nothing to install")
    old = [b for b in bridges.found(site) if b.record and _runs(b, same, or_nothing=True)]
    if site.host == "claude":
        wanted = entries.for_policy(site, reference, policy) if as_command else []
        entries.replace(plan.edits, site, lambda owner: site.policy_at(owner) == same, wanted)
    kept = None if as_command else next((bridge for bridge in old if bridge.policy), None)
    for bridge in old:
        if bridge is not kept:
            bridge.remove(plan.edits)
    if not as_command:
        folder = _write_bridge(plan, site, reference, policy, kept)
        if off := Installation(site, same, folder, "mod").switched_off():
            plan.warnings.append(str(off))
        plan.warnings += _unserved_rules(site.host, policy)
    if site.host == "claude" and disables(config.load("claude", site.project).files()):
        plan.warnings.append("disableAllHooks is set, so the policy does not run; remove that")
    plan.warnings += [
        f"it is also installed in {other.place}, so its rules run twice; "
        f"remove that with `hookport uninstall {reference} --scope {other.site.scope}`"
        for other in installations(site.host, site.project)
        if other.policy == same and other.site != site
    ]


def _runs(bridge: bridges.Bridge, policy: tuple[Path, str], or_nothing: bool = False) -> bool:
    return bridge.site.policy_at(bridge.policy) == policy if bridge.policy else or_nothing


def _write_bridge(
    plan: Plan, site: Site, reference: str | None, policy: Policy, old: bridges.Bridge | None
) -> Path:
    closed = fail_closed_events(policy)
    if site.host != "claude":  # a shared record must not depend on this user's own hooks
        scopes = ("project",) if site.scope == "project" else SCOPES
        configured = config.load(site.host, site.project).entries()
        closed += [e.spec.name for e in configured if e.spec.gates and e.source.scope in scopes]
    bridge = bridges.new(site, reference, sorted(set(closed)), old)
    bridge.write(plan.edits)
    return bridge.folder


def _unserved_rules(host: str, policy: Policy) -> Iterator[str]:
    for rule in policy.rules():
        which = f"the {rule.spec.name} rule at {rule.place}"
        if host == "claude" and (why := unserved(rule) or partly_served(rule)):
            yield f"{which}: {why}; put it in a policy installed with --via command"
        elif hosts.get(host).effects(rule.spec) is None:
            yield f"{which} never runs: {host} has no such event"


def uninstall(
    site: Site, reference: str | None, via: str | None = None, record: bool = False
) -> Plan:
    """With neither a policy nor `record`, all at the site. The policy is never loaded."""
    plan = Plan()
    everything = not (reference or record)
    same = site.policy_at(reference) if reference else None

    def ours(owner: str) -> bool:
        return everything or (
            record if owner == entries.RECORDER else site.policy_at(owner) == same
        )

    for bridge in bridges.found(site) if site.host != "claude" or via != "command" else ():
        if everything or (same and _runs(bridge, same)):
            bridge.remove(plan.edits)
    if site.host == "claude" and via != "mod":
        try:
            entries.replace(plan.edits, site, ours, [])
        except ConfigError as error:
            if not plan.edits.changes():
                raise
            plan.warnings.append(f"left alone: {error}")  # it must not stand in the way out
    plan.warnings += [
        f"{other.policy[0]} stays installed in {other.place} (--scope {other.site.scope})"
        for other in installations(site.host, site.project)
        if other.site != site and (everything or other.policy == same)
    ]
    return plan
