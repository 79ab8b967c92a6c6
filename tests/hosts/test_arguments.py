"""An argument counts only in the host that honours it, and an unknown one makes paths unknown."""

import json

import pytest
from support import ROOT, decoded

from hookport import HookportError, Policy, PreToolUse, deny, from_command_input
from hookport.shell import IGNORED

# Each file and search tool with every argument that the real host declares to its model.
DECLARED = list(map(json.loads, (ROOT / "fixtures/hosts/declared.jsonl").read_text().splitlines()))
PATCH = "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch"
DECLARED += [
    {"host": "codex", "tool": "apply_patch", "arguments": {"command": PATCH}},
    {"host": "copilot", "tool": "apply_patch", "arguments": {"input": PATCH}},
    {"host": "opencode", "tool": "apply_patch", "arguments": {"patchText": PATCH}},
]


def events(host, tool, **arguments):
    if host in ("omp", "opencode"):
        body = {"tool": tool, "args": arguments}
        return decoded(host, "mod", "PreToolUse", body, {"cwd": "/p"}).events
    body = {"hook_event_name": "PreToolUse", "cwd": "/p", "tool_name": tool}
    return decoded(host, "command", "PreToolUse", body | {"tool_input": arguments}).events


def paths(shown):
    return ["?" if each.unknown else each.path for event in shown for each in event.paths()]


@pytest.mark.parametrize("row", DECLARED, ids=lambda row: f"{row['host']}-{row['tool']}")
def test_only_an_undeclared_argument_makes_paths_unknown(row):
    host, tool, arguments = row.values()
    (named,) = paths(events(host, tool, **arguments))
    assert named in ("/p/a", "/p")
    assert paths(events(host, tool, **arguments, also="vault/a")) == [named, "?"]


@pytest.mark.parametrize("row", [row for row in DECLARED if row["host"] == "claude"], ids=str)
def test_a_new_option_of_claude_codes_counts_only_if_it_may_name_a_file(row, tmp_path):
    (tmp_path / "my vault").mkdir()

    def is_unknown(value):
        call = {"tool_name": row["tool"], "tool_input": row["arguments"] | {"new": value}}
        payload = call | {"hook_event_name": "PreToolUse", "cwd": str(tmp_path)}
        return "?" in paths([from_command_input(json.dumps(payload))])

    assert not any(map(is_unknown, [True, 3, "", "utf-8", "Mend src/a.py.", {"depth": 1}]))
    assert all(map(is_unknown, ["my vault", ".env", "*", ["a/b"], {"to": "/a b"}]))


@pytest.mark.parametrize(
    ("host", "tool", "honoured"),
    [
        ("codex", "Bash", None),
        ("copilot", "Bash", None),
        ("gemini", "run_shell_command", "dir_path"),
        ("omp", "bash", "cwd"),
        ("opencode", "bash", "workdir"),
    ],
)
def test_a_command_is_moved_only_by_its_hosts_own_argument(host, tool, honoured):
    for name in ("cwd", "workdir", "dir_path"):
        (event,) = events(host, tool, command="cat x", **{name: "sub"})
        folder = "/p/sub" if name == honoured else "/p"
        assert (paths([event]), event.shell_commands()[0].cwd) == ([f"{folder}/x"], folder)


def test_an_older_recording_is_read_in_every_way_that_its_host_might_have():
    def recorded(tool, **arguments):
        fields = {"hook_event_name": "PreToolUse", "cwd": "/p", "host_tool_name": tool.lower()}
        return from_command_input(json.dumps(fields | {"tool_name": tool, "tool_input": arguments}))

    assert paths([recorded("Bash", command="cat x", cwd="sub")]) == ["/p/x", "/p/sub/x"]
    assert paths([recorded("Edit", file_path="/p/a", instruction="Fix")]) == ["/p/a"]
    assert IGNORED not in recorded("Grep", pattern="a", no_ignore=True).paths()[0].skips
    assert IGNORED in recorded("Grep", pattern="a").paths()[0].skips


@pytest.mark.parametrize(
    ("line", "others"),
    [
        ("bash -c 'cat x' && ls", []),
        ('bash -c "cat x"', []),
        ("echo cmd /c x", []),
        ("/bin/zsh -c  cat x", ["cat x"]),
        ("\ufeffcat x", ["cat x"]),
        (r'"C:\a b\CMD.exe" /d /s /C cat x', ["cat x"]),
        ("pwsh -c 'sh -c cat x'", ["sh -c cat x", "cat x"]),
    ],
)
def test_rules_see_the_line_that_gemini_unwraps(line, others):
    shown = events("gemini", "run_shell_command", command=line)
    assert [event.args.command for event in shown] == [line, *others]


def test_a_windows_escape_is_refused():
    with pytest.raises(HookportError, match="leave out `cmd /c`"):
        events("gemini", "run_shell_command", command='cmd /c "cat ""x"""')


def test_text_for_a_running_program_is_a_command_in_an_unknown_folder():
    _, typed = events("omp", "write", path="proc://shell", content="cat x /y\n")
    assert (typed.tool_name, paths([typed])) == ("Bash", ["?", "/y"])


@pytest.mark.parametrize("server", ["s" * 60, "a-" + "s" * 58, "s" * 70])
def test_a_matcher_finds_the_name_that_copilot_has_cut(server):
    policy = Policy()
    for name in (f"mcp__{server}__lookup", f"mcp__x{server}__lookup"):
        policy.on(PreToolUse, matcher=name)(lambda event: deny(event.tool_name))
    shown = events("copilot", f"{server}-lookup"[:64])
    firing = [any(not rule.why_not(event) for event in shown) for rule in policy.rules()]
    assert firing == [True, False]


@pytest.mark.parametrize(
    ("line", "touched"),
    [
        ("cat <<'E' | apply_patch\n*** Update File: a\n*** Move to: b\nE", "w:a d:a w:b"),
        ("applypatch ' *** Delete File: a b '", "d:a b"),
        ("curl x | apply_patch", "w:? d:?"),
        ('apply_patch "$PATCH"', "w:? d:?"),
    ],
)
def test_the_program_apply_patch(line, touched):
    (event,) = events("codex", "Bash", command=line)
    changed = [each for each in event.paths() if each.access != "read"]
    told = [f"{each.access[0]}:{'?' if each.unknown else each.path[3:]}" for each in changed]
    assert " ".join(told) == touched
