"""Print docs/api.md or docs/commands.md from the code: `reference.py api|commands`."""

import argparse
import inspect
import re
import sys

import hookport
from hookport import checks, config, guards, testing
from hookport.cli.app import parser
from hookport.protocol.table import TABLE

SECTION = re.compile(r"^(Args|Attributes|Returns|Raises):\n((?:    .*\n?)+)", re.M)
FOR_WAYS_IN = {"add", "logs", "notices"}


def prose(thing):
    """A docstring as Markdown, with its `Args:` and `Attributes:` as lists."""

    def as_list(section):
        items = re.split(r"^    (?=\S)", section[2], flags=re.M)[1:]
        if section[1] in ("Returns", "Raises"):
            return f"{section[1]}: {' '.join(section[2].split())}\n"
        pairs = (" ".join(item.split()).partition(": ") for item in items)
        return "".join(f"- `{name}`: {text}\n" for name, _, text in pairs)

    return SECTION.sub(as_list, inspect.getdoc(thing) or "").strip()


def call(name, function):
    """How it is called, without the types, which an editor shows."""
    try:
        signature = inspect.signature(function)
    except ValueError:
        return name
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def members(kind):
    """The public methods and properties of a class, with those of hookport's unexported bases."""
    exported = [getattr(hookport, name) for name in hookport.__all__]
    for base in kind.__mro__:
        if base is kind or (base.__module__.startswith("hookport") and base not in exported):
            for name, member in vars(base).items():
                is_code = inspect.isfunction(member) or isinstance(member, property)
                is_public = not name.startswith("_") and name not in FOR_WAYS_IN
                if is_code and is_public and member.__doc__:
                    yield name, member


def entry(name, thing, seen):
    print(f"\n### {name}\n")
    is_built_by_users = name in ("Policy", "CommandRun") or thing.__name__ in testing.__all__
    if inspect.isfunction(thing) or is_built_by_users:
        print(f"`{call(name, thing)}`\n")
    print(prose(thing))
    for member_name, member in members(thing) if inspect.isclass(thing) else ():
        if member not in seen:
            seen.add(member)
            shown = member_name if isinstance(member, property) else call(member_name, member)
            print(f"\n**`.{shown}`**\n\n{prose(member)}")


def api():
    print("# API reference\n")
    print("Generated from the docstrings by `scripts/reference.py api`.")
    print("[Events](events.md) has the fields of each event's class.")
    seen = set()
    for module in (hookport, guards, checks, config, testing):
        print(f"\n## {module.__name__}")
        names = set(module.__all__) - {
            "checks",
            "guards",
            *TABLE,
        }  # These have sections of their own.
        for name in sorted(names, key=lambda name: (name.lower(), name)):
            entry(name, getattr(module, name), seen)
    print("\n## Event classes\n\n| Class | When it fires, and what a rule can answer |\n|---|---|")
    for name, spec in TABLE.items():
        print(f"| `{name}` | {' '.join(prose(spec.event).split())} |")


def spelling(action):
    value = action.metavar or action.dest.upper()
    if action.choices:
        value = "\\|".join(action.choices)
    if action.nargs in ("+", "*"):
        value += "..."
    if action.nargs in ("?", "*"):
        value = f"[{value}]"
    return " ".join([*action.option_strings, *([] if action.nargs == 0 else [value])])


def commands():
    print("# Command reference\n")
    print("Generated from the code by `scripts/reference.py commands`.")
    (subcommands,) = parser()._subparsers._group_actions
    for name, command in subcommands.choices.items():
        example = command.epilog.splitlines()[-1].strip()
        print(f"\n## {name}\n\n{command.description}\n\n```sh\n{example}\n```\n")
        print("| Argument | Meaning |\n|---|---|")
        for action in command._actions:
            if action.help != argparse.SUPPRESS and action.dest != "help":
                print(f"| `{spelling(action)}` | {action.help} |")


if __name__ == "__main__":
    {"api": api, "commands": commands}[sys.argv[1]]()
