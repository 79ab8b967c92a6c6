"""Files that are followed as they change, each keeping its last good content."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

from hookport.config.json_file import ConfigError, parse
from hookport.policy.watching import WatchedFile

T = TypeVar("T")


class Layer(Generic[T]):
    """`value` is what `read` made of the last good document; None if there is no file."""

    def __init__(self, path: Path, read: Callable[[dict[str, Any], T | None], T]) -> None:
        self.value: T | None = None
        self.error: ConfigError | None = None
        self._file = WatchedFile(str(path))
        self._read = read
        self._take()

    def refresh(self) -> bool:
        changed = self._file.changed()
        if changed:
            self._take()
        return changed

    def _take(self) -> None:
        self.error = None
        if self._file.content is None:
            self.value = None
            return
        try:
            self.value = self._read(parse(self._file.path, self._file.content), self.value)
        except ConfigError as error:
            self.error = error


class Layers:
    """The layers in use. One that a whole pass did not ask for is dropped."""

    def __init__(self) -> None:
        self._known: dict[object, Layer[Any]] = {}
        self._earlier: dict[object, Layer[Any]] = {}

    def refresh(self) -> bool:
        changes = [layer.refresh() for layer in self._known.values()]
        return any(changes)

    def start_pass(self) -> None:
        self._earlier, self._known = self._known, {}

    def get(
        self, key: object, path: Path, read: Callable[[dict[str, Any], T | None], T]
    ) -> T | None:
        layer = self._known.get(key) or self._earlier.get(key) or Layer(path, read)
        self._known[key] = layer
        return layer.value

    def broken(self) -> list[Layer[Any]]:
        return [layer for layer in self._known.values() if layer.error]
