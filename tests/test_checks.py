"""The ready-made checks."""

import pytest
from support import bash, event, git, write

from hookport import Decision, HookportError, checks


def session_in(project):
    return {"cwd": str(project), "session_id": "one"}


def edit(project, name):
    arguments = {"file_path": str(write(project / name, "")), "content": ""}
    return event("PostToolUse", **session_in(project), tool_name="Write", tool_input=arguments)


@pytest.mark.parametrize(
    "command",
    [
        ["./show", "{path}"],
        "./show {path}",
        './show "{path}"',
        "true && (./show '{path}')",
    ],
)
def test_a_path_is_one_argument(project, command):
    write(project / "show", '#!/bin/sh\nprintf "[%s]" "$@"; exit 1').chmod(0o755)
    name = "-x  $(touch made) `touch made` 'é\" *.py"
    decision = checks.after_edit("*.py", command).decide(edit(project, name))
    assert decision.reason.endswith(f"(exit code 1).\n[{project / name}]")
    assert not (project / "made").exists()


@pytest.mark.parametrize(
    "command",
    [["sh", "-c", "lint {path}"], ["python", "-c", "open('{path}')"], 'sh -c "lint {path}"'],
)
def test_a_path_cannot_be_put_into_shell_text(command):
    with pytest.raises(HookportError, match="must be an argument"):
        checks.after_edit("*.py", command)


def test_after_edit_is_quiet_about_other_files_and_success(project):
    assert checks.after_edit("*.py", "false").decide(edit(project, "a.txt")) == Decision()
    assert checks.after_edit("*.py", "echo fine").decide(edit(project, "a.py")) == Decision()


def test_a_long_output_keeps_its_start_and_its_end(project):
    reason = checks.after_edit("*", "seq 99999; false").decide(edit(project, "a")).reason
    assert len(reason) < 4500
    assert all(part in reason for part in ("\n1\n2\n", "left out", "99998\n99999"))


def test_before_stop_refuses_once_and_only_after_an_edit(project):
    policy = checks.before_stop("echo red; false", when_edited="*.py")

    def stop(again=False):
        return policy.decide(event("Stop", **session_in(project), stop_hook_active=again))

    policy.decide(edit(project, "notes.txt"))
    policy.decide(bash("cat a.py", **session_in(project)))
    assert stop() == Decision()
    for change in (
        edit(project, "a.py"),
        bash("sed -i s/a/b/ a.py && false", **session_in(project)),
    ):
        policy.decide(change)
        assert stop().reason.endswith("red")
        second = stop(again=True)
        assert second.may_proceed
        assert second.user_message.endswith("red")
        assert stop() == Decision()


def test_before_commit_checks_the_checkout_that_is_committed(project):
    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    git("worktree", "add", "../tree")
    write(project.parent / "tree/broken", "")
    policy = checks.before_commit("! test -e broken")

    def verdict(line):
        return policy.decide(bash(line, **session_in(project))).verdict

    assert verdict("git commit -m x") is None
    assert verdict("cd ../tree && git add . && git commit -m x") == "deny"
    write(project / "broken", "")
    assert verdict("git -c a=b commit") == "deny"
    assert verdict("echo git commit; git log --grep commit") is None
