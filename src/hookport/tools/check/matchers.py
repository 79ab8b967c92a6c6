"""Matchers and conditions that never fire, with the ones to write instead."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from hookport.errors import HookportError
from hookport.policy.condition import Condition
from hookport.policy.matcher import Matcher
from hookport.policy.rule import Rule
from hookport.protocol.table import EventSpec
from hookport.tools.check import Finding

# A tool and its argument, as in `Bash(git *)`, `Bash:git*`, `Bash git` or `Bash.*git`.
_TOOL_AND_ARGUMENT = re.compile(
    r"\^?(?P<tool>[A-Za-z]+)(?:\\?\((?P<bracketed>.*?)\\?\)\$?|(?:: ?| +|\.\*)(?P<rest>.+))"
)
_COMPARISON = re.compile(r"==|!=|&&| matches |\btool(_name)?( ?[=:]| in )")
_FILE_PATTERN = re.compile(r"\S*(\\\.|\*\.|/)\S*")
_TOOLS_THEN_ARGUMENT = re.compile(r"\^?\(([A-Za-z|]+)\)([:(].+)")
_WHOLE_GROUP = re.compile(r"\^?\((?:\?:)?([^()]*)\)\$?")
# The parts of a regular expression that do not ask for any one character.
_NOT_REQUIRED = re.compile(
    r"\[[^]]*\]|\([^()]*\|[^()]*\)|\(\?<?[!=][^()]*\)|\([^()]*\)[*?]"
    r"|\(\?(?:[a-z-]*:|<\w+>)|\{[\d,]*\}|\\?[^\\)][*?]"
)
_IN_NO_TOOL_NAME = re.compile(r"""[\s"'=:/&,;<>!@#]|\\[.s(]""")
_REGEX_FOR_A_COMMAND = re.compile(r"^\^|\\[sb]|^(git|gh|npm|pnpm|yarn|docker) [a-z-]+\.\*")
_WRONG_SEPARATOR = re.compile(r"""[][&/;+"']|\b(?i:or|and)\b""")
_SEPARATORS = re.compile(rf"{_WRONG_SEPARATOR.pattern}|[\s,|]")
_MOST_CONDITIONS = 8

# These are the tools that the host declares, and retired ones, since naming one does no harm.
# Agents gain tools, so a name that is missing here is not wrong for that reason alone.
_LISTED = """
    Agent Artifact ArtifactCheck ArtifactComments ArtifactData AskUserQuestion Bash BashOutput
    CodeHost CronCreate CronDelete CronList DesignSync Edit EndConversation EnterPlanMode
    EnterWorktree ExitPlanMode ExitWorktree FetchInboxMessage GetGoal GetTask GitStatusCheck Glob
    Grep KillBash KillShell LS LSP ListAgents ListConnectors ListMcpResourcesTool ListPeers
    ListPlugins ListSkills MarkChapter McpEvents McpTaskCheck McpTaskResumePolling
    McpTaskShowQuestion Monitor MultiEdit NoReplyNeeded NotebookEdit NotebookRead OfferChromeSetup
    OtherAgentsCheck PauseGoal Poll PowerShell Projects PublishPlugin PushNotification REPL Read
    ReadMcpResourceDirTool ReadMcpResourceTool ReadNotifications ReadWidgetContext RemoteTrigger
    ReportFindings SavePlugin ScheduleWakeup SearchMcpRegistry SearchPlugins SearchSkills SendFile
    SendMessage SendToProject SendToProjectContext SendUserFile SendUserMessage SetGoal
    ShareOnboardingGuide ShowOnboardingRolePicker Skill SlashCommand SuggestConnectors
    SuggestPluginInstall SuggestSkills SwitchModel Task TaskCreate TaskGet TaskList TaskOutput
    TaskStop TaskUpdate TeamCreate TeamDelete ThreadsReadMessages ThreadsSendMessage TodoRead
    TodoWrite ToolSearch WaitForMcpServers WebFetch WebSearch Workflow WrapUp Write Yield
    memory_list memory_read memory_write propose_skills read_app_message request_computer wait
"""
TOOLS = tuple(_LISTED.split())
_BY_LOWER_CASE = {tool.lower(): tool for tool in TOOLS}

# What people, and other agents, call the common tools.
_OTHER_WORDS = {
    "Bash": "shell sh terminal command exec execute run runcommand runshellcommand",
    "Edit": "editfile fileedit replace strreplace applypatch update modify",
    "Write": "writefile filewrite create createfile",
    "Read": "readfile fileread view",
    "WebFetch": "fetch",
    "Agent": "subagent",
}


def findings(rule: Rule, condition_key: str) -> Iterator[Finding]:
    """What is wrong with a rule's matcher and condition.

    Args:
        rule: The rule to look at.
        condition_key: What comes before a condition in the rule's file: `"if": ` or `when=`.
    """
    found: list[Finding] = []
    if rule.compiled_matcher and rule.matcher:
        if rule.spec.has_tool:
            ignore_case = rule.dialect.matchers_ignore_case
            found += ToolMatcher(rule.spec, rule.matcher, ignore_case, condition_key).findings()
        else:
            found += _values_that_never_come(rule.spec, rule.compiled_matcher, rule.matcher)
    if not found and (why := rule.dead_end()):
        what, _, fix = why.rpartition("; ") if "; " in why else (why, "", "name one tool")
        found.append(Finding(what, fix))
    yield from found
    better = None if rule.dialect.matchers_ignore_case else corrected_condition(rule.when or "")
    if better and not found:
        what = f"the condition {rule.when!r} never fires: there is no such tool"
        yield Finding(what, f"write {_listed([better], condition_key)}")
    if rule.condition and _REGEX_FOR_A_COMMAND.search(rule.condition.pattern):
        conditions = _conditions(rule.spec, rule.condition.tool, rule.condition.pattern)
        what = f"the condition {rule.when!r} takes `*` as a wildcard, not a regular expression"
        fix = f"write {_listed(conditions, condition_key)}" if conditions else "test in the script"
        yield Finding(what, fix)


def corrected_condition(text: str) -> str | None:
    """`Bash(git *)` for `bash(git *)` or `Bsah(git *)`, or None if the tool is not misspelt."""
    tool, bracket, rest = text.partition("(")
    meant = None if tool in TOOLS else _tool_named(tool) or _misspelt(tool)
    return meant and meant + bracket + rest


def _values_that_never_come(spec: EventSpec, matcher: Matcher, text: str) -> Iterator[Finding]:
    """For an event that is matched on one of a few known values."""
    if not spec.values:
        return
    fix = f"use one of {', '.join(spec.values)}"
    if matcher.names is None and not any(map(matcher.accepts, spec.values)):
        yield Finding(f"the matcher {text!r} never fires", fix)
    for name in matcher.names or ():
        if name not in spec.values:
            yield Finding(f"the matcher {name!r} never fires", fix)


class ToolMatcher:
    """The matcher of a tool event, looked at one alternative at a time.

    Args:
        spec: The event.
        text: The matcher, which need not be valid.
        ignore_case: Whether the host ignores case. Such a host also matches its own tool names.
        condition_key: What comes before a condition in the advice.
    """

    def __init__(self, spec: EventSpec, text: str, ignore_case: bool, condition_key: str) -> None:
        self._spec = spec
        self._text = text
        self._ignore_case = ignore_case
        self._condition_key = condition_key
        matcher = self._compiled(text)
        self._is_list = matcher is not None and matcher.names is not None
        self._fires_for = [tool for tool in TOOLS if matcher and matcher.accepts(tool)]
        if self._is_list:
            self._parts = [name.strip() for name in re.split("[|,]", text) if name.strip()]
        else:
            self._parts = _alternatives(text)

    def findings(self) -> Iterator[Finding]:
        """Each alternative that no tool call can satisfy."""
        if _COMPARISON.search(self._text) and not self._is_lookaround():
            yield self._comparison()
            return
        if tools := self._badly_listed():
            what = f"the matcher {self._text!r} is not read as a list of tools"
            yield Finding(what, f'write "{"|".join(tools)}"')
            return
        for part in self._parts:
            if fix := self._fix_for(part):
                what = f"the matcher {part!r} never fires: it sees only the tool's name"
                yield Finding(what, fix)

    def _badly_listed(self) -> list[str]:
        """The tools in a matcher such as `Edit or Write`, `Edit/Write` or `["Bash"]`."""
        names = [name for name in _SEPARATORS.split(self._text) if name]
        if not _WRONG_SEPARATOR.search(self._text) or not all(name in TOOLS for name in names):
            return []
        works = set(names) <= set(self._fires_for) and "[" not in self._text
        return [] if works else names

    def _is_lookaround(self) -> bool:
        return not _COMPARISON.search(re.sub(r"\(\?<?[!=]", "", self._text))

    def _comparison(self) -> Finding:
        """As in `tool == "Bash"`. An `||` in one is an empty alternative, which matches all."""
        effect = "fires for every tool" if len(self._fires_for) == len(TOOLS) else "never fires"
        what = f"the matcher {self._text!r} {effect}: it is a pattern, not an expression"
        tools = [word for word in dict.fromkeys(re.findall(r"\w+", self._text)) if word in TOOLS]
        if not tools or "!=" in self._text:
            return Finding(what, "match the tool's name, and test the rest in the script")
        fix = f'match "{"|".join(tools)}"'
        if re.search("&&|matches", self._text):
            fix += ", and test the rest in the script"
        return Finding(what, fix)

    def _fix_for(self, part: str) -> str | None:
        """What to write for one alternative, or None if it may well fire."""
        if self._accepts_a_tool(part):
            return None
        if self._text.lower() in ("all", "any", "**", self._spec.name.lower()):
            return 'write "*"'
        if re.fullmatch(r"\.[a-z]+", part):
            return self._with_condition(["Edit", "Write"], f"*{part}")
        if name := re.fullmatch(r"\^?([\w-]+)\$?", part):
            return self._fix_for_name(name[1], is_whole=self._is_list or part.endswith("$"))
        names = re.split(r"[\s,]+", part.strip())
        if all(name in TOOLS or name.startswith("mcp__") for name in names) and names != [part]:
            return f'write "{"|".join(names)}", with no spaces or commas'
        call = _TOOL_AND_ARGUMENT.fullmatch(part)
        tool = call and _tool_named(call["tool"])
        is_impossible = _IN_NO_TOOL_NAME.search(_NOT_REQUIRED.sub("", part))
        if call and tool and (is_impossible or tool == "Bash" or ".*" not in part[: len(tool) + 2]):
            argument = call["rest"] or call["bracketed"]
            if part.startswith(f"{call['tool']}.*") and tool != "Bash":
                argument = f"*{argument}"
            return self._with_condition([tool], argument)
        if part.startswith("*") and "." not in part:
            return f'write "{part.replace("*", ".*")}"'
        if not is_impossible and self._compiled(part):
            return None
        if "mcp__" in part:
            return "write the tool's name with only letters, digits, _ and -"
        if _FILE_PATTERN.fullmatch(part):
            return self._with_condition(["Edit", "Write"], part)
        return self._with_condition(["Bash"], part)

    def _fix_for_name(self, name: str, is_whole: bool) -> str | None:
        if name.startswith("mcp"):
            is_prefix = re.fullmatch(r"mcp(__(?:(?!__).)*(__)?)?", name)
            # A host that ignores case has MCP names of its own, with one `__` in them.
            if is_prefix and is_whole and not self._ignore_case:
                return f'a plain name must match whole: write "{name.rstrip("_")}__.*"'
            return None
        if self._ignore_case:
            meant = _with_letters_swapped(name)
        elif meant := _tool_named(name):
            is_covered = meant in self._fires_for
            return None if is_covered else f'names are case-sensitive: write "{meant}"'
        else:
            meant = _misspelt(name)
        if meant:
            return None if meant in self._fires_for else f'write "{meant}"'
        # Beside a name that works, an unknown one may be for another agent that reads the file.
        if self._fires_for or self._ignore_case or not is_whole or "mcp__" in self._text:
            return None
        if meant := _described_by(name):
            return f'write "{meant}"'
        is_program = name.islower() or name == "Git"
        return self._with_condition(["Bash"], name.lower()) if is_program else None

    def _with_condition(self, tools: list[str], argument: str) -> str:
        """The advice to match on `tools`, and to say the rest in a condition."""
        fix = f'match "{"|".join(tools)}"'
        if len(self._parts) > 1:
            fix += " in a group of its own"
        if argument in ("", "*", ":*"):
            return fix
        conditions = [one for tool in tools for one in _conditions(self._spec, tool, argument)]
        if not conditions:
            return f"{fix}, and test its input in the script"
        return f"{fix}, with {_listed(conditions, self._condition_key)}"

    def _accepts_a_tool(self, part: str) -> bool:
        if not self._is_list and re.fullmatch(r"[\w ,-]*", part):
            part = f"(?:{part})"  # On its own it would be read as a list of names.
        matcher = self._compiled(part)
        return matcher is not None and any(map(matcher.accepts, TOOLS))

    def _compiled(self, text: str) -> Matcher | None:
        try:
            return Matcher(self._spec, text, self._ignore_case)
        except HookportError:
            return None


def _alternatives(regex: str) -> list[str]:
    """`a|b(c|d)` has the alternatives `a` and `b(c|d)`, and `^(a|b)$` has `^a$` and `^b$`."""
    if (group := _WHOLE_GROUP.fullmatch(regex)) and not group[1].startswith("?"):
        start = "^" if regex.startswith("^") else ""
        end = "$" if regex.endswith("$") else ""
        return [start + part + end for part in _alternatives(group[1])]
    if call := _TOOLS_THEN_ARGUMENT.fullmatch(regex):  # As in `(Edit|Write):*.py`.
        tools = call[1].split("|")
        if all(tool in TOOLS for tool in tools):
            return [tool + call[2] for tool in tools]
    parts, depth = [""], 0
    for token in re.findall(r"\\.|\[[^]]*\]|.", regex, re.DOTALL):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if token == "|" and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return parts


def _conditions(spec: EventSpec, tool: str, argument: str) -> list[str]:
    """The conditions that say what `argument` means, or none if a wildcard cannot say it."""
    patterns = [_as_wildcard(tool, choice) for choice in _choices(argument)]
    if len(patterns) > _MOST_CONDITIONS or any(re.search(r"[][\\(){}|+?^$]", p) for p in patterns):
        return []
    conditions = [f"{tool}({pattern})" for pattern in patterns]
    try:
        Condition(spec, conditions[0])
    except HookportError:
        return []  # This tool takes no pattern.
    return conditions


def _choices(text: str) -> list[str]:
    """`git (add|rm)` is `git add` or `git rm`, and `*.{js,ts}` is `*.js` or `*.ts`."""
    group = re.search(r"\((?:\?:)?([^()]*)\)(?![?*+])|\{([^{}]*,[^{}]*)\}", text)
    if not group:
        return _alternatives(text)
    before, after = text[: group.start()], text[group.end() :]
    if re.search(r"[({]", before + after):
        return [text]  # More groups than one are left to the script.
    options = group[1].split("|") if group[2] is None else group[2].split(",")
    expanded = (one for option in options for one in _alternatives(before + option + after))
    return list(dict.fromkeys(expanded))


def _as_wildcard(tool: str, text: str) -> str:
    """A pattern that may be in part a regular expression, with `*` as its only operator."""
    text = re.sub(r"\\s[+*]?", " ", text.strip().removeprefix("^").removesuffix("$"))
    text = re.sub(r"(?<![\\*])\.[*+]", "*", text.replace("\\b", ""))
    if tool != "Bash" and re.fullmatch(r"\\\.\w+", text):
        text = f"*{text}"  # A file's suffix.
    text = re.sub(r"\\([./-])", r"\1", text)
    if tool == "Bash":
        return text if text.endswith("*") else f"{text.rstrip()} *"
    return f"{text}*" if text.endswith("/*") else text


def _listed(conditions: list[str], condition_key: str) -> str:
    written = [condition_key + json.dumps(one, ensure_ascii=False) for one in conditions]
    return written[0] if len(written) == 1 else f"one hook each for {' and '.join(written)}"


def _tool_named(name: str) -> str | None:
    """The tool that has this name in any case."""
    return _BY_LOWER_CASE.get(name.lower())


def _with_letters_swapped(name: str) -> str | None:
    """The tool whose name has the same letters, as `Write` has those of `Wirte`."""
    letters = sorted(name.lower())
    return next((tool for tool in TOOLS if sorted(tool.lower()) == letters), None)


def _misspelt(name: str) -> str | None:
    """The tool whose name is one slip of the keyboard away from this one."""
    if swapped := _with_letters_swapped(name):
        return swapped
    variants = _less_one_letter(name.lower())
    long_enough = (tool for tool in TOOLS if len(tool) > 3)
    return next((tool for tool in long_enough if variants & _less_one_letter(tool.lower())), None)


def _described_by(name: str) -> str | None:
    """The tool that a name such as `Shell`, `write_file` or `BashTool` stands for."""
    word = name.lower().replace("_", "").replace("-", "").removesuffix("tool")
    for tool, words in _OTHER_WORDS.items():
        if word in words.split():
            return tool
    return _tool_named(word)


def _less_one_letter(word: str) -> set[str]:
    """Two words share one of these if a letter is added, dropped, changed or moved."""
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}
