"""A hook that is ported, installed and removed while a session is open goes on guarding it."""

from support import hook, settings
from ways import BRIDGED, bash, each_way, native, opened


@each_way("mod", *BRIDGED)
def test_removing_a_ported_hook_does_not_unguard_an_open_session(way):
    with opened(way, install=False) as session:
        host = session.host
        files = {"omp": ".omp/settings.local.json", "opencode": ".opencode/hooks.local.json"}
        guard = hook('sh "$CLAUDE_PROJECT_DIR/guard.sh"')
        file = host.write(
            files.get(way, ".claude/settings.local.json"), settings("PreToolUse", guard)
        )
        if way in BRIDGED:
            host.install()
        removals = []

        def port_and_go_on(_request):
            host.hookport("port", "--host", host.name)
            host.install("hooks_policy.py", *([] if way in BRIDGED else ["--via", "mod"]))
            removals.append(host.hookport("port", "--host", host.name, "--remove"))
            # This call gives the host time to notice that its settings have changed.
            return native(way, bash("sleep 3"))

        before, after = bash("touch fine"), bash("touch script-exit-2")
        session.model.turns += [native(way, before), port_and_go_on, native(way, after)]
        session.run()
        assert session.has("fine")
        assert session.model.saw("script says no")
        assert not session.has("script-exit-2")
        if way in BRIDGED:
            assert "nothing was removed" in removals[0].stderr
            removals.append(host.hookport("port", "--host", host.name, "--remove"))
        assert removals[-1].returncode == 0, removals[-1].stderr
        assert "guard.sh" not in file.read_text()
