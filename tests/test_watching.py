"""Noticing changes to files, and telling a library from the user's code."""

import json
import os

import pytest
from support import write

from hookport import HookportError, Policy, watching
from hookport.libraries import is_library
from hookport.watching import Snapshot


def test_a_library_is_what_python_says_is_installed(project):
    assert all(is_library(module.__file__) for module in (json, pytest, watching))
    for lookalike in ("acme-packages", "site-packages", "lib/python3"):
        assert not is_library(str(project / lookalike / "rules.py"))


def test_an_edit_that_a_coarse_timestamp_hides_is_noticed(project, monkeypatch):
    file = write(project / "list", "one")
    metadata = watching.metadata_of(file)
    monkeypatch.setattr(watching, "metadata_of", lambda _: metadata)
    snapshot = Snapshot([str(file)])
    assert snapshot.changed() is None
    file.write_text("two")
    assert snapshot.changed() == str(file)


@pytest.mark.parametrize(
    ("pattern", "path", "counts"),
    [
        ("flag", "flag", True),
        ("rules", "rules/deep/old.txt", True),
        ("rules", "rules/deep/new.txt", True),
        ("rules", "rules/__pycache__/a.pyc", False),
        ("**/*.toml", ".config/new.toml", True),
        ("**/*.toml", "new.txt", False),
        ("[id].txt", "[id].txt", True),
    ],
)
def test_what_watch_covers(project, pattern, path, counts):
    write(project / "rules/deep/old.txt", "old")
    snapshot = Snapshot(watch=[pattern], root=str(project))
    assert snapshot.changed() is None
    write(project / path, "new")
    assert snapshot.changed() == (str(project / path) if counts else None)


def test_a_pipe_is_never_read(project):
    os.mkfifo("pipe")
    assert Snapshot(["pipe"]).changed() is None


@pytest.mark.parametrize("watch", [None, 5, [5], [""]])
def test_a_wrong_watch_is_named(watch):
    with pytest.raises(HookportError, match="watch must be"):
        Policy(watch=watch)
