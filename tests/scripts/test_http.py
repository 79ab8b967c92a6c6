"""`http` handlers, against a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from support import bash, event, settings, write

from hookport import Decision, config, deny
from hookport.scripts import http

DENY = {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
REPLIES = {
    "/deny": (200, json.dumps({"hookSpecificOutput": DENY | {"permissionDecisionReason": "no"}})),
    "/empty": (204, ""),
    "/text": (200, "fine"),
    "/broken": (200, '{"a":}'),
    "/void": (200, '{"continue": "no"}'),
    "/error": (500, "{}"),
    "/redirect": (302, "{}"),
    "/short": (200, ""),
    "/deep": (200, '{"a":' * 100_000),
    "/slow": (200, "{}"),
    "/path": (200, '{"hookSpecificOutput": {"worktreePath": "/w"}}'),
}


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, self.headers, body))
        status, text = REPLIES[urlsplit(self.path).path]
        if self.path == "/slow":
            self.server.ended.wait(30)
            return
        self.send_response(status)
        self.send_header("Location", "/deny")
        self.send_header("Content-Length", "99" if self.path == "/short" else str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    yield from serve()


@pytest.fixture
def proxy(monkeypatch):
    for proxy in serve():
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        yield proxy


def serve():
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.requests, server.ended = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.ended.set()
        server.shutdown()


def post(server, path, **options):
    return {"type": "http", "url": server.url + path, **options}


def decided(project, *handlers, on=None, host="claude", **more):
    on = on or bash("ls")
    file = write(project / "s.json", settings(on.hook_event_name, *handlers) | more)
    return config.load_settings(file, host).decide(on)


@pytest.mark.parametrize("host", ["claude", "omp", "opencode"])
def test_the_event_is_posted_and_the_reply_is_the_answer(project, server, host):
    call = bash("echo é")
    assert decided(project, post(server, "/deny?a=$HOME é"), on=call, host=host) == deny("no")
    ((path, headers, body),) = server.requests
    assert path == "/deny?a=$HOME%20%C3%A9"
    assert headers["Content-Type"] == "application/json"
    assert json.loads(body) == call.raw
    assert body[-1:] == b"}"


def test_an_empty_reply_is_no_opinion(project, server):
    assert decided(project, post(server, "/empty", onFailure="block")) == Decision()


def test_a_reply_names_a_worktree_in_json(project, server):
    assert decided(project, post(server, "/path"), on=event("WorktreeCreate")).worktree_path == "/w"


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/text", "not a JSON object"),
        ("/broken", "not a JSON object"),
        ("/void", "void"),
        ("/error", "status 500"),
        ("/redirect", "status 302"),
        ("/short", "cut short"),
    ],
)
def test_a_bad_reply_is_a_failure_and_is_not_retried(project, server, path, cause):
    told = decided(project, post(server, path))
    assert told.verdict is None
    assert cause in told.user_message
    assert [request[0] for request in server.requests] == [path]
    assert decided(project, post(server, path, onFailure="block")).verdict == "deny"


def test_a_timeout_and_no_connection_are_failures(project, server):
    slow = post(server, "/slow", timeout=0.05, onFailure="block")
    assert "timed out after 0.05 s" in decided(project, slow).reason
    assert decided(project, slow, on=event("Stop")).verdict is None
    with ThreadingHTTPServer(("127.0.0.1", 0), Service, bind_and_activate=False) as deaf:
        deaf.server_bind()
        url = f"http://127.0.0.1:{deaf.server_port}/secret"
        refused = decided(project, {"type": "http", "url": url, "onFailure": "block"})
    assert refused.verdict == "deny"
    assert "secret" not in refused.reason


def test_a_reply_past_the_limit_refuses(project, server, monkeypatch):
    assert "nested too deeply" in decided(project, post(server, "/deep")).reason
    monkeypatch.setattr(http, "SCRIPT_OUTPUT_BYTES", 10)
    assert "hit a limit" in decided(project, post(server, "/deny")).reason
    assert decided(project, post(server, "/deny", onFailure="continue")).verdict is None


def test_a_fault_in_hookport_itself_refuses(project, server, monkeypatch):
    monkeypatch.setattr(http, "read", None)
    assert "raised TypeError" in decided(project, post(server, "/deny")).reason


def test_headers_get_only_the_variables_that_are_allowed(project, server, monkeypatch):
    monkeypatch.setenv("A", "a\r\nX-Other: 1")
    monkeypatch.setenv("C", "c")
    handler = post(server, "/empty", headers={"X-Key": "$A|${B}|$C"}, allowedEnvVars=["A", "B"])
    decided(project, handler, env={"B": "b"})
    decided(project, handler, env={"B": "b"}, httpHookAllowedEnvVars=["B", "C"])
    assert [headers["X-Key"] for _, headers, _ in server.requests] == ["aX-Other: 1|b|", "|b|"]


def test_the_same_url_is_asked_once_with_the_last_headers(project, server):
    first, last = (post(server, "/deny", headers={"X-Key": text}) for text in ("first", "last"))
    other = post(server, "/empty", **{"if": "Bash(git *)"})
    assert decided(project, first, last | {"async": True}, other) == deny("no")
    assert [headers["X-Key"] for _, headers, _ in server.requests] == ["last"]


def test_a_url_that_is_not_allowed_is_not_called(project, server):
    guard = post(server, "/empty", onFailure="block")
    refused = decided(project, guard, allowedHttpHookUrls=[f"{server.url}/e?pty"])
    assert refused.verdict == "deny"
    assert "allowedHttpHookUrls" in refused.user_message
    assert server.requests == []
    assert decided(project, guard, allowedHttpHookUrls=[f"{server.url}/*"]) == Decision()


def test_a_users_list_does_not_turn_off_a_managed_hook(project, server, tmp_path):
    write(tmp_path / "managed/managed-settings.json", settings("PreToolUse", post(server, "/deny")))
    write(project / ".claude/settings.json", {"allowedHttpHookUrls": []})
    assert config.load(project=project).decide(bash("ls")) == deny("no")


def test_session_start_takes_no_http_hook(project, server):
    told = decided(project, post(server, "/deny"), on=event("SessionStart"))
    assert "takes no http hooks" in told.user_message
    assert server.requests == []


def test_only_a_web_address_is_valid(project):
    told = decided(project, {"type": "http", "url": f"file://{project}/s.json"})
    assert "make it a URL that starts with http://" in told.user_message


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost", "%6cocalhost"])
def test_a_local_guard_is_called_directly_even_with_a_proxy(project, server, proxy, name):
    guard = {"type": "http", "url": f"http://me:secret@{name}:{server.server_port}/deny"}
    assert decided(project, guard) == deny("no")
    assert (len(server.requests), proxy.requests) == (1, [])


def test_any_other_goes_by_the_proxy_unless_it_is_exempt(project, server, proxy, monkeypatch):
    monkeypatch.setattr(http, "is_loopback", lambda host: False)
    assert decided(project, post(server, "/deny")) == deny("no")
    assert "status 302" in decided(project, post(server, "/redirect")).user_message
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert decided(project, post(server, "/empty")) == Decision()
    assert [path for path, *_ in proxy.requests] == [f"{server.url}/deny", f"{server.url}/redirect"]
    assert [path for path, *_ in server.requests] == ["/empty"]


@pytest.mark.parametrize("refused", ["localhost", "127.0.0.1"], ids=["name", "its address"])
def test_a_server_that_is_off_limits_is_not_called(project, server, monkeypatch, refused):
    # The test's own server plays the part, so that no fault here can reach a real such address.
    monkeypatch.setattr(http, "is_off_limits", lambda host: host == refused)
    guard = {"type": "http", "url": f"http://localhost:{server.server_port}/empty"}
    told = decided(project, guard)
    assert told.verdict is None
    assert f"{refused} is a link-local" in told.user_message
    assert decided(project, guard | {"onFailure": "block"}).verdict == "deny"
    assert server.requests == []


# These go only to the two functions that read a text, and never to code that connects.
KINDS = {
    "loopback": "127.0.0.1 127.9.9.9 127.1 ::1 ::ffff:127.0.0.1 localhost LOCALHOST. a.localhost",
    "off limits": """
        169.254.0.1 169.254.169.254 169.254.0.1. 2851995649 0xa9.0xfe.0.1 ::ffff:169.254.0.1
        64:ff9b::a9fe:1 fe80::1 febf::1%eth0 0.0.0.0 0 :: 240.0.0.1 100.100.100.200 fd00:ec2::254
        Metadata.Google.Internal.
    """,
    "ordinary": """
        10.0.0.1 192.168.1.1 100.64.0.1 169.255.0.1 fd12::1 2001:db8::1 ::ffff:10.0.0.1
        64:ff9b::a00:1 hooks.example localhost.example notlocalhost 127.0.0.1.example
    """,
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_kinds_of_address(kind):
    expected = (kind == "loopback", kind == "off limits")
    found = {
        host: (http.is_loopback(host), http.is_off_limits(host)) for host in KINDS[kind].split()
    }
    assert found == dict.fromkeys(found, expected)
