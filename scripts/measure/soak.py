"""Send events through one worker while killing it and rewriting its files. Needs Linux's /proc.

The worker is killed only in the first half, so that a leak has the second half to show in.
"""

import argparse
import collections
import contextlib
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

AT_ONCE = 32
BROKEN = "refused, since a new worker met a broken file"
POLICY = """from hookport import Policy, PreToolUse, context, deny
from words import FORBIDDEN

policy = Policy()  # version %d


@policy.on(PreToolUse)
def guard(event):
    line = event.args.command
    return deny(line) if FORBIDDEN in line else context(line)
"""
HOOK = {"type": "command", "command": "cat >&2; exit 2", "if": "Bash(vetoed *)"}


def versions(number):
    hooks = {"PreToolUse": [{"hooks": [HOOK | {"id": number}]}]}
    return {
        "guard.py": POLICY % number,
        "words.py": f"FORBIDDEN = 'forbidden'  # version {number}\n",
        ".omp/settings.json": json.dumps({"hooks": hooks}),
    }


def rewrite(chance):
    """Whole by a rename or in place; or broken for a moment."""
    name, text = chance.choice([*versions(chance.randrange(10**6)).items()])
    file, how = Path(name), chance.choice(["rename", "in place", "broken"])
    if how == "rename":
        Path("draft").write_text(text)
        Path("draft").rename(file)
        return
    if how == "broken":
        file.write_text(chance.choice(["", text[:9], text + "("]))
        time.sleep(chance.random() * 0.2)
    file.write_text(text)


class Worker:
    """A bridge's part: when the process ends, its events are refused and another is started."""

    def __init__(self, guards):
        argv = [sys.executable, "-m", "hookport", "worker", "--host", "omp", "--configured"]
        argv += ["--policy", "guard.py", *(f"--guard={file}" for file in guards)]
        self.process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.waiting = {}

    def send(self, number, line):
        self.waiting[number] = line
        call = {"tool": "bash", "args": {"command": line}}
        request = {"v": 1, "id": number, "event": "PreToolUse", "input": call}
        with contextlib.suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), json.dumps(request).encode() + b"\n")

    def reply(self):
        signal.alarm(60)  # a reply that never comes ends the run
        whole = (json.loads(line) for line in self.process.stdout if line.endswith(b"\n"))
        return next((message for message in whole if "id" in message), None)

    def usage(self):
        proc = Path(f"/proc/{self.process.pid}")
        children = "".join(file.read_text() for file in proc.glob("task/*/children"))
        return {
            "MB resident": int((proc / "statm").read_text().split()[1]) * 4096 // 10**6,
            "descriptors": len(os.listdir(proc / "fd")),
            "children": len(children.split()),
        }

    def close(self):
        with self.process:
            self.process.kill()


def judge(line, reply):
    answer = reply.get("answer")
    if answer is None:
        return f"WRONG: {reply.get('error')}"
    if "hookport:" in answer.get("deny", ""):
        is_a_file = re.search(r"the policy|settings\.json: ", answer["deny"])
        return BROKEN if is_a_file else f"WRONG: {answer['deny']}"
    if line.startswith(("forbidden", "vetoed")):
        return "denied" if line in answer.get("deny", "") else "WRONG: a forbidden action passed"
    return "passed" if answer == {"context": [line]} else "WRONG: another event's answer"


def soak(events, seed):
    chance, counts = random.Random(seed), collections.Counter()
    worker, guards, sent, usage = Worker([]), [], 0, []
    done = threading.Event()

    def disturb():
        trouble = random.Random(seed + 1)
        while not done.wait(trouble.random() * 0.3):
            rewrite(trouble)
            counts["rewrites"] += 1
            if sent < events * 0.45 and (trouble.random() < 0.1 or not counts["kills"]):
                worker.process.kill()
                counts["kills"] += 1

    disturber = threading.Thread(target=disturb, daemon=True)
    for pause in (events * 0.6, events):  # usage is read at each, with nothing in flight
        while sent < pause or worker.waiting:
            while sent < pause and len(worker.waiting) < AT_ONCE:
                word = chance.choices(["forbidden", "vetoed", "fine"], [30, 2, 68])[0]
                worker.send(sent := sent + 1, f"{word} {sent}.")
            if reply := worker.reply():
                guards = reply.get("guards", guards)
                counts[judge(worker.waiting.pop(reply["id"]), reply)] += 1
                if not disturber.ident:
                    disturber.start()
            else:
                counts["refused, since the worker was killed"] += len(worker.waiting)
                counts["WRONG: the worker ended by itself"] += worker.process.wait() != -9
                worker.close()
                worker = Worker(guards)
        usage.append(worker.usage())
    done.set()
    disturber.join()
    worker.close()
    return +counts, *usage


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ |= {"HOME": f"{folder}/home", "CLAUDE_PROJECT_DIR": folder}
        os.environ.pop("OMP_HOOKS_SETTINGS", None)
        os.mkdir(".omp")
        for name, text in versions(0).items():
            Path(name).write_text(text)
        counts, earlier, later = soak(arguments.events, arguments.seed)
    for what, count in sorted(counts.items()):
        print(f"{count:9,}  {what}")
    for what in earlier:
        print(f"{what}: {earlier[what]} after 60% of the events, {later[what]} after all")
    # The allocator keeps some memory for each thread, and the last of those may start late.
    slack = {"MB resident": 5, "descriptors": 0, "children": 0}
    grew = [what for what in earlier if later[what] > earlier[what] + slack[what]]
    faults = [f"growth in {what}" for what in grew]
    faults += [what for what in counts if what.startswith("WRONG")]
    faults += [f"no {what}" for what in ("kills", "rewrites") if not counts[what]]
    if counts["denied"] + counts["passed"] < arguments.events / 2:
        faults.append("most events were refused unread")
    if faults:
        sys.exit(f"FAILED: {'; '.join(faults)}")


if __name__ == "__main__":
    main()
