"""The package as users get it."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT, bash, git, write


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.long)])
def test_it_works_installed_outside_the_checkout(source, tmp_path, project, real_home):
    copy = tmp_path / "copy"
    shutil.copytree(ROOT / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    python = tmp_path / "env/bin/python"
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, copy, env=real_home)
        wanted = next(tmp_path.glob("*.whl"))
    else:
        for arguments in (["init"], ["add", "."], ["commit", "-m", "copy"]):
            git(*arguments, cwd=copy)
        wanted = f"git+{copy.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    run(*pip, "--python", python, "install", wanted, env=real_home)
    shutil.rmtree(copy)
    command = python.with_name("hookport")
    shutil.copy(ROOT / "docs/examples/guard.py", project)
    assert "deny" in run(command, "run", "guard.py", input=json.dumps(bash("git push -f").raw))
    for way in (["--via", "mod"], ["--host", "omp"], ["--host", "opencode"]):
        run(command, "install", "guard.py", *way)
    package = next(tmp_path.glob("env/lib/*/site-packages/hookport"))
    for source_file in (ROOT / "src/hookport").rglob("*.[ts][sh]"):
        assert (package / source_file.relative_to(ROOT / "src/hookport")).exists()
    assert list(tmp_path.glob("env/lib/*/site-packages/hookport/py.typed"))


@pytest.mark.slow
def test_a_users_type_checker_catches_mistakes_and_nothing_else(project):
    source = """
        from hookport import Decision, Event, Policy, PreToolUse, Stop, ToolEvent, deny, rewrite

        policy = Policy()

        @policy.on(PreToolUse)
        @policy.on("PermissionRequest")
        def rule(event: ToolEvent) -> Decision | None:
            words: list[str] = event.shell_commands()[0] + [event.args.command, event.project]
            with event.session_state() as state:
                state["paths"] = [touched.path for touched in event.paths()]
            return deny("no", context=words) if words else rewrite(command="ls")

        @policy.on(Stop)
        async def any_event(event: Event) -> None: ...

        @policy.on(Stop)  # wrong
        def for_another_event(event: PreToolUse) -> None:
            event.cwd = "x"  # wrong
            event.args.command = "x"  # wrong
            print(event.tool_nmae)  # wrong
            deny("no", contxt="x")  # wrong
            Decision(contxt="x")  # wrong
            deny("no").verdict = "allow"  # wrong

        @policy.on(Stop)  # wrong
        def answers_with_a_bool(event: Stop) -> bool:
            return True
    """
    file = write(project / "user.py", source)
    argv = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--cache-dir",
        ROOT / ".mypy_cache/user",
        file,
    ]
    errors = subprocess.run(argv, capture_output=True, text=True).stdout
    lines = enumerate(file.read_text().splitlines(), 1)
    marked = {number for number, line in lines if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"user.py:(\d+): error", errors))) == marked, errors


def test_a_star_import_and_help_need_no_library():
    script = """
import inspect, pydoc, sys
sys.modules.update(dict.fromkeys(["claude_agent_sdk", "msgspec", "pydantic", "regress", "rich"]))
from hookport import *
print(pydoc.render_doc(sys.modules["hookport"], renderer=pydoc.plaintext))
print(guards.no_force_push.__name__)
print(inspect.signature(Decision))
"""
    printed = run(sys.executable, "-c", script)
    assert "sdk_hooks(policy" in printed
    assert printed.splitlines()[-2] == "no_force_push"
    assert re.match(r"\(\*, verdict: .* = None, reason: ", printed.splitlines()[-1])
