"""Keep the local copy of a project's shared entries in step with what git has checked out.

`install` copies the shared entries into `settings.local.json`, the only file that Claude Code reads
in subfolders and worktrees. A pull or a switch of branch changes the shared entries and not the
copy. So each entry passes on a stamp, and a copy that the checkout has left behind gives no answer.
"""

from __future__ import annotations

import os
import re
import sys
import time

from hookport.codecs.exchange import CommandExchange
from hookport.protocol.fit import with_problem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.codecs.command import CommandRun
    from hookport.protocol.decision import Decision

# Its value is `POLICY-LINE:FOLDER`: digests of the policy's name and of the entry's text, which
# make up the stamp, and the folder where the session started.
VARIABLE = "HOOKPORT_ENTRY"
_SHARED = ".claude/settings.json"
_LOCAL = ".claude/settings.local.json"
_RELEASED_ENTRY = '"--installed"'  # only the first release's entries have this as a JSON string


class HookExchange(CommandExchange):
    """A command hook's exchange that knows whether its entry is an outdated copy."""

    _consequence = ""  # of a copy that is outdated, if the user should hear of it

    def is_answered_elsewhere(self, policy: str) -> bool:
        # A Claude Code that a rule starts must not take this stamp for that of its own entries.
        stamp, _, start = os.environ.pop(VARIABLE, "").partition(":")
        try:
            return bool(stamp) and self._is_left_behind(stamp, start, policy)
        except (OSError, ValueError):
            return False  # In doubt the policy runs.

    def answer(self, decision: Decision) -> CommandRun:
        if self._consequence:
            problem = f"hookport: {_SHARED} has changed, so {self._consequence}"
            decision = with_problem(decision, f"{problem}; run `hookport install`")
        return super().answer(decision)

    def _is_left_behind(self, stamp: str, start: str, policy: str) -> bool:
        root = os.environ["CLAUDE_PROJECT_DIR"]
        reads_shared = start == root
        shared = _text_of(root, _SHARED)
        if reads_shared and stamp in shared:
            return False
        main = _in_main_checkout(root)
        copies = _text_of(main, _LOCAL)
        if stamp not in copies:
            return False  # Someone has put this entry in a file of their own.
        if not (reads_shared or _policies(shared) <= _policies(copies)):
            self._consequence = "a new policy does not run in this subfolder"

        if _has_policy(shared, stamp):
            if not reads_shared:
                return False
        elif _has_policy(_text_of(main, _SHARED), stamp):
            return False  # A worktree that lacks the policy goes by the main checkout.
        elif not (os.path.exists(policy) or os.path.exists(policy.rpartition(":")[0])):
            return True  # The checkout has neither the entries nor the policy.

        # An open session takes a moment to see a change, and a ConfigChange hook can refuse it.
        if max(_changed_at(root), _changed_at(main)) < _host_started_at():
            return True
        self._consequence = "a policy runs twice, or though it was removed"
        return False


def _policies(text: str) -> set[str]:
    """The digests of the policies that have entries in a settings file."""
    return set(re.findall(rf"{VARIABLE}=(\w+)-", text))


def _has_policy(text: str, stamp: str) -> bool:
    """Whether a settings file may have entries, of any version, for the stamp's policy."""
    return stamp.partition("-")[0] in _policies(text) or _RELEASED_ENTRY in text


def _in_main_checkout(project: str) -> str:
    from hookport.session.checkouts import git_root, main_checkout

    root = git_root(project) or project
    return os.path.join(main_checkout(root), os.path.relpath(project, root))


def _text_of(project: str, name: str) -> str:
    """Stamps are ASCII, so dropping the zero bytes finds them in UTF-16 too."""
    try:
        with open(os.path.join(project, name), "rb") as file:
            return file.read().replace(b"\0", b"").decode(errors="replace")
    except FileNotFoundError:
        return ""


def _changed_at(project: str) -> float:
    """When the shared settings last changed. If they are gone, their folder shows when."""
    path = os.path.join(project, _SHARED)
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return os.stat(path).st_ctime


def _host_started_at() -> float:
    """When the process that runs this hook began."""
    process = int(os.environ.get("CLAUDE_PID") or os.getppid())
    if sys.platform != "linux":
        import subprocess

        argv = ["ps", "-o", "lstart=", "-p", str(process)]
        run = subprocess.run(argv, env=os.environ | {"LC_ALL": "C"}, capture_output=True, text=True)
        return time.mktime(time.strptime(run.stdout.strip(), "%a %b %d %H:%M:%S %Y"))
    with open(f"/proc/{process}/stat", "rb") as file:
        ticks_after_boot = int(file.read().rpartition(b")")[2].split()[19])
    booted_at = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    return booted_at + ticks_after_boot / os.sysconf("SC_CLK_TCK")
