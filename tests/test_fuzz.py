"""The parsers that hookport has of its own. FUZZ_EXAMPLES sets the length of a run."""

import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st
from strategies import event_names, objects, texts, values
from support import decoded, encoded, event

from hookport import (
    CommandRun,
    HookportError,
    Policy,
    from_command_output,
    matches,
    read_command_output,
)
from hookport.codecs import Disk
from hookport.codecs.schemas import CLASSIC, TOP_LEVEL
from hookport.config.edits import rewrite
from hookport.config.hook_file import HookFile, Source
from hookport.hosts.omp import edits
from hookport.hosts.shared import patches
from hookport.protocol.decision import Decision
from hookport.protocol.host import DEFAULT_DIALECT
from hookport.runtime.worker.messages import BadRequestError, Request, read_request, write_message


def soup(*words):
    return st.lists(st.sampled_from(words) | texts, max_size=10).map("".join)


def having(keys, inner=values):
    return st.dictionaries(st.sampled_from(sorted(keys)), inner, max_size=4)


WORDS = st.sampled_from(["allow", "deny", "block", "approve", "ask", "accept"])
OWN = having(
    [*CLASSIC, "behavior"], WORDS | values | having(["behavior", "message"], WORDS | values)
)
PATCH = soup("\n", "\r\n", "[", "]", "#AB12", "*** Add File:", "*** Move to:", "MV ", "+", "¶", '"',
             "<SM:EDIT path=", "<SM:PUT>", "</SM:PUT>", ">")  # fmt: skip
PATH = soup(":", "1", "-", "+", ";", ",", " ", "/", "~", "@", "file://", "[", "]", "raw", "?", "a")


@given(
    event_names, having([*TOP_LEVEL, "async"], WORDS | values), OWN, soup("\n", "{", "}"), st.data()
)
def test_script_output(name, top, own, noise, data):
    answer = top | {"hookSpecificOutput": {"hookEventName": name, **own}}
    text = data.draw(st.sampled_from([json.dumps(answer), json.dumps(top), noise]))
    for stdout in (text, noise + text, text[:-2]):
        json.dumps(from_command_output(name, CommandRun(0, stdout)), allow_nan=False)
        if not stdout.lstrip("\ufeff").lstrip().startswith('{"async'):
            exit_2 = read_command_output(name, CommandRun(2, stdout, "no"))
            assert exit_2.verdict == "deny" or '"async": true' in stdout


@given(
    soup(*"()[]{}|*+?\\^$.,- ", "Bash", "(?<", "\\u"), soup(*"()*\\:/~.![] ", "**", "git"), texts
)
def test_matchers_and_conditions(matcher, pattern, value):
    named, policy = event("PreToolUse", tool_name=value), Policy()
    expected = "deny" if matches(named, matcher) else None
    with suppress(HookportError):  # A matcher that cannot work is refused.
        policy.on("PreToolUse", matcher)(lambda e: {"deny": "no"})
    if policy.rules():
        assert policy.decide(named).verdict == expected
    calls = [
        event("PreToolUse", tool_name=tool, tool_input={key: value + pattern})
        for tool, key in (("Bash", "command"), ("Edit", "file_path"), ("Grep", "pattern"))
    ]
    for tool in ("Bash", "Edit", "Grep"):
        fired_for = [call.tool_name for call in calls if matches(call, when=f"{tool}({pattern})")]
        assert fired_for in ([], [tool])


@given(PATCH, PATCH)
def test_no_text_around_a_header_hides_its_file(before, after):
    for read, header in (
        (patches.envelope_changes, "*** Update File: the file"),
        (edits.hashline_changes, "[the file#AB12]"),
        (edits.sloppy_changes, '<SM:EDIT path="the file">'),
    ):
        assert "the file" in [change.path for change in read(f"{before}\n{header}\n{after}")]


@given(
    st.sampled_from(["omp", "opencode"]),
    st.sampled_from(["bash", "read", "write", "edit", "grep", "glob", "apply_patch", "other"]),
    having(["path", "filePath", "input", "patchText", "edits", "timeout"], PATH | PATCH | values),
    having(["file_path", "offset", "limit", "timeout", "path", "-i"], PATH | values),
)
def test_tool_calls_of_other_hosts(host, tool, args, rewrite):
    body, disk = {"tool": tool, "args": args}, Disk(lambda path: len(path) % 3 == 0)
    with suppress(HookportError):
        request = decoded(host, "mod", "PreToolUse", body, {"cwd": "/p"}, disk)
        assert request.events
        decisions = [Decision(updated_input=rewrite)] * len(request.events)
        assert write_message(answer=encoded(request, *decisions)).isascii()


@given(
    having(Request.__struct_fields__, values | objects), st.binary(max_size=8), st.integers(0, 60)
)
def test_worker_requests(fields, junk, at):
    line = json.dumps({"v": 1, "id": 7, "event": "Stop"} | fields).encode()
    for given_ in (line, line[:at] + junk + line[at:]):
        try:
            request = read_request(given_)
        except BadRequestError as error:
            assert error.id == 7 or given_ != line or fields.keys() & {"id", "v"}
        else:
            assert (request.v, type(request.id), type(request.input)) == (1, int, dict)


def nested(inner):
    keys = ["hooks", "matcher", "type", "command", "timeout", "if", "args"]
    return st.lists(inner, max_size=2) | having(keys, inner)


@given(st.recursive(st.just("command") | values, nested, max_leaves=8))
def test_settings_files(groups):
    file = HookFile(Source("file", "user"), DEFAULT_DIALECT).read({"hooks": {"Stop": groups}})
    assert all(problem.path.startswith("$.hooks.Stop") for problem in file.problems)
    assert file.problems or all(entry.handler for entry in file.entries)


@given(objects, objects, st.sampled_from([None, 2, "\t"]))
def test_json_edits(old, added, indent):
    text = json.dumps(old, indent=indent)
    old, added = json.loads(text), json.loads(json.dumps(added))
    assert rewrite(text, old) == text
    assert json.loads(rewrite(text, old | added)) == old | added
