"""What a target's flag and value are taken to mean."""

import pytest
from support import bash, hook, settings, write

from hookport.tools.targets import Target

HOOKS = settings("PreToolUse", hook('sh "${CLAUDE_PLUGIN_ROOT}/guard.sh"'))


@pytest.mark.parametrize(
    ("file", "manifest"),
    [
        ("hooks/hooks.json", {"name": "p"}),
        ("hooks/hooks.json", None),
        ("config/more.json", {"name": "p", "hooks": "./config/more.json"}),
    ],
)
def test_a_plugins_hooks_file_is_loaded_as_its_plugin(project, file, manifest):
    write(project / "my plugin" / file, HOOKS)
    write(project / "my plugin/guard.sh", "echo from the plugin >&2; exit 2")
    if manifest:
        write(project / "my plugin/.claude-plugin/plugin.json", manifest)
    target = Target.of("settings", f"my plugin/{file}")
    assert target == Target("plugin", "my plugin")
    decision = target.load("claude", project).decide(bash("ls"))
    assert (decision.verdict, decision.reason.strip()) == ("deny", "from the plugin")


@pytest.mark.parametrize("file", [".claude/settings.json", ".github/hooks/hooks.json", "b.json"])
def test_other_files_stay_settings_even_in_a_plugins_repository(project, file):
    write(project / ".claude-plugin/plugin.json", {"name": "p"})
    write(project / "hooks/hooks.json", HOOKS)
    write(project / file, settings("Stop", hook("true")))
    assert Target.of("settings", file) == Target("settings", file)
