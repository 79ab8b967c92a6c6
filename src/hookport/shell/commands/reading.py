"""What a shell line runs, and in which folder: through lists, wrappers and nested shells."""

from __future__ import annotations

import os
from functools import lru_cache

from hookport.errors import ShellLimitError
from hookport.shell.commands.arguments import UNKNOWN_TEXT, Argument, Value, arguments_of
from hookport.shell.commands.command import Command, Redirect
from hookport.shell.commands.flow import Context, Flow
from hookport.shell.commands.options import leading_options
from hookport.shell.commands.state import ShellState, moved
from hookport.shell.commands.wrappers import may_run_others, unwrap
from hookport.shell.syntax.grammar import DECLARATIONS, parse_for_any_shell
from hookport.shell.syntax.scanner import ADVICE, Budget
from hookport.shell.syntax.tree import CommandList, Expansion, Node, Redirection, Simple, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    from hookport.shell.commands.arguments import Values
    from hookport.shell.commands.inner import InnerLine
    from hookport.shell.commands.wrappers import Wrapped, Wrapper

_FOLDER_ARGUMENTS = ("cwd", "workdir", "dir_path")
# Behind these a command still runs in the shell itself, so its `cd` lasts.
_SAME_SHELL = ("builtin", "command", "time", "noglob", "nocorrect")
# Each rule of a policy asks about the same line, and its tree is never changed.
_parse_once = lru_cache(maxsize=1)(parse_for_any_shell)


def read_commands(
    line: str, *, cwd: str | None, peel: bool = True, wrappers: Mapping[str, Wrapper] | None = None
) -> list[Command]:
    """Every simple command of a line, each before those that are nested in it.

    The line starts in the folder `cwd`, which is `None` if unknown. With `peel`, wrappers such as
    `sudo` are left out, and `wrappers` names more of them. Raises `HookportError` for a line that
    is not understood, because a partial list could hide a command from a guard.
    """
    reading = Reading(line, cwd, wrappers)
    return reading.peeled() if peel else reading.commands


def folder_of(tool_input: Mapping[str, Any], cwd: str | None) -> str | None:
    """The folder in which a call starts. In some hosts the call can name one of its own."""
    for key in _FOLDER_ARGUMENTS:
        if isinstance(folder := tool_input.get(key), str) and folder:
            path = os.path.join(cwd or "", os.path.expanduser(folder))
            return os.path.normpath(path) if os.path.isabs(path) else None
    return cwd


class Reading(Flow):
    """One pass through a line, in the order in which it would run.

    `commands` has every command, wrappers included. `redirects` has every redirection, also
    those that belong to no command, as in `> file`.
    """

    def __init__(
        self, line: str, cwd: str | None, wrappers: Mapping[str, Wrapper] | None = None
    ) -> None:
        tree = _parse_once(line)
        # Following the commands has a time limit of its own, from here.
        super().__init__(Budget(len(line)))
        self._line = line
        self._more_wrappers = wrappers
        self._states: list[ShellState] = []  # The state after each simple command.
        self._traps: list[tuple[InnerLine, Command, Context, int]] = []
        state = ShellState.start((Value(cwd),) if cwd else None)
        try:
            self._run(tree, state, Context())
            while self._traps or self._definitions:
                if self._traps:
                    self._run_trap(*self._traps.pop(0))
                else:
                    self._run_if_unread(*self._definitions.pop(0))
        except RecursionError:
            raise ShellLimitError(f"the shell line is nested too deeply. {ADVICE}") from None

    def peeled(self) -> list[Command]:
        """The commands without the wrappers."""
        return [command for command in self.commands if not command.is_wrapper]

    # Words

    def _run_expansions(
        self, nodes: Iterable[Node], state: ShellState, context: Context
    ) -> ShellState:
        """Note the commands that are substituted in words."""
        for node in nodes:
            if isinstance(node, Word) and not node.has_expansion:
                continue
            if isinstance(node, CommandList):
                last = self._last, self._last_stdin
                self._run(node, state, context.but(redirects=()))
                self._last, self._last_stdin = last
            elif isinstance(node, Expansion):
                state = self._run_expansions(node.inside, state, _context_inside(node, context))
                if _may_assign(node):
                    state = state.without_variables()
            elif children := node.children():
                state = self._run_expansions(children, state, context)
        return state

    def _arguments(
        self, words: Iterable[Word], state: ShellState, context: Context
    ) -> list[Argument]:
        arguments: list[Argument] = []
        for word in words:
            if context.is_filled_in and ("$" in word.text or "`" in word.text):
                arguments.append(Argument(word.text, None, word))
            else:
                outputs = self._outputs_in(word, state)
                variables = state.variables | outputs if outputs else state.variables
                expanded = arguments_of(word, variables)
                # Brace expansion can make much of a short word.
                self.budget.step(len(expanded) + len(word.text))
                arguments += expanded
        return arguments

    def _outputs_in(self, word: Word, state: ShellState) -> dict[str, Values]:
        """What each `$(...)` in a word prints, by its text."""
        outputs = {}
        for part in word.parts if word.has_expansion else ():
            if isinstance(part, Expansion) and part.kind == "command":
                from hookport.shell.commands.outputs import substituted

                outputs[part.text] = substituted(part, state, self._functions)
        return outputs

    def _redirected(
        self, nodes: Sequence[Redirection], state: ShellState, context: Context
    ) -> Context:
        """Note the redirections, and return the context of the command that has them."""
        if not nodes:
            return context
        redirects, stdin = [], context.stdin
        for node in nodes:
            arguments = self._arguments([node.body or node.target], state, context)
            if context.supplied and context.supplied.placeholder:
                arguments = context.supplied.given_to(arguments)
            redirect = Redirect(node, arguments, state.folders)
            redirects.append(redirect)
            if node.operator.startswith("<") and node.descriptor in ("", "0"):
                stdin = redirect.fed_text()
        self.redirects += redirects
        return context.but(redirects=(*context.redirects, *redirects), stdin=stdin)

    # Simple commands

    def _run_simple(self, node: Simple, state: ShellState, context: Context) -> ShellState:
        arguments = self._arguments(node.words, state, context)
        own_context = self._redirected(node.redirections, state, context)
        after = state
        if arguments:
            if context.supplied:
                arguments = context.supplied.given_to(arguments)
            after = self._run_program(arguments, node.assignments, state, own_context)
        else:
            for assignment in node.assignments:
                after = after.assigning(assignment, self._outputs_in(assignment, after))
        # An assignment can use those before it, so its substitutions cannot rely on the old values.
        seen = state.forgetting(state.differences(after)) if len(node.assignments) > 1 else state
        if self._run_expansions(node.children(), seen, context) is not seen:
            after = after.without_variables()
        self._states.append(after)
        return after

    def _run_program(
        self,
        arguments: list[Argument],
        assignments: list[Word],
        state: ShellState,
        context: Context,
    ) -> ShellState:
        """Note one command and all that it starts."""
        self.budget.step(len(arguments))
        with self.budget:
            command = self._add(arguments, assignments, state, context)
            wrapped = unwrap(command.name, arguments[1:], self._more_wrappers)
            if wrapped:
                return self._run_wrapped(command, wrapped, assignments, state, context)
            after = state
            if may_run_others(command):
                after = self._run_started(command, assignments, state, context)
            if command.name in self._functions:
                return self._call(command, after, context)
        if command.name in ("break", "continue", "return"):
            self._jumps.append(state)
        return self._state_after(command, after)

    def _state_after(self, command: Command, state: ShellState) -> ShellState:
        if command.name in DECLARATIONS and not command.flags:
            after = state
            for word in command.words[1:]:
                if word.assigned_name:
                    after = after.assigning(word, self._outputs_in(word, state))
                elif word.bare is None:
                    after = after.without_variables()
            return after
        if command.name == "read":
            from hookport.shell.commands.supplied import supplied_by_read

            return state.after(command).setting(supplied_by_read(command, state, self._functions))
        return state.after(command)

    def _add(
        self,
        arguments: list[Argument],
        assignments: list[Word],
        state: ShellState,
        context: Context,
    ) -> Command:
        command = Command(arguments, state.folders)
        command.folders_if_cd_failed = state.folders_if_cd_failed
        command.assignments = [word.text for word in assignments]
        command.redirects = list(context.redirects)
        command.piped_from = context.piped_from
        command.started_by = context.started_by
        for folder in _own_folders(command):
            command.folders = moved(command.folders, folder, follows_links=True)
        self.commands.append(command)
        self._last, self._last_stdin = command, context.stdin
        return command

    def _run_wrapped(
        self,
        command: Command,
        wrapped: Wrapped,
        assignments: list[Word],
        state: ShellState,
        context: Context,
    ) -> ShellState:
        from hookport.shell.commands.inner import line_of_wrapper

        inside = state
        for folder in wrapped.options.values(*wrapped.wrapper.folder_options):
            inside = inside.in_folders(moved(inside.folders, folder, follows_links=True))
        if command.name == "chroot" or (command.name == "sudo" and wrapped.options.has("-i")):
            inside = inside.in_folders(None)
        if line := line_of_wrapper(command.name, wrapped, context.stdin):
            self._run_line(line, command, inside, context)
            return state
        arguments = wrapped.arguments
        if not arguments or arguments[0].word is None:
            command.unknown |= bool(arguments)  # As in `xargs env`, the input names the program.
            return state
        if command.name == "xargs":
            from hookport.shell.commands.supplied import supplied_by_xargs

            supplied = supplied_by_xargs(command, wrapped)
            arguments = supplied.given_to(arguments)
            context = context.but(stdin=None, supplied=supplied if supplied.placeholder else None)
        if wrapped.wrapper.stays:
            context = context.but(started_by=command)
        else:
            command.is_wrapper = True
        assignments = assignments + [each.word for each in wrapped.assignments if each.word]
        after = self._run_program(arguments, assignments, inside, context)
        return after if command.name in _SAME_SHELL else state

    def _run_started(
        self, command: Command, assignments: list[Word], state: ShellState, context: Context
    ) -> ShellState:
        """Note what a command such as `sh -c` or `find -exec` starts."""
        # Most lines have no such command, and do not pay for these imports.
        from hookport.shell.commands.inner import inner_lines
        from hookport.shell.commands.outputs import found_by
        from hookport.shell.commands.supplied import Supplied, actions_of_find

        stdin = context.stdin
        lines: list[InnerLine] = []
        if command.name == "find":
            supplied = Supplied(found_by(command), "{}")
            inside = state.in_folders(None) if command.has("-execdir", "-okdir") else state
            for action in actions_of_find(command):
                started = context.but(started_by=command, supplied=supplied, stdin=None)
                self._run_program(supplied.given_to(action), [], inside, started)
        elif command.name == "trap":
            start = len(self._states)
            self._traps += [(line, command, context, start) for line in inner_lines(command, stdin)]
            self._states.append(state)
        else:
            lines = inner_lines(command, stdin)
        for line in lines:
            inside = state.forgetting([word.text.partition("=")[0] for word in assignments])
            after = self._run_line(line, command, inside, context)
            state = after if line.runs == "same" else state
        self._last, self._last_stdin = command, stdin
        return state

    def _run_line(
        self, line: InnerLine, command: Command, state: ShellState, context: Context
    ) -> ShellState:
        command.inner_lines.append(line.text)
        is_known = all(piece.is_known for piece in line.pieces)
        # Such text comes through a pipe, so the line holds nothing that stands for it.
        command.unknown |= any(not piece.is_known and not piece.word for piece in line.pieces)
        if line.pieces == [context.stdin]:
            context = context.but(stdin=None)
        if line.runs != "same":
            folders = None if line.runs == "elsewhere" else state.folders
            state = state.without_variables().in_folders(folders)
            if line.parameters:
                state = state.with_parameters(line.parameters)
        context = context.but(started_by=command, is_filled_in=context.is_filled_in or not is_known)
        tree = parse_for_any_shell(line.text, self.budget, self._offset_of(line))
        return self._run(tree, state, context)

    def _run_trap(self, line: InnerLine, trap: Command, context: Context, start: int) -> None:
        """A trap may run at any later time, so it knows only what nothing after it changes."""
        first, *later = self._states[start:]
        self.budget.step(len(later))
        changed = {name for state in later for name in first.differences(state)}
        self._run_line(line, trap, first.forgetting([*changed]), context)

    def _offset_of(self, line: InnerLine) -> int | None:
        """Where an inner line starts in the whole line, if it is written there as it is."""
        words = [piece.word for piece in line.pieces]
        spans = [word.span for word in words if word and word.span]
        if not spans:
            return None
        offset = self._line.find(line.text, spans[0][0], spans[-1][1])
        return offset if offset >= 0 else None


def _may_assign(expansion: Expansion) -> bool:
    """Whether it may set a variable, as `$((i++))` and `${name:=value}` do."""
    if expansion.kind not in ("arithmetic", "parameter"):
        return False
    return any(sign in expansion.text for sign in ("=", "++", "--"))


def _context_inside(expansion: Expansion, context: Context) -> Context:
    """The commands in `>(...)` are fed what another writes there."""
    if expansion.text.startswith(">("):
        return context.but(stdin=UNKNOWN_TEXT)
    return context


def _own_folders(command: Command) -> list[Argument]:
    """The folders that a program is told to work in, each relative to the one before."""
    if command.name == "git" and command.options.has("-C", "--work-tree"):
        value_options = "-C -c --git-dir --work-tree --namespace"
        options = leading_options("git", command.arguments[1:], value_options)
        return options.values("-C") + options.values("--work-tree")
    if command.name == "make":
        return command.options.values("-C", "--directory")
    return []
