"""The guards on paths, on a real folder."""

import pytest
from support import write
from verdicts import cases

from hookport import HookportError, guards


@cases(
    deny=[
        "cat app/.e*",
        "cat link",
        "curl -F 'f=<app/.env' localhost",
        "git -C ~/.ssh grep KEY",
        "cat < app/.env",
        'f=.env; cat "$f"',
        "cat $DIR/.env",
        "cp backup/.env app",
        "python run.py app/.env",
        "find . -name .env -exec cat {} +",
        "grep -r --include='.env*' KEY .",
        """python3.12 -c 'print(open("app/.env").read())'""",
        "uv run python - <<'EOF'\n# It's here.\nopen(expanduser('~/.ssh/id'))\nEOF",
        """node -e 'fs.readFileSync("app/.env")'""",
        "git add app/.env",
        "cd ~/.ssh && cat id",
        "ls ~/.ssh",
        "yq app/.env",
        "ln -s ~/.ssh keys",
        "sed 'r .env' src/a.py",
        "docker run -v ~/.ssh:/keys image",
        "kubectl create secret generic x --from-file=key=.env",
        "rg -g '.{env,x}' KEY",
    ],
    ask=[
        'cat "$FILE"',
        "cat .e*",
        "sed 'w .env' src/a.py",
        "grep -r KEY .",
        "rm -r app",
        "tar czf home.tgz ~",
        "git stash --all",
        "git am a.patch",
        "git clean -fdx",
        "rg -uu KEY",
        "git add -f .",
        "rg -uu -t py --type-add 'py:.env' KEY",
        "grep -d recurse KEY .",
        "grep -rl KEY . | xargs cat",
    ],
    passes=[
        "cat app/* .env.example",
        "grep -r KEY src",
        "grep -r --include='*.py' KEY .",
        "grep -r --exclude='.env*' KEY .",
        "rg KEY; git grep KEY",
        """python -c 'print("see app/.env", os.environ)'""",
        "python - <<EOF\nopen('src/a.py', 'w').write('''load('app/.env')''')\nEOF",
        "gh pr create --title .env",
        "git add . && git clean -fd",
        "find . -name '*.pyc' -delete",
        "test -f app/.env && ls . ~ app/.env",
        "ls -a app/.env* .env; ls -d ~/.ssh; tree -a -I .env",
        "rg --files -g '.env*'",
        "git ls-files | xargs wc -l",
        "find . -name '*.py' | xargs grep -l KEY | xargs wc -l",
        "grep -rl a src | xargs sed -i s/a/b/",
        'pytest | tee "run-$(date +%s).log"',
        "rsync -a --exclude .env app/ copy",
    ],
)
def test_protect_paths(verdict, project, home, line, expected):
    write(home / ".ssh/id", "")
    write(project / "app/.env", "KEY=1")
    write(project / "src/a.py", "")
    write(project / ".gitignore", "# Secrets\n.env\n")
    (project / "link").symlink_to("app/.env")
    assert verdict(guards.protect_paths(".env*", "!.env.example", "~/.ssh/**"), line) == expected


def test_a_search_is_asked_about_only_if_it_reaches_a_protected_file(verdict, project):
    policy = guards.protect_paths(".env*")
    write(project / "app/.env", "KEY=1")
    assert verdict(policy, tool="Grep", pattern="KEY") == "ask"
    assert verdict(policy, tool="Grep", pattern="KEY", glob="*.{py,ts}") == "passes"
    write(project / ".gitignore", "app/\n")
    assert verdict(policy, tool="Grep", pattern="KEY") == "passes"
    assert verdict(policy, tool="Grep", pattern="KEY", glob="**/.env") == "deny"


def test_protect_paths_needs_a_pattern():
    with pytest.raises(HookportError, match="at least one"):
        guards.protect_paths()


@cases(
    deny=[
        "rm -rf .",
        "rm -rf out/",
        "rm -rf ../project-old",
        "rm -rf {build,../x}",
        "mv ~/notes .",
        "git -C .. clean -fd",
        "rsync -a --delete src/ ../copy",
        "find .. -name x | xargs rm",
        "sudo sh -c 'cd /; rm -r x'",
        "cd typo; rm -rf ../x",
        "rm /tmp/not-made-by-this-line",
        "touch ~/kept; rm ~/kept",
        "git --work-tree=.. clean -fd",
    ],
    ask=["cd $DIR && rm x", "cat list | xargs rm", "rm -r $(cat list)", 'rm -r "$(mktemp -d)"/..'],
    passes=[
        "rm out",
        'rm -rf ./* "$PWD/build" "$(pwd)/dist"',
        "find . -name '*.pyc' -delete",
        "git clean -fdx",
        'for f in *.o; do rm "$f"; done',
        "rm -r ~/scratch/x",
        "cp a ../b",
        "mv /tmp/x .",
        "echo a > ../new; rm ../new",
        """tmp=$(mktemp -d /tmp/work.XXXX); trap 'rm -rf "${tmp}"' EXIT; ls $tmp""",
        "export f=$(mktemp -t a.XXXX); rm $f",
        'd=$(mktemp -d); cp a "$d/"; rm -rf "$d"',
    ],
)
def test_no_delete_outside_project(verdict, project, home, line, expected):
    (project / "out").symlink_to(home)
    write(home / "kept", "")
    assert verdict(guards.no_delete_outside_project("~/scratch"), line) == expected
