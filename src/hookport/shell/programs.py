"""Which arguments of common programs are files, and what the programs do to them."""

from __future__ import annotations

import os

from hookport.shell.arguments import Argument, Value, literal
from hookport.shell.touched import IGNORED
from hookport.shell.wrappers import SHELLS, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from hookport.shell.command import Command


class Use:
    """One argument that names a file. `touched.TouchedPath` explains the other attributes.

    `copied` are the files that are put there, and keep their names if it is a folder.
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


_HERE = literal(".")
_READERS = (
    "base32 base64 bat cat cksum cmp column comm cut diff expand file fold head hexdump less ls "
    "md5sum more nl od paste rev sha1sum sha256sum sha512sum shasum sort strings tac tail wc xxd "
    "zcat"
)
_WRITERS = "code ed emacs ex mkdir mkfifo nano nvim sponge tee touch truncate vi vim"
_DELETERS = "rimraf rm rmdir shred trash trash-put unlink"
# These take text or names, and open no file that an argument names.
_NO_FILES = (
    ": [ [[ alias basename cd command declare dirname du echo eval exit export expr false kill "
    "local parallel popd printf pushd pwd read readlink readonly realpath return seq set sleep "
    "stat test tr trap true type typeset unset which"
)
_ACCESS_TO_OPERANDS = {
    **dict.fromkeys(_READERS.split(), "read"),
    **dict.fromkeys(_WRITERS.split(), "write"),
    **dict.fromkeys(_DELETERS.split(), "delete"),
    **dict.fromkeys(_NO_FILES.split(), ""),
}
_OPTIONS_THAT_READ = {
    "awk": "-f --file",
    "base64": "-i",
    "curl": "-K -T --config --upload-file",
    "gh": "-F --body-file",
    "git": "-F --file",
    "grep": "-f --file",
    "jq": "-f --from-file",
    "patch": "-i --input",
    "rg": "-f --file",
    "sed": "-f --file",
    "tar": "-T --files-from",
    "wget": "-i --input-file --post-file",
    "xargs": "-a --arg-file",
}
_OPTIONS_THAT_WRITE = {
    "base64": "-o",
    "curl": "-c -D -o --cookie-jar --dump-header --output",
    "git": "--output",
    "sort": "-o --output",
    "strace": "-o --output",
    "time": "-o --output",
    "wget": "-o -O -P --directory-prefix --output-document",
}


def uses_of(command: Command) -> list[Use]:
    """The files that a command's arguments name."""
    name, options = command.name, command.options
    if command.is_wrapper and (wrapped := unwrap(name, command.arguments[1:])):
        options, uses = wrapped.options, []
    elif name in _ACCESS_TO_OPERANDS:
        access = _ACCESS_TO_OPERANDS[name]
        recursive = name in ("rimraf", "trash", "trash-put") or (
            name in ("rm", "diff") and _is_recursive(command)
        )
        uses = _each(options.operands, access, recursive) if access else []
    else:
        uses = _PROGRAMS.get(name, _guess)(command)
    uses += _each(options.values(*_OPTIONS_THAT_READ.get(name, "").split()), "read")
    uses += _each(options.values(*_OPTIONS_THAT_WRITE.get(name, "").split()), "write")
    return [use for use in uses if use.argument.text != "-"]


def _each(arguments: list[Argument], access: str, recursive: bool = False) -> list[Use]:
    return [Use(argument, access, recursive) for argument in arguments]


def _has_long(command: Command, flag: str) -> bool:
    """Whether a long option is given, perhaps cut short as GNU programs allow."""
    return any(len(given) > 2 and flag.startswith(given) for given in command.flags)


def _is_recursive(command: Command) -> bool:
    return command.has("-r", "-R") or _has_long(command, "--recursive")


def _guess(command: Command) -> list[Use]:
    """Any other program is taken to read the arguments that are files, or look like paths."""
    values = [value for _, value in command.options.flags if value]
    if command.name in ("gh", "pytest", "python", "python3"):
        values = []  # These are prose, code or names.
    arguments = [*command.options.operands, *values]
    return _each([each for each in arguments if _is_like_a_path(each, command.cwd)], "read")


def _is_like_a_path(argument: Argument, cwd: str | None) -> bool:
    texts = [value.text for value in argument.values or ()] or [argument.text]
    for text in texts:
        if cwd and os.path.isfile(os.path.join(cwd, text)):
            return True
        is_plain = "://" not in text and len(text.split()) == 1
        if is_plain and ("/" in text or text.startswith(".")):
            return True
    return False


def _script(command: Command) -> list[Use]:
    if command.has("-c", "-s") and command.name in SHELLS:
        return []
    operands = command.options.operands
    rest = [each for each in operands[1:] if _is_like_a_path(each, command.cwd)]
    return _each(operands[:1] + rest, "read")


def _after_the_script(command: Command, *script_options: str) -> list[Argument]:
    """The operands, less the first if that is the program's script or pattern."""
    operands = command.options.operands
    return operands if command.has(*script_options) else operands[1:]


def _stream_editor(command: Command) -> list[Use]:
    script_options = ("-e", "-f", "--expression", "--file")
    operands = [each for each in command.options.operands if each.text]  # As in `sed -i ''`.
    has_script = command.has(*script_options) or (command.name == "perl" and command.has("-E"))
    is_in_place = command.has("-i") or _has_long(command, "--in-place")
    return _each(operands if has_script else operands[1:], "write" if is_in_place else "read")


def _awk(command: Command) -> list[Use]:
    files = _after_the_script(command, "-f", "--file")
    files = [each for each in files if not (each.word and each.word.assigned_name)]
    is_in_place = any(value.text == "inplace" for value in command.options.values("-i"))
    return _each(files, "write" if is_in_place else "read")


def _query(command: Command) -> list[Use]:
    """`jq` and `yq`. Their `--arg` and its like take two values: a name, then text or a file."""
    arguments = command.arguments
    taken, files = set(), []
    for index, argument in enumerate(arguments):
        if argument.text in ("--arg", "--argjson", "--rawfile", "--slurpfile"):
            taken.update(arguments[index + 1 : index + 3])
        if argument.text in ("--rawfile", "--slurpfile"):
            files += arguments[index + 2 : index + 3]
    operands = [each for each in command.options.operands if each not in taken]
    inputs = operands if command.has("-f", "--from-file") else operands[1:]
    is_in_place = command.name == "yq" and command.has("-i", "--inplace")
    return _each(files, "read") + _each(inputs, "write" if is_in_place else "read")


def _search(command: Command) -> list[Use]:
    files = _after_the_script(command, "-e", "-f", "--regexp", "--file", "--files")
    globs = [each.text for each in command.options.values("--include", "-g", "--glob", "--iglob")]
    names = [glob for glob in globs if not glob.startswith("!")]
    excluded = [each.text for each in command.options.values("--exclude", "--exclude-dir")]
    skips = excluded + [glob[1:] for glob in globs if glob.startswith("!")]
    if command.name in ("rg", "ag"):
        if command.piped_from is not None and not files:
            return []
        if not (names or command.has("-u", "--no-ignore")):
            skips.append(IGNORED)
        if not (names or command.has("-u", "-.", "--hidden")):
            skips.append(".*")
    elif not _is_recursive(command):
        return _each(files, "read")
    return [Use(file, "read", True, names, skips) for file in files or [_HERE]]


def _copy(command: Command) -> list[Use]:
    """`cp`, `mv` and their like: sources, then a target."""
    name, operands = command.name, command.options.operands
    targets = command.options.values("-t", "--target-directory")
    if name == "install" and command.has("-d"):
        return _each(operands, "write")
    if name == "ln" and len(operands) == 1:
        targets = [_HERE]
    sources, targets = (operands, targets) if targets else (operands[:-1], operands[-1:])
    if not sources:
        return [Use(each, access) for each in targets for access in ("read", "write")]
    recursive = name in ("mv", "ln") or _is_recursive(command) or command.has("-a", "--archive")
    removes = name == "mv" or command.has("--remove-source-files")
    uses = _each(sources, "delete" if removes else "read", recursive)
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
    return _each(files, "write", command.has("-R", "--recursive"))


def _compress(command: Command) -> list[Use]:
    keeps = command.has("-c", "-k", "-l", "-t", "--stdout", "--keep")
    return _each(command.options.operands, "read" if keeps else "write", _is_recursive(command))


def _input_and_output(command: Command) -> list[Use]:
    operands = command.options.operands
    return _each(operands[:1], "read") + _each(operands[1:], "write")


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
    return uses + _each([url.without("file://") for url in urls], "read")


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
        return _each(archives, "read") + _each(members or folders or [_HERE], "write", True)
    if "t" in letters or command.has("--list"):
        return _each(archives, "read")
    access = "delete" if command.has("--remove-files") else "read"
    skips = [each.text for each in command.options.values("--exclude")]
    return _each(archives, "write") + [Use(each, access, True, skips=skips) for each in members]


def _under(folder: Argument, member: Argument) -> Argument:
    path = os.path.join(folder.text, member.text)
    return Argument(path, (Value(path),) if folder.is_known and member.is_known else None)


def _zip(command: Command) -> list[Use]:
    operands = command.options.operands
    return _each(operands[:1], "write") + _each(operands[1:], "read", _is_recursive(command))


def _unzip(command: Command) -> list[Use]:
    archive = _each(command.options.operands[:1], "read")
    if command.has("-l", "-p", "-t", "-v"):
        return archive
    return archive + _each(command.options.values("-d") or [_HERE], "write", True)


def _patch(command: Command) -> list[Use]:
    """With no file named, a patch may change any file below the current folder."""
    operands = command.options.operands
    return _each(operands[:1] or [_HERE], "write", not operands) + _each(operands[1:], "read")


def _find(command: Command) -> list[Use]:
    from hookport.shell.supplied import found_by

    outputs = [
        following
        for argument, following in zip(command.arguments, command.arguments[1:], strict=False)
        if argument.text in ("-fprint", "-fprint0", "-fprintf", "-fls")
    ]
    uses = _each(outputs, "write")
    if command[2:] == ["-delete"] and command[1] != ".":
        return [Use(command.arguments[1], "delete", True)]
    if command.has("-delete"):
        uses.append(Use(Argument(command[1], found_by(command)), "delete"))
    return uses


def _git(command: Command) -> list[Use]:
    subcommand, *operands = command.options.operands or [literal("")]
    match subcommand.text:
        case "add":
            return [Use(each, "read", True, skips=[IGNORED]) for each in operands]
        case "rm" if not command.has("--cached"):
            return _each(operands, "delete", True)
        case "mv":
            return _each(operands[:-1], "delete", True) + _each(operands[-1:], "write")
        case "clean" if not command.has("-n", "--dry-run"):
            skips = [] if command.has("-x", "-X") else [IGNORED]
            return [Use(each, "delete", True, ["*"], skips) for each in operands or [_HERE]]
        case "worktree" if operands and operands[0].text == "remove":
            return _each(operands[1:], "delete", True)
        case "restore" if command.has("--worktree", "-W") or not command.has("--staged", "-S"):
            return [Use(each, "write", True, skips=[IGNORED]) for each in operands]
        case "apply" if not command.has("--check", "--stat"):
            return [*_each(operands, "read"), Use(_HERE, "write", True)]
        case "checkout":
            is_explicit = command.options.are_ended
            files = [each for each in operands if is_explicit or _is_file_for_git(each, command)]
            return [Use(each, "write", True, skips=[IGNORED]) for each in files]
        case "grep":
            files = operands if command.has("-e", "-f") else operands[1:]
            return [Use(each, "read", True, skips=[IGNORED]) for each in files or [_HERE]]
        case "blame" | "cat-file" | "diff" | "log" | "show":
            # `HEAD:.env` is that file in a commit.
            files = [each.without("".join(each.text.rpartition(":")[:2])) for each in operands]
            return _each([each for each in files if _is_file_for_git(each, command)], "read")
    return []


def _is_file_for_git(argument: Argument, command: Command) -> bool:
    """Whether it is a path and not a revision such as `origin/main`."""
    path = os.path.join(command.cwd or "/", argument.text)
    return argument.text.startswith(".") or os.path.lexists(path)


_PROGRAMS: dict[str, Callable[[Command], list[Use]]] = {
    **dict.fromkeys([*SHELLS, "source", "."], _script),
    **dict.fromkeys(["sed", "perl"], _stream_editor),
    **dict.fromkeys(["jq", "yq"], _query),
    **dict.fromkeys(["grep", "egrep", "fgrep", "rg", "ag"], _search),
    **dict.fromkeys(["cp", "mv", "ln", "install", "rsync", "scp"], _copy),
    **dict.fromkeys(["chmod", "chown", "chgrp"], _change_attributes),
    **dict.fromkeys(["gzip", "gunzip", "bzip2", "xz"], _compress),
    "awk": _awk,
    "curl": _curl,
    "dd": _dd,
    "find": _find,
    "git": _git,
    "patch": _patch,
    "tar": _tar,
    "unzip": _unzip,
    "uniq": _input_and_output,
    "zip": _zip,
}
