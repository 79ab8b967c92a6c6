"""A machine that has uv and no hookport, and sources from which to get one with no network."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, git, write


class Sources:
    """hookport as a wheel and as a git repository, beside the wheels of all that it needs."""

    def __init__(self, folder, real_home):
        self.folder, self.wheels, copy = folder, folder / "wheels", folder / "hookport"
        shutil.copytree(ROOT / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("pyproject.toml", "README.md", ".gitignore"):
            shutil.copy(ROOT / name, copy)
        for arguments in (["init"], ["add", "."], ["commit", "-m", "copy"], ["tag", "v1"]):
            git(*arguments, cwd=copy)
        pip = [sys.executable, "-m", "pip", "--quiet", "wheel", "--wheel-dir", self.wheels]
        subprocess.run([*pip, copy, "hatchling", "pipx", "iniconfig"], env=real_home, check=True)
        # It leaves the others, so that nothing can get it by its bare name.
        wheel = next(self.wheels.glob("hookport-*"))
        self.wheel = wheel.rename(folder / wheel.name).as_uri()
        self.git = f"git+{copy.as_uri()}@v1"
        self.uv = Path(sys.executable).with_name("uv")
        noting = f"""\
            #!/bin/sh
            echo "$1" >>~/uv-calls
            [ "$SYNC_LOG" ] && shift 2 && exec "{self.uv}" sync "$@" 2>>"$SYNC_LOG" # not --quiet
            exec "{self.uv}" "$@"
        """
        write(folder / "bin/uv", noting).chmod(0o755)
        write(folder / "bin/uvx", '#!/bin/sh\nexec uv tool run "$@"\n').chmod(0o755)

    def variables(self, path="/usr/bin:/bin"):
        """What gives a process uv, which notes each call in the home folder."""
        return {
            "PATH": f"{self.folder}/bin:{path}",
            "UV_CACHE_DIR": str(self.folder / "cache"),
            "UV_FIND_LINKS": str(self.wheels),
            "UV_OFFLINE": "1",
            "UV_PYTHON": os.path.realpath(sys.executable),
        }

    def policy(self, rules, *packages, source="wheel"):
        """The text of a policy that names a source."""
        needed = ", ".join(f'"{one}"' for one in (f"hookport @ {getattr(self, source)}", *packages))
        block = f"# /// script\n# dependencies = [{needed}]\n# ///\n"
        return f"{block}from hookport import *\npolicy = Policy()\n{rules}\n"


@pytest.fixture(scope="session")
def sources(tmp_path_factory, real_home):
    return Sources(tmp_path_factory.mktemp("sources"), real_home)


@pytest.fixture
def with_uv(sources, monkeypatch):
    for name, value in sources.variables().items():
        monkeypatch.setenv(name, value)
