"""`protect_hooks` covers whatever `install` writes, wherever the user's folders are."""

import pytest
from support import git, hookport, snapshot_of, write

from hookport import guards, hosts

FOLDERS = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"]
FOLDERS += ["PI_CODING_AGENT_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME"]


@pytest.mark.slow
@pytest.mark.parametrize("host", hosts.names())
def test_each_file_of_an_installation_is_protected(verdict, project, tmp_path, monkeypatch, host):
    for name in FOLDERS:
        monkeypatch.setenv(name, str(tmp_path / "elsewhere [1]" / name))
    git("init", cwd=project)
    write(project / "guard.py", "from hookport import guards\npolicy = guards.no_force_push()\n")
    before = snapshot_of(tmp_path)
    for scope in ("project", "local", "user"):
        run = hookport("install", "guard.py", "--host", host, "--scope", scope)
        assert run.returncode == 0, run.stderr
    written = snapshot_of(tmp_path).keys() - before.keys()
    wiring = [name for name in written if not name.endswith((".gitignore", "lock"))]
    policy = guards.protect_hooks()
    verdicts = {n: verdict(policy, tool="Write", file_path=str(tmp_path / n)) for n in wiring}
    assert any(name.startswith("elsewhere") for name in wiring)
    assert [name for name in wiring if verdicts[name] != "ask"] == []
