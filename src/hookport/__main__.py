"""The `hookport` command."""

import gc
import sys

_DISPATCH_FLAGS = ("--host", "--event", "--seconds", "--scope")
_RUN_FLAGS = (*_DISPATCH_FLAGS, "--on-failure", "--lane", "--installed")


def main() -> None:
    """Run the command line.

    A host starts `run POLICY --flag value ...` for every event, and argparse would add a quarter
    to its time. So that form is passed straight on, as is `dispatch --flag value ...` for the
    configured hooks. So is `hook`, which only the launcher starts. argparse reads everything else.
    """
    # Looking for garbage would be a sixth of a hook's short life. `cli.app` turns it back on.
    gc.disable()
    command, *arguments = sys.argv[1:] or [""]
    if command == "hook":
        from hookport.cli.hook import main as answer

        answer(arguments)
    if command == "run" and arguments and not arguments[0].startswith("-"):
        options = _options(arguments[1:], _RUN_FLAGS)
        if options is not None:
            from hookport.runtime.command_hook import run_file

            run_file(arguments[0], **options)
    if command == "dispatch" and (options := _options(arguments, _DISPATCH_FLAGS)) is not None:
        from hookport.tools.dispatch import dispatch_configured

        dispatch_configured(**options)
    from hookport.cli.app import main as run_command

    sys.exit(run_command(sys.argv[1:]))


def _options(words: list[str], known: tuple[str, ...]) -> dict[str, str] | None:
    """`--flag value` pairs as keyword arguments, or None if the words are anything else."""
    flags, values = words[::2], words[1::2]
    if len(flags) != len(values) or not set(flags).issubset(known):
        return None
    names = [flag.removeprefix("--").replace("-", "_") for flag in flags]
    return dict(zip(names, values, strict=True))


if __name__ == "__main__":
    if not sys.flags.safe_path:
        # `python -m` puts the current folder first, where a `json.py` would replace the real one.
        sys.path.append(sys.path.pop(0))
    main()
