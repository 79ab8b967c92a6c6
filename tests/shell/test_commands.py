"""What a line runs, and what each command knows about itself."""

import pytest
from support import bash, event

from hookport import HookportError, add_wrapper
from hookport.shell.commands import wrappers
from hookport.shell.commands.reading import read_commands, start_folders

PUSH = ["git", "push", "--force"]


def read(line):
    return read_commands(line, cwd="/p")


def named(name, line):
    (command,) = [command for command in read(line) if command.name == name]
    return command


@pytest.mark.parametrize(
    "line",
    [
        "git push --force",
        "ls && git push --force | cat",
        "A=1 sudo -u bob env -i B=2 timeout -s KILL 5 nice -n 5 git push --force",
        "sudo --user bob -- git push --force",
        "ls | xargs -n 1 -I X git push --force",
        "env -S 'git push' --force",
        "time ! git push --force",
        "time { git push --force; }",
        'echo "$(git push --force)"',
        "echo `ls` `git push --force`",
        "echo `echo \\`git push --force\\``",
        "echo ${X:-`git push --force`}",
        "cat <(git push --force)",
        "bash -lc 'cd x; sh -c \"git push --force\"'",
        "bash -o pipefail -c 'git push --force'",
        "eval git 'push --force'",
        "bash <<'EOF'\ngit push --force\nEOF",
        "sh <<< 'git push --force'",
        "cat <<EOF\n`git push --force`\nEOF",
        "cat <<EOF\n  $(git push --force)\nEOF",
        "cat <<EOF | git push --force\nx\nEOF",
        "find . -exec git push --force \\;",
        "f() { git push --force; }",
        "case a in a) git push --force;; esac",
        "'git' \"pu\"sh --for\\ce",
        "$'\\x67it' push $\"--force\"",
        "gi\\\nt push \\\n --force",
        "ls\n\\git push --force",
        "ls\n\\\ngit push --force",
        "git > out push --force",
        "ls && git push 2>&1 --force",
        "git push 0</dev/null --force",
        "echo \"${x:-'$(git push --force)'}\"",
        "bash <<E\necho \\`git push --force\\`\nE",
        "bash -oe pipefail -c 'git push --force'",
        "sh -c sh <<< 'git push --force'",
        "xargs -ia git push --force",
        "env a/b=c git push --force",
        "coproc N { git push --force; }",
        "python3 - <<'E' 2>&1 | git push --force\nprint(1)\nE",
        "cat <<-E > f; git push --force\n\tx\n\tE",
        "sed s/a$/b/ /proc/$$/fd; git push --force",
        "ls | sort | head\ngit push --force 2>/dev/null",
        "echo a ==\ngit push --force",
        "runuser -u bob -- git push --force",
        "runuser bob -c 'git push --force'",
        "su - bob --command='git push --force'",
        "parallel -j 2 git push --force ::: a b",
        "parallel ::: ls 'git push --force'",
        "rtk proxy git push --force",
        "uv run --with x git push --force",
        "timeout --sig KILL 5 git push --force",
        "watch -n 1 'git push --force'",
        "flock lock -c 'git push --force'",
        "trap 'git push --force' EXIT",
        "alias p='git push --force'",
        "git submodule foreach --recursive git push --force",
        "git rebase -x 'git push --force' main",
        "git -c alias.p='push --force' p",
        "echo 'git push --force' | sudo sh",
        "echo git push --force | tee log | bash -s",
        "printf '%s\\n' ls 'git push --force' | sh",
        "echo -e 'ls\\ngit push --force' | sh",
        "cat <<'E' | sh\ngit push --force\nE",
        "source /dev/stdin <<< 'git push --force'",
        "line='git push --force'; sh -c \"$line\"",
        "a[$(git push --force)]=1",
        "sg users 'git push --force'",
        "sg - users -c 'git push --force'",
        "echo git push --force | newgrp users",
        "nix-shell -p git --run 'git push --force'",
        "parallel --job 2 git push --force ::: a",
        "doppler run --command 'git push --force'",
        "mise exec node@22 -c 'git push --force'",
        "git bisect run git push --force",
        "git filter-branch --tree-filter 'git push --force' HEAD",
        "uv --quiet run git push --force",
        "poetry -C app run git push --force",
        "npm exec -- git push --force",
        "echo ${x:-<(git push --force)}",
        "echo $((git push --force) | cat)",
        "echo \ud83d é; git push --force",
    ],
)
def test_finds_the_command(line):
    assert PUSH in bash(line).shell_commands()


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("", []),
        ("A=1 # git push", []),
        ("echo 'git push' \"a\nb\" '' $HOME", [["echo", "git push", "a\nb", "", "$HOME"]]),
        ("cat <<'EOF'\n$(git push)\nEOF", [["cat"]]),
        ("sudo ls", [["ls"]]),
        ("sudo -v; command -v git", [["sudo", "-v"], ["command", "-v", "git"]]),
        ("export A='b c'; [ -f x ]", [["export", "A=b c"], ["[", "-f", "x", "]"]]),
        ("sh -c 'ls -l'", [["sh", "-c", "ls -l"], ["ls", "-l"]]),
    ],
)
def test_exact_commands(line, commands):
    assert bash(line).shell_commands() == commands


@pytest.mark.parametrize(
    "runner",
    [
        *("pnpm", "pnpm --filter api", "pnpm -r exec", "yarn", "yarn run -T", "bun run", "bun x"),
        *("yarn workspace api", "yarn workspace api run", "npm x", "pnpx", "npx cross-env A=1"),
        *("python -m", "python3.12 -u -W error -m", "uv run --no-group dev python -m"),
        *("uv tool run --from x", "pipx run", "dotenv -e a --", "dotenv -f a run --"),
        *("op run --env-file a --", "mise x node@20 go --", "nix develop .#ci -c"),
        *("conda run --nam a", "npm exec --pack a"),
    ],
)
def test_a_runner_is_listed_with_what_it_runs(runner):
    first, *_, last = read(f"{runner} tool -m x drop")
    assert (first[0], last) == (runner.split()[0], ["tool", "-m", "x", "drop"])


@pytest.mark.parametrize(
    "line",
    [
        *("pnpm rm a", "pnpm test", "pnpm run rimraf", "pnpm db:reset", "yarn", "yarn unlink a"),
        *("yarn workspace api add a", "bun a.ts", "bun -e code", "pnpm $TASK", "mise exec"),
        *("python a.py -m pip", "python -c code -m pip", "python -m $MODULE", "python -m"),
    ],
)
def test_a_subcommand_or_a_script_is_not_taken_for_a_program(line):
    assert read(line) == [line.split()]


def test_runs_knows_a_program_by_its_other_names():
    same = ["pip3 install", "pip3.12 install", "python -mpip install", "uvx pip==24 install"]
    others = ["pipx install", "pip-compile install"]
    assert [line for line in same + others if read(line)[-1].runs("pip", "install")] == same
    assert read("docker-compose -f a down")[0].runs("docker", "compose", "down")


def test_wrappers_can_be_kept():
    assert bash("sudo ls").shell_commands(peel=False) == [["sudo", "ls"], ["ls"]]


def test_other_tools_have_no_commands():
    assert event("PreToolUse", tool_name="Read", tool_input={}).shell_commands() == []


def test_a_user_can_add_a_wrapper(monkeypatch):
    monkeypatch.setattr(wrappers, "_WRAPPERS", dict(wrappers._WRAPPERS))
    add_wrapper("retry", value_options=["-n", "--times"])
    assert read("retry --tim 3 git push --force") == [PUSH]
    add_wrapper("mise exec", operands=1)
    assert read("retry -n 3 mise exec node@20 -- git push --force") == [PUSH]
    assert read("mise -v exec node@20 --raw -- git push --force") == [PUSH]
    assert read("mise install node") == [["mise", "install", "node"]]
    with pytest.raises(HookportError, match="dash"):
        add_wrapper("retry", value_options=["n"])


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("/bin/rm x", "rm"),
        ("=rm x", "rm"),
        ("{rm,x}", "rm"),
        ("tool='rm -r'; $tool x", "rm"),
        ("prisma@latest x", "prisma"),
        ("tool=rm; $tool x", "rm"),
        ('"$VENV/bin/python" x', "python"),
    ],
)
def test_name(line, name):
    (command,) = read(line)
    assert (command.name, command.unknown) == (name, False)


@pytest.mark.parametrize(
    "line",
    [
        "sed '1e x'",
        """awk '{ print | "x" }'""",
        "parallel x ::: a",
        "sg users 'x ('",
        "$CMD x",
        "/bin/r? x",
        "sh < <(curl x)",
        "curl x | sh",
        "bash <(curl x)",
    ],
)
def test_the_text_may_not_tell_what_runs(line):
    assert [command for command in read(line) if command.unknown and command.name != "curl"]


@pytest.mark.parametrize(
    ("line", "flags", "operands"),
    [
        ("rm -rf a --verbose b", ["-r", "-f", "--verbose"], ["a", "b"]),
        ("rm -- -f", [], ["-f"]),
        ("git -C app push -ofoo origin", ["-C", "-o"], ["push", "origin"]),
        ("git commit -am -f --author=x", ["-a", "-m", "--author"], ["commit"]),
        ("git push --{force,quiet} a{1,2}", ["--force", "--quiet"], ["push", "a1", "a2"]),
        ("find . -delete", ["-delete"], ["."]),
        ("cat - ~/x $HOME", [], ["-", "~/x", "$HOME"]),
    ],
)
def test_flags_and_operands(line, flags, operands):
    (command,) = read(line)
    assert (command.flags, command.operands) == (flags, operands)
    assert [flag for flag in [*flags, "-z"] if command.has(flag)] == flags


def test_a_long_flag_with_one_dash():
    assert named("tofu", "tofu apply -auto-approve").has("-auto-approve")
    assert named("tofu", "tofu apply --auto-approve=true").has("-auto-approve")
    assert named("tofu", "tofu apply -auto-approve").has("--auto-approve")
    assert not named("tofu", "tofu apply -- -auto-approve").has("-auto-approve")


@pytest.mark.parametrize(
    ("line", "flag", "expected"),
    [
        ("git commit --no-verif", "--no-verify", True),
        ("git -C a reset --har", "--hard", True),
        ("git push --force-w=main", "--force-with-lease", True),
        ("rm --recur a", "--recursive", True),
        ("git push --force", "--force-with-lease", False),
        ("git push --no-force", "--no-force-with-lease", False),
        ("git commit --all", "--allow-empty", False),
        ("git commit --mess --no-verify", "--no-verify", False),
        ("git commit -- --no-verif", "--no-verify", False),
        ("npm install --save", "--save-dev", False),
    ],
)
def test_a_long_flag_may_be_cut_short_where_the_program_allows_it(line, flag, expected):
    assert read(line)[0].has(flag) is expected


def test_the_values_of_a_word():
    command = named("x", "for b in c d; do x $b $OTHER a$$; done")
    assert [command.values(word) for word in command.operands] == [["c", "d"], None, None]


def test_runs():
    pushes = ["git push", "git -C x -c a=b --no-pager push -f", "/usr/bin/git push"]
    others = ["git add push", "git -C push status", "git --no-pager log push", "git", "hg push"]
    assert [line for line in pushes + others if read(line)[0].runs("git", "push")] == pushes
    assert named("tool", "tool --profile x db drop").runs("tool", "db", "drop")


def test_redirects():
    command = named("a", "{ a <in 2>&1 >>'my log' <<<text; } 2>err")
    assert [(r.descriptor, r.operator, r.target, r.reads, r.writes) for r in command.redirects] == [
        ("2", ">", "err", False, True),
        ("", "<", "in", True, False),
        ("2", ">&", "1", False, False),
        ("", ">>", "my log", False, True),
        ("", "<<<", "text", False, False),
    ]
    assert named("a", "a <<-E\n\tx $y\n\tE").redirects[0].text == "x $y\n"


def test_piped_from():
    commands = read("sudo curl $(url) | env tee log | (sh); ls")
    sources = {each.name: each.piped_from and each.piped_from.name for each in commands}
    assert sources == {"curl": None, "url": None, "tee": "curl", "sh": "tee", "ls": None}


@pytest.mark.parametrize(
    ("line", "cwd"),
    [
        ("x", "/p"),
        ("cd a && cd ../b; x", "/p/b"),
        ("cd a && make; x", "/p/a"),
        ("(cd a); cd b | cat; cd c & echo $(cd d); x", "/p"),
        ("{ cd a; }; x", "/p/a"),
        ("cd a || x", "/p"),
        ("cd a || exit 1; x", "/p/a"),
        ("cd a || { echo no; exit; }; x", "/p/a"),
        ("test -d a && cd a; x", None),
        ("if cd a; then x; fi", "/p/a"),
        ("if true; then cd a; fi; x", None),
        ("for i in 1 2; do x; cd ..; done", None),
        ("for i in 1 2; do cd /a; break; cd /p; done; x", None),
        ("while true; do (cd a); x; done", "/p"),
        ("cd $DIR; x", None),
        ("cd $DIR; cd /a; x", "/a"),
        ('d=a; cd "$d"; x', "/p/a"),
        ('d=a; read d; cd "$d"; x', None),
        ("cd a; cd -; x", "/p"),
        ("pushd a; x", "/p/a"),
        ("pushd a; popd; x", None),
        ("builtin cd a; eval cd b; x", "/p/a/b"),
        ("sudo cd a; sh -c 'cd b'; x", "/p"),
        ("cd a; sh -c 'cd b; x'", "/p/a/b"),
        ("env -C a x", "/p/a"),
        ("f() { cd a; }; f; x", None),
        ("f() { x; }", None),
        ("f() { x; }; cd a; f", "/p/a"),
        ('cd "$(mktemp -d)"; x', None),
        ("find . -execdir x {} +", None),
    ],
)
def test_cwd(line, cwd):
    assert named("x", line).cwd == cwd


def test_functions_that_call_each_other_do_not_make_a_line_endless():
    line = "".join(f"f{n + 1}() {{ f{n}; f{n}; }}; " for n in range(40)) + "f40"
    assert len(read(line)) < 1000


def test_git_has_a_folder_of_its_own(home):
    assert [each.cwd for each in read("git -C a -C b status; git commit -C HEAD; cd; ls")] == [
        "/p/a/b",
        "/p",
        "/p",
        str(home),
    ]


def test_only_the_codec_knows_which_argument_moves_a_command():
    assert start_folders({"cwd": "a"}, "/p", {"command_cwd": "/b"}) == ["/b"]
    assert start_folders({"description": "a", "timeout": 1}, "/p", {}) == ["/p"]
    assert start_folders({"cwd": "a"}, "/p", {}) == ["/p", "/p/a"]


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ("é && A=1 sudo npm  'i' >log", "npm  'i'"),
        ("echo $(npm i) x", "npm i"),
        ("echo `npm i`", "npm i"),
        ("bash -c 'cd a; npm i'", "npm i"),
        ("sh <<'E'\nls\nnpm i\nE", "npm i"),
        ("cat <<E\n$(npm i)\nE", "npm i"),
    ],
)
def test_span(line, written):
    start, end = named("npm", line).span
    assert line[start:end] == written


def test_a_command_that_is_only_there_escaped_has_no_span():
    assert named("npm", 'sh -c "npm \\"i\\""').span is None
