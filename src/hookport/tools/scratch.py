"""A scratch copy of the project, in which hooks can be tried without harm to the project.

The copy of `/home/me/app` is at `SCRATCH/home/me/app`. So a path is moved there by putting the
scratch folder before it, and moved back by taking that away, wherever in a text it stands.

What git tracks or would track is copied. What it ignores may be a hook's state file, which has to
be copied, or gigabytes of packages and builds, which cannot be. So the top of an ignored folder is
copied as far as an allowance goes, and the rest is linked: usable, but shared with the project.
"""

from __future__ import annotations

import os
import shutil
import stat
import subprocess
import tempfile
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hookport.errors import HookportError
from hookport.limits import MIB
from hookport.session.project import checkout_of, root_of
from hookport.tools.fixtures import Json, moved

GIT_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
"""A git hook is given these variables, which would lead git from the copy back to the project."""

_LARGEST_FILE = 100 * MIB
_NEWEST_FILES = 100
# Objects are borrowed, and the others belong to other checkouts.
_NOT_COPIED_FROM_GIT = ("objects", "lfs", "modules", "worktrees", "commondir", "gitdir")


class _Allowance(NamedTuple):
    """How much of a folder is copied, from the top down, before the rest is linked."""

    entries: int
    size: int


_FOR_AN_IGNORED_FOLDER = _Allowance(5_000, 100 * MIB)
_FOR_A_PROJECT_WITHOUT_GIT = _Allowance(50_000, 500 * MIB)


class ScratchCopy:
    """Copies the whole repository that the folder `project` is in. `remove` ends it."""

    def __init__(self, project: Path) -> None:
        self.original = root_of(project)
        if self.original == "/":
            raise HookportError("hooks are tried in a copy of the project; go to its folder first")
        # Many guards let anything happen under /tmp, so a copy there would change their answers.
        caches = os.environ.get("XDG_CACHE_HOME", "")
        self._caches = caches if os.path.isabs(caches) else os.path.expanduser("~/.cache")
        os.makedirs(self._caches, exist_ok=True)
        self.folder = os.path.realpath(tempfile.mkdtemp(prefix="hookport-", dir=self._caches))
        """A private folder, which holds the copy and whatever else should go with it."""
        self._remover = _start_remover(self.folder)
        self._prefix = f"{self.folder}/copy"
        self.root = self._prefix + self.original
        self.project = self._prefix + str(project)
        self._links: set[str] = set()  # These stand in for what is too large to copy.
        self.virtual_environments: list[str] = []
        """The project's own, whose packages are linked."""
        try:
            self._copy_project()
        except BaseException:
            self.remove()
            raise

    def remove(self) -> None:
        """Delete the copy."""
        self._remover.communicate(b"\n")

    def moved_in(self, value: Json) -> Json:
        """A text or JSON value, with each path in the project changed to that in the copy."""
        original: Json = self.moved_back(value)  # The copy may itself lie within the project.
        return moved(original, self.original, self.root)

    def moved_back(self, value: Any) -> Any:
        """A text or JSON value as it would be, had the hooks run in the project itself."""
        if isinstance(value, dict):
            return {name: self.moved_back(inner) for name, inner in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.moved_back, value))
        if isinstance(value, bytes):
            return value.replace(os.fsencode(self._prefix), b"")
        return value.replace(self._prefix, "") if isinstance(value, str) else value

    def code_moved_in(self, code: Json) -> Json:
        """As `moved_in`, for code, which may also write the project's path from the home folder."""
        code = self.moved_in(code)
        home = os.path.realpath(Path.home())
        if self.original.startswith(f"{home}/"):
            for spelling in ("~", "$HOME", "${HOME}", '"$HOME"'):
                code = moved(code, spelling + self.original.removeprefix(home), self.root)
        return code

    def redirect(self, script: Path) -> None:
        """Make a script in the copy act on the copy, even if it spells out the project's path."""
        if not (self.holds(str(script)) and script.is_file()):
            return
        code = os.fsdecode(script.read_bytes())
        if (redirected := self.code_moved_in(code)) == code:
            return
        # To a hook that asks git, the script must look no more changed than it did.
        if not git(str(script.parent), "status", "--porcelain", "--", script.name):
            git(str(script.parent), "update-index", "--assume-unchanged", "--", script.name)
        script.chmod(script.stat().st_mode | stat.S_IWUSR)
        script.write_bytes(os.fsencode(redirected))

    def holds(self, path: str) -> bool:
        """Whether writing to this path would change the copy, and nothing else."""
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def unshare(self, path: str) -> list[str]:
        """Make a path the copy's own, if it is only linked. Returns the paths that this alters."""
        altered: list[str] = []
        if not self._links:
            return altered
        for part in map(str, [*reversed(Path(path).parents), Path(path)]):
            if part in self._links and os.path.islink(part):
                source = os.readlink(part)
                os.unlink(part)
                self._links.remove(part)
                altered.append(part)
                if os.path.isdir(source):
                    altered += self._link_entries(source, part)
                else:
                    self._copy_file(source, part)
        return altered

    def editable_sources(self) -> list[str]:
        """The copy's folders for those that an editable install has Python import from."""
        pattern = "lib/*/site-packages/*.pth"
        files = (file for one in self.virtual_environments for file in Path(one).glob(pattern))
        lines = (line for file in files for line in os.fsdecode(file.read_bytes()).splitlines())
        return [self._prefix + line for line in lines if Path(line).is_relative_to(self.original)]

    def copy_beside(self, folder: str) -> str:
        """Copy a folder outside the project, such as a plugin's data. Returns the copy's path."""
        target = f"{self._prefix}/(copy){folder}"
        if os.path.isdir(folder) and not os.path.exists(target):
            self._copy_top(folder, target, _FOR_AN_IGNORED_FOLDER)
        return target

    def _copy_project(self) -> None:
        os.makedirs(self.root)
        if checkout_of(self.original) and _is_checkout(self.original):
            self._copy_checkout(self.original)
        else:
            self._copy_top(self.original, self.root, _FOR_A_PROJECT_WITHOUT_GIT)
        self.unshare(self.project)  # The project may be deep in a folder that git ignores.
        os.makedirs(self.project, exist_ok=True)
        # A hook may name something beside the project, as in `../shared/format.sh`.
        for above in map(str, Path(self.original).parents):
            for entry in _entries(above):
                with suppress(FileExistsError):
                    os.symlink(entry.path, self._prefix + entry.path)

    def _copy_checkout(self, checkout: str) -> None:
        others = ("ls-files", "-z", "--others", "--exclude-standard")
        wanted = _paths(checkout, git(checkout, *others, "--cached"))
        ignored = _paths(checkout, git(checkout, *others, "--ignored", "--directory"))
        # If a folder is not ignored but all in it is, git lists the folder and what it holds.
        ignored = {path: None for path in ignored if os.path.dirname(path) not in ignored}
        for folder in {checkout, *map(os.path.dirname, [*wanted, *ignored])}:
            os.makedirs(self._prefix + folder, exist_ok=True)
        for path in [*wanted, *ignored]:
            target = self._prefix + path
            if f"{path}/".startswith(f"{self._caches}/"):
                continue
            if os.path.islink(path) or not os.path.isdir(path):
                self._copy_or_link(path, target)
            elif path in wanted and _is_checkout(path):  # This is a submodule.
                self._copy_checkout(path)
            else:
                self._copy_top(path, target, _FOR_AN_IGNORED_FOLDER)
        self._copy_repository(checkout)

    def _copy_repository(self, checkout: str) -> None:
        """The copy gets its own index, branches and settings, and reads the project's objects."""
        target = f"{self._prefix}{checkout}/.git"
        found = git(checkout, "rev-parse", "--git-common-dir", "--git-dir").splitlines()
        shared, own = (os.path.abspath(os.path.join(checkout, folder)) for folder in found)
        for folder in dict.fromkeys([shared, own]):
            shutil.copytree(
                folder,
                target,
                ignore=lambda inner, _: _NOT_COPIED_FROM_GIT if inner in (shared, own) else (),
                copy_function=self._copy_file,
                ignore_dangling_symlinks=True,
                dirs_exist_ok=True,
            )
        os.makedirs(f"{target}/objects/info")
        Path(target, "objects/info/alternates").write_bytes(os.fsencode(f"{shared}/objects\n"))
        # A submodule's settings say where its files are, and a bare repository's that it has none.
        for file in ("config", "config.worktree"):
            for setting in ("core.worktree", "core.bare"):
                git(self.folder, "config", "--file", f"{target}/{file}", "--unset", setting)
        # A hook that commits and pushes must not publish what a fixture made it do.
        for remote in git(checkout, "remote").split():
            git(self._prefix + checkout, "config", "--replace-all", f"remote.{remote}.pushurl", ".")
        # To git a copied file looks changed, until it has been read again.
        git(self._prefix + checkout, "-c", "core.fsmonitor=", "update-index", "-q", "--refresh")

    def _copy_top(self, source: str, target: str, allowance: _Allowance) -> None:
        """Copy a folder level by level, and link each folder that the allowance does not cover."""
        entries_left, size_left = allowance
        os.makedirs(os.path.dirname(target), exist_ok=True)
        pending = deque([(source, target)])
        while pending:
            folder, copy = pending.popleft()
            entries = [entry for entry in _entries(folder) if entry.path != self._caches]
            size = sum(map(_size_of, entries))
            fits = len(entries) <= entries_left and size <= size_left
            if self._holds_packages(folder) or (folder == source and not fits):
                self._link_entries(folder, copy)
            elif not fits:
                self._link(folder, copy)
            else:
                entries_left, size_left = entries_left - len(entries), size_left - size
                os.makedirs(copy, exist_ok=True)
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        pending.append((entry.path, f"{copy}/{entry.name}"))
                    else:
                        self._copy_or_link(entry.path, f"{copy}/{entry.name}")

    def _holds_packages(self, folder: str) -> bool:
        if os.path.exists(f"{folder}/pyvenv.cfg"):
            self.virtual_environments.append(folder)
            return True
        return os.path.basename(folder) == "node_modules"

    def _link_entries(self, folder: str, copy: str) -> list[str]:
        """A real folder of links is better than one link: new files stay in it, as do deletions."""
        os.makedirs(copy, exist_ok=True)
        # Tools write to `node_modules/.cache` whenever they run, and make it if it is missing.
        entries = [entry for entry in _entries(folder) if entry.name != ".cache"]
        # A hook's state or log is among the small files that were written last.
        small = [entry for entry in entries if entry.is_file() and entry.stat().st_size < MIB]
        for entry in sorted(small, key=lambda entry: entry.stat().st_mtime)[-_NEWEST_FILES:]:
            self._copy_or_link(entry.path, f"{copy}/{entry.name}")
        for entry in entries:
            if _is_written_by_tools(entry):
                self._copy_top(entry.path, f"{copy}/{entry.name}", _FOR_AN_IGNORED_FOLDER)
            self._link(entry.path, f"{copy}/{entry.name}")
        return [f"{copy}/{entry.name}" for entry in entries]

    def _link(self, source: str, target: str) -> None:
        if not os.path.lexists(target):
            os.symlink(source, target)
            self._links.add(target)

    def _copy_or_link(self, source: str, target: str) -> None:
        try:
            found = os.lstat(source)
            if stat.S_ISLNK(found.st_mode):
                os.symlink(self.moved_in(os.readlink(source)), target)
            elif found.st_size > _LARGEST_FILE:
                self._link(source, target)
            else:
                self._copy_file(source, target)
        except (FileNotFoundError, NotADirectoryError):
            pass  # git also lists a file that has been deleted.

    @staticmethod
    def _copy_file(source: str, target: str) -> None:
        """A socket or a pipe is left out, as is a file that a hook could not read either."""
        if os.path.isfile(source) and os.access(source, os.R_OK):
            shutil.copy2(source, target)


def git(folder: str, *arguments: str) -> str:
    """What a git command prints in a folder. It is empty if the command fails."""
    variables = {name: value for name, value in os.environ.items() if name not in GIT_LOCATIONS}
    done = subprocess.run(
        ["git", "-C", folder, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=variables,
        check=False,
    )
    return "" if done.returncode else os.fsdecode(done.stdout)


def _is_checkout(folder: str) -> bool:
    """Whether git can be asked about this folder, and takes it for the top of a checkout."""
    return bool(shutil.which("git")) and git(folder, "rev-parse", "--show-prefix") == "\n"


def _paths(checkout: str, listing: str) -> dict[str, None]:
    """Each path that `git ls-files -z` listed, once."""
    return dict.fromkeys(f"{checkout}/{name.rstrip('/')}" for name in listing.split("\0")[:-1])


def _entries(folder: str) -> list[os.DirEntry[str]]:
    """What a folder holds. A `.git` is left out, since it would lead git to a real repository."""
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if entry.name != ".git"]
    except OSError:
        return []


def _is_written_by_tools(entry: os.DirEntry[str]) -> bool:
    """No package's name starts with a dot. Such a folder is a tool's, like `node_modules/.vite`."""
    return Path(entry).match("node_modules/.*") and entry.is_dir(follow_symlinks=False)


def _size_of(entry: os.DirEntry[str]) -> int:
    """The bytes that copying this entry takes."""
    with suppress(OSError):
        size = entry.stat(follow_symlinks=False).st_size
        return size if size <= _LARGEST_FILE else 0
    return 0


def _start_remover(folder: str) -> subprocess.Popen[bytes]:
    """A process that deletes the folder when it is sent a line, or when this process dies.

    The copy holds the project's secrets, so it must not outlive a Ctrl-C or a kill.
    """
    script = 'read -r _; rm -rf "$1" || { chmod -R u+rwx "$1"; rm -rf "$1"; }'
    return subprocess.Popen(
        ["/bin/sh", "-c", script, "sh", folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    )
