"""The record that describes an agent. Code outside `hosts/` learns about an agent only here."""

from __future__ import annotations

import sys
from functools import partial

from hookport.errors import HookportError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from hookport.protocol.decision import Decision
    from hookport.protocol.table import EventLike, EventSpec


class Dialect:
    """Claude Code's behaviour. A host that differs has a subclass that says in what."""

    shell = "sh"
    """The shell that runs a hook's command line."""
    matchers_ignore_case = False
    """Whether the matcher `bash` fires for the tool `Bash`."""
    plain_is_context = False
    """Whether plain text on stdout reaches the model on every event, not only on some."""
    inputs_merge = False
    """Whether rewritten inputs are merged by argument. Otherwise the last replaces the rest."""
    halt_beats_deny = False
    """Whether a halt always refuses the pending call, and lets a refused Stop stop."""
    context_once = False
    """Whether the same context is given to the model only once in a session."""

    def read_more(self, spec: EventSpec, answer: dict[str, Any]) -> dict[str, Any]:
        """The fields of a decision that a script's JSON sets by keys that Claude Code lacks."""
        return {}

    def merge_outputs(self, decisions: list[Decision]) -> dict[str, Any]:
        """The fields that combine the hooks' replaced outputs. With none, the last hook wins."""
        return {}


DEFAULT_DIALECT = Dialect()


WAYS_IN = ("command", "mod", "sdk")
"""How a host can reach a policy: a process for each event, a resident worker, or a callback."""


class Host:
    """One agent: what it delivers, what it acts on, and where the rest of its code is.

    The larger parts are given as `"module:attribute"` and imported on first use, because a command
    hook pays for every import on every call. None of them has a default, so a new host never gets
    another's files or abilities by omission.

    Args:
        name: The value of `--host`, which is also the name of its folder or module.
        title: What messages call it.
        effects: For each event that it delivers, the verdicts and `Decision` fields that it acts
            on, separated by spaces. A function of the event and the way in may stand instead.
        codecs: Its `Codec` for each way in. The first way is the usual one.
        layout: Its `Layout`, which says where it keeps hooks.
        installer: The function that makes its `Installer`, given this record.
        shared_file: The file that has the entries which a project commits, if it has such.
        driver: The class that starts it in tests, if there is one.
        transcript: The class that reads its saved conversations as fixtures, if there is one.
        conversation: The function that reads the conversation of a running session, as Claude
            Code's records. It is given an event's payload and the host's own message.
        native_hook: Its `NativeHook` class, if hooks are written in a format of its own.
        wiring: The files that wire hooks in or switch them off, as patterns of `protect_paths`.
        moved_by: Each variable that moves some of those, and the path that it then stands for.
        not_covered: What a rule for Bash or Write does not see there, a sentence each.
        dialect: How its hook system differs from Claude Code's, if it has one of its own.
        shape_output: Gives the decision with its `updated_output` in a form that the host takes.
        sender: Gives the host that a payload really comes from, if another reads its files too.
        notice: What the user is told once in each session.
        plugin_data: Gives the folder in which a plugin's scripts may keep data, by the plugin's id.
        spelling: Given a payload and a tool's name or a matcher, writes that text as the host
            would have. It changes nothing unless the payload is the host's own.
        native: Whether the event table describes it. It then takes an answer as the table has it,
            and other hosts are given what has the same effect there.
        halts_at_once: Whether a halt refuses any action that is pending, and lets a Stop stop.
        asks_about_rewrites: Whether an `ask` shows the user the rewritten call. Otherwise the user
            would approve another call than the one that runs, so the `ask` denies.
        runs_late_entries: Whether it runs an entry in the background and delivers the answer later.
        loops_on_stop: Whether it would let a hook refuse Stop for ever, so that we must count.
        joins_rounds: Whether the last message of a Stop holds the turn's earlier ones too, and
            `stop_hook_active` cannot be relied on.
        starts_scripts_in_project: Whether scripts start in the project's root. That is needed
            where a call names its own folder, in which `./guard.sh` is missing or another file.
        own_variables: Those that it sets for a hook, by which a script can tell that it runs
            there. One that was written for another agent must not see them.
    """

    def __init__(
        self,
        name: str,
        title: str,
        *,
        effects: Mapping[str, str] | Callable[[EventSpec, str], frozenset[str] | None],
        codecs: Mapping[str, str],
        layout: str,
        installer: str,
        wiring: Sequence[str],
        not_covered: Sequence[str],
        shared_file: str = "",
        moved_by: Mapping[str, str] | None = None,
        driver: str | None = None,
        transcript: str | None = None,
        conversation: str | None = None,
        native_hook: str | None = None,
        dialect: Dialect = DEFAULT_DIALECT,
        shape_output: Callable[[EventLike, Decision], Decision] = lambda event, decision: decision,
        sender: Callable[[Mapping[str, Any]], Host | None] = lambda payload: None,
        notice: str = "",
        plugin_data: Callable[[str], str] | None = None,
        spelling: Callable[[Mapping[str, Any], str], str] = lambda payload, text: text,
        native: bool = False,
        halts_at_once: bool = False,
        asks_about_rewrites: bool = False,
        runs_late_entries: bool = False,
        loops_on_stop: bool = False,
        joins_rounds: bool = False,
        starts_scripts_in_project: bool = False,
        own_variables: str = "",
    ) -> None:
        self.name = name
        self.title = title
        self.ways_in = tuple(codecs)
        self.shared_file = shared_file
        self.moved_by = moved_by or {}
        self.wiring = tuple(wiring)
        self.not_covered = tuple(not_covered)
        self.dialect = dialect
        self.shape_output = shape_output
        self.sender = sender
        self.notice = notice
        self.spelling = spelling
        self.native = native
        self.halts_at_once = halts_at_once
        self.asks_about_rewrites = asks_about_rewrites
        self.runs_late_entries = runs_late_entries
        self.loops_on_stop = loops_on_stop
        self.joins_rounds = joins_rounds
        self.starts_scripts_in_project = starts_scripts_in_project
        self.own_variables = own_variables.split()
        self._plugin_data = plugin_data
        self._effects = effects
        self._codecs = codecs
        self._layout = layout
        self._installer = installer
        self._driver = driver
        self._transcript = transcript
        self._conversation = conversation
        self._native_hook = native_hook

    def effects(self, spec: EventSpec, via: str = "command") -> frozenset[str] | None:
        """The verdicts and fields that have an effect, or None if the event is never delivered."""
        if via not in WAYS_IN:
            raise HookportError(f"via must be one of {', '.join(WAYS_IN)}, not {via!r}")
        if callable(self._effects):
            return self._effects(spec, via)
        listed = self._effects.get(spec.name)
        return None if listed is None else frozenset(listed.split())

    def codec(self, via: str) -> Any:
        """The `Codec` that reads its messages and writes its answers by this way in."""
        if via not in self._codecs:
            ways = " or ".join(self.ways_in)
            raise HookportError(f"{self.title} is reached by {ways}, not by {via}")
        return _imported(self._codecs[via])

    def plugin_data_folder(self, plugin_id: str) -> str:
        """Where a plugin's scripts may keep data. A command hook asks, so the layout does not."""
        if self._plugin_data is None:
            raise HookportError(f"{self.title} has no plugins")
        return self._plugin_data(plugin_id)

    def conversation_reader(self, body: dict[str, Any]) -> Callable[[dict[str, Any]], Any]:
        """What reads the conversation for the events of one message. It is pickled with them."""
        return partial(_read_conversation, self._conversation, body)

    @property
    def layout(self) -> Any:
        """Where it keeps hooks."""
        return _imported(self._layout)

    @property
    def installer(self) -> Any:
        """What wires a policy into it."""
        return _imported(self._installer)(self)

    @property
    def driver(self) -> Any:
        """The class that starts it in tests, or None."""
        return self._driver and _imported(self._driver)

    @property
    def transcript(self) -> Any:
        """The class that reads its saved conversations, or None."""
        return self._transcript and _imported(self._transcript)

    @property
    def native_hook(self) -> Any:
        """The class of a hook that was written for it, or None if it runs Claude Code's."""
        return self._native_hook and _imported(self._native_hook)

    def __repr__(self) -> str:
        return f"<host {self.name}>"


def _read_conversation(reader: str | None, body: dict[str, Any], payload: dict[str, Any]) -> Any:
    if reader is None:
        raise HookportError("hookport has no reader for this agent's")
    return _imported(reader)(payload, body)


def _imported(reference: str) -> Any:
    module, _, attribute = reference.partition(":")
    __import__(module)
    return getattr(sys.modules[module], attribute)
