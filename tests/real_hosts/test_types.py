"""The bridges against each host's own declarations."""

import shutil

import pytest
from support import ROOT
from ways import MODULES

from hookport.testing import ClaudeCode

pytestmark = pytest.mark.other_host
OPTIONS = {"strict": True, "noUncheckedIndexedAccess": True, "noEmit": True, "skipLibCheck": True}
OPTIONS |= {"target": "es2023", "lib": ["es2023"], "module": "esnext", "types": []}
OPTIONS |= {"moduleResolution": "bundler", "allowImportingTsExtensions": True}


@pytest.mark.parametrize("entry", ["register.ts", "recipe.ts", "omp.ts", "opencode.ts"])
def test_types(entry):
    with ClaudeCode([("Skill", {"skill": "plugin-authoring"})]) as host:
        shutil.copytree(ROOT / "src/hookport/hosts/bridges", host.project, dirs_exist_ok=True)
        shutil.copy(ROOT / "docs/examples/register.ts", host.project / "recipe.ts")
        (host.project / "node_modules").symlink_to(MODULES)
        files, options = [entry], OPTIONS | {"types": ["node"]}
        if entry in ("register.ts", "recipe.ts"):
            host.run("hello", "--allowedTools", "Skill")  # the host then writes its declarations
            files, options = [entry, str(next(host.root.rglob("claude-code.d.ts")))], OPTIONS
        host.write("tsconfig.json", {"compilerOptions": options, "files": files})
        run = host.execute(shutil.which("node"), MODULES / "typescript/bin/tsc")
        assert run.returncode == 0, run.stdout + run.stderr
