"""The conversation in the cases that a real host does not produce on demand."""

import json
import os
import pickle
import threading

import pytest
from support import decoded, eventually

from hookport import HookportError, Policy, PreToolUse, SessionStart, Stop, deny, hosts
from hookport.testing import make_event

OTHERS = [name for name in hosts.names() if name != hosts.DEFAULT]
HELLO = {"id": "1", "type": "user", "content": [{"text": "hello"}]}
CALL = {"id": "c", "name": "run_shell_command", "args": {"command": "rm a", "dir_path": "sub"}}
REPLY = {"id": "2", "type": "gemini", "content": "", "toolCalls": [CALL]}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def raised(project, host, saved, name="Stop", **fields):
    """An event of a host whose saved conversation is this text, or is missing."""
    file = project / "sa véd.jsonl"
    if saved is not None:
        file.write_text(saved)
    base = {"session_id": "s", "cwd": str(project), "transcript_path": str(file)}
    via = hosts.get(host).ways_in[0]
    return decoded(host, via, name, {"hook_event_name": name, **base, **fields}, base).events[0]


def said(event):
    return [(message.role, message.text) for message in event.transcript()]


def wrapping(line, event=Stop, **options):
    policy = Policy()
    policy.wrap(event, line, **options)
    return policy


@pytest.mark.parametrize("saved", [None, "", "not JSON\n", '{"type": "user", "id": 1}\n'])
@pytest.mark.parametrize("host", hosts.names())
def test_a_conversation_that_cannot_be_had_is_an_error(project, host, saved):
    with pytest.raises(HookportError, match=r"the conversation cannot be read: \w"):
        raised(project, host, saved).transcript()


def test_a_session_has_no_file_at_first_unless_it_is_resumed(project):
    assert said(raised(project, "claude", None, "SessionStart", source="startup")) == []
    assert said(raised(project, "claude", None, "UserPromptSubmit", prompt="a")) == [("user", "a")]
    with pytest.raises(HookportError, match="there is no file"):
        said(raised(project, "claude", None, "SessionStart", source="resume"))
    with pytest.raises(HookportError, match="does not save this session"):
        said(make_event("UserPromptSubmit", transcript_path=""))


def test_an_answer_that_is_half_saved_is_taken_from_the_event(project):
    saved = "\ufeff" + lines(HELLO).replace("\n", "\r\n") + '{"id": "2", "type": "gem'
    stop = pickle.loads(pickle.dumps(raised(project, "gemini", saved, prompt_response="Done")))
    assert said(stop) == [("user", "hello"), ("assistant", "Done")]


def test_a_past_call_is_read_as_a_rule_would_have_read_it(project):
    (call,) = raised(project, "gemini", lines(HELLO, REPLY, REPLY)).transcript()[1].calls
    assert (type(call), call.tool_name, call.args.command) == (PreToolUse, "Bash", "rm a")
    assert [touched.path for touched in call.paths()] == [str(project / "sub/a")]


def test_what_the_user_went_back_on_is_left_out(project):
    rewound = lines(HELLO, REPLY, HELLO | {"id": "3"}, {"$rewindTo": "2"})
    assert said(raised(project, "gemini", rewound)) == [("user", "hello")]

    def entry(id, parent):
        message = {"role": "user", "content": id}
        return {"type": "message", "id": id, "parentId": parent, "message": message}

    branched = lines(entry("a", None), entry("b", "a"), entry("c", "a"))
    assert said(raised(project, "omp", branched)) == [("user", "a"), ("user", "c")]


def test_geminis_summary_is_not_the_users_word(project):
    thanks = [{"text": "Got it. Thanks for the additional context!"}]
    summary = [HELLO | {"id": "2"}, {"id": "3", "type": "gemini", "content": thanks}]
    saved = lines(HELLO, *summary, {"$patch": {"removeIds": ["1"]}})
    assert said(raised(project, "gemini", saved)) == [("user", "hello")]


def test_a_rule_whose_matcher_respells_the_tool_reads_the_same_conversation(project):
    policy = Policy()
    policy.on(PreToolUse, matcher="mcp__a-b__c")(lambda event: deny(event.transcript()[0].text))
    saved = lines({"type": "event_msg", "payload": {"type": "user_message", "message": "hello"}})
    call = raised(project, "codex", saved, "PreToolUse", tool_name="mcp__a_b__c", tool_input={})
    assert policy.decide(call).reason == "hello"


def test_a_subagents_script_gets_both_conversations(project):
    def answer(text, **agent):
        return {"type": "assistant.message", "data": {"content": text}, **agent}

    saved = lines(answer("outer"), answer("inner", agentId="a"))
    stop = raised(project, "copilot", saved, "SubagentStop", agent_id="a", response="inner")
    paths = "jq -r '.transcript_path, .agent_transcript_path'"
    line = f"{paths} | xargs jq -r '.message.content[].text' >&2; exit 2"
    assert wrapping(line, "SubagentStop").decide(stop).reason.endswith("outer\ninner")


def test_copilots_file_is_read_once_it_has_reached_the_event(project):
    def round_of(text, time):
        answer = {"type": "assistant.message", "data": {"content": text}}
        return lines(answer, {"type": "hook.start", "timestamp": time})

    first, now = round_of("old", "2026-01-01T00:00:00.100Z"), "2026-01-01T00:00:00.200Z"
    stop = raised(project, "copilot", first, timestamp=now)
    with open(stop.transcript_path, "a", buffering=1) as file:
        threading.Timer(0.1, file.write, [round_of("new", now)]).start()
        assert said(stop) == [("assistant", "old"), ("assistant", "new")]


@pytest.mark.parametrize("background", [False, True])
def test_a_scripts_transcript_is_private_and_lasts_as_long_as_it_runs(project, background):
    line = 'f=$(jq -r .transcript_path); sleep 0.1; cp -p "$f" copy; echo "$f" > named'
    answer = {"id": "3", "type": "gemini", "content": "Café \ud83d"}
    stop = raised(project, "gemini", lines(HELLO, REPLY, answer))
    wrapping(line, background=background).decide(stop)

    named = project / "named"
    assert eventually(lambda: named.exists() and named.read_text())
    assert not named.read_text().startswith(str(project))
    assert eventually(lambda: not os.path.exists(named.read_text().strip()))
    assert (project / "copy").stat().st_mode & 0o777 == 0o600
    last = (project / "copy").read_text().splitlines()[-1]
    assert '"role":"assistant","content":[{"type":"text","text":"Café ?"}]' in last


def test_a_script_still_gets_the_answer_of_an_unsaved_session_and_the_user_is_told(project):
    stop = raised(project, "omp", None, transcript_path="", last_assistant_message="Done")
    decision = wrapping('cat "$(jq -r .transcript_path)" >&2; exit 2').decide(stop)
    assert '"text":"Done"' in decision.reason
    assert "does not save this session" in decision.user_message


def test_no_copy_is_made_for_a_tool_call_or_for_the_agents_own_script(project):
    line = "jq -r .transcript_path >&2; exit 2"
    stop = raised(project, "codex", "")
    assert wrapping(line, written_for="codex").decide(stop).reason == stop.transcript_path
    call = raised(project, "codex", "", "PreToolUse", tool_name="Bash", tool_input={"command": ""})
    assert stop.transcript_path in wrapping(line, PreToolUse).decide(call).reason


@pytest.mark.parametrize("host", OTHERS)
def test_install_names_what_the_agent_cannot_give(project, host):
    policy = wrapping('echo "export A=1" >> "$CLAUDE_ENV_FILE"', SessionStart)
    policy.wrap(PreToolUse, "jq .transcript_path")
    policy.wrap(Stop, "jq .transcript_path")
    warnings = hosts.get(host).installer.needs("guard.py", policy).warnings
    named = [(text.split()[1], text.split(" uses ")[1]) for text in warnings if " uses " in text]
    assert sorted((event, what.split(",")[0]) for event, what in named) == [
        ("PreToolUse", "transcript_path"),
        ("SessionStart", "CLAUDE_ENV_FILE"),
    ]
