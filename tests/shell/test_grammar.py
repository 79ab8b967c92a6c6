"""The reader understands a line as bash does, or refuses it."""

import json
import shutil
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from shell.differential import Bash, words_by_hookport, words_by_shfmt
from shell.generator import DAMAGE, damaged, generated
from support import ROOT, bash

from hookport import HookportError, LimitError, matches
from hookport.limits import SHELL_LINE_CHARACTERS
from hookport.shell.commands.reading import read_commands
from hookport.shell.paths.calls import paths_of
from hookport.shell.syntax import words
from hookport.shell.syntax.grammar import parse
from hookport.shell.syntax.survey import bash_only_name, expansions

SAMPLES = (ROOT / "fixtures/shell/shell-lines.jsonl").read_text().splitlines()
LINES = [json.loads(line) for line in SAMPLES]
needs_bash = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
needs_shfmt = pytest.mark.skipif(not shutil.which("shfmt"), reason="needs shfmt")


def read(line):
    return read_commands(line, cwd="/p")


def test_nothing_is_lost_after_any_sample_line():
    lost = [line for line in LINES if ["last", "-"] not in read(f"{line}\nlast -")]
    assert lost == []


@pytest.mark.slow
@needs_shfmt
def test_words_are_those_that_shfmt_finds():
    compared = 0
    for script in [*LINES, *map(generated, range(40))]:
        if (expected := words_by_shfmt(script)) is not None:
            assert words_by_hookport(script) == expected, script
            compared += 1
    assert compared > len(LINES)


@pytest.mark.slow
@needs_bash
def test_what_bash_runs_is_listed_with_its_words_and_folder(tmp_path):
    shell = Bash(tmp_path)
    assert shell.calls("cd a; stub 'x y'") == [[f"{shell.home}/a", "x y"]]
    for script in map(generated, range(40)):
        assert shell.unlisted(script) == [], script


@pytest.mark.slow
@needs_bash
def test_what_bash_runs_of_a_damaged_script_is_listed_or_refused(tmp_path):
    shell, accepted = Bash(tmp_path), 0
    for script in map(damaged, range(80)):
        with suppress(HookportError):
            assert shell.unlisted(script, with_folders=False) == [], script
            accepted += 1
    assert accepted > 20


@given(st.lists(st.sampled_from([*DAMAGE, "if ", "fi", "cd ", "find ", "sh ", "\0"])).map("".join))
def test_no_later_text_hides_a_first_command(rest):
    call = bash(f"rm -rf x\n{rest}")
    assert matches(call, when="Bash(rm *)")
    with suppress(HookportError):
        assert call.shell_commands()[0] == ["rm", "-rf", "x"]
        assert paths_of("Bash", call.tool_input, "/p")[0].path == "/p/x"


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("ls **/*.(js|ts) *(.om[1])", [["ls", "**/*.(js|ts)", "*(.om[1])"]]),
        ("cat app/(auth)/page.tsx", [["cat", "app/(auth)/page.tsx"]]),
        ("diff =(a) b", [["diff", "=(a)", "b"], ["a"]]),
        ("{ a; b } | c", [["a"], ["b"], ["c"]]),
        ("{ a } b; }", [["a", "}", "b"]]),
        ("for f (a b) rm $f", [["rm", "$f"]]),
        ("for f in a b; rm $f; ls", [["rm", "$f"], ["ls"]]),
        ("repeat 3 make", [["make"]]),
        ("serve &!\nserve &|", [["serve"], ["serve"]]),
        ("echo ${(f)x} ${x:t} >! out", [["echo", "${(f)x}", "${x:t}"]]),
    ],
)
def test_everyday_zsh(line, commands):
    assert read(line) == commands


@pytest.mark.parametrize("start", ["<<E\n E", "<<'E'\n\tE", "<<E\nE ", "<<E\nx\\\nE"])
def test_a_false_end_of_a_here_document_hides_nothing(start):
    assert read(f"cat {start}\n'\nE\ngit push #'") == [["cat"], ["git", "push"]]


def test_a_here_document_may_end_with_its_substitution():
    assert read("x=$(cat <<E\na\nE); ls") == [["cat"], ["ls"]]


@pytest.mark.parametrize(
    "line",
    [
        'git push\nls "unterminated',
        "if true; then ls",
        "ls )",
        "ls | | wc",
        "ls; ; ls",
        "(ls) x",
        "ls \0",
        "i\\\nf true; then ls; fi",
        "echo $\\\n(ls)",
        "ls &\\\n>f x",
        "{ a } b",
        "{ a; b}",
        "{ a\0 }",
        "echo ${ ls; }",
        "ls *(e:'rm x':)",
        "ls *(+f)",
        "echo $(cat <<E)\nx\nE",
        "echo $(cat <<E | git push; -f\nE\n)",
        "sh -c 'ls \"'",
    ],
)
def test_what_is_not_understood_is_refused_with_advice(line):
    with pytest.raises(HookportError, match=r"does not parse .* Simplify it"):
        read(line)


@pytest.mark.parametrize(
    "line",
    [
        "a" * (SHELL_LINE_CHARACTERS + 1),
        "$(" * 60_000,
        "${a:-" * 20_000,
        "( " * 60_000,
        "sudo " * 200,
        "eval " * 200,
    ],
    ids=lambda line: line[:5],
)
def test_a_line_past_a_limit_is_refused(line):
    with pytest.raises(LimitError):
        read(line)


def test_a_line_that_takes_too_long_is_refused(monkeypatch):
    monkeypatch.setattr(words, "SHELL_PARSE_SECONDS", -1)
    with pytest.raises(LimitError, match="takes over"):
        read("ls; " * 100)


def test_a_long_line_gets_more_time(monkeypatch):
    monkeypatch.setattr(words, "SHELL_PARSE_SECONDS", -1)
    with pytest.raises(LimitError, match="over -5 s"):
        read("ls; " * (SHELL_LINE_CHARACTERS // 4))


def test_the_survey_knows_which_expansions_are_split():
    found = expansions(parse('a=$one x $two "$three $(y $four)"; [[ ${five} ]]'))
    assert {each.variable: is_safe for each, is_safe in found} == {
        "one": True,
        "two": False,
        "three": True,
        "four": False,
        "five": True,
    }


def test_the_survey_names_what_only_bash_has():
    tree = parse("[[ a ]] && b ${x:-y} ${#x} ${x/a/b} <<< c")
    assert list(filter(None, map(bash_only_name, tree.walk()))) == ["[[", "${x/a/b}", "<<<"]
