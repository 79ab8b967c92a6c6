"""Programs that take a script or a pattern, and then files."""

from __future__ import annotations

from hookport.shell.commands.arguments import Argument
from hookport.shell.commands.wrappers import SHELLS
from hookport.shell.programs.use import HERE, Use, each_used, is_file, is_like_a_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hookport.shell.commands.command import Command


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
    from hookport.shell.commands.searches import Search

    search = Search(command)
    if command.name == "rg" and command.has("--files"):  # It lists names, and opens no file.
        return each_used(search.files, "read")
    if not search.is_recursive:
        return each_used(search.files, "read")
    return [Use(each, "read", True, search.names, search.skips) for each in search.files or [HERE]]


def _inserted(command: Command) -> list[Use]:
    from hookport.shell.commands.text_programs import inserted_files

    return each_used(inserted_files(command), "read") if command.name != "perl" else []


def _format(command: Command) -> list[Use]:
    """Formatters and linters, which change the files that they are given if they are told to."""
    only_looks = command.has("--check", "--diff")
    formats = command.name in ("black", "isort", "rustfmt") or command.runs("ruff", "format")
    changes = not only_looks and (formats or command.has("-w", "--write", "--fix"))
    files = [each for each in command.options.operands if is_like_a_path(each, command.cwd)]
    return each_used(files, "write" if changes else "read")


USES: dict[str, Callable[[Command], list[Use]]] = {
    **dict.fromkeys([*SHELLS, "source", "."], _script),
    **dict.fromkeys(["sed", "gsed", "perl"], _stream_editor),
    **dict.fromkeys(["awk", "gawk"], _awk),
    **dict.fromkeys(["jq", "yq"], _query),
    **dict.fromkeys(["grep", "egrep", "fgrep", "rg", "ag"], _search),
    **dict.fromkeys(["black", "eslint", "gofmt", "isort", "prettier", "ruff", "rustfmt"], _format),
}
