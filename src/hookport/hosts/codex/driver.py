"""Start Codex CLI for a test."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from hookport.errors import HookportError
from hookport.testing.driver import Argument, Driver, find_installed
from hookport.testing.model import Request, ScriptedModel, ToolCall, Turn, parts_of


class ResponsesModel(ScriptedModel):
    """Speaks OpenAI's Responses format.

    The arguments of a free-form tool (`apply_patch`, `exec`) are a string. A tool in a namespace
    is written `mcp__server.tool`.
    """

    def offers_tools(self, request: Request) -> bool:
        """Every request takes a turn, because some models get their tools among the input."""
        return True

    def respond(self, path: str, request: Request) -> Iterator[dict[str, Any]]:
        """The events of one response."""
        serial, reply = self.reply_to(request)
        response = {"id": f"resp_{serial}"}
        yield {"type": "response.created", "response": response}
        for index, part in enumerate(parts_of(reply)):
            yield {"type": "response.output_item.done", "item": _item(part, f"{serial}_{index}")}
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        yield {"type": "response.completed", "response": {**response, "usage": usage}}


def _item(part: str | ToolCall, number: str) -> dict[str, Any]:
    if isinstance(part, str):
        content = [{"type": "output_text", "text": part}]
        return {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
    tool, arguments = part
    namespace, _, name = tool.rpartition(".")
    call = {"call_id": f"call_{number}", "name": name, "namespace": namespace or None}
    if isinstance(arguments, str):
        return {**call, "type": "custom_tool_call", "input": arguments}
    return {**call, "type": "function_call", "arguments": json.dumps(arguments)}


class Codex(Driver):
    """The real Codex CLI, offline. As for a user, no hook runs until it is reviewed: see `trust`.

    Args:
        turns: What the model answers, in order; see `ScriptedModel`.
        modules: A `node_modules` folder that holds `@openai/codex`.
        project: The name of the throw-away project's folder.
    """

    name = "codex"
    model_class = ResponsesModel

    def __init__(self, turns: Iterable[Turn], modules: Argument, project: str = "project") -> None:
        self.binary = find_installed(modules, "@openai/codex-*/vendor/*/bin/codex")
        super().__init__(turns, project)
        self.env |= {"CODEX_HOME": str(self.home / ".codex"), "MOCK_API_KEY": "not-a-key"}
        self.config: dict[str, Any] = {}
        provider = {
            "base_url": f"{self.model.url}/v1",
            "env_key": "MOCK_API_KEY",
            "name": "mock",
            "wire_api": "responses",
        }
        self.configure(
            analytics={"enabled": False},
            check_for_update_on_startup=False,
            features={"apps": False, "daemon_auto_start": False, "plugins": False},
            model="gpt-5.5",  # The other models call their tools from JavaScript.
            model_provider="mock",
            model_providers={"mock": provider},
            projects={str(self.project): {"trust_level": "trusted"}},
            sandbox_mode="workspace-write",
            # A run that is killed would otherwise leave an empty .git in /tmp.
            sandbox_workspace_write={"exclude_slash_tmp": True},
        )

    def configure(self, **settings: object) -> None:
        """Set top-level keys of the throw-away `config.toml`."""
        self.config |= settings
        lines = [f"{key} = {_toml(value)}\n" for key, value in self.config.items()]
        self.write(self.home / ".codex/config.toml", "".join(lines))

    def hooks(self) -> dict[str, Any]:
        """Codex's own report: `hooks`, each with its `trustStatus`, `warnings` and `errors`."""
        with self._app_server() as server:
            listed = server.request("hooks/list", cwds=[str(self.project)])
        report: dict[str, Any] = listed["data"][0]
        return report

    def trust(self) -> None:
        """Accept every hook that is there now, in the throw-away home, as a review does."""
        hooks = self.hooks()["hooks"]
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
        self.configure(hooks={**self.config.get("hooks", {}), "state": state})

    def run(self, prompt: str, *flags: Argument) -> subprocess.CompletedProcess[str]:
        """Send one prompt to `codex exec`, which prints none of a hook's messages."""
        return self.execute(self.binary, "exec", "--skip-git-repo-check", *flags, prompt)

    def converse(self, prompts: Iterable[str]) -> str:
        """Send several prompts in one session, declining every approval. "/compact" compacts.

        Returns the JSON messages from which Codex's interfaces draw what the user sees.
        """
        with self._app_server() as server:
            thread = server.request("thread/start", cwd=str(self.project))["thread"]["id"]
            for prompt in prompts:
                if prompt == "/compact":
                    server.request("thread/compact/start", threadId=thread)
                else:
                    text = {"type": "text", "text": prompt}
                    server.request("turn/start", threadId=thread, input=[text])
                server.wait_for_turn(thread)
        return server.printed

    @contextmanager
    def _app_server(self) -> Iterator[_AppServer]:
        with self.start(self.binary, "app-server") as process:
            server = _AppServer(process)
            server.request("initialize", clientInfo={"name": "hookport", "version": "0"})
            server.send({"method": "initialized"})
            yield server
            process.communicate()


class _AppServer:
    """A JSON-RPC client of `codex app-server`, with one request in flight at a time."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.printed = ""

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def request(self, method: str, **params: object) -> Any:
        self.send({"id": method, "method": method, "params": params})
        reply = next(message for message in self._messages() if message.get("id") == method)
        if "error" in reply:
            raise HookportError(f"Codex refused {method}: {reply['error']}")
        return reply["result"]

    def wait_for_turn(self, thread: str) -> None:
        for message in self._messages():
            if message.get("method") == "turn/completed":
                if message["params"]["threadId"] == thread:
                    return
            elif "method" in message and "id" in message:
                self.send({"id": message["id"], "result": {"decision": "decline"}})

    def _messages(self) -> Iterator[dict[str, Any]]:
        assert self.process.stdout and self.process.stderr
        for line in self.process.stdout:
            self.printed += line
            yield json.loads(line)
        raise HookportError(f"Codex ended early: {self.process.stderr.read()}")


def _toml(value: object) -> str:
    """A value on one line. TOML writes strings, numbers and booleans as JSON does."""
    if isinstance(value, dict):
        pairs = [f"{_toml(key)} = {_toml(item)}" for key, item in value.items()]
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
