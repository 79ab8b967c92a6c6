"""A mod of the user's own, which runs a shell guard through the vendored adapter."""

import shutil

from support import hook, settings, write
from ways import bash, opened, write_example_mod

GUARD = """\
#!/bin/sh
case $(cat) in
*'"tool_input":{"command":"touch by-exit"'*) echo "the exit code says no" >&2; exit 2 ;;
*by-json*) echo '{"decision": "block", "reason": "the JSON says no"}' ;;
esac
"""
THEIRS = 'case $(cat) in *by-theirs*) echo "their hook says no" >&2; exit 2; esac'
PROGRAMS = ("sh", "bash", "cat", "touch", "rm", "env")


def test_an_unchanged_guard_runs_with_no_python_and_other_hooks_still_run():
    names = ["by-exit", "by-json", "by-theirs", "fine"]
    turns = [bash(f"touch {name}") for name in names]
    turns += [bash("command -v python3 || touch no-python"), bash("rm guard.sh")]
    with opened("mod", [*turns, bash("touch unguarded")], install=False) as session:
        host = session.host
        write_example_mod(host, session.project / ".claude/skills/mine")
        write(session.project / "guard.sh", GUARD).chmod(0o755)
        host.write(".claude/settings.json", settings("PreToolUse", hook(THEIRS)))
        programs = host.root / "programs"
        programs.mkdir()
        for name in PROGRAMS:
            (programs / name).symlink_to(shutil.which(name))
        host.env["PATH"] = str(programs)
        session.run()
        made = [name for name in (*names, "no-python", "unguarded") if session.has(name)]
        assert made == ["fine", "no-python"]
        for words in ("exit code says no", "JSON says no", "their hook says no", "guard failed"):
            assert session.model.saw(words)
