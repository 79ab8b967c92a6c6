"""What every guard answers where a line does not tell what it runs."""

from __future__ import annotations

from hookport import Decision, ask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport import ShellCommand


def ask_if_unreadable(commands: list[ShellCommand]) -> Decision | None:
    """Ask about the first unknown command, such as the `sh` of `curl x | sh`, if there is one."""
    for command in commands:
        if command.unknown:
            return ask(
                f"what `{' '.join(command)[:200]}` runs cannot be read from this line. "
                "Write the command out, or save the script to a file, read it and run that."
            )
    return None
