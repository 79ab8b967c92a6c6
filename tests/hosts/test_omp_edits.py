"""The files that OMP's edit formats name."""

import pytest

from hookport import HookportError
from hookport.hosts.omp.edits import edit_changes
from hookport.hosts.omp.paths import containers, targets


def paths(text):
    return [change.path for change in edit_changes({"input": text})]


@pytest.mark.parametrize("header", ["*** SM:EDIT", "*** Edit File:", "  *** edit file :"])
@pytest.mark.parametrize(
    ("written", "path"),
    [(".env", ".env"), (".env ALL", ".env"), ("a b", "a b"), ('"\\u002eenv all" all', ".env all")],
)
def test_a_plain_header_names_its_file(header, written, path):
    assert paths(f"{header} {written}\r\n*** Find\r\n[section]\r\n*** Replace\r\nx") == [path]


@pytest.mark.parametrize(
    "text",
    [
        "*** SM:EDIT a\n*** SM:FIND\nold\n*** SM:PUT\nnew\n*** SM:EDIT all\n*** SM:AFTER\nmore",
        "*** Edit File: a\n*** Find\nold\n*** Replace\nnew\n*** Edit File:\n*** Insert After\nmore",
    ],
)
def test_a_header_without_a_path_goes_on_with_the_file(text):
    (change,) = edit_changes({"input": text})
    assert (change.path, change.removed, change.added) == ("a", ["old"], ["new", "more"])


def test_a_header_in_an_older_format_hides_no_file():
    text = '<SM:EDIT path="decoy">\n*** Edit File: .env\n*** Find\na\n*** Replace\nb'
    assert paths(text) == ["decoy", ".env"]


@pytest.mark.parametrize(
    "text", ["*** Change .env\n[decoy]\n+x", "*** Edit File: a\n*** Rewrite File: .env\nx"]
)
def test_an_unknown_header_is_refused(text):
    with pytest.raises(HookportError, match="cannot read"):
        paths(text)


@pytest.mark.parametrize(
    "arguments",
    [
        {"input": "[a#00FF]\nREM"},
        {"path": "a", "edits": [{"op": "delete"}]},
        {"path": "a", "edits": [{"op": "update", "rename": "b"}]},
    ],
)
def test_a_file_that_goes_is_marked(arguments):
    assert [change.path for change in edit_changes(arguments) if change.deletes] == ["a"]


def test_a_path_past_a_limit_is_refused():
    with pytest.raises(HookportError, match="characters long"):
        containers("a" * 5000)
    with pytest.raises(HookportError, match="over 1,000 paths"):
        targets(",".join(map(str, range(2000))), lambda path: False)
