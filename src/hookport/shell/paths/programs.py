"""Which arguments of common programs are files, and what the programs do to them."""

from __future__ import annotations

import os
import re

from hookport.session.project import git_root
from hookport.shell import IGNORED, UNCHANGED
from hookport.shell.commands.arguments import UNKNOWN_TEXT, Argument, Value, literal
from hookport.shell.commands.wrappers import SHELLS, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from hookport.shell.commands.command import Command


HERE = literal(".")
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
    "local mktemp parallel pgrep pkill popd printf pushd pwd read readlink readonly realpath "
    "return seq set sleep stat test tr trap true type typeset unset which"
)
_ACCESS_TO_OPERANDS = {
    **dict.fromkeys(_READERS.split(), "read"),
    **dict.fromkeys(_WRITERS.split(), "write"),
    **dict.fromkeys(_DELETERS.split(), "delete"),
    **dict.fromkeys(_NO_FILES.split(), ""),
}
_GIT_NO_FILES = ("branch", "fetch", "pull", "push", "rev-parse", "status")
# For these, `deploy/web` or `team/image` is more often a name than a path.
_TAKE_NAMES_WITH_SLASHES = ("docker", "gh", "helm", "kubectl", "podman")
# In these tables, what stands under "*" holds for every program.
# The values of these options are patterns, queries or prose, however much they look like a path.
_OPTIONS_WITH_TEXT = {
    "*": "--body --description --exclude --ext --filter --format --grep --ignore --ignore-glob "
    "--ignore-pattern --jq --match --message --pattern --query --regex --rewrite --skip "
    "--test-name-pattern --testNamePattern --testPathPattern --title",
    "ast-grep": "-p -r",
    "docker": "-e --env --label",
    "fd": "-e -E -g",
    "gh": "-q",
    "go": "-bench -fuzz -ldflags -list -run -skip",
    "jest": "-t",
    "sg": "-p -r",
    "vitest": "-t",
}
# A program uses the file that these options name, and does not show it.
_OPTIONS_THAT_USE = {
    "*": "--cacert --cert --client-key --env-file --identity-file --key --key-file --keyfile "
    "--kubeconfig --netrc-file --private-key --ssl-key --ssl-keyfile --tls-key",
    "dotenv": "-e -f --file",
    "dotenvx": "-f",
    "openssl": "-CAkey -inkey -key -signkey",
    "sftp": "-i",
    "ssh": "-i",
    "ssh-copy-id": "-i",
}
# With one of these words it may show that file after all, as `docker compose config` does.
_SHOWING = {
    "*": "-c bash config convert echo env printenv sh",
    "dotenv": "-p get list",
    "dotenvx": "get",
}
# These tell something about a file, or hand it on, but show none of what it holds.
_SHOW_NOTHING = (
    "chgrp chmod chown cksum file ls md5sum mkdir sha1sum sha256sum sha512sum shasum ssh-add tree "
    "wc"
)
# Nor do these, with one of their options.
_QUIET_OPTIONS = {
    "grep": "-c -l -L -q --count --files-with-matches --files-without-match --quiet",
    "rg": "-c -l -q --count --files --files-with-matches --files-without-match --quiet",
    "ssh-keygen": "-l -y -F",
}
# By these, code on the line gets at the variables that `source` has read.
_VARIABLES_IN_CODE = ("os.environ", "getenv(", "process.env", "ENV[", "ENV{", "ENVIRON[")
_OPTIONS_THAT_READ = {
    "awk": "-f --file",
    "base64": "-i",
    "curl": "-K -T --config --upload-file",
    "gh": "-F --body-file --input",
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
_PATCH_HEADER = r"(?m)^[^\S\n]*+\*\*\* (Add File|Update File|Delete File|Move to):(.*)"
_PATCHED_FILE = (
    r"(?m)^\s*(?:---|\+\+\+|\*\*\*|Index:|diff --git|(?:rename|copy) (?:from|to)) ([^\t\n]+)"
)
_LEFT_OUT = (":!", ":^", ":(exclude)")
_PLAIN_PATCHING = "-3 -p -0 -1 -R -v --3way --index --recount --unidiff-zero --whitespace"
_LOG_WITHOUT_CONTENTS = (
    *("-n", "--all", "--diff-filter", "--follow", "--format", "--full-history", "--name-only"),
    *("--name-status", "--oneline", "--pretty", "--stat"),
)
# A comment is matched too, so that an apostrophe in it starts no string.
_STRING = r"""(?s)(\'\'\'|\"\"\"|['"`])((?:\\.|(?!\1)[^\\])*+)\1?|(?<!\S)(?:#|//)[^\n]*"""
_WRITING = r"""['"][wa][bt+]?['"]\s*[,)]|write_text|write_bytes|writeFile|appendFile"""


class Use:
    """One argument that names a file. `touched.TouchedPath` explains the other attributes.

    `copied` are the files that are put there, and keep their names if it is a folder.
    `moves` says that it is deleted by being moved. If it `is_listing`, a folder is read, but a file
    is not opened. It `exposes` the file unless the program is known to keep its contents to itself.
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
        self.exposes = True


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
        is_regex = os.path.basename(text).startswith((".*", ".+", ".[")) and not any(
            value.glob for value in argument.values or ()
        )
        if is_plain and ("/" in text or text.startswith(".")) and not is_regex:
            return True
    return False


def uses_of(command: Command) -> list[Use]:
    """The files that a command's arguments name."""
    name, options = command.name, command.options
    if command[1:] in (["-h"], ["--help"], ["--version"]):
        return []
    if command.runs("gh", "api"):
        return _gh_api(command)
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
    for use in uses if _shows_nothing(command) else ():
        use.exposes = False
    if name == "mkdir":  # It changes nothing that is there, so only a name that is known counts.
        uses = [use for use in uses if use.argument.partial_values]
    uses += each_used(options.values(*_OPTIONS_THAT_READ.get(name, "").split()), "read")
    uses += each_used(options.values(*_OPTIONS_THAT_WRITE.get(name, "").split()), "write")
    return [use for use in uses if use.argument.text != "-"]


def _shows_nothing(command: Command) -> bool:
    if command.name in _QUIET_OPTIONS:
        return command.has(*_QUIET_OPTIONS[command.name].split())
    if command.runs("openssl", "x509") or command.runs("openssl", "verify"):
        return True  # Of a file that holds a key too, they take only the certificate.
    # These take a list of names from the file, and print the names.
    reads_a_list = command.has("-c", "-f", "-m") and command.name != "wc"
    is_quiet = command.name in _SHOW_NOTHING.split() and not command.has("--files0-from", "--check")
    return is_quiet and not reads_a_list


def may_show_variables(command: Command) -> bool:
    """Whether it may print a variable that the line does not set, as `env` and `echo $KEY` do."""
    if command.name == "printenv" or command.unknown:
        return True
    if command.name == "set":
        return len(command) == 1 or command.has("-v", "-x") or "xtrace" in command
    if command.name == "env":
        return not command.is_wrapper
    if command.name in ("declare", "export", "typeset"):
        return not command.operands or command.has("-p")
    code = " ".join([*command, *(each.text or "" for each in command.redirects)])
    if any(sign in code for sign in _VARIABLES_IN_CODE):
        return True
    printed = command.arguments if command.name in ("echo", "printf") else []
    if command.name in ("cat", "tee"):
        printed = [text for each in command.redirects if each.text for text in each.arguments]
    return any(each.values is None for each in printed)


def _gh_api(command: Command) -> list[Use]:
    """Its operand is an address, and `-F` sets a field from a file only after an `@`."""
    fields = [each for each in command.options.values("-F", "--field") if "=@" in each.text]
    files = [each.without(each.text.partition("@")[0] + "@") for each in fields]
    files += command.options.values("--input")
    return each_used([each for each in files if each.text != "-"], "read")


def _listed(arguments: list[Argument]) -> list[Use]:
    uses = each_used(arguments, "read")
    for use in uses:
        use.is_listing = True
    return uses


def _uses_by_own_rule(command: Command) -> list[Use]:
    if command.name == "git":
        if command.options.operands[:1] and command.options.operands[0].text in _GIT_NO_FILES:
            return []
        return _git(command)
    if command.name in _OWN_RULES:
        return _OWN_RULES[command.name](command)
    if command.runs("python") or command.name in ("node", "ruby"):
        return _guess(command) + _named_in_code(command)
    return _guess(command)


def _guess(command: Command) -> list[Use]:
    """Any other program is taken to read the arguments that are files, or look like paths."""
    values = [value for _, value in command.options.flags if value]
    if command.name in ("gh", "pytest") or command.runs("python"):
        values = []  # These are prose, code or names.
    texts = _values_of_options(command, _OPTIONS_WITH_TEXT)
    texts += command.options.values(*_OPTIONS_THAT_WRITE.get(command.name, "").split())
    used = _values_of_options(command, _OPTIONS_THAT_USE)
    if command.name != "ssh" and not set(command).isdisjoint(_row(_SHOWING, command)):
        used = []
    # What a runner hands on, as `npx` does, is judged with the command that gets it.
    wrapped = unwrap(command.name, command.arguments[1:])
    texts += wrapped.arguments[1:] if wrapped else []
    uses = []
    for argument in [*command.options.operands, *values]:
        paths = [] if argument in texts else [argument, *_pieces(argument)]
        paths = [each for each in paths if is_like_a_path(each, command.cwd)]
        if command.name in _TAKE_NAMES_WITH_SLASHES:
            paths = [each for each in paths if _is_surely_a_path(each, command.cwd)]
        for use in each_used(paths, "read"):
            use.exposes = argument not in used
            uses.append(use)
    return uses


def _row(table: dict[str, str], command: Command) -> list[str]:
    return [*table["*"].split(), *table.get(command.name, "").split()]


def _values_of_options(command: Command, table: dict[str, str]) -> list[Argument]:
    """The values of the options that a table names, attached or in the next argument."""
    flags = _row(table, command)
    pairs = zip(command.arguments, command.arguments[1:], strict=False)
    return command.options.values(*flags) + [value for flag, value in pairs if flag.text in flags]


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


def _git(command: Command) -> list[Use]:
    """The files that a git command is given."""
    subcommand, *operands = command.options.operands or [literal("")]
    # A path that git is told to leave out is not touched. With no other, it takes all the rest.
    if any(each.text.startswith(_LEFT_OUT) for each in operands):
        operands = [each for each in operands if not each.text.startswith(_LEFT_OUT)] or [HERE]
    match subcommand.text:
        case "add":
            if command.has("-f", "--force"):
                return each_used(operands or [HERE], "read", True)
            if not operands and command.has("-A", "--all"):
                operands = [_top_of_checkout(command)]
            operands = [
                _top_of_checkout(command) if each.text == ":/" else each for each in operands
            ]
            return [Use(each, "read", True, skips=[UNCHANGED]) for each in operands]
        case "config":
            is_read = command.has("-l", "--list", "--get", "--get-all", "--get-regexp")
            return each_used(command.options.values("-f"), "read" if is_read else "write")
        case "stash" if command.has("-a", "--all"):  # It takes ignored files away too.
            named = [each for each in operands if _is_file_for_git(each, command)]
            return [Use(each, "delete", True, ["*"]) for each in named or [HERE]]
        case "archive" | "commit" | "hash-object" | "stash" | "update-index":
            return each_used([each for each in operands if _is_file_for_git(each, command)], "read")
        case "rm" if not command.has("--cached"):
            return each_used(operands, "delete", True)
        case "mv":
            return each_used(operands[:-1], "delete", True) + each_used(operands[-1:], "write")
        case "clean" if not command.has("-n", "--dry-run"):
            skips = [] if command.has("-x", "-X") else [IGNORED]
            return [Use(each, "delete", True, ["*"], skips) for each in operands or [HERE]]
        case "worktree" if operands and operands[0].text == "remove":
            return each_used(operands[1:], "delete", True)
        case "restore" if command.has("--worktree", "-W") or not command.has("--staged", "-S"):
            return [Use(each, "write", True, skips=[IGNORED]) for each in operands]
        case "am" | "apply" if not command.has("--check", "--stat", "--numstat"):
            changed = [] if command.has("--cached") else _patched(command, operands)
            return each_used(operands, "read") + changed
        case "checkout":
            files = [each for each in operands if _is_file_for_git(each, command)]
            if command.options.are_ended:  # What comes before the `--` is a revision.
                texts = [argument.text for argument in command.arguments]
                files = command.arguments[texts.index("--") + 1 :]
            return [Use(each, "write", True, skips=[IGNORED]) for each in files]
        case "grep":
            files = operands if command.has("-e", "-f") else operands[1:]
            skips = [] if command.has("--no-index", "--no-exclude-standard") else [IGNORED]
            return [Use(each, "read", True, skips=skips) for each in files or [HERE]]
        case "log" if _shows_no_contents(command, operands):
            return []
        case "blame" | "cat-file" | "diff" | "log" | "show":
            # `HEAD:.env` is that file in a commit.
            files = [each for each in operands if _is_file_for_git(each, command)]
            files += [_after_colon(each, each.text.partition(":")[2]) for each in operands]
            if subcommand.text == "log":  # `-L 1,5:.env` shows those lines of that file.
                paths = [each.text.rpartition(":")[2] for each in command.options.values("-L")]
                files += [Argument(path, None) if "$" in path else literal(path) for path in paths]
            return each_used(files, "read")
    return []


def _after_colon(argument: Argument, written: str) -> Argument:
    """The path in `revision:path`. It is empty where there is only a revision."""
    if argument.partial_values is None:
        return Argument(written, None) if written else literal("")
    values = [each.after("".join(each.text.partition(":")[:2])) for each in argument.partial_values]
    return Argument(written, tuple(values))


def _top_of_checkout(command: Command) -> Argument:
    top = git_root(command.cwd) if command.cwd else None
    return literal(top) if top else HERE


def _patched(command: Command, patches: list[Argument]) -> list[Use]:
    """The files that a patch in a here-document names. Any other patch may change any file."""
    fed = [each.fed_text() for each in command.redirects if each.operator.startswith("<")]
    patch = fed[-1].text if fed and fed[-1] and fed[-1].is_known else ""
    names = re.findall(_PATCHED_FILE, patch)
    is_plain = not patches and set(command.flags) <= set(_PLAIN_PATCHING.split())
    if not (names and is_plain) or any(sign in name for name in names for sign in '"\\'):
        return [Use(HERE, "write", True)]
    # How many folders are taken off the front depends on `-p`, so each number is tried.
    paths = [name.split("/") for line in names for name in [line, *line.split()]]
    tails = ["/".join(path[start:]) for path in paths for start in range(len(path))]
    return each_used([literal(tail) for tail in dict.fromkeys(tails) if tail != "null"], "write")


def _shows_no_contents(log: Command, operands: list[Argument]) -> bool:
    if any(operand.may_start_with("-") for operand in operands):
        return False  # `$OPTIONS` may be `-p`.
    return all(flag in _LOG_WITHOUT_CONTENTS or flag[1:].isdigit() for flag in log.flags)


def _is_file_for_git(argument: Argument, command: Command) -> bool:
    """Whether it is a path and not a revision such as `origin/main`."""
    path = os.path.join(command.cwd or "/", argument.text)
    return argument.text.startswith(".") or os.path.lexists(path)


def _named_in_code(command: Command) -> list[Use]:
    """Each string that names an existing file. If the code writes at all, it may write to each.

    This is a guess, which finds the usual `open(".env")` and no name that is computed.
    """
    texts = [each.text for each in command.options.values("-c", "-e", "-p", "--eval", "--print")]
    if command.operands[:1] in ([], ["-"]):
        texts += [redirect.text for redirect in command.redirects if redirect.text]
    code = "\n".join(texts)
    strings = dict.fromkeys(text for _quote, text in re.findall(_STRING, code))
    names = [os.path.expanduser(each) if each[:2] == "~/" else each for each in strings]
    files = [literal(name) for name in names if is_file(name, command.cwd)]
    written = files if re.search(_WRITING, code) else []
    return each_used(files, "read") + each_used(written, "write")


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
    if "O" in letters and "x" in letters:  # It prints the members, and writes none.
        return each_used(archives + members, "read")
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
    if not archive or command.has("-c", "-l", "-p", "-t", "-v", "-z", "-Z"):
        return archive
    return archive + each_used(command.options.values("-d") or [HERE], "write", True)


def _patch(command: Command) -> list[Use]:
    """With no file named, a patch may change any file below the current folder."""
    operands = command.options.operands
    changed = each_used(operands[:1], "write") or _patched(command, [])
    if command.has("--dry-run"):
        changed = each_used(operands[:1], "read")
    return changed + each_used(operands[1:], "read")


def _apply_patch(command: Command) -> list[Use]:
    """Some agents put this program on the `PATH`. Its patch is its argument, or else its input."""
    patch = command.arguments[1] if len(command.arguments) > 1 else _input_of(command)
    if not patch.is_known:
        anywhere = Argument("(a file of the patch)", None)
        return [Use(anywhere, "write"), Use(anywhere, "delete")]
    uses: list[Use] = []
    for action, name in re.findall(_PATCH_HEADER, patch.text):
        if action == "Move to" and uses:
            uses.append(Use(uses[-1].argument, "delete"))
        uses.append(Use(literal(name.strip()), "delete" if action == "Delete File" else "write"))
    return uses


def _input_of(command: Command) -> Argument:
    """The text that a command is fed by a here-document or a pipe, which may be unknown."""
    from hookport.shell.commands.outputs import printed_by

    fed = [each for each in command.redirects if each.operator.startswith("<")]
    source = command.piped_from
    if len(fed) == 1 and fed[0].descriptor in ("", "0") and not source:
        return fed[0].fed_text() or UNKNOWN_TEXT
    if source and not fed and not source.shares_its_pipe:
        return printed_by(source, _input_of(source))
    return UNKNOWN_TEXT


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
        only_empty = texts[-2:] == ["-empty", "-delete"] and texts[-3] not in ("!", "-not")
        uses[-1].exposes = not only_empty or texts.count("-delete") > 1
    return uses


def _script(command: Command) -> list[Use]:
    if command.has("-c", "-s") and command.name in SHELLS:
        return []
    operands = command.options.operands
    rest = [each for each in operands[1:] if is_like_a_path(each, command.cwd)]
    return each_used(operands[:1] + rest, "read")


def _after_the_script(command: Command, *script_options: str) -> list[Argument]:
    """The operands, less the first if that is the program's script or pattern."""
    operands = command.options.operands
    return operands if command.has(*script_options) else operands[1:]


def _stream_editor(command: Command) -> list[Use]:
    script_options = ("-e", "-f", "--expression", "--file")
    operands = [each for each in command.options.operands if each.text]  # As in `sed -i ''`.
    has_script = command.has(*script_options) or (command.name == "perl" and command.has("-E"))
    is_in_place = command.has("-i", "--in-place")
    files = operands if has_script else operands[1:]
    return each_used(files, "write" if is_in_place else "read") + _inserted(command)


def _awk(command: Command) -> list[Use]:
    files = _after_the_script(command, "-e", "-f", "--file", "--source")
    files = [each for each in files if not (each.word and each.word.assigned_name)]
    is_in_place = any(value.text == "inplace" for value in command.options.values("-i"))
    return each_used(files, "write" if is_in_place else "read")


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
    if command.name == "yq" and operands and operands[0].text in ("e", "ea", "eval", "eval-all"):
        del operands[0]
    # Given only a file, yq prints it.
    is_only_a_file = len(operands) == 1 and is_file(operands[0].text, command.cwd)
    prints_a_file = command.name == "yq" and is_only_a_file and not command.piped_from
    inputs = operands if prints_a_file or command.has("-f", "--from-file") else operands[1:]
    is_in_place = command.name == "yq" and command.has("-i", "--inplace")
    return each_used(files, "read") + each_used(inputs, "write" if is_in_place else "read")


def _search(command: Command) -> list[Use]:
    from hookport.shell.commands.outputs import Search

    search = Search(command)
    if command.name == "rg" and command.has("--files"):  # It lists names, and opens no file.
        return each_used(search.files, "read")
    if not search.is_recursive:
        return each_used(search.files, "read")
    return [Use(each, "read", True, search.names, search.skips) for each in search.files or [HERE]]


def _inserted(command: Command) -> list[Use]:
    from hookport.shell.commands.nested import inserted_files

    return each_used(inserted_files(command), "read") if command.name != "perl" else []


def _format(command: Command) -> list[Use]:
    """Formatters and linters, which change the files that they are given if they are told to."""
    only_looks = command.has("--check", "--diff")
    formats = command.name in ("black", "isort", "rustfmt") or command.runs("ruff", "format")
    changes = not only_looks and (formats or command.has("-w", "--write", "--fix"))
    files = [each for each in command.options.operands if is_like_a_path(each, command.cwd)]
    return each_used(files, "write" if changes else "read")


_OWN_RULES: dict[str, Callable[[Command], list[Use]]] = {
    **dict.fromkeys([*SHELLS, "source", "."], _script),
    **dict.fromkeys(["sed", "gsed", "perl"], _stream_editor),
    **dict.fromkeys(["awk", "gawk"], _awk),
    **dict.fromkeys(["jq", "yq"], _query),
    **dict.fromkeys(["grep", "egrep", "fgrep", "rg", "ag"], _search),
    **dict.fromkeys(["black", "eslint", "gofmt", "isort", "prettier", "ruff", "rustfmt"], _format),
    **dict.fromkeys(["cp", "mv", "ln", "install", "rsync", "scp"], _copy),
    **dict.fromkeys(["chmod", "chown", "chgrp"], _change_attributes),
    **dict.fromkeys(["gzip", "gunzip", "bzip2", "xz"], _compress),
    **dict.fromkeys(["apply_patch", "applypatch"], _apply_patch),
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
