"""The quick way to compile a policy gives what `compile` gives."""

import pytest

from hookport.policy.compiling import compiled


@pytest.mark.parametrize(
    "source",
    [
        b"",
        b"def rule(event: int):\n    return lambda: 1\n",
        b"from __future__ import annotations\nx: missing = 1\n",
        b"\xef\xbb\xbfx = '\xc3\xa9'\r\n",
        b"# coding: latin-1\nx = '\xe9'\n",
    ],
)
def test_the_code_is_the_same(source):
    assert compiled(source, "a.py") == compile(source, "a.py", "exec", dont_inherit=True)


def test_nothing_runs_and_functions_know_their_file(capsys):
    code = compiled(b"print('ran')\ndef rule():\n    return lambda: 1\n", "a.py")
    assert capsys.readouterr().out == ""
    names = {}
    exec(code, names)
    assert names["rule"]().__code__.co_filename == "a.py"


def test_a_syntax_error_names_the_file():
    with pytest.raises(SyntaxError, match=r"a\.py, line 2"):
        compiled(b"\nx = (", "a.py")
