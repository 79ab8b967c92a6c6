"""What the parts of the benchmark share: a payload, a clock, and the lines of the result table."""

import json
import os
import random
import time
from pathlib import Path
from statistics import median

FORCE = {"command": "git push --force origin main", "description": "Push"}
HEADER = "| What is timed | Time | Compared with | Ratio | Target |\n|---|---|---|---|---|"
_PAYLOAD = json.loads((Path(__file__).parents[2] / "fixtures/payloads/PreToolUse.json").read_text())


def payload(tool="Bash", **arguments):
    """A PreToolUse payload in the current folder. By default it is a forced push."""
    call = {"tool_name": tool, "tool_input": arguments or FORCE, "cwd": os.getcwd()}
    return json.dumps(_PAYLOAD | call, separators=(",", ":")).encode()


def medians(cases, rounds, calls=1, pause=0):
    """The seconds that a call of each case takes, after one round to warm up.

    Every round runs each case `calls` times, in a new order, after `pause` idle seconds.
    """
    times = {name: [] for name in cases}
    order = random.Random(0)
    for _ in range(rounds + 1):
        for name in order.sample(list(cases), len(cases)):
            time.sleep(pause)
            started = time.perf_counter()
            for _ in range(calls):
                cases[name]()
            times[name].append((time.perf_counter() - started) / calls)
    return {name: median(taken[1:]) for name, taken in times.items()}


def duration(seconds):
    """Seconds as text, in a unit that suits them."""
    if 0 < seconds < 0.0001:
        return f"{seconds * 1e6:.1f} µs"
    return f"{seconds * 1e3:.1f} ms"


def line(*cells):
    """One line of the table."""
    return f"| {' | '.join(cells)} |"


def compared(what, seconds, base, base_seconds, target=None):
    """The line for something that took `seconds`, against `base`, with the most it may take."""
    other = f"{base}, {duration(base_seconds)}"
    if base_seconds <= 0:  # A difference of two times can be lost in noise.
        return line(what, duration(seconds), other, "too noisy", "")
    ratio = seconds / base_seconds
    return line(what, duration(seconds), other, f"{ratio:.2f}", judged(ratio, target))


def judged(value, target):
    """The cell that gives a target and says whether the value meets it."""
    if target is None:
        return ""
    return f"{target:.3g}: {'met' if value <= target else '**missed**'}"
