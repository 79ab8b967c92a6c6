"""`http` handlers have the effect that they have in real Claude Code, given the same file."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import bash, settings

from hookport import config
from hookport.testing import ClaudeCode

OWN = {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
DENY = json.dumps({"hookSpecificOutput": OWN})
REPLIES = {
    "deny": (200, DENY),
    "created": (201, DENY),
    "marked": (200, "\ufeff" + DENY),
    "block": (200, '{"decision": "block"}'),
    "empty": (204, ""),
    "blank": (200, " \n"),
    "object": (200, "{}"),
    "async": (200, '{"async": true}'),
    "text": (200, "fine"),
    "list": (200, "[]"),
    "void": (200, '{"continue": "no"}'),
    "forbidden": (403, DENY),
    "redirect": (307, ""),
}
HEADERS = {
    "X-Key": "$A|${A}|$B|$lower|${lower}|$Ab|${A|$1|${A:-x}|$",
    "X-Accent": "é",
    "Content-Type": "text/x-mine",
}


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.sent = {name: self.headers[name] for name in (*HEADERS, "Authorization")}
        self.server.sent["path"] = self.path
        status, text = REPLIES[payload["tool_input"]["command"].split()[1]]
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(("on_failure", "login"), [("continue", ""), ("block", "me:p%40ss@")])
def test_the_same_request_is_sent_and_the_same_calls_are_refused(server, on_failure, login):
    handler = {
        "type": "http",
        "url": f"http://{login}127.0.0.1:{server.server_port}/a b?c=é#part",
        "headers": HEADERS,
        "allowedEnvVars": ["A", "lower"],
        "onFailure": on_failure,
    }
    content = settings("PreToolUse", handler) | {"env": {"A": "a", "B": "b", "lower": "l"}}
    with ClaudeCode([[("Bash", {"command": f"touch {name}"}) for name in REPLIES]]) as host:
        file = host.write(".claude/settings.json", content)
        host.run("go", "--allowedTools", "Bash")
        ran = [name for name in REPLIES if (host.project / name).exists()]
        assert "empty" in ran
        assert "deny" not in ran
        sent, server.sent = server.sent, None
        policy = config.load_settings(file)
        ours = [name for name in REPLIES if policy.decide(bash(f"touch {name}")).may_proceed]
    assert {"ran": ours, **(server.sent or {})} == {"ran": ran, **sent}
