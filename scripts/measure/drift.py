"""Show how the installed Claude Code differs from the recorded output table and from our events.

A mod calls `next(e)` once for each row of an event, with a settings hook giving that row's output.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from hookport.protocol.table import TABLE
from hookport.testing import ClaudeCode

OUTPUTS = Path(__file__).parents[2] / "fixtures/measured/outputs.jsonl"
HOOK = """cat > /dev/null; cd "$HOME/rows"; row=$(cat current) || exit 0
cat $row.out; cat $row.err >&2; . ./$row.end"""
MOD = """let done = false
export const register = on => {
  on('classic.%(event)s', async ($, e, next) => {
    for (let row = 0; row < %(rows)d && !done; row++) {
      await $.fs.write(`%(folder)s/current`, String(row))
      await $.fs.write(`%(folder)s/${row}.json`, JSON.stringify(await next(e)))
    }
    done = true
    return {}
  })
}
"""


def bash(command):
    return "Bash", {"command": command}


PROMPT, COMMAND = {"prompts": ["hello"]}, {"prompts": ["/own"]}
CALL = {"turns": [bash("true")]}
AGENT = {"turns": [("Agent", {"description": "a", "prompt": "a", "run_in_background": False})]}
TASK = ("TaskCreate", {"subject": "a", "description": "a"})
TASKS = {"turns": [TASK, ("TaskUpdate", {"taskId": "1", "status": "completed"})]}
COMPACT, SWITCH = {"prompts": ["hello", "/compact"]}, {"prompts": ["hello", "/model haiku", "hi"]}
TRIGGERS = {
    **dict.fromkeys(("PreToolUse", "PostToolUse", "PostToolBatch"), CALL),
    **dict.fromkeys(("SessionStart", "SessionEnd", "UserPromptSubmit", "Stop"), PROMPT),
    **dict.fromkeys(("SubagentStart", "SubagentStop"), AGENT),
    **dict.fromkeys(("TaskCreated", "TaskCompleted"), TASKS),
    **dict.fromkeys(("PreCompact", "PostCompact"), COMPACT),
    **dict.fromkeys(("PreModelSwitch", "PostModelSwitch"), SWITCH),
    **dict.fromkeys(("UserPromptExpansion", "PreSkillShellCommand"), COMMAND),
    "MessageDisplay": PROMPT,
    "InstructionsLoaded": {"turns": [bash("sleep 2")]},
    "PermissionRequest": {"turns": [bash("touch a")], "flags": []},
    "PostToolUseFailure": {"turns": [bash("exit 3")]},
    "Setup": {"flags": ["--init"]},
    "CwdChanged": {"turns": [bash("cd sub"), bash("sleep 2")]},
    "WorktreeCreate": {"turns": [("EnterWorktree", {"name": "w"})]},
}


def measure(event, rows):
    """What `next(e)` gave for each row, or None where it was not reached."""
    trigger = TRIGGERS[event]
    with ClaudeCode(trigger.get("turns", ())) as host:
        host.env |= {"CLAUDE_CODE_ENABLE_TASKS": "1", "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"}
        folder = host.home / "rows"
        for number, row in enumerate(rows):
            code = row["exit_code"]
            host.write(folder / f"{number}.end", "kill -9 $$" if code is None else f"exit {code}")
            for stream in ("out", "err"):
                data = row[f"std{stream}"].encode(errors="surrogateescape")
                (folder / f"{number}.{stream}").write_bytes(data)
        handler = {"type": "command", "command": "hook"}
        host.write(host.home / "bin/hook", f"#!/bin/sh\n{HOOK}").chmod(0o755)
        host.env["PATH"] += f":{host.home}/bin"
        values = {"event": event, "rows": len(rows), "folder": folder}
        for name, content in {
            ".claude/settings.json": {"hooks": {event: [{"hooks": [handler]}]}},
            ".claude/skills/spy/.claude-plugin/plugin.json": {"name": "spy"},
            ".claude/skills/spy/hooks/hooks.json": {"modules": ["./register.ts"]},
            ".claude/skills/spy/hooks/register.ts": MOD % values,
            ".claude/commands/own.md": "!`true`",
            "CLAUDE.md": "Be brief.",
            "sub/file": "",
        }.items():
            host.write(name, content)
        flags = trigger.get("flags", ["--allowedTools", "Bash,EnterWorktree"])
        host.converse(trigger.get("prompts", ["hello"]), *flags)
        files = (folder / f"{number}.json" for number in range(len(rows)))
        return [json.loads(file.read_bytes()) if file.exists() else None for file in files]


def output_drift(events):
    table = [json.loads(line) for line in OUTPUTS.read_text().split("\n") if line]
    measured = 0
    for event in events:
        rows = [row for row in table if row["event"] == event and row["host"] is not None]
        if event not in TRIGGERS:
            print(f"# not measured, having no trigger here: {len(rows)} rows of {event}")
            continue
        for row, now in zip(rows, measure(event, rows), strict=True):
            measured += 1
            if now != row["host"]:
                yield f"- {row['id']} {json.dumps(row['host'])}\n+ {row['id']} {json.dumps(now)}"
    print(f"# {measured} of {len(table)} rows measured again")


def event_drift():
    with ClaudeCode([("Skill", {"skill": "plugin-authoring"})]) as host:
        host.run("hello", "--allowedTools", "Skill")
        text = next(host.root.rglob("claude-code.d.ts")).read_text()
    print(f"# {text.partition(chr(10))[0].strip('/ .')}")
    declared = set(re.findall(r"(\w+)HookInput", re.search(r"type HookInput = (.*)", text)[1]))
    yield from (f"+ event {name}" for name in sorted(declared - TABLE.keys()))
    yield from (f"- event {name}" for name in sorted(TABLE.keys() - declared))
    for name in ["Base", *sorted(declared & TABLE.keys())]:
        body = re.search(rf"(?s)type {name}HookInput = .*?\n  \}}", text)[0]
        kind = TABLE.get(name, TABLE["Stop"]).event
        fields = re.findall(r"(?m)^ {6}(\w+)\??:", body)
        yield from (f"+ field {name}.{field}" for field in fields if not hasattr(kind, field))
        gone = (key for key in vars(kind).get("__annotations__", ()) if f" {key}" not in body)
        yield from (f"- field {name}.{field}" for field in gone if name != "Base")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", nargs="*", default=list(TABLE), help="only these events' rows")
    events = parser.parse_args().events
    if unknown := set(events) - TABLE.keys():
        parser.error(f"there is no event {', '.join(unknown)}")
    differences = [*event_drift(), *output_drift(events)]
    print("\n".join(differences) or "no drift")
    sys.exit(bool(differences))


if __name__ == "__main__":
    main()
