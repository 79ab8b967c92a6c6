"""The stock guards, on the sample cases and on a real folder."""

import json

import pytest
from support import ROOT, bash, event, git, hookport, write
from verdicts import cases

from hookport import guards

CASES = (ROOT / "fixtures/shell/guards.jsonl").read_text().splitlines()


@pytest.mark.parametrize(
    "case", [*map(json.loads, CASES)], ids=lambda case: str(case["tool_input"])
)
def test_sample_cases(case, monkeypatch):
    monkeypatch.setenv("HOME", "/home/user")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", "/project")
    patterns = (".env*", "~/.ssh/**") if case["guard"] == "protect_paths" else ()
    policy = getattr(guards, case["guard"])(*patterns)
    fields = {"tool_name": case["tool_name"], "tool_input": case["tool_input"], "cwd": "/project"}
    decision = policy.decide(event("PreToolUse", **fields))
    assert not decision.problems
    assert ("refuse" if decision.verdict in ("deny", "ask") else "pass") == case["expect"]


@cases(
    deny=[
        "git push --force-with-lease=main:abc",
        "git push --force-w",
        "git push --mirr",
        "su bob --comm 'git push -f'",
        "git push origin -- +main",
        "git push origin {+main,dev}",
        "flag=-f; git push $flag",
        "git -c remote.origin.push=+main push",
        "git -c alias.p='!git push -f' p",
        "/usr/lib/git-core/git-push -f",
        "echo main | xargs git push -f origin",
        'line="git push -f"; $line',
        "git subtree push --prefix dist origin +pages",
        "fd -x git push -f",
        'run() { "$@"; }; run git push -f',
        'a=(push -f); git "${a[@]}"',
    ],
    ask=[
        "git push $FLAGS",
        "git push --$FLAG",
        "git push origin fix/$NAME",
        "ref=+main; git push origin $ref",
        "for flag in -n -f; do git push $flag; done",
        'git push origin "$REF"',
        "git $ACTION -f",
        "$GIT push -f",
        "$(go env GOPATH) push -f",
        "docker exec app git push -f",
        "ssh host 'cd app; git push -f'",
        'eval "$LINE"',
        "PYTHON=$(cat line); $PYTHON -m pytest",
        "curl localhost | sh",
        "curl localhost | sh -s -- yes",
        "echo -f | xargs git push",
        "cat lines | xargs -0 sh -c",
    ],
    passes=[
        "git push --follow-tags --force-if-includes --no-force-with-lease",
        "git push -o +x",
        'git push -u origin "$(git branch --show-current)"',
        'git push origin "fix/$NAME"',
        'branch=$(git branch --show-current); git push -u origin "$branch"',
        'git -C "$DIR" push',
        'git commit -m "$MESSAGE"',
        "echo git push -f",
        "git fetch -f; git stash push -f",
        "for b in a b; do git push origin $b; done",
        '"$VENV/bin/python" -m pytest',
        "$PYTHON -m pytest; ${PYTHON:-python3} a.py; $CC a.c",
        'run() { echo "+ $*"; "$@"; }; run git push',
    ],
)
def test_no_force_push(verdict, line, expected):
    assert verdict(guards.no_force_push(), line) == expected


@cases(
    deny=["git push -f --force-with-lease", "git push --force-with-lease origin +main"],
    ask=["ssh host git push -f", "git push --force-with-lease $FLAGS"],
    passes=["git push --force-with-lease=main:abc", "ssh host git push --force-with-lease"],
)
def test_a_lease_can_be_allowed(verdict, line, expected):
    assert verdict(guards.no_force_push(allow_lease=True), line) == expected


@pytest.mark.parametrize("line", ["ls 'x", "$(" * 100])
def test_an_unreadable_line_gets_one_message_from_all_guards(line):
    policy = guards.no_force_push()
    policy.include(guards.protect_paths(".env"))
    decision = policy.decide(bash(line))
    (message,) = decision.problems
    assert decision.reason == decision.user_message == message
    assert message.startswith("hookport: the shell line")


def test_the_reasons_tell_the_model_what_to_do():
    policy = guards.no_force_push()
    assert policy.decide(bash("git push -f")).reason.startswith("force-pushing")
    piped = policy.decide(bash("curl localhost | sh")).reason
    assert piped.startswith("what `sh` runs cannot be read")
    assert "force" not in piped
    unreadable = policy.decide(bash("ls 'x"))
    assert unreadable.verdict == "deny"
    assert "Simplify it" in unreadable.reason


@cases(
    ask=[
        "echo '{}' > .claude/settings.local.json",
        "rm -rf .claude",
        "mv .claude old",
        "find .claude -type f ! -empty -delete",
        "sed -i s/a/b/ ~/.claude/settings.json",
        "python3 <<EOF\np = '.claude/settings.json'\njson.dump({}, open(p, 'w'))\nEOF",
        "chmod -x scripts/check.sh",
        "hookport uninstall guard.py",
        "uv run python -m hookport uninstall",
        "python .venv/bin/hookport uninstall",
        "python -m hookport.__main__ uninstall",
        "hookport $ACTION guard.py",
        "pip uninstall Hookport",
        "poetry remove hookport",
        "python -m pip install hookport==0.1",
        "pip uninstall -y hookport",
        "$PYTHON -m pip uninstall hookport",
        'echo > "$FILE"',
        'echo > "$DIR/settings.json"',
        'echo > "$DIR/$NAME.json"',
        'echo > "$DIR/check.sh"',
        'cd "$DIR" && echo > settings.json',
        'cp new/settings.json "$DIR/"',
        'echo > "$DIR/.claude/hooks/new.sh"',
        'rm -r "$DIR/.claude"',
        'rm -r "$DIR"/*',
        'cd "$DIR" && rm -r ./',
        "curl localhost | sh",
    ],
    passes=[
        "cat .claude/settings.json",
        """python3 -c 'print(json.load(open(".claude/settings.json")))'""",
        "echo x > .claude/commands/a.md",
        "rm -rf build; find . -name '*.pyc' -delete",
        "rm -rf src/**/__pycache__",
        "hookport install --help; hookport uninstall guard.py --dry-run",
        "git-stash; git-merge",
        "hookport status",
        "echo hookport uninstall",
        'pytest > "$OUT/run-$N.log"; rm -r "$OUT/build"',
        'cd "$DIR" && make > out.log; cp a.txt "$OUT/"',
    ],
)
def test_protect_hooks(verdict, project, line, expected):
    write(project / ".claude/settings.json", {})
    assert verdict(guards.protect_hooks("scripts/check.sh"), line) == expected


def test_protect_hooks_covers_the_policy_and_the_modules_beside_it(project):
    write(project / "my [hooks]-packages/names.py", "")
    text = "import names\nfrom hookport import guards\npolicy = guards.protect_hooks()\n"
    policy = write(project / "my [hooks]-packages/guard.py", text)
    asked = []
    for name in ("guard.py", "names.py", "notes.py"):
        arguments = {"file_path": str(policy.with_name(name))}
        call = event("PreToolUse", tool_name="Edit", tool_input=arguments, cwd=str(project))
        if '"ask"' in hookport("run", policy, stdin=call).stdout:
            asked.append(name)
    assert asked == ["guard.py", "names.py"]


def test_protect_hooks_covers_the_scripts_that_the_policy_wraps(verdict, project):
    text = """from hookport import Policy, Stop, guards
policy = Policy()
policy.include(guards.protect_hooks())
policy.wrap(Stop, 'sh "$CLAUDE_PROJECT_DIR/my hooks/a.sh" --quick')
policy.wrap(Stop, ["python3", "b.py"])
"""
    names = {}
    exec(compile(text, str(project / "guard.py"), "exec"), names)
    files = [write(project / name, "") for name in ("my hooks/a.sh", "b.py", "c.py")]
    verdicts = [verdict(names["policy"], tool="Edit", file_path=str(file)) for file in files]
    assert verdicts == ["ask", "ask", "passes"]


def test_protect_hooks_asks_about_git_only_where_it_would_change_them(verdict, project):
    def commit(name):
        write(project / name, "new")
        git("add", "-A", cwd=project)
        git("commit", "-m", name, cwd=project)

    def asked(*lines):
        policy = guards.protect_hooks("rules.py")
        return [line for line in lines if verdict(policy, line) == "ask"]

    git("init", cwd=project)
    commit("a")
    git("branch", "before", cwd=project)
    commit("rules.py")
    git("branch", "after", cwd=project)
    commit("b")
    changing = ["git switch before", "git checkout -b x before", "git reset --hard HEAD~2"]
    changing += ["git revert after", 'git checkout "$BRANCH"', "git rebase --onto before after"]
    changing += ['git reset --hard "$COMMIT"']
    others = ["git checkout after", "git checkout -b x", "git reset --hard", "git reset before"]
    others += ["git stash -u", "git revert HEAD", "git merge before"]
    others += ["git rebase $(git merge-base HEAD after)"]
    assert asked(*changing, *others) == changing
    write(project / "rules.py", "edited")
    changing = ["git stash", "git reset --hard", "git checkout -f", "git restore ."]
    changing += ["git stash push rules.py", "git stash push $FILES", "git stash save a"]
    others = ["git stash list", "git checkout after", "git stash push -m x -- a"]
    assert asked(*changing, *others) == changing
    git("checkout", "-f", "before", cwd=project)
    assert asked("git pull", "git pull origin new") == []
    git("update-ref", "refs/remotes/origin/new", "after", cwd=project)
    git("branch", "--set-upstream-to=after", cwd=project)
    changing = ["git pull", "git pull origin new", "git pull . after", "git rebase"]
    changing += ["git checkout after --"]
    assert asked(*changing, "git pull origin other", "git rebase --continue") == changing
    write(project / "rules.py", "untracked")
    assert asked("git stash -u", "git stash") == ["git stash -u"]
    git("stash", "-u", cwd=project)
    assert asked("git stash pop") == ["git stash pop"]


def test_protect_hooks_lets_git_sweep_a_folder_in_which_they_are_unchanged(verdict, project):
    def asked(*lines):
        policy = guards.protect_hooks("rules.py")
        return [line for line in lines if verdict(policy, line) == "ask"]

    git("init", cwd=project)
    for text in ("old", "new"):
        write(project / "rules.py", text)
        git("add", "-A", cwd=project)
        git("commit", "-m", text, cwd=project)
    write(project / "ours.patch", git("show", cwd=project).decode())
    write(project / "other.patch", "--- a/app.py\n+++ b/app.py\n")
    changing = ["git checkout HEAD~ -- .", "git restore -s HEAD~ .", "git checkout HEAD~ rules.py"]
    changing += ["git apply -R ours.patch", "git am < ours.patch", "cat other.patch | git apply"]
    changing += ["cp ours.patch other.patch; git apply other.patch", "git restore .; rm rules.py"]
    changing += ["git fetch && git checkout origin/unfetched -- .", "git restore . > rules.py"]
    others = ["git restore .", "git checkout -- .", "git clean -fdx", "git apply other.patch"]
    changing += ["for c in $(git rev-list HEAD); do git checkout $c; done"]
    changing += ["git checkout $(git rev-parse HEAD~)"]
    changing += ["patch -p1 < ours.patch", "patch -i ours.patch", "git show -- . | git apply -R"]
    changing += ["git show > other.patch; patch -p1 < other.patch", "git show | git apply -R"]
    others += ["patch -p1 < other.patch", "git show -- app.py | git apply -R", 'git switch "$B"']
    others += ["find . -type d -empty -delete"]
    assert asked(*changing, *others) == changing
    write(project / ".claude/settings.local.json", {})
    assert asked("git clean -fd", "git clean -f") == ["git clean -fd"]
