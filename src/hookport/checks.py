"""Ready-made policies that run a program, and give its failure to the model.

`policy.include(checks.before_stop("pytest -q"))`. A command is a list or a shell line, as for
`Event.run`. Each is written with the public API alone, so its source can serve as an example.
"""

from __future__ import annotations

import os
import re

from hookport import (
    Decision,
    HookportError,
    PathPatterns,
    Policy,
    PostToolUse,
    PreToolUse,
    Stop,
    deny,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypeAlias

    from hookport import CommandRun, Event

    Command: TypeAlias = str | Sequence[str | os.PathLike[str]]

__all__ = ["after_edit", "before_commit", "before_stop"]

# Of a long output the model gets this many characters: a compiler's first error, a test run's end.
_HEAD, _TAIL = 1000, 3000


def after_edit(pattern: str, command: Command) -> Policy:
    """Run a formatter or a linter on each file that a file tool or a patch has written.

    Args:
        pattern: Which files, as for `PathPatterns`: `"*.py"`, `"src/**/*.ts"`.
        command: What to run. `{path}` becomes the file's absolute path, as one argument.
    """
    _check_use_of_path(command)
    files = PathPatterns(pattern)
    policy = Policy()

    @policy.on(PostToolUse, matcher="Write|Edit|MultiEdit|NotebookEdit")
    def after_edit(event: PostToolUse) -> Decision | None:
        for file in files.matching(event.paths(), event.project):
            if os.path.isfile(file.path):
                run = event.run(_for_path(command, file.path))
                if run.exit_code != 0:
                    return deny(_report(command, f"for {file.path}", run))
        return None

    return policy


def before_stop(command: Command, when_edited: str | None = None) -> Policy:
    """Send the model back to work if a program fails when it has finished.

    That is done once in a turn. If the program fails again, the user is told and the turn ends.

    Args:
        command: What to run, such as the tests.
        when_edited: Run it only after the model has changed a file that fits this pattern, by a
            file tool or a shell line.
    """
    files = PathPatterns(when_edited or "*")
    key = f"before_stop {_shown(command)} {when_edited}"
    policy = Policy()

    def note_edit(event: Event) -> None:
        if _may_change(event, files):
            with event.session_state() as state:
                state[key] = True

    if when_edited:
        policy.on(PostToolUse, matcher="Write|Edit|MultiEdit|NotebookEdit|Bash")(note_edit)
        # A line that writes a file and then fails raises no PostToolUse.
        policy.on(PreToolUse, matcher="Bash", on_failure="continue")(note_edit)

    @policy.on(Stop)
    def before_stop(event: Stop) -> Decision | None:
        with event.session_state() as state:
            if not state.pop(key, False) and when_edited:
                return None
        run = event.run(command, cwd=_checkout_of(event, event.cwd))
        if run.exit_code == 0:
            return None
        if event.stop_hook_active:
            return Decision(user_message=_report(command, "at the end of the turn", run))
        with event.session_state() as state:
            state[key] = True  # It runs again even if the model changes nothing.
        return deny(_report(command, "when you finished, so fix that first", run))

    return policy


def before_commit(command: Command) -> Policy:
    """Refuse a shell line with `git commit` in it if a program fails.

    The program runs before the whole line, so it does not see what the line itself changes.

    Args:
        command: What to run, such as a linter.
    """
    policy = Policy()

    @policy.on(PreToolUse, matcher="Bash|Monitor")
    def before_commit(event: PreToolUse) -> Decision | None:
        commits = [each for each in event.shell_commands() if each.runs("git", "commit")]
        for checkout in {_checkout_of(event, commit.cwd or event.cwd) for commit in commits}:
            run = event.run(command, cwd=checkout)
            if run.exit_code != 0:
                return deny(_report(command, "before the commit, so fix that first", run))
        return None

    return policy


def _check_use_of_path(command: Command) -> None:
    """In `sh -c "lint {path}"` and its like, the name of a file would be run as code."""
    import shlex  # A policy that has no such check does not pay for this.

    if isinstance(command, str):
        line = shlex.shlex(command, posix=True, punctuation_chars=True)
        line.whitespace_split, line.commenters = True, ""
        command = list(line)
    for word in _words(command):
        if "{path}" in word and not re.fullmatch(r"[\w=:.-]*\{path\}[\w.-]*", word):
            raise HookportError(f"{{path}} must be an argument, and not a part of {word!r}")


def _for_path(command: Command, path: str) -> Command:
    """An absolute path is never taken for an option, and the shell gets it as a parameter."""
    if not isinstance(command, str):
        return [word.replace("{path}", path) for word in _words(command)]
    # This form stays one word whether or not it stands between double quotes.
    line = command.replace("'{path}'", "{path}").replace("{path}", '${1+"$1"}')
    return ["/bin/sh", "-c", line, "sh", path]


def _may_change(event: Event, files: PathPatterns) -> bool:
    try:
        changed = [path for path in event.paths() if path.access != "read"]
    except HookportError:
        return True  # A line that is not understood may write anything.
    return bool(files.maybe_matching(changed, event.project))


def _checkout_of(event: Event, folder: str) -> str:
    """The project's root, or that of its worktree if the model works in one."""
    listed = event.run("git worktree list --porcelain").stdout.splitlines()
    roots = [line.removeprefix("worktree ") for line in listed if line.startswith("worktree ")]
    holding = [root for root in roots if f"{os.path.realpath(folder)}/".startswith(f"{root}/")]
    return max(holding, key=len, default=event.project)


def _report(command: Command, when: str, run: CommandRun) -> str:
    output = f"{run.stdout.strip()}\n{run.stderr.strip()}".strip()
    if (left_out := len(output) - _HEAD - _TAIL) > 0:
        output = f"{output[:_HEAD]}\n[{left_out:,} characters are left out]\n{output[-_TAIL:]}"
    ending = "killed by a signal" if run.exit_code is None else f"exit code {run.exit_code}"
    return f"`{_shown(command)}` failed {when} ({ending}).\n{output}".strip()


def _shown(command: Command) -> str:
    return command if isinstance(command, str) else " ".join(_words(command))


def _words(command: Sequence[str | os.PathLike[str]]) -> list[str]:
    return [os.fspath(word) for word in command]
