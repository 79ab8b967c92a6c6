"""Tell a program's options from its operands."""

from __future__ import annotations

from hookport.shell.commands.arguments import Argument

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_GREP = (
    "-A -B -C -d -D -e -f -m --regexp --file --include --exclude --exclude-dir --exclude-from "
    "--directories --max-count --context --after-context --before-context"
)
_AWK = "-e -F -f -v -i --file --assign --field-separator --include --source"
_SED = "-e -f -i? -l --expression --file"
_COPY = "-S -t --suffix --target-directory"
# The options that take a value. Without them, the `f` in `git push -ofoo` would be a flag.
# An option that ends with `?` takes a value only if it is attached.
_VALUE_OPTIONS = {
    "awk": _AWK,
    "base64": "-w -i -o --wrap",
    "cargo": "-C -Z -p --config --manifest-path --package",
    "cp": _COPY,
    "curl": "-A -b -c -C -d -D -e -E -F -H -K -m -o -r -T -u -w -x -X --config --cookie "
    "--cookie-jar --data --data-binary --data-raw --data-urlencode --dump-header --form --header "
    "--json --max-time --output --request --upload-file --user --write-out",
    "cut": "-b -c -d -f --delimiter --fields",
    "diff": "-C -U -x -I --exclude",
    "docker": "-c -H --config --context --host --log-level",
    "egrep": _GREP,
    "fd": "-d -e -E -t",
    "fdfind": "-d -e -E -t",
    "fgrep": _GREP,
    "gawk": _AWK,
    "gh": "-R -b -q -t -F --repo --body --title --body-file --field --input --jq",
    "git": "-C -c --git-dir --work-tree --namespace --config-env --attr-source",
    "git branch": "-u --contains --format --merged --no-merged --points-at --set-upstream-to "
    "--sort",
    "git checkout": "-b -B --conflict --orphan --pathspec-from-file",
    "git clean": "-e --exclude",
    "git commit": "-c -C -F -m -t --author --date --file --fixup --message --trailer",
    "git config": "-f --file",
    "git diff": "-G -S --output",
    "git grep": _GREP,
    "git log": "-G -L -n -S --author --grep --output --since --until",
    "git merge": "-F -m -s -X --message --strategy",
    "git push": "-o --exec --push-option --receive-pack --repo",
    "git pull": "-s -X --strategy --strategy-option",
    "git rebase": "-s -X --strategy --strategy-option",
    "git reset": "--pathspec-from-file",
    "git restore": "-s --conflict --pathspec-from-file --source",
    "git stash": "-m --message --pathspec-from-file",
    "git switch": "-c -C --conflict --create --force-create --orphan",
    "git tag": "-F -m -u --message",
    "git worktree": "-b -B --reason",
    "grep": _GREP,
    "gsed": _SED,
    "head": "-c -n --bytes --lines",
    "helm": "-n -f --kube-context --namespace --values",
    "install": f"{_COPY} -g -m -o --group --mode --owner",
    "jq": "-f -L --from-file --indent",
    "kubectl": "-n -l -o -s --cluster --context --kubeconfig --namespace --output --selector",
    "ln": _COPY,
    "make": "-C -f -I --directory --file",
    "mkdir": "-m --mode",
    "mktemp": "--suffix",
    "mv": _COPY,
    "node": "-e -p --eval --print",
    "npm": "-C -w --prefix --registry --workspace",
    "openssl": "-in -keyout -out",
    "patch": "-d -i -o -p --input",
    "perl": "-e -E -i? -I -M",
    "pnpm": "-C -F --dir --filter",
    "pytest": "-k -m -n -p",
    "python": "-c -m -W -X",
    "rg": "-A -B -C -e -E -f -g -j -m -M -r -t -T --regexp --file --glob --iglob --type "
    "--type-not --max-count --max-depth --context --replace --after-context --before-context "
    "--color --colors --encoding --engine --ignore-file --max-columns --max-filesize --sort "
    "--sortr --threads --type-add",
    "rsync": "-e -f --exclude --filter --include --rsh",
    "ruby": "-e",
    "scp": "-c -F -i -J -l -o -P",
    "sed": _SED,
    "shred": "-n -s --iterations --size",
    "sort": "-k -o -S -t -T --key --output --field-separator",
    "tail": "-c -n -s --bytes --lines --pid",
    "tar": "-C -f -T -X --directory --exclude --file --files-from",
    "touch": "-d -r -t --date --reference",
    "tree": "-I -L -o -P",
    "truncate": "-r -s --reference --size",
    "uniq": "-f -s -w",
    "unzip": "-d -P",
    "wget": "-i -o -O -P --directory-prefix --input-file --output-document --post-file",
    "yarn": "--cwd",
}
# In these programs `-name` is one option, and not four.
GO_STYLE = ("go", "terraform", "tofu")  # These also take `--name` for `-name`.
_NO_BUNDLES = (*GO_STYLE, "find", "java", "gcc", "clang", "ffmpeg", "openssl", "xcodebuild")
_GNU_STYLE = (
    "base64 chgrp chmod chown chroot chrt cp cut env flock gsed gtimeout gzip head ln ltrace make "
    "mkdir mv nice rm rmdir runuser script sed shred stdbuf strace su sudo tail tee time timeout "
    "touch truncate uniq watch xargs"
)
# These programs take `--no-verif` for `--no-verify`. Each is given with its whole options that
# also start a longer one, since `git push --force` is not short for `--force-with-lease`.
_ABBREVIATING = {
    **dict.fromkeys(_GNU_STYLE.split(), ""),
    **dict.fromkeys(["grep", "egrep", "fgrep"], "binary exclude file null"),
    **dict.fromkeys(["git add", "git apply", "git checkout", "git clean", "git gc", "git mv"], ""),
    **dict.fromkeys(["git reset", "git restore", "git rm", "git stash", "git worktree"], ""),
    **dict.fromkeys(["git merge", "git pull", "git rebase"], "all ff strategy verify"),
    **dict.fromkeys(["git cherry-pick", "git revert"], "allow-empty strategy"),
    **dict.fromkeys(["git push", "git send-pack", "git switch", "git-push"], "force"),
    "git am": "keep",
    "git branch": "set-upstream with",
    "git clone": "reference",
    "git commit": "all allow-empty",
    "git config": "bool get get-color unset",
    "git fetch": "prune recurse-submodules",
    "git grep": "text",
    "git tag": "with",
    "diff": "exclude",
    "install": "strip",
    "ionice": "class",
    "nsenter": "wd",
    "patch": "backup version",
    "sort": "version",
    "tar": "checkpoint exclude exclude-caches exclude-ignore exclude-tag exclude-vcs file group "
    "list newer overwrite owner sparse wildcards xattrs",
    "unshare": "map-group map-user mount",
    "wget": "accept certificate private-key reject user wait",
}


class Options:
    """A command's arguments, sorted.

    `flags` has each option as `-f` or `--force`, with its value if it has one. `operands` has the
    rest, and `maybe_values` those of them that directly follow an option with no known value.
    `program` is the name of the program, for git with its subcommand. With `abbreviates`, a long
    option may be cut short even if the program is not known to allow that.
    """

    def __init__(self, program: str, abbreviates: bool = False) -> None:
        self.program = program
        self._abbreviates = abbreviates
        self.flags: list[tuple[str, Argument | None]] = []
        self.operands: list[Argument] = []
        self.maybe_values: set[Argument] = set()
        self.are_ended = False  # True after `--`.

    def has(self, *flags: str) -> bool:
        """Whether any of the flags is given."""
        return any(self.is_one_of(flag, flags) for flag, _ in self.flags)

    def values(self, *flags: str) -> list[Argument]:
        """The values that are given to any of the flags."""
        return [value for flag, value in self.flags if value and self.is_one_of(flag, flags)]

    def is_one_of(self, given: str, flags: Sequence[str]) -> bool:
        """Whether the program takes the option `given` for one of the flags."""
        if given in flags:
            return True
        if not given.startswith("--") or not (self._abbreviates or self.program in _ABBREVIATING):
            return False
        is_whole = given[2:].removeprefix("no-") in _ABBREVIATING.get(self.program, "").split()
        return not is_whole and any(flag.startswith(given) for flag in flags)


def leading_options(program: str, arguments: list[Argument], value_options: str) -> Options:
    """Read options up to the first operand. All the arguments from there on are operands."""
    # In `conda run --nam x rm`, missing that `x` is a value would hide the command after it.
    options = Options(program, abbreviates=True)
    index = _read_options(options, arguments, 0, value_options.split())
    options.operands = arguments[index:]
    return options


def options_of(program: str, arguments: list[Argument], value_options: str = "") -> Options:
    """Read options wherever they stand before a `--`, as most programs do."""
    if program.startswith("python3"):
        program = "python"
    options = Options(program)
    take_a_value = (value_options or _VALUE_OPTIONS.get(program, "")).split()
    index = 0
    while index < len(arguments) and not options.are_ended:
        start = index
        index = _read_options(options, arguments, index, take_a_value, program not in _NO_BUNDLES)
        if index == len(arguments) or options.are_ended:
            break
        operand = arguments[index]
        if program == "git":
            # Git's own options are all known, and each subcommand has others.
            if not options.operands:
                options.program = f"git {operand.text}"
                take_a_value = _VALUE_OPTIONS.get(options.program, "").split()
        elif index > start and options.flags[-1][1] is None:
            options.maybe_values.add(operand)
        options.operands.append(operand)
        index += 1
    options.operands += arguments[index:]
    return options


def _read_options(
    options: Options,
    arguments: list[Argument],
    index: int,
    take_a_value: list[str],
    bundles: bool = True,
) -> int:
    """Add the options that start at `index`, and return the index of what follows them."""
    while index < len(arguments) and not options.are_ended:
        argument = arguments[index]
        if not argument.text.startswith("-") or argument.text == "-":
            break
        index += 1
        if argument.text == "--":
            options.are_ended = True
            break
        if argument.text.startswith("--") or not bundles:
            flag, value = _long_option(argument)
        else:
            flag, value = _bundle(options, argument, take_a_value)
        if value is None and options.is_one_of(flag, take_a_value) and index < len(arguments):
            value = arguments[index]
            index += 1
        options.flags.append((flag, value))
    return index


def _long_option(argument: Argument) -> tuple[str, Argument | None]:
    flag, equals, _ = argument.text.partition("=")
    return flag, argument.without(flag + equals) if equals else None


def _bundle(
    options: Options, argument: Argument, take_a_value: list[str]
) -> tuple[str, Argument | None]:
    """Add all but the last option of `-abc`. Return the last, with any value that is attached."""
    text = argument.text
    for index in range(1, len(text) - 1):
        flag = f"-{text[index]}"
        if flag in take_a_value or f"{flag}?" in take_a_value:
            return flag, argument.without(text[: index + 1])
        options.flags.append((flag, None))
    return f"-{text[-1]}", None
