"""The mod's fold, which is TypeScript, against the library's."""

import itertools
import json

import pytest
from support import ROOT
from ways import opened

from hookport import Decision, allow, ask, context, deny, fold, from_classic, halt, to_classic
from hookport.protocol.table import TABLE

pytestmark = pytest.mark.other_host
FOLD = ROOT / "src/hookport/hosts/claude/bridge/fold.ts"


def answers(text):
    rewrite = {"updated_input": {"command": text}}
    plain = [
        Decision(),
        deny(text),
        ask(text),
        allow(),
        context(text),
        Decision(updated_output=text),
    ]
    return [*plain, allow(**rewrite), ask(text, **rewrite), halt(text)]


def reasons_sorted(value):
    """The library puts a halt's reason first."""
    if isinstance(value, dict):
        return {key: reasons_sorted(item) for key, item in value.items()}
    return sorted(value.split("\n")) if isinstance(value, str) else value


def test_the_two_folds_agree():
    cases, expected = [], []
    for name, pair in itertools.product(TABLE, itertools.product(answers("a"), answers("b"))):
        sides = [to_classic(name, decision) or {} for decision in pair]
        cases.append(sides)
        expected.append(to_classic(name, fold(name, [from_classic(name, s) for s in sides])) or {})
    with opened("omp", install=False) as session:
        host = session.host
        host.write("cases.json", cases)
        source = f"""
            import {{ fold }} from {json.dumps(str(FOLD))}
            import cases from './cases.json'
            await Bun.write('folded.json', JSON.stringify(cases.map(([a, b]) => fold(a, b))))
        """
        host.execute(host.argv[0], "--no-install", host.write("run.ts", source))
        folded = json.loads((host.project / "folded.json").read_text())
    for sides, *both in zip(cases, folded, expected, strict=True):
        ours, theirs = map(reasons_sorted, both)
        assert ours == theirs, sides
