"""Time `hookport diff` in a repository of 20,000 files, against `cp -R` of it and `git status`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FILES = 20_000
EDITS = 50
FORMATTER = """\
from pathlib import Path
from hookport import Policy, PostToolUse

policy = Policy()


@policy.on(PostToolUse)
def capitals(event):
    file = Path(event.args.file_path)
    file.write_text(file.read_text().upper())
"""


def file_name(number):
    return f"src/{number % 50}/{number % 2000}/{number}.txt"


def make_repository(project):
    """As many files again are in an ignored `node_modules`."""
    for number in range(FILES):
        for name in (file_name(number), f"node_modules/{number % 1000}/{number}.js"):
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(f"line of file {number}\n" * 100)
    (project / ".gitignore").write_text("node_modules/\n")
    (project / "policy.py").write_text(FORMATTER)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *arguments], cwd=project, check=True)


def seconds_of(project, *argv):
    variables = os.environ | {"XDG_CACHE_HOME": str(project.parent / "cache")}
    started = time.perf_counter()
    subprocess.run(argv, cwd=project, env=variables, check=True, capture_output=True)
    return time.perf_counter() - started


def seconds_of_diff(project, edits):
    call = {"hook_event_name": "PostToolUse", "tool_name": "Write"}
    payloads = (call | {"tool_input": {"file_path": file_name(number)}} for number in range(edits))
    fixtures = project.parent / "edits.jsonl"
    fixtures.write_text("\n".join(map(json.dumps, payloads)))
    sides = ["--policy", "policy.py"] * 2
    return seconds_of(project, sys.executable, "-m", "hookport", "diff", *sides, fixtures)


def main():
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        make_repository(project)
        copying = seconds_of(project, "cp", "-R", "src", "../copy")
        status = min(seconds_of(project, "git", "status") for _ in range(3))
        first = seconds_of_diff(project, 1)
        each = (seconds_of_diff(project, 1 + EDITS) - first) / EDITS
    print(f"diff of one fixture: {first:.1f} s, {first / copying:.1f} times `cp -R`")
    print(f"each further fixture: {each:.2f} s, {each / status:.1f} times `git status`")


if __name__ == "__main__":
    main()
