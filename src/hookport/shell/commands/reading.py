"""What a line runs, and in which folder: through lists, wrappers and nested shells.

The line is gone through once, in the order in which it would run. Two things travel along. The
`ShellState` goes from each command to the next, and holds the folder and the variables. The
`Context` goes from each construct to the commands inside it, and holds pipes and redirections.
Every branch is gone through, since the text does not tell which will run.
"""

from __future__ import annotations

import os
from functools import lru_cache

from hookport.errors import ShellLimitError, ShellLineError
from hookport.shell.commands.arguments import UNKNOWN_TEXT, Argument, Value, arguments_of, either
from hookport.shell.commands.command import Command, Redirect
from hookport.shell.commands.options import leading_options
from hookport.shell.commands.state import ShellState, merged, moved
from hookport.shell.commands.wrappers import may_run_others, unwrap
from hookport.shell.syntax.grammar import DECLARATIONS, parse_for_any_shell
from hookport.shell.syntax.tree import (
    AndOr,
    Background,
    CommandList,
    Compound,
    Coprocess,
    Expansion,
    For,
    Function,
    Group,
    If,
    Loop,
    Node,
    Pipeline,
    Redirection,
    Simple,
    Subshell,
    Word,
)
from hookport.shell.syntax.words import ADVICE, Budget

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    from hookport.shell.commands.arguments import Values
    from hookport.shell.commands.nested import InnerLine
    from hookport.shell.commands.outputs import Supplied
    from hookport.shell.commands.wrappers import Wrapped, Wrapper


_SURELY_SHELLS = ("sh", "bash", "dash", "zsh", "eval", "source", ".")
_MOST_CALLS = 64  # Functions that call each other could otherwise make a short line endless.
# Behind these a command still runs in the shell itself, so its `cd` lasts.
_SAME_SHELL = ("builtin", "command", "time", "noglob", "nocorrect")
# Each rule of a policy asks about the same line, and its tree is never changed.
_parse_once = lru_cache(maxsize=1)(parse_for_any_shell)


class Context:
    """What a command takes from the commands around it."""

    redirects: tuple[Redirect, ...] = ()
    piped_from: Command | None = None
    started_by: Command | None = None
    stdin: Argument | None = None  # The text that it is fed, if that is not a file or a terminal.
    supplied: Supplied | None = None
    callers: tuple[Function, ...] = ()
    # In `sh -c "rm '$x'"` the outer shell has filled in what looks like quoted text.
    is_filled_in = False

    def but(self, **changes: object) -> Context:
        """A copy with these attributes changed."""
        context = Context()
        vars(context).update(vars(self), **changes)
        return context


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


def start_folders(
    tool_input: Mapping[str, Any], cwd: str | None, payload: Mapping[str, Any]
) -> list[str | None]:
    """Each folder in which a call's line may start. `None` stands for one that is not known.

    Only a host's codec knows which argument moves a command, and says so in `command_cwd`. Where
    it has not, as in an older recording, any text that Claude Code's Bash lacks may be a folder.
    """
    if "command_cwd" in payload:
        return [payload["command_cwd"]]
    folders = [cwd]
    for name, value in tool_input.items():
        if isinstance(value, str) and name not in ("command", "description"):
            path = os.path.join(cwd or "", os.path.expanduser(value))
            folders.append(os.path.normpath(path) if os.path.isabs(path) else None)
    return list(dict.fromkeys(folders))


class Reading:
    """One pass through a line, in the order in which it would run.

    `commands` has every command, wrappers included. `redirects` has every redirection, also
    those that belong to no command, as in `> file`.
    """

    def __init__(
        self, line: str, cwd: str | None, wrappers: Mapping[str, Wrapper] | None = None
    ) -> None:
        tree = _parse_once(line)
        # Following the commands has a time limit of its own, from here.
        self.budget = Budget(len(line))
        self.commands: list[Command] = []
        self.redirects: list[Redirect] = []
        self._functions: dict[str, list[Function]] = {}  # A name may be defined more than once.
        self._definitions: list[tuple[Function, ShellState, Context]] = []
        self._calls: list[tuple[Command, Function]] = []  # Those at which the body was read.
        self._jumps: list[ShellState] = []  # The state at each `break`, `continue` and `return`.
        self._last: Command | None = None  # The command whose output a following pipe takes.
        self._last_stdin: Argument | None = None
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

    # Lists, branches, loops and functions

    def _run(self, node: Node, state: ShellState, context: Context) -> ShellState:
        """Note the commands in a node, and return the state that they leave."""
        self.budget.step()
        match node:
            case Simple():
                return self._run_simple(node, state, context)
            case CommandList():
                return self._run_list(node, state, context)
            case Pipeline():
                return self._run_pipeline(node, state, context)
            case AndOr():
                return self._run_and_or(node, state, context)
        assert isinstance(node, Compound)
        state = self._run_expansions([*node.words(), *node.redirections], state, context)
        return self._run_compound(node, state, self._redirected(node.redirections, state, context))

    def _run_compound(self, node: Compound, state: ShellState, context: Context) -> ShellState:
        match node:
            case Group():
                return self._run(node.body, state, context)
            case If():
                return self._run_if(node, state, context)
            case Loop():
                return self._run_loop(node, state, context)
            case Subshell() | Background() | Coprocess():
                self._run(node.body, state, context)
            case Function():
                self._functions.setdefault(node.name.text, []).append(node)
                self._definitions.append((node, state, context))
            case _:
                # Each of these bodies may or may not have its effect.
                for body in node.bodies():
                    state = merged([state, self._run(body, state, context)])
        return state

    def _run_list(self, node: CommandList, state: ShellState, context: Context) -> ShellState:
        for command in node.commands:
            before, state = state, self._run(command, state, context)
            if _is_cd(command):
                state = state.failing_cd(before)
        return state

    def _run_pipeline(self, chain: Pipeline, state: ShellState, context: Context) -> ShellState:
        for stage in chain.commands:
            self._last = None
            after = self._run(stage, state, context)
            stdin = UNKNOWN_TEXT
            if self._last and not isinstance(stage, Simple):
                self._last.shares_its_pipe = True
            is_piped_on = isinstance(stage, Simple) and stage is not chain.commands[-1]
            if is_piped_on and self._last and self._last.name in ("echo", "printf", "cat", "tee"):
                from hookport.shell.commands.outputs import printed_by

                stdin = printed_by(self._last, self._last_stdin)
            context = context.but(piped_from=self._last, stdin=stdin)
        # In zsh the last stage runs in the shell itself, so `a | cd b` moves it.
        return merged([state, after])

    def _run_and_or(self, chain: AndOr, state: ShellState, context: Context) -> ShellState:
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

    def _run_if(self, node: If, state: ShellState, context: Context) -> ShellState:
        ends = []
        for branch in node.branches:
            tested = self._run(branch.condition, state, context)
            ends.append(self._run(branch.body, tested, context))
            state = merged([state, tested])
        ends.append(self._run(node.otherwise, state, context) if node.otherwise else state)
        return merged(ends)

    def _run_loop(self, node: Loop, state: ShellState, context: Context) -> ShellState:
        """Read the body until it changes nothing that is still taken to be known."""
        variable: dict[str, Values] = {}
        if isinstance(node, For):
            arguments = self._arguments(node.values, state, context)
            variable = {node.variable: either([each.partial_values for each in arguments])}
        commands, redirects, jumps = len(self.commands), len(self.redirects), len(self._jumps)
        while True:
            start = end = state.setting(variable)
            for body in node.bodies():
                end = self._run(body, end, context)
            ends = [end, *self._jumps[jumps:]]
            changed = {name for each in ends for name in start.differences(each)}
            outdated = [name for name in changed - variable.keys() if state.variables.get(name)]
            if not outdated:
                return state.forgetting([*changed, *variable])
            state = state.forgetting(outdated)
            del self.commands[commands:], self.redirects[redirects:], self._jumps[jumps:]

    def _call(self, command: Command, state: ShellState, context: Context) -> ShellState:
        """Read a function's body with the folder and the arguments of this call."""
        command.shares_its_pipe = True
        after = state
        for function in self._functions[command.name]:
            if len(self._calls) >= _MOST_CALLS or function in context.callers:
                return state.without_variables().in_folders(None)
            self._calls.append((command, function))
            jumps = len(self._jumps)
            # Shells differ in whether `$0` becomes the function's name.
            start = state.without_parameters().with_parameters(command.arguments).forgetting(["0"])
            start = start.forgetting([each.partition("=")[0] for each in command.assignments])
            end = self._run(function.body, start, context.but(callers=(*context.callers, function)))
            for each in [end, *self._jumps[jumps:]]:
                after = after.forgetting(start.differences(each))
        self._last, self._last_stdin = command, None
        return after

    def _run_if_unread(self, function: Function, state: ShellState, context: Context) -> None:
        """Read a function with nothing known, unless it was read at every one of its calls."""
        self.budget.step(len(self.commands))
        calls = {id(each) for each in self.commands if each.name == function.name.text}
        read_at = {id(command) for command, called in self._calls if called is function}
        if not calls or calls - read_at:
            self._run(function.body, state.without_variables().in_folders(None), context)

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
                    state = state.forgetting(
                        [each for each in state.variables if each in node.text]
                    )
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
        if (expanded := self._run_expansions(node.children(), seen, context)) is not seen:
            after = after.forgetting(seen.differences(expanded))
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
        if choices := _each_program(arguments):
            return merged(
                [self._run_program(each, assignments, state, context) for each in choices]
            )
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
        if command.name in DECLARATIONS and set(command.flags) <= {"-a", "-A", "-r", "-x"}:
            after = state
            for word in command.words[1:]:
                if word.assigned_name:
                    after = after.assigning(word, self._outputs_in(word, state))
                elif word.bare is None:
                    after = after.without_variables()
            return after
        if command.name == "read":
            from hookport.shell.commands.outputs import supplied_by_read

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
        from hookport.shell.commands.nested import line_of_wrapper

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
            from hookport.shell.commands.outputs import supplied_by_xargs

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
        from hookport.shell.commands.nested import inner_lines
        from hookport.shell.commands.outputs import Supplied, actions_of_find, found_by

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
        try:
            tree = parse_for_any_shell(line.text, self.budget, self._offset_of(line))
        except ShellLineError as error:
            if isinstance(error, ShellLimitError) or command.name in _SURELY_SHELLS:
                raise
            command.unknown = True  # The text was only taken to be for a shell.
            return state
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


def _each_program(arguments: list[Argument]) -> list[list[Argument]]:
    """The command once for each program, as in `for p in node go; do $p version; done`."""
    program, *rest = arguments
    values = program.values or ()
    is_plain = all(not (v.glob or v.found_names or v.is_example or " " in v.text) for v in values)
    if len(values) < 2 or not is_plain:
        return []
    return [[Argument(program.written, (value,), program.word), *rest] for value in values]


def _is_cd(node: Node) -> bool:
    return isinstance(node, Simple) and bool(node.words) and node.words[0].text in ("cd", "pushd")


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
