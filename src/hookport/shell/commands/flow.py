"""Follow a line's control flow, to learn what state each of its commands starts in."""

from __future__ import annotations

from hookport.shell.commands.arguments import UNKNOWN_TEXT, either
from hookport.shell.commands.state import ShellState, merged
from hookport.shell.syntax.tree import (
    AndOr,
    Background,
    CommandList,
    Compound,
    Coprocess,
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

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from hookport.shell.commands.arguments import Argument, Values
    from hookport.shell.commands.command import Command, Redirect
    from hookport.shell.commands.supplied import Supplied
    from hookport.shell.syntax.scanner import Budget

_MOST_CALLS = 64  # Functions that call each other could otherwise make a short line endless.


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


class Flow:
    """Goes through lists, pipes, branches and loops. `commands.Reading` adds the simple commands.

    Every branch is gone through, since the text does not tell which will run.
    """

    def __init__(self, budget: Budget) -> None:
        self.commands: list[Command] = []
        self.redirects: list[Redirect] = []
        self.budget = budget
        self._functions: dict[str, list[Function]] = {}  # A name may be defined more than once.
        self._definitions: list[tuple[Function, ShellState, Context]] = []
        self._calls: list[tuple[Command, Function]] = []  # Those at which the body was read.
        self._jumps: list[ShellState] = []  # The state at each `break`, `continue` and `return`.
        self._last: Command | None = None  # The command whose output a following pipe takes.
        self._last_stdin: Argument | None = None

    def _run_simple(self, node: Simple, state: ShellState, context: Context) -> ShellState:
        raise NotImplementedError

    def _run_expansions(
        self, nodes: Iterable[Node], state: ShellState, context: Context
    ) -> ShellState:
        raise NotImplementedError

    def _arguments(
        self, words: Iterable[Word], state: ShellState, context: Context
    ) -> list[Argument]:
        raise NotImplementedError

    def _redirected(
        self, nodes: Sequence[Redirection], state: ShellState, context: Context
    ) -> Context:
        raise NotImplementedError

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
                from hookport.shell.commands.printed import printed_by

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
            variable = {node.variable: either([argument.values for argument in arguments])}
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
        """Read a function's body in the folder of this call. Its arguments are unknown."""
        command.shares_its_pipe = True
        after = state
        for function in self._functions[command.name]:
            if len(self._calls) >= _MOST_CALLS or function in context.callers:
                return state.without_variables().in_folders(None)
            self._calls.append((command, function))
            jumps = len(self._jumps)
            start = state.without_parameters()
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


def _is_cd(node: Node) -> bool:
    return isinstance(node, Simple) and bool(node.words) and node.words[0].text in ("cd", "pushd")
