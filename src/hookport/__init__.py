"""Write a Claude Code hook once; run it as a command hook, in-process, or in another agent."""

import sys

__version__ = "0.2.0"

# Names are imported on first use, because a command hook pays for every import on every call.
_HOMES = {
    "protocol.events": "CommandRun TranscriptMessage",
    "codecs.answers": (
        "fold from_classic from_command_output losses read_command_output to_classic "
        "to_command_output"
    ),
    "codecs.payload": "from_command_input to_command_input from_tool_call to_tool_call",
    "runtime.command_hook": "run_hook",
    "runtime.sdk": "sdk_hooks",
    "policy.call": "LateAnswer RuleOutcome",
    "policy.rule": "matches",
    "policy.policy": "Policy",
    "protocol.decision": "Decision allow ask context deny halt rewrite",
    "protocol.edits": "FileChange",
    "hosts": "wiring_patterns",
    "libraries": "is_library",
    "shell.commands.command": "Redirect ShellCommand",
    "shell.paths.patterns": "PathPatterns",
    "shell.paths.touched": "TouchedPath",
    "shell.commands.wrappers": "add_wrapper",
    "errors": "HookportError LimitError",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport import checks as checks
    from hookport import config as config
    from hookport import guards as guards
    from hookport.codecs.answers import fold as fold
    from hookport.codecs.answers import from_classic as from_classic
    from hookport.codecs.answers import from_command_output as from_command_output
    from hookport.codecs.answers import losses as losses
    from hookport.codecs.answers import read_command_output as read_command_output
    from hookport.codecs.answers import to_classic as to_classic
    from hookport.codecs.answers import to_command_output as to_command_output
    from hookport.codecs.payload import from_command_input as from_command_input
    from hookport.codecs.payload import from_tool_call as from_tool_call
    from hookport.codecs.payload import to_command_input as to_command_input
    from hookport.codecs.payload import to_tool_call as to_tool_call
    from hookport.errors import HookportError as HookportError
    from hookport.errors import LimitError as LimitError
    from hookport.hosts import wiring_patterns as wiring_patterns
    from hookport.libraries import is_library as is_library
    from hookport.policy.call import LateAnswer as LateAnswer
    from hookport.policy.call import RuleOutcome as RuleOutcome
    from hookport.policy.policy import Policy as Policy
    from hookport.policy.rule import matches as matches
    from hookport.protocol.decision import Decision as Decision
    from hookport.protocol.decision import allow as allow
    from hookport.protocol.decision import ask as ask
    from hookport.protocol.decision import context as context
    from hookport.protocol.decision import deny as deny
    from hookport.protocol.decision import halt as halt
    from hookport.protocol.decision import rewrite as rewrite
    from hookport.protocol.edits import FileChange as FileChange
    from hookport.protocol.events import *  # noqa: F403
    from hookport.runtime.command_hook import run_hook as run_hook
    from hookport.runtime.sdk import sdk_hooks as sdk_hooks
    from hookport.shell.commands.command import Redirect as Redirect
    from hookport.shell.commands.command import ShellCommand as ShellCommand
    from hookport.shell.commands.wrappers import add_wrapper as add_wrapper
    from hookport.shell.paths.patterns import PathPatterns as PathPatterns
    from hookport.shell.paths.touched import TouchedPath as TouchedPath
else:

    def _module(name):
        __import__(f"hookport.{name}")
        return sys.modules[f"hookport.{name}"]

    def _event_names():
        return ["Event", "ToolArgs", "ToolEvent", *_module("protocol.table").TABLE]

    def __getattr__(name):
        """Import an exported name on its first use."""
        if name == "__all__":
            return sorted(["checks", "guards", *" ".join(_HOMES.values()).split(), *_event_names()])
        if name in ("checks", "config", "guards"):
            return _module(name)
        homes = [home for home, names in _HOMES.items() if name in names.split()]
        if not homes and name[:1].isupper() and name in _event_names():
            homes = ["protocol.events"]
        if not homes:
            raise AttributeError(f"module 'hookport' has no attribute {name!r}")
        value = globals()[name] = getattr(_module(homes[0]), name)
        return value

    def __dir__():
        return __getattr__("__all__")
