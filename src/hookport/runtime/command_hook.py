"""Be a command hook: read stdin, answer, exit."""

from __future__ import annotations

import os
import sys
import time

from hookport import hosts
from hookport.codecs import Codec, Message, Request
from hookport.codecs.command import CODEC, CommandRun
from hookport.codecs.payload import decode_object
from hookport.errors import HookportError
from hookport.policy.failure import check_failure_mode, crash, failure, failure_blocks
from hookport.policy.function import FunctionRule
from hookport.policy.loading import LoadError, load_policy
from hookport.policy.policy import Policy
from hookport.protocol.table import spec_of
from hookport.runtime.pipeline import DISK, Pipeline, is_first_time, rules_for, way_out
from hookport.runtime.streams import claim_stdout, exit_now, read_stdin, write_all
from hookport.runtime.supervisor import EXIT_SECONDS, Child

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any, NoReturn

    from hookport.policy.call import Call, LateAnswer
    from hookport.policy.rule import Rule
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event
    from hookport.protocol.host import Host

    Load = Callable[[Event], Sequence[Policy]]

_ANY_WAY_OUT = (
    "To switch the guard off, remove its hook from the settings, or `hookport uninstall`."
)


class CommandHook:
    """One run of a command hook.

    Args:
        host: The agent that runs the entry.
        event: The event that the entry is for, so that unreadable input is answered rightly.
        on_failure: What it means when the policy does not load, or the input cannot be read.
        seconds: The time within which the hook must answer, since the host would then go ahead.
        scope: Where the entry was installed, for the advice on how to remove it.
        lane: Which rules the entry is for, as `delivery_of` names them, or None for all.
        advice: How to switch the hook off, if it has no scope.
        codec: Stands in for Claude Code's, for a hook whose input or output differs.
        base: Fields that the payload lacks.
    """

    def __init__(
        self,
        *,
        host: str = hosts.DEFAULT,
        event: str = "",
        on_failure: str = "block",
        seconds: float | None = None,
        scope: str | None = None,
        lane: str | None = None,
        advice: str = _ANY_WAY_OUT,
        codec: Codec = CODEC,
        base: dict[str, Any] | None = None,
    ) -> None:
        check_failure_mode(on_failure)
        self._host = hosts.get(host)
        self._event_name = event
        self._on_failure = on_failure
        self._deadline = time.monotonic() + seconds if seconds else None
        self._lane = lane
        self._advice = way_out(scope, host) if scope else advice
        self._codec = codec
        self._base = base
        self._pipeline = Pipeline(self._advice)
        self._stdout = claim_stdout()
        self._call: Call | None = None

    def serve(self, load: Load) -> NoReturn:
        """Answer the event on stdin with the policies that `load` returns for it, and exit.

        `load` may raise `LoadError`.
        """
        request = self._read()
        if request.is_extra:
            exit_now(self._write(CommandRun()))
        threading = sys.modules.get("threading")
        if threading and threading.active_count() > 1:
            self._serve_without_fork(request, load)

        try:
            child = Child(self._deadline)
        except OSError as error:
            self._answer_in_its_place(request, f"got no process ({type(error).__name__})")
        if child.is_here:
            child.send(self._answer(request, load, child), self._call)
        run = child.answer()
        if isinstance(run, str):
            self._answer_in_its_place(request, run)
        code = self._write(run)
        child.let_finish()
        os._exit(code)  # Whatever is left to do at exit was the child's to do.

    def _answer_in_its_place(self, request: Request, cause: str) -> NoReturn:
        """The answer that is lost may have been a refusal, whatever `on_failure` says."""
        lost = failure(request.spec.gates and not self._lane, f"the policy {cause}")
        os._exit(self._write(self._encode(request, lost)))

    def _serve_without_fork(self, request: Request, load: Load) -> NoReturn:
        """A script that calls `run_hook` may have started threads, which a child would lack."""
        import threading

        code = self._write(self._answer(request, load, None))
        if self._call:
            self._call.wait_for_background()
        limit = threading.Timer(EXIT_SECONDS, exit_now, [code])  # A timeout voids the answer.
        limit.daemon = True
        limit.start()
        sys.exit(code)

    def _read(self) -> Request:
        """The request on stdin. If it cannot be read, this answers and exits."""
        try:
            body = decode_object(read_stdin())
            message = self._message(self._host.sender(body), body)
            return self._codec_for(message).decode(message)
        except Exception as error:  # A fault in a codec must not let the call through either.
            cause = str(error) if isinstance(error, HookportError) else f"bad payload: {error!r}"
        if not self._event_name:
            sys.exit(self._write(CommandRun(2, "", f"hookport: {cause}\n{self._advice}\n")))
        request = Request(self._message(None, {}))
        sys.exit(self._write(self._encode(request, failure(self._blocks(request), cause))))

    def _message(self, sender: Host | None, body: dict[str, Any]) -> Message:
        host = sender or self._host
        return Message(host, "command", self._event_name, body, self._base, DISK)

    def _codec_for(self, message: Message) -> Codec:
        return self._codec if message.host.native else message.host.codec("command")

    def _answer(self, request: Request, load: Load, child: Child | None) -> CommandRun:
        """Load the policies and ask them. A traceback would exit with 1, and the host go ahead."""
        try:
            policies = load(request.events[0])
        except Exception as error:
            broken = error if isinstance(error, LoadError) else LoadError(sys.argv[0], error)
            return self._encode(request, broken.decision(self._blocks(request)))
        try:
            selected = rules_for(request, policies)
            if self._lane is not None and request.host.runs_late_entries:
                selected = [_in_lane(rules, self._lane) for rules in selected]
            waiting = [rule for rules in selected for rule in rules if rule.waits]
            if child and (waiting or self._deadline):
                functions = [rule for rule in waiting if isinstance(rule, FunctionRule)]
                child.keep_watch(max((rule.timeout or 0 for rule in functions), default=None))
            return self._ask(request, policies, selected, child)
        except Exception as error:
            blocks = request.spec.gates and not self._lane
            return self._encode(request, crash(blocks, "the answer", error, __file__))

    def _ask(
        self,
        request: Request,
        policies: Sequence[Policy],
        selected: list[list[Rule]],
        child: Child | None,
    ) -> CommandRun:
        late: list[LateAnswer] = []
        call = self._call = self._pipeline.call_for(request, policies, late.append, resident=False)
        if child:
            call.caller_lives = child.hook_lives

        def more() -> Iterator[Decision]:
            if self._lane:  # The host runs this entry in the background, so it can wait.
                call.wait_for_background()
                yield from (answer.decision for answer in late)
            has_late_entry = request.host.runs_late_entries and self._lane is not None
            is_lost = call.background and not has_late_entry
            if is_lost and is_first_time(request.events[0], "background"):
                hook = f"a {request.spec.name} hook runs in the background"
                yield failure(False, f"{hook}, and {request.host.title} never gets its answer")

        decision = self._pipeline.answer(request, policies, call, selected, more)
        if self._lane and any(answer.rewake for answer in late):
            told = [(*answer.decision.context, *answer.decision.problems) for answer in late]
            return CommandRun(2, "", "\n".join(text for texts in told for text in texts))
        run: CommandRun = self._codec_for(request.message).encode(request, decision)
        return run

    def _blocks(self, request: Request) -> bool:
        return failure_blocks(request.spec, self._on_failure) and not self._lane

    def _encode(self, request: Request, broken: Decision) -> CommandRun:
        fitted = self._pipeline.fitted(request, broken)
        run: CommandRun = self._codec_for(request.message).encode(request, fitted)
        return run

    def _write(self, run: CommandRun) -> int:
        """Give the host its answer, and return the exit code."""
        write_all(self._stdout, run.stdout)
        os.close(self._stdout)
        write_all(2, run.stderr)
        return run.exit_code or 0


def _in_lane(rules: list[Rule], lane: str) -> list[Rule]:
    return [rule for rule in rules if delivery_of(rule) == lane]


def as_seconds(text: str) -> float | None:
    """The value of `--seconds`, if it has one."""
    if not text:
        return None
    if not (text.replace(".", "", 1).isdecimal() and 0 < float(text) < 1e6):
        raise HookportError(f"--seconds must be a number above 0, not {text!r}")
    return float(text)


def delivery_of(rule: Rule) -> str:
    """How a rule's answer arrives: "" at once, "async" late, or "rewake" with a new turn.

    Each has an entry of its own, so that the host delivers the late answers.
    """
    if rule.rewake:
        return "rewake"
    return "async" if rule.background else ""


def _encode_for_script(request: Request, decision: Decision) -> CommandRun:
    """Refuse by exit code too: a script that printed before `run_hook` has voided its JSON."""
    run: CommandRun = CODEC.encode(request, decision)
    halts = decision.halt and not decision.halt_after_call and request.spec.gates
    denies = decision.verdict == "deny" and "deny" in request.spec.effects
    if (halts or denies) and run.exit_code != 2:
        reason = decision.reason or decision.halt_reason or ""
        return CommandRun(2, run.stdout, f"{reason}\n{run.stderr}")
    return run


def run_hook(policy_or_function: Policy | Callable[[Any], object]) -> NoReturn:
    """Make the running script a command hook: read the event from stdin, answer it, and exit.

    Args:
        policy_or_function: A policy, or one function that is given whichever event arrives.
    """

    def load(event: Event) -> list[Policy]:
        if isinstance(policy_or_function, Policy):
            return [policy_or_function]
        policy = Policy()
        policy.add(FunctionRule(spec_of(event), policy_or_function))
        return [policy]

    hook = CommandHook(
        on_failure=getattr(policy_or_function, "on_failure", "block"),
        advice="To switch the guard off, remove its hook from the settings.",
        codec=Codec(CODEC.decode, _encode_for_script),
    )
    hook.serve(load)


def run_file(
    policy: str, *, seconds: str = "", installed: str | None = None, **options: Any
) -> NoReturn:
    """`hookport run`. The other options are those of `CommandHook`.

    Args:
        policy: The policy, as `file.py` or `file.py:name`.
        seconds: As `--seconds` gives it.
        installed: Is given by the entries of formats 1 and 2, where no `--lane` means the first.
    """
    if installed is not None:
        options.setdefault("lane", "")
    try:
        hook = CommandHook(seconds=as_seconds(seconds), **options)
    except HookportError as error:
        write_all(2, f"hookport: {error}\n")
        sys.exit(2)
    hook.serve(lambda _: [load_policy(policy)])
