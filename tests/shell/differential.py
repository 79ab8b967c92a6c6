"""Compare the reader with real bash and with shfmt. For a long run, see scripts/shell-fuzz."""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from shell.generator import damaged, generated

from hookport import HookportError
from hookport.shell.commands.arguments import has_gaps
from hookport.shell.commands.reading import read_commands
from hookport.shell.syntax.grammar import DECLARATIONS, parse
from hookport.shell.syntax.tree import Simple

STUB = '#!/bin/sh\nprintf \'%s\\0\' "$PWD" "$@" > "$LOG/$$"\n'


class Bash:
    """Runs scripts in `folder`, where the only programs are `stub`, `env` and bash itself."""

    start = ("bash", "--norc")

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.home = self.folder / "home"
        programs = self.folder / "bin"
        programs.mkdir()
        (programs / "stub").write_text(STUB)
        (programs / "stub").chmod(0o755)
        for name in ("bash", "env"):
            (programs / name).symlink_to(shutil.which(name))
        folder = self.home
        for _ in range(40):
            folder.mkdir(exist_ok=True)
            (folder / "in").touch()
            folder /= "a"

    def calls(self, script):
        """The folder and the arguments of each call of `stub`."""
        with tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as log:
            variables = {"PATH": self.folder / "bin", "HOME": self.home, "LOG": log}
            process = subprocess.Popen(
                [shutil.which(self.start[0]), self.start[1], "-c", script, "script"],
                cwd=self.home,
                env=variables | {"FUNCNEST": "4", "LC_ALL": "C.UTF-8"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=5)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            logged = [path.read_bytes().decode(errors="replace") for path in Path(log).iterdir()]
        return [text.split("\0")[:-1] for text in logged if text]

    def unlisted(self, script, with_folders=True):
        """The calls that bash makes and that no listed command accounts for."""
        commands = read_commands(script, cwd=str(self.home))
        for command in () if with_folders else commands:
            command.folders = None  # In a damaged script a `cd` may fail.
        return [
            call
            for call in self.calls(script)
            if not any(_accounts_for(command, call[0], call[1:]) for command in commands)
        ]


class Zsh(Bash):
    """The same, with zsh running the scripts."""

    start = ("zsh", "-f")


def _accounts_for(command, folder, words):
    """Whether the command has these words and this folder, as far as it claims to know them."""
    if command.unknown:
        return True
    if command.name != "stub":
        return False
    if (
        command.folders
        and not has_gaps(command.folders)
        and folder not in [each.text for each in command.folders]
    ):
        return False
    for index, argument in enumerate(command.arguments[1:]):
        values = argument.values
        if values is None or any(v.glob or v.is_example or "/dev/fd/" in v.text for v in values):
            return True  # It may become any number of words.
        if index >= len(words) or words[index] not in [value.text for value in values]:
            return False
    return len(words) == len(command.arguments) - 1


def words_by_shfmt(script):
    """The words of each simple command as they are written. `None` if shfmt cannot tell."""
    if "$x#" in script:
        return None  # shfmt 3.6 takes this for the start of a comment, and bash does not.
    source = script.encode()
    run = subprocess.run(["shfmt", "-ln=bash", "--to-json"], input=source, capture_output=True)
    if run.returncode:
        return None
    commands = []

    def note(node):
        if node.get("Type") == "CallExpr" and node.get("Args"):
            words = [source[w["Pos"]["Offset"] : w["End"]["Offset"]] for w in node["Args"]]
            commands.append([word.decode() for word in words])
        return node

    json.loads(run.stdout, object_hook=note)
    # After `<<E | [[ a ]]`, shfmt 3.6 takes the here-document for commands.
    return None if ["E"] in commands else _comparable(commands)


def words_by_hookport(script):
    commands = []
    for node in parse(script).walk():
        if isinstance(node, Simple) and node.words:
            commands.append([script[slice(*w.span)] if w.span else w.text for w in node.words])
    return _comparable(commands)


def _comparable(commands):
    """For shfmt, `time`, `[[`, `let` and the declarations are not commands."""
    found = []
    for words in commands:
        while words and (words[0] == "time" or (len(words) > 1 and "=" in words[0][1:2])):
            words = words[1:]
        if words and words[0] not in ("[[", "let", *DECLARATIONS) and "=" not in words[0]:
            found.append([word.removesuffix("\\\n").removesuffix("\\") for word in words])
    return sorted(found)


def main(count, first):
    differences = refused = skipped = 0
    with tempfile.TemporaryDirectory() as folder:
        bash = Bash(folder)
        os.environ["HOME"] = str(bash.home)
        for seed in range(first, first + count):
            script, problems = generated(seed), []
            try:
                problems += bash.unlisted(script)
                expected, found = words_by_shfmt(script), words_by_hookport(script)
                skipped += expected is None
                if expected not in (None, found):
                    problems += [words for words in expected if words not in found]
                    problems.append([words for words in found if words not in expected])
            except HookportError as error:
                problems.append(error)
            if not problems:
                script = damaged(seed)
                try:
                    problems += bash.unlisted(script, with_folders=False)
                except HookportError:
                    refused += 1
            if problems:
                differences += 1
                print(f"seed {seed}: {problems}\n{script!r}\n")
    print(f"{count} valid and {count} damaged scripts: {differences} differences.")
    print(f"hookport refused {refused} damaged scripts, and shfmt {skipped} valid ones.")
    return 1 if differences else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="shell-fuzz")
    parser.add_argument("count", type=int, nargs="?", default=2000, help="how many scripts")
    parser.add_argument("first", type=int, nargs="?", default=0, help="the first one's seed")
    sys.exit(main(**vars(parser.parse_args())))
