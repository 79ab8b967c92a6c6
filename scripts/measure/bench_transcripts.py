"""The part of the benchmark that shows how a Stop script's cost grows with the conversation."""

import json
import os
import sys
from functools import partial
from pathlib import Path

from timing import compared, medians

from hookport import Policy, Stop
from hookport.hosts import codex

TURNS_IN_A_MEGABYTE = 400


def turn(number):
    """Codex's records of a prompt, a command with its output, and an answer: about 2.5 KB."""
    id = f"call_{number}"
    prompt = {"type": "UserMessage", "id": f"user_{number}", "content": [{"text": "Go on"}]}
    yield "event_msg", {"type": "item_completed", "item": prompt}
    call = {"name": "exec_command", "arguments": '{"cmd": "ls"}'}
    yield "response_item", {"type": "function_call", "call_id": id, **call}
    yield "response_item", {"type": "function_call_output", "call_id": id, "output": "file " * 400}
    answer = {"type": "AgentMessage", "id": f"msg_{number}", "content": [{"text": "Answer"}]}
    yield "event_msg", {"type": "item_completed", "item": answer}


def stop_after(turns):
    """A Stop in a session of so many turns."""
    file = Path(f"rollout-{turns}.jsonl").resolve()
    records = (record for number in range(turns) for record in turn(number))
    lines = (json.dumps({"type": kind, "payload": item}) for kind, item in records)
    file.write_text("\n".join(lines))
    payload = {"hook_event_name": "Stop", "cwd": os.getcwd(), "transcript_path": str(file)}
    return codex.from_command_input(json.dumps(payload))[0]


def growth(quick):
    """Ten times the conversation may take ten times as long, with a fifth more for noise."""
    policy = Policy()
    policy.wrap(Stop, 'tail -1 "$(jq -r .transcript_path)" >&2; exit 2')

    def with_script(stop):
        if "Answer" not in policy.decide(stop).reason:
            sys.exit("the script was not given the last answer")

    stops = {size: stop_after(size * TURNS_IN_A_MEGABYTE) for size in (1, 10)}
    for name, work in {
        "a Stop script": with_script,
        "`event.transcript()`": Stop.transcript,
    }.items():
        cases = {size: partial(work, stop) for size, stop in stops.items()}
        seconds = medians(cases, 1 if quick else 10)
        yield compared(f"A Codex session of 10 MB: {name}", seconds[10], "1 MB", seconds[1], 12)
