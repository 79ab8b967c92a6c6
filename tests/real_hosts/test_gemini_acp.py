"""Why `install` warns about `gemini --acp`. If this fails, Gemini may have closed the gap."""

import json

import pytest
from support import hook
from ways import bash, opened

pytestmark = [pytest.mark.other_host, pytest.mark.long]


def ask(process, method, **params):
    print(
        json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}),
        file=process.stdin,
        flush=True,
    )
    messages = (json.loads(line) for line in process.stdout if line.startswith("{"))
    return next(message["result"] for message in messages if message.get("id") == method)


def test_no_hook_is_shown_a_call():
    with opened("gemini", [bash("touch made")], install=False) as session:
        host = session.host
        keeps = [{"hooks": [hook("{ cat; echo; } >> events.jsonl")]}]
        host.configure(hooks=dict.fromkeys(["AfterModel", "BeforeTool", "AfterTool"], keeps))
        with host.start(*host.argv, "--acp", "--yolo") as process:
            ask(process, "initialize", protocolVersion=1, clientCapabilities={})
            started = ask(process, "session/new", cwd=str(host.project), mcpServers=[])
            prompt = [{"type": "text", "text": "hello"}]
            ask(process, "session/prompt", sessionId=started["sessionId"], prompt=prompt)
        assert session.has("made")
        assert {event["hook_event_name"] for event in session.events()} == {"AfterModel"}
        assert "touch made" not in json.dumps(session.events())
