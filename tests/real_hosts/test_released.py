"""What release 3d85c25 installed still refuses in the real host, after an upgrade."""

import pytest
from release.stored import path_with_hookport, restore

from hookport.testing import ClaudeCode


@pytest.mark.parametrize("installation", ["command-project", "mod-local"])
def test_a_released_installation_still_refuses(installation):
    turns = [("Bash", {"command": "touch forbidden"}), ("Bash", {"command": "touch fine"})]
    with ClaudeCode(turns) as host:
        restore(installation, host.project, host.home)
        host.env["PATH"] = path_with_hookport(host.env["PATH"])
        finished = host.run("hello", "--allowedTools", "Bash")
        assert (host.project / "fine").exists(), finished.stdout + finished.stderr
        assert not (host.project / "forbidden").exists()
        assert host.model.saw("the policy refuses")
