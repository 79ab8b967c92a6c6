"""Hooks are tried in a copy of the project, and `diff` compares what they do there."""

import json
import re
import subprocess
import sys
import venv

import pytest
from support import (
    HOOKPORT,
    event,
    eventually,
    git,
    hook,
    hookport,
    policy_file,
    settings,
    snapshot_of,
    write,
)

from hookport.tools.changes import Ignored
from hookport.tools.diff import diff
from hookport.tools.fixtures import read_fixtures, save_fixture, shell_call
from hookport.tools.replay import Options, replay
from hookport.tools.runs import Runner
from hookport.tools.targets import Target
from hookport.tools.vary import Vary

FILE = f"""f=$({sys.executable} -Sc 'import json; print(json.load(open(0))["tool_input"]["file_path"])')"""  # noqa: E501
FORMATTER = FILE + """; tr a-z A-Z <"$f" >"$f.new"; mv "$f.new" "$f" """
REWRITE = """
    from pathlib import Path

    @policy.on(PostToolUse)
    def capitals(event):
        file = Path(event.args.file_path)
        file.write_text(file.read_text().upper())
"""


@pytest.fixture
def repository(tmp_path, monkeypatch):
    folder = tmp_path / "my app é"
    write(folder / ".gitignore", "node_modules/\n.state/\n.env.local\n")
    write(folder / "src/a.txt", "one\n")
    write(folder / ".env.local", "key\n")
    write(folder / ".state/deep/count", "1")
    write(folder / "node_modules/tool/run.sh", "echo from the package >&2; exit 2")
    monkeypatch.chdir(folder)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(*arguments)
    return folder


def fixtures_of(folder, *events):
    for number, one in enumerate(events):
        write(folder.parent / f"fixtures/{number}.json", one.raw)
    return list(read_fixtures(folder.parent / "fixtures"))


def edit(folder, name="src/a.txt", cwd=None, **response):
    path = str(folder / name)
    call = {"tool_name": "Write", "tool_input": {"file_path": path}, "cwd": str(cwd or folder)}
    return event("PostToolUse", tool_response={"filePath": path, **response}, **call)


def line(text):
    return Target("command", text)


def policy(folder, rules, name="new.py"):
    return Target("policy", str(policy_file(folder / name, rules)))


def compared(old, new, fixtures, **options):
    with Runner(old) as before, Runner(new) as after:
        before.prepare()
        after.prepare()
        return diff(before, after, fixtures, **options)


def effects(target, fixtures):
    with Runner(target) as runner:
        runner.prepare()
        results = list(replay(runner, fixtures, Options(side_effects=True)))
    assert [problem for result in results for problem in result.problems] == []
    return [result.effect for result in results]


def test_a_formatter_differs_from_nothing_and_equals_its_rewrite(repository):
    fixtures = fixtures_of(repository, edit(repository))
    idle = policy(repository, "policy.on(PostToolUse)(lambda event: None)", "idle.py")
    rewrite = policy(repository, REWRITE)
    before = snapshot_of(repository)
    (found,) = compared(line(FORMATTER), idle, fixtures).differences
    assert found.old.effect == {"files": {"src/a.txt": "@@ -1 +1 @@\n-one\n+ONE"}}
    assert compared(line(FORMATTER), rewrite, fixtures).result == "same"
    assert compared(idle, idle, fixtures).result == "inconclusive"
    assert snapshot_of(repository) == before


@pytest.mark.parametrize(
    "response",
    [{"content": "two\n"}, {"originalFile": "to\n", "oldString": "t", "newString": "tw"}],
)
def test_a_hook_finds_the_file_as_the_tool_left_it(repository, response):
    fixtures = fixtures_of(repository, edit(repository, "gone/b.txt", **response))
    assert effects(line("true"), fixtures) == [{}]
    patch = "@@ -1 +1 @@\n-two\n+TWO"
    assert effects(line(FORMATTER), fixtures) == [{"files": {"gone/b.txt": patch}}]


@pytest.mark.parametrize("has_git", [True, False])
def test_a_counter_equals_itself_wherever_it_is_kept(repository, has_git):
    if not has_git:
        (repository / ".git").rename(repository.parent / "git")
    rules = f"""
        from pathlib import Path
        import counting

        policy.on(PreToolUse)(lambda event: counting.add(Path(__file__).with_name(".state")))
        policy.wrap(PreToolUse, "cd '{repository}' && echo $PWD >>log && rm -f .env.local")
    """
    counting = """
        def add(folder):
            file = folder / "deep/count"
            file.write_text(str(int(file.read_text()) + 1))
    """
    write(repository / "counting.py", counting)
    target, calls = policy(repository, rules), [shell_call("ls", ".")] * 5
    before = snapshot_of(repository)
    assert compared(target, target, calls).result == "same"
    first, *others = (effect["files"] for effect in effects(target, calls))
    assert (first[".env.local"], first["log"].splitlines()[2]) == ("deleted", f"+{repository}")
    assert [files[".state/deep/count"][-1] for files in others] == list("3456")
    assert snapshot_of(repository) == before


@pytest.mark.parametrize("spelling", ["'{project}'", '"$HOME/my app é"'])
def test_code_that_spells_out_the_project_acts_on_the_copy(repository, monkeypatch, spelling):
    monkeypatch.setenv("HOME", str(repository.parent))
    folder = spelling.format(project=repository)
    write(repository / "log.sh", f"cd {folder}; echo x >>log; git status -s >&2; exit 2")
    rewrite = f"""
        @policy.on(PreToolUse)
        def log(event):
            with open("{repository}/log", "a") as file:
                print("x", file=file)
            return deny(event.run("git status -s").stdout.strip())
    """
    new = policy(repository, rewrite)
    git("add", ".")
    git("commit", "-m", "Hooks")
    before, calls = snapshot_of(repository), [shell_call("ls", ".")]
    old = line(f"sh {folder}/log.sh")
    (effect,) = effects(old, calls)
    assert (effect["reason"], list(effect["files"])) == ("?? log", ["log"])
    assert compared(old, new, calls).result == "same"
    assert snapshot_of(repository) == before


def test_packages_are_usable_and_not_copied(repository):
    script = 'test -L node_modules/tool && test -z "$(git status -s)" && sh node_modules/*/run.sh'
    (effect,) = effects(line(script), [shell_call("ls", ".")])
    assert effect["reason"] == "from the package"


def test_what_a_test_runner_keeps_among_the_packages_stays_as_it_was(repository):
    write(repository / "node_modules/.vite/vitest/results.json", "{}")
    (repository / "node_modules/.bin").mkdir()
    (repository / "node_modules/.bin/tool").symlink_to("../tool/run.sh")
    before = snapshot_of(repository)
    script = "echo >node_modules/.vite/vitest/results.json && sh node_modules/.bin/tool"
    (effect,) = effects(line(script), [shell_call("ls", ".")])
    assert (effect["reason"], snapshot_of(repository)) == ("from the package", before)


def test_an_editable_install_is_imported_from_the_copy(repository):
    venv.create(repository / ".venv", symlinks=True)
    write(repository / ".venv/.gitignore", "*")
    write(next(repository.glob(".venv/lib/*/site-packages")) / "app.pth", f"{repository}/src\n")
    write(repository / "src/app.py", "print('before')")
    fixtures = fixtures_of(repository, edit(repository, "src/app.py", content="print('after')"))
    (effect,) = effects(line(".venv/bin/python -c 'import app' >&2; exit 2"), fixtures)
    assert effect["reason"] == "after"


def test_a_package_that_a_fixture_names_or_a_hook_deletes_stays_as_it_was(repository):
    before = snapshot_of(repository)
    fixtures = fixtures_of(repository, edit(repository, "node_modules/tool/run.sh"))
    effects(line(FILE + '; echo >>"$f"; rm -r node_modules/'), fixtures)
    assert snapshot_of(repository) == before


def test_a_large_ignored_folder_is_linked_but_for_its_newest_files(repository, monkeypatch):
    monkeypatch.setattr("hookport.tools.scratch._FOR_AN_IGNORED_FOLDER", (1, 1000))
    write(repository / ".state/log", "")
    before = snapshot_of(repository)
    (effect,) = effects(line("test -L .state/deep && echo >>.state/log"), [shell_call("ls", ".")])
    assert (list(effect["files"]), snapshot_of(repository)) == ([".state/log"], before)


@pytest.mark.parametrize("in_worktree", [False, True])
def test_staging_and_committing_are_effects_that_stay_in_the_copy(
    repository, monkeypatch, in_worktree
):
    if in_worktree:
        git("worktree", "add", "../tree")
        monkeypatch.chdir("../tree")
    monkeypatch.setenv("GIT_INDEX_FILE", str(repository / ".git/index"))
    commit = "git -c user.name=a -c user.email=a@example.com commit -qm Saved"
    script = f"if grep -q add; then echo >b; git add b; else {commit}; fi"
    before = snapshot_of(repository)
    added, committed = effects(line(script), [shell_call(word, ".") for word in ("add", "ls")])
    assert "+staged: b" in added["files"]["(git)"]
    assert "+committed: Saved" in committed["files"]["(git)"]
    assert snapshot_of(repository) == before


def test_a_push_is_an_effect_that_never_reaches_the_remote(repository):
    remote = repository.parent / "remote.git"
    git("clone", "--bare", ".", remote)
    git("remote", "add", "origin", remote)
    commit = "git -c user.name=a -c user.email=a@example.com commit --allow-empty -qm Saved"
    before, calls = snapshot_of(remote), [shell_call("ls", ".")]
    report = compared(line(f"{commit} && git push -q origin HEAD"), line(commit), calls)
    assert "+refs/remotes/origin/" in report.differences[0].old.effect["files"]["(git)"]
    assert (report.result, snapshot_of(remote)) == ("different", before)


def test_a_fixture_from_another_checkout_never_changes_that_one(repository, monkeypatch):
    fixtures = fixtures_of(repository, edit(repository, cwd=repository / "src"))
    git("clone", ".", "../clone")
    monkeypatch.chdir("../clone")
    assert list(effects(line(FORMATTER), fixtures)[0]["files"]) == ["src/a.txt"]
    assert (repository / "src/a.txt").read_text() == "one\n"


def test_a_saved_fixture_names_no_path_of_the_project_and_works_in_a_clone(repository, monkeypatch):
    (fixture,) = fixtures_of(repository, edit(repository, cwd=repository / "src"))
    saved = save_fixture(fixture, repository.parent / "kept")
    assert "my app" not in saved.read_text()
    monkeypatch.chdir(repository.rename(repository.parent / "elsewhere"))
    assert list(effects(line(FORMATTER), read_fixtures(saved))[0]["files"]) == ["src/a.txt"]


def test_a_fixture_that_names_no_folder_is_in_the_project(repository):
    fixture = write(repository.parent / "stop.json", {"hook_event_name": "Stop"})
    target = policy(repository, "policy.on(Stop)(lambda event: deny(event.cwd))")
    assert effects(target, read_fixtures(fixture))[0]["reason"] == str(repository)


def test_what_is_beside_the_project_is_within_reach(repository):
    write(repository.parent / "shared/guard.sh", "echo no >&2; exit 2")
    assert effects(line("sh ../shared/guard.sh"), [shell_call("ls", ".")])[0]["reason"] == "no"


def test_each_side_has_its_own_data_for_a_plugin(repository, home):
    counting = 'echo x >>"$CLAUDE_PLUGIN_DATA/n"; wc -l <"$CLAUDE_PLUGIN_DATA/n" >&2; exit 2'
    write(home / "p/hooks/hooks.json", settings("PreToolUse", hook(counting)))
    before, plugin = snapshot_of(home), Target("plugin", str(home / "p"))
    assert compared(plugin, plugin, [shell_call("ls", ".")]).result == "same"
    assert snapshot_of(home) == before


def test_variables_are_compared_as_a_shell_reads_them(repository, monkeypatch):
    monkeypatch.setenv("CLAUDE_ENV_FILE", str(repository / "real"))
    fixtures = fixtures_of(repository, event("SessionStart", cwd=str(repository)))

    def setting(code):
        return line(f"""echo '{code}' >>"$CLAUDE_ENV_FILE" """)

    old = setting('export A=1 PATH="$PWD/bin:$PATH"')
    assert effects(old, fixtures) == [{"variables": {"A": "1", "PATH": f"{repository}/bin:$PATH"}}]
    assert compared(old, setting('PATH=$PWD/bin:$PATH A="1"; export A'), fixtures).result == "same"
    assert compared(old, setting('A=1 PATH="$PWD/bin:$PATH"'), fixtures).result == "different"
    assert not (repository / "real").exists()


def test_only_what_is_ignored_is_not_compared(repository):
    def stamping(time, word="at"):
        return line(f"echo {word} {time} | tee {time}.txt; echo $$ >.state/pid")

    fixtures = fixtures_of(repository, event("SessionStart", cwd=str(repository)))
    ignored = Ignored([re.compile(r"\d\d:\d\d")], [".state"])
    old = stamping("09:00")
    assert compared(old, stamping("09:01"), fixtures, ignored=ignored).result == "same"
    (found,) = compared(old, stamping("09:01", "on"), fixtures, ignored=ignored).differences
    assert found.differing == ("context", "files")


def test_a_rule_gets_no_credit_for_what_its_neighbour_changed(repository):
    target = policy(repository, REWRITE + "    policy.wrap(PostToolUse, 'true')")
    report = compared(line(FORMATTER), target, fixtures_of(repository, edit(repository)))
    assert [count.rule.name for count in report.rules if not count.acted] == ["true"]


def test_vary_leaves_alone_an_event_that_gates_nothing(repository):
    fixtures = fixtures_of(repository, edit(repository))
    assert compared(line(FORMATTER), line(FORMATTER), fixtures, vary=Vary()).variations == 0


@pytest.mark.slow
@pytest.mark.parametrize("command", ["replay", "check"])
def test_a_command_leaves_the_project_as_it_was(repository, home, command):
    write(repository / ".claude/settings.json", settings("PostToolUse", hook(FORMATTER)))
    write(repository / ".claude/fixtures/a.json", edit(repository).raw)
    before = snapshot_of(repository)
    run = hookport(command, ".claude/fixtures")
    assert (run.returncode, run.stderr.count("scratch copy")) == (0, 1)
    assert (snapshot_of(repository), list((home / ".cache").iterdir())) == (before, [])


@pytest.mark.slow
def test_the_copy_goes_even_if_the_command_is_killed(repository, home):
    script = f"touch {home}/started; sleep 1"
    with subprocess.Popen([*HOOKPORT, "replay", "--command", script, "--bash", "ls"]) as process:
        eventually((home / "started").exists)
        process.kill()
    eventually(lambda: not any((home / ".cache").iterdir()))


@pytest.mark.slow
def test_diff_finds_the_recordings_and_reports_in_brief(repository):
    hookport("record", stdin=edit(repository))
    policy(repository, "policy.on(PostToolUse)(lambda event: None)")
    run = hookport("diff", "--command", FORMATTER, "--policy", "new.py")
    result, heading, *rest = run.stdout.splitlines()
    assert (run.returncode, result, heading[:8]) == (1, "1 difference in 1 fixture", "differs:")
    assert rest == [
        '  payload: PostToolUse Write "src/a.txt"',
        "  src/a.txt",
        "    old: -one",
        "    old: +ONE",
        "    new: (unchanged)",
        "1 rule neither answered nor changed anything, and so proves nothing:"
        " new PostToolUse rule <lambda>",
    ]
    assert len(run.stderr.splitlines()) == 1


@pytest.mark.slow
def test_long_answers_are_shown_where_they_differ(repository):
    old, new = (f"seq 500 >&2; echo {count} failed >&2; exit 2" for count in ("one", "two"))
    run = hookport("diff", "--command", old, "--command", new, "--bash", "ls")
    *_, before, after = run.stdout.splitlines()
    assert (before[-12:], after[-12:]) == ('one failed"}', 'two failed"}')
    assert len(before) < 120


@pytest.mark.slow
def test_a_backup_that_holds_our_entries_does_not_run_them_on_the_old_side(repository):
    write(repository / ".claude/settings.json", settings("PreToolUse", hook("true")))
    refusing = "policy.on(PreToolUse)(lambda event: deny('no'))"
    policy(repository, refusing, "installed.py")
    policy(repository, refusing)
    hookport("install", "installed.py", "--scope", "project", "--via", "command")
    (repository / "old.bak").write_text((repository / ".claude/settings.json").read_text())
    run = hookport("diff", "--settings", "old.bak", "--policy", "new.py", "--bash", "ls", "--json")
    assert "installed.py" in (repository / "old.bak").read_text()
    assert [found["old"] for found in json.loads(run.stdout)["differences"]] == [{}]
