"""One argument that names a file, and what the readers of all programs share."""

from __future__ import annotations

import os

from hookport.shell.commands.arguments import Argument, literal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hookport.shell.commands.command import Command


HERE = literal(".")


class Use:
    """One argument that names a file. `touched.TouchedPath` explains the other attributes.

    `copied` are the files that are put there, and keep their names if it is a folder.
    `moves` says that it is deleted by being moved. If it `is_listing`, a folder is read, but a file
    is not opened.
    """

    def __init__(
        self,
        argument: Argument,
        access: str,
        recursive: bool = False,
        names: Sequence[str] = (),
        skips: Sequence[str] = (),
    ) -> None:
        self.argument = argument
        self.access = access
        self.recursive = recursive
        self.names = names
        self.skips = skips
        self.copied: list[Argument] = []
        self.moves = False
        self.is_listing = False


def each_used(arguments: list[Argument], access: str, recursive: bool = False) -> list[Use]:
    """The same use of each of the arguments."""
    return [Use(argument, access, recursive) for argument in arguments]


def is_recursive(command: Command) -> bool:
    """Whether the command has `-r`, `-R` or `--recursive`."""
    return command.has("-r", "-R", "--recursive")


def is_file(text: str, cwd: str | None) -> bool:
    """Whether the text names a regular file that is there now."""
    return cwd is not None and os.path.isfile(os.path.join(cwd, text))


def is_like_a_path(argument: Argument, cwd: str | None) -> bool:
    """Whether an argument is a file, or has a slash or a leading dot as a path does."""
    texts = [value.text for value in argument.values or ()] or [argument.text]
    for text in texts:
        if is_file(text, cwd):
            return True
        is_plain = "://" not in text and len(text.split()) == 1
        if is_plain and ("/" in text or text.startswith(".")):
            return True
    return False
