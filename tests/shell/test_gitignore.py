"""Path patterns, against the pathspec library."""

import pathspec
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from hookport import HookportError
from hookport.shell.paths.globs import Glob

NAMES = ["a", "b", "*", "**", "?", "a*", "*.c", "[ab]", "[!a]", "[^b]*", "[a-c].c", "\\*"]


@given(
    st.sampled_from(["", "/"]),
    st.lists(st.sampled_from(NAMES), min_size=1, max_size=4),
    st.sampled_from(["", "/"]),
    st.lists(st.sampled_from(["a", "b", "ab", "a.c", "*"]), min_size=1, max_size=4),
)
def test_it_agrees_with_pathspec(start, names, end, path):
    pattern = start + "/".join(names) + end
    assume(not pattern.endswith("**/"))  # pathspec lets this match files too, which git does not
    spec = pathspec.GitIgnoreSpec.from_lines([pattern])
    is_for_folders = bool(end)
    folders = ["/".join(path[:depth]) for depth in range(1, len(path))]
    candidates = [folder + "/" if is_for_folders else folder for folder in folders]
    expected = any(map(spec.match_file, [*candidates, "/".join(path)]))
    assert Glob(pattern).matches("/".join(path)) == expected


@pytest.mark.parametrize(
    "pattern", ["", "[z-a]", "a[b", "a\\", "!a", "#a", "../a", "a/./b", "a//b", "[[:alpha:]]"]
)
def test_a_pattern_that_cannot_match_is_refused(pattern):
    with pytest.raises(HookportError, match="is not valid"):
        Glob(pattern)


@pytest.mark.parametrize(
    ("pattern", "path"),
    [("app/\\[id\\]/*", "app/[id]/x"), ("\\!a", "!a"), ("a ", "a"), ("*.TS", "É\n.ts")],
)
def test_odd_names_match(pattern, path):
    assert Glob(pattern).matches(path)


@pytest.mark.parametrize(("folder", "expected"), [("", True), ("a", True), ("c", False)])
def test_a_folder_may_hold_a_match(folder, expected):
    assert Glob("a/b/*.ts").may_match_below(folder) == expected
