"""Programs that copy, move, pack, fetch or find files."""

from __future__ import annotations

import os

from hookport.shell.commands.arguments import Argument, Value, literal
from hookport.shell.programs.use import HERE, Use, each_used, is_recursive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hookport.shell.commands.command import Command


def _copy(command: Command) -> list[Use]:
    """`cp`, `mv` and their like: sources, then a target."""
    name, operands = command.name, command.options.operands
    targets = command.options.values("-t", "--target-directory")
    if name == "install" and command.has("-d"):
        return each_used(operands, "write")
    if name == "ln" and len(operands) == 1:
        targets = [HERE]
    sources, targets = (operands, targets) if targets else (operands[:-1], operands[-1:])
    if not sources:
        return [Use(each, access) for each in targets for access in ("read", "write")]
    recursive = name in ("mv", "ln") or is_recursive(command) or command.has("-a", "--archive")
    removes = name == "mv" or command.has("--remove-source-files")
    uses = each_used(sources, "delete" if removes else "read", recursive)
    for use in uses:
        use.moves = removes
        use.skips = [each.text for each in command.options.values("--exclude")]
    for target in targets:
        written = Use(target, "write", recursive and name != "ln")
        written.copied = sources
        uses.append(written)
        if any(flag.startswith("--del") for flag in command.flags):
            uses.append(Use(target, "delete", True, names=["*"]))
    if name in ("rsync", "scp"):
        return [use for use in uses if ":" not in use.argument.text.partition("/")[0]]
    return uses


def _change_attributes(command: Command) -> list[Use]:
    # A mode such as `-x` looks like an option, and then no operand is the mode.
    has_mode_flag = command.name == "chmod" and command.has("-r", "-w", "-x")
    operands = command.options.operands
    files = operands if has_mode_flag or command.has("--reference") else operands[1:]
    return each_used(files, "write", command.has("-R", "--recursive"))


def _compress(command: Command) -> list[Use]:
    keeps = command.has("-c", "-k", "-l", "-t", "--stdout", "--keep")
    return each_used(command.options.operands, "read" if keeps else "write", is_recursive(command))


def _input_and_output(command: Command) -> list[Use]:
    operands = command.options.operands
    return each_used(operands[:1], "read") + each_used(operands[1:], "write")


def _dd(command: Command) -> list[Use]:
    return [
        Use(argument.without(prefix), access)
        for argument in command.options.operands
        for prefix, access in (("if=", "read"), ("of=", "write"))
        if argument.text.startswith(prefix)
    ]


def _curl(command: Command) -> list[Use]:
    data = ("-d", "-F", "--data", "--data-binary", "--data-urlencode", "--form", "--json", "-H")
    uses = []
    for value in command.options.values(*data):
        before, sign, _ = value.text.partition("<" if "=<" in value.text else "@")
        if sign and (not before or before.endswith("=")):
            uses.append(Use(value.without(before + sign), "read"))
    urls = [each for each in command.options.operands if each.text.startswith("file://")]
    if command.has("-O", "--remote-name"):
        uses += _downloads(command)
    return uses + each_used([url.without("file://") for url in urls], "read")


def _wget(command: Command) -> list[Use]:
    has_target = command.has("-O", "-P", "--output-document", "--directory-prefix", "--spider")
    return [] if has_target else _downloads(command)


def _downloads(command: Command) -> list[Use]:
    """The files that are named after the last part of each address."""
    names = [each.text.rpartition("/")[2] for each in command.options.operands]
    return [Use(Argument(name, None) if "$" in name else literal(name), "write") for name in names]


def _tar(command: Command) -> list[Use]:
    operands, archives = command.options.operands, command.options.values("-f", "--file")
    letters = "".join(flag[1] for flag in command.flags if len(flag) == 2)
    if operands and operands[0] is command.arguments[1]:  # As in `tar czf`, with no dash.
        letters, operands = letters + operands[0].text, operands[1:]
        if "f" in letters and not archives:
            archives, operands = operands[:1], operands[1:]
    folders = command.options.values("-C", "--directory")
    members = [_under(folder, member) for folder in folders for member in operands] or operands
    if "x" in letters or command.has("--extract"):
        return each_used(archives, "read") + each_used(members or folders or [HERE], "write", True)
    if "t" in letters or command.has("--list"):
        return each_used(archives, "read")
    access = "delete" if command.has("--remove-files") else "read"
    skips = [each.text for each in command.options.values("--exclude")]
    return each_used(archives, "write") + [Use(each, access, True, skips=skips) for each in members]


def _under(folder: Argument, member: Argument) -> Argument:
    path = os.path.join(folder.text, member.text)
    return Argument(path, (Value(path),) if folder.is_known and member.is_known else None)


def _zip(command: Command) -> list[Use]:
    texts = [argument.text for argument in command.arguments]
    excluded = command.arguments[texts.index("-x") + 1 :] if "-x" in texts else []
    if any(each.text.startswith("-") for each in excluded):
        excluded = []  # An option ends the list, and files may follow it.
    operands = [each for each in command.options.operands if each not in excluded]
    # Without a wildcard, zip leaves out one path, and not each file of that name.
    skips = [each.text for each in excluded if each.text.startswith("*")]
    packed = [Use(each, "read", is_recursive(command), skips=skips) for each in operands[1:]]
    return each_used(operands[:1], "write") + packed


def _unzip(command: Command) -> list[Use]:
    archive = each_used(command.options.operands[:1], "read")
    if command.has("-l", "-p", "-t", "-v"):
        return archive
    return archive + each_used(command.options.values("-d") or [HERE], "write", True)


def _patch(command: Command) -> list[Use]:
    """With no file named, a patch may change any file below the current folder."""
    operands = command.options.operands
    changed = each_used(operands[:1] or [HERE], "write", recursive=not operands)
    return changed + each_used(operands[1:], "read")


def _find(command: Command) -> list[Use]:
    from hookport.shell.commands.outputs import found_by

    outputs = [
        following
        for argument, following in zip(command.arguments, command.arguments[1:], strict=False)
        if argument.text in ("-fprint", "-fprint0", "-fprintf", "-fls")
    ]
    uses = each_used(outputs, "write")
    texts = [argument.text for argument in command.arguments]
    if texts[2:] == ["-delete"] and texts[1] != ".":
        return [Use(command.arguments[1], "delete", True)]
    if command.has("-delete"):
        uses.append(Use(Argument(texts[1], found_by(command)), "delete"))
    return uses


USES: dict[str, Callable[[Command], list[Use]]] = {
    **dict.fromkeys(["cp", "mv", "ln", "install", "rsync", "scp"], _copy),
    **dict.fromkeys(["chmod", "chown", "chgrp"], _change_attributes),
    **dict.fromkeys(["gzip", "gunzip", "bzip2", "xz"], _compress),
    "curl": _curl,
    "dd": _dd,
    "find": _find,
    "patch": _patch,
    "tar": _tar,
    "uniq": _input_and_output,
    "unzip": _unzip,
    "wget": _wget,
    "zip": _zip,
}
