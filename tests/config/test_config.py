"""Configured hooks as a policy."""

import json
import os

import pytest
from support import bash, event, eventually, hook, says, settings, write

from hookport import Decision, config, deny
from hookport.limits import CONFIG_FILE_BYTES


def noting(text, name="PreToolUse", **options):
    return hook(says(name, additionalContext=text), **options)


def notes(text, name="PreToolUse"):
    return settings(name, noting(text, name))


def decided(project, document, host="claude", on=None):
    name = "hooks" if host == "opencode" else "settings"
    write(project / f".{host}/{name}.json", document)
    return config.load(host, project).decide(on or bash("ls", cwd=str(project)))


def test_claudes_layers_in_order_with_their_env(project, home, tmp_path):
    write(tmp_path / "managed/managed-settings.json", notes("managed") | {"env": {"A": "managed"}})
    write(home / ".claude/settings.json", notes("user") | {"env": {"A": "user", "B": "user"}})
    write(project / ".claude/settings.json", notes("project") | {"env": {"B": 1}})
    write(
        project / ".claude/settings.local.json",
        settings("PreToolUse", hook("echo $A $B >&2; exit 2")),
    )
    decision = config.load(project=project).decide(bash("ls"))
    assert decision == deny("managed 1", context=("managed", "user", "project"))
    assert config.load().decide(bash("ls")).context == ("managed", "user")
    write(project / ".claude/settings.local.json", {"disableAllHooks": True})
    assert config.load(project=project).decide(bash("ls")).context == ("managed",)


def test_enabled_plugins_run_with_their_own_root(project, home):
    installs = {}
    for name in ("one", "two", "off"):
        root = home / "plugin cache" / name
        write(
            root / "hooks/hooks.json", settings("PreToolUse", hook('sh "${CLAUDE_PLUGIN_ROOT}/x"'))
        )
        write(root / "x", says("PreToolUse", additionalContext=name))
        installs[f"{name}@market"] = [{"installPath": str(root)}]
    write(home / ".claude/plugins/installed_plugins.json", {"plugins": installs})
    enabled = {"one@market": True, "two@market": True, "off@market": False, "gone@market": True}
    decision = decided(project, {"enabledPlugins": enabled})
    assert decision.context == ("one", "two")
    assert "gone@market is enabled but not installed" in decision.user_message


@pytest.mark.parametrize(
    ("name", "handler", "expected"),
    [
        ("PreToolUse", noting("x", id="a", description="b"), Decision(context="x")),
        ("PreToolUse", hook("if true\nthen\n  echo no >&2\n  exit 2\nfi"), deny("no")),
        ("PreToolUse", hook("cat"), Decision()),
        (
            "PreToolUse",
            hook(says("PreToolUse", permissionDecision="deny")),
            Decision(verdict="deny"),
        ),
        ("PostToolUse", hook(says("PostToolUse", permissionDecision="deny")), Decision()),
        ("PreToolUse", hook("""echo '{"a":1}' >&2; exit 2"""), deny('{"a":1}')),
        ("PreToolUse", hook("sh", args=["-c", "echo $0 >&2; exit 2", "$A"]), deny("$A")),
        ("PreToolUse", noting("x", **{"if": "Bash(git *)"}), Decision()),
    ],
)
def test_what_real_configurations_contain(project, name, handler, expected):
    assert decided(project, settings(name, handler), on=event(name)) == expected


def test_powershell_gets_its_own_command_line(project, monkeypatch):
    write(project / "bin/pwsh", '#!/bin/sh\necho "$@" >&2; exit 2').chmod(0o755)
    monkeypatch.setenv("PATH", f"{project}/bin:{os.environ['PATH']}")
    handler = hook("& ${CLAUDE_PROJECT_DIR}/a.ps1", shell="powershell")
    reason = decided(project, settings("PreToolUse", handler)).reason
    assert reason.endswith("-Command & ${env:CLAUDE_PROJECT_DIR}/a.ps1")


@pytest.mark.parametrize(
    ("name", "groups", "path", "fix"),
    [
        ("Stop", [{"hooks": hook("true")}], "$.hooks.Stop[0].hooks", "brackets"),
        ("Stop", [hook("true")], "$.hooks.Stop[0]", "wrap it"),
        ("Stop", {"hooks": []}, "$.hooks.Stop", "write ["),
        ("PostTooluse", [], "$.hooks.PostTooluse", "did you mean PostToolUse"),
        ("Stop", [{"hooks": [hook("x", timeout="5")]}], "hooks[0].timeout", "number"),
        ("Stop", [{"hooks": [{"type": "command"}]}], "hooks[0].command", 'add "command"'),
    ],
)
def test_a_mistake_is_explained_and_the_rest_runs(project, name, groups, path, fix):
    decision = decided(project, {"hooks": {name: groups} | notes("valid")["hooks"]})
    assert decision.context == ("valid",)
    assert all(text in decision.user_message for text in ("settings.json", path, fix))


GUARD = hook("exit 2", onFailure="block")


@pytest.mark.parametrize(
    "groups",
    [
        [GUARD],
        [{"matcher": "Bash", "hooks": GUARD}],
        {"matcher": "Bash", "hooks": [GUARD]},
        [{"matcher": ["Bash"], "hooks": [GUARD]}],
        [{"matcher": "Bash(", "hooks": [GUARD]}],
        [{"hooks": [GUARD | {"if": "Bash(ls"}]}],
        [{"hooks": [GUARD | {"command": " "}]}],
    ],
)
def test_an_invalid_guard_that_fails_closed_blocks(project, groups):
    assert "invalid hook" in decided(project, {"hooks": {"PreToolUse": groups}}).reason


@pytest.mark.parametrize(
    "edit",
    [
        settings("PreToolUse", hook("exit 2"), matcher="Bash("),
        settings("PreToolUse", hook("exit 2", **{"if": "Bash(ls"})),
        settings("PreToolUse", hook("")),
        {"hooks": settings("PreTooluse", hook("exit 2"))["hooks"] | notes("x", "Stop")["hooks"]},
        settings("PreToolUse", hook("true"), hook("exit 2", timeout="5")),
        {"Hooks": settings("PreToolUse", hook("exit 2"))["hooks"]},
    ],
)
def test_an_edit_that_breaks_a_guard_leaves_it_running(project, edit):
    file = write(project / "s.json", settings("PreToolUse", hook("exit 2")))
    policy = config.load_settings(file)
    for document in (edit, edit | {"later": "edit"}):
        write(file, document)
        assert (policy.decide(bash("ls")).verdict, len(policy.problems)) == ("deny", 1)
    write(file, {})
    assert policy.decide(bash("ls")) == Decision()


def test_an_old_mistake_does_not_hold_back_a_deletion(project):
    file = write(project / "s.json", settings("PreToolUse", hook("exit 2")))
    policy = config.load_settings(file)
    write(file, settings("PreToolUse", hook("exit 2"), hook("")))
    assert policy.decide(bash("ls")).verdict == "deny"
    write(file, settings("PreToolUse", hook("")))
    assert policy.decide(bash("ls")).may_proceed


@pytest.mark.parametrize(
    ("host", "document", "told"),
    [
        ("opencode", {"PreToolUze": [hook("x")]}, "did you mean PreToolUse"),
        ("omp", {"pre_tool_use": [{"hooks": [hook("x")]}]}, 'inside "hooks"'),
        ("claude", settings("PreToolUse", hook("true"), onFailure="block"), "each handler"),
        (
            "claude",
            settings("PreToolUse", hook("echo $A >&2; exit 1")) | {"env": {"A": "kept", "B": None}},
            "kept",
        ),
        ("opencode", settings("PreToolUse", hook("echo ran >&2; exit 1", **{"if": "BASH"})), "ran"),
    ],
)
def test_near_misses_are_not_passed_over(project, host, document, told):
    assert told in decided(project, document, host).user_message


def test_opencode_adds_late_context_once_too(project):
    handlers = [noting("same", **{"async": True}), hook("sleep 0.2; exit 2", asyncRewake=True)]
    write(project / ".opencode/hooks.json", settings("PreToolUse", *handlers))
    policy, late = config.load("opencode", project), []
    for _ in range(2):
        policy.decide(bash("ls", session_id="a"), on_late=late.append)
    eventually(lambda: sum(answer.rewake for answer in late) == 2 and len(late) > 2)
    assert [answer.decision.context for answer in late if not answer.rewake] == [("same",)]


@pytest.mark.parametrize("kind", ["prompt", "agent", "mcp_tool"])
def test_other_handler_types_are_reported_as_not_run(project, kind):
    handler = {"type": kind, "prompt": "p", "server": "s", "tool": "t"}
    told = decided(project, settings("PreToolUse", handler))
    assert told.verdict is None
    assert f"{kind} hook at" in told.user_message
    assert "was not run" in told.user_message
    closed = settings("PreToolUse", handler | {"onFailure": "block"})
    assert decided(project, closed).verdict == "deny"


def test_duplicates_run_once_and_an_async_copy_hides_nothing(project, home):
    line = "echo >> count; exit 2"
    write(home / ".claude/settings.json", settings("PreToolUse", hook(line)))
    assert decided(project, settings("PreToolUse", hook(line, **{"async": True}))).verdict == "deny"
    assert (project / "count").read_text() == "\n"


def test_rewake_from_a_settings_file(project):
    handler = hook("echo broke >&2; exit 2", asyncRewake=True, rewakeMessage="Tests:")
    policy = config.load_settings(write(project / "s.json", settings("Stop", handler)))
    assert policy.decide(event("Stop")).may_proceed
    (late,) = eventually(policy.late_answers)
    assert late.rewake
    assert late.decision.context == ("Tests: broke",)


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("claude", "home/.claude/settings.json"),
        ("claude", "project/.claude/settings.local.json"),
        ("omp", "home/.omp/agent/settings.json"),
        ("opencode", "home/.config/opencode/hooks.json"),
    ],
)
def test_every_layer_follows_its_file(project, tmp_path, host, name):
    policy, file = config.load(host, project), tmp_path / name
    sessions = iter(range(99))

    def now():
        return policy.decide(bash("ls", session_id=str(next(sessions))))

    assert now() == Decision()
    write(file, notes("one"))
    assert now().context == ("one",)
    write(file, notes("old"))
    os.utime(file, (1, 1))
    assert now().context == ("old",)
    write(file.with_suffix(".tmp"), notes("new")).rename(file)
    assert now().context == ("new",)
    file.write_text('{"hooks": {"PreTo')
    told = now()
    assert told.context == ("new",)
    assert "line 1" in told.user_message
    assert now() == Decision(context="new")
    write(file, settings("PreToolUse", noting("bad", timeout="soon")))
    assert now().context == ("new",)
    file.unlink()
    assert now() == Decision()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(project, encoding):
    text = json.dumps(notes("é"), indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (file := project / "my séttings.json").write_bytes(text.encode(encoding))
    assert config.load_settings(file).decide(bash("ls")) == Decision(context="é")


def test_a_repeated_key_is_reported(project):
    first, last = (json.dumps(notes(text)["hooks"]) for text in ("first", "last"))
    decision = decided(project, f'{{"hooks": {first}, "hooks": {last}}}')
    assert decision.context == ("last",)
    assert "$.hooks: this key is there more than once" in decision.user_message


def test_an_invalid_path_pattern_is_reported_and_its_guard_fails_closed(project):
    guard = GUARD | {"if": "Edit([z-a])"}
    decision = decided(project, settings("PreToolUse", guard))
    assert decision.verdict == "deny"
    assert "the range z-a is empty" in decision.user_message


def test_a_hook_that_is_not_run_never_blocks_stop(project):
    handler = {"type": "prompt", "prompt": "p", "onFailure": "block"}
    assert decided(project, settings("Stop", handler), on=event("Stop")).verdict is None


def test_a_file_past_the_limit_refuses(project):
    assert "4 MiB" in decided(project, {"x": "x" * CONFIG_FILE_BYTES}).reason


@pytest.mark.parametrize("depth", [300, 200_000])
def test_a_file_nested_past_the_limit_refuses(project, depth):
    (file := project / "deep.json").write_text('{"x": ' + "[" * depth + "]" * depth + "}")
    assert "not usable JSON" in config.load_settings(file).decide(bash("ls")).reason


def test_omps_dialect(project, monkeypatch):
    def omp(name, *lines, **group):
        return decided(project, settings(name, *map(hook, lines), **group), "omp", event(name))

    assert omp("PreToolUse", "[[ a ]] && echo bash", matcher="bash").context == ("bash",)
    inputs = (says("PreToolUse", updatedInput=given) for given in ({"a": 1, "b": 1}, {"b": 2}))
    assert omp("PreToolUse", *inputs).updated_input == {"a": 1, "b": 2}
    parts = ('{"content": "one"}', '{"content": "two", "isError": true}')
    output = omp("PostToolUse", *(f"echo '{part}'" for part in parts)).updated_output
    assert output == {"content": "one", "isError": True}
    stopped = omp("Stop", "exit 2", """echo '{"continue": false}'""")
    assert stopped == Decision(halt=True)
    monkeypatch.setenv("OMP_HOOKS_SETTINGS", str(write(project / "other.json", notes("other"))))
    assert omp("PreToolUse", "echo project").context == ("other", "project")


def test_in_omp_text_after_stop_waits_for_the_next_prompt(project):
    write(project / ".omp/settings.json", settings("Stop", hook("echo later")))
    policy = config.load("omp", project)
    assert policy.decide(event("Stop", session_id="a")).context == ()
    prompts = (event("UserPromptSubmit", session_id=session) for session in "baa")
    assert [policy.decide(prompt).context for prompt in prompts] == [(), ("later",), ()]


def test_opencodes_dialect(project, home):
    inner = project / "inner"
    (project / ".git").mkdir()
    write(home / ".config/opencode/hooks.json", notes("user"))
    write(inner / ".opencode/hooks.json", {"$schema": "x", "name": "y", **notes("inner")["hooks"]})
    write(project / ".opencode/hooks.json", settings("PreToolUse", noting("tree"), matcher="bash"))
    write(inner / ".claude/settings.json", notes("never"))
    write(inner / ".opencode/settings.json", notes("old"))
    policy = config.load("opencode", inner)
    first = policy.decide(bash("ls", session_id="a"))
    assert first.context == ("user", "inner", "tree")
    (problem,) = first.problems
    assert "hookport import" in problem
    assert policy.decide(bash("ls", session_id="a")) == Decision()
    policy.decide(event("SessionEnd", session_id="a"))
    assert policy.decide(bash("ls", session_id="a")).context == first.context


def test_a_file_in_an_older_encoding_refuses_since_the_host_would_run_its_guards(project):
    text = json.dumps(settings("PreToolUse", hook("echo refusé >&2; exit 2")), ensure_ascii=False)
    (project / "settings.json").write_bytes(text.encode("latin-1"))
    decision = config.load_settings(project / "settings.json").decide(bash("ls"))
    assert "not UTF-8" in decision.reason
