"""The whole of a project: its plugins, its installed policies, and what is only a note."""

import json
from pathlib import Path

import pytest
from support import event, git, hook, hookport, policy_file, settings, snapshot_of, write

from hookport.session.storage import recordings_folder
from hookport.tools.check.report import check
from hookport.tools.fixtures import read_fixtures
from hookport.tools.targets import Target

STOP = settings("Stop", hook("true"))


def checked(target=None, *fixtures):
    return check(target or Target(), "claude", read_fixtures(*fixtures) if fixtures else None)


def configure(project, document):
    write(project / ".claude/settings.json", document)


@pytest.mark.parametrize(
    ("file", "target", "right_file"),
    [
        (".claude/hooks.json", Target(), ".claude/settings.json"),
        (".claude/hooks/hooks.json", Target(), ".claude/settings.json"),
        (".claude/hooks.json", Target("settings", ".claude/hooks.json"), ".claude/settings.json"),
        (".claude-plugin/hooks.json", Target(), "hooks/hooks.json"),
        ("p/.claude-plugin/hooks.json", Target("plugin", "p"), "p/hooks/hooks.json"),
        ("p/hooks.json", Target("plugin", "p"), "p/hooks/hooks.json"),
    ],
)
def test_a_file_that_is_never_read(project, file, target, right_file):
    write(project / "p/.claude-plugin/plugin.json", {"name": "p"})
    write(project / file, STOP)
    (finding,) = checked(target).findings
    assert (finding.file, "never reads" in finding.what) == (str(project / file), True)
    assert finding.fix.endswith(f" in {right_file}")


def test_a_file_that_a_manifest_names_or_that_has_no_hooks_is_fine(project):
    write(project / ".claude-plugin/plugin.json", {"name": "p", "hooks": "./hooks.json"})
    write(project / "hooks.json", STOP)
    write(project / ".claude/hooks/config.json", {"verbose": True})
    assert checked() == checked(Target("plugin", ".")) == ([], [])


@pytest.mark.parametrize(
    ("handler", "fixes"),
    [
        (hook('sh "${PLUGIN_ROOT}/g.sh"'), ["use $CLAUDE_PLUGIN_ROOT"]),
        (hook('sh "$CLAUDE_PLUGIN_DIR/g.sh"'), ["use $CLAUDE_PLUGIN_ROOT"]),
        (hook('ls "$PLUGIN_DATA"'), ["use $CLAUDE_PLUGIN_DATA"]),
        (hook("sh", args=["${PLUGIN_ROOT}/g.sh"]), ["use ${CLAUDE_PLUGIN_ROOT}"]),
        (hook("sh ${CLAUDE_PLUGIN_ROOT}/g.sh"), ['write "${CLAUDE_PLUGIN_ROOT}"']),
        (hook("ls $CLAUDE_PLUGIN_DATA"), ['write "$CLAUDE_PLUGIN_DATA"']),
        (hook("sh /home/someone/p/g.sh"), ['write "$CLAUDE_PLUGIN_ROOT/g.sh"']),
        (hook('sh "${CLAUDE_PLUGIN_ROOT:-$PLUGIN_ROOT}/g.sh"'), []),
        (hook('sh "${PLUGIN_ROOT:-$CLAUDE_PLUGIN_ROOT}/g.sh"'), []),
        (hook('PLUGIN_ROOT=$CLAUDE_PLUGIN_ROOT; sh "$PLUGIN_ROOT/g.sh"'), []),
        (hook("sh", args=["${CLAUDE_PLUGIN_ROOT}/g.sh"]), []),
    ],
)
def test_a_plugins_variables(project, handler, fixes):
    write(project / "p/g.sh", "true")
    write(project / "p/hooks/hooks.json", settings("Stop", handler))
    assert [finding.fix for finding in checked(Target("plugin", "p")).findings] == fixes


def test_what_only_this_machine_lacks_is_one_note_each(project):
    for name in "abc":
        write(project / f".claude/skills/{name}/SKILL.md", "---\nhooks: {}\n---\n")
    write(project / "ghost.sh", "#!/usr/bin/env no-such-program").chmod(0o755)
    lines = ["no-such-program a", "no-such-program b", '"$CLAUDE_PROJECT_DIR/ghost.sh"']
    lines += ["/opt/nowhere/bin/notify", '"$CLAUDE_PROJECT_DIR/node_modules/.bin/tsc"']
    plugins = {"enabledPlugins": {"lint@shop": True}}
    configure(project, settings("Stop", *map(hook, lines)) | plugins)
    write(project / "stop.json", event("Stop", cwd=str(project)).raw)
    findings, notes = checked(None, "stop.json")
    assert findings == []
    expected = ["lint@shop", "frontmatter", "no-such-program", "bin/notify", ".bin/tsc"]
    assert [sum(word in note.what for note in notes) for word in expected] == [1] * len(notes)
    assert notes[2].what.endswith("(and in 2 more places)")


def test_this_checkouts_path_in_a_shared_file_is_a_note(project):
    configure(project, settings("Stop", hook(f"sh '{write(project / 'g.sh', 'true')}'")))
    findings, (note,) = checked()
    assert (findings, "CLAUDE_PROJECT_DIR" in note.fix) == ([], True)


def test_a_subfolder_points_to_the_hooks_at_the_root(project, monkeypatch):
    git("init", "-q", cwd=project)
    configure(project, STOP)
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert [note.fix for note in checked().notes] == [f"run this in {project}"]


@pytest.mark.slow
def test_an_installed_policys_scripts_are_checked(project):
    write(project / "g.sh", "jq -r .tool_result >/dev/null; echo 'lint failed'")
    policy_file(project / "guard.py", "policy.wrap(PostToolUse, 'sh g.sh')")
    write(project / "edit.json", event("PostToolUse", cwd=str(project)).raw)
    assert hookport("install", "guard.py").returncode == 0
    findings = json.loads(hookport("check", "--json", "edit.json").stdout)["findings"]
    assert [finding["file"] for finding in findings] == [f"{project}/guard.py:3"] * 3
    for finding, words in zip(findings, ["relative", "tool_result", "never hears"], strict=True):
        assert words in finding["what"]


@pytest.mark.slow
def test_recordings_are_run_unasked_and_the_project_stays_as_it_was(project):
    write(project / "a.py", "x=1")
    write(project / "state", "1")
    edited = 'sed \'s/.*file_path":"//; s/".*//\''
    line = f'echo tidy > "$({edited})"; cd "$CLAUDE_PROJECT_DIR"; rm state; touch new; cat a.py'
    configure(project, settings("PostToolUse", hook(line)))
    recordings = Path(recordings_folder(project), "PostToolUse")
    recordings.mkdir(parents=True)
    assert hookport("check").stdout == "no findings\n"
    call = {"tool_name": "Edit", "tool_input": {"file_path": str(project / "a.py")}}
    write(recordings / "1.json", event("PostToolUse", cwd=str(project), **call).raw)
    before = snapshot_of(project)
    assert "printed with exit 0: tidy" in hookport("check").stdout
    assert snapshot_of(project) == before
    assert hookport("check", "--no-run").stdout == "no findings\n"
