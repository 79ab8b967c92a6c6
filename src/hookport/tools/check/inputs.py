"""Code that looks for the event where it is not.

A hook gets the event as JSON on stdin. No variable, placeholder or argument holds it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping

from hookport.policy.script import ScriptRule
from hookport.policy.script_files import commands_in, commands_of, script_in, text_of
from hookport.protocol.table import TABLE, EventSpec
from hookport.shell.syntax.survey import expansions
from hookport.shell.syntax.tree import Expansion, Function, Node
from hookport.tools.check import Finding
from hookport.tools.check.code import Code

_PROVIDED = re.compile(
    r"CLAUDE_(PROJECT_DIR|ENV_FILE|PID|CONFIG_DIR|EFFORT|CODE_(?!TOOL_INPUT|TOOL_NAME)\w+|PLUGIN_OPTION_\w+)"
)
# What people expect a variable for, with or without `CLAUDE_`, and where the payload has it.
_IN_THE_PAYLOAD = {
    r"(TOOL_(INPUT_)?|CHANGED_|EDITED_|MODIFIED_)?FILES?(_?PATHS?)?": ".tool_input.file_path",
    r"(TOOL_(INPUT_)?)?COMMAND": ".tool_input.command",
    r"TOOL(_NAME)?": ".tool_name",
    r"TOOL_(INPUT(_JSON)?|ARGS|ARGUMENTS|PARAMS|PARAMETERS)|ARGUMENTS": ".tool_input",
    r"TOOL_(OUTPUT|RESULT|RESPONSE)": ".tool_response",
    r"TOOL_USE_ID": ".tool_use_id",
    r"SESSION(_ID)?": ".session_id",
    r"TRANSCRIPT(_PATH)?": ".transcript_path",
    r"(USER_)?PROMPT|USER_(INPUT|MESSAGE)": ".prompt",
    r"NOTIFICATION(_MESSAGE)?": ".message",
    r"HOOK_EVENT(_NAME)?|EVENT_(NAME|TYPE)": ".hook_event_name",
    r"HOOK_INPUT": ".",
    r"CWD|WORKING_DIR(ECTORY)?": ".cwd",
}
_ONE_ARGUMENT = re.compile(r"TOOL_INPUT_(\w+)")
_THE_PROJECT = re.compile(r"(CLAUDE_)?(PROJECT|WORKSPACE)_(DIR|ROOT|PATH)")
_THE_PLUGIN = re.compile(r"(CLAUDE_)?PLUGIN_(DIR|ROOT|PATH|DATA)")
# The variables that hold a folder, whose path may have a space in it on any machine.
_FOLDERS = ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA")
_LOOKUP = re.compile(r"""(?:environ\.get\(|environ\[|getenv\(|process\.env[.[])["']?(\w+)""")
# `$NAME`, `${NAME}`, and `${NAME:-}`, which only keeps `set -u` quiet.
_WITHOUT_FALLBACK = re.compile(r"\$\{?(?P<name>[A-Za-z_]\w*)(?P<default>:?-)?\}?")
# `${tool_input.file_path}` or `{{tool.name}}`, as if the host filled in a template.
_PLACEHOLDER = re.compile(r"(?:\$\{(?=\w+\.)|\{\{ ?)((?:tool|file)[\w.]*) ?\}\}?")
_SETS_UNSEEN_VARIABLES = re.compile(r"(?:^|[\s;&|({])(?:eval|source|\.)\s")
_READS_STDIN = re.compile(r"\b(cat|jq|read|stdin)\b")

_NUMBERED_ARGUMENT = re.compile(r"\$[1-9]|\$\{[1-9](:?-)?\}")
_ALL_ARGUMENTS = ("$@", "$*", "${@}", "${*}")
_SETS_ARGUMENTS = re.compile(r"\bset +(--|[^-+\s])")
# A script that counts its arguments, or also reads stdin, may well do without any.
_DOES_WITHOUT = re.compile(r"\$#|\b(cat|jq|read|stdin)\b")
_OPENS_STDIN = re.compile(r"""\b(open|readFileSync|readFile)\(["']/dev/stdin""")

# What people call a field of the payload, by its real name. A name in camelCase is a slip too.
_OTHER_NAMES = {
    "tool_input": "tool_args tool_arguments tool_params tool_parameters",
    "tool_response": "tool_result tool_output",
    "error": "tool_error tool_response tool_result tool_output",
    "prompt": "user_prompt user_message user_input",
    "last_assistant_message": "assistant_message assistant_response",
}
# Fields of tool events, whose names no other JSON is likely to have.
_TOOL_FIELDS = ("tool_name", "tool_input", "tool_response")
# `.get("name")` or `["name"]`, but not the target of an assignment.
_KEY_READ = re.compile(r"""(?:\.get\(\s*|[\w)\]]\[)\\?["'](\w+)\\?["'](?!\]\s*=[^=])""")
# `.name` in jq or JavaScript, but not a method, part of a file's name or assigned to.
_MEMBER_READ = re.compile(r"\.(\w+)\b(?![(/-]|\.(?:jsonl?|log|txt)\b|\s*=[^=])")
_DESTRUCTURING = re.compile(r"\{([\w\s,]+)\}\s*=[^=]")


def missing_fields(
    rule: ScriptRule, pieces: list[Code], events: Mapping[str, set[EventSpec]]
) -> Iterator[Finding]:
    """Each field that the code reads and the event lacks, unless the right one is read too.

    Args:
        rule: The rule to look at.
        pieces: Its code.
        events: For the text of each piece of code, all the events that it is run for.
    """
    read = {name for code in pieces for name in _fields_read(code)}
    text = "\n".join(code.without_comments for code in pieces)
    # A line of the transcript has fields of its own, in camelCase.
    reads_transcript = "transcript_path" in read
    said = set()  # A line holds the code that it gives to `python -c`, so a name may come twice.
    for code in pieces:
        specs = sorted(events[code.text], key=lambda spec: (spec is not rule.spec, spec.name))
        for name in _fields_read(code):
            is_there = any(hasattr(spec.event, name) for spec in specs)
            if is_there or name in said or (reads_transcript and not name.islower()):
                continue
            said.add(name)
            meant = [(spec, field) for spec in specs if (field := _field_meant(name, spec))]
            if any(field in read or re.search(f"[\"']{field}[\"']", text) for _, field in meant):
                continue
            if meant:
                spec, field = meant[0]
                yield _lacks(code, name, spec, f"read {field}")
            elif (field := _tool_field_meant(name)) and "hook_event_name" not in read:
                fix = f"read {field} on an event that has it, such as PostToolUse"
                yield _lacks(code, name, rule.spec, fix)


def _lacks(code: Code, name: str, spec: EventSpec, fix: str) -> Finding:
    return Finding(f"{code.name} reads {name}, a field that {spec.name} does not have", fix)


def _fields_read(code: Code) -> list[str]:
    text = code.without_comments
    names = _KEY_READ.findall(text)
    if code.language != "python":  # There, a dot is followed by an attribute, and never by a key.
        names += _MEMBER_READ.findall(text)
        names += re.findall(r"\w+", " ".join(_DESTRUCTURING.findall(text)))
    return list(dict.fromkeys(names))


def _field_meant(name: str, spec: EventSpec) -> str | None:
    """The event's field that goes by this name elsewhere."""
    name = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower() if name[0].islower() else name
    fields = [field for field, others in _OTHER_NAMES.items() if name in others.split()]
    if name.startswith(("tool_", "stop_hook_", "transcript_")):
        fields.insert(0, name)
    return next((field for field in fields if hasattr(spec.event, field)), None)


def _tool_field_meant(name: str) -> str | None:
    meant = name if name in _TOOL_FIELDS else _field_meant(name, TABLE["PostToolUse"])
    return meant if meant in _TOOL_FIELDS else None


def variables(rule: ScriptRule, pieces: list[Code]) -> Iterator[Finding]:
    """What is wrong with the variables in the pieces of code that a rule runs."""
    has_shell = any(code.is_shell and not code.file for code in pieces)
    if not has_shell and rule.shell != "powershell":
        for name in re.findall(r"\$(CLAUDE_\w+)", rule.name):
            if name in rule.variables():
                what = f"with `args` there is no shell to expand ${name}"
                yield Finding(what, f"write ${{{name}}}, which the host fills in")
            else:
                yield _missing(rule, name, "", is_only_reader=True)
        for name in re.findall(r"\$\{(\w+)\}", rule.name):
            if name not in rule.variables() and _names_a_folder(name):
                yield _missing(rule, name, "", is_only_reader=True)
    for found in _PLACEHOLDER.finditer(rule.name):
        # Between backticks it is JavaScript's own way to put a value in a text.
        if "`" not in rule.name:
            field = _field_for(found[1].replace(".", "_"))
            fix = f"read it from stdin: jq -r {field}" if field else "read the payload on stdin"
            yield Finding(f"the placeholder {found[0]} does not exist: no host fills it in", fix)
    for code in pieces:
        names = _unset_in_shell(rule, code) if code.is_shell else _unset_in_program(rule, code)
        is_only_reader = len(names) == 1 and not _READS_STDIN.search(code.text)
        where = f" in {code.name}" if code.file else ""
        for name in dict.fromkeys(names):
            yield _missing(rule, name, where, is_only_reader or not code.is_shell)
        if not code.file:
            yield from _unquoted(rule, code)
            yield from _in_single_quotes(code)


def _names_a_folder(name: str) -> bool:
    return bool(_THE_PROJECT.fullmatch(name) or _THE_PLUGIN.fullmatch(name))


def _exists(rule: ScriptRule, name: str) -> bool:
    return name in rule.variables() or name in os.environ or bool(_PROVIDED.fullmatch(name))


def _field_for(name: str) -> str | None:
    """The `jq` path of what a variable of this name was expected to hold."""
    name = name.upper().removeprefix("CLAUDE_").removeprefix("CODE_")
    for pattern, field in _IN_THE_PAYLOAD.items():
        if re.fullmatch(pattern, name):
            return field
    argument = _ONE_ARGUMENT.fullmatch(name)
    return f".tool_input.{argument[1].lower()}" if argument else None


def _unset_in_shell(rule: ScriptRule, code: Code) -> list[str]:
    """The name in each expansion that is meant to come from the host, and does not."""
    tree = code.tree
    used = [expansion for expansion, _ in expansions(tree)] if tree else []
    # In `${CLAUDE_PLUGIN_ROOT:-$PLUGIN_ROOT}`, the second name is there for another agent.
    starts = tuple(f"${{{name}" for name in rule.variables())
    provided = (one for one in used if one.text.startswith(starts))
    fallbacks = {inner for one in provided for inner in one.walk()}
    names = []
    for expansion in used:
        found = _WITHOUT_FALLBACK.fullmatch(expansion.text)
        if not found or expansion in fallbacks or _exists(rule, name := found["name"]):
            continue
        if name.startswith("CLAUDE_"):
            # With a default, any other name may be an option of the script's own.
            is_the_hosts = not found["default"] or bool(_field_for(name))
        else:
            looks_like_it = _field_for(name) or _names_a_folder(name)
            is_the_hosts = bool(looks_like_it) and not _SETS_UNSEEN_VARIABLES.search(code.text)
        if is_the_hosts and not _is_assigned(name, code.text):
            names.append(name)
    everything = text_of(rule) if names else ""
    return [name for name in names if not _is_assigned(name, everything)]


def _is_assigned(name: str, text: str) -> bool:
    setter = r"\b(?:read|for|mapfile|readarray|getopts|printf -v)\b[^;\n]*"
    return bool(re.search(rf"\b{name}[:+]?=|{setter} {name}\b", text))


def _unset_in_program(rule: ScriptRule, code: Code) -> list[str]:
    """A program that also reads stdin has a name such as `TOOL_INPUT` only as a fallback."""
    reads_stdin = re.search(r"stdin|readFileSync\(0", code.text, re.IGNORECASE)
    return [
        name
        for name in _LOOKUP.findall(code.text)
        if _field_for(name)
        and (name.startswith("CLAUDE_") or (name.startswith("TOOL_") and not reads_stdin))
        and not (_exists(rule, name) or _is_assigned(name, rule.name))
    ]


def _missing(rule: ScriptRule, name: str, where: str, is_only_reader: bool) -> Finding:
    what = f"the variable ${name}{where} does not exist, so it is empty"
    if "PLUGIN" in name or _THE_PROJECT.fullmatch(name):
        return Finding(what, _fix_for_folder(rule, name))
    field = _field_for(name)
    if field is None:
        return Finding(what, "read the payload on stdin")
    if rule.spec.on == "file_path":
        field = field.removeprefix(".tool_input")
    if is_only_reader:
        return Finding(what, f"read it from stdin: jq -r {field}")
    fix = "stdin can be read only once, so start with payload=$(cat), and read it from that: "
    return Finding(what, fix + f'printf %s "$payload" | jq -r {field}')


def _fix_for_folder(rule: ScriptRule, name: str) -> str:
    meant, remark = "CLAUDE_PROJECT_DIR", ""
    if "PLUGIN" in name and rule.plugin_root:
        meant = "CLAUDE_PLUGIN_DATA" if "DATA" in name else "CLAUDE_PLUGIN_ROOT"
    elif "PLUGIN" in name:
        remark = " outside a plugin"
    # With `args`, the host fills in only the form with braces.
    return f"use ${meant}{remark}" if isinstance(rule.command, str) else f"use ${{{meant}}}{remark}"


def _in_single_quotes(code: Code) -> Iterator[Finding]:
    for command in commands_in(code.text) if code.is_shell else ():
        paths = (command[0], script_in(command)) if command and not command.started_by else ()
        for word in command.words:
            if word.text in paths and word.text.startswith("$CLAUDE_") and not word.has_expansion:
                what = f"the variable in {word.text} is not expanded between single quotes"
                yield Finding(what, f'write "{word.text}"')


def _unquoted(rule: ScriptRule, code: Code) -> Iterator[Finding]:
    tree, variables = code.tree, rule.variables()
    for expansion, is_safe in expansions(tree) if tree else ():
        name = expansion.variable or ""
        if not is_safe and name in _FOLDERS and name in variables:
            what = f"{expansion.text} is unquoted, so a path with a space breaks it"
            yield Finding(what, f'write "{expansion.text}"')


def arguments_and_streams(rule: ScriptRule, pieces: list[Code]) -> Iterator[Finding]:
    """What keeps the event from reaching a rule's pieces of code, or its reason from leaving."""
    for code in pieces:
        if argument := _missing_argument(rule, code):
            what = f"{argument} in {code.name} is empty: a hook is given no arguments"
            yield Finding(what, "read the payload on stdin, as in jq -r .tool_input.command")
        for device, fix in _devices_opened(rule, code):
            what = f"{code.name} opens {device}, which fails on Linux: a hook's streams are sockets"
            yield Finding(what, fix)


def _missing_argument(rule: ScriptRule, code: Code) -> str | None:
    if code.tree is None or _SETS_ARGUMENTS.search(code.text):
        return None
    is_own_line = code.text == rule.command
    if not (is_own_line or _needs_arguments_it_lacks(rule, code)):
        return None
    for expansion in _outside_functions(code.tree):
        # A script often ends with `main "$@"`, which needs no argument.
        is_all = is_own_line and expansion.text in _ALL_ARGUMENTS
        if is_all or _NUMBERED_ARGUMENT.fullmatch(expansion.text):
            return expansion.text
    return None


def _needs_arguments_it_lacks(rule: ScriptRule, code: Code) -> bool:
    if not (code.file and rule.spec.has_tool) or _DOES_WITHOUT.search(code.text):
        return False
    ends_a_command = any(os.path.basename(argv[-1]) == code.name for argv in commands_of(rule))
    return ends_a_command and "xargs" not in rule.name


def _outside_functions(node: Node) -> Iterator[Expansion]:
    if isinstance(node, Expansion):
        yield node
    if not isinstance(node, Function):
        for child in node.children():
            yield from _outside_functions(child)


def _devices_opened(rule: ScriptRule, code: Code) -> Iterator[tuple[str, str]]:
    """Each device that stands for one of the host's streams, with what to write for it."""
    # The line may give its script other streams than the host's.
    if code.text != rule.command and re.search("[|<>]", rule.name):
        return
    if not code.is_shell and _OPENS_STDIN.search(code.text):
        yield "/dev/stdin", "open the descriptor: write 0 for that name"
    for command in commands_in(code.text) if code.is_shell else ():
        targets = [redirect.target for redirect in command.redirects]
        inputs = [one.target for one in command.redirects if "<" in one.operator]
        has_other_input = command.piped_from or set(inputs) - {"/dev/stdin"}
        is_opened = inputs or (command.name in ("cat", "jq", "grep") and "/dev/stdin" in command)
        if is_opened and not has_other_input:
            yield "/dev/stdin", "leave it out, as a command reads stdin by itself"
        if "/dev/stderr" in targets:
            yield "/dev/stderr", "write >&2"
