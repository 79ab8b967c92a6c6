"""What the git commands of a shell line would do to a repository, told without running them.

Git is asked once what is uncommitted. Then the commands are followed in order, because an earlier
one decides what a later one costs: after `git stash`, `git reset --hard` loses nothing, and after
`git add -A` it loses the untracked files too. What other programs write on the same line is not
followed, since running the line again would bring it back.

Each subcommand that matters has a function, and a row in `_EFFECTS` at the end.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence

from hookport import ShellCommand
from hookport.guards.repository import Repository, UnknownError

_EVERYTHING = [":/"]
_CONFLICTS = ("AA", "AU", "DU", "UA", "UD", "UU")
_MOST_NAMED = 5


class Effect:
    """What one git command would do.

    Attributes:
        command: The command.
        earlier: The commands that come before it on the line.
        lost: In words, the work of which no copy would be left, or "".
        instead: What to do first or instead, so that nothing is lost.
        changed: The absolute paths of the files whose uncommitted content would come or go.
        unknown: Why git cannot tell, or "".
        repository: Where it runs, or `None` if that is unknown or no repository yet.
    """

    def __init__(self, command: ShellCommand, earlier: list[ShellCommand]) -> None:
        self.command = command
        self.earlier = earlier
        self.lost = ""
        self.instead = ""
        self.changed: list[str] = []
        self.unknown = ""
        self.repository: Repository | None = None


def effects_of(line: str, commands: list[ShellCommand], wanted: list[ShellCommand]) -> list[Effect]:
    """The effects of the `wanted` ones among the commands of a line."""
    effects = []
    works: dict[str, _Work] = {}
    waiting = list(wanted)
    for index, command in enumerate(commands):
        if not waiting:
            break
        is_wanted = command is waiting[0]
        if is_wanted:
            del waiting[0]
        subcommand = subcommand_of(command)
        if is_wanted and not subcommand:
            effects.append(Effect(command, commands[:index]))  # It leaves git's records alone.
        if subcommand not in _EFFECTS or command.has("-h", "--help", "--dry-run"):
            continue
        step = _Step(line, command, commands[:index], waiting, works)
        try:
            if step.find_repository():
                _EFFECTS[subcommand](step)
        except UnknownError as error:
            step.effect.unknown = str(error)
        if is_wanted:
            effects.append(step.effect)
    return effects


def subcommand_of(command: ShellCommand) -> str:
    """The `reset` of `git -C app reset`, or "" for another program."""
    if command.name != "git":
        return command.name.removeprefix("git-") if command.name.startswith("git-") else ""
    return next((name for name in _EFFECTS if command.runs("git", name)), "")


def operands_of(command: ShellCommand) -> list[str]:
    """The operands after the subcommand, as they are written."""
    return command.operands[1:] if command.name == "git" else command.operands


def expanded(command: ShellCommand, words: Iterable[str]) -> list[str] | None:
    """The words as git gets them, or `None` if the line does not tell."""
    texts: list[str] = []
    for word in words:
        # The command knows only whole words, and this may be the end of `--source=HEAD~`.
        is_plain = not (set(word) & set("$`{") or word.startswith("~"))
        if (values := [word] if is_plain else command.values(word)) is None:
            return None
        texts += values
    return texts


def values_of(command: ShellCommand, short: str, long: str) -> list[str]:
    """What is given to an option, in any of its four spellings."""
    values = []
    for word, following in zip(command, [*command[1:], ""], strict=True):
        if word in (short, long):
            values.append(following)
        elif word.startswith((short, f"{long}=")):
            values.append(word.removeprefix(f"{long}=").removeprefix(short))
    return values


def listed(names: Iterable[str]) -> str:
    """The first few names, and how many more there are."""
    names = list(names)
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(name[:100] for name in names[:_MOST_NAMED]) + more


class _Stash:
    """One entry of the stash, with the files that it holds."""

    def __init__(self, label: str, tracked: set[str], untracked: set[str]) -> None:
        self.label = label
        self.tracked = tracked
        self.untracked = untracked
        self.is_applied = False


class _Work:
    """The work in one checkout that is in no commit, as the line has left it so far."""

    def __init__(self, repository: Repository) -> None:
        self.at_start = status = repository.status()
        # A deletion is no work: undoing it brings back a file, and takes nothing away.
        self.staged = {name for name in status if status[name][0] in "AMT"}
        self.unstaged = {name for name in status if status[name][1] in "AMT"}
        self.conflicted = {name for name in status if status[name] in _CONFLICTS}
        self.unstaged |= self.conflicted
        self.untracked = {name for name in status if status[name] == "??"}
        self.new = {name for name in status if set(status[name]) & set("A?")}
        self.stashes: list[_Stash | str] | None = None  # A text names one that is not read yet.
        self.deleted_refs: set[str] = set()
        self.kept_commits: set[str] = set()

    def take(self, names: set[str]) -> None:
        """These files are now as in a commit."""
        self.staged -= names
        self.unstaged -= names
        self.untracked -= names

    def unstage(self, names: set[str]) -> None:
        """The staged changes of these files are now only in the files themselves."""
        moved = (self.staged | (self.unstaged & self.new)) & names
        self.take(moved)
        self.unstaged |= moved - self.new
        self.untracked |= moved & self.new


class _Step:
    """One git command of the line, and what its function needs to judge it."""

    git: Repository

    def __init__(
        self,
        line: str,
        command: ShellCommand,
        earlier: list[ShellCommand],
        later: list[ShellCommand],
        works: dict[str, _Work],
    ) -> None:
        self.command = command
        self.earlier = earlier
        self.effect = Effect(command, earlier)
        self.words = operands_of(command)
        self.has = command.has
        text_after = _text_between(line, command, later[-1]) if later else ""
        # A commit may be refused by a hook, so it saves work only if the line stops when it fails.
        self.must_succeed = _needs_success(text_after)
        self.may_be_undone = "||" in text_after
        self._line = line
        self._works = works

    def find_repository(self) -> bool:
        """Set `git`, and tell whether there is a repository that was there before the line."""
        folder = self.command.cwd
        if not (folder and os.path.isdir(folder)):
            if any(map(_makes_a_checkout, self.earlier)):
                return False
            if folder is None:
                raise UnknownError("its folder is not known. Write the folder out")
            # After `cd typo; git reset --hard`, git runs where the shell was.
            moves = [each for each in self.earlier if each.name in ("cd", "pushd")]
            if self.has("-C") or not moves or not moves[-1].cwd:
                return False
            if _stops_on_failure(_text_between(self._line, moves[-1], self.command)):
                return False
            folder = moves[-1].cwd
        elsewhere = any(each.startswith("GIT_DIR=") for each in self.command.assignments)
        if elsewhere or self.has("--git-dir"):
            raise UnknownError("it names a git folder of its own. Use `git -C FOLDER`")
        self.git = Repository(folder)
        self.effect.repository = self.git if self.git.top else None
        return bool(self.git.top)

    @property
    def work(self) -> _Work:
        """The uncommitted work where the command runs."""
        return self.work_in(self.git)

    def work_in(self, repository: Repository) -> _Work:
        """The uncommitted work of a checkout."""
        if repository.top not in self._works:
            self._works[repository.top] = _Work(repository)
        return self._works[repository.top]

    def paths(self, words: Sequence[str]) -> list[str] | None:
        """The paths that these words give, or `None` if they are not known."""
        return None if self.has("--pathspec-from-file") else expanded(self.command, words)

    def files(self, words: Sequence[str], if_unknown: list[str] | None = None) -> set[str]:
        """The files that these words name. No words name every file."""
        paths = self.paths(words)
        if paths is None and not if_unknown:
            return set()
        if paths and paths != _EVERYTHING:
            return self.git.matching(paths)
        return self.work.staged | self.work.unstaged | self.work.untracked

    def changes(self, names: Iterable[str]) -> None:
        """Note that the command changes these files."""
        self.effect.changed += [os.path.join(self.git.top, name) for name in sorted(names)]

    def loses(self, what: str, instead: str) -> None:
        """Note what the command loses, and how to keep it."""
        if expanded(self.command, self.words) is None and not self.has("--hard"):
            what += ", as far as the line tells"
            instead = f"{instead}. It may also pass with its arguments written out"
        self.effect.lost, self.effect.instead = what, instead

    def overwrites(self, names: set[str]) -> None:
        """Note that the command puts committed content in place of these files."""
        self.changes(names)
        if names:
            advice = "Commit them or `git stash` them first"
            self.loses(f"the uncommitted changes to {listed(sorted(names))}", advice)


def _text_between(line: str, first: ShellCommand, second: ShellCommand) -> str:
    return line[first.span[1] : second.span[0]] if first.span and second.span else ";"


def _needs_success(text: str) -> bool:
    """Whether what follows this text runs only if what comes before it succeeds."""
    joined = "&&".join(part.strip() for part in text.replace("\\\n", " ").split("&&"))
    return not set(joined) & set(";|\n")


def _stops_on_failure(text: str) -> bool:
    return _needs_success(text) or text.lstrip().startswith("||")


def _makes_a_checkout(command: ShellCommand) -> bool:
    makers = (
        ("git", "clone"),
        ("git", "init"),
        ("git", "worktree", "add"),
        ("gh", "repo", "clone"),
    )
    return any(command.runs(*maker) for maker in makers)


# Commands that move work to a safer place, or back


def _add(step: _Step) -> None:
    work = step.work
    if step.has("-n") or not (step.words or step.has("-A", "--all", "-u", "--update")):
        return
    tracked_only = step.has("-u", "--update")
    added = step.files(step.words, _EVERYTHING) & (work.unstaged | work.untracked)
    added -= work.untracked if tracked_only else set()
    is_partial = step.has("-p", "--patch", "-i", "--interactive", "-N", "--intent-to-add")
    work.take(added)
    work.staged |= added
    if is_partial or step.paths(step.words) is None:
        work.unstaged |= added


def _commit(step: _Step) -> None:
    if not step.must_succeed:
        return
    work = step.work
    if step.words:
        committed = step.files(step.words) - work.untracked
    elif step.has("-a", "--all"):
        committed = work.staged | work.unstaged
    else:
        committed = work.staged - work.unstaged
        work.staged = set()
    work.take(committed)
    work.new -= committed


def _diff(step: _Step) -> None:
    """`git diff > saved.patch` keeps a copy."""
    outputs = [each for each in step.command.redirects if each.descriptor in ("", "1")]
    is_saved = any(each.writes and not each.target.startswith("/dev/") for each in outputs)
    if is_saved and set(step.command.flags) <= {"-C", "--binary", "--no-color", "--no-pager"}:
        if step.words[:1] == ["HEAD"]:
            step.work.take(step.files(step.words[1:]) - step.work.untracked)
        else:
            step.work.unstaged -= step.files(step.words)


def _keep_commits(step: _Step) -> None:
    """After `git merge a`, the commits of `a` are on another branch too."""
    if step.must_succeed:
        commits = map(step.git.commit, expanded(step.command, step.words) or ())
        step.work.kept_commits.update(filter(None, commits))


# Commands that overwrite files


def _reset(step: _Step) -> None:
    work = step.work
    if step.has("--hard"):
        _overwrite_all(step, step.words[:1])
    elif step.has("--merge"):
        step.overwrites(set() if work.conflicted else work.staged - work.unstaged)
    elif not step.has("--soft", "--keep"):
        work.unstage(step.files(_revision_and_paths(step)[1], _EVERYTHING))


def _switch(step: _Step) -> None:
    if step.has("-f", "--force", "--discard-changes"):
        _overwrite_all(step, step.words[:1])


def _checkout(step: _Step) -> None:
    if step.has("-b", "-B", "--orphan", "--detach", "-t", "--track"):
        _switch(step)
        return
    revision, paths = _revision_and_paths(step)
    if paths or step.has("-p", "--patch", "--pathspec-from-file"):
        _overwrite(step, revision, paths, also_staged=bool(revision), keeps_others=True)
    is_a_remote_branch = len(step.words) == 1 and not step.effect.lost and not step.files(paths)
    if not paths or (is_a_remote_branch and "--" not in step.command):
        _switch(step)


def _restore(step: _Step) -> None:
    in_index = step.has("-S", "--staged")
    if in_index and not step.has("-W", "--worktree"):
        step.work.unstage(step.files(step.words, _EVERYTHING))
    elif step.words or step.has("-p", "--patch", "--pathspec-from-file"):
        _overwrite(
            step, values_of(step.command, "-s", "--source"), step.words, also_staged=in_index
        )


def _rm(step: _Step) -> None:
    work = step.work
    if step.has("--cached"):
        files = step.files(step.words)
        work.untracked |= files & (work.staged | work.unstaged)
    elif step.has("-f", "--force") and not step.has("-n"):
        step.overwrites(step.files(step.words, _EVERYTHING) & (work.staged | work.unstaged))


def _revision_and_paths(step: _Step) -> tuple[list[str], list[str]]:
    """The operands of `checkout` or `reset`: first at most one revision, and then the paths."""
    if "--" in step.command:
        before = step.command[: step.command.index("--")]
        subcommand = subcommand_of(step.command)
        start = before.index(subcommand) if subcommand in before else 0
        has_revision = bool(step.words) and step.words[0] in before[start + 1 :]
    else:
        first = expanded(step.command, step.words[:1])
        has_revision = bool(first) and all(
            each == "-" or step.git.commit(each) for each in first or ()
        )
    return (step.words[:1], step.words[1:]) if has_revision else ([], step.words)


def _overwrite_all(step: _Step, revision: list[str]) -> None:
    work = step.work
    lost = work.staged | work.unstaged
    if work.untracked and (commit := _one_commit(step, revision)):
        lost |= work.untracked & step.git.differing(commit)  # The commit has a file of that name.
    step.overwrites(lost)
    work.take(lost)


def _overwrite(
    step: _Step,
    revision: list[str],
    paths: list[str],
    also_staged: bool,
    keeps_others: bool = False,
) -> None:
    """With `keeps_others`, a file that the revision does not have stays as it is."""
    if step.has("--ours", "--theirs", "-2", "-3"):
        return
    work = step.work
    named = step.files(paths, _EVERYTHING) - work.conflicted
    lost = named & (work.staged | work.unstaged if also_staged else work.unstaged)
    if named & (lost | work.untracked) and (commit := _one_commit(step, revision)):
        differing = step.git.differing(commit, kinds="a" if keeps_others else "")
        lost -= work.at_start.keys() - differing
        lost |= named & work.untracked & differing
    step.overwrites(lost)
    work.unstaged -= lost


def _one_commit(step: _Step, revision: list[str]) -> str:
    texts = expanded(step.command, revision) or []
    return step.git.commit(texts[0]) if len(texts) == 1 else ""


def _clean(step: _Step) -> None:
    if step.has("-n") or not _is_armed(step):
        return
    work = step.work
    paths = step.paths(step.words)
    paths = _EVERYTHING if paths is None else paths
    options = [flag for flag in step.command.flags if flag in ("-d", "-f", "-x", "-X", "--force")]
    options += [f"--exclude={pattern}" for pattern in values_of(step.command, "-e", "--exclude")]
    printed = step.git.ask("clean", "--dry-run", *options, "--", *paths).split("\n")
    shown = [line[13:] for line in printed if line.startswith("Would remove ")]
    found = [os.path.join(os.path.realpath(step.git.folder), _unquoted(each)) for each in shown]
    names = {os.path.relpath(path, step.git.top) for path in found if _holds_a_file(path)}
    untracked_at_start = {name for name, letters in work.at_start.items() if letters == "??"}
    names -= _with_folders(untracked_at_start) - _with_folders(work.untracked)
    if (since := work.untracked - untracked_at_start) and not step.has("-X"):
        names |= since & step.files(step.words, _EVERYTHING)
    step.changes(names)
    if names:
        # `git stash -u` would not save an ignored file.
        keep = "Leave them out with `-e`" if step.has("-x") else "Keep them with `git stash -u`"
        advice = "Delete by name those that you made"
        advice = advice if step.has("-X") else f"{keep}, or {advice.lower()}"
        step.loses(f"the untracked {listed(sorted(names))}", advice)


def _is_armed(step: _Step) -> bool:
    """Whether `git clean` deletes at all. Unless it is set up otherwise, it wants `-f`."""
    if step.has("-f", "--force", "-i", "--interactive", "-c"):
        return True
    return step.git.ask("config", "--bool", "clean.requireForce") == "false\n"


def _unquoted(name: str) -> str:
    """Git writes a name with a quote or a control character in it as C does."""
    if not name.startswith('"'):
        return name
    return os.fsdecode(os.fsencode(name[1:-1]).decode("unicode_escape").encode("latin-1"))


def _holds_a_file(path: str) -> bool:
    return not os.path.isdir(path) or any(files for _, _, files in os.walk(path))


def _with_folders(names: Iterable[str]) -> set[str]:
    found = set()
    for name in names:
        while name and name not in found:
            found.add(name)
            name = os.path.dirname(name)
    return found


# The stash


def _stash(step: _Step) -> None:
    has_action = bool(step.words) and not ("--" in step.command[:-1] and step.words[0] != "push")
    action = step.words[0] if has_action else "push"
    if action in ("push", "save"):
        _stash_push(step, step.words[has_action:] if action == "push" else [])
    elif action in ("apply", "pop"):
        for entry in _named_stashes(step):
            step.changes(entry.tracked | entry.untracked)
            step.work.unstaged |= entry.tracked
            step.work.untracked |= entry.untracked
            entry.is_applied = action == "pop" or step.must_succeed
    if action in ("pop", "drop", "clear"):
        entries = _named_stashes(step, every=action == "clear")
        stashes = step.work.stashes or []
        step.work.stashes = [each for each in stashes if each not in entries]
        if labels := [entry.label for entry in entries if not entry.is_applied]:
            advice = "Use `git stash pop`, or keep it with `git stash branch NAME`"
            step.loses(f"the stash {listed(labels)}", advice)


def _stash_push(step: _Step, paths: list[str]) -> None:
    work = step.work
    named = step.files(paths, _EVERYTHING)
    tracked = named & (work.staged | work.unstaged)
    takes_untracked = step.has("-u", "--include-untracked", "-a", "--all")
    untracked = named & work.untracked if takes_untracked else set()
    step.changes(tracked | untracked)
    is_partial = step.paths(paths) is None or step.has("-p", "--patch", "-S", "--staged")
    if tracked or untracked:
        entry = _Stash(f"of {listed(sorted(tracked | untracked))}", tracked, untracked)
        _stashes(step).insert(0, entry)
    if not (is_partial or step.may_be_undone):
        work.take(tracked | untracked)


def _stashes(step: _Step) -> list[_Stash | str]:
    if step.work.stashes is None:
        step.work.stashes = [*step.git.ask("stash", "list", "--format=%gd").split()]
    return step.work.stashes


def _named_stashes(step: _Step, every: bool = False) -> list[_Stash]:
    """The entries that the command names. Unless the line tells which, that is all of them."""
    stashes = _stashes(step)
    texts = expanded(step.command, step.words[1:])
    numbers = [each.removeprefix("stash@{").removesuffix("}") for each in texts or ["0"]]
    is_exact = not every and texts is not None and all(each.isdecimal() for each in numbers)
    entries = []
    for index, entry in enumerate(stashes):
        if not is_exact or str(index) in numbers:
            stashes[index] = read = _read_stash(step, entry) if isinstance(entry, str) else entry
            entries.append(read)
    return entries


def _read_stash(step: _Step, name: str) -> _Stash:
    git = step.git
    tracked = git.differing(f"{name}^", name)
    # The third parent of an entry holds its untracked files.
    untracked = set(git.names("ls-tree", "-r", "--name-only", "--full-tree", f"{name}^3"))
    entry = _Stash(f"{name} ({listed(sorted(tracked | untracked))})", tracked, untracked)
    is_there = all(os.path.lexists(os.path.join(git.top, each)) for each in untracked)
    entry.is_applied = is_there and not tracked & git.differing(name)
    return entry


# Branches and worktrees


def _branch(step: _Step) -> None:
    is_forced = step.has("-D") or (step.has("-d", "--delete") and step.has("-f", "--force"))
    if not is_forced or step.has("-r", "--remotes"):
        return
    names = expanded(step.command, step.words)
    existing = step.git.refs()
    if names is not None:
        refs = [ref for name in names if (ref := _full_name(step, name)) in existing]
    elif any(each.runs("git", "branch") and each.has("--merged") for each in step.earlier):
        refs = []
    else:
        others = existing.keys() - {step.git.current_branch()}
        refs = sorted(ref for ref in others if ref.startswith("refs/heads/"))
    _delete_refs(step, refs, [], "Merge or push the branch first, or use `git branch -d`")


def _full_name(step: _Step, branch: str) -> str:
    if branch.startswith("@{-"):
        return step.git.ask("rev-parse", "--symbolic-full-name", branch).strip()
    return f"refs/heads/{branch}"


def _push(step: _Step) -> None:
    deletes = step.has("-d", "--delete")
    words = [word for word in step.words[1:] if deletes or word.lstrip("+").startswith(":")]
    if step.has("-n") or not words:
        _keep_commits(step)
        return
    remotes, names = expanded(step.command, step.words[:1]), expanded(step.command, words)
    if not remotes or names is None:
        raise UnknownError("the branch that it deletes is not known. Write its name out")
    existing = step.git.refs()
    branches = [name.lstrip("+:").removeprefix("refs/heads/") for name in names]
    refs, own = [], []
    for name in filter(None, branches):
        if (ref := f"refs/remotes/{remotes[0]}/{name}") in existing:
            refs.append(ref)
            own.append(f"refs/heads/{name}")  # The others on the team have no use of this copy.
        elif name not in existing and f"refs/tags/{name}" not in existing:
            raise UnknownError(f"{remotes[0]}/{name} has not been fetched. Run `git fetch` first")
    _delete_refs(step, refs, own, "Merge the branch first, and fetch")


def _delete_refs(step: _Step, refs: list[str], no_copies: list[str], advice: str) -> None:
    work = step.work
    work.deleted_refs.update(refs)
    losses = []
    for ref in refs:
        going = [*work.deleted_refs, *no_copies]
        if subjects := step.git.commits_only_on(ref, going, work.kept_commits):
            commits = listed(f'"{subject}"' for subject in subjects)
            losses.append(f"{ref.split('/', 2)[2]} ({commits})")
        if len(losses) == _MOST_NAMED:
            break
    if losses:
        step.loses(f"the unmerged commits of {', '.join(losses)}", advice)


def _worktree(step: _Step) -> None:
    if step.words[:1] != ["remove"] or not step.has("-f", "--force"):
        return
    added = [each for each in step.earlier if each.runs("git", "worktree", "add")]
    if any(word in each for each in added for word in step.words[1:]):
        return
    lines = step.git.ask("worktree", "list", "--porcelain").split("\n")
    folders = [line[9:] for line in lines if line.startswith("worktree ")][1:]
    if (names := expanded(step.command, step.words[1:])) is not None:
        # Git also takes the end of a worktree's path for it.
        paths = [os.path.realpath(os.path.join(step.git.folder, name)) for name in names]
        ends = tuple(f"/{name.strip('/')}" for name in names)
        folders = [each for each in folders if each in paths or each.endswith(ends)]
    for folder in filter(os.path.isdir, folders):
        work = step.work_in(Repository(folder))
        if files := sorted(work.staged | work.unstaged | work.untracked):
            what = f"the uncommitted changes to {listed(files)} in {folder}"
            step.loses(what, "Commit them or `git stash -u` them there first")


def _nothing(step: _Step) -> None:
    """Git refuses to run these over uncommitted changes."""


_EFFECTS: dict[str, Callable[[_Step], None]] = {
    "add": _add,
    "branch": _branch,
    "checkout": _checkout,
    "clean": _clean,
    "commit": _commit,
    "diff": _diff,
    "merge": _keep_commits,
    "push": _push,
    "reset": _reset,
    "restore": _restore,
    "rm": _rm,
    "stash": _stash,
    "switch": _switch,
    "worktree": _worktree,
    **dict.fromkeys(["am", "apply", "cherry-pick", "pull", "rebase", "revert"], _nothing),
}
