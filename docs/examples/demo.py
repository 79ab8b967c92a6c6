"""guard.py on payloads recorded from Claude Code, as a command hook and in-process."""

import json
import subprocess
import sys
from pathlib import Path

from guard import policy

from hookport import from_command_input, from_command_output, to_classic

HERE = Path(__file__).parent
CASES = [
    ("PreToolUse", {"tool_input": {"command": "git status"}}),
    ("PreToolUse", {"tool_input": {"command": "cd app && sudo git push -uf origin main"}}),
    ("PreToolUse", {"tool_input": {"command": "echo DEBUG=1 >> .env"}}),
    ("UserPromptSubmit", {"prompt": "Why does -----BEGIN PRIVATE KEY----- not work?"}),
]

for name, fields in CASES:
    recorded = json.loads((HERE / f"../../fixtures/payloads/{name}.json").read_bytes())
    stdin = json.dumps(recorded | fields)
    event = from_command_input(stdin)
    hook = [sys.executable, "-m", "hookport", "run", HERE / "guard.py"]
    run = subprocess.run(hook, input=stdin, capture_output=True, text=True, check=True)
    answer = to_classic(event, policy.decide(event)) or {}
    print(name, json.dumps(fields))
    print("  a command hook prints:", run.stdout.strip() or "nothing")
    print("  a mod returns:        ", json.dumps(answer) if answer else "nothing")
    if from_command_output(event, run) != answer:
        sys.exit("the two ways differ")
