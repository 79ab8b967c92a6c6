import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import bash, event

from hookport import HookportError, LimitError, Policy, allow, matches
from hookport.limits import SHELL_LINE_CHARACTERS

PUSH = ["git", "push", "--force"]


@pytest.mark.parametrize(
    "line",
    [
        "git push --force",
        "ls && git push --force | cat",
        "A=1 sudo -u bob env -i B=2 timeout -s KILL 5 nice -n 5 git push --force",
        "sudo --user bob -- git push --force",
        "ls | xargs -n 1 -I X git push --force",
        "env -S 'git push' --force",
        "time ! git push --force",
        "time { git push --force; }",
        'echo "$(git push --force)"',
        "echo `ls` `git push --force`",
        "echo `echo \\`git push --force\\``",
        "echo ${X:-`git push --force`}",
        "cat <(git push --force)",
        "bash -lc 'cd x; sh -c \"git push --force\"'",
        "bash -o pipefail -c 'git push --force'",
        "eval git 'push --force'",
        "bash <<'EOF'\ngit push --force\nEOF",
        "sh <<< 'git push --force'",
        "cat <<EOF\n`git push --force`\nEOF",
        "cat <<EOF\n  $(git push --force)\nEOF",
        "cat <<EOF | git push --force\nx\nEOF",
        "find . -exec git push --force \\;",
        "f() { git push --force; }",
        "case a in a) git push --force;; esac",
        "'git' \"pu\"sh --for\\ce",
        "$'\\x67it' push $\"--force\"",
        "gi\\\nt push \\\n --force",
        "ls\n\\git push --force",
        "ls\n\\\ngit push --force",
        "git > out push --force",
        "ls && git push 2>&1 --force",
        "git push 0</dev/null --force",
        "echo \"${x:-'$(git push --force)'}\"",
        "bash <<E\necho \\`git push --force\\`\nE",
        "bash -oe pipefail -c 'git push --force'",
        "sh -c sh <<< 'git push --force'",
        "xargs -ia git push --force",
        "env a/b=c git push --force",
        "coproc N { git push --force; }",
        "python3 - <<'E' 2>&1 | git push --force\nprint(1)\nE",
        "cat <<-E > f; git push --force\n\tx\n\tE",
        "sed s/a$/b/ /proc/$$/fd; git push --force",
        "echo \ud83d é; git push --force",
    ],
)
def test_finds_the_command(line):
    assert PUSH in bash(line).shell_commands()


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("", []),
        ("A=1 # git push", []),
        ("echo 'git push' \"a\nb\" '' $HOME", [["echo", "git push", "a\nb", "", "$HOME"]]),
        ("cat <<'EOF'\n$(git push)\nEOF", [["cat"]]),
        ("sudo ls", [["ls"]]),
        ("sudo -v; command -v git", [["sudo", "-v"], ["command", "-v", "git"]]),
        ("export A='b c'; [ -f x ]", [["export", "A=b c"], ["[", "-f", "x", "]"]]),
        ("sh -c 'ls -l'", [["sh", "-c", "ls -l"], ["ls", "-l"]]),
    ],
)
def test_exact_commands(line, commands):
    assert bash(line).shell_commands() == commands


@pytest.mark.parametrize("line", ["for PATH in bin; do ls; done", "ls $((PATH=1)); ls"])
def test_an_allow_does_not_cover_a_line_that_sets_a_variable(line):
    policy = Policy()
    policy.on("PreToolUse", when="Bash(ls *)")(lambda _: allow())
    assert [policy.decide(bash(text)).verdict for text in ("ls", line)] == ["allow", None]


def test_wrappers_can_be_kept():
    assert bash("sudo ls").shell_commands(peel=False) == [["sudo", "ls"], ["ls"]]


def test_other_tools_have_no_commands():
    assert event("PreToolUse", tool_name="Read", tool_input={}).shell_commands() == []


def test_a_line_that_does_not_parse_raises():
    with pytest.raises(HookportError, match="does not parse"):
        bash('git push\nls "unterminated').shell_commands()


@pytest.mark.parametrize("start", ["<<E\n E", "<<'E'\n\tE", "<<E\nE ", "<<E\nx\\\nE"])
def test_a_false_end_of_a_heredoc_hides_nothing(start):
    call = bash(f"cat {start}\n'\nE\ngit push #'")
    assert call.shell_commands() == [["cat"], ["git", "push"]]
    assert matches(call, when="Bash(git *)")


@pytest.mark.parametrize("line", ["a" * (SHELL_LINE_CHARACTERS + 1), "$(" * 60_000], ids=len)
def test_a_line_past_a_limit_raises_and_fires(line):
    with pytest.raises(LimitError):
        bash(line).shell_commands()
    assert matches(bash(line), when="Bash(rm *)")


PIECES = st.sampled_from(
    [
        *["mark", "mark", "mark a", "echo", "echo ", " ", " ", "\n", ";", "&&", "|", "! ", "#"],
        *["$(", ")", "(", "`", "\\`", '"', "'", "\\", "\\\n", "\\ ", "${x:-", "}", "{ ", "; }"],
        *["x=", "$x", "$", "<<E\n", "<<-E\n", "<<'E'\n", "\nE\n", "<<<", " >o ", "2>&1", "\t"],
        *["$(mark)", "`mark`", "$((", "))", "[[ ", " ]]", "[ ", " ]", "<(", "$'", "\r", "="],
        *["\n E\n", "$/", " 2>&1 |"],
    ]
)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@given(line=st.lists(PIECES, max_size=8).map("".join))
def test_whatever_bash_runs_is_listed_or_refused(line, tmp_path):
    try:
        commands = bash(line).shell_commands()
    except HookportError:
        return
    script = f"mark() {{ echo >> ran; }}\nPATH=\n{line}\n"
    (tmp_path / "ran").unlink(missing_ok=True)
    subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, input=b"", timeout=20)
    if (tmp_path / "ran").exists():
        assert any(argv[0] == "mark" or "$" in argv[0] or "`" in argv[0] for argv in commands)
        assert matches(bash(line), when="Bash(mark *)")
