"""Programs that run another command, and how to find that command among their arguments."""

from __future__ import annotations

from hookport.errors import HookportError
from hookport.shell.options import Options, leading_options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from hookport.shell.arguments import Argument
    from hookport.shell.command import Command

SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "mksh", "fish", "csh", "tcsh")
SCRIPTED = ("sed", "gsed", "awk", "gawk")
_RUN_OTHERS = (
    *SHELLS,
    *SCRIPTED,
    *("source", ".", "eval", "trap", "alias", "su", "runuser", "sg", "newgrp", "script"),
    *("nix-shell", "find", "fd", "fdfind", "parallel"),
)
_GIT_RUNS_OTHERS = ("foreach", "rebase", "bisect", "filter-branch", "-c")
_LATEST_SUBCOMMAND = 12


class Wrapper:
    """Where a program's own arguments end and the command that it runs begins.

    `value_options` take a value, and `operands` is how many other words come before the command.
    `folder_options` name the folder to run in. A wrapper that `stays` is listed as well as its
    command, because rules about it are common.
    """

    def __init__(
        self,
        value_options: str = "",
        operands: int = 0,
        folder_options: str = "",
        stays: bool = False,
    ) -> None:
        self.value_options = f"{value_options} {folder_options}"
        self.operands = operands
        self.folder_options = folder_options.split()
        self.stays = stays


_WRAPPERS = {
    "builtin": Wrapper(),
    "busybox": Wrapper(),
    "caffeinate": Wrapper("-t -w"),
    "chronic": Wrapper(),
    "chroot": Wrapper("--groups --userspec", operands=1),
    "chrt": Wrapper("-D -P -T --sched-deadline --sched-period --sched-runtime", operands=1),
    "command": Wrapper(),
    "doas": Wrapper("-a -C -u"),
    "env": Wrapper("-a -P -S -u --argv0 --split-string --unset", folder_options="-C --chdir"),
    "exec": Wrapper("-a"),
    "fakeroot": Wrapper("-i -l -s"),
    "flock": Wrapper("-E -w --conflict-exit-code --timeout --wait", operands=1),
    "gtimeout": Wrapper("-k -s --kill-after --signal", operands=1),
    "ionice": Wrapper("-c -n --class --classdata"),
    "ltrace": Wrapper("-a -A -e -F -l -n -o -p -s -u -x --output"),
    "nice": Wrapper("-n --adjustment"),
    "nocorrect": Wrapper(),
    "noglob": Wrapper(),
    "nohup": Wrapper(),
    "nsenter": Wrapper("-G -S -t --setgid --setuid --target"),
    "pkexec": Wrapper("--user"),
    "rtk": Wrapper(),
    "rtk err": Wrapper(),
    "rtk proxy": Wrapper(),
    "rtk summary": Wrapper(),
    "rtk test": Wrapper(),
    "runuser": Wrapper("-c -g -G -s -u -w --command --group --shell --supp-group --user"),
    "setsid": Wrapper(),
    "sshpass": Wrapper("-d -f -p -P"),
    "stdbuf": Wrapper("-e -i -o --error --input --output"),
    "strace": Wrapper("-a -b -e -E -I -o -O -p -P -s -S -u -X --output --user"),
    "sudo": Wrapper(
        "-a -c -C -g -h -p -R -r -T -t -U -u --chroot --close-from --command-timeout --group "
        "--host --other-user --prompt --role --type --user",
        folder_options="-D --chdir",
    ),
    "taskset": Wrapper(operands=1),
    "time": Wrapper("-f -o --format --output"),
    "timeout": Wrapper("-k -s --kill-after --signal", operands=1),
    "unbuffer": Wrapper(),
    "unshare": Wrapper("-G -R -S --root --setgid --setuid", folder_options="-w --wd"),
    "watch": Wrapper("-d? -n -q --equexit --interval"),
    "xargs": Wrapper(
        "-a -d -e? -E -i? -I -J -l? -L -n -P -R -s -S --arg-file --delimiter --max-args "
        "--max-chars --max-procs --process-slot-var"
    ),
    "xcrun": Wrapper("--sdk --toolchain"),
    "bundle exec": Wrapper(stays=True),
    "bunx": Wrapper("-p --package", stays=True),
    "conda run": Wrapper("-n -p --name --prefix", folder_options="--cwd", stays=True),
    "direnv exec": Wrapper(operands=1, stays=True),
    "npm exec": Wrapper("-c -p -w --call --package --prefix --workspace", stays=True),
    "npx": Wrapper("-c -p --call --package", stays=True),
    "pipenv run": Wrapper(stays=True),
    "pnpm dlx": Wrapper("--package", stays=True),
    "pnpm exec": Wrapper("-F --filter", folder_options="-C --dir", stays=True),
    "poetry run": Wrapper("-P --project", folder_options="-C --directory", stays=True),
    "uv run": Wrapper(
        "-p -w --env-file --extra --group --package --project --python --with --with-editable "
        "--with-requirements",
        folder_options="--directory",
        stays=True,
    ),
    "uvx": Wrapper("-p -w --from --python --with", stays=True),
    "yarn dlx": Wrapper("-p --package", stays=True),
    "yarn exec": Wrapper(folder_options="--cwd", stays=True),
}


def add_wrapper(name: str, *, value_options: Iterable[str] = (), operands: int = 0) -> None:
    """Have `shell_commands()` and `paths()` look behind one more program, in this whole process.

    Args:
        name: The program, with its subcommand if it has one: `"retry"` or `"mise exec"`.
        value_options: Its options that take a value, such as `["-n", "--times"]`.
        operands: How many words stand between its options and the command that it runs.
    """
    options = value_options.split() if isinstance(value_options, str) else list(value_options)
    if len(name.split()) not in (1, 2) or "/" in name:
        raise HookportError(f"a wrapper is a program's name and at most one subcommand: {name!r}")
    if not all(option.startswith("-") for option in options):
        raise HookportError(f"each of value_options must start with a dash: {options!r}")
    if operands < 0:
        raise HookportError(f"operands must not be negative: {operands}")
    _WRAPPERS[" ".join(name.split())] = Wrapper(" ".join(options), operands)


class Wrapped:
    """What a wrapper runs: the `arguments` of the command, after its `assignments`."""

    def __init__(self, wrapper: Wrapper, options: Options) -> None:
        self.wrapper = wrapper
        self.options = options
        rest = options.operands[wrapper.operands :]
        if wrapper.operands and rest and rest[0].text not in ("-c", "--command"):
            # Options may follow the operands too, as in `aws-vault exec prod --no-session`.
            rest = leading_options(options.program, rest, wrapper.value_options).operands
        start = 0
        while start < len(rest) and _comes_before_the_command(rest[start].text):
            start += 1
        self.assignments = [argument for argument in rest[:start] if "=" in argument.text]
        self.arguments = rest[start:]


def unwrap(
    name: str, arguments: list[Argument], more: Mapping[str, Wrapper] | None = None
) -> Wrapped | None:
    """Look behind the program `name`, given its arguments. `None` if it is no wrapper."""
    wrappers = {**_WRAPPERS, **more} if more else _WRAPPERS
    wrapper = wrappers.get(name)
    # Options may come before a subcommand, as in `uv --quiet run`.
    for index, argument in enumerate(arguments[:_LATEST_SUBCOMMAND]):
        if with_subcommand := wrappers.get(f"{name} {argument.text}"):
            before = leading_options(name, arguments[: index + 1], with_subcommand.value_options)
            if before.operands == [argument]:
                wrapper, arguments = with_subcommand, arguments[:index] + arguments[index + 1 :]
                break
    if wrapper is None:
        return None
    options = leading_options(name, arguments, wrapper.value_options)
    if name == "env" and options.operands and options.operands[0].text == "-":
        rest = options.operands[1:]
        options.operands = leading_options(name, rest, wrapper.value_options).operands
    if name == "command" and options.has("-v", "-V"):
        return None  # It only says where the program is.
    if name == "runuser" and not options.has("-u", "--user"):
        return None  # Then it takes a line, as `su` does.
    return Wrapped(wrapper, options)


def may_run_others(command: Command) -> bool:
    """Whether it is a program that `inner.py` or `supplied.py` can find other commands in."""
    if command.name == "git":
        return any(each.text in _GIT_RUNS_OTHERS for each in command.arguments)
    return command.name in _RUN_OTHERS


def _comes_before_the_command(text: str) -> bool:
    return text == "--" or "=" in text[1:]
