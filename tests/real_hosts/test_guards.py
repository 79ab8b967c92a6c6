"""The stock guards and `rewrite`, in real Claude Code."""

from support import git, write
from ways import bash, opened

POLICY = """from hookport import Policy, PreToolUse, guards, rewrite

policy = Policy()
policy.include(guards.no_force_push())
policy.include(guards.protect_paths(".env*"))


@policy.on(PreToolUse, matcher="Bash")
def use_pnpm(event):
    line = event.args.command
    starts = [each.span[0] for each in event.shell_commands() if each.name == "npm"]
    for start in sorted(starts, reverse=True):
        line = line[:start] + "p" + line[start:]
    return rewrite(command=line) if starts else None
"""
STUB = '#!/bin/sh\necho "${0##*/} $*" >> ran\n'


def test_the_guards_refuse_and_a_rewrite_approves_nothing():
    lines = [
        "ls | sort | head\ngit push --force 2>/dev/null",
        "echo KEY=1 > .env",
        "npm install && git commit -m 'drop npm'",
        "npm --version; rm -r kept",
    ]
    with opened("command", map(bash, lines), install=False) as session:
        programs = session.host.home / "bin"
        for name in ("git", "npm", "pnpm"):
            write(programs / name, STUB).chmod(0o755)
        path = f"{programs}:/usr/bin:/bin"
        write(session.project / "kept/file", "")
        write(session.project / "guard.py", POLICY)
        session.install()
        session.host.write(".claude/settings.json", {"env": {"PATH": path}})
        # Everything but `rm` is permitted, so only the hook could stop the rest or approve `rm`.
        names = ("ls", "sort", "head", "git", "npm", "pnpm", "echo")
        session.run(allow=[*(f"Bash({name}:*)" for name in names), "Write", "Edit(.env)"])

        assert session.model.saw("force-pushing is not allowed")
        assert session.model.saw(".env is protected")
        assert not session.has(".env")
        assert session.has("kept/file")
        ran = (session.project / "ran").read_text().splitlines()
        ours = [line for line in ran if "npm" in line or line.startswith("git push")]
        assert ours == ["pnpm install", "git commit -m drop npm"]


def test_no_lost_work_keeps_a_change_from_a_hard_reset():
    policy = "from hookport import guards\npolicy = guards.no_lost_work()\n"
    lines = ["git reset --hard && touch clean", "echo edited > notes.txt", "git reset --hard"]
    with opened("command", map(bash, lines), install=False) as session:
        notes = write(session.project / "notes.txt", "committed\n")
        git("init", cwd=session.project)
        git("add", "notes.txt", cwd=session.project)
        git("commit", "-m", "Add notes", cwd=session.project)
        write(session.project / "guard.py", policy)
        session.install()
        session.run()

        assert session.has("clean")
        assert notes.read_text() == "edited\n"
        assert session.model.saw("would lose the uncommitted changes to notes.txt")
