"""OMP's and OpenCode's tool calls under Claude Code's names, and the answers back."""

import pytest
from support import decoded, encoded

from hookport import Decision, HookportError, allow, ask, context, deny
from hookport.codecs import Disk

FILES = {"/p/a.txt", "/p/.env", "/p/my file", "/p/a.zip", "/p/src", "/p/cle\u0301"}


def request(host, tool, args, event="PreToolUse", **more):
    given = {"tool": tool, "args": args, "home": "/home", **more}
    return decoded(host, "mod", event, given, {"cwd": "/p"}, Disk(FILES.__contains__))


def shown(*arguments, **more):
    return [(e.tool_name, e.raw["tool_input"]) for e in request(*arguments, **more).events]


# fmt: off
CALLS = [
    ("omp", "bash", {"command": "ls", "timeout": 1.5, "async": True, "cwd": "x"},
     "Bash", {"command": "ls", "timeout": 1500, "run_in_background": True, "cwd": "x"}),
    ("omp", "read", {"path": "a.txt:5-9"},
     "Read", {"file_path": "/p/a.txt", "offset": 5, "limit": 5}),
    ("omp", "read", {"path": "my file"}, "Read", {"file_path": "/p/my file"}),
    ("omp", "read", {"path": "my\\ file"}, "Read", {"file_path": "/p/my file"}),
    ("omp", "read", {"path": "cl\xe9"}, "Read", {"file_path": "/p/cle\u0301"}),
    ("omp", "grep", {"path": '["\\u002eenv"]'}, "Grep", {"path": "/p/.env"}),
    ("omp", "grep", {"path": "{.env,gone}"}, "Grep", {"path": "/p/.env"}),
    ("omp", "read", {"path": "a.zip:in/side"}, "Read", {"file_path": "/p/a.zip"}),
    ("omp", "read", {"path": "https://example.com/"}, "WebFetch", {"url": "https://example.com/"}),
    ("omp", "write", {"path": "@~/x"}, "Write", {"file_path": "/home/x"}),
    ("omp", "write", {"path": "file:///p/%2eenv"}, "Write", {"file_path": "/p/.env"}),
    ("omp", "write", {"path": ".env", "file_path": "decoy"}, "Write", {"file_path": "/p/.env"}),
    ("omp", "edit", {"path": "a", "old_string": "x"},
     "Edit", {"file_path": "/p/a", "old_string": "x"}),
    ("omp", "grep", {"pattern": "x", "path": "src", "case": False},
     "Grep", {"pattern": "x", "path": "/p/src", "-i": True}),
    ("omp", "glob", {"path": "**/*.py"}, "Glob", {"pattern": "**/*.py"}),
    ("omp", "eval", {"code": "1"}, "eval", {"code": "1"}),
    ("opencode", "bash", {"command": "ls", "timeout": 5}, "Bash", {"command": "ls", "timeout": 5}),
    ("opencode", "read", {"filePath": "x/../a"}, "Read", {"file_path": "/p/a"}),
    ("opencode", "write", {"filePath": "//etc/a"}, "Write", {"file_path": "/etc/a"}),
    ("opencode", "grep", {"include": "*.py"}, "Grep", {"glob": "*.py"}),
    ("opencode", "list", {"path": "."}, "LS", {"path": "/p"}),
]
REWRITES = [
    ("omp", "bash", {"command": "a", "cwd": "x"},
     {"command": "b", "timeout": 2000, "description": "d"},
     {"command": "b", "cwd": "x", "timeout": 2}),
    ("omp", "read", {"path": "a.txt:raw"}, {"file_path": "/q"}, {"path": "/q:raw"}),
    ("omp", "read", {"path": "a.txt"}, {"file_path": "/p/a.txt", "limit": 9},
     {"path": "a.txt:1+9"}),
    ("opencode", "bash", {"command": "a", "workdir": "x", "timeout": 1}, {"command": "b"},
     {"command": "b", "workdir": "x"}),
    ("opencode", "write", {"filePath": "a", "content": "x"}, {"file_path": "/q", "content": "x"},
     {"filePath": "/q", "content": "x"}),
]
PATCHES = [
    ({"input": "[a#AB12]\nPUT 1.=1:\n+[b#AB12]\nMV c"}, ["Edit a", "Write c"]),
    ({"input": "*** Add File: a\n+x\n*** Update File: b\n [section]\n-x"}, ["Write a", "Edit b"]),
    ({"input": '<SM:EDIT path="a">\n<SM:FIND>\nx\n</SM:FIND>'}, ["Edit a"]),
    ({"path": "a", "edits": [{"op": "update", "rename": "b"}]}, ["Edit a", "Write b"]),
    ({"path": "a", "old_string": "x", "input": "[decoy#AB12]"}, ["Edit decoy", "Edit a"]),
]
# fmt: on


@pytest.mark.parametrize(("host", "tool", "args", "name", "arguments"), CALLS)
def test_a_call_is_shown_in_claudes_terms(host, tool, args, name, arguments):
    assert shown(host, tool, args) == [(name, arguments)]


@pytest.mark.parametrize(("host", "tool", "args", "rewrite", "result"), REWRITES)
def test_a_rewrite_is_translated_back(host, tool, args, rewrite, result):
    assert encoded(request(host, tool, args), Decision(updated_input=rewrite)) == {"input": result}


@pytest.mark.parametrize(("args", "files"), PATCHES)
def test_a_patch_shows_every_file(args, files):
    assert [
        f"{name} {given['file_path'][3:]}" for name, given in shown("omp", "edit", args)
    ] == files


def test_a_patch_shows_its_text():
    patch = {"patchText": "*** Update File: a\r\n@@\r\n-old\r\n+new\r\n"}
    edit = {"file_path": "/p/a", "old_string": "old", "new_string": "new"}
    assert shown("opencode", "apply_patch", patch) == [("Edit", edit)]


@pytest.mark.parametrize("text", ["no files", "*** Delete File: a\n" * 1001], ids=["none", "many"])
def test_a_patch_that_cannot_be_shown_is_an_error(text):
    with pytest.raises(HookportError, match="patch"):
        shown("opencode", "apply_patch", {"patchText": text})


def test_mcp_names():
    assert shown("omp", "mcp__a_b_c", {}, mcp=["A-b", "c"]) == [("mcp__A-b__c", {})]
    found = shown("opencode", "a_b_c", {}, servers=["a", "a.b", "z"])
    assert [name for name, _ in found] == ["mcp__a_b__c", "mcp__a__b_c"]


def test_a_rewrite_that_cannot_be_applied_refuses():
    rewrite = Decision(updated_input={"glob": "*.md"})
    assert "'glob'" in encoded(request("omp", "grep", {"pattern": "x"}), rewrite)["deny"]
    assert "patch" in encoded(request("omp", "edit", {"input": "[a#AB12]"}), rewrite)["deny"]


def test_an_allow_for_one_file_does_not_allow_the_patch():
    patch = {"patchText": "*** Delete File: a\n*** Delete File: b"}
    made = request("opencode", "apply_patch", patch, "PermissionRequest")
    assert encoded(made, allow(), Decision()) == {}
    assert "allow" in encoded(made, allow(), allow())


def test_verdicts_become_the_nearest_stricter_one():
    omp, opencode = (request(host, "bash", {"command": "ls"}) for host in ("omp", "opencode"))
    assert encoded(omp, ask("?")) == {"ask": "?"}
    why = "(The hook answered `ask`, which in OpenCode refuses.)"
    assert encoded(opencode, ask("?")) == {"deny": f"?\n{why}"}
    assert "deny" in encoded(omp, Decision(verdict="defer"))


@pytest.mark.parametrize(
    "output", ["new", {"stdout": "new"}, {"file": {"content": "new"}}, {"content": "new"}]
)
def test_a_replaced_output_is_always_a_list_of_blocks(output):
    made = request("omp", "bash", {}, "PostToolUse", content=[{"type": "text", "text": "old"}])
    assert made.events[0].tool_response["stdout"] == "old"
    result = {"content": [{"type": "text", "text": "new"}]}
    assert encoded(made, Decision(updated_output=output)) == {"result": result}
    assert encoded(made, deny("bad", context="more")) == {"context": ["bad", "more"]}


def test_context_on_stop_goes_back_to_work():
    made = decoded("omp", "mod", "Stop", {})
    assert encoded(made, context("more")) == {"deny": "more"}
