"""What `check` holds to be true of Claude Code, against the real one."""

import json
import re

from support import hook

from hookport.protocol.table import TABLE
from hookport.testing import ClaudeCode
from hookport.tools.check.entries import UNSUPPORTED_EVENTS
from hookport.tools.check.matchers import TOOLS


def test_the_events_that_take_a_prompt_handler_and_the_tools_that_exist():
    turns = [
        ("Skill", {"skill": "plugin-authoring"}),  # The host then writes its declarations.
        ("Bash", {"command": "mkdir sub; cd sub"}),
        ("Bash", {"command": "exit 3"}),
        ("Agent", {"description": "Work", "prompt": "Look", "run_in_background": False}),
    ]
    with ClaudeCode(turns) as host:
        fired = host.root / "fired"
        hooks = {}
        for name in TABLE.keys() - {"WorktreeCreate", "WorktreeRemove"}:
            question = {"type": "prompt", "prompt": f"Is {name} fine?"}
            hooks[name] = [{"hooks": [question, hook(f"echo {name} >> {fired}")]}]
        host.write(".claude/settings.json", {"hooks": hooks})
        host.write("CLAUDE.md", "Be brief.")
        host.converse(["go", "/compact", "/model haiku"], "--allowedTools", "Bash,Skill", "--init")
        raised = set(fired.read_text().split())
        # The host's complaint about a handler has its prompt in brackets, and the model sees that.
        asked = set(re.findall(r"(?<!\[)Is (\w+) fine\?", json.dumps(host.model.asides)))
        declarations = next(host.root.rglob("claude-code.d.ts")).read_text()

    assert {"SessionStart", "PreModelSwitch", "SessionEnd", "Stop"} <= raised
    assert raised - asked == raised.intersection(UNSUPPORTED_EVENTS["prompt"])
    inputs = declarations.partition("\n  interface BuiltinToolInputs {")[2].partition("\n  }")[0]
    declared = set(re.findall(r"^    (\w+):", inputs, re.MULTILINE))
    assert "Bash" in declared
    assert declared - set(TOOLS) == set()
