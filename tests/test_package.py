"""The layers, and the package as users get it."""

import ast
import json
import shutil
import subprocess
import sys

import pytest
from support import ROOT, bash, git, write

SOURCE = ROOT / "src/hookport"
LAYERS = ["protocol", "codecs", "policy", "config", "hosts", "testing", "cli"]
LOWEST_USER = {
    "msgspec": "codecs",
    "pydantic": "config",
    "claude_agent_sdk": "hosts",
    "rich": "cli",
}


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "LazyModule":
            yield node.args[0].value


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_above_it(layer):
    allowed = {"lazy", "__version__", *LAYERS[: LAYERS.index(layer) + 1]}
    found = [(file.name, name) for file in (SOURCE / layer).rglob("*.py") for name in imports(file)]
    assert found
    for file, name in found:
        package, _, rest = name.partition(".")
        needs = rest.partition(".")[0] if package == "hookport" else LOWEST_USER.get(package, layer)
        assert needs in allowed, f"{layer}/{file} imports {name}"


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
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
        assert "worker.ts" in run(command, "install", "guard.py", *way)
    assert list(tmp_path.glob("env/lib/*/site-packages/hookport/py.typed"))


def test_a_users_type_checker_sees_every_field(project):
    source = """
        from hookport import Decision, PreToolUse

        def rule(event: PreToolUse) -> Decision:
            words: list[str] = event.shell_commands()[0] + [event.args.command, event.cwd]
            return Decision(reason=event.tool_nmae, contxt=words)
    """
    argv = [sys.executable, "-m", "mypy", "--strict", write(project / "user.py", source)]
    errors = subprocess.run(argv, capture_output=True, text=True).stdout
    assert (errors.count("error:"), "tool_nmae" in errors, "contxt" in errors) == (2, True, True)
