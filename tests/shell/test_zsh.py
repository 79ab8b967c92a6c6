"""zsh's everyday forms, against what zsh really runs."""

import shutil

import pytest
from shell.differential import Zsh

pytestmark = pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")


@pytest.mark.parametrize(
    "script",
    [
        "stub *(.om[1]); stub i*(N) *.(js|ts)(N)",
        "stub =(stub a)",
        "=stub a",
        'x="a b"; stub ${(f)x} ${x:u} ${=x}',
        "stub a >! out; stub b >>! out",
        "repeat 2 stub a",
        "repeat 2; do stub a; done",
        "for x (a b) stub $x",
        "for x in a b; stub $x",
        "for x in a b; { stub $x; }",
        "{ stub a; stub b }",
        "stub a && { cd a; { stub '}' } > out }; stub $({ stub c })",
        "f() { stub $1 }; f a",
        "{stub a}",
        "noglob stub *; nocorrect stub a",
        "stub a |& stub b",
        "x=a; echo b | read x; stub $x",
        "echo | cd a; stub b",
        "x=a; echo | x=b; stub $x",
        'f() { stub "$@"; }; f a "b c"; cd a; f d',
        "stub a &!\nstub b",
        "cd -q a; stub b",
    ],
)
def test_every_call_that_zsh_makes_is_listed(script, tmp_path):
    zsh = Zsh(tmp_path)
    assert zsh.calls(script)
    assert zsh.unlisted(script) == []
