"""A hook that is a web service: the event is posted to it, and its reply is the answer."""

from __future__ import annotations

import json
import os
import re
import threading
from base64 import b64encode
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import quote, urlsplit

from hookport.codecs.command import finished, read, trim
from hookport.codecs.payload import to_command_input
from hookport.errors import HookportError, LimitError
from hookport.limits import MIB, SCRIPT_OUTPUT_BYTES
from hookport.policy.call import Call
from hookport.policy.failure import crash, failure
from hookport.policy.rule import Rule
from hookport.policy.threads import Task
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.fit import with_problem
from hookport.protocol.table import EventSpec

_VARIABLE = re.compile(r"\$(?:\{([A-Z_][A-Z0-9_]*)\}|([A-Z_][A-Z0-9_]*))")


class HttpRule(Rule):
    """Posts each event to `url`.

    In a value of `headers`, `$NAME` and `${NAME}` stand for a variable of `env` or of this
    process, if it is one of `allowed_variables`. Any other stands for nothing. As in Claude Code,
    a name in lower case is plain text.
    """

    waits = True
    fails_as_in_host = True

    def __init__(
        self,
        spec: EventSpec,
        url: str,
        place: str,
        *,
        headers: Mapping[str, str],
        allowed_variables: Collection[str],
        env: Mapping[str, str],
        plugin_root: os.PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        # The URL is left out of the name, which a model may read, since it often holds a secret.
        super().__init__(spec, "the http hook", place, **options)
        self.url = url
        self.identity = ("http", url, self.when, str(plugin_root))
        self._headers = headers
        self._allowed_variables = allowed_variables
        self._env = env

    def answer(self, event: Event, call: Call) -> Decision:
        seconds = self.timeout or self.spec.timeout
        ended = threading.Event()
        answers: list[Decision] = []

        def ask() -> None:
            answers.append(self._ask(event, seconds))
            ended.set()

        # A socket's timeout is for each read, so only a thread can limit the whole request.
        call.on_cancel.append(ended.set)
        if not call.cancelled:
            Task(ask)
            ended.wait(seconds)
        call.on_cancel.remove(ended.set)
        if answers:
            return answers[0]
        return self._failed("was cancelled" if call.cancelled else f"timed out after {seconds:g} s")

    def _ask(self, event: Event, seconds: float) -> Decision:
        """A server's failure does what it does in the host. hookport's own may hide a refusal."""
        from http.client import HTTPException  # slow to import, like urllib below

        try:
            return self._read(event, self._post(event, seconds))
        except LimitError as error:
            cause = f"{self.name} at {self.place} hit a limit: {error}"
            return failure(self.blocks_if_cut_short, cause)
        except (OSError, ValueError, HTTPException) as error:
            return self._failed("failed", str(error) or type(error).__name__)
        except Exception as error:
            return crash(self.blocks_if_cut_short, self.name, error, self.place)

    def _post(self, event: Event, seconds: float) -> str:
        """The body of a successful reply."""
        import urllib.request as web  # slow to import, and most configurations never need it

        # The usual opener would follow a redirect, and take the headers to another server.
        opener = web.OpenerDirector()
        for handler in (web.ProxyHandler, web.UnknownHandler, web.HTTPHandler, web.HTTPSHandler):
            opener.add_handler(handler())
        headers = {name: self._filled_in(value) for name, value in self._headers.items()}
        url = urlsplit(re.sub(r"[^!-~]", lambda found: quote(found[0]), self.url))
        if url.username is not None:  # urllib would take the login for a part of the host's name.
            login = f"{url.username}:{url.password or ''}".encode()
            headers["Authorization"] = f"Basic {b64encode(login).decode()}"
        request = web.Request(
            url._replace(netloc=url.netloc.rpartition("@")[2]).geturl(),
            to_command_input(event, event).removesuffix("\n").encode(),
            {"Content-Type": "application/json", **headers},
        )
        # The socket waits a little longer than `answer`, which words the timeout.
        with opener.open(request, timeout=seconds + 1) as reply:
            if not 200 <= reply.status < 300:
                raise HookportError(f"the server answered with status {reply.status}")
            body: bytes = reply.read(SCRIPT_OUTPUT_BYTES + 1)
            if len(body) > SCRIPT_OUTPUT_BYTES:
                raise LimitError(f"its reply is over {SCRIPT_OUTPUT_BYTES // MIB} MiB")
            if reply.length:
                raise HookportError("the reply was cut short")
        return trim(body.decode(errors="replace"))

    def _filled_in(self, value: str) -> str:
        def variable(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            if name not in self._allowed_variables:
                return ""
            return self._env.get(name, os.environ.get(name, ""))

        return re.sub(r"[\r\n\0]", "", _VARIABLE.sub(variable, value))

    def _read(self, event: Event, body: str) -> Decision:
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
            raise HookportError("the reply is not a JSON object")
        if self.spec.style == "exit":
            # A script answers this event with a path on stdout, and a server with it in JSON.
            own = answer.get("hookSpecificOutput")
            path = own.get("worktreePath") if isinstance(own, dict) else None
            if not isinstance(path, str):
                raise HookportError("the reply has no hookSpecificOutput.worktreePath")
            return Decision(worktree_path=path)
        reading = read(event, finished(0, body, ""), self.dialect)
        if reading.limit:
            raise reading.limit
        decision = reading.decision
        if not decision.problems:
            return decision
        broken = self._failed("failed", "; ".join(decision.problems))
        if reading.failed:
            return broken
        return with_problem(decision.replace(problems=()), broken.problems[0])

    def _failed(self, cause: str, detail: str = "") -> Decision:
        return failure(self.blocks_on_failure, f"{self.name} at {self.place} {cause}", detail)
