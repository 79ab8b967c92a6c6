"""Which arguments of common programs are files, and what the programs do to them."""

from __future__ import annotations

import os

from hookport.shell.commands.arguments import Argument, literal
from hookport.shell.commands.wrappers import SHELLS, unwrap
from hookport.shell.programs.use import Use, each_used, is_like_a_path, is_recursive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.shell.commands.command import Command


_READERS = (
    "base32 base64 bat cat cksum cmp column comm cut diff expand file fold head hexdump less "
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
_TEXT_PROGRAMS = (
    ". ag awk black egrep eslint fgrep gawk gofmt grep gsed isort jq perl prettier rg ruff rustfmt "
    "sed source yq"
)
_FILE_PROGRAMS = (
    "bzip2 chgrp chmod chown cp curl dd find gunzip gzip install ln mv patch rsync scp tar uniq "
    "unzip wget xz zip"
)
_GIT_NO_FILES = ("branch", "fetch", "pull", "push", "rev-parse", "status")
# For these, `deploy/web` or `team/image` is more often a name than a path.
_TAKE_NAMES_WITH_SLASHES = ("docker", "gh", "helm", "kubectl", "podman")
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
    "openssl": "-keyout -out",
    "sort": "-o --output",
    "strace": "-o --output",
    "time": "-o --output",
    "tree": "-o",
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
            name in ("rm", "diff") and is_recursive(command)
        )
        uses = each_used(options.operands, access, recursive) if access else []
    elif name in ("ls", "tree"):
        uses = [] if name == "ls" and command.has("-d") else _listed(options.operands)
    else:
        uses = _uses_by_own_rule(command)
    if command.runs("gh", "api"):  # Here `-F` sets a field, from a file only after an `@`.
        fields = [each for each in options.values("-F") if "=@" in each.text]
        files = [each.without(each.text.partition("@")[0] + "@") for each in fields]
        return uses + each_used(files, "read")
    uses += each_used(options.values(*_OPTIONS_THAT_READ.get(name, "").split()), "read")
    uses += each_used(options.values(*_OPTIONS_THAT_WRITE.get(name, "").split()), "write")
    return [use for use in uses if use.argument.text != "-"]


def _listed(arguments: list[Argument]) -> list[Use]:
    uses = each_used(arguments, "read")
    for use in uses:
        use.is_listing = True
    return uses


def _uses_by_own_rule(command: Command) -> list[Use]:
    # A line pays only for importing the kinds of program that it has.
    if command.name == "git":
        if command.options.operands[:1] and command.options.operands[0].text in _GIT_NO_FILES:
            return []
        from hookport.shell.programs.git import uses_of_git

        return uses_of_git(command)
    if command.name in _TEXT_PROGRAMS.split() or command.name in SHELLS:
        from hookport.shell.programs import text

        return text.USES[command.name](command)
    if command.name in _FILE_PROGRAMS.split():
        from hookport.shell.programs import files

        return files.USES[command.name](command)
    if command.runs("python") or command.name in ("node", "ruby"):
        from hookport.shell.programs.code import uses_in_code

        return _guess(command) + uses_in_code(command)
    return _guess(command)


def _guess(command: Command) -> list[Use]:
    """Any other program is taken to read the arguments that are files, or look like paths."""
    values = [value for _, value in command.options.flags if value]
    if command.name in ("gh", "pytest") or command.runs("python"):
        values = []  # These are prose, code or names.
    arguments = [*command.options.operands, *values]
    arguments += [piece for each in arguments for piece in _pieces(each)]
    paths = [each for each in arguments if is_like_a_path(each, command.cwd)]
    if command.name in _TAKE_NAMES_WITH_SLASHES:
        paths = [each for each in paths if _is_surely_a_path(each, command.cwd)]
    return each_used(paths, "read")


def _pieces(argument: Argument) -> list[Argument]:
    """The parts of an argument such as `~/data:/data` or `key=file`."""
    texts = [value.text for value in argument.values or () if not value.is_example]
    plain = [text for text in texts if "://" not in text and len(text.split()) == 1]
    pieces = [text.replace("=", ":").replace(",", ":").split(":") for text in plain]
    return [literal(piece) for each in pieces if len(each) > 1 for piece in each]


def _is_surely_a_path(argument: Argument, cwd: str | None) -> bool:
    texts = [value.text for value in argument.values or ()] or [argument.text]
    if any(text.startswith((".", "/", "~")) for text in texts):
        return True
    if argument.values and any(value.glob or value.found_names for value in argument.values):
        return True
    # Of `folder/$NAME`, the text tells only the folder.
    known = [text.partition("$")[0] for text in texts]
    return any(text and os.path.exists(os.path.join(cwd or "/", text)) for text in known)
