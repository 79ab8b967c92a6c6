"""The quick check of a value's type, which must never accept what pydantic would explain."""

import json
import subprocess
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError
from support import bash, hook, settings, write

from hookport.config.hook_file import CommandHandler, HookFile, Source
from hookport.config.json_file import Model, has_type
from hookport.hosts.claude import plugins  # noqa: F401  (It defines more models.)
from hookport.protocol.host import DEFAULT_DIALECT

MODELS = [*Model.__subclasses__(), *CommandHandler.__base__.__subclasses__()]
ADAPTERS = {key.kind: TypeAdapter(key.kind) for model in MODELS for key in model._keys.values()}
SCALARS = st.none() | st.booleans() | st.integers(-2, 2) | st.floats() | st.text(max_size=2)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("a"), inner),
    max_leaves=4,
)


@given(VALUES)
@example(True)
@example([1])
@example({"a": None})
def test_the_quick_check_agrees_with_pydantic(value):
    for kind, adapter in ADAPTERS.items():
        try:
            adapter.validate_python(value, strict=True)
        except ValidationError:
            assert not has_type(value, kind), kind
        else:
            assert has_type(value, kind), kind


@pytest.mark.parametrize(
    ("wrong", "place", "fix"),
    [
        ({"args": ["a", 1]}, "args[1]", "make it a valid string"),
        ({"timeout": True}, "timeout", "make it a valid number"),
        ({"timeout": 0}, "timeout", "make it greater than 0"),
        ({"onFailure": "stop"}, "onFailure", "make it 'continue' or 'block'"),
        ({"async": "yes"}, "async", "make it a valid boolean"),
    ],
)
def test_a_mistake_is_explained_where_it_is(wrong, place, fix):
    file = HookFile(Source("file", "user"), DEFAULT_DIALECT)
    (problem,) = file.read(settings("Stop", hook("true") | wrong)).problems
    assert (problem.path, problem.fix) == (f"$.hooks.Stop[0].hooks[0].{place}", fix)


def test_dispatch_imports_nothing_slow_for_valid_files(project, home):
    more = {"env": {"A": 1}, "statusLine": {"type": "command", "command": "true"}}
    write(project / ".claude/settings.json", settings("PreToolUse", hook("exit 2")) | more)
    write(home / ".claude/skills/one/.claude-plugin/plugin.json", {"name": "one"})
    argv = [sys.executable, "-Ximporttime", "-c", "import hookport.__main__ as m; m.main()"]
    stdin = json.dumps(bash("ls").raw)
    run = subprocess.run(
        [*argv, "dispatch", "--host", "codex"], input=stdin, capture_output=True, text=True
    )
    assert '"deny"' in run.stdout
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "hookport.config" in imported
    assert imported.isdisjoint({"pydantic", "argparse", "typing", "dataclasses", "pathlib"})
