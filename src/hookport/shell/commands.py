"""What a shell line runs, and in which folder: through lists, wrappers and nested shells."""

from __future__ import annotations

import os

from hookport.errors import LimitError
from hookport.shell import inner
from hookport.shell.arguments import Argument, Value, arguments_of, either
from hookport.shell.command import Command, Redirect
from hookport.shell.grammar import parse
from hookport.shell.options import leading_options
from hookport.shell.scanner import ADVICE, Budget
from hookport.shell.state import ShellState, merged, moved
from hookport.shell.syntax import Chain, Compound, Expansion, Node, Redirection, Simple, Word
from hookport.shell.wrappers import unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from hookport.shell.arguments import Values
    from hookport.shell.wrappers import Wrapped, Wrapper

_FOLDER_ARGUMENTS = ("cwd", "workdir", "dir_path")
# Behind these a command still runs in the shell itself, so its `cd` lasts.
_SAME_SHELL = ("builtin", "command", "time", "noglob", "nocorrect")
_LOOPS = ("while", "for", "select", "repeat", "arithmetic for")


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


class _Context:
    """What a command takes from the commands around it."""

    redirects: tuple[Redirect, ...] = ()
    piped_from: Command | None = None
    started_by: Command | None = None
    stdin: Argument | None = None  # The text that it is fed, if that is not a file or a terminal.
    supplied: inner.Supplied | None = None
    # In `sh -c "rm '$x'"` the outer shell has filled in what looks like quoted text.
    is_filled_in = False

    def but(self, **changes: object) -> _Context:
        """A copy with these attributes changed."""
        context = _Context()
        vars(context).update(vars(self), **changes)
        return context


class Reading:
    """One pass through a line, in the order in which it would run.

    `commands` has every command, wrappers included. `redirects` has every redirection, also
    those that belong to no command, as in `> file`.
    """

    def __init__(
        self, line: str, cwd: str | None, wrappers: Mapping[str, Wrapper] | None = None
    ) -> None:
        self.commands: list[Command] = []
        self.redirects: list[Redirect] = []
        self.budget = Budget()
        self._line = line
        self._more_wrappers = wrappers
        self._wrapper_ids: set[int] = set()
        self._functions: dict[str, bool] = {}  # Whether each one may change the folder.
        self._jumps: list[ShellState] = []  # The state at each `break` and `continue`.
        self._last: Command | None = None  # The command whose output a following pipe takes.
        self._last_stdin: Argument | None = None
        state = ShellState.start((Value(cwd),) if cwd else None)
        try:
            self._run(parse(line, self.budget), state, _Context())
        except RecursionError:
            raise LimitError(f"the shell line is nested too deeply. {ADVICE}") from None

    def peeled(self) -> list[Command]:
        """The commands without the wrappers."""
        return [command for command in self.commands if id(command) not in self._wrapper_ids]

    def _run(self, node: Node, state: ShellState, context: _Context) -> ShellState:
        """Note the commands in a node, and return the state that they leave."""
        self.budget.step()
        if isinstance(node, Simple):
            return self._run_simple(node, state, context)
        if isinstance(node, Chain):
            run = self._run_pipeline if node.is_pipeline else self._run_and_or
            return run(node, state, context)
        assert isinstance(node, Compound)
        state = self._run_expansions([*node.words, *node.redirections], state, context)
        return self._run_compound(node, state, self._redirected(node.redirections, state, context))

    # Control flow

    def _run_compound(self, node: Compound, state: ShellState, context: _Context) -> ShellState:
        if node.kind in ("list", "group"):
            for body in node.bodies:
                before, state = state, self._run(body, state, context)
                if _is_cd(body):
                    state = state.failing_cd(before)
        elif node.kind in ("subshell", "background", "coproc"):
            self._run(node.bodies[0], state, context)
        elif node.kind == "function":
            self._define(node, state, context)
        elif node.kind == "if":
            state = self._run_if(node, state, context)
        elif node.kind in _LOOPS:
            state = self._run_loop(node, state, context)
        else:
            # Each of these bodies may or may not have its effect.
            for body in node.bodies:
                state = merged([state, self._run(body, state, context)])
        return state

    def _run_pipeline(self, chain: Chain, state: ShellState, context: _Context) -> ShellState:
        for stage in chain.commands:
            self._last = None
            after = self._run(stage, state, context)
            stdin = inner.UNKNOWN_TEXT
            if self._last is not None and isinstance(stage, Simple):
                stdin = inner.printed_by(self._last, self._last_stdin)
            context = context.but(piped_from=self._last, stdin=stdin)
        # In zsh the last stage runs in the shell itself, so `a | read x` sets `x`.
        return state if after is state else state.without_variables()

    def _run_and_or(self, chain: Chain, state: ShellState, context: _Context) -> ShellState:
        succeeded: list[ShellState] = [state]
        failed: list[ShellState] = []
        # A `cd` is taken to succeed, unless the line says with `||` what happens if it does not.
        failed_cd: list[ShellState] = []
        for operator, command in zip(["&&", *chain.operators], chain.commands, strict=True):
            if operator == "&&":
                before, succeeded = merged(succeeded), []
            else:
                before, failed, failed_cd = merged(failed + failed_cd), [], []
            after = self._run(command, before, context)
            succeeded.append(after)
            if _is_cd(command):
                failed_cd.append(before)
            else:
                failed.append(after)
        state = merged(succeeded + failed)
        return state.failing_cd(merged(failed_cd)) if failed_cd else state

    def _run_if(self, node: Compound, state: ShellState, context: _Context) -> ShellState:
        ends = []
        bodies = list(node.bodies)
        for condition, branch in zip(bodies[::2], bodies[1::2], strict=False):
            tested = self._run(condition, state, context)
            ends.append(self._run(branch, tested, context))
            state = merged([state, tested])
        has_else = len(bodies) % 2 == 1
        ends.append(self._run(bodies[-1], state, context) if has_else else state)
        return merged(ends)

    def _run_loop(self, node: Compound, state: ShellState, context: _Context) -> ShellState:
        """Read the body until it changes nothing that is still taken to be known."""
        variable: dict[str, Values] = {}
        if node.name:
            arguments = self._arguments(node.words, state, context)
            variable = {node.name: either([argument.values for argument in arguments])}
        commands, redirects, jumps = len(self.commands), len(self.redirects), len(self._jumps)
        while True:
            start = end = state.setting(variable)
            for body in node.bodies:
                end = self._run(body, end, context)
            ends = [end, *self._jumps[jumps:]]
            changed = {name for each in ends for name in start.differences(each)}
            outdated = [name for name in changed - variable.keys() if state.variables.get(name)]
            if not outdated:
                return state.forgetting([*changed, *variable])
            state = state.forgetting(outdated)
            self._wrapper_ids -= {id(command) for command in self.commands[commands:]}
            del self.commands[commands:], self.redirects[redirects:], self._jumps[jumps:]

    def _define(self, function: Compound, state: ShellState, context: _Context) -> None:
        """List a function's commands where it is defined. It may be called from any folder."""
        self._run(function.bodies[0], state.without_variables().in_folders(None), context)
        words = [node.text for node in function.walk() if isinstance(node, Word)]
        moves = any(word in ("cd", "pushd", "popd", "eval") or self._moves(word) for word in words)
        self._functions[function.name] = moves

    def _moves(self, function_name: str) -> bool:
        return self._functions.get(function_name, False)

    # Words

    def _run_expansions(
        self, nodes: Iterable[Node], state: ShellState, context: _Context
    ) -> ShellState:
        """Note the commands that are substituted in words."""
        for node in nodes:
            if isinstance(node, Compound):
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
        self, words: Iterable[Word], state: ShellState, context: _Context
    ) -> list[Argument]:
        arguments: list[Argument] = []
        for word in words:
            self.budget.step()
            if context.is_filled_in and ("$" in word.text or "`" in word.text):
                arguments.append(Argument(word.text, None, word))
            else:
                arguments += arguments_of(word, state.variables)
        return arguments

    def _redirected(
        self, nodes: list[Redirection], state: ShellState, context: _Context
    ) -> _Context:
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
                stdin = inner.text_fed_by(redirect)
        self.redirects += redirects
        return context.but(redirects=(*context.redirects, *redirects), stdin=stdin)

    # Simple commands

    def _run_simple(self, node: Simple, state: ShellState, context: _Context) -> ShellState:
        arguments = self._arguments(node.words, state, context)
        own_context = self._redirected(node.redirections, state, context)
        after = state
        if arguments:
            if context.supplied:
                arguments = context.supplied.given_to(arguments)
            after = self._run_program(arguments, node.assignments, state, own_context)
        else:
            for assignment in node.assignments:
                after = after.assigning(assignment)
        # An assignment can use those before it, so its substitutions cannot rely on the old values.
        seen = state.forgetting(state.differences(after)) if len(node.assignments) > 1 else state
        if self._run_expansions(node.children(), seen, context) is not seen:
            return after.without_variables()
        return after

    def _run_program(
        self,
        arguments: list[Argument],
        assignments: list[Word],
        state: ShellState,
        context: _Context,
    ) -> ShellState:
        """Note one command and all that it starts."""
        with self.budget:
            command = self._add(arguments, assignments, state, context)
            wrapped = unwrap(command.name, arguments[1:], self._more_wrappers)
            if wrapped:
                return self._run_wrapped(command, wrapped, assignments, state, context)
            after = self._run_started(command, assignments, state, context)
        if command.name in ("break", "continue"):
            self._jumps.append(state)
        if command.name in self._functions:
            after = after.without_variables()
            return after.in_folders(None) if self._moves(command.name) else after
        return after.after(command)

    def _add(
        self,
        arguments: list[Argument],
        assignments: list[Word],
        state: ShellState,
        context: _Context,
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
        context: _Context,
    ) -> ShellState:
        inside = state
        for folder in wrapped.options.values(*wrapped.wrapper.folder_options):
            inside = inside.in_folders(moved(inside.folders, folder, follows_links=True))
        if command.name == "chroot" or (command.name == "sudo" and wrapped.options.has("-i")):
            inside = inside.in_folders(None)
        if line := inner.line_of_wrapper(command.name, wrapped, context.stdin):
            self._run_line(line, command, inside, context)
            return state
        arguments = wrapped.arguments
        if not arguments or arguments[0].word is None:
            command.unknown |= bool(arguments)  # As in `xargs env`, the input names the program.
            return state
        if command.name == "xargs":
            supplied = inner.supplied_by_xargs(wrapped, context.piped_from)
            arguments = supplied.given_to(arguments)
            context = context.but(stdin=None, supplied=supplied if supplied.placeholder else None)
        if wrapped.wrapper.stays:
            context = context.but(started_by=command)
        else:
            self._wrapper_ids.add(id(command))
        assignments = assignments + [each.word for each in wrapped.assignments if each.word]
        after = self._run_program(arguments, assignments, inside, context)
        return after if command.name in _SAME_SHELL else state

    def _run_started(
        self, command: Command, assignments: list[Word], state: ShellState, context: _Context
    ) -> ShellState:
        """Note what a command such as `sh -c` or `find -exec` starts."""
        stdin = context.stdin
        lines: list[inner.InnerLine] = []
        if command.name == "find":
            supplied = inner.Supplied(inner.found_by(command), "{}")
            inside = state.in_folders(None) if command.has("-execdir", "-okdir") else state
            for action in inner.actions_of_find(command):
                started = context.but(started_by=command, supplied=supplied, stdin=None)
                self._run_program(supplied.given_to(action), [], inside, started)
        elif command.name == "parallel":
            lines, supplied = inner.lines_of_parallel(command, stdin)
            context = context.but(supplied=supplied)
        else:
            lines = inner.inner_lines(command, stdin)
        for line in lines:
            inside = state.forgetting([word.text.partition("=")[0] for word in assignments])
            after = self._run_line(line, command, inside, context)
            state = after if line.runs == "same" else state
        self._last, self._last_stdin = command, stdin
        return state

    def _run_line(
        self, line: inner.InnerLine, command: Command, state: ShellState, context: _Context
    ) -> ShellState:
        command.inner_lines.append(line.text)
        is_known = all(piece.is_known for piece in line.pieces)
        if line.pieces == [context.stdin]:
            command.unknown |= not is_known
            context = context.but(stdin=None)
        elif line.pieces == [inner.UNKNOWN_TEXT]:
            command.unknown = True
        if line.runs != "same":
            parameters = {str(number): each.values for number, each in enumerate(line.parameters)}
            folders = None if line.runs == "elsewhere" else state.folders
            state = state.without_variables().setting(parameters).in_folders(folders)
        context = context.but(started_by=command, is_filled_in=context.is_filled_in or not is_known)
        tree = parse(line.text, self.budget, self._offset_of(line))
        return self._run(tree, state, context)

    def _offset_of(self, line: inner.InnerLine) -> int | None:
        """Where an inner line starts in the whole line, if it is written there as it is."""
        words = [piece.word for piece in line.pieces]
        spans = [word.span for word in words if word and word.span]
        if not spans:
            return None
        offset = self._line.find(line.text, spans[0][0], spans[-1][1])
        return offset if offset >= 0 else None


def _is_cd(node: Node) -> bool:
    return isinstance(node, Simple) and bool(node.words) and node.words[0].text in ("cd", "pushd")


def _may_assign(expansion: Expansion) -> bool:
    """Whether it may set a variable, as `$((i++))` and `${name:=value}` do."""
    if expansion.kind not in ("arithmetic", "parameter"):
        return False
    return any(sign in expansion.text for sign in ("=", "++", "--"))


def _context_inside(expansion: Expansion, context: _Context) -> _Context:
    """The commands in `>(...)` are fed what another writes there."""
    if expansion.text.startswith(">("):
        return context.but(stdin=inner.UNKNOWN_TEXT)
    return context


def _own_folders(command: Command) -> list[Argument]:
    """The folders that a program is told to work in, each relative to the one before."""
    if command.name == "git":
        options = leading_options(command.arguments[1:], "-C -c --git-dir --work-tree --namespace")
        return options.values("-C")
    if command.name == "make":
        return command.options.values("-C", "--directory")
    return []


def simple_commands(line: str, *, peel: bool) -> list[list[str]]:
    """The words of each command, for callers that have no folder to start from."""
    return list(read_commands(line, cwd=None, peel=peel))
