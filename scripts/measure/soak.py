"""Send events through one worker while killing it and rewriting its files. Needs Linux's /proc.

The policy holds a large list, keeps session state and a log, and has a prestarted script. The
worker is killed only in the first half, so that a leak has the second half to show in.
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

HOOKPORT = [sys.executable, "-m", "hookport"]
AT_ONCE = 32
PATIENCE_SECONDS = 60
RELOADS_A_LOOK = 20
EVENTS_A_REWRITE = 150
# The first word of each command says which rule it is for. These are their shares in 100 events.
SHARES = {"forbidden": 30, "vetoed": 2, "spared": 1, "counted": 4, "fine": 63}
# The allocator keeps some memory for each thread, and the last of those may start late.
ALLOWED_GROWTH = {"MB resident": 15, "descriptors": 0, "children": 0}
BROKEN = "refused, since a new worker met a broken file"

POLICY = """from hookport import Policy, PreToolUse, context, deny
from words import FORBIDDEN

policy = Policy(log=True)  # version %d
BLOCKED = [f"host-{number}.example" for number in range(50_000)]
policy.wrap(PreToolUse, "sh hooks/veto.sh", when="Bash(spared *)", prestart=True)


@policy.on(PreToolUse)
def guard(event):
    line = event.args.command
    if line.startswith(("counted", "report")):
        with event.session_state() as state:
            count = state["count"] = state.get("count", 0) + 1
        if line.startswith("report"):
            return context(f"{count} {policy.rules()[0].answers_from_spares}")
    return deny(line) if FORBIDDEN in line or line == BLOCKED[0] else context(line)
"""
SCRIPT = """input=$(cat)  # version %d
[ -n "$input" ] || echo >> "$HOME/empty-inputs"
printf %%s "$input" >&2
exit 2
"""
HOOK = {"type": "command", "command": "cat >&2; exit 2", "if": "Bash(vetoed *)"}


def versions(number):
    """Each of the project's files, with a number in it that changes nothing else."""
    hooks = {"PreToolUse": [{"hooks": [HOOK | {"id": number}]}]}
    return {
        "guard.py": POLICY % number,
        "words.py": f"FORBIDDEN = 'forbidden'  # version {number}\n",
        "hooks/veto.sh": SCRIPT % number,
        ".omp/settings.json": json.dumps({"hooks": hooks}),
    }


def rewrite(chance):
    """Replace one file by a rename, or write it in place, perhaps broken for a moment."""
    name, text = chance.choice([*versions(chance.randrange(10**6)).items()])
    how = chance.choice(["rename", "in place", "broken"])
    # A half-written script lets a call through in any host, so the script is always renamed.
    if how == "rename" or name.endswith(".sh"):
        Path("draft").write_text(text)
        Path("draft").rename(name)
        return
    if how == "broken":
        Path(name).write_text(chance.choice(["", text[:9], text + "("]))
        time.sleep(chance.random() * 0.2)
    Path(name).write_text(text)


class Worker:
    """One worker process, spoken to as a bridge does."""

    def __init__(self, guards):
        argv = [*HOOKPORT, "worker", "--host", "omp", "--configured", "--policy", "guard.py"]
        argv += [f"--guard={file}" for file in guards]
        self.process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.waiting = {}

    def send(self, number, line):
        self.waiting[number] = line
        call = {"tool": "bash", "args": {"command": line}}
        base = {"session_id": "soak", "cwd": os.getcwd()}
        request = {"v": 1, "id": number, "event": "PreToolUse", "input": call, "base": base}
        with contextlib.suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), json.dumps(request).encode() + b"\n")

    def reply(self):
        """The next reply, or None if the worker has ended."""
        signal.alarm(PATIENCE_SECONDS)  # A reply that never comes ends the run.
        whole = (json.loads(line) for line in self.process.stdout if line.endswith(b"\n"))
        return next((message for message in whole if "id" in message), None)

    def ask(self, line):
        """The answer to one event, while no other is waiting."""
        self.send(0, line)
        del self.waiting[0]
        return self.reply()["answer"]

    def usage(self):
        """Of the server and the version in force together."""
        processes = [self.process.pid, *children_of(self.process.pid)]
        folders = [Path(f"/proc/{process}") for process in processes]
        pages = sum(int((folder / "statm").read_text().split()[1]) for folder in folders)
        return {
            "MB resident": pages * os.sysconf("SC_PAGE_SIZE") // 10**6,
            "descriptors": sum(len(os.listdir(folder / "fd")) for folder in folders),
            "children": sum(len(children_of(process)) for process in processes),
        }

    def kill(self):
        with contextlib.suppress(BrokenPipeError), self.process:
            self.process.kill()


def children_of(process):
    files = Path(f"/proc/{process}").glob("task/*/children")
    return "".join(file.read_text() for file in files).split()


def judge(line, reply):
    """What kind of outcome the reply to this command is. A fault starts with WRONG."""
    answer = reply.get("answer")
    if answer is None:
        return f"WRONG: {reply.get('error')}"
    reason = answer.get("deny", "")
    if "hookport:" in reason:
        return BROKEN if re.search(r"the policy|settings\.json: ", reason) else f"WRONG: {reason}"
    if line.startswith(("forbidden", "vetoed", "spared")):
        return "denied" if line in reason else "WRONG: a forbidden action passed"
    return "passed" if answer == {"context": [line]} else "WRONG: another event's answer"


class Soak:
    """One run. `counts` holds how often each thing happened."""

    def __init__(self, events, seed):
        self.counts = collections.Counter()
        self._events = events
        self._commands = random.Random(seed)
        self._trouble = random.Random(seed + 1)
        self._guards = []
        self._sent = 0
        self._counted = 0
        self._worker = Worker(self._guards)

    def run(self):
        """Returns the worker's usage after 60% of the events, and after all."""
        self._worker.send(0, "fine 0.")
        self._receive()  # The first reply names the files that hold guards.
        self._send_until(self._events * 0.6)
        earlier, count_before = self._look()
        # A script that starts cold just as the worker is killed can see an empty input too.
        empty_inputs = Path.home() / "empty-inputs"
        empty_inputs.write_text("")
        self._counted = 0
        self._send_until(self._events)
        later, count_after = self._look()
        self._worker.kill()
        # The report that reads the count adds one to it.
        self._expect(count_after == count_before + self._counted + 1, "session state lost a change")
        self._expect(eventually(lambda: not processes_here()), "a process outlived the worker")
        self._expect(not empty_inputs.read_text(), "a spare saw an empty input")
        log = subprocess.run([*HOOKPORT, "log", "--json"], capture_output=True, text=True)
        self._expect(log.returncode == 0 and not log.stderr, f"the log is unreadable: {log.stderr}")
        self._expect("spared" in log.stdout, "the log lacks the last decisions")
        return earlier, later

    def _expect(self, holds, fault):
        if not holds:
            self.counts[f"WRONG: {fault}"] += 1

    def _send_until(self, total):
        done = threading.Event()
        disturber = threading.Thread(target=self._disturb, args=(done,), daemon=True)
        disturber.start()
        while self._sent < total or self._worker.waiting:
            while self._sent < total and len(self._worker.waiting) < AT_ONCE:
                (word,) = self._commands.choices(list(SHARES), list(SHARES.values()))
                self._sent += 1
                self._counted += word == "counted"
                self._worker.send(self._sent, f"{word} {self._sent}.")
            self._receive()
        done.set()
        disturber.join()

    def _receive(self):
        worker = self._worker
        if reply := worker.reply():
            self._guards[:] = reply.get("guards", self._guards)
            self.counts[judge(worker.waiting.pop(reply["id"]), reply)] += 1
            return
        self.counts["refused, since the worker was killed"] += len(worker.waiting)
        self._expect(worker.process.wait() == -signal.SIGKILL, "the worker ended by itself")
        worker.kill()
        self._worker = Worker(self._guards)

    def _disturb(self, done):
        """Trouble is paced by events, not by time, so that a slow machine gets no more of it."""
        due = self._sent
        while not done.wait(self._trouble.random() * 0.02):
            if self._sent < due:
                continue
            due = self._sent + self._trouble.randrange(2 * EVENTS_A_REWRITE)
            rewrite(self._trouble)
            self.counts["rewrites"] += 1
            is_time = self._trouble.random() < 0.1 or not self.counts["kills"]
            if self._sent < self._events * 0.45 and is_time:
                self._worker.process.kill()
                self.counts["kills"] += 1

    def _look(self):
        """With nothing in flight: the worker's usage, and the count in the session's state."""
        # Many versions in a row show whether the server keeps anything of those that have ended.
        for number in range(RELOADS_A_LOOK):
            Path("guard.py").write_text(POLICY % number)
            self._worker.ask("spared again")
        for _ in range(2):
            self._worker.ask("spared now")
            time.sleep(1)  # for the next spare to start
        count, from_spares = map(int, self._worker.ask("report")["context"][0].split())
        self._expect(from_spares > 0, "no spare answered")
        return self._worker.usage(), count


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS / 4
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def processes_here():
    """The other processes whose folder is the throw-away project."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if link.samefile(".") and int(link.parent.name) != os.getpid():
                found.append(link.parent.name)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "OMP_", "PI_", "XDG_", "HOOKPORT")):
            del os.environ[name]
    with (
        tempfile.TemporaryDirectory() as home,
        tempfile.TemporaryDirectory() as project,
        contextlib.chdir(project),
    ):
        os.environ |= {"HOME": home, "CLAUDE_PROJECT_DIR": project}
        for name, text in versions(0).items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)
        soak = Soak(arguments.events, arguments.seed)
        earlier, later = soak.run()
    counts = +soak.counts
    for what, count in sorted(counts.items()):
        print(f"{count:9,}  {what}")
    faults = [what for what in counts if what.startswith("WRONG")]
    for what, allowed in ALLOWED_GROWTH.items():
        print(f"{what}: {earlier[what]} after 60% of the events, {later[what]} after all")
        if later[what] > earlier[what] + allowed:
            faults.append(f"growth in {what}")
    faults += [f"no {what}" for what in ("kills", "rewrites") if not counts[what]]
    if counts["denied"] + counts["passed"] < arguments.events / 2:
        faults.append("most events were refused unread")
    if faults:
        sys.exit(f"FAILED: {'; '.join(faults)}")


if __name__ == "__main__":
    main()
