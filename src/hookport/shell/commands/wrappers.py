"""Programs that run another command, and how to find that command among their arguments."""

from __future__ import annotations

from hookport.errors import HookportError
from hookport.shell.commands.arguments import Argument
from hookport.shell.commands.options import Options, leading_options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from hookport.shell.commands.command import Command

SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "mksh", "fish", "csh", "tcsh")
SCRIPTED = ("sed", "gsed", "awk", "gawk")
# These programs have a shell run the value of an option.
LINE_OPTIONS = {"doppler": "--command", "mise": "-c --command", "nix-shell": "--run --command"}
_RUN_OTHERS = (
    *LINE_OPTIONS,
    *SHELLS,
    *SCRIPTED,
    *("source", ".", "eval", "trap", "alias", "su", "runuser", "sg", "newgrp", "script"),
    *("find", "fd", "fdfind", "parallel"),
)
_GIT_RUNS_OTHERS = ("foreach", "rebase", "bisect", "filter-branch", "-c")
_LATEST_SUBCOMMAND = 12


class Wrapper:
    """Where a program's own arguments end and the command that it runs begins.

    `value_options` take a value, and `operands` is how many other words come before the command.
    `folder_options` name the folder to run in. A wrapper that `stays` is listed as well as its
    command, because rules about it are common. Where the command always comes `after` one of some
    words, such as `--`, the options need not be known.
    """

    def __init__(
        self,
        value_options: str = "",
        operands: int = 0,
        folder_options: str = "",
        stays: bool = False,
        after: str = "",
    ) -> None:
        self.value_options = f"{value_options} {folder_options}"
        self.operands = operands
        self.folder_options = folder_options.split()
        self.stays = stays
        self.after = after.split()


_NPX = Wrapper("-c -p -w --call --package --prefix --registry --workspace", stays=True)
_CONDA = Wrapper("-n -p --name --prefix", folder_options="--cwd", stays=True)
_UV = Wrapper(
    "-i -p -w --config-file --default-index --env-file --extra --extra-index-url --from --group "
    "--index --index-url --no-extra --no-group --only-group --package --project --python --with "
    "--with-editable --with-requirements",
    folder_options="--directory",
    stays=True,
)
_AFTER_DASHES = Wrapper(stays=True, after="--")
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
    "aws-vault exec": _AFTER_DASHES,
    "bun x": _NPX,
    "bundle exec": Wrapper(stays=True),
    "bunx": _NPX,
    "conda run": _CONDA,
    "cross-env": Wrapper(stays=True),
    "direnv exec": Wrapper(operands=1, stays=True),
    "doppler run": _AFTER_DASHES,
    "dotenv": Wrapper("-c -e -f -v --file", stays=True),
    "dotenv run": Wrapper("-f --file", stays=True),
    "dotenvx run": _AFTER_DASHES,
    "hatch run": Wrapper("-e --env", stays=True),
    "mamba run": _CONDA,
    "micromamba run": _CONDA,
    "mise exec": _AFTER_DASHES,
    "mise x": _AFTER_DASHES,
    "nix develop": Wrapper(stays=True, after="-c --command"),
    "nix shell": Wrapper(stays=True, after="-c --command"),
    "npm exec": _NPX,
    "npm x": _NPX,
    "npx": _NPX,
    "op run": _AFTER_DASHES,
    "pdm run": Wrapper("-p --project --venv", stays=True),
    "pipenv run": Wrapper(stays=True),
    "pipx run": Wrapper("--python --spec", stays=True),
    "pixi run": Wrapper("-e --environment --manifest-path", stays=True),
    "pnpm dlx": Wrapper("--package", stays=True),
    "pnpm exec": Wrapper("-F --filter", folder_options="-C --dir", stays=True),
    "pnpx": _NPX,
    "poetry run": Wrapper("-P --project", folder_options="-C --directory", stays=True),
    "shx": Wrapper(stays=True),
    "uv run": _UV,
    "uvx": _UV,
    "yarn dlx": _NPX,
    "yarn exec": Wrapper(folder_options="--cwd", stays=True),
}
_PYTHON = Wrapper("-c -m -W -X", stays=True)
_PACKAGE_MANAGERS = ("bun", "pnpm", "yarn")
_PACKAGE_MANAGER = Wrapper("-e -F -p --eval --filter", folder_options="-C --cwd --dir", stays=True)
# These are the package managers' own subcommands, and the usual names of a project's scripts.
_NOT_PROGRAMS = (
    "add audit bin build cache check ci clean config coverage create dedupe deploy dev doctor e2e "
    "env fetch format generate global help i import info init install licenses link lint list ln "
    "login logout ls outdated pack patch plugin pm preview prune publish rebuild release remove rm "
    "root run serve set setup start store t test typecheck un uninstall unlink up update upgrade "
    "version view watch why workspaces"
)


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
        while start < len(rest) and _comes_before_the_command(rest[start].text, wrapper):
            start += 1
        self.assignments = [argument for argument in rest[:start] if "=" in argument.text]
        self.arguments = rest[start:]


def unwrap(
    name: str, arguments: list[Argument], more: Mapping[str, Wrapper] | None = None
) -> Wrapped | None:
    """Look behind the program `name`, given its arguments. `None` if it is no wrapper."""
    wrappers = {**_WRAPPERS, **more} if more else _WRAPPERS
    if name == "uv" and [each.text for each in arguments[:2]] == ["tool", "run"]:
        name, arguments = "uvx", arguments[2:]
    wrapper = wrappers.get(name)
    # Options may come before a subcommand, as in `uv --quiet run`.
    for index, argument in enumerate(arguments[:_LATEST_SUBCOMMAND]):
        if with_subcommand := wrappers.get(f"{name} {argument.text}"):
            before = leading_options(name, arguments[: index + 1], with_subcommand.value_options)
            if before.operands == [argument]:
                wrapper, arguments = with_subcommand, arguments[:index] + arguments[index + 1 :]
                break
    if name.startswith("python") and wrapper is None:
        return _module_of_python(arguments)
    if name in _PACKAGE_MANAGERS and wrapper is None:
        return _program_of_package(name, arguments)
    if wrapper is None:
        return None
    if wrapper.after:
        markers = [index for index, each in enumerate(arguments) if each.text in wrapper.after]
        if not markers:
            return None
        arguments = arguments[markers[0] + 1 :]
    options = leading_options(name, arguments, wrapper.value_options)
    if name == "env" and options.operands and options.operands[0].text == "-":
        rest = options.operands[1:]
        options.operands = leading_options(name, rest, wrapper.value_options).operands
    if name == "command" and options.has("-v", "-V"):
        return None  # It only says where the program is.
    if name == "runuser" and not options.has("-u", "--user"):
        return None  # Then it takes a line, as `su` does.
    return Wrapped(wrapper, options)


def _module_of_python(arguments: list[Argument]) -> Wrapped | None:
    """Take `python -m pip install` to run `pip install`."""
    # What follows the module is its own, so the options are read one more at a time.
    for end, last in enumerate(arguments[:_LATEST_SUBCOMMAND], 1):
        options = leading_options("python", arguments[:end], _PYTHON.value_options)
        if options.operands or options.has("-c"):
            break
        if modules := options.values("-m"):
            module = Argument(modules[0].written, modules[0].values, last.word)
            options.operands = [module, *arguments[end:]]
            return Wrapped(_PYTHON, options) if module.is_known else None
    return None


def _program_of_package(name: str, arguments: list[Argument]) -> Wrapped | None:
    """Take `pnpm prisma migrate` to run `prisma migrate`, but `pnpm rm` to run nothing."""
    options = leading_options(name, arguments, _PACKAGE_MANAGER.value_options)
    texts = [operand.text for operand in options.operands]
    start = 2 if name == "yarn" and texts[:1] == ["workspace"] else 0
    if name != "pnpm" and texts[start : start + 1] in (["run"], ["exec"]):
        start += 1
    options.operands = leading_options(name, options.operands[start:], "").operands
    program = options.operands[0].text if options.operands else ""
    # A name such as `db:reset` is a script's, and one such as `a.ts` is a file's.
    if not program.replace("-", "").isalnum() or program in _NOT_PROGRAMS.split():
        return None
    return Wrapped(_PACKAGE_MANAGER, options)


def may_run_others(command: Command) -> bool:
    """Whether it may have other commands written inside it, as `sh` and `find` do."""
    if command.name == "git":
        return any(each.text in _GIT_RUNS_OTHERS for each in command.arguments)
    return command.name in _RUN_OTHERS


def _comes_before_the_command(text: str, wrapper: Wrapper) -> bool:
    is_package = wrapper is _UV  # It takes no assignments, but `twine==5.0`.
    return text == "--" or ("=" in text[1:] and not is_package)
