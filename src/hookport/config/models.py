"""The parts of a hook file. Keys that hookport does not use, such as `id`, are allowed."""

from __future__ import annotations

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    """A piece of JSON with camelCase keys, whose values are never converted."""

    model_config = ConfigDict(strict=True, frozen=True, alias_generator=to_camel, defer_build=True)


class Handler(Model):
    """What every type of hook has."""

    type: str
    when: str | None = Field(None, alias="if")
    timeout: float | None = Field(None, gt=0)
    on_failure: Literal["continue", "block"] | None = None


class CommandHandler(Handler):
    """A hook that runs a shell line, or a program with `args`."""

    command: str
    args: list[str] | None = None
    shell: Literal["bash", "powershell"] | None = None
    background: bool = Field(False, alias="async")
    async_rewake: bool = False
    rewake_message: str | None = None

    @property
    def words(self) -> list[str]:
        """The command and its arguments."""
        return [self.command, *(self.args or ())]


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("a URL that starts with http:// or https://")
    return url


class HttpHandler(Handler):
    """A hook that posts the event to a URL."""

    url: Annotated[str, AfterValidator(_web_address)]
    headers: dict[str, str] = {}
    allowed_env_vars: list[str] = []


# Each type of handler, with its model and the text keys that it needs.
HANDLER_TYPES: dict[str, tuple[type[Handler], tuple[str, ...]]] = {
    "command": (CommandHandler, ()),
    "http": (HttpHandler, ("url",)),
    "prompt": (Handler, ("prompt",)),
    "agent": (Handler, ("prompt",)),
    "mcp_tool": (Handler, ("server", "tool")),
}


class Group(Model):
    """The handlers that share a matcher."""

    matcher: str | None = None
    hooks: list[Any]


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Settings(Model):
    """The keys of a settings file that bear on hooks, besides `hooks` itself."""

    env: dict[str, Annotated[str | int | float | bool, AfterValidator(_as_text)]] = {}
    disable_all_hooks: bool | None = None
    enabled_plugins: dict[str, Any] = {}
    allowed_http_hook_urls: list[str] | None = None
    http_hook_allowed_env_vars: list[str] | None = None
