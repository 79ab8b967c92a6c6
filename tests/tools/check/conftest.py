import pytest
from support import write

from hookport.tools.check.report import check
from hookport.tools.fixtures import read_fixtures
from hookport.tools.targets import Target


@pytest.fixture
def findings(project, monkeypatch):
    """Save a document as the project's settings, and check it, on fixtures if any are named."""
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))

    def found(document, *fixtures, host="claude"):
        file = write(project / ".claude/settings.json", document)
        monkeypatch.chdir(project)
        events = read_fixtures(*fixtures) if fixtures else None
        return check(Target("settings", str(file)), host, events).findings

    return found


@pytest.fixture
def the_finding(findings):
    """As `findings`, for a document that must draw exactly one."""

    def only(*arguments, **options):
        found = findings(*arguments, **options)
        assert len(found) == 1, found
        return found[0]

    return only
