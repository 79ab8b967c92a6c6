"""`no_lost_work`, on real repositories. The lines are only judged, and never run."""

import os
import subprocess
from contextlib import suppress

import pytest
from support import bash, git, snapshot_of, write

from hookport import guards


def commit(folder, name, text="1\n"):
    write(folder / name, text)
    git("add", name, cwd=folder)
    git("commit", "-m", f"Write {name}", cwd=folder)


@pytest.fixture
def repo(project):
    git("init", "-b", "main", cwd=project)
    commit(project, ".gitignore", "*.log\n")
    for name in ("a.py", "b.py", "src/c.py"):
        commit(project, name)
    return project


@pytest.fixture
def reason(project):
    def decide(line, cwd=project):
        decision = guards.no_lost_work().decide(bash(line, cwd=str(cwd)))
        assert not decision.problems
        assert decision.verdict in (None, "ask")
        return decision.reason

    return decide


@pytest.fixture
def check(reason):
    def check(asks="", passes=""):
        asks, passes = ([*filter(None, map(str.strip, s.split("\n")))] for s in (asks, passes))
        assert [f"passes: {line}" for line in asks if not reason(line)] + [
            f"{line}: {said}" for line in passes if (said := reason(line))
        ] == []

    return check


def test_a_clean_tree_has_nothing_to_lose(repo, check):
    (repo / "b.py").unlink()
    (repo / "empty").mkdir()
    check(
        passes="""
        git reset --hard; git reset --hard HEAD~2; git reset --hard "$BASE"
        git checkout -- .; git checkout -f; git restore .; git switch -f main; git checkout $X
        git clean -fdx; git stash drop; git stash clear; git branch -D gone
        sed -i s/1/2/ a.py && pytest; git checkout a.py
        """
    )


def test_uncommitted_changes(repo, check):
    git("branch", "other", cwd=repo)
    write(repo / "a.py", "unstaged\n")
    write(repo / "b.py", "staged\n")
    git("add", "b.py", cwd=repo)
    before = snapshot_of(repo)
    check(
        asks="""
        git reset --hard
        git reset --har origin/unfetched
        git reset --merge
        git -C src reset -q --hard HEAD~1
        cd src && git checkout -- ../a.py
        cd typo; git reset --hard
        cd "$DIR" && git reset --hard
        GIT_DIR=../x/.git git reset --hard
        sudo sh -c 'git checkout .'
        git checkout a.py
        git -C . checkout -- .
        git checkout '*.py'
        git checkout HEAD b.py
        git checkout other -- b.py
        git checkout -f other
        git checkout --force only-on-the-remote
        git checkout -fb new
        git switch --discard-changes other
        git restore a.py
        git restore -SW b.py
        git restore --source=HEAD~1 :/
        git rm -f a.py
        f=a.py; git restore $f
        for f in src a.py; do git checkout -- "$f"; done
        git diff --name-only | xargs git checkout --
        git restore --pathspec-from-file=list
        """,
        passes="""
        git checkout other; git checkout -b new; git checkout -; git switch other; git checkout v9
        git checkout b.py; git restore b.py src; git checkout -- src/c.py
        cd src && git checkout .
        git -C src restore .
        cd typo && git reset --hard
        git restore --staged .; git reset; git reset --soft HEAD~; git reset --keep HEAD~
        git checkout --ours a.py; git rebase --abort; git merge --abort
        git clean -fd; git rm --cached -f a.py; git reset --hard --help
        echo git reset --hard
        cd "$(mktemp -d)" && git clone ../x . && git reset --hard v1
        for f in src b.py; do git checkout -- "$f"; done
        """,
    )
    assert snapshot_of(repo) == before


def test_what_comes_first_on_the_line_counts(repo, check):
    write(repo / "a.py", "unstaged\n")
    write(repo / "b.py", "staged\n")
    git("add", "b.py", cwd=repo)
    write(repo / "notes/new.txt", "untracked\n")
    check(
        passes="""
        git stash && git reset --hard
        git stash; git checkout HEAD~ -- .; pytest; git checkout HEAD -- .; git stash pop
        git stash push -m x -- a.py && git checkout a.py
        git stash -u && git clean -fd
        git commit -am x && git reset --hard HEAD~
        git add -A && git commit -m x && git reset --hard && git clean -fd
        git add a.py && git checkout -- a.py
        git add . && git clean -fd
        git commit -m x a.py && git restore a.py
        git diff > saved.patch && git checkout .
        git stash && git stash apply && git stash drop
        """,
        asks="""
        git reset --hard && git stash
        git commit -m x && git reset --hard
        git commit -am x; git reset --hard
        git commit -am x || git reset --hard
        git stash || git reset --hard
        git stash push b.py && git reset --hard
        git stash list && git reset --hard
        git stash && git clean -fd
        git stash && git stash drop
        git stash && git stash pop && git checkout .
        git stash && git add -A && git reset --hard
        git restore --staged b.py && git checkout b.py
        git reset HEAD b.py && git restore b.py
        git add . && git reset && git clean -fd
        git diff --stat > saved && git checkout .
        """,
    )


def test_untracked_files(repo, check, reason):
    git("rm", "b.py", cwd=repo)
    git("commit", "-m", "Drop b.py", cwd=repo)
    for name in ("b.py", "out/x", "run.log", 'src/é "q".txt'):
        write(repo / name, "mine\n")
    check(
        asks="""
        git clean -f
        git clean -xdf out
        git clean --force -X
        git reset --hard HEAD~
        git checkout HEAD~ -- b.py
        """,
        passes="""
        git clean -n; git clean -fdn; git clean -d; git clean -f a.py run.log
        git clean -f -e b.py --exclude='*.txt'
        git reset --hard; git checkout .
        """,
    )
    assert 'the untracked b.py, out, src/é "q".txt. ' in reason("git clean -fd")
    assert 'the untracked src/é "q".txt. ' in reason("git clean -f", repo / "src")


def test_a_conflict_may_be_settled_for_either_side(repo, check):
    git("switch", "-c", "other", cwd=repo)
    commit(repo, "a.py", "theirs\n")
    git("switch", "main", cwd=repo)
    commit(repo, "a.py", "ours\n")
    with suppress(subprocess.CalledProcessError):
        git("merge", "other", cwd=repo)
    check(
        passes="git checkout --theirs .; git checkout other -- a.py; git reset --merge",
        asks="git reset --hard",
    )


def test_stashes(repo, check, reason):
    for name in ("a.py", "b.py"):
        write(repo / name, "stashed\n")
        git("stash", cwd=repo)
    check(
        asks="""
        git stash drop
        git stash clear
        git stash pop && git stash drop
        git stash pop && git reset --hard
        git stash apply; git stash drop
        """,
        passes="git stash apply && git stash drop\ngit stash drop 5\ngit stash pop",
    )
    assert "stash@{1} (a.py). " in reason("git stash drop 'stash@{1}'")
    git("stash", "apply", cwd=repo)
    check(passes="git stash drop -q stash@{0}", asks="git stash drop 1\ngit stash drop $N")


def test_branches(repo, check, reason):
    git("branch", "merged", "HEAD~", cwd=repo)
    for name in ("unmerged", "pushed", "squashed", "picked"):
        git("switch", "-c", name, "main", cwd=repo)
        commit(repo, f"{name}.py")
    git("switch", "main", cwd=repo)
    commit(repo, "squashed.py", "1\n")
    git("cherry-pick", "picked", cwd=repo)
    commit(repo, "picked.py", "2\n")
    for name in ("merged", "pushed"):
        git("update-ref", f"refs/remotes/origin/{name}", name, cwd=repo)
    git("tag", "v1", cwd=repo)
    check(
        asks="""
        git branch -D unmerged
        git branch --delete --force merged unmerged
        git branch -fd unmerged
        git branch | grep -v main | xargs git branch -D
        git push origin --delete pushed
        git push origin :refs/heads/pushed
        git push -d origin never-fetched
        git push origin --delete "$OLD"
        """,
        passes="""
        git branch -D merged pushed squashed picked; git branch -d unmerged
        git merge unmerged && git branch -D unmerged
        git push origin unmerged && git branch -D unmerged
        git branch --merged | grep -v main | xargs git branch -D
        git push origin --delete merged v1; git push origin :refs/tags/v1; git push origin a:b
        git push --dry-run origin :pushed
        """,
    )
    git("switch", "unmerged", cwd=repo)
    assert 'unmerged ("Write unmerged.py")' in reason("git switch main && git branch -D unmerged")


def test_worktrees(repo, check, reason):
    for name in ("busy", "idle"):
        git("worktree", "add", f"../trees/{name}", cwd=repo)
    write(repo.parent / "trees/busy/draft.md", "")
    check(
        asks="git worktree remove -f busy\ngit worktree remove --force $TREE",
        passes="""
        git worktree remove --force ../trees/idle; git worktree remove ../trees/busy
        git -C ../trees/busy stash -u && git worktree remove --force ../trees/busy
        """,
    )
    assert "draft.md" in reason("git worktree remove --force ../trees/busy")


def test_the_git_folder(repo, check, reason):
    check(
        asks="rm -rf .git\ncd src && rm -r ../.git/\nrm -rf .git/*\nrm -rf .[a-z]*",
        passes="rm -f .git/index.lock; rm -rf .github src/.git; mv .git ../old.git",
    )
    assert '"Write src/c.py"' in reason("rm -rf .git")
    git("update-ref", "refs/remotes/origin/main", "main", cwd=repo)
    check(passes="rm -rf .git")


def test_the_reason_names_the_work_and_what_would_pass(repo, reason):
    write(repo / "src/c.py", "edited\n")
    assert reason("git reset --hard") == (
        "`git reset --hard` would lose the uncommitted changes to src/c.py. "
        "Commit them or `git stash` them first."
    )


def test_outside_a_repository_there_is_nothing_to_ask(check):
    check(passes="git reset --hard; git clean -fd; git push origin :old")


def test_asking_git_starts_no_program_of_the_repository(repo, reason):
    write(repo / "monitor", f"#!/bin/sh\ntouch '{repo}/ran'\n").chmod(0o755)
    git("config", "core.fsmonitor", str(repo / "monitor"), cwd=repo)
    assert reason("git reset --hard") is None
    assert not os.path.exists(repo / "ran")
