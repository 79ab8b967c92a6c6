"""The names of the tools that a hook can be shown, and the one that a slip was meant to be."""

from __future__ import annotations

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


def tool_named(name: str) -> str | None:
    """The tool that has this name in any case."""
    return _BY_LOWER_CASE.get(name.lower())


def with_letters_swapped(name: str) -> str | None:
    """The tool whose name has the same letters, as `Write` has those of `Wirte`."""
    letters = sorted(name.lower())
    return next((tool for tool in TOOLS if sorted(tool.lower()) == letters), None)


def misspelt(name: str) -> str | None:
    """The tool whose name is one slip of the keyboard away from this one."""
    if swapped := with_letters_swapped(name):
        return swapped
    variants = _less_one_letter(name.lower())
    long_enough = (tool for tool in TOOLS if len(tool) > 3)
    return next((tool for tool in long_enough if variants & _less_one_letter(tool.lower())), None)


def described_by(name: str) -> str | None:
    """The tool that a name such as `Shell`, `write_file` or `BashTool` stands for."""
    word = name.lower().replace("_", "").replace("-", "").removesuffix("tool")
    for tool, words in _OTHER_WORDS.items():
        if word in words.split():
            return tool
    return tool_named(word)


def _less_one_letter(word: str) -> set[str]:
    """Two words share one of these if a letter is added, dropped, changed or moved."""
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}
