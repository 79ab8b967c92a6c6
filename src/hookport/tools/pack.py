"""Write a policy, and all that it needs, as a plugin."""

from __future__ import annotations

import ast
import os
import re
import shlex
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hookport import hosts
from hookport.config.edits import Edits
from hookport.errors import HookportError
from hookport.install.installer import Plan, installer_of, is_ignored, is_plugin
from hookport.install.interpreter import needs_in
from hookport.install.line import PLUGIN
from hookport.install.site import Site, join_reference
from hookport.libraries import is_library
from hookport.policy.loading import load_policy, split_reference
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import SCRIPT_SUFFIXES, commands_of, script_in, scripts_of
from hookport.runtime.environment import block_of, names_environment
from hookport.session.project import root_of
from hookport.tools.starter import own_source
from hookport.watching import matching

_OWN_FOLDER = "policy"
_FILE_NAME = re.compile(r"[\w./-]{1,200}\.\w{1,10}\b")
_SHELL_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s;&|()<>"'])+""")
_PROJECT = r"\$(?:CLAUDE_PROJECT_DIR|\{CLAUDE_PROJECT_DIR(?::-[^}]*)?\})"

_Rewrites = dict[tuple[int, int], str]
"""New source for parts of a Python file, by the bytes at which each starts and ends."""


def plan_plugin(reference: str, out: Path) -> Plan:
    """Plan to write the plugin in `out`. This loads the policy, so call it in its environment."""
    path, variable = split_reference(reference)
    file, own = Path(os.path.realpath(path)), out / _OWN_FOLDER
    if out.exists() and any(out.iterdir()) and not is_plugin(out):
        raise HookportError(f"{out} has other files in it; name a new or an empty folder")
    if file.is_relative_to(own.resolve()):
        raise HookportError(f"{path} is the plugin's own copy; pack the policy that it came from")
    _require_source(file)
    plan = Plan()
    files = _files_of(file, variable, plan.warnings)
    with TemporaryDirectory() as folder:  # The copy must load with nothing else around it.
        trial = Edits()
        _copy(trial, files, file.parent, Path(folder))
        trial.apply()
        try:
            copy = join_reference(Path(folder, file.name), variable)
            needs = needs_in(sys.executable, hosts.DEFAULT, copy, folder)
        except HookportError as error:
            raise HookportError(f"a copy of the policy does not load: {error}") from None
    for old in own.rglob("*"):
        if old.is_dir():
            plan.edits.prune(old)
        elif "__pycache__" not in old.parts:
            plan.edits.write(old, None)
    _copy(plan.edits, files, file.parent, own)
    needs.named(join_reference(f"{_OWN_FOLDER}/{file.name}", variable))
    installer_of(hosts.DEFAULT).add_plugin(plan, Site(hosts.DEFAULT, PLUGIN, out), needs)
    if re.search(rb"file://|\bpath *=", block_of(path)):
        plan.warnings.append("its block names a path of this machine; give a URL before sharing it")
    return plan


def _require_source(file: Path) -> None:
    if not file.is_file():
        raise HookportError(f"the policy {file} does not exist")
    if names_environment(str(file)):
        return
    requirement = f'"hookport @ {own_source() or "git+https://HOST/hookport@TAG"}"'
    lines = f'# /// script\n# requires-python = ">=3.11"\n# dependencies = [{requirement}]\n# ///'
    advice = f"Add these lines at its top:\n{lines}"
    if block_of(str(file)):
        advice = f"In its `dependencies`, name hookport as:\n{requirement}"
    raise HookportError(f"{file} names no source for hookport, which its users lack. {advice}")


def _copy(edits: Edits, files: dict[Path, bytes], source: Path, target: Path) -> None:
    for file, content in files.items():
        mode = 0o755 if os.access(file, os.X_OK) else None
        edits.write(target / file.relative_to(source), content, mode)


def _files_of(policy_file: Path, variable: str, warnings: list[str]) -> dict[Path, bytes]:
    """The policy, what it reads as it loads or watches, its scripts, and what those import."""
    folder, opened = policy_file.parent, []

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            opened.append(os.path.abspath(os.fsdecode(arguments[0])))

    sys.addaudithook(note)
    policy = load_policy(join_reference(policy_file, variable))
    read = [Path(path) for path in tuple(opened) if not is_library(path)]
    rules = [rule for rule in policy.rules() if isinstance(rule, ScriptRule)]
    patterns = [*policy.watched, *(pattern for rule in rules for pattern in rule.watch)]
    # A relative pattern is in the project of whoever runs the policy, so it names nothing to pack.
    read += [Path(path) for one in patterns if os.path.isabs(one) for path in matching(one, "/")]
    rewrites: dict[Path, _Rewrites] = {}
    scripts = [script for rule in rules for script in _scripts_of(rule, folder, rewrites)]
    files = [one for one in read if one.is_relative_to(folder) and one.suffix != ".pyc"]
    files = list(dict.fromkeys([policy_file, *filter(Path.is_file, files), *scripts]))
    mentioned: set[Path] = set()
    for file in files:  # The list grows as it is read.
        text = file.read_text("utf-8", "replace")
        _require_portable(file, text, folder)
        named = set(_named_in(text, file.parent, folder))
        mentioned |= named
        needed = set(_imported_by(text, file.parent, folder)) if file.suffix == ".py" else set()
        if file in scripts:  # A policy also names files that it only protects.
            needed |= {one for one in named if one.suffix in SCRIPT_SUFFIXES}
            _require_own_helpers(file, text, needed, folder)
            scripts += needed
        files += sorted(needed.difference(files))
    for file in sorted(mentioned.difference(files)):
        advice = "if a rule reads it, give its path from `__file__` in `Policy(watch=...)`"
        warnings.append(f"{file.relative_to(folder)} is mentioned but not packed: {advice}")
    return {file: _rewritten(file, rewrites.get(file, {})) for file in files}


def _scripts_of(rule: ScriptRule, folder: Path, rewrites: dict[Path, _Rewrites]) -> list[Path]:
    """A rule's scripts. Raises `HookportError` for one that the plugin would not find."""
    os.environ["CLAUDE_PROJECT_DIR"] = os.devnull
    anywhere = scripts_of(rule)
    os.environ["CLAUDE_PROJECT_DIR"] = root_of(folder)
    redirected, packed = _redirect(rule, folder, rewrites), []
    for script in scripts_of(rule):
        file = Path(os.path.normpath(script))
        if (script in anywhere or file in redirected) and file.is_relative_to(folder):
            packed.append(file)
        elif {Path.home(), Path(root_of(folder))} & {*file.parents} and not is_library(str(file)):
            name = str(file.relative_to(folder)) if file.is_relative_to(folder) else file.name
            raise HookportError(
                f"the rule at {rule.place} runs {file}, which another project does not have. "
                f"Keep it with the policy, and name it as `Path(__file__).parent / {name!r}`"
            )
    return packed


def _redirect(rule: ScriptRule, folder: Path, rewrites: dict[Path, _Rewrites]) -> set[Path]:
    """Have the policy's copy run the plugin's copy of each script named from the project's root.

    Returns those scripts. Only a command that is spelt out in the call of `wrap` can be changed.
    """
    name, _, line = rule.place.rpartition(":")
    source, root, redirected = Path(name), root_of(folder), set()
    if not (source.is_relative_to(folder) and source.is_file()):
        return set()
    started = (word for argv in commands_of(rule) for word in (argv[0], script_in(argv)) if word)
    scripts = {Path(root, word) for word in started}.intersection(scripts_of(rule))

    def copy_of(word: str) -> str | None:
        path = re.sub(f"^{_PROJECT}/", "", word)
        file = Path(root, path)
        if os.path.isabs(path) or ".." in file.parts or file not in scripts:
            return None
        if not file.is_relative_to(folder):
            return None
        redirected.add(file)
        return str(file.relative_to(folder))

    def in_shell(word: re.Match[str]) -> str:
        copy = copy_of(re.sub("[\"']", "", word[0]))
        return f'"$CLAUDE_PLUGIN_ROOT"/{_OWN_FOLDER}/{shlex.quote(copy)}' if copy else word[0]

    for span, text in _command_literals(source, int(line)):
        if isinstance(rule.command, str):
            if (command := _SHELL_WORD.sub(in_shell, text)) != text:
                rewrites.setdefault(source, {})[span] = ascii(command)
        elif copy := copy_of(text):  # No shell fills in a variable in a list of words.
            own_folder = f"__file__.removesuffix({str(source.relative_to(folder))!a})"
            rewrites.setdefault(source, {})[span] = f"{own_folder} + {copy!a}"
    return redirected


def _command_literals(source: Path, line: int) -> Iterator[tuple[tuple[int, int], str]]:
    """The strings that are the command of the `wrap` at a line, each after the bytes it spans."""
    code = source.read_bytes().removeprefix(BOM_UTF8)
    line_starts = [0, *accumulate(map(len, code.splitlines(keepends=True)))]
    for call in ast.walk(ast.parse(code)):
        match call:
            case ast.Call(func=ast.Attribute(attr="wrap") as method, args=[_, command]):
                words = command.elts if isinstance(command, ast.List | ast.Tuple) else [command]
                for word in words if method.end_lineno == line else ():
                    if isinstance(word, ast.Constant) and isinstance(word.value, str):
                        start = line_starts[word.lineno - 1] + word.col_offset
                        end = line_starts[(word.end_lineno or 0) - 1] + (word.end_col_offset or 0)
                        yield (start, end), word.value


def _rewritten(file: Path, rewrites: _Rewrites) -> bytes:
    content = file.read_bytes()
    for (start, end), text in sorted(rewrites.items(), reverse=True):
        content = content.removeprefix(BOM_UTF8)
        content = content[:start] + text.encode() + content[end:]
    return content


def _require_own_helpers(script: Path, text: str, helpers: set[Path], folder: Path) -> None:
    """A script that misses its helper fails, and by default the action then goes ahead."""
    for helper in sorted(helpers - {script}):
        name = re.escape(os.path.relpath(helper, root_of(folder)))
        from_root = rf"""{_PROJECT}"?/|(?<!\S)(?:\.|source|sh|bash) +["']?(?:\./)?"""
        if re.search(rf"(?m)^[^#\n]*(?:{from_root}){name}\b", text):
            raise HookportError(
                f"{script} looks for {helper.name} in the project, which will be another one. "
                f'Name it as "$(dirname "$0")/{os.path.relpath(helper, script.parent)}"'
            )


def _require_portable(file: Path, text: str, folder: Path) -> None:
    if is_ignored(file) and not is_ignored(folder / "any other file"):
        raise HookportError(f"the policy needs {file}, but git ignores that, so it may be private")
    code = text.replace("\r\n", "\n").replace(os.fsdecode(block_of(str(file))), "")
    if f"{folder}/" in code:
        raise HookportError(f"{file} names {folder}, a path of this machine; go from its own path")


def _named_in(text: str, own_folder: Path, top: Path) -> Iterator[Path]:
    """The files under `top` that a text names, as in `$(dirname "$0")/lib.sh`."""
    for name in set(_FILE_NAME.findall(re.sub(r"\$\w+", "", text))):
        for start in (own_folder, top):
            file = Path(os.path.normpath(start / name.lstrip("/")))
            if file.is_relative_to(top) and os.path.isfile(file):
                yield file


def _imported_by(source: str, own_folder: Path, top: Path) -> Iterator[Path]:
    """The modules under `top` that some Python imports, even inside a function."""
    nodes: list[ast.AST] = []
    with suppress(SyntaxError, ValueError):  # A script may be for another version of Python.
        nodes += ast.walk(ast.parse(source.removeprefix("\ufeff")))
    for node in nodes:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        starts, package = [own_folder, top], ""
        if isinstance(node, ast.ImportFrom):
            package = f"{node.module}." if node.module else ""
            starts = (
                [own_folder, *own_folder.parents][node.level - 1 :][:1] if node.level else starts
            )
        for alias in node.names:
            for place in starts:
                for part in (package + alias.name).split("."):
                    place /= part
                    modules = (place.with_suffix(".py"), place / "__init__.py")
                    yield from (one for one in modules if one.is_relative_to(top) and one.is_file())
