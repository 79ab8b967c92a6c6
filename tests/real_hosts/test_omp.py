"""OMP's own tools, and its lasting sessions."""

import json
import re
from contextlib import contextmanager

import pytest
from support import eventually, hook, settings
from ways import MODULES, bash, opened

from hookport.hosts.omp import edits
from hookport.hosts.shared import patches

pytestmark = pytest.mark.other_host


class Rpc:
    def __init__(self, process):
        self.process = process
        self.confirms = None
        self.heard = []

    def send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def until(self, **wanted):
        for line in self.process.stdout:
            self.heard.append(message := json.loads(line))
            if message.get("method") == "confirm":
                self.send(type="extension_ui_response", id=message["id"], confirmed=self.confirms)
            if wanted.items() <= message.items():
                return message
        raise AssertionError(f"OMP ended before {wanted}: {self.process.stderr.read()}")

    def prompt(self, text):
        self.send(type="prompt", message=text)
        self.until(type="agent_end")

    def command(self, name, **fields):
        self.send(type=name, **fields)
        return self.until(type="response", command=name)


@contextmanager
def rpc(session):
    with session.host.start(*session.host.argv, "--mode", "rpc") as process:
        yield Rpc(process)
        process.communicate("")


def edit(text):
    """A turn that edits with the tags that the model was shown."""

    def turn(request):
        tags = dict(re.findall(r"\[(\w+)\.txt#(\w{4})\]", json.dumps(request["messages"])))
        return "edit", {"i": "Editing", "input": text.format(**tags)}

    return turn


@pytest.mark.parametrize(
    ("patch", "refused"),
    [
        ("[plain.txt#{plain}]\nPUT 1.=1:\n+new", False),
        ("[plain.txt#{plain}]\nPUT 1.=1:\n+new\n[protected.txt#{protected}]\nREM", True),
        ("[plain.txt#{plain}]\nPUT 1.=1:\n+new\nMV protected.txt", True),
    ],
)
def test_a_guard_sees_every_file_of_a_patch(patch, refused):
    reads = [("Read", {"file_path": f"{name}.txt"}) for name in ("plain", "protected")]
    with opened("omp", [reads, edit(patch)]) as session:
        files = [session.host.write(f"{name}.txt", "old\n") for name in ("plain", "protected")]
        session.run()
        assert [file.read_text() for file in files] == ["old\n" if refused else "new\n", "old\n"]
        assert session.model.saw("that file is protected") == refused


def test_every_file_that_omp_finds_in_a_patch_is_found():
    headers = [
        "[a b#AB12]",
        "  [c#AB12]  ",
        "['d'#AB12]",
        "[*** Update File: e#AB12]",
        "[**f#ab12]",
    ]
    headers += ["[Update:g#AB12]", "[add file: h#AB12]", "[i]", '["j k#AB12"]', "[l[0]#AB12]"]
    moves = ["MV to", 'MV "t o"', "  MV  to2 ", "MV 'q'", "REM", "MV to3#AB12"]
    samples = [("hashline", f"{header}\n{move}") for header in headers for move in moves]
    body = "\n<SM:FIND>\nx\n</SM:FIND>\n<SM:PUT>\ny\n</SM:PUT>"
    openers = ['<SM:EDIT path="a b">', "<sm:edit file='c' all>", " <SM:EDIT path=d>"]
    samples += [("sloppy", opener + body) for opener in openers]
    lines = [
        "*** Add File: a\n+x",
        "  *** Delete File: b ",
        "*** Update File: c\n*** Move to: d\n+x",
    ]
    samples += [("apply_patch", f"*** Begin Patch\n{line}\n*** End Patch") for line in lines]
    program = f"""
        import {{ editInspect }} from {json.dumps(str(MODULES / "@oh-my-pi/pi-natives"))}
        for (const [mode, input] of {json.dumps(samples)}) {{
          const {{ paths, fileOps }} = editInspect(mode, JSON.stringify({{ input }}))
          const touched = fileOps.flatMap(op => (op.to ? [op.path, op.to] : [op.path]))
          console.log(JSON.stringify(touched.length ? touched : mode === 'hashline' ? [] : paths))
        }}
    """
    with opened("omp", install=False) as session:
        host = session.host
        run = host.execute(host.argv[0], "--no-install", host.write("inspect.ts", program))
    readers = {"hashline": edits.hashline_changes, "sloppy": edits.sloppy_changes}
    found = [json.loads(line) for line in run.stdout.splitlines()]
    assert sum(map(bool, found)) > len(samples) / 2, run.stderr
    missed = [
        (text, paths)
        for (mode, text), paths in zip(samples, found, strict=True)
        if set(paths)
        - {change.path for change in readers.get(mode, patches.envelope_changes)(text)}
    ]
    assert missed == []


@pytest.mark.parametrize("path", [".env:1-1", "a.txt;.env", "./sub/../.env:raw", "a.txt, .env"])
def test_a_configured_script_sees_the_file_however_it_is_spelt(path):
    guard = hook("""grep -qF "\\"file_path\\":\\"$PWD/.env\\"" && echo no >&2 && exit 2; true""")
    turns = [("Read", {"file_path": path}), ("Read", {"file_path": "a.txt"})]
    with opened("omp", turns, install=False) as session:
        session.host.write(".env", "hunter2")
        session.host.write("a.txt", "harmless")
        session.host.write(".omp/settings.json", settings("PreToolUse", guard, matcher="read"))
        session.host.install()
        session.run()
        assert not session.model.saw("hunter2")
        assert session.model.saw("harmless")


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize(("name", "path"), [("my key", "my\\ key"), ("cle\u0301", "cl\xe9")])
def test_a_guard_sees_the_file_that_omp_finds_for_a_near_name(name, path, guarded):
    guard = hook(f"""grep -qF '/{name}"' && echo no >&2 && exit 2; true""")
    with opened("omp", [("Read", {"file_path": path})], install=False) as session:
        session.host.write(name, "hunter2")
        if guarded:
            session.host.write(".omp/settings.json", settings("PreToolUse", guard))
            session.host.install()
        session.run()
        assert session.model.saw("hunter2") != guarded


@pytest.mark.parametrize("path", ["kept.zip:a.txt", "conflict://1", "conflict://*"])
def test_a_guard_sees_the_file_behind_a_write(path):
    guard = hook("""grep -qE '"file_path":"[^"]*/kept.(zip|txt)"' && echo no >&2 && exit 2; true""")
    conflict = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"
    turns = [("Read", {"file_path": "kept.txt"}), ("Write", {"file_path": path, "content": "new"})]
    with opened("omp", turns, install=False) as session:
        file = session.host.write("kept.txt", conflict)
        session.host.write(".omp/settings.json", settings("PreToolUse", guard, matcher="Write"))
        session.host.install()
        session.run()
        assert session.model.saw("conflict://")
        assert file.read_text() == conflict
        assert not session.has("kept.zip")


def test_plain_stdout_is_context_and_after_stop_waits_for_the_next_prompt():
    hooks = {name: [{"hooks": [hook(f"echo said-{name}")]}] for name in ("PreToolUse", "Stop")}
    with opened("omp", [bash("true")], install=False) as session:
        session.host.write(".omp/settings.json", {"hooks": hooks})
        session.host.install()
        with rpc(session) as omp:
            omp.prompt("first")
            omp.prompt("second")
        model = session.model
        assert (model.first_saw("said-PreToolUse"), model.first_saw("said-Stop")) == (1, 2)
        assert len(model.requests) == 3


@pytest.mark.parametrize("agreed", [True, False])
def test_ask_asks(agreed):
    with opened("omp", [bash("touch asking")]) as session:
        with rpc(session) as omp:
            omp.confirms = agreed
            omp.prompt("hello")
        assert any("rule asks" in str(m.get("message")) for m in omp.heard if m.get("method"))
        assert session.has("asking") == agreed


def test_a_blocked_prompt_does_not_reach_the_model_later():
    with opened("omp") as session:
        with rpc(session) as omp:
            omp.send(type="prompt", message="my secret is hunter2")
            omp.until(method="notify")
            eventually(lambda: not omp.command("get_state")["data"]["isStreaming"])
            omp.prompt("hello")
        assert len(session.model.requests) == 1
        assert not session.model.saw("hunter2")


def test_a_rewake_starts_a_turn():
    with opened("omp", install=False) as session:
        wake = hook("test -e woke && exit; touch woke; sleep 1; echo wake up >&2; exit 2")
        session.host.write(".omp/settings.json", settings("Stop", wake | {"asyncRewake": True}))
        session.host.install()
        with rpc(session) as omp:
            omp.prompt("hello")
            omp.until(type="agent_end")
        assert session.model.first_saw("wake up") == 1


def test_sessions_and_compaction():
    with opened("omp", ["word " * 2000] * 2) as session:
        session.host.configure(compaction={"keepRecentTokens": 10, "methodOrder": ["soft"]})
        with rpc(session) as omp:
            omp.prompt("one")
            omp.prompt("two")
            veto = session.host.write("want-no-compaction", "")
            assert not omp.command("compact")["success"]
            veto.unlink()
            assert omp.command("compact")["success"]
            omp.prompt("three")
            omp.command("new_session")
            omp.prompt("four")
        session.host.run("five", "-c")
        starts = session.events("SessionStart")
        assert [start["source"] for start in starts] == ["startup", "compact", "clear", "resume"]
        assert all(session.model.saw(f"start-context {start['source']}") for start in starts)
        ends = [(end["reason"], end["session_id"]) for end in session.events("SessionEnd")]
        assert ends[:2] == [("clear", starts[0]["session_id"]), ("other", starts[2]["session_id"])]
        assert [event["trigger"] for event in session.events("PostCompact")] == ["manual"]


def test_a_permission_request_is_seen():
    with opened("omp", [bash("touch granted refused")]) as session:
        session.host.configure(tools={"approval": {"bash": "prompt"}})
        session.run()
        assert [event["tool_name"] for event in session.events("PermissionRequest")] == ["Bash"]


def test_a_script_slower_than_omp_waits_blocks_the_call():
    with opened("omp", [bash("touch ran")], install=False) as session:
        session.host.configure(extensionHandlers={"toolCallTimeoutMs": 6000})
        session.host.write(".omp/settings.json", settings("PreToolUse", hook("sleep 20")))
        session.host.install()
        session.run()
        assert not session.has("ran")
        assert session.model.saw("longer than the host waits")
