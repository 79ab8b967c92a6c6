"""A hook that is a web service: the event is posted to it, and its reply is the answer."""

from __future__ import annotations

import json
import re
import socket
import threading
import urllib.request
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from queue import Empty, SimpleQueue
from urllib.parse import SplitResult, quote, unquote, urlsplit

from hookport.codecs.command import finished, read, trim
from hookport.errors import HookFailedError, LimitError
from hookport.limits import MIB, SCRIPT_OUTPUT_BYTES
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.host import Dialect
from hookport.protocol.table import spec_of

_VARIABLE = re.compile(r"\$(?:\{([A-Z_][A-Z0-9_]*)\}|([A-Z_][A-Z0-9_]*))")

# A project's settings can name any URL, and these lead to what only the machine itself should ask.
_LINK_LOCAL = ("169.254.0.0/16", "fe80::/10")
_RESERVED = ("0.0.0.0/8", "224.0.0.0/4", "240.0.0.0/4", "::", "64:ff9b:1::/48", "ff00::/8")
_CLOUD_METADATA = (
    *("100.100.100.200", "168.63.129.16", "192.0.0.192"),
    *("fd00:ec2::254", "fd20:ce::254", "fd00:c1::a9fe:a9fe", "fd00:a9fe:a9fe::1"),
)
_CLOUD_METADATA_NAMES = ("metadata.google.internal", "metadata.goog", "instance-data.ec2.internal")
_OFF_LIMITS = [ip_network(text) for text in (*_LINK_LOCAL, *_RESERVED, *_CLOUD_METADATA)]
# An address in one of these stands for the IPv4 address in its last four bytes.
_HOLDS_IPV4 = [ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96")]


class Request:
    """Posts `body` to `url` at once, and gives the server that many `seconds` to reply."""

    def __init__(self, url: str, headers: Mapping[str, str], body: bytes, seconds: float) -> None:
        self._seconds = seconds
        self._outcome: SimpleQueue[str | Exception] = SimpleQueue()

        def post() -> None:
            try:
                # The socket waits a little longer than `wait`, which words the timeout.
                self._outcome.put(_post(url, headers, body, seconds + 1))
            except Exception as error:
                self._outcome.put(error)

        # A socket's timeout is for each read, so only a thread can limit the whole request.
        threading.Thread(target=post, daemon=True).start()

    def cancel(self) -> None:
        """End the wait. Safe from any thread."""
        self._outcome.put(HookFailedError("was cancelled"))

    def wait(self) -> str:
        """The body of a successful reply. Raises `HookFailedError` or `LimitError` without one."""
        try:
            outcome = self._outcome.get(timeout=self._seconds)
        except Empty:
            raise HookFailedError(f"timed out after {self._seconds:g} s") from None
        if isinstance(outcome, str):
            return outcome
        if isinstance(outcome, HookFailedError | LimitError):
            raise outcome
        if isinstance(outcome, OSError | ValueError | HTTPException):
            raise HookFailedError("failed", str(outcome) or type(outcome).__name__)
        raise outcome


def header_value(text: str, variables: Mapping[str, str]) -> str:
    """The text on one line, with `$NAME` and `${NAME}` filled in.

    A name that is not in `variables` stands for nothing. As in Claude Code, one in lower case is
    plain text.
    """
    filled_in = _VARIABLE.sub(lambda found: variables.get(found[1] or found[2], ""), text)
    return re.sub(r"[\r\n\0]", "", filled_in)


def read_reply(event: Event, body: str, dialect: Dialect) -> Decision:
    """A reply is read as a script's stdout is, except that plain text is a failure."""
    if not body:
        return Decision()
    try:
        answer = json.loads(body)
    except RecursionError:
        raise LimitError("its reply is nested too deeply") from None
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise HookFailedError("failed", "the reply is not a JSON object")
    if spec_of(event).style == "exit":
        # A script answers this event with a path on stdout, and a server with it in JSON.
        own = answer.get("hookSpecificOutput")
        path = own.get("worktreePath") if isinstance(own, dict) else None
        if not isinstance(path, str):
            raise HookFailedError("failed", "the reply has no hookSpecificOutput.worktreePath")
        return Decision(worktree_path=path)
    reading = read(event, finished(0, body, ""), dialect)
    if reading.limit:
        raise reading.limit
    if reading.failed:
        raise HookFailedError("failed", "; ".join(reading.decision.problems))
    return reading.decision


def is_loopback(host: str) -> bool:
    """Whether a name or an address stands for this machine. Nothing is looked up."""
    if address := _address_in(host):
        return address.is_loopback
    return host.lower().rstrip(".").rpartition(".")[2] == "localhost"


def is_off_limits(host: str) -> bool:
    """Whether a name or an address is link-local, reserved or a cloud's metadata service.

    Nothing is looked up.
    """
    if address := _address_in(host):
        return any(address in network for network in _OFF_LIMITS)
    return host.lower().rstrip(".") in _CLOUD_METADATA_NAMES


def _address_in(host: str) -> IPv4Address | IPv6Address | None:
    """The address that the text spells, or None for a name."""
    with suppress(OSError):
        # Like a resolver, this also reads forms such as `127.1` and `0x7f000001`.
        return IPv4Address(socket.inet_aton(host.rstrip(".")))
    try:
        address = ip_address(host)
    except ValueError:
        return None
    if any(address in network for network in _HOLDS_IPV4):
        return IPv4Address(address.packed[-4:])
    return address


def _refuse_if_off_limits(host: str) -> None:
    if is_off_limits(host):
        why = f"{host} is a link-local, cloud metadata or reserved address"
        raise HookFailedError("was not called", f"{why}; for a local server, use 127.0.0.1")


def _post(address: str, given: Mapping[str, str], body: bytes, seconds: float) -> str:
    url = urlsplit(re.sub(r"[^!-~]", lambda found: quote(found[0]), address))
    headers = {"Content-Type": "application/json", "User-Agent": "hookport"}
    headers |= {name.title(): value for name, value in given.items()}
    if url.username is not None:
        login = f"{url.username}:{url.password or ''}".encode()
        headers["Authorization"] = f"Basic {b64encode(login).decode()}"
    url = url._replace(netloc=unquote(url.netloc.rpartition("@")[2]))
    _refuse_if_off_limits(url.hostname or "")
    send = _send_by_proxy if _goes_by_proxy(url) else _send_directly
    with send(url, headers, body, seconds) as reply:
        if not 200 <= reply.status < 300:
            raise HookFailedError("failed", f"the server answered with status {reply.status}")
        content = reply.read(SCRIPT_OUTPUT_BYTES + 1)
        if len(content) > SCRIPT_OUTPUT_BYTES:
            raise LimitError(f"its reply is over {SCRIPT_OUTPUT_BYTES // MIB} MiB")
        if reply.length:
            raise HookFailedError("failed", "the reply was cut short")
    return trim(content.decode(errors="replace"))


def _goes_by_proxy(url: SplitResult) -> bool:
    # To a proxy, loopback is the proxy's own machine, so the event would never reach the guard.
    if is_loopback(url.hostname or ""):
        return False
    return url.scheme in urllib.request.getproxies() and not urllib.request.proxy_bypass(url.netloc)


def _send_by_proxy(
    url: SplitResult, headers: dict[str, str], body: bytes, seconds: float
) -> HTTPResponse:
    # The usual opener would follow a redirect, and take the headers to another server.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.UnknownHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    request = urllib.request.Request(url.geturl(), body, headers)
    reply: HTTPResponse = opener.open(request, timeout=seconds)
    return reply


@contextmanager
def _send_directly(
    url: SplitResult, headers: dict[str, str], body: bytes, seconds: float
) -> Iterator[HTTPResponse]:
    connect_to = _CheckedTlsConnection if url.scheme == "https" else _CheckedConnection
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    with closing(connect_to(url.netloc, timeout=seconds)) as connection:
        connection.request("POST", target, body, headers)
        with connection.getresponse() as reply:
            yield reply


class _CheckedConnection(HTTPConnection):
    """Connects to the very addresses that it has checked, since a second look-up could differ."""

    def connect(self) -> None:
        found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        addresses = [str(place[0]) for *_, place in found]
        for address in addresses:
            _refuse_if_off_limits(address)
        for address in addresses[:-1]:
            with suppress(OSError):
                self.sock = socket.create_connection((address, self.port), self.timeout)
                return
        self.sock = socket.create_connection((addresses[-1], self.port), self.timeout)


class _CheckedTlsConnection(HTTPSConnection, _CheckedConnection):
    """The same, with TLS on top."""
