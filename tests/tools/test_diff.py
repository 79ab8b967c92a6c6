"""`diff`, as a function."""

import os

import pytest
from support import ROOT, event, policy_file, says, write

from hookport import HookportError
from hookport.tools.diff import diff
from hookport.tools.fixtures import read_fixtures, shell_call
from hookport.tools.runs import Runner
from hookport.tools.targets import Target
from hookport.tools.vary import Vary

GUARDS = ROOT / "fixtures/comparing"
FORCE_PUSH = """
    @policy.on(PreToolUse, matcher="Bash")
    def guard(event):
        if any(c.runs("git", "push") and c.has("-f", "--force") for c in event.shell_commands()):
            return deny("no")
"""
BY_TEXT = "policy.on(PreToolUse)(lambda e: deny('no') if {} else None)"


def compared(old, new, fixtures, **options):
    with Runner(old) as before, Runner(new) as after:
        before.prepare()
        after.prepare()
        return diff(before, after, fixtures, **options)


def policy(path, rules):
    return Target("policy", str(policy_file(path, rules)))


def command(line):
    return Target("command", line)


def calls(*lines):
    return [shell_call(line, ".") for line in lines]


def let_through(report):
    return {(d.case.tool, d.case.text) for d in report.differences if d.lets_through}


def test_exit_2_and_a_json_deny_are_no_difference(project):
    new = policy(project / "new.py", "policy.on(PreToolUse)(lambda e: print('x') or deny('no'))")
    assert compared(command("echo no >&2; exit 2"), new, calls("ls")).result == "same"


def test_what_is_let_through_comes_first_and_each_side_has_its_own_modules(project):
    rules = """
        @policy.on(PreToolUse)
        def rule(event):
            import answers
            return answers.BY_COMMAND.get(event.args.command)
    """
    sides = {"old": "'b': deny('x'), 'c': deny('x')", "new": "'a': deny('x'), 'b': deny('y')"}
    for side, answers in sides.items():
        write(project / side / "answers.py", f"from hookport import *\nBY_COMMAND = {{{answers}}}")
    old, new = (policy(project / side / "guard.py", rules) for side in sides)
    report = compared(old, new, calls(*"abcd"), jobs=2)
    order = [(found.fixture.place, found.lets_through) for found in report.differences]
    assert order == [("c", True), ("b", False), ("a", False)]


def test_a_run_that_reached_no_rule_is_inconclusive(project):
    target = policy(project / "p.py", "policy.on(Stop)(print)")
    assert compared(target, target, calls("ls")).result == "inconclusive"


def test_a_failure_on_either_side_is_inconclusive(project):
    report = compared(command("exit 1"), command("true"), calls("ls"))
    assert (report.result, report.differences) == ("inconclusive", [])
    write(project / "bad.json", "{")
    fixtures = [*calls("ls"), *read_fixtures("bad.json")]
    assert compared(command("true"), command("true"), fixtures).result == "inconclusive"


def test_each_rule_is_counted_and_a_guard_that_never_refused_is_named(project):
    rules = """
        @policy.on(PreToolUse, when="Bash(rm *)")
        def refuses(event): return deny("no")
        @policy.on(PreToolUse)
        def asks(event): return ask("sure?") if event.args.command == "ls" else None
        @policy.on(PreToolUse)
        def idle(event): pass
        @policy.on(PreToolUse, when="Bash(pwd)")
        def broken(event): raise ValueError
        @policy.on(Stop)
        def no_guard(event): pass
        @policy.on(SessionStart)
        def unreached(event): pass
    """
    write(project / "stop.json", event("Stop").raw)
    fixtures = [*calls("ls", "rm a", "pwd"), *read_fixtures("stop.json")]
    report = compared(command("true"), policy(project / "p.py", rules), fixtures)
    counts = {count.rule.name: tuple(vars(count.fixtures).values()) for count in report.rules}
    assert counts == {
        "true": (4, 0, 0, 0),
        "refuses": (1, 1, 0, 1),
        "asks": (3, 0, 1, 1),
        "idle": (3, 0, 0, 0),
        "broken": (1, 0, 0, 0),
        "no_guard": (1, 0, 0, 0),
        "unreached": (0, 0, 0, 0),
    }
    assert [c.rule.name for c in report.rules if c.never_refused] == ["true", "idle", "broken"]


def test_verdicts_ignores_wording_and_nothing_else(project):
    old, new = command("echo no >&2; exit 2"), command("echo never >&2; exit 2")
    assert compared(old, new, calls("ls")).result == "different"
    report = compared(old, new, calls("ls"), verdicts=True)
    assert (report.result, report.wording_only) == ("same", 1)
    for answer, differing in (
        ({"permissionDecision": "ask"}, "verdict"),
        ({"updatedInput": {"command": "pwd"}}, "updated_input"),
    ):
        new = command(says("PreToolUse", **answer))
        (found,) = compared(command("true"), new, calls("ls"), verdicts=True).differences
        assert found.differing == (differing,)


def test_each_side_remembers_by_itself_across_batches(project):
    rules = """
        @policy.on(PreToolUse)
        def count(event):
            with event.session_state() as state:
                state["calls"] = state.get("calls", 0) + 1
                return deny("enough") if state["calls"] > 258 else None
    """
    target = policy(project / "p.py", rules)
    report = compared(target, target, calls(*["ls"] * 260))
    assert (report.result, [count.fixtures.refused for count in report.rules]) == ("same", [2, 2])


@pytest.mark.parametrize(
    ("guard", "tool", "refused", "missed"),
    [
        ("no_force_push", "Bash", "git push -f origin", ["git -C . push -f", "git push -uf"]),
        ("no_recursive_delete", "Bash", "rm -rf build", ["rm -r -f build", "rm -Rf build"]),
        ("no_skipped_checks", "Bash", "git commit -n", ["cd src && git commit -n"]),
        ("protect_secrets", "Read", "/p/.env", ["/p/.env.local", "/p/.env"]),
    ],
)
@pytest.mark.slow
def test_vary_finds_what_the_fixtures_miss(project, guard, tool, refused, missed):
    argument, harmless = ("command", "git status") if tool == "Bash" else ("file_path", "/p/a.py")
    for number, text in enumerate((refused, harmless)):
        call = event("PreToolUse", tool_name=tool, tool_input={argument: text})
        write(project / f"f/{number}.json", call.raw)
    old = policy(project / "old.py", f"policy.wrap(PreToolUse, ['sh', '{GUARDS}/{guard}.sh'])")
    new = Target("policy", f"{GUARDS}/rewrites.py:{guard}")
    assert compared(old, new, read_fixtures("f")).result == "same"
    report = compared(old, new, read_fixtures("f"), vary=Vary(calls=1))
    assert (report.result, report.calls_not_varied) == ("different", 1)
    assert set(missed) - {text for _, text in let_through(report)} == set()


def test_vary_finds_nothing_between_equals_and_runs_nothing(project):
    target = policy(project / "p.py", FORCE_PUSH)
    report = compared(target, target, calls("git push -f", "touch ran"), vary=Vary())
    assert (report.result, report.failures) == ("same", [])
    assert report.rules[0].variations.refused > 30
    assert os.listdir(project) == ["p.py"]


def test_vary_shows_one_short_example_of_each_difference(project):
    old = policy(project / "old.py", FORCE_PUSH)
    new = policy(
        project / "new.py",
        FORCE_PUSH.replace("if any", "if 'sudo' not in event.args.command and any"),
    )
    lines = calls("npm test && git push -f origin main", "git push origin topic -f")
    (found,) = compared(old, new, lines, vary=Vary()).differences
    assert (found.case.changes, found.case.text) == (("a wrapper",), "sudo git push -f")
    assert found.alike >= 2


def test_vary_reaches_a_guard_that_no_fixture_set_off(project):
    old, new = policy(project / "old.py", FORCE_PUSH), policy(project / "new.py", BY_TEXT.format(0))
    report = compared(old, new, calls("git push origin main"), vary=Vary())
    assert let_through(report) == {("Bash", "git push -f")}


def test_a_fixture_that_differs_is_not_shown_again_in_each_spelling(project):
    old, new = (policy(project / f"p{n}.py", BY_TEXT.format(n)) for n in (1, 0))
    report = compared(old, new, calls("ls"), vary=Vary())
    assert [found.case for found in report.differences] == [None]


def test_a_call_that_is_too_long_to_vary_is_counted(project):
    target = policy(project / "p.py", BY_TEXT.format(1))
    report = compared(target, target, calls("echo " + "a" * 2000), vary=Vary())
    assert (report.variations, report.calls_not_varied) == (0, 1)


def test_the_seed_decides_the_cases(project):
    target = policy(project / "p.py", BY_TEXT.format(1))

    def tried(seed):
        seen = []

        def watch(comparisons):
            seen.extend(comparisons := list(comparisons))
            return comparisons

        compared(target, target, calls("ls"), vary=Vary(seed), progress=watch)
        return [found.case.text for found in seen if found.case]

    assert tried(1) == tried(1) != tried(2)


def test_a_script_that_waits_for_its_event_is_the_same_prestarted(project):
    script = command("grep -q force && exit 2; exit 0")
    report = compared(script, script, calls("git push --force", "ls"), prestart=True)
    assert (report.result, [count.fixtures.refused for count in report.rules]) == ("same", [1, 1])


def test_a_prestarted_rule_really_answers_from_a_spare(project):
    # It refuses only if its event is there within 0.1 s of its start, which a spare's is not.
    script = ["bash", "-c", "read -r -t 0.1 event && exit 2; cat >/dev/null"]
    cold = policy(project / "cold.py", f"policy.wrap(PreToolUse, {script})")
    ahead = policy(project / "ahead.py", f"policy.wrap(PreToolUse, {script}, prestart=True)")
    for report in (
        compared(cold, ahead, calls("ls")),
        compared(ahead, ahead, calls("ls"), prestart=True),
    ):
        assert [(d.old.verdict, d.new.verdict) for d in report.differences] == [("deny", "-")]


def test_a_script_that_cannot_wait_is_never_called_the_same(project):
    report = compared(command("exit 2"), command("exit 2"), calls("a", "b"), prestart=True)
    cold = [f.comparison.fixture.place for f in report.failures if "ran cold" in f.problem]
    assert (report.result, cold) == ("inconclusive", ["a", "b"])


def test_prestart_needs_a_script(project):
    target = policy(project / "p.py", FORCE_PUSH)
    with pytest.raises(HookportError, match="no script to start ahead"):
        compared(target, target, calls("ls"), prestart=True)
