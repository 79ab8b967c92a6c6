"""The part of the benchmark that runs in real Claude Code.

Sessions that differ only in their hooks run side by side and take turns. The time is from the
model's tool call to the host's next request. A TypeScript mod with the same guard is the floor,
and the figures are what each other way adds to it.
"""

import contextlib
import json
import os
import random
import shlex
import sys
import threading
import time
from statistics import median

import guards
from timing import FORCE, compared

from hookport.testing import ClaudeCode

WARM_UP_CALLS = 3
PATIENCE_SECONDS = 300


def with_typescript_mod(host, events="classic.PreToolUse"):
    source = guards.TYPESCRIPT.replace("classic.PreToolUse", events)
    host.write(".claude/skills/guard/.claude-plugin/plugin.json", {"name": "guard"})
    host.write(".claude/skills/guard/hooks/hooks.json", {"modules": ["./register.ts"]})
    host.write(".claude/skills/guard/hooks/register.ts", source)


def with_settings_hooks(*commands):
    hooks = [{"type": "command", "command": command} for command in commands]
    settings = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": hooks}]}}
    return lambda host: host.write(".claude/settings.json", settings)


def with_mod(source):
    return lambda host: host.install(host.write("guard.py", source), "--via", "mod")


class Session:
    """Claude Code, held at each model request until `call` answers it with a tool call."""

    def __init__(self, set_up):
        self._asked = threading.Semaphore(0)
        self._answered = threading.Semaphore(0)
        self._next = None
        self._refusals_due = 0
        self.host = ClaudeCode([self._turn] * 1000)
        self.host.seconds = 3 * PATIENCE_SECONDS
        set_up(self.host)
        self._thread = threading.Thread(target=self.host.run, args=("hi", "--allowedTools", "Bash"))
        self._thread.start()
        self._wait_for_request()

    def _turn(self, request):
        self._asked.release()
        self._answered.acquire()
        return self._next

    def _wait_for_request(self):
        if not self._asked.acquire(timeout=PATIENCE_SECONDS):
            sys.exit("Claude Code sent no request to the model")

    def call(self, tool, arguments):
        """Have the model call a tool, and return the seconds until the next request."""
        self._next = (tool, arguments)
        self._refusals_due += arguments == FORCE
        started = time.perf_counter()
        self._answered.release()
        self._wait_for_request()
        return time.perf_counter() - started

    def refused_call(self):
        return self.call("Bash", FORCE)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        with self.host:
            self._next = "Done."
            self._answered.release()
            self._thread.join()
            refusals = json.dumps(self.host.model.requests[-1]).count(guards.REASON)
            if not failure and refusals < self._refusals_due:
                sys.exit(f"only {refusals} of {self._refusals_due} forced pushes were refused")


def added_seconds(ways, make_call, runs, calls, pause):
    """For each way, how much longer the median call takes than with the TypeScript mod."""
    ways = {"floor": with_typescript_mod, **ways}
    times = {name: [] for name in ways}
    order = random.Random(0)
    for _ in range(runs):
        with contextlib.ExitStack() as stack:
            sessions = {name: stack.enter_context(Session(ways[name])) for name in ways}
            for number in range(-WARM_UP_CALLS, calls):
                for name in order.sample(list(ways), len(ways)):
                    time.sleep(pause)  # The other sessions fall idle, and spares get ready.
                    taken = make_call(sessions[name])
                    if number >= 0:
                        times[name].append(taken)
    floor = median(times.pop("floor"))
    return {name: median(taken) - floor for name, taken in times.items()}


def guarded_call(quick):
    bare = shlex.join([sys.executable, os.path.abspath("bare.py")])
    ways = {
        "script": with_settings_hooks(bare),
        "mod": with_mod(guards.POLICIES["plain"]),
        "listener": lambda host: with_typescript_mod(host, "classic.*"),
    }
    runs, calls = (1, 2) if quick else (6, 40)
    added = added_seconds(ways, Session.refused_call, runs, calls, pause=0.03)
    what = "In Claude Code: what the mod adds to a guarded call"
    yield compared(what, added["mod"], "the bare script as a hook", added["script"], 0.2)
    what = "In Claude Code: what a TypeScript mod adds by hearing every event"
    yield compared(what, added["listener"], "the bare script as a hook", added["script"])


def five_scripts(scripts, quick):
    """`scripts` are shell lines. They are repeated, if need be, to make five."""
    commands = [f"{scripts[number % len(scripts)]} {number}" for number in range(5)]
    source = "from hookport import Policy\n\npolicy = Policy()\n"
    for command in commands:
        source += f"policy.wrap('PreToolUse', {command!r}, matcher='Bash', prestart=True)\n"
    ways = {"hooks": with_settings_hooks(*commands), "mod": with_mod(source)}
    calls, pause = (1, 0.1) if quick else (25, 0.7)
    added = added_seconds(ways, Session.refused_call, 1, calls, pause)
    what = "In Claude Code: what five prestarted scripts add through the mod"
    yield compared(what, added["mod"], "the same as settings hooks", added["hooks"])
