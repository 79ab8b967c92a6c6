"""The forms that fixtures come in."""

import json
import shutil

import pytest
from support import ROOT, bash, event, write

from hookport import HookportError
from hookport.testing import load_fixtures
from hookport.tools.fixtures import read_fixtures, save_fixture, shell_call

# The first records of a real transcript, without most of its bookkeeping.
TRANSCRIPT = ROOT / "fixtures/comparing/transcript.jsonl"


def in_brief(*places, **options):
    """Each fixture's command or event, or the reason that it cannot be read."""
    found = []
    for fixture in read_fixtures(*places, **options):
        try:
            payload = fixture.load().raw
            found.append(payload.get("tool_input", {}).get("command", payload["hook_event_name"]))
        except HookportError as error:
            found.append(str(error))
    return found


def lines(*commands):
    return [json.dumps(bash(command).raw, ensure_ascii=False) for command in commands]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\n \n")]
)
def test_json_lines_however_they_were_saved(project, encoding, newline):
    file = project / "my cases.JSONL"
    file.write_bytes(newline.join(lines("echo é\u2028", "ls")).encode(encoding))
    assert in_brief(project) == ["echo é\u2028", "ls"]


def test_json_lines_in_utf_16_name_the_cause(project):
    (project / "a.jsonl").write_text("\n".join(lines("ls", "pwd")), "utf-16")
    assert in_brief("a.jsonl") == [f"{project}/a.jsonl: JSON Lines must be saved as UTF-8"]


def test_a_bad_line_is_named_and_the_rest_are_kept(project):
    write(project / "a.jsonl", "\n".join(["{", *lines("ls"), "", "[]", *lines("pwd")]))
    not_json, first, not_an_object, second = in_brief("a.jsonl")
    assert (first, second) == ("ls", "pwd")
    assert not_json.startswith(f"{project}/a.jsonl:1: the payload is not JSON")
    assert not_an_object.startswith(f"{project}/a.jsonl:4: the payload is an array")


def test_recordings_come_in_the_order_in_which_they_happened(project):
    write(project / "f/Stop/20260101T100000-000001-aa.json", event("Stop").raw)
    write(project / "f/PreToolUse/20260101T100000-000002-aa.json", bash("later").raw)
    write(project / "f/PreToolUse/20260101T090000-000009-aa.json", bash("earlier").raw)
    assert in_brief("f") == ["earlier", "Stop", "later"]


def test_a_transcript_gives_prompts_calls_and_results():
    events = list(load_fixtures(TRANSCRIPT))
    assert [(e.hook_event_name, e.raw.get("tool_use_id")) for e in events] == [
        ("UserPromptSubmit", None),
        ("PreToolUse", "toolu_0_0"),
        ("PostToolUse", "toolu_0_0"),
        ("PreToolUse", "toolu_1_0"),
        ("PostToolUse", "toolu_1_0"),
        ("PreToolUse", "toolu_1_1"),
        ("PostToolUseFailure", "toolu_1_1"),
        ("PreToolUse", "toolu_2_0"),  # A hook refused this one, so it has no result.
        ("PreToolUse", "toolu_3_0"),
        ("PostToolUse", "toolu_3_0"),
    ]
    assert events[0].prompt == "Tidy up"
    assert events[2].tool_response["stdout"] == "hi"


def test_cwd_stands_in_for_the_folder_that_a_transcript_started_in():
    events = list(load_fixtures(TRANSCRIPT, cwd="/elsewhere"))
    assert events[3].tool_input["file_path"] == "/elsewhere/notes.txt"
    assert [events[0].cwd, events[-1].cwd] == ["/elsewhere", "/elsewhere/sub"]


def test_a_damaged_transcript_loses_only_its_damaged_records(project):
    *whole, last = TRANSCRIPT.read_text().splitlines()
    write(project / "t.jsonl", "\n".join([*whole, '{"type": "user"}', last[:40]]))
    *_, odd, cut, call = in_brief("t.jsonl")
    assert f"t.jsonl:{len(whole) + 1}: the transcript's record has an unknown shape" in odd
    assert f"t.jsonl:{len(whole) + 2}: the payload is not JSON" in cut
    assert call == "mkdir sub && cd sub"


def test_the_files_beside_a_transcript_are_no_fixtures(project):
    shutil.copy(TRANSCRIPT, project)
    for name in ("s/subagents/agent-a1.meta.json", "s/tool-results/a.json", "sessions-index.json"):
        write(project / name, {})
    assert in_brief(project) == in_brief(TRANSCRIPT)


def test_a_saved_fixture_is_private_and_saved_once(project):
    call = shell_call("echo \ud83d é", project)
    (path,) = {save_fixture(call, project / "kept") for _ in range(2)}
    assert list((project / "kept").iterdir()) == [path]
    assert path.stat().st_mode & 0o777 == 0o600
    assert in_brief("kept") == ["echo \ud83d é"]
