"""Tables of shell lines, each under the answer that a guard should give."""

import pytest


def cases(**lines_by_verdict):
    pairs = [(line, verdict) for verdict, lines in lines_by_verdict.items() for line in lines]
    return pytest.mark.parametrize(("line", "expected"), pairs)
