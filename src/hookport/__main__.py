"""The `hookport` command. `run` is picked out first, so that it pays for no other import."""

import gc
import sys

_RUN_OPTIONS = ("--event", "--on-failure", "--lane", "--installed", "--scope")


def main() -> None:
    command, *arguments = sys.argv[1:] or [""]
    options = dict(zip(arguments[1::2], arguments[2::2], strict=False))
    plain = len(arguments) % 2 and arguments[0][:1] != "-" and options.keys() <= set(_RUN_OPTIONS)
    if command == "run" and plain:
        # Collecting among imported modules, then and at exit, would be a sixth of the call.
        gc.disable()
        from hookport.runtime.command_hook import run_file

        gc.freeze()
        gc.enable()
        run_file(arguments[0], **{k[2:].replace("-", "_"): value for k, value in options.items()})
    from hookport.cli.app import main as run_command

    sys.exit(run_command(sys.argv[1:]))


if __name__ == "__main__":
    main()
