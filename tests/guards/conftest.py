import pytest
from support import event


@pytest.fixture
def verdict(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))

    def decide(policy, line=None, tool="Bash", **arguments):
        arguments = arguments or {"command": line}
        call = event("PreToolUse", tool_name=tool, tool_input=arguments, cwd=str(project))
        decision = policy.decide(call)
        assert not decision.problems
        return decision.verdict or "passes"

    return decide
