"""The manual's toy host works, with no other file changed."""

import json
import re
import subprocess

import pytest
from support import ROOT, hookport, policy_file, write

WITH_TOY = "import hookport.hosts\nhookport.hosts.__path__.append({!r})\n"
THEIRS = {"on": "turn_end", "run": "true", "ms": 1000}
RULES = """
    policy.on(PreToolUse, when="Bash(rm *)")(lambda e: ask("sure?"))
    policy.on(PreToolUse, when="Bash(ls)")(lambda e: rewrite(command="ls -l"))
    policy.on(PreToolUse, "Write")(lambda e: deny(e.args.file_path))
    policy.wrap(UserPromptSubmit, "echo from a script >&2; exit 2")
    policy.on(PostToolUse)(lambda e: deny(e.tool_response["stdout"]))
    policy.on(Stop)(lambda e: None if e.stop_hook_active else context("go on"))
"""


def succeeds(*arguments):
    run = hookport(*arguments, "--host", "toy")
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.slow
def test_one_module_makes_a_host(project, tmp_path, monkeypatch):
    manual = (ROOT / "docs/development.md").read_text()
    write(tmp_path / "hosts/toy.py", re.search(r'title="toy.py"\n(.*?)```', manual, re.S)[1])
    write(tmp_path / "site/sitecustomize.py", WITH_TOY.format(str(tmp_path / "hosts")))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    policy_file(project / "guard.py", RULES)
    file = write(project / ".toy/hooks.local.json", {"handlers": [THEIRS]})
    succeeds("install", "guard.py")
    succeeds("status")
    assert not (project / ".claude").exists()
    ours = {handler["on"]: handler for handler in json.loads(file.read_text())["handlers"]}
    assert ours["before_tool"]["ms"] > 600_000

    def answer(event, **fields):
        stdin = json.dumps({"on": event, "chat": "c1", "dir": str(project), **fields}).encode()
        run = subprocess.run(ours[event]["run"], shell=True, input=stdin, capture_output=True)
        return json.loads(run.stdout)

    assert answer("before_tool", tool="sh", args={"line": "rm x"})["refuse"].startswith("sure?\n")
    assert answer("before_tool", tool="sh", args={"line": "ls"}) == {"args": {"line": "ls -l"}}
    assert answer("before_tool", tool="save", args={"to": "a"}) == {"refuse": f"{project}/a"}
    assert answer("after_tool", tool="sh", args={"line": "ls"}, output="a") == {"tell": "a"}
    assert answer("prompt", text="hello")["refuse"] == "from a script"
    assert answer("turn_end", was_refused=False) == {"refuse": "go on"}

    succeeds("uninstall", "guard.py")
    assert json.loads(file.read_text()) == {"handlers": [THEIRS]}
