"""Look in a folder for the files that a recursive command would reach."""

from __future__ import annotations

import os

from hookport.session.project import git_root
from hookport.shell import IGNORED, UNCHANGED
from hookport.shell.paths.globs import name_matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from hookport.shell.paths.touched import TouchedPath

MOST_ENTRIES = 500_000
# Looking at this many entries takes about as long as asking git which folders to leave out.
_WORTH_ASKING_GIT = 10_000
_GIT_SECONDS = 5
# These are large, and hold other people's files.
_NOT_SEARCHED = (".git", ".venv", "__pycache__", "node_modules", "site-packages")
_PROCESSES = "/proc"  # This is large too, and is made up anew for each look.


class Folder:
    """A folder to look in.

    It is `in_wanted` or `in_touched` if it, or one above it, has such a name. `checkout` is the
    folder in which git is asked about it, if there is one.
    """

    def __init__(self, path: str, checkout: str | None, in_wanted: bool, in_touched: bool) -> None:
        self.path = path
        self.checkout = checkout
        self.in_wanted = in_wanted
        self.in_touched = in_touched


def paths_below(
    touched: TouchedPath, wanted: list[str], matches: Callable[[str], bool]
) -> Iterator[str]:
    """The touched paths below a folder that `matches` accepts, those nearest to the top first.

    Only those that have, or are in a folder with, a `wanted` name are tried. If there are too many
    to look at, the last path is the folder itself.
    """
    if os.path.basename(touched.path) in _NOT_SEARCHED or touched.path == _PROCESSES:
        return
    may_be_wanted = _quick_test(wanted)
    globs = [glob.lower().rstrip("/") for glob in touched.names or ["*"]]
    git = _Git(touched)
    folders = [Folder(touched.path, touched.path if git_root(touched.path) else None, False, False)]
    count = 0
    for folder in folders:
        if count > _WORTH_ASKING_GIT and git.ignores(folder.path, folder.checkout):
            continue
        entries = _entries(folder.path)
        count += len(entries)
        if count > MOST_ENTRIES:
            yield touched.path
            return
        checkout = folder.path if any(each.name == ".git" for each in entries) else folder.checkout
        if checkout != folder.checkout and git.ignores(folder.path, folder.checkout):
            continue
        for entry in entries:
            is_wanted = folder.in_wanted or may_be_wanted(entry.name.lower())
            is_folder = entry.is_dir(follow_symlinks=False)
            if not (is_wanted or is_folder) or _is_skipped(entry.name, is_folder, touched.skips):
                continue
            is_touched = folder.in_touched or any(_may_take_in(each, entry.path) for each in globs)
            is_match = is_wanted and is_touched and matches(entry.path)
            if is_match and not git.leaves_out(entry.path, checkout):
                yield entry.path
            if is_folder and entry.name not in _NOT_SEARCHED:
                folders.append(Folder(entry.path, checkout, is_wanted, is_touched))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:  # The command cannot look there either.
        return []


def _may_take_in(glob: str, path: str) -> bool:
    """Whether a glob such as `*.py` or `src/**` may match, wherever it is taken to start."""
    *folders, name = glob.split("/")
    names = path.lower().split("/")
    needed = [each for each in folders if each.replace("-", "").replace("_", "").isalnum()]
    return name_matches(names[-1], name) and all(each in names for each in needed)


def _quick_test(globs: Iterable[str]) -> Callable[[str], bool]:
    """A test that every name passes which matches one of the globs, and few others do."""
    starts, ends = [], []
    for glob in globs:
        pieces = [""] if "[" in glob or "\\" in glob else glob.lower().replace("?", "*").split("*")
        if len(pieces[0]) >= len(pieces[-1]):
            starts.append(pieces[0])
        else:
            ends.append(pieces[-1])
    prefixes, suffixes = tuple(starts), tuple(ends)
    return lambda name: name.startswith(prefixes) or name.endswith(suffixes)


def _is_skipped(name: str, is_folder: bool, skips: Iterable[str]) -> bool:
    """Whether a glob leaves out this name in every folder. One that ends in `/` is for folders."""
    for skip in skips:
        glob = skip.removeprefix("**/")
        if is_folder:
            glob = (glob if glob == skip else glob.removesuffix("/**")).removesuffix("/")
        if name_matches(name, glob):
            return True
    return False


class _Git:
    """What git leaves out of a recursive command. Where git cannot tell, it leaves out nothing."""

    def __init__(self, touched: TouchedPath) -> None:
        self._skips_unchanged = UNCHANGED in touched.skips
        self._skips_ignored = self._skips_unchanged or IGNORED in touched.skips
        self._answers: dict[tuple[str, ...], set[str] | None] = {}

    def ignores(self, path: str, checkout: str | None) -> bool:
        """Whether the path is ignored. A file that has been committed never is."""
        if not (checkout and self._skips_ignored):
            return False
        ignored = self._files(checkout, "--others", "--ignored", "--directory") or ()
        while path != checkout and path not in ignored:
            path = os.path.dirname(path)
        return path != checkout

    def leaves_out(self, path: str, checkout: str | None) -> bool:
        """Whether the command passes over this file or folder."""
        if not (checkout and self._skips_unchanged):
            return self.ignores(path, checkout)
        changed = self._files(checkout, "--others", "--modified")
        inside = os.path.join(path, "")
        return changed is not None and not any(f"{each}/".startswith(inside) for each in changed)

    def _files(self, checkout: str, *options: str) -> set[str] | None:
        if (checkout, *options) not in self._answers:
            self._answers[checkout, *options] = _listed_by_git(checkout, options)
        return self._answers[checkout, *options]


def _listed_by_git(folder: str, options: tuple[str, ...]) -> set[str] | None:
    import subprocess  # Most calls need no question to git, and do not pay for this.

    argv = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--exclude-standard", *options]
    try:
        run = subprocess.run(
            argv,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    names = os.fsdecode(run.stdout).split("\0")
    return {os.path.normpath(os.path.join(folder, name)) for name in names if name}
