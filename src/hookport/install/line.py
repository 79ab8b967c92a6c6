"""What an entry says, and how that is written as a line of shell.

    "${CLAUDE_PROJECT_DIR:-.}"/.hookport.sh claude PreToolUse guard.py --fail-closed || exit 2

The line starts the launcher with the agent, the event and what to run. All of it is in one
string, because some programs that read hook files drop an `args` list, and would then run the
payload as a script. A *list* is a JSON file of such lines. It holds the entries where the agent's
own file must not name a policy, and `@FILE` in place of a policy runs those that it lists.

Every event reads these, so this module imports little.
"""

from __future__ import annotations

import json
import os
import re
import shlex
from itertools import pairwise

LAUNCHER = "hookport.sh"
"""The launcher's name in the user's folder. In a project it has a dot in front."""

PLUGIN = "plugin"
"""The scope of what `pack` writes."""

RECORDER = "--record"
"""In place of a policy: save the payload."""
CONFIGURED = "--configured"
"""In place of a policy: run the hooks that the user has configured."""
RELAY = "--relay"
"""What a relay is said to run, since it names nothing."""
ANY_EVENT = "any"
"""In a list, in place of an event: whichever the policy has rules for."""

_RELAY_SCRIPT = "/hookport/relay.sh "
_VALUED_OPTIONS = ("--lane", "--seconds", "--files")
# A comment is matched too, so that an entry which was commented out is not taken for a string.
_STRING_OR_COMMENT = r'(?s)"[^"\\]*(?:\\.[^"\\]*)*"|//[^\n]*|/\*.*?\*/'


class Entry:
    """One event of one policy.

    Args:
        event: Claude Code's name for it, or `ANY_EVENT`.
        runs: A recorded policy, `@` and a list, `RECORDER`, `CONFIGURED` or `RELAY`.
        closed: Whether the action is refused if the policy cannot be asked.
        lane: "async" or "rewake" for rules that run in the background.
        seconds: When hookport gives up, in an agent that would go ahead after its own timeout.
        files: The matcher of the files that the agent must watch.
        timeout: How long the agent waits. That stands beside the line, not in it.
    """

    scope = ""
    """As far as a line that was read shows it. One in a list does not."""
    launcher = ""
    """The shell word for the launcher or the relay, in a line that was read."""

    def __init__(
        self,
        event: str,
        runs: str,
        closed: bool = False,
        lane: str = "",
        seconds: str = "",
        files: str = "",
        timeout: int = 0,
    ) -> None:
        self.event = event
        self.runs = runs
        self.closed = closed
        self.lane = lane
        self.seconds = seconds
        self.files = files
        self.timeout = timeout

    @classmethod
    def from_words(cls, words: list[str]) -> Entry:
        """From the launcher's arguments after the agent. Options of later versions are skipped."""
        event, runs, *options = words
        values = dict(pairwise(options))
        lane, seconds, files = (values.get(name, "") for name in _VALUED_OPTIONS)
        return cls(event, runs, "--fail-closed" in options, lane, seconds, files)

    @property
    def kind(self) -> tuple[str, str, str]:
        """What makes the host start it. A relay reaches the entries of its own kind."""
        return self.event, self.lane, self.files

    def words(self) -> list[str]:
        """The launcher's arguments after the agent."""
        words = [self.event, self.runs]
        if self.closed:
            words.append("--fail-closed")
        for name, value in zip(_VALUED_OPTIONS, (self.lane, self.seconds, self.files), strict=True):
            if value:
                words += [name, value]
        return words

    def line(self, host: str, launcher: str = LAUNCHER) -> str:
        """The shell text that starts `launcher`, which is a shell word, for this entry."""
        return " ".join([launcher, host, *map(quote, self.words())])

    def __repr__(self) -> str:
        return f"<entry {' '.join(self.words())}>"


def relay_line(folder: str, host: str, name: str, entry: Entry) -> str:
    """The shell text that starts the relay in `folder`, a shell word, if it is still there."""
    script = f"{folder}/relay.sh"
    words = Entry(entry.event, name, lane=entry.lane, files=entry.files)
    return f"[ ! -f {script} ] || sh {words.line(host, script)}"


def read_line(line: str) -> Entry | None:
    """The entry that a line stands for, or None if the line is someone else's."""
    is_relay = line.startswith("[ ! -f ") and _RELAY_SCRIPT in line
    before, name, rest = line.partition(f"{LAUNCHER} ")
    if is_relay:
        before, name, rest = line.partition(" ] || sh ")[2].partition(_RELAY_SCRIPT)
    try:
        words = shlex.split(rest)
        entry = Entry.from_words(words[1 : words.index("||") if "||" in words else None])
    except ValueError:
        return None
    above, _, folder = before.removesuffix("/").rpartition("/")
    if is_relay:
        entry.scope, entry.runs = entry.runs.partition("-")[0], RELAY
    elif before.endswith(("/.", ").")):
        entry.scope = "project"
    elif above.endswith("/hookport") and before.endswith("/"):
        entry.scope = folder.partition("-")[0]
    elif before:
        return None
    entry.launcher = before + name.rstrip()
    return entry


def entry_in(handler: object) -> Entry | None:
    """The entry that a handler of a hooks file stands for, or None if it is someone else's."""
    return read_line(str(handler.get("command"))) if isinstance(handler, dict) else None


def entries_in(content: bytes | None) -> list[Entry]:
    """The entries in a list or a hooks file, whatever its shape, and even if it does not parse."""
    text = content.decode(json.detect_encoding(content), "replace") if content else ""
    entries = []
    for string in re.findall(_STRING_OR_COMMENT, text):
        if string.startswith('"') and "hookport" in string:
            try:
                entries.append(read_line(json.loads(string)))
            except ValueError:
                continue
    return [entry for entry in entries if entry]


def read_conf(content: bytes | None) -> dict[str, str]:
    """The variables in the file beside a launcher, which say whose it is and what it starts."""
    try:
        words = shlex.split(os.fsdecode(content or b""), comments=True)
    except ValueError:
        return {}
    return {name: value for name, _, value in (word.partition("=") for word in words)}


def mod_variable(scope: str, subfolder: str, policy: str) -> str:
    """The variable by which a mod tells the entries of its policy that it is answering."""
    from binascii import crc32

    return f"HOOKPORT_MOD_{crc32(ascii((scope, subfolder, policy)).encode()):08X}"


def quote(text: str) -> str:
    """One shell word. Some hosts expand `$NAME` even inside quotes, so that is broken up."""
    return shlex.quote(text).replace("$", "$''")
