"""The drivers in `hookport.testing`, where users' temp folders may be."""

import tempfile

from support import git, hook, policy_file, settings, write

from hookport.testing import ClaudeCode


def test_a_mod_loads_when_the_temp_folder_is_in_a_repository(project, monkeypatch):
    git("init", cwd=project)
    foreign = settings("UserPromptSubmit", hook(f"touch {project}/foreign"))
    write(project / ".claude/settings.local.json", foreign)
    monkeypatch.setattr(tempfile, "tempdir", str(project))
    with ClaudeCode([("Bash", {"command": "touch ran"})]) as host:
        assert project in host.project.parents
        # A command entry behind the mod would hide a mod that does not load.
        rule = "policy.on(PreToolUse)(lambda e: deny(f'in a worker: {\"worker\" in sys.argv}'))"
        policy_file(host.project / "guard.py", f"import sys\n{rule}")
        host.install("guard.py", "--via", "mod")
        host.run("hello", "--allowedTools", "Bash")
        assert host.model.saw("in a worker: True")
        assert not (host.project / "ran").exists()
    assert not (project / "foreign").exists()
