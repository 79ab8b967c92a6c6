"""Programs that run another command, and how to find that command among their arguments."""

from __future__ import annotations

# name: (short options that take a value, long ones that do, operands before the command)
_WRAPPERS = {
    "builtin": ("", "", 0),
    "busybox": ("", "", 0),
    "caffeinate": ("tw", "", 0),
    "chroot": ("", "groups userspec", 1),
    "chrt": ("DPT", "sched-deadline sched-period sched-runtime", 1),
    "command": ("", "", 0),
    "coproc": ("", "", 0),
    "doas": ("aCu", "", 0),
    "env": ("aCPSu", "argv0 chdir split-string unset", 0),
    "exec": ("a", "", 0),
    "flock": ("Ew", "conflict-exit-code timeout wait", 1),
    "ionice": ("cn", "class classdata", 0),
    "ltrace": ("aAeFlnopsux", "output", 0),
    "nice": ("n", "adjustment", 0),
    "nocorrect": ("", "", 0),
    "noglob": ("", "", 0),
    "nohup": ("", "", 0),
    "nsenter": ("GSt", "setgid setuid target", 0),
    "pkexec": ("", "user", 0),
    "setsid": ("", "", 0),
    "stdbuf": ("eio", "error input output", 0),
    "strace": ("abeEIoOpPsSuX", "output user", 0),
    "sudo": (
        "acCDghpRrTtUu",
        "chdir chroot close-from command-timeout group host other-user prompt role type user",
        0,
    ),
    "taskset": ("", "", 1),
    "time": ("fo", "format output", 0),
    "timeout": ("ks", "kill-after signal", 1),
    "unshare": ("GRSw", "root setgid setuid wd", 0),
    "watch": ("nq", "equexit interval", 0),
    "xargs": (
        "adEIJLnPRsS",
        "arg-file delimiter max-args max-chars max-procs process-slot-var",
        0,
    ),
}
# After `time`, the grammar takes reserved words for the names of commands.
_RESERVED = ("!", "{", "if", "then", "elif", "else", "while", "until", "do")
_WRAPPERS |= dict.fromkeys(_RESERVED, ("", "", 0))
_ONLY_ATTACHED = {"xargs": "eil", "watch": "d"}  # options whose value is optional
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash")
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")


def program(argv: list[str]) -> str:
    return argv[0].rpartition("/")[2]


def unwrap(argv: list[str]) -> list[str] | None:
    """The command that a wrapper runs, or None if `argv` is no wrapper or runs nothing.

    Where the wrapper takes a shell line, the command is `sh -c LINE`.
    """
    name = program(argv)
    if name not in _WRAPPERS:
        return None
    options, at = _options(argv, *_WRAPPERS[name][:2])
    rest = argv[at + _WRAPPERS[name][2] :]
    if name == "command" and ("v" in options or "V" in options):
        return None
    if name == "env" and (line := options.get("S") or options.get("split-string")):
        return ["sh", "-c", " ".join([line, *rest])]
    if name == "flock" and rest[:1] in (["-c"], ["--command"]):
        return ["sh", "-c", *rest[1:]]
    if name == "watch" and rest and any(" " in word for word in rest):
        return ["sh", "-c", " ".join(rest)]
    start = int(name == "coproc" and len(rest) > 1 and rest[1] in _RESERVED)  # its name
    while start < len(rest) and "=" in (
        rest[start] if name == "env" else rest[start].split("/")[0]
    ):
        start += 1
    return rest[start:] or None


def _options(argv: list[str], short: str, long: str) -> tuple[dict[str, str], int]:
    """The leading options with their values, and the index of the first operand."""
    options: dict[str, str] = {}
    at = 1
    while at < len(argv) and argv[at].startswith("-"):
        word = argv[at]
        at += 1
        if word == "--":
            break
        if word.startswith("--"):
            given, has_value, value = word[2:].partition("=")
            name = next((name for name in long.split() if name.startswith(given)), None)
            takes_next = name is not None and not has_value
        else:
            valued = short + _ONLY_ATTACHED.get(program(argv), "")
            cut = next((i for i, letter in enumerate(word) if letter in valued), len(word))
            options |= dict.fromkeys(word[1:cut], "")
            name, value = word[cut : cut + 1], word[cut + 1 :]
            takes_next = bool(name) and name in short and not value
        if takes_next and at < len(argv):
            value = argv[at]
            at += 1
        if name:
            options[name] = value
        if name in ("S", "split-string") and program(argv) == "env":
            break  # the rest continues the split command
    return options, at


def inner_line(argv: list[str], stdin: str | None) -> str | None:
    """The shell line given to `sh -c`, `su -c`, `eval` or `trap`, or fed to a shell's stdin."""
    name = program(argv)
    operands = argv[2:] if argv[1:2] == ["--"] else argv[1:]
    if name == "eval":
        return " ".join(operands)
    if name == "trap":
        return operands[0] if len(operands) > 1 and operands[0][:1] != "-" else None
    if name in ("su", "runuser"):
        flags = [at for at, word in enumerate(argv[:-1]) if word in ("-c", "-lc", "--command")]
        return argv[flags[0] + 1] if flags else None
    if name not in _SHELLS:
        return None
    at, flags_seen = 1, ""
    while at < len(argv) and argv[at].startswith(("-", "+")):
        word = argv[at]
        flags_seen += "" if word.startswith("--") else word
        is_long = word.startswith("--")
        at += 1 + (word in ("--rcfile", "--init-file") if is_long else word.lower().count("o"))
    if "c" in flags_seen:
        return argv[at] if at < len(argv) else None
    return stdin if at >= len(argv) or "s" in flags_seen else None


def find_actions(argv: list[str]) -> list[list[str]]:
    """The commands that `find` runs with `-exec` and its like."""
    if program(argv) != "find":
        return []
    actions: list[list[str]] = []
    inside = False
    for word in argv:
        if inside and (word == ";" or (word == "+" and actions[-1][-1:] == ["{}"])):
            inside = False
        elif inside:
            actions[-1].append(word)
        elif word in _FIND_ACTIONS:
            inside = True
            actions.append([])
    return [action for action in actions if action]
