"""The manual's toy host works, with no other file changed."""

import json
import re
import subprocess
import sys

from support import ROOT, policy_file, write

WITH_TOY = "import hookport.hosts\nhookport.hosts.__path__.append({!r})\n"


def test_one_module_makes_a_host(project, tmp_path, monkeypatch):
    manual = (ROOT / "docs/development.md").read_text()
    write(tmp_path / "hosts/toy.py", re.search(r'title="toy.py"\n(.*?)```', manual, re.S)[1])
    write(tmp_path / "site/sitecustomize.py", WITH_TOY.format(str(tmp_path / "hosts")))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    policy_file(
        project / "guard.py", "policy.on(PreToolUse, 'Bash')(lambda e: ask(e.args.command))"
    )
    for command in (["install", "guard.py"], ["status"]):
        argv = [sys.executable, "-m", "hookport", *command, "--host", "toy"]
        run = subprocess.run(argv, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
    assert not (project / ".claude").exists()

    hooks = json.loads((project / ".toy/hooks.local.json").read_text())["hooks"]
    line = hooks["before_tool"][0]["hooks"][0]["command"]
    message = {"on": "before_tool", "cwd": str(project), "tool": "sh", "args": {"line": "ls"}}
    run = subprocess.run(line, shell=True, input=json.dumps(message).encode(), capture_output=True)
    assert json.loads(run.stdout)["refuse"].startswith("ls\n")
