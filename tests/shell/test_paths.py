"""What a call touches."""

import os

import pytest
from support import write

from hookport import HookportError, PathPatterns
from hookport.shell.paths import paths_of


def touched(project, tool, **arguments):
    """Each path from the project, after the first letter of its access, or `?` if unknown."""
    return sorted(
        f"{each.access[0]}?"
        if each.unknown
        else f"{each.access[0]}:{os.path.relpath(each, project)}"
        for each in paths_of(tool, arguments, str(project))
    )


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("Read", {"file_path": "a/../b"}, "r:b"),
        ("Write", {"file_path": "~/a"}, "w:../home/a"),
        ("Edit", {"file_path": "a"}, "w:a"),
        ("Edit", {"file_path": "a", "deleted": True}, "d:a"),
        ("Edit", {}, "w?"),
        ("NotebookEdit", {"notebook_path": "a.ipynb"}, "w:a.ipynb"),
        ("Grep", {"pattern": "x"}, "r:."),
        ("Glob", {"pattern": "b/*/c", "path": "a"}, "r:a/b"),
        ("Monitor", {"command": "tail -f log"}, "r:log"),
        ("Monitor", {"ws": {}}, ""),
        ("Bash", {"command": "rm x", "workdir": "a"}, "d:a/x"),
        ("WebFetch", {"url": "a"}, ""),
    ],
)
def test_tools(project, tool, arguments, expected):
    assert touched(project, tool, **arguments) == expected.split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("> a; x <b 2>>c 2>&1 >/dev/null <<<d", "r:b w:a w:c"),
        ("(cd a; ls) > b", "w:b"),
        ("git -C a status > b", "w:b"),
        ("echo a/b; npm test; git push origin a/b", ""),
        ('cat ~/a "$HOME/b" ${HOME}/c "~/d"', "r:../home/a r:../home/b r:../home/c r:~/d"),
        ("head -n 5 a{1,2}", "r:a1 r:a2"),
        ("cp a b", "r:a w:b"),
        ("cp a b c/", "r:a r:b w:c/a w:c/b"),
        ("mv -t c/ a", "d:a w:c/a"),
        ("sed -n 1p a; sed -i.bak -e s/x/y/ b; sed -i '' s/x/y/ c", "r:a w:b w:c"),
        ("perl -pi -e s/x/y/ a", "w:a"),
        ("grep -e x a; grep -A 2 x b; awk -F , 1 n=1 c", "r:a r:b r:c"),
        ("jq --arg k v .x a", "r:a"),
        ("dd if=a of=b", "r:a w:b"),
        ("curl -o a -d @b -d c@d localhost/x", "r:b w:a"),
        ("tar czf a.tgz b; tar -xf c.tgz -C d", "r:b r:c.tgz w:a.tgz w:d"),
        ("chmod +x a; chmod -x b", "w:a w:b"),
        ("git checkout -- a; git rm b; git show HEAD:.c; git checkout main", "d:b r:.c w:a"),
        ("docker run --env-file=.a image", "r:.a"),
        ("find a -name x -exec rm {} +; find b | xargs cat", "d:a r:b"),
        ("ls | xargs rm", "d?"),
        ("xargs -a a echo; time -o b ls", "r:a w:b"),
        ("patch -p 1 -i a; unzip b -d c", "r:a r:b w:. w:c"),
        ('for f in a b; do rm "$f.o"; done', "d:a.o d:b.o"),
        ("test x && cd a; rm b", "d:a/b d:b"),
        ("cd typo; rm ../b", "d:../b d:b"),
        ("cd typo && rm ../b", "d:b"),
        ("rm $X; cd $Y; cat a", "d? r?"),
        ("f='a b'; rm $f", "d?"),
        ("f=a; f=$(x); rm $f", "d?"),
        ("f=a; while x; do rm $f; f=../b; done", "d?"),
        ("f=a; for f in b; do :; done; rm $f", "d?"),
        ("sh -c \"rm '$X'\"", "d?"),
        ("$CMD", "d? r? w?"),
    ],
)
def test_shell_lines(project, line, expected):
    assert touched(project, "Bash", command=line) == expected.split()


@pytest.mark.parametrize(
    ("tests", "names"),
    [
        ("-type f -name a -delete", ("a",)),
        ("\\( -name a -o -iname b \\) -delete", ("a", "b")),
        ("-name a -name b -o -delete", ("a", "*")),
        ("-delete -name a", ("*",)),
        ("! -name a -delete", ("*",)),
        ("-not \\( -name a \\) -delete", ("*",)),
        ("-name $X -delete", ("*",)),
    ],
)
def test_the_names_that_find_deletes(tests, names):
    (deleted,) = paths_of("Bash", {"command": f"find . {tests}"}, "/p")
    assert (deleted.path, deleted.access, deleted.names) == ("/p", "delete", names)


def test_globs_are_matched_against_the_disk(project):
    for name in ("a.py", "b.py", ".c.py", "d.txt"):
        write(project / name, "")
    assert touched(project, "Bash", command="rm *.py '*.txt'") == ["d:*.txt", "d:a.py", "d:b.py"]


def test_links_are_followed_except_by_deleting_them(project, home):
    (project / "link").symlink_to(home)
    assert touched(project, "Read", file_path="link/a") == ["r:../home/a"]
    line = "rm link; rm -r link/; cat link/../b"
    assert touched(project, "Bash", command=line) == ["d:../home", "d:link", "r:../b"]


@pytest.mark.parametrize(
    ("patterns", "path", "expected"),
    [
        ([".env*"], "app/.ENV.local", True),
        ([".env*"], "/elsewhere/.env", True),
        ([".env*", "!.env.example"], ".env.example", False),
        (["secrets/**"], "secrets", True),
        (["secrets/**"], "app/secrets/a", False),
        (["./a"], "b/a", False),
        (["/etc/passwd"], "/etc/passwd", True),
        (["/etc/passwd"], "etc/passwd", True),
        (["~/.ssh/**"], "~/.ssh/id", True),
        (["~/.ssh/**"], ".ssh/id", False),
    ],
)
def test_patterns(project, patterns, path, expected):
    paths = paths_of("Read", {"file_path": path}, str(project))
    assert PathPatterns(*patterns).matching(paths, project) == (paths if expected else [])


def test_a_pattern_covers_what_its_link_points_to(project, home):
    (home / ".ssh").symlink_to(project / "keys")
    paths = paths_of("Read", {"file_path": "keys/id"}, str(project))
    assert PathPatterns("~/.ssh/**").matching(paths, project) == paths


def test_an_invalid_pattern_is_refused():
    with pytest.raises(HookportError, match="z-a"):
        PathPatterns("[z-a]")
