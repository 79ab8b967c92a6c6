"""The file formats. Keys that hookport does not use, such as `id`, are allowed."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


class _Model(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, alias_generator=to_camel, defer_build=True)


class Handler(_Model):
    type: str
    when: str | None = Field(None, alias="if")
    timeout: float | None = Field(None, gt=0)
    on_failure: Literal["continue", "block"] | None = None


class CommandHandler(Handler):
    command: str
    args: list[str] | None = None
    shell: Literal["bash", "powershell"] | None = None
    background: bool = Field(False, alias="async")
    async_rewake: bool = False
    rewake_message: str | None = None

    @property
    def words(self) -> list[str]:
        return [self.command, *(self.args or ())]


class Group(_Model):
    matcher: str | None = None
    hooks: list[Any]


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Settings(_Model):
    """The keys of a settings file that bear on hooks, besides `hooks` itself."""

    env: dict[str, Annotated[str | int | float | bool, AfterValidator(_as_text)]] = {}
    disable_all_hooks: bool | None = None
    allow_managed_hooks_only: bool = False
    enabled_plugins: dict[str, Any] = {}


class PluginInstall(_Model):
    install_path: str
    project_path: str | None = None


class InstalledPlugins(_Model):
    plugins: dict[str, list[PluginInstall] | PluginInstall] = {}


class PluginManifest(_Model):
    name: str | None = None
    hooks: str | dict[str, Any] | list[str | dict[str, Any]] | None = None
