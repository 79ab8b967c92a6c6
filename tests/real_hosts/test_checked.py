"""What `check` holds to be true of Claude Code, against the real one."""

import json
import re

from support import hook, settings

from hookport.protocol.table import TABLE
from hookport.testing import ClaudeCode
from hookport.tools.check.entries import (
    UNREAD_IN_AGENTS_FOLDER,
    UNREAD_IN_PLUGIN,
    UNSUPPORTED_EVENTS,
)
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


def test_what_the_model_never_hears_and_the_files_that_are_never_read():
    unheard = [
        "echo a-says-$((1+1))",
        "echo b-says-$((1+1)) >&2",
        "echo c-says-$((1+1)) >&2; exit 1",
    ]
    unheard += ["""echo '{"approve": false, "message": "d-says-'$((1+1))'"}'"""]
    with ClaudeCode([("Bash", {"command": "true"})]) as host:
        lines = [*unheard, "echo heard-$((1+1)) >&2; exit 2"]
        host.write(".claude/settings.json", settings("PostToolUse", *map(hook, lines)))
        never = settings("PostToolUse", hook(f"touch {host.root}/ran"))
        for name in UNREAD_IN_AGENTS_FOLDER:
            host.write(f".claude/{name}", never)
        for name in UNREAD_IN_PLUGIN:
            host.write(f"p/{name}", never)
        host.write("p/.claude-plugin/plugin.json", {"name": "p"})
        usual = settings("PostToolUse", hook(f"touch {host.root}/loaded"))
        plugin = host.write("p/hooks/hooks.json", usual).parent.parent
        host.converse(["go"], "--allowedTools", "Bash", "--plugin-dir", str(plugin))
        assert host.model.saw("heard-2")
        assert [letter for letter in "abcd" if host.model.saw(f"{letter}-says-2")] == []
        assert ((host.root / "loaded").exists(), (host.root / "ran").exists()) == (True, False)
