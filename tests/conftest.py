import os
import sys

import pytest
from hypothesis import HealthCheck, settings

HOSTS_VARIABLES = ("CLAUDE", "ANTHROPIC", "OMP_", "PI_", "OPENCODE", "CODEX", "GEMINI", "COPILOT")
HOSTS_VARIABLES += ("XDG_", "HOOKPORT")

# Without bytecode, each of the hundreds of processes that the tests start would compile hookport.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_configure(config):
    examples = 15 if config.getoption("--quick") else 200
    settings.register_profile(
        "seeded",
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        max_examples=int(os.environ.get("FUZZ_EXAMPLES", examples)),
    )
    settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all-hosts", action="store_true", help="also run in the hosts from npm")
    parser.addoption("--quick", action="store_true", help="start no real host, and nothing slow")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the machine's own agent or its configuration."""
    for name in list(os.environ):
        if name.startswith(HOSTS_VARIABLES) and name != "HOOKPORT_TESTS_FOLDER":
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("HOOKPORT_MANAGED_SETTINGS", str(tmp_path / "managed/managed-settings.json"))
    return folder


@pytest.fixture(autouse=True)
def own_imports(tmp_path_factory, monkeypatch):
    """The modules beside one test's policies do not contest the names of another's."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)
    yield
    for name in sys.modules.keys() - before:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
        if file.startswith(str(tmp_path_factory.getbasetemp())):
            del sys.modules[name]


@pytest.fixture(scope="session")
def real_home():
    """The environment as it was, for pip to find its own configuration in."""
    return dict(os.environ)


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        if config.getoption("--quick"):
            return not (item.get_closest_marker("slow") or "real_hosts" in item.path.parts)
        return config.getoption("--all-hosts") or not item.get_closest_marker("other_host")

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)
