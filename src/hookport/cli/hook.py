"""`hookport hook LAUNCHER AGENT EVENT POLICY [OPTION...]`, which is what the launcher starts.

The launcher only finds hookport. The project and the policy are found here, for the checkout that
the session is in. Besides an event, EVENT may be `worker`, for a bridge's worker, or `needs`, by
which `install` and `status` ask this interpreter about a policy.

Every event pays for this module, so it imports little.
"""

from __future__ import annotations

import os
import sys

from hookport import hosts
from hookport.errors import HookportError
from hookport.install.line import (
    ANY_EVENT,
    CONFIGURED,
    PLUGIN,
    RECORDER,
    RELAY,
    Entry,
    entries_in,
    mod_variable,
    read_conf,
)
from hookport.policy.failure import failure
from hookport.policy.loading import LoadError, load_policy, split_reference
from hookport.policy.policy import Policy
from hookport.protocol.table import spec_of
from hookport.runtime.command_hook import CommandHook, as_seconds, delivery_of
from hookport.runtime.environment import BUILD_SECONDS, enter_environment, names_environment
from hookport.runtime.streams import claim_stdout, exit_now, write_all
from hookport.session.project import checkout_of, main_checkout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import NoReturn

    from hookport.policy.rule import Rule
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event

_AGAIN = "run `hookport install` again"


class _Place:
    """Whose launcher was started, and the project as this session has it."""

    def __init__(self, launcher: str, host: str) -> None:
        self.host = hosts.get(host)
        self.launcher = os.path.abspath(launcher)
        self.folder = os.path.realpath(os.path.dirname(launcher))
        conf = read_conf(_content(launcher.removesuffix(".sh") + ".conf"))
        self.scope = conf.get("scope", "project")
        # Other hosts run a hook where they started, and may have inherited this variable.
        named = os.environ.get("CLAUDE_PROJECT_DIR") if self.host.native else None
        start = os.path.realpath(named or os.getcwd())
        installed_in = conf.get("project", self.folder)
        self.subfolder = conf.get("subfolder", "")
        if self.scope == "project":
            top = checkout_of(installed_in) or installed_in
            self.subfolder = installed_in.removeprefix(top).lstrip("/")
        if self.scope == "user":
            self.project = self.main = named or start
        elif self.scope == PLUGIN:  # It runs in any project, and its policy is in its own folder.
            self.project, self.main = named or start, self.folder
        elif checkout := checkout_of(start):
            self.project = os.path.normpath(os.path.join(checkout, self.subfolder))
            self.main = os.path.join(main_checkout(checkout), self.subfolder)
        else:
            is_below = start.startswith(os.path.join(installed_in, ""))
            self.project = self.main = installed_in if is_below else start

    @property
    def is_optional(self) -> bool:
        """Whether a teammate has chosen to work unguarded where hookport cannot be had."""
        return self.scope == "project" and bool(os.environ.get("HOOKPORT_OPTIONAL"))

    def locate(self, recorded: str) -> str:
        """A worktree has its own copy of what is committed, and else uses the main checkout's."""
        own, in_main = os.path.join(self.project, recorded), os.path.join(self.main, recorded)
        is_own = self.scope == "project" and os.path.exists(split_reference(own)[0])
        return own if is_own else in_main

    def entries(self, runs: str) -> list[Entry]:
        """Those of the list that `runs` names, or else those that were installed with it."""
        if self.scope != "project":
            file = os.path.join(self.folder, "entries.json")
        else:
            file = self.locate(runs[1:] if runs.startswith("@") else self.host.shared_file)
        found = entries_in(_content(file))
        return [one for one in found if one.runs != RELAY and one.scope in ("", self.scope)]

    def has_mod_for(self, entry: Entry) -> bool:
        """Whether a mod is answering. Its variable names the session, as nested ones inherit it."""
        if not any(name.startswith("HOOKPORT_MOD_") for name in os.environ):
            return False
        words = os.environ.get(mod_variable(self.scope, self.subfolder, entry.runs), "").split()
        session = [os.environ.get("CLAUDE_PID"), os.environ.get("CLAUDE_CODE_SESSION_ID")]
        return words[:2] == session and entry.event not in words[2:]


class _Notices(Policy):
    """Has no rules, and carries what there is to say about the installation itself."""

    def __init__(self) -> None:
        super().__init__()
        self.decisions: list[Decision] = []

    def notices(self) -> list[Decision]:
        return self.decisions


def main(argv: list[str]) -> NoReturn:
    """Do what the launcher was started for. The arguments are those after `hook`."""
    if argv[-1:] == ["--ping"]:  # The launcher asks whether this hookport knows the command.
        exit_now(0)
    try:
        launcher, host, *words = argv
        entry, place = Entry.from_words(words), _Place(launcher, host)
    except (ValueError, HookportError) as error:
        write_all(2, f"hookport: `hook` is for the entries that `install` writes: {error}\n")
        exit_now(2)
    if entry.event == "needs":
        _print_needs(place, entry.runs)
    os.environ["CLAUDE_PROJECT_DIR"] = place.project
    if entry.event == "worker":
        _be_worker(place, entry.runs, words[2:])
    if "--bridge" in words:
        _print_bridges(place, entry.runs)
    relay = words[words.index("--relay") + 1] if "--relay" in words else None
    _answer(place, entry, relay)


def _answer(place: _Place, entry: Entry, relay: str | None) -> NoReturn:
    """Answer the event on stdin. `relay` is the list of the relay's entries, if that came."""
    is_list = entry.runs.startswith("@")
    listed = place.entries(entry.runs) if is_list else [entry]
    events = (entry.event, ANY_EVENT)
    due = [one for one in listed if one.event in events and one.lane == entry.lane]
    due = [one for one in due if not place.has_mod_for(one)]
    if listed and not due:
        exit_now(0)
    unbuilt = _enter_environment([place.locate(one.runs) for one in due])
    if unbuilt and place.is_optional:
        exit_now(0)

    def installed_for(runs: str) -> list[Entry]:
        own = [one for one in place.entries(entry.runs) if one.runs == runs]
        if relay and place.host.native:  # Only there does the relay depend on what is installed.
            kinds = {one.kind for one in entries_in(_content(relay))}
            return [one for one in own if one.kind in kinds]
        return own

    def load(event: Event) -> list[Policy]:
        if not due and is_list:
            raise LoadError(entry.runs[1:], f"lists nothing; {_AGAIN}")
        if unbuilt:
            raise unbuilt
        policies, notices = [], _Notices()
        for runs in dict.fromkeys(one.runs for one in due):
            closed = any(one.closed for one in due if one.runs == runs)
            try:
                policies.append(_policy(place, runs, event))
            except LoadError as error:
                notices.decisions.append(error.decision(closed and spec_of(event).gates))
                continue
            # Most policies only guard the event at hand, and then the other entries need no look.
            is_served = closed and all(_serves(place, entry, rule) for rule in policies[-1].rules())
            if runs not in (RECORDER, CONFIGURED) and not is_served:
                own = installed_for(runs)
                notices.decisions += _outgrown(place, policies[-1], own, entry, closed)
        return [*policies, notices]

    seconds = max((as_seconds(one.seconds) or 0 for one in due), default=0)
    hook = CommandHook(
        host=place.host.name,
        event=entry.event,
        on_failure="block" if entry.closed else "continue",
        seconds=seconds or None,
        scope=place.scope,
        lane=entry.lane,
    )
    hook.serve(load)


def _enter_environment(references: list[str]) -> LoadError | None:
    """Start again in the environment of the first policy that names one, unless this is it.

    That must come before stdin is read. Returns the error if it cannot be built.
    """
    files = [split_reference(reference)[0] for reference in references]
    if file := next(filter(names_environment, files), None):
        try:
            enter_environment(file)
        except HookportError as error:
            return LoadError(file, f"has no environment: {error}")
    return None


def _policy(place: _Place, runs: str, event: Event) -> Policy:
    if runs == CONFIGURED:
        from hookport.tools.dispatch import policy_to_dispatch

        return policy_to_dispatch(None, place.host.name, place.scope, event)
    if runs != RECORDER:
        return load_policy(place.locate(runs))
    from hookport.runtime.record import save_event

    recorder = Policy(on_failure="continue")
    recorder.on(spec_of(event).name)(save_event)
    return recorder


def _outgrown(
    place: _Place, policy: Policy, installed: list[Entry], entry: Entry, closed: bool
) -> Iterator[Decision]:
    """Say so if the policy has rules that the entries which `install` wrote do not serve."""
    waited_for = any(one.event == entry.event and not one.lane for one in installed)
    if not installed or (entry.lane and waited_for):
        return  # The entry was written by hand, or the one that the host waits for says it.
    if not (closed or entry.lane) and (spec := spec_of(entry.event)).gates:
        from hookport.runtime.wiring import fails_closed

        if fails_closed(policy, spec):
            problem = f"as installed, {spec.name} goes ahead if the policy does not load"
            yield failure(False, f"{problem}; {_AGAIN}")
    unserved = set()
    for rule in policy.rules():
        is_served = any(_serves(place, one, rule) for one in installed)
        if not is_served and place.host.effects(rule.spec) is not None:
            unserved.add(rule.spec.name)
    if unserved:
        rules = f"the policy's rules for {', '.join(sorted(unserved))}"
        yield failure(False, f"{rules} are not installed and do not run; {_AGAIN}")


def _serves(place: _Place, entry: Entry, rule: Rule) -> bool:
    """Whether the host starts this entry whenever the rule should run."""
    lane = delivery_of(rule) if place.host.runs_late_entries else ""
    files = rule.matcher if rule.spec.on == "file_path" and rule.compiled_matcher else ""
    is_for_event = entry.event in (rule.spec.name, ANY_EVENT)
    return is_for_event and entry.lane == lane and (files or "") in entry.files


def _print_needs(place: _Place, reference: str) -> NoReturn:
    """Print `Needs` for the policy at an absolute path, or else the `error` in its way."""
    unbuilt = _enter_environment([reference])
    stdout = claim_stdout()
    try:
        if unbuilt:
            raise unbuilt
        installer = place.host.installer
        if reference == CONFIGURED:
            needs = installer.needs_without_policy(reference, None)
        else:
            needs = installer.needs(reference, load_policy(reference))
        if names_environment(split_reference(reference)[0]):
            # An entry has `seconds` in a host that would go ahead if a build outlasted its wait.
            for entry in needs.entries:
                entry.timeout += BUILD_SECONDS if entry.seconds else 0
    except HookportError as error:
        import json

        write_all(stdout, json.dumps({"error": str(error)}))
    else:
        write_all(stdout, needs.to_json())
    exit_now(0)


def _be_worker(place: _Place, runs: str, options: list[str]) -> NoReturn:
    import json

    from hookport.cli.app import main as run_command

    if unbuilt := _enter_environment([place.locate(runs)]):
        ending = {"off": True} if place.is_optional else {"error": f"hookport: {unbuilt}"}
        write_all(1, json.dumps({"v": 1, **ending}) + "\n")
        exit_now(0)
    policy = [] if runs == CONFIGURED else [f"--policy={place.locate(runs)}"]
    whose = [f"--host={place.host.name}", f"--scope={place.scope}"]
    sys.exit(run_command(["worker", *whose, *policy, *options]))


def _print_bridges(place: _Place, runs: str) -> NoReturn:
    """Tell the file that a host loads where the bridge's code is, and what it is to run."""
    import json

    from hookport.runtime.pipeline import way_out

    entries = place.entries(runs)
    if not entries:
        write_all(2, f"hookport: {runs[1:]} lists nothing; {_AGAIN}\n")
        exit_now(1)
    bridges = [
        {
            "policy": None if name == CONFIGURED else name,
            "scope": place.scope,
            "argv": [place.launcher, place.host.name, "worker", name],
            "closed": [one.event for one in entries if one.runs == name and one.closed],
            "wayOut": way_out(place.scope, place.host.name),
        }
        for name in dict.fromkeys(one.runs for one in entries)
    ]
    folder = os.path.dirname(str(sys.modules[f"{hosts.__name__}.{place.host.name}"].__file__))
    code = os.path.join(folder, "bridge", f"{place.host.name}.ts")
    write_all(1, json.dumps({"code": code, "project": place.project, "bridges": bridges}))
    exit_now(0)


def _content(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None
