"""What release 3d85c25 installed still refuses in the real host, after an upgrade."""

import pytest
from release.stored import DATA, path_with_hookport, restore

from hookport.testing import ClaudeCode, Omp, OpenCode

MODULES = DATA.parents[1] / ".hosts/node_modules"


def assert_refuses(host, installation, *flags):
    restore(installation, host.project, host.home)
    host.env["PATH"] = path_with_hookport(host.env["PATH"])
    finished = host.run("hello", *flags)
    assert (host.project / "fine").exists(), finished.stdout + finished.stderr
    assert not (host.project / "forbidden").exists()
    assert host.model.saw("the policy refuses")


def turns(tool, **more):
    return [(tool, {"command": f"touch {name}", **more}) for name in ("forbidden", "fine")]


@pytest.mark.parametrize("installation", ["command-project", "mod-local"])
def test_in_claude_code(installation):
    with ClaudeCode(turns("Bash")) as host:
        assert_refuses(host, installation, "--allowedTools", "Bash")


@pytest.mark.other_host
def test_in_omp():
    with Omp(turns("bash", i="Working"), MODULES) as host:
        assert_refuses(host, "omp-local")


@pytest.mark.other_host
def test_in_opencode():
    with OpenCode(turns("bash"), MODULES) as host:
        assert_refuses(host, "opencode-project")
