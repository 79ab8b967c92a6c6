"""The TypeScript that `install` writes, against each host's own declarations."""

import shutil

import pytest
from support import ROOT, policy_file
from ways import MODULES, write_example_mod

from hookport.testing import ClaudeCode

pytestmark = pytest.mark.other_host
OPTIONS = {
    "allowImportingTsExtensions": True,
    "lib": ["es2023"],
    "module": "esnext",
    "moduleResolution": "bundler",
    "noEmit": True,
    "noUncheckedIndexedAccess": True,
    "skipLibCheck": True,
    "strict": True,
    "target": "es2023",
}


def assert_well_typed(host, files, types):
    (host.root / "node_modules").symlink_to(MODULES)
    options = OPTIONS | {"types": types}
    host.write("tsconfig.json", {"compilerOptions": options, "files": list(map(str, files))})
    run = host.execute(shutil.which("node"), MODULES / "typescript/bin/tsc")
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_mod_and_the_adapter_with_its_example():
    with ClaudeCode([("Skill", {"skill": "plugin-authoring"})]) as host:
        host.run("hello", "--allowedTools", "Skill")  # the host then writes its declarations
        declarations = next(host.root.rglob("claude-code.d.ts"))
        policy_file(host.project / "guard.py", "policy.on(Stop)(print)")
        host.install("guard.py", "--via", "mod")
        (mod,) = host.project.glob(".claude/skills/*/hooks/register.ts")
        example = write_example_mod(host, host.project / "mine")
        assert_well_typed(host, [mod, example, declarations], types=[])


@pytest.mark.parametrize("name", ["omp", "opencode"])
def test_a_bridge_and_its_loader(name):
    with ClaudeCode() as host:  # for its folders alone
        host.hookport("install", "--host", name)
        (loader,) = host.home.rglob("hookport.ts")
        package = shutil.copytree(ROOT / "src/hookport", host.root / "package")
        bridge = package / f"hosts/{name}/bridge/{name}.ts"
        assert_well_typed(host, [bridge, loader], types=["node"])
