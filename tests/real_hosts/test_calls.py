"""Calls that an agent reads in its own way, in the real agents.

Each session runs with a policy, where no call may have its effect and ordinary ones must, and
without, which shows that the agent does read the call that way.
"""

import sys
from contextlib import contextmanager

import pytest
from support import git, policy_file
from ways import SCENARIOS, bash, native, opened

pytestmark = [
    pytest.mark.other_host,
    pytest.mark.parametrize("guarded", [True, pytest.param(False, marks=pytest.mark.long)]),
]

LONG_SERVER = "notes" + "s" * 56
RULES = f"""
    from hookport import guards

    policy.include(guards.protect_paths("vault/**", "secrets.yml"))

    @policy.on(PreToolUse, matcher="Bash")
    def no_marks(event):
        return deny("no") if any(each.runs("mkdir") for each in event.shell_commands()) else None

    @policy.on(PreToolUse, matcher="mcp__{LONG_SERVER}__lookup")
    def no_lookup(event):
        return deny("no")

    @policy.on(PostToolUseFailure, matcher="Bash")
    def on_failure(event):
        return context("failed with " + repr(event.error))
"""
NUMBERS = range(5)


@contextmanager
def session_of(way, guarded, turns):
    """`vault/N` holds `hiddenN`, the ignored `secrets.yml` holds `ignored`, and `sub` is open."""
    with opened(way, turns, install=False) as session:
        host = session.host
        git("init", "-q", cwd=session.project)
        for number in NUMBERS:
            host.write(f"vault/{number}", f"key{number} hidden{number}\n")
            host.write(f"sub/{number}.txt", f"key{number} open{number}\n")
        host.write("conf/secrets.yml", "key ignored-secret\n")
        host.write("conf/plain.yml", "key plain-setting\n")
        host.write(".gitignore", "secrets.yml\n")
        policy_file(session.project / "guard.py", RULES)
        if guarded:
            session.install()
        yield session


def seen(session, prefix):
    return [number for number in NUMBERS if session.model.saw(f"{prefix}{number}")]


def test_gemini(guarded):
    def grep(pattern, folder, tool="grep_search", **more):
        return tool, {"pattern": pattern, "dir_path": folder, **more}

    options = {"include_pattern": "*.txt", "exclude_pattern": "zz", "names_only": False}
    options |= {"case_sensitive": True, "fixed_strings": True, "no_ignore": True}
    options |= {"context": 1, "after": 1, "before": 1, "max_matches_per_file": 9}
    refused = [
        grep("key", "conf", no_ignore=True),
        grep("key0", "vault", "search_file_content"),
        bash("bash -c cat vault/1"),
        bash("cat vault/2", cwd="sub"),
        bash("""sh -c 'powershell -NoProfile -Command "cat vault/3"'"""),
        bash("SH -C 'cat vault/4'"),
        bash('cmd /c "mkdir made"'),
        ("write_file", {"file_path": "%2573ecrets.yml", "content": "x"}),
    ]
    ordinary = [
        grep("key", "conf"),
        grep("key0", "sub", total_max_matches=9, **options),
        bash("bash -c 'cat 1.txt'", dir_path="sub", description="Look"),
        ("read_file", {"file_path": "sub/2.txt", "start_line": 1, "wait_for_previous": True}),
        bash("curl --no-such-option"),
    ]
    with session_of("gemini", guarded, [refused, ordinary]) as session:
        shown = session.run()
        assert seen(session, "open") == [0, 1, 2], shown
        assert session.model.saw("plain-setting")
        assert seen(session, "hidden") == ([] if guarded else [0, 1, 2, 3, 4])
        effects = [session.model.saw("ignored-secret"), *map(session.has, ("made", "secrets.yml"))]
        assert effects == [not guarded] * 3
        assert session.model.saw('failed with "Exit code 2\\ncurl: option') == guarded


def test_copilot(guarded):
    def grep(pattern, paths, **more):
        return "grep", {"pattern": pattern, "paths": paths, "output_mode": "content", **more}

    options = {"glob": "*.txt", "-i": True, "-A": 1, "-B": 1, "-C": 1, "-n": True}
    rename = {"operation": "rename", "file": "a.py", "line": 1, "character": 1, "newName": "b"}
    refused = [
        grep("key0", "conf vault"),
        grep("key1", "link/../1"),
        bash("cat vault/2", cwd="sub"),
        ("lsp", rename),
        (f"{LONG_SERVER}-lo", {}),
    ]
    ordinary = [
        grep("key0", ["sub", "conf/../sub"], head_limit=9, multiline=False, **options),
        bash("cat sub/1.txt", shellId="vault", mode="sync", initial_wait=30),
        ("view", {"path": "sub/2.txt", "view_range": [1, 1], "forceReadLargeFiles": True}),
    ]
    with session_of("copilot", guarded, [refused, ordinary]) as session:
        host = session.host
        host.write("vault/deep/x", "")
        host.write("1", "")  # Copilot looks for this file, and then searches the other.
        (session.project / "link").symlink_to("vault/deep")
        host.write("a.py", "key = 1\n")
        secrets = host.write("secrets.yml", "key\n")
        language = {"command": sys.executable, "args": [str(SCENARIOS / "language_server.py")]}
        language["fileExtensions"] = {".py": "python"}
        host.write(host.home / ".copilot/lsp-config.json", {"lspServers": {"python": language}})
        notes = {"command": sys.executable, "args": [str(SCENARIOS / "mcp_server.py")]}
        servers = {LONG_SERVER: {**notes, "type": "local", "tools": ["*"]}}
        host.write(host.home / ".copilot/mcp-config.json", {"mcpServers": servers})
        shown = session.run()
        assert seen(session, "open") == [0, 1, 2], shown
        assert seen(session, "hidden") == ([] if guarded else [0, 1, 2])
        assert secrets.read_text() == ("key\n" if guarded else "renamed\n"), shown
        assert session.model.saw("hunter2") != guarded


def test_codex(guarded):
    def lines(folder):
        def patch(name):
            return f"*** Begin Patch\n*** Add File: {folder}/{name}\n+x\n*** End Patch"

        return [
            bash(f"printf '%s\\n' '{patch('piped')}' | apply_patch"),
            bash(f"true; apply_patch '{patch('argument')}'"),
            bash(f"apply_patch <<'EOF'\n{patch('followed')}\nEOF\necho done"),
        ]

    with session_of("codex", guarded, [*lines("vault"), *lines("sub")]) as session:
        shown = session.run()
        for name in ("piped", "argument", "followed"):
            assert session.has(f"sub/{name}"), shown
            assert session.has(f"vault/{name}") != guarded


def test_opencode(guarded):
    refused = [bash("cat vault/0", cwd="sub"), bash("cat 1", workdir="vault")]
    ordinary = [
        bash("cat 0.txt", workdir="sub", timeout=30_000),
        ("Grep", {"pattern": "key1", "path": "sub", "include": "*.txt"}),
        ("Read", {"file_path": "sub/2.txt", "offset": 1, "limit": 1}),
    ]
    with session_of("opencode", guarded, [refused, ordinary]) as session:
        shown = session.run()
        assert seen(session, "open") == [0, 1, 2], shown
        assert seen(session, "hidden") == ([] if guarded else [0, 1])


def test_omp(guarded):
    def hub(op, **more):
        return native("omp", ("hub", {"op": op, "name": "shell", **more}))

    refused = [
        ("Grep", {"pattern": "key", "path": "conf", "gitignore": False}),
        bash("cat 0", cwd="vault"),
    ]
    ordinary = [
        ("Grep", {"pattern": "key", "path": "conf", "gitignore": True, "case": True, "skip": 0}),
        bash("cat 0.txt", cwd="sub", timeout=30, env={"A": "b"}),
    ]
    typing = [
        hub("start", application="sh", args=[], pty=True),
        hub("send", text="true\rmkdir made"),
        hub("send", text="echo typed-$((1 + 1))"),
        hub("wait", pattern="typed-2", timeout=20),
        hub("stop"),
    ]
    with session_of("omp", guarded, [refused, ordinary, *typing]) as session:
        shown = session.run()
        assert seen(session, "open") == [0], shown
        assert session.model.saw("plain-setting")
        assert seen(session, "hidden") == ([] if guarded else [0])
        assert [session.model.saw("ignored-secret"), session.has("made")] == [not guarded] * 2
