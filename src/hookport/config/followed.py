"""Files that are followed as they change, each keeping its last good content."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

from hookport.config.file_format import Source
from hookport.config.hook_file import HookFile
from hookport.config.json_file import ModelT, parse, validate
from hookport.config.problem import ConfigError, Problem
from hookport.policy.watching import WatchedFile
from hookport.protocol.host import Dialect

T = TypeVar("T")


class FollowedFile(Generic[T]):
    """`value` is what `read` made of the last good content, or None if there is no file.

    `read` is given the file's content and the value before, and may raise ConfigError.
    """

    def __init__(self, path: Path, read: Callable[[bytes | OSError, T | None], T]) -> None:
        self.value: T | None = None
        self.error: ConfigError | None = None
        self._file = WatchedFile(str(path))
        self._read = read
        self._take_content()

    def refresh(self) -> bool:
        """Look at the file again, and say whether it changed."""
        changed = self._file.changed()
        if changed:
            self._take_content()
        return changed

    def _take_content(self) -> None:
        self.error = None
        if self._file.content is None:
            self.value = None
            return
        try:
            self.value = self._read(self._file.content, self.value)
        except ConfigError as error:
            self.error = error


class FileReader:
    """Reads the files of one configuration, and follows those that its last pass asked for."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []  # what this pass found wrong outside any hooks file
        self._files: dict[object, FollowedFile[Any]] = {}
        self._earlier: dict[object, FollowedFile[Any]] = {}

    def refresh(self) -> bool:
        """Look at every file again, and say whether any changed."""
        changes = [file.refresh() for file in self._files.values()]
        return any(changes)

    def start_pass(self) -> None:
        """Begin reading the configuration anew."""
        self._earlier, self._files = self._files, {}
        self.problems = []

    def hook_file(self, source: Source, dialect: Dialect) -> HookFile | None:
        """The hooks in a file, or None if it is absent or has never parsed."""

        def read(content: bytes | OSError, earlier: HookFile | None) -> HookFile:
            document = parse(str(source.path), content, source.format.comments)
            file = HookFile(source, dialect).read(document)
            if earlier:
                file.keep_last_good(earlier)
            return file

        return self._follow(source, source.path, read)

    def validated(self, path: Path, model: type[ModelT]) -> ModelT | None:
        """Any other JSON file as a model, or None if it is absent or has never been valid."""

        def read(content: bytes | OSError, _: ModelT | None) -> ModelT:
            return validate(model, parse(str(path), content), str(path), "$")

        return self._follow(path, path, read)

    def errors(self) -> list[ConfigError]:
        """What is wrong with each file that cannot be used as it is now."""
        return [file.error for file in self._files.values() if file.error]

    def never_read(self) -> list[ConfigError]:
        """The errors of those files that have no last good content either."""
        return [file.error for file in self._files.values() if file.error and file.value is None]

    def _follow(
        self, key: object, path: Path, read: Callable[[bytes | OSError, T | None], T]
    ) -> T | None:
        file = self._files.get(key) or self._earlier.get(key) or FollowedFile(path, read)
        self._files[key] = file
        return file.value
