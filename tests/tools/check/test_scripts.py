"""Faults in a hook's command and scripts. Advice that rewrites a command is followed and run."""

import re
import shutil
import sys

import pytest
from support import bash, event, hook, settings, write

from hookport import config

HERE = '"$CLAUDE_PROJECT_DIR"'
REFUSE = "echo no >&2; exit 2"
FILES = {
    "h/ok.sh": f"#!/bin/sh\n# $CLAUDE_NOT_REAL [[ \n{REFUSE}",
    "h/my guard.sh": REFUSE,
    "h/g.py": "import sys; print('no', file=sys.stderr); sys.exit(2)",
    "crlf.sh": "#!/bin/sh\r\nexit 0",
    "crlf.py": "#!/usr/bin/env python3\r\npass",
    "reads.sh": 'echo "$CLAUDE_CHANGED_FILE"',
    "reads.py": 'import os; os.environ.get("CLAUDE_FILE_PATH")',
    "takes.sh": 'echo "$TOOL_INPUT"',
    "sets.sh": 'FILE_PATH=$(jq -r .tool_input.file_path); for FILE in a; do cat "$FILE"; done',
    "bashy.sh": f"#!/bin/sh\ntrue\nif [[ -n x ]]; then {REFUSE}; fi",
    "bare.sh": f"a=(1 2)\n{REFUSE}",
    "bash.sh": "#!/usr/bin/env bash\nset -o pipefail\nshopt -s extglob\nls @(a|b) <<< x",
    "broken.sh": "#!/bin/bash\ntrue\nif true; then\nfi",
    "broken.py": "import sys\n\nif True\n    pass",
    "newer.py": 'type A = int\nprint(f"{sys.argv["a"]}")',
    "h/words.txt": "ls",
    "inner.sh": "#!/bin/sh\n. h/ok.sh",
    "moves.sh": f"#!/bin/sh\ncd {HERE}\n. h/ok.sh",
    "argument.sh": f'#!/bin/sh\ncase "$1" in *.lock) {REFUSE};; esac',
    "mute.sh": "#!/bin/sh\nif grep -q sudo; then echo no; exit 2; fi",
    "mute.py": 'print(dict(hookEventName="PreToolUse") | {"permissionDecision": "deny"})',
    "opens.py": "open('/dev/stdin').read()",
    "broken.js": "\nconst a = ;",
}


@pytest.fixture(autouse=True)
def files(project):
    for name, text in FILES.items():
        write(project / name, text).chmod(0o755)
    write(project / "plain.sh", "exit 0")
    (project / "sub").mkdir()


def before(command, **options):
    return settings("PreToolUse", hook(command, **options))


def reason_in_subfolder(project, pending=None):
    pending = pending or bash("ls", cwd=str(project / "sub"))
    return config.load(project=project).decide(pending).reason


FAULTS = {
    f"{HERE}/gone.sh": "gone.sh does not exist",
    "python3 gone.py": "a relative path also breaks",
    "bash -eo pipefail strict.sh": "strict.sh does not exist",
    "sh guard": "guard does not exist",
    "./closed.sh || exit 2": "closed.sh does not exist",
    f"{HERE}/plain.sh": "not executable",
    "guard.sh x": "not on PATH",
    "/home/someone/app/h/ok.sh": 'write "$CLAUDE_PROJECT_DIR/h/ok.sh"',
    "python3 ~/work/app/h/g.py || true": 'write "$CLAUDE_PROJECT_DIR/h/g.py"',
    "/home/someone/app/h/gone.sh": "correct the path",
    f"{HERE}/crlf.sh": "CRLF",
    f"bash {HERE}/crlf.sh": "CRLF",
    f"{HERE}/crlf.py": "CRLF",
    "$CLAUDE_PROJECT_DIR/h/ok.sh": "unquoted",
    f"sh {HERE}/reads.sh": "$CLAUDE_CHANGED_FILE in reads.sh",
    f"python3 {HERE}/reads.py": "$CLAUDE_FILE_PATH in reads.py",
    f"sh {HERE}/takes.sh": "$TOOL_INPUT in takes.sh does not exist",
    "bash -c 'echo \"$CLAUDE_TOOL_NAME\"'": "$CLAUDE_TOOL_NAME does not exist",
    'echo "${CLAUDE_TOOL_INPUT:-}"': "$CLAUDE_TOOL_INPUT does not exist",
    'cat "$PROJECT_ROOT/a"': "use $CLAUDE_PROJECT_DIR",
    r"C:\hooks\g.sh": r"C:\hooks\g.sh is a Windows path",
    r'python3 "C:\Users\me\g.py"': "Windows path",
    "bash C:/hooks/g.sh": "Windows path",
    r'"C:\My Tools\g.exe" || true': r"C:\My Tools\g.exe is a Windows path",
    f"cd {HERE} && h/gone.sh": "h/gone.sh does not exist",
    'echo "${tool_input.file_path}"': "jq -r .tool_input.file_path",
    "echo {{tool.name}}": "jq -r .tool_name",
    'python3 -c "import json; if"': "syntax error on line 1 of the command",
    f"{HERE}/broken.sh": "syntax error on line 4 of broken.sh",
    f"python3 {HERE}/broken.py": "syntax error on line 3 of broken.py",
    "true\necho 'a": "syntax error on line 2 of the command",
    f"{HERE}/bashy.sh": "bash syntax on line 3 of bashy.sh ([[)",
    f"{HERE}/inner.sh": "the relative path h/ok.sh in inner.sh",
    'cd "$PWD" && python3 h/g.py': "the relative path h/g.py",
    "H=h; python3 $H/g.py": 'write "$CLAUDE_PROJECT_DIR/h/g.py"',
    "sh '$CLAUDE_PROJECT_DIR/h/ok.sh'": "between single quotes",
    'echo "$1" | grep -q rm': "$1 in the command is empty",
    'ls "$@"': "$@ in the command is empty",
    f"{HERE}/argument.sh": "$1 in argument.sh is empty",
    "cat /dev/stdin": "opens /dev/stdin",
    "grep -q a < /dev/stdin": "opens /dev/stdin",
    f"python3 {HERE}/opens.py": "opens.py opens /dev/stdin",
    "echo no > /dev/stderr; exit 2": "write >&2",
    "grep -q rm && exit 2 || exit 0": "no reason",
    f"{HERE}/mute.sh": "print the reason on stderr",
    f"python3 {HERE}/mute.py": 'add "permissionDecisionReason"',
    "python3 -m h.g": 'cd "$CLAUDE_PROJECT_DIR" &&',
    "command -v uv && uv run --with a h/g.py": "the relative path h/g.py",
    "command -v npx && npx -y tsx h/g.py": "the relative path h/g.py",
    """echo '{"decision": "block"}'""": 'add "reason"',
}


@pytest.mark.parametrize("line", FAULTS)
def test_a_fault_is_named(the_finding, line):
    assert FAULTS[line] in str(the_finding(before(line)))


def test_faults_of_a_hook_with_args(the_finding):
    assert "gone.py does not exist" in the_finding(before(sys.executable, args=["gone.py"])).what
    unexpanded = before("sh", args=["$CLAUDE_PROJECT_DIR/plain.sh"])
    assert the_finding(unexpanded).fix.startswith("write ${CLAUDE_PROJECT_DIR}")
    assert the_finding(before("sh", args=["-c", "cat <<< a"])).fix == "write bash for sh"


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_a_syntax_error_in_javascript(the_finding):
    assert "line 2 of broken.js" in the_finding(before(f"node {HERE}/broken.js")).what


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("python3 h/g.py", "h/g.py"),
        ("./h/ok.sh --ignore=old.py", "./h/ok.sh"),
        ("env A=1 timeout 9 sh h/ok.sh", "h/ok.sh"),
        ("sh 'h/my guard.sh'", "'h/my guard.sh'"),
        (". h/ok.sh", "h/ok.sh"),
        ("[ -x h/ok.sh ] && h/ok.sh", "h/ok.sh"),
        ("bash -c 'python3 h/g.py'", "h/g.py"),
        ('sh "$PWD/h/ok.sh"', '"$PWD/h/ok.sh"'),
        ("cd h && ./ok.sh", "h"),
        ("(cd /tmp); python3 h/g.py", "h/g.py"),
        ("a=$(cd /tmp && pwd); sh h/ok.sh", "h/ok.sh"),
        ("cd . && sh h/ok.sh", "h/ok.sh"),
        (f"grep -qf h/words.txt && {{ {REFUSE}; }}", "h/words.txt"),
        ("cat h/ok.sh | sh", "h/ok.sh"),
        (f"cat >> h/log && {{ {REFUSE}; }}", "h/log"),
        ("sh < h/ok.sh", "h/ok.sh"),
        (r"sh h\ok.sh", r"h\ok.sh"),
        (r"python3 %CLAUDE_PROJECT_DIR%\h\g.py", r"%CLAUDE_PROJECT_DIR%\h\g.py"),
        (r"C:\work\project\h\ok.sh", r"C:\work\project\h\ok.sh"),
    ],
)
def test_the_advice_for_a_path_works_after_cd(project, findings, the_finding, line, path):
    better = re.search(r'write (".*")', the_finding(before(line)).fix)[1]
    assert reason_in_subfolder(project) != "no"
    assert findings(before(re.sub(rf"(?<!\S){re.escape(path)}", lambda _: better, line))) == []
    assert reason_in_subfolder(project) == "no"


def test_the_advice_for_a_relative_path_in_args(project, findings, the_finding):
    better = re.search(r'write "(.*)"', the_finding(before("sh", args=["h/ok.sh"])).fix)[1]
    assert findings(before("sh", args=[better])) == []
    assert reason_in_subfolder(project) == "no"


@pytest.mark.parametrize(
    "line",
    [
        f"if [[ -n x ]]; then {REFUSE}; fi",
        f"cat <<< hi >/dev/null; {REFUSE}",
        f"[ a == a ] && {{ {REFUSE}; }}",
        f"set -euo pipefail; {REFUSE}",
        f"function f {{ {REFUSE}; }}; f",
        f"a='x y'; [ \"${{a// /}}\" = xy ] && {{ {REFUSE}; }}",
        f"source {HERE}/h/ok.sh",
        f". {HERE}/bashy.sh",
        f"sh {HERE}/bashy.sh",
        f"sh -c 'true <(true); {REFUSE}'",
        f"{HERE}/bashy.sh",
        f"{HERE}/bare.sh",
    ],
)
def test_the_advice_for_bash_syntax_works(project, findings, the_finding, line):
    finding = the_finding(before(line))
    assert finding.what.startswith("bash syntax on line")
    if finding.fix == "write bash for sh":
        line = f"ba{line}"
    elif shebang := re.fullmatch("make its first line (.*)", finding.fix):
        script = project / line.rpartition("/")[2]
        script.write_text(f"{shebang[1]}\n{script.read_text()}")
    else:
        line = finding.fix.removeprefix("run it in bash: ")
    assert findings(before(line)) == []
    assert reason_in_subfolder(project) == "no"


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
@pytest.mark.parametrize(
    "values",
    [
        {"CLAUDE_TOOL_INPUT_FILE_PATH": "/a/b.py"},
        {"CLAUDE_FILE_PATHS": "/a/b.py"},
        {"FILE_PATH": "/a/b.py"},
        {"file": "/a/b.py"},
        {"TOOL_INPUT_command": "ls"},
        {"CLAUDE_TOOL_INPUT_OLD_STRING": "old"},
        {"CLAUDE_TOOL_OUTPUT": "done"},
        {"TOOL_NAME": "Edit", "CLAUDE_SESSION_ID": "s1"},
    ],
    ids=" ".join,
)
def test_the_advice_for_a_variable_gives_its_value(project, findings, values):
    line = f'echo "{" ".join("$" + name for name in values)}" >&2; exit 2'
    found = findings(settings("PostToolUse", hook(line)))
    for name, finding in zip(values, found, strict=True):
        line = line.replace(f"${name}", f"$({finding.fix.rpartition(': ')[2]})")
    if start := re.search(r"start with (\S+),", found[0].fix):
        line = f"{start[1]}; {line}"
    assert findings(settings("PostToolUse", hook(line))) == []
    given = {"file_path": "/a/b.py", "command": "ls", "old_string": "old"}
    fields = {"tool_name": "Edit", "tool_input": given, "tool_response": "done", "session_id": "s1"}
    assert reason_in_subfolder(project, event("PostToolUse", **fields)) == " ".join(values.values())


@pytest.mark.parametrize(
    "line",
    [
        f"{HERE}/h/ok.sh --ignore=old.py",
        'sh "${CLAUDE_PROJECT_DIR}/plain.sh"',
        'D=$CLAUDE_PROJECT_DIR; "$D/h/ok.sh"',
        f"cd {HERE} && python3 h/g.py",
        'cd "$(git rev-parse --show-toplevel)" && ./h/ok.sh',
        '"${CLAUDE_PROJECT_DIR:-.}/h/ok.sh"',
        "[ -x ./optional.sh ] && ./optional.sh; exit 0",
        "command -v npx && npx eslint broken.js",
        "env -C / ./bin/true",
        f"(cd {HERE} && python3 h/g.py >> h/log)",
        f"cd {HERE} || exit 1; sh -c 'python3 h/g.py'",
        f"{HERE}/moves.sh",
        f"cd {HERE} && ./inner.sh",
        "grep -q plain.sh",
        "awk '{print $1}'",
        'f() { echo "$1"; }; f a',
        'set -- a; echo "$1"',
        """xargs sh -c 'echo "$1"' _""",
        f"{HERE}/argument.sh a",
        f"xargs {HERE}/argument.sh",
        "echo a | cat /dev/stdin",
        f"cat | python3 {HERE}/opens.py",
        "ls / || exit 2",
        """sh -c '"$CLAUDE_PROJECT_DIR"/h/ok.sh'""",
        "python3 -m json.tool >> log.txt 2> /dev/null",
        'python3 -c "print($HOME)"',
        '[ "$0" = "==" ]',
        'echo "${CLAUDE_MAYBE:-x} $CLAUDE_MINE ${TOOL_INPUT:-$(cat)}" > /dev/null',
        ': "${CLAUDE_LEVEL:=0}" "$CLAUDE_LEVEL" "${CLAUDE_LOG_FILE:-}"',
        'read -r FILE_PATH; echo "$FILE_PATH"',
        f"TOOL_INPUT=$(cat) sh {HERE}/takes.sh",
        f"sh {HERE}/sets.sh",
        "bash -c '[[ -d $CLAUDE_PROJECT_DIR ]]'",
        "case $CLAUDE_PROJECT_DIR in /*) ;; esac",
        r"grep -qE '[[:space:]]<<<|\.py$' || echo 'C:\hooks\g.sh'",
        'echo "${0##*/} $((1 + 2))" src/*.{js,ts}',
        f"{HERE}/bash.sh",
        f"bash {HERE}/bashy.sh",
        f"python3 {HERE}/newer.py",
        """echo '{"decision": "block", "reason": "no"}'""",
    ],
)
def test_a_correct_command_draws_no_finding(findings, line):
    assert findings(before(line, timeout=1800) | {"env": {"CLAUDE_MINE": "1"}}) == []


@pytest.mark.parametrize(
    ("name", "file", "code", "fix"),
    [
        ("PostToolUse", "f.sh", "jq -r .tool_result", "read tool_response"),
        ("PostToolUse", "f.sh", "jq '.tool_output.stdout // empty'", "read tool_response"),
        ("PostToolUse", "f.py", 'event.get("tool_output")', "read tool_response"),
        ("PostToolUse", "f.py", "tool_response = event['tool_result']", "read tool_response"),
        ("PostToolUse", "f.js", "const { tool_result } = event", "read tool_response"),
        ("PostToolUseFailure", "f.sh", "jq .tool_response", "read error"),
        ("PreToolUse", "f.js", "event.toolInput.command", "read tool_input"),
        ("PreToolUse", "f.py", 'event.get("tool_args")', "read tool_input"),
        ("UserPromptSubmit", "f.sh", "jq -r .user_prompt", "read prompt"),
        ("Stop", "f.sh", "jq -r .stopHookActive", "read stop_hook_active"),
        ("PreToolUse", "f.sh", "jq .tool_response", "read tool_response on an event that has it"),
        ("PostToolUse", "f.sh", "jq '.tool_response // .tool_result'", None),
        ("PostToolUse", "f.py", 'event.get("tool_response") or event.get("tool_output")', None),
        ("PostToolUse", "f.py", 'log["tool_output"] = self.tool_result  # Ours.', None),
        ("PostToolUse", "f.sh", "# Once jq .tool_result", None),
        ("Stop", "f.py", 'line["type"] == "tool_result" or kind in ["tool_result"]', None),
        ("Stop", "f.sh", "jq -r '.hook_event_name, .tool_name'", None),
    ],
)
def test_a_field_that_the_event_lacks(project, findings, name, file, code, fix):
    write(project / file, code)
    program = {"sh": "sh", "py": "python3", "js": "node"}[file[2:]]
    found = findings(settings(name, hook(f"{program} {HERE}/{file}")))
    assert [finding.fix.partition(",")[0] for finding in found] == ([fix] if fix else [])


def test_a_script_for_several_events_may_read_the_fields_of_each(findings):
    group = [{"hooks": [hook("jq .tool_response")]}]
    assert findings({"hooks": {"PreToolUse": group, "PostToolUse": group}}) == []


def test_a_relative_path_is_right_before_the_agent_can_change_folder(findings):
    assert findings(settings("SessionStart", hook("h/ok.sh"), matcher="startup")) == []


def test_checking_runs_nothing(project, findings, monkeypatch):
    monkeypatch.setenv("BASH_ENV", str(write(project / "env.sh", "touch ran")))
    write(project / "t.py", "open('ran', 'w')")
    findings(before(f"touch ran; bash -c 'touch ran'; python3 {HERE}/t.py"))
    assert not (project / "ran").exists()
