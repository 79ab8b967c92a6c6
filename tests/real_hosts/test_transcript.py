"""A real transcript gives the payloads that the session's hooks were really sent."""

from support import RECORDINGS

from hookport.testing import ClaudeCode, load_fixtures

REBUILT = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop")
FIELDS = (
    *("hook_event_name", "session_id", "cwd", "prompt", "last_assistant_message"),
    *("tool_name", "tool_input", "tool_use_id", "tool_response", "error"),
)


def essentials(events):
    return [{name: event.raw.get(name) for name in FIELDS} for event in events]


def test_a_transcript_gives_what_the_recorder_saved():
    with ClaudeCode() as host:
        notes = str(host.project / "notes.txt")
        host.model.turns = [
            ("Write", {"file_path": notes, "content": "héllo\n"}),
            ("Bash", {"command": "exit 3"}),
            ("Bash", {"command": "echo refused"}),
            ("Bash", {"command": "mkdir sub && cd sub"}),
            ("Read", {"file_path": "../notes.txt"}),
            ("Bash", {"nonsense": 1}),
            ("Agent", {"description": "Work", "prompt": "Look", "run_in_background": False}),
            ("Bash", {"command": "echo inner"}),
            "Nothing here.",
            "All done.",
        ]
        guard = {"type": "command", "command": "if grep -q refused; then exit 2; fi"}
        host.write(".claude/settings.json", {"hooks": {"PreToolUse": [{"hooks": [guard]}]}})
        host.write(".claude/commands/rev.md", "Review $ARGUMENTS")
        host.install("--record")
        flags = ("--allowedTools", "Bash,Write,Read,Agent", "--permission-mode", "default")
        host.converse(["Tidy up", "/rev x", "/compact"], *flags)

        recorded = load_fixtures(*host.home.glob(RECORDINGS))
        recorded = [event for event in recorded if event.hook_event_name in REBUILT]
        rebuilt = list(load_fixtures(host.home / ".claude/projects"))

    main_recorded, main_rebuilt = (
        essentials(event for event in events if "agent_id" not in event.raw)
        for events in (recorded, rebuilt)
    )
    assert len(main_recorded) == 15
    assert main_rebuilt == main_recorded
    (inner,) = (event for event in rebuilt if "agent_id" in event.raw)
    assert (inner.tool_input, inner.agent_type) == ({"command": "echo inner"}, "general-purpose")
