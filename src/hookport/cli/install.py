"""`hookport install` and `uninstall`."""

from __future__ import annotations

import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from hookport import hosts
from hookport.cli.arguments import POLICY_HELP, SCOPES, Command, Commands
from hookport.cli.output import Output, shown
from hookport.config.edits import locked
from hookport.errors import HookportError
from hookport.install import plan as planning
from hookport.install.installer import Plan, installer_of, same_policy
from hookport.install.interpreter import NoLastingInterpreterError, interpreter_at
from hookport.install.line import CONFIGURED, RECORDER
from hookport.install.site import Site
from hookport.install.status import status_of
from hookport.policy.loading import split_reference
from hookport.runtime.environment import names_environment
from hookport.session.project import checkout_of, main_checkout
from hookport.tools.starter import own_source


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    does = "Wire a policy into an agent; with no POLICY, renew what is installed here."
    command = commands.add("install", install, does, "guard.py --via mod")
    _add_arguments(command, default_way="command")
    python = "the interpreter that runs the policy; it must have hookport (default: this one)"
    command.add("--python", python, metavar="PATH")

    does = "Remove what install wrote; with no POLICY, all of it."
    command = commands.add("uninstall", uninstall, does, "guard.py")
    _add_arguments(command, default_way="both")


def _add_arguments(command: Command, default_way: str) -> None:
    command.add("policy", POLICY_HELP, nargs="?", metavar="POLICY")
    agent = f"the agent; may be repeated (default: {hosts.DEFAULT})"
    command.add("--host", agent, choices=hosts.names(), action="append")
    way = f"the way in, where there is a choice (default: {default_way})"
    command.add("--via", way, choices=("command", "mod"))
    scope = "whose it is (default: local, or project for an agent that has no local scope)"
    command.add("--scope", scope, choices=SCOPES)
    command.switch("--record", "the hook that saves payloads as fixtures")
    command.writes()


def install(arguments: Namespace) -> int:
    """Carry out `hookport install`."""
    python = arguments.python and interpreter_at(arguments.python)
    output, plan, start = Output(arguments.json), Plan(), Path.cwd()
    with locked(start):
        planner = _install_named if arguments.policy or arguments.record else _renew
        try:
            sites = planner(plan, arguments, python)
        except NoLastingInterpreterError as error:
            source = shlex.quote(own_source() or "SOURCE")
            advice = f"First run `uv tool install {source}` or `pipx install {source}`"
            raise HookportError(f"{error}. {advice}, and use that hookport") from None
        changes = output.apply(plan.edits, arguments.dry_run)
    if not arguments.dry_run:
        plan.warnings += _what_is_amiss(sites, start)
        if changes:
            output.line("It applies from the next session, if not sooner. See `hookport status`.")
        projects = [site.project for site in sites if site.scope != "user"]
        if any((project / ".gitmodules").exists() for project in projects):
            output.line("An agent that starts in a submodule may not load it: install there too.")
    _report(plan, changes, arguments, output)
    return 0


def _install_named(plan: Plan, arguments: Namespace, python: str | None) -> list[Site]:
    sites = _sites(arguments, python)
    if python and arguments.policy and names_environment(split_reference(arguments.policy)[0]):
        plan.warnings.append("the policy names its own environment, which goes before --python")
    for site in list(sites):
        if site.scope == "local":
            _require_outside_worktree(arguments.policy, python or sys.executable)
        if arguments.record:
            planning.install(plan, site, RECORDER)
        if arguments.policy:
            planning.install(plan, site, os.path.abspath(arguments.policy), _way(arguments, site))
        sites += planning.migrate(plan, site.host, Path.cwd())
        sites += planning.follow_move(plan, site.host, Path.cwd())
    return sites


def _require_outside_worktree(policy: str | None, python: str) -> None:
    """Local scope covers the whole repository, so what it starts must outlast any worktree."""
    checkout = checkout_of(Path.cwd())
    if checkout is None or main_checkout(checkout) == checkout:
        return
    for path in filter(None, (policy, python)):
        if Path(os.path.abspath(path)).is_relative_to(checkout):
            raise HookportError(
                f"{path} is in a worktree, and removing that would lock the whole repository. "
                f"Install from {main_checkout(checkout)}, or add --scope project to try it here"
            )


def _renew(plan: Plan, arguments: Namespace, python: str | None) -> list[Site]:
    """A host that is named is also made to run the user's configured hooks."""
    sites = []
    for host in dict.fromkeys(arguments.host or hosts.names()):
        present = planning.renew(plan, host, arguments.scope, Path.cwd(), python)
        present += planning.migrate(plan, host, Path.cwd())
        present += planning.follow_move(plan, host, Path.cwd())
        # Every bridge runs the configured hooks, whereas an entry runs one thing.
        installer = installer_of(host)
        has_bridge = present and installer.ways == ("mod",)
        if arguments.host and installer.runs_other_hooks and not has_bridge:
            present.append(planning.site_for(host, arguments.scope, Path.cwd(), python))
            planning.install(plan, present[-1], CONFIGURED)
        sites += present
    if not (sites or plan.edits.changes()):
        arguments.parser.error("nothing is installed here; name a POLICY, or give --record")
    return sites


def uninstall(arguments: Namespace) -> int:
    """Carry out `hookport uninstall`."""
    output, plan = Output(arguments.json), Plan()
    with locked(Path.cwd()):
        for site in _sites(arguments):
            way = _way(arguments, site)
            planning.uninstall(plan, site, arguments.policy, way, arguments.record)
        changes = output.apply(plan.edits, arguments.dry_run)
    if not (arguments.host or arguments.record):
        plan.warnings += _left_in_other_hosts(arguments.policy)
    _report(plan, changes, arguments, output)
    return 0


def _left_in_other_hosts(policy: str | None) -> Iterator[str]:
    """`uninstall` is for one agent, which is easily missed, since `install` renews them all."""
    others = [name for name in hosts.names() if name != hosts.DEFAULT]
    for name in others:
        for one in planning.installations(name, Path.cwd()):
            if policy and not same_policy(one.site, os.path.abspath(policy))(one.runs):
                continue
            command = one.site.command("uninstall", *([shlex.quote(policy)] if policy else []))
            yield f"it stays installed in {hosts.get(name).title}; to remove that, run `{command}`"


def _sites(arguments: Namespace, python: str | None = None) -> list[Site]:
    names = dict.fromkeys(arguments.host or [hosts.DEFAULT])
    if arguments.via and not any(len(installer_of(name).ways) > 1 for name in names):
        arguments.parser.error(f"--via is for {hosts.get(hosts.DEFAULT).title}")
    return [planning.site_for(name, arguments.scope, Path.cwd(), python) for name in names]


def _way(arguments: Namespace, site: Site) -> str | None:
    """`--via` applies only to those of the named hosts that have a choice."""
    return arguments.via if len(installer_of(site.host).ways) > 1 else None


def _what_is_amiss(sites: list[Site], start: Path) -> list[str]:
    """What `status` would now say against all that is installed at the sites."""
    problems = []
    for site in dict.fromkeys(sites):
        for installation in installer_of(site.host).found(site):
            if installation.runs == RECORDER:
                continue
            status = status_of(installation, start)
            name = shown(installation.reference or "the hook")
            problems += [f"{name} does not run: {problem}" for problem in status.obstacles]
            problems += map(str, status.remarks)
    return problems


def _report(plan: Plan, changes: object, arguments: Namespace, output: Output) -> None:
    warnings = list(dict.fromkeys(plan.warnings))
    for warning in warnings:
        output.note(f"warning: {warning}")
    output.json(changes=changes, warnings=warnings, dry_run=arguments.dry_run)
