"""Where `grep`, `rg` and `ag` look."""

from __future__ import annotations

from hookport.shell.paths.touched import IGNORED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.shell.commands.command import Command

# The files that the most common of ripgrep's `--type` names stand for.
_TYPES = {"py": "*.py *.pyi", "go": "*.go", "rust": "*.rs", "ts": "*.ts *.tsx *.cts *.mts"}


class Search:
    """The `files` that a search is given, and whether it `is_recursive`.

    `names` and `skips` narrow it, as those of a `TouchedPath` do.
    """

    def __init__(self, command: Command) -> None:
        options = command.options
        has_pattern = command.has("-e", "-f", "--regexp", "--file", "--files")
        self.files = options.operands if has_pattern else options.operands[1:]
        globs = options.values("--include", "-g", "--glob", "--iglob")
        texts = [each.text if each.is_known else "*" for each in globs]
        self.names = [text for text in texts if not text.startswith("!")]
        self.skips = [each.text for each in options.values("--exclude", "--exclude-dir")]
        self.skips += [text[1:] for text in texts if text.startswith("!")]
        if command.name in ("rg", "ag"):
            self.is_recursive = bool(self.files) or command.piped_from is None
            self._narrow_as_ripgrep(command)
        else:
            modes = [each.text for each in options.values("-d", "--directories")]
            flags = ("-r", "-R", "--recursive", "--dereference-recursive")
            self.is_recursive = command.has(*flags) or "recurse" in modes

    def _narrow_as_ripgrep(self, command: Command) -> None:
        if self.names:
            # A glob overrides .gitignore, and may hold a choice such as `*.{js,ts}`.
            from hookport.shell.commands.braces import expand_glob

            self.names = [name for glob in self.names for name in expand_glob(glob)]
            return
        if not command.has("-u", "--no-ignore", "--no-ignore-vcs", "--unrestricted"):
            self.skips.append(IGNORED)
        if not command.has("-u", "-.", "--hidden", "--unrestricted"):
            self.skips.append(".*")
        types = [_TYPES.get(each.text, "*") for each in command.options.values("-t", "--type")]
        self.names = [] if command.has("--type-add") else " ".join(types).split()
