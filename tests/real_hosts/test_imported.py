"""Imported hooks really run."""

import shutil

from support import hook, settings
from ways import BRIDGED, bash, each_way, opened


@each_way(*BRIDGED)
def test_an_imported_hook_guards_without_the_claude_folder(way):
    turns = [bash("touch script-exit-2"), bash("touch users"), bash("touch fine")]
    with opened(way, turns, install=False) as session:
        host = session.host
        (host.project / ".claude/hooks").mkdir(parents=True)
        shutil.move(host.project / "guard.sh", host.project / ".claude/hooks")
        guard = hook('"$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh')
        host.write(".claude/settings.json", settings("PreToolUse", guard, matcher="Bash"))
        host.write(host.home / ".claude/mine.sh", "! grep -q 'touch users' || exit 2")
        mine = settings("PreToolUse", hook("sh ~/.claude/mine.sh"))
        host.write(host.home / ".claude/settings.json", mine)
        assert host.hookport("import", "--host", way, "--yes").returncode == 0
        for folder in (host.project, host.home):
            shutil.rmtree(folder / ".claude")
        host.install()
        session.run()
        assert [session.has(n) for n in ("script-exit-2", "users", "fine")] == [False, False, True]
        assert session.model.saw("script says no")


@each_way(*BRIDGED)
def test_two_bridges_run_the_configured_hooks_once(way):
    with opened(way, [bash("true")]) as session:
        file = ".omp/settings.json" if way == "omp" else ".opencode/hooks.json"
        session.host.write(file, settings("PreToolUse", hook("echo >> count")))
        session.host.install("--scope", "user")
        session.run()
        assert (session.project / "count").read_text() == "\n"
        assert len(session.events("PreToolUse")) == 1
