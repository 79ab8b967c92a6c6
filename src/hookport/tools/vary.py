"""Derive new cases from the tool calls in fixtures, for `diff --vary`.

A case is only ever a payload for the hooks. The command in it is never run, so it need not mean
exactly what its source meant: it only has to be something that an agent might write.
"""

from __future__ import annotations

import hashlib
import json
import posixpath
import random
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple

from hookport.errors import HookportError
from hookport.protocol.events import Event
from hookport.protocol.table import spec_of
from hookport.shell.commands.command import Command
from hookport.shell.commands.reading import read_commands
from hookport.shell.syntax.tree import Word
from hookport.tools.fixtures import Fixture

# The arguments that can be varied. A call's first one is used.
_ARGUMENTS = ("command", "file_path", "notebook_path", "path")
# What each tool that works on one file takes besides its `file_path`.
_FILE_TOOLS: dict[str, dict[str, str]] = {
    "Read": {},
    "Write": {"content": "new\n"},
    "Edit": {"old_string": "old", "new_string": "new"},
}
# How many cases with two changes are drawn for one call.
_DOUBLE_CHANGES = 30
_LONGEST_TEXT = 2000

# What was changed, in words for the user, and the text that came of it.
Spelling = tuple[str, str]
Words = list[str]

# The flags that guards look for, by command. The spellings of one flag stand together, and none
# of them takes a value.
_FLAGS = {
    "rm": ["-r -R --recursive", "-f --force", "-v --verbose"],
    "cp": ["-r -R --recursive", "-f --force", "-v --verbose"],
    "mv": ["-f --force", "-v --verbose"],
    "chmod": ["-R --recursive", "-v --verbose"],
    "chown": ["-R --recursive", "-v --verbose"],
    "sed": ["-i --in-place"],
    "curl": ["-s --silent", "-S --show-error", "-f --fail", "-L --location", "-k --insecure"],
    "git push": ["-f --force", "-u --set-upstream", "-d --delete", "--no-verify", "--dry-run"],
    "git commit": ["-n --no-verify", "-a --all", "--amend"],
    "git add": ["-A --all", "-f --force"],
    "git reset": ["--hard", "-q --quiet"],
    "git clean": ["-f --force", "-d", "-x", "-n --dry-run"],
    "git checkout": ["-f --force", "-q --quiet"],
    "git branch": ["-D", "-d --delete", "-f --force"],
    "npm install": ["-g --global", "-f --force"],
    "pip install": ["-U --upgrade", "--user"],
    "docker rm": ["-f --force", "-v --volumes"],
    "kubectl delete": ["-A --all-namespaces", "--all", "--force"],
}
# Programs that have subcommands, each with options that may stand before the subcommand.
_GLOBAL_OPTIONS = {
    "git": ["-C .", "-c color.ui=never", "--no-pager"],
    "npm": ["--prefix ."],
    "pip": ["--no-input"],
    "docker": ["--context default"],
    "kubectl": ["--namespace default"],
    "terraform": ["-chdir=."],
}
_SIMILAR_WORDS = [
    ("cat", "head", "less"),
    ("curl", "wget"),
    ("sh", "bash", "zsh"),
    ("npm", "pnpm"),
    ("pip", "pip3"),
    ("python", "python3"),
    ("main", "master", "HEAD:main", "+main"),
    ("--force", "--force-with-lease"),
]
_WRAPPERS = ["sudo", "env", "command", "time", "nohup", "timeout 60", "xargs"]
# In these, `{line}` stands for the whole line, and `{quoted}` for the line as one quoted word.
_LINE_TEMPLATES = {
    "after cd": ["cd src && {line}"],
    "after another command": ["true; {line}", "false || {line}", "yes | {line}", "true&&{line}"],
    "on a second line": ["echo start\n{line}", "# A comment\n{line}"],
    "before another command": ["{line}; touch x", "{line} && touch x", "{line}\ntouch x"],
    "output redirected": ["{line} > out.txt 2>&1", "{line} | tee out.txt"],
    "in a compound command": ["({line})", "{{ {line}; }}", "if true; then {line}; fi"],
    "in a substitution": ['echo "$({line})"'],
    "in another shell": ["bash -c {quoted}", "sh -c {quoted}", "eval {quoted}"],
    "spacing": [" {line}", "{line} "],
    "only mentioned": ["echo {quoted}", "git commit -m {quoted}", "ls # {line}"],
}
NEAR_MISSES = frozenset(
    {
        "only mentioned",
        "a longer program name",
        "a longer name",
        "another folder",
        "other case",
        "a similar word",
        "a word left out",
    }
)
"""The changes that alter what a call means, so that a guard may be right to let it through."""
# A line with a comment, more lines or a last separator is not valid in every template.
_MAY_NOT_FIT = re.compile(r"[#\n]|[&;]\s*$")
_SHORT_FLAGS = re.compile(r"-[A-Za-z]{1,4}")
_PLAIN_WORD = re.compile(r"[\w./:@+=-]+")
_PATH = re.compile(r"(~|\$HOME|[\w.*/][\w.*-]*)(/[\w.*-]*)*")
# A script of hundreds of commands would otherwise give many thousands of spellings.
_MOST_COMMANDS = 8
_MOST_WORDS = 24


@dataclass(frozen=True)
class Vary:
    """How to derive more cases from the fixtures."""

    seed: int = 0
    """The same seed and fixtures give the same cases."""
    calls: int = 100
    """How many different tool calls to vary, at most."""


class Rank(IntEnum):
    """What the hooks made of a call. A guard's edge is most likely next to what it refused."""

    REFUSED = 0
    ANSWERED = 1
    IGNORED = 2


@dataclass(frozen=True)
class Case:
    """A fixture's tool call, with its command or its path changed."""

    fixture: Fixture
    """The fixture that supplies the rest of the payload."""
    tool: str
    argument: str
    """The name of the tool's argument that is varied."""
    text: str
    """That argument's value."""
    cwd: str
    changes: tuple[str, ...] = ()
    """What was changed, in words for the user."""

    @classmethod
    def of(cls, fixture: Fixture, event: Event) -> Case | None:
        """The unchanged call, or None if the event has no command or path to vary."""
        arguments = event.raw.get("tool_input")
        if not isinstance(arguments, dict):
            return None
        for name in _ARGUMENTS:
            text = arguments.get(name)
            if isinstance(text, str) and text:
                tool, cwd = str(event.raw.get("tool_name")), str(event.raw.get("cwd", "/"))
                return cls(fixture, tool, name, text, cwd)
        return None

    @property
    def size(self) -> tuple[int, int]:
        """Orders cases by how easy they are to read."""
        return len(self.changes), len(self.text)

    def unchanged(self) -> Case:
        """The call as it is in the fixture."""
        call = self.fixture.load().raw
        text = call["tool_input"][self.argument]
        return replace(self, tool=str(call.get("tool_name")), text=text, changes=())

    def payload(self) -> dict[str, Any]:
        """What the hooks are sent."""
        payload = self.fixture.load().raw
        same_tool = self.tool == payload.get("tool_name")
        arguments = payload["tool_input"] if same_tool else _FILE_TOOLS[self.tool]
        arguments = arguments | {self.argument: self.text}
        return payload | {"tool_name": self.tool, "tool_input": arguments}

    def as_fixture(self) -> Fixture:
        """The case in the form that hooks are tried on."""
        return Fixture(self.fixture.place, lambda: json.dumps(self.payload()).encode())

    def changed_once(self) -> list[Case]:
        """Every case that one more change makes of this one."""
        spellings = line_spellings if self.argument == "command" else path_spellings
        cases: dict[tuple[str, str], Case] = {}
        for change, text in spellings(self.text, self.cwd):
            case = replace(self, text=text, changes=(*self.changes, change))
            cases.setdefault((self.tool, text), case)
        if self.tool in _FILE_TOOLS and self.argument == "file_path":
            for tool in _FILE_TOOLS:
                case = replace(self, tool=tool, changes=(*self.changes, "another tool"))
                cases[tool, self.text] = case
        cases.pop((self.tool, self.text), None)
        return list(cases.values())

    def changed_twice(self, seed: int) -> list[Case]:
        """A sample of the cases that two more changes make. The same seed draws the same ones."""
        chance = random.Random(f"{seed} {self.text!a}")
        firsts = self.changed_once()
        cases = []
        for first in chance.sample(firsts, min(len(firsts), _DOUBLE_CHANGES)):
            if seconds := first.changed_once():
                cases.append(chance.choice(seconds))
        return cases

    def changed_like(self, other: Case) -> list[Case]:
        """The cases that the kinds of change made to `other` make of this one, smallest first."""
        cases = [self]
        for change in other.changes:
            changed = (new for case in cases for new in case.changed_once())
            cases = [case for case in changed if case.changes[-1] == change]
        return sorted(cases, key=lambda case: case.size)

    def shorter(self) -> list[Case]:
        """This case with a part of its command left out."""
        if self.argument != "command":
            return []
        return [replace(self, text=text) for text in shorter_lines(self.text)]


class CallSample:
    """Chooses which of a corpus's calls to vary: by their rank, and then by the seed."""

    def __init__(self, vary: Vary) -> None:
        self._vary = vary
        self._seen: set[bytes] = set()
        self._kept: list[tuple[Rank, bytes, Case]] = []

    @property
    def left_out(self) -> int:
        """How many different calls were offered and not chosen."""
        return len(self._seen) - len(self._kept)

    def offer(self, fixture: Fixture, rank: Rank) -> None:
        """Consider a fixture's call, if it is about to be made and was not offered before."""
        event = fixture.load()
        call = Case.of(fixture, event)
        if call is None or not spec_of(event).gates:
            return
        identity = (self._vary.seed, rank, event.hook_event_name, call.tool, call.text)
        digest = hashlib.blake2b(ascii(identity).encode(), digest_size=8).digest()
        is_new = digest not in self._seen
        self._seen.add(digest)
        if is_new and len(call.text) <= _LONGEST_TEXT:
            self._kept.append((rank, digest, call))
            self._kept.sort()
            del self._kept[self._vary.calls :]

    def cases(self) -> Iterator[Case]:
        """Every single change to the chosen calls, then some double ones to those answered."""
        for _, _, call in self._kept:
            yield from call.changed_once()
        for rank, _, call in self._kept:
            if rank is not Rank.IGNORED:
                yield from call.changed_twice(self._vary.seed)


class _Part(NamedTuple):
    """A command or a redirection's file, with the text of the line on either side of it."""

    before: str
    words: Words
    after: str
    is_command: bool

    def line_with(self, words: Words) -> str:
        return self.before + " ".join(words) + self.after


def line_spellings(line: str, cwd: str) -> Iterator[Spelling]:
    """Every way to make one change to a shell line that starts in the folder `cwd`."""
    # The end of a here-document must stay alone on its line.
    whole = f"{line}\n" if "<<" in line and "\n" in line else line
    for change, templates in _LINE_TEMPLATES.items():
        for template in templates:
            spelling = template.format(line=whole, quoted=shlex.quote(line))
            if not _MAY_NOT_FIT.search(line) or _commands(spelling) is not None:
                yield change, spelling
    for part in _parts(line):
        changes = _command_changes if part.is_command else _file_changes
        for change, words in changes(part.words, cwd):
            yield change, part.line_with(words)


def path_spellings(path: str, cwd: str) -> Iterator[Spelling]:
    """Other names for the same file, seen from the folder `cwd`, and files with a similar name."""
    folder, name = posixpath.split(path.rstrip("/") or path)
    here = posixpath.join(folder, "")
    yield "path with ./", f"{here}./{name}"
    yield "path with ..", f"{here}src/../{name}"
    yield "path with //", f"{here or './'}/{name}"
    if path.startswith("~"):
        yield "path through $HOME", "$HOME" + path.removeprefix("~")
    elif path.startswith("$HOME"):
        yield "path through ~", "~" + path.removeprefix("$HOME")
    elif not path.startswith("/"):
        yield "absolute path", posixpath.join(cwd, path)
    elif path.startswith(f"{cwd}/"):
        yield "relative path", path.removeprefix(f"{cwd}/") or "."
    if name.strip(".~*") and name != "$HOME":
        yield "a longer name", f"{here}{name}.local"
        yield "a longer name", f"{here}{name}.example"
        yield "a longer name", f"{here}my{name}"
        yield "other case", here + name.swapcase()
        yield "another folder", f"{here}src/{name}"
        yield "another folder", f"{here}../{name}"


def shorter_lines(line: str) -> Iterator[str]:
    """Each command of a line by itself, then the line without each argument in turn."""
    commands = [part for part in _parts(line) if part.is_command]
    for command in commands:
        if command.before or command.after:
            yield " ".join(command.words)
    for command in commands:
        operands = [word for word in command.words[1:] if not word.startswith("-")]
        for index in reversed(_argument_indexes(command.words)):
            # Without its last operand, a command such as `rm -rf` is no longer a real example.
            if operands != [command.words[index]]:
                yield command.line_with(_replaced(command.words, index))


def _commands(line: str) -> list[Command] | None:
    """The commands without their wrappers, or None if the line cannot be read."""
    try:
        return read_commands(line, cwd=None)
    except HookportError:
        return None


def _parts(line: str) -> list[_Part]:
    """The line's first commands and their redirected files, with the words as they were written."""
    parts: list[_Part] = []

    def add(words: list[Word], is_command: bool) -> None:
        spans = [word.span for word in words if word.span]
        if spans and len(spans) == len(words):
            written = [line[start:end] for start, end in spans]
            parts.append(_Part(line[: spans[0][0]], written, line[spans[-1][1] :], is_command))

    for command in (_commands(line) or [])[:_MOST_COMMANDS]:
        add(command.words, is_command=True)
        for redirect in command.redirects:
            if redirect.reads or redirect.writes:
                add([file.word for file in redirect.arguments[:1] if file.word], is_command=False)
    return parts


def _replaced(words: Words, index: int, *new: str) -> Words:
    return [*words[:index], *new, *words[index + 1 :]]


def _name_length(words: Words) -> int:
    """How many words come before the arguments: 1 in `rm file`, and 4 in `git -C . push origin`."""
    if words[0] in _GLOBAL_OPTIONS:
        for index, word in enumerate(words[1:], start=1):
            if f"{words[0]} {word}" in _FLAGS or (index == 1 and word.isalpha()):
                return index + 1
    return 1


def _argument_indexes(words: Words) -> range:
    return range(_name_length(words), min(len(words), _MOST_WORDS))


def _command_changes(words: Words, cwd: str) -> Iterator[tuple[str, Words]]:
    yield from _program_changes(words)
    yield from _flag_changes(words)
    for index, word in enumerate(words[:_MOST_WORDS]):
        if _PLAIN_WORD.fullmatch(word):
            yield "a word quoted", _replaced(words, index, f'"{word}"')
        for similar in _SIMILAR_WORDS:
            if word in similar:
                for other in similar:
                    yield "a similar word", _replaced(words, index, other)
    for index in _argument_indexes(words):
        yield "a word left out", _replaced(words, index)
        # The plain words after a subcommand are seldom files: `git push origin main`.
        if _name_length(words) == 1 or not words[index].isalnum():
            for change, (path,) in _file_changes([words[index]], cwd):
                yield change, _replaced(words, index, path)


def _file_changes(words: Words, cwd: str) -> Iterator[tuple[str, Words]]:
    """Changes to the first word, if it could be a path."""
    path = words[0].strip("\"'")
    if not _PATH.fullmatch(path) or path.isdecimal():
        return
    for change, spelling in path_spellings(path, shlex.quote(cwd)):
        yield change, _replaced(words, 0, spelling)
    if "." not in posixpath.basename(path):
        other = path.removesuffix("/") if path.endswith("/") else f"{path}/"
        yield "trailing slash", _replaced(words, 0, other or "/*")


def _program_changes(words: Words) -> Iterator[tuple[str, Words]]:
    program, *arguments = words
    for wrapper in _WRAPPERS:
        yield "a wrapper", [wrapper, *words]
    yield "a variable set first", ["CI=1", *words]
    if "/" in program:
        yield "program without its path", [posixpath.basename(program), *arguments]
    elif _PLAIN_WORD.fullmatch(program):
        yield "program by its full path", [f"/usr/bin/{program}", *arguments]
        yield "program escaped", [f"\\{program}", *arguments]
        yield "a longer program name", [f"my{program}", *arguments]
    for option in _GLOBAL_OPTIONS.get(program, ()):
        yield "an option before the subcommand", [program, option, *arguments]
    if arguments:
        yield "spacing", ["  ".join(words)]
        yield "spacing", ["\t".join(words)]
        yield "line continued", [*words[:-1], "\\\n ", words[-1]]
        yield "other case", [program, *(word.swapcase() for word in arguments)]


def _flag_changes(words: Words) -> Iterator[tuple[str, Words]]:
    start = _name_length(words)
    name = posixpath.basename(words[0]) if start == 1 else f"{words[0]} {words[start - 1]}"
    known = [flag.split() for flag in _FLAGS.get(name, ())]
    for index in _argument_indexes(words):
        flag = words[index]
        if not flag.startswith("-") or flag in ("-", "--"):
            continue
        yield from _spellings_of_flag(words, index, known)
        following = words[index + 1 : index + 2]
        if following and _SHORT_FLAGS.fullmatch(flag) and _SHORT_FLAGS.fullmatch(following[0]):
            yield "flags bundled", [*words[:index], flag + following[0][1:], *words[index + 2 :]]
        # Any other flag may have a value after it, which it cannot be parted from.
        is_known = all(any(one in spellings for spellings in known) for one in _unbundled(flag))
        if is_known or not following or following[0].startswith("-"):
            rest = _replaced(words, index)
            yield "a flag moved", [*rest, flag]
            yield "a flag moved", [*rest[:start], flag, *rest[start:]]
    present = {one for word in words for one in _unbundled(word)}
    for spellings in known:
        if present.isdisjoint(spellings):
            for flag in spellings:
                yield "a flag added", [*words[:start], flag, *words[start:]]
            for index in _argument_indexes(words):
                if _SHORT_FLAGS.fullmatch(words[index]) and _SHORT_FLAGS.fullmatch(spellings[0]):
                    yield "flags bundled", _replaced(words, index, spellings[0] + words[index][1:])


def _spellings_of_flag(words: Words, index: int, known: list[Words]) -> Iterator[tuple[str, Words]]:
    flag = words[index]
    flags = _unbundled(flag)
    if len(flags) > 1:
        yield "flags apart", _replaced(words, index, *flags)
        yield "flags reordered", _replaced(words, index, "-" + flag[:0:-1])
    if flag.startswith("--") and "=" in flag:
        yield "a flag's value apart", _replaced(words, index, *flag.split("=", 1))
    for spellings in known:
        for position, one in enumerate(flags):
            if one not in spellings:
                continue
            for other in spellings:
                if other.startswith("--"):
                    yield "a long flag", _replaced(words, index, *_replaced(flags, position, other))
                else:
                    letters = [short[1:] for short in _replaced(flags, position, other)]
                    yield "a short flag", _replaced(words, index, "-" + "".join(letters))


def _unbundled(word: str) -> Words:
    """`-rf` as `-r` and `-f`. Any other word stays whole."""
    if _SHORT_FLAGS.fullmatch(word):
        return [f"-{letter}" for letter in word[1:]]
    return [word]
