"""Which files a waiting script may have read already."""

import pytest
from support import write

from hookport.errors import LimitError
from hookport.policy.process import Launch
from hookport.policy.script_inputs import ScriptInputs

SCRIPT = "project/.agent/hooks/check.py"


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))

    def inputs(files, command="python3 .agent/hooks/check.py"):
        for name, text in files.items():
            write(tmp_path / name, text.replace("TOP", str(tmp_path)))
        project = str(tmp_path / "project")
        variables = {"CLAUDE_PROJECT_DIR": project, "RULES": str(tmp_path / "far/away.txt")}
        line = command.replace("TOP", str(tmp_path))
        return ScriptInputs(Launch(["/bin/sh", "-c", line], project, variables))

    return inputs


@pytest.mark.parametrize("existed", [True, False])
@pytest.mark.parametrize(
    ("text", "file"),
    [
        ("Path.home() / '.config' / 'guard' / 'blocked.txt'", "me/.config/guard/blocked.txt"),
        ("expanduser('~/My Rules/blocked.txt')", "me/My Rules/blocked.txt"),
        ("glob('~/.config/guard/*')", "me/.config/guard/anything"),
        ("open('TOP/far/list')", "far/list"),
        ("sys.path.append('TOP/far'); import words", "far/words.py"),
        ("sys.path.append('TOP/far'); import words", "far/words/__init__.py"),
        ("open(os.environ['RULES'])", "far/away.txt"),
        ("dirname(dirname(__file__)) + '/guard.json'", "project/.agent/guard.json"),
        ("load_dotenv()", "project/.env"),
    ],
)
def test_a_file_that_is_not_beside_the_script(inputs, tmp_path, text, file, existed):
    found = inputs({SCRIPT: text, "me/other": "", **({file: "old"} if existed else {})})
    assert found.changed_file() is None
    write(tmp_path / file, "newer")
    assert found.changed_file() == str(tmp_path / file)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "files"),
    [
        (
            "python3 .agent/hooks/check.py",
            {
                SCRIPT: "from utils.conf import WORDS",
                "project/.agent/hooks/utils/conf.py": "Path(__file__).parents[2] / 'guard.json'",
                "project/.agent/guard.json": "[]",
            },
        ),
        (
            "python3 .agent/hooks/check.py",
            {SCRIPT: "'conf.json'", "project/conf.json": '["lists/a"]', "project/lists/a": ""},
        ),
        (
            "PYTHONPATH=TOP/far:/none python3 .agent/hooks/check.py",
            {SCRIPT: "import words", "far/words.py": ""},
        ),
        ("sh check", {"project/check": ". ./local.sh", "project/local.sh": ""}),
        ("node a.js", {"project/a.js": " " * 1_100_000 + "'./b.json'", "project/b.json": ""}),
    ],
    ids=["above a helper", "named in settings", "module path", "no extension", "bundle"],
)
def test_a_file_that_is_reached_through_another(inputs, tmp_path, command, files):
    found = inputs(files, command)
    last = tmp_path / list(files)[-1]
    write(last, "newer")
    assert found.changed_file() == str(last)


def test_a_helper_beside_a_link_to_the_script(inputs, tmp_path):
    helper = write(tmp_path / "project/hooks/local.sh", "")
    (tmp_path / "project/hooks/check.sh").symlink_to(tmp_path / "far/check.sh")
    found = inputs({"far/check.sh": '. "${0%/*}/local.sh"'}, "sh hooks/check.sh")
    write(helper, "newer")
    assert found.changed_file() == str(helper)


def test_the_agents_own_files_and_a_launchers_do_not_count(inputs, tmp_path):
    busy = ["me/.claude.json", "me/.claude/history.jsonl", "bin/versions"]
    files = {SCRIPT: "# claude must keep out of ~/.ssh", "bin/launch": "#!/bin/sh\ncat versions"}
    write(tmp_path / "bin/launch", "").chmod(0o700)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(tmp_path / "bin"))
        found = inputs(files | dict.fromkeys(busy, ""), "launch .agent/hooks/check.py")
        for name in busy:
            write(tmp_path / name, "newer")
        assert found.changed_file() is None


def test_a_script_too_long_to_read_is_refused(inputs):
    with pytest.raises(LimitError, match=r"check\.py is over 4 MiB"):
        inputs({SCRIPT: "#" * 5_000_000})
