"""The `hookport` command."""

import gc
import sys

# Each flag of `run`, and the argument of `CommandHook` that takes its value and checks it.
_RUN_FLAGS = {
    "--host": "host",
    "--event": "event",
    "--on-failure": "on_failure",
    "--seconds": "seconds",
    "--scope": "scope",
    "--lane": "lane",
    "--installed": "installed",
}
_DISPATCH_FLAGS = ("--host", "--event", "--seconds", "--scope")


def main() -> None:
    """Run the command line.

    A host starts `run POLICY --flag value ...` for every event, and argparse would add a quarter
    to its time. So that form is passed straight on, as is `dispatch --flag value ...` for the
    configured hooks. So is `hook`, which only the launcher starts. argparse reads everything else.
    """
    argv = sys.argv[1:]
    if argv[:1] == ["hook"]:
        _hook(argv[1:])
    flags, values = argv[2::2], argv[3::2]
    is_run = len(argv) >= 2 and argv[0] == "run" and not argv[1].startswith("-")
    has_pairs = len(flags) == len(values) and all(flag in _RUN_FLAGS for flag in flags)
    if is_run and has_pairs:
        _run(argv[1], {_RUN_FLAGS[flag]: value for flag, value in zip(flags, values, strict=True)})
    flags, values = argv[1::2], argv[2::2]
    has_pairs = len(flags) == len(values) and all(flag in _DISPATCH_FLAGS for flag in flags)
    if argv[:1] == ["dispatch"] and has_pairs:
        _dispatch({flag[2:]: value for flag, value in zip(flags, values, strict=True)})
    from hookport.cli.app import main as run_command

    sys.exit(run_command(argv))


def _hook(arguments: list[str]) -> None:
    gc.disable()
    from hookport.cli.hook import main as answer

    gc.freeze()
    gc.enable()
    answer(arguments)


def _run(policy: str, options: dict[str, str]) -> None:
    # Collecting garbage among imported modules, then and at exit, would be a sixth of the call.
    gc.disable()
    from hookport.runtime.command_hook import run_file

    gc.freeze()
    gc.enable()
    run_file(policy, **options)


def _dispatch(options: dict[str, str]) -> None:
    gc.disable()
    from hookport.tools.dispatch import dispatch_configured

    gc.freeze()
    gc.enable()
    dispatch_configured(**options)


if __name__ == "__main__":
    if not sys.flags.safe_path:
        # `python -m` puts the current folder first, where a `json.py` would replace the real one.
        sys.path.append(sys.path.pop(0))
    main()
