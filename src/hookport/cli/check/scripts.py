"""Commands that cannot start, or that read what is not there."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from tree_sitter import Node

from hookport.cli.check.matchers import Finding
from hookport.policy.script import SHELLS, ScriptRule
from hookport.policy.script_files import SCRIPT_SUFFIXES, commands_of, path_of, scripts_of
from hookport.protocol.bash_grammar import new_deadline, parse
from hookport.protocol.limits import HookportError

_INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|bun|deno|tsx|ruby|perl|php|uv|hookport")
_BUILTIN = re.compile(
    r":|true|false|echo|printf|exit|read|set|unset|trap|wait|shift|return|umask|ulimit|kill|pwd"
    r"|local|declare|readonly|break|continue|exec|let|mapfile|shopt|disown|getopts"
)
# A line that looks before it leaps, or changes where things are found, knows better than we do.
_CAREFUL = re.compile(
    r"(?:^|[\s;&|(])(?:\[\[?|test|command|which|type|hash|cd|pushd|source|\.|eval)\s|\|\||\(\)|PATH="
)
_PROVIDED = re.compile(
    r"CLAUDE_(PROJECT_DIR|ENV_FILE|PID|CONFIG_DIR|EFFORT|CODE_\w+|PLUGIN_OPTION_\w+)"
)
_IN_THE_PAYLOAD = {
    "TOOL_NAME": ".tool_name",
    "TOOL_INPUT": ".tool_input",
    "FILE": ".tool_input.file_path",
    "SESSION": ".session_id",
    "PROMPT": ".prompt",
}


def findings(rule: ScriptRule) -> Iterator[Finding]:
    if (seconds := rule.timeout or 0) >= 1000 and (seconds % 500 == 0 or seconds > 7200):
        what = f"a timeout of {seconds:g} seconds looks like milliseconds"
        yield what, f"write {seconds / 1000:g}"
    is_line = isinstance(rule.command, str)
    if is_line and rule.shell == "powershell":
        yield from _program(rule, SHELLS["powershell"][0])
        return
    if not (is_line and _CAREFUL.search(rule.name)):
        for argv in commands_of(rule):
            yield from _command(rule, argv, is_line)
    starts_a_shell = any(re.fullmatch(r"-\w*c", word) for word in rule.command)
    if is_line:
        yield from _variables(rule, rule.name, "")
    elif (found := re.search(r"\$(CLAUDE_\w+)", rule.name)) and not starts_a_shell:
        what = f"with `args` there is no shell to expand {found[0]}"
        yield what, f"write ${{{found[1]}}}, which the host fills in"
    for path, text in scripts_of(rule).items():
        if path.suffix in (".sh", ".bash") or re.match(r"#!.*sh\b", text):
            yield from _variables(rule, text, f" in {path.name}")


def _command(rule: ScriptRule, argv: list[str], is_line: bool) -> Iterator[Finding]:
    if re.search(r"[$`*?]", argv[0]) or (is_line and _BUILTIN.fullmatch(argv[0])):
        return
    yield from _program(rule, argv[0])
    if _INTERPRETER.fullmatch(os.path.basename(argv[0])) and not {"-c", "-e"} & {*argv}:
        script = next((word for word in argv[1:] if word.endswith(SCRIPT_SUFFIXES)), "$")
        if not re.search(r"[$`*?]", script) and not path_of(rule, script).exists():
            yield f"the script {script} does not exist", "correct the path"


def _program(rule: ScriptRule, word: str) -> Iterator[Finding]:
    path = path_of(rule, word)
    if "/" not in word:
        if not shutil.which(word, path=rule.env.get("PATH")):
            yield f"the program {word} is not on PATH", "install it, or give its path"
    elif not os.path.isfile(path):
        kind = "interpreter" if _INTERPRETER.fullmatch(path.name) else "script"
        yield f"the {kind} {word} does not exist", "correct the path, or install it again"
    elif not os.access(path, os.X_OK):
        yield f"the script {word} is not executable", "run chmod +x on it"
    else:
        yield from _shebang(rule, path)


def _shebang(rule: ScriptRule, path: Path) -> Iterator[Finding]:
    first = scripts_of(rule).get(path, "").partition("\n")[0]
    if first.startswith("\ufeff#!") or (first.startswith("#!") and first.endswith("\r")):
        yield f"the #! line of {path.name} has a BOM or ends in CRLF", "save it with LF and no BOM"
    elif first.startswith("#!") and (words := first[2:].split()):
        named = [word for word in words[1:] if word[0] != "-" and "=" not in word]
        program = named[0] if words[0].endswith("/env") and named else words[0]
        if not shutil.which(program, path=rule.env.get("PATH")):
            yield f"{path.name} needs the interpreter {program}, which is missing", "install it"


def _variables(rule: ScriptRule, text: str, where: str) -> Iterator[Finding]:
    try:
        root = parse(text.encode(errors="replace"), new_deadline())
    except HookportError:
        return
    given = rule.variables(None)
    for node, quoted in _expansions(root):
        written = (node.text or b"").decode()
        found = re.fullmatch(r"\$\{?(CLAUDE_\w+)\}?", written)  # one with a default is fine
        if not found or re.search(rf"\b{found[1]}=|\b(read|for)\b.* {found[1]}\b", text):
            continue
        name = found[1]
        if not (name in given or name in os.environ or _PROVIDED.fullmatch(name)):
            field = next((v for key, v in _IN_THE_PAYLOAD.items() if key in name), None)
            fix = f"read it from stdin: jq -r {field}" if field else "read the payload on stdin"
            fix = "use $CLAUDE_PROJECT_DIR outside a plugin" if "PLUGIN" in name else fix
            yield f"the variable ${name}{where} does not exist, so it is empty", fix
        elif not (quoted or where) and (name == "CLAUDE_PROJECT_DIR" or " " in given.get(name, "")):
            yield f"{written} is unquoted, so a path with a space breaks it", f'write "{written}"'


def _expansions(root: Node) -> Iterator[tuple[Node, bool]]:
    """Each `$NAME` or `${...}`, and whether it is safe from being split into words."""
    pending = [(root, False)]
    while pending:
        node, quoted = pending.pop()
        if node.type in ("simple_expansion", "expansion"):
            yield node, quoted
        if node.type == "command_substitution":
            quoted = False
        quoted |= node.type in ("string", "variable_assignment", "heredoc_body")
        pending += [(child, quoted) for child in reversed(node.named_children)]
