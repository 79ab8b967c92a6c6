"""What a call touches."""

import os

import pytest
from support import write

from hookport import HookportError, PathPatterns
from hookport.shell.paths.calls import paths_of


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
        ("Bash", {"command": "rm x", "workdir": "a"}, "d:a/x d:x"),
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
        ("cp --target c/ a; sort --out=b; sed --in --expr=p d", "r:a w:b w:c/a w:d"),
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
        ("f='a b'; rm $f.o", "d?"),
        ("IFS=,; f='a b'; rm $f", "d?"),
        ("f=a; read g; rm $f", "d:a"),
        ("f=a; read -af; rm $f", "d?"),
        ("f=a; read $g; rm $f", "d?"),
        ('for f in a/*.js; do cp "$f" "${f%.js}.ts"; done', "r:a/*.js w:a/*.ts"),
        ('for f in *.js; do rm "${f%.js}" "${f%.*}.o" "${f%s.js}.o"; done', "d? d? d?"),
        ('f=a/b.c.d; cat ${f%.*} "${f%%.*}" ${f#*.} ${f##*/}', "r:a/b r:a/b.c r:b.c.d r:c.d"),
        ("f='a b:c'; cat ${f%:*}", "r?"),
        ('f=a/b; rm "c/$(basename $f)" "$(dirname $f)/d"', "d:a/d d:c/b"),
        ("export f=$(pwd)/a; rm $f", "d:a"),
        ("f=/a; trap 'rm $f' EXIT; f=/b", "d?"),
        ("f=/a; trap 'rm $f' EXIT; read f", "d?"),
        ("trap 'rm $PWD/a' EXIT; echo PWD; cd b", "d?"),
        # A function's body is read at each call.
        ("f() { rm a; }; f; cd b && f", "d:a d:b/a"),
        ('f() { rm "$1"; }; f a; f b', "d:a d:b"),
        ('f() { shift; rm "$1"; }; f a b', "d?"),
        ('f() { rm "$2"; }; f $x b', "d?"),
        ('run() { "$@"; }; run rm a', "d:a"),
        ('x=(a "b"); for f in "${x[@]}"; do rm "$f"; done', "d:a d:b"),
        ('x=(rm a); "${x[@]}"', "d:a"),
        ('x=(a); x+=(b); rm "${x[@]}"', "d?"),
        ('x=(a); x[1]=b; rm "${x[@]}"', "d?"),
        ('x=(a); if y; then x=(b); fi; rm "${x[@]}"', "d?"),
        ('x=(a b); rm "$x"', "d?"),
        ('x=(a); y=b; mapfile -t x; rm "${x[@]}" $y', "d:b d?"),
        ('x=a; rm "${x:-b}"', "d:a"),
        ('x=; rm "${x:-b}"', "d?"),
        ('rm "$PYTHON"', "d?"),
        ("""sh -c 'f() { rm "$1"; }; f a' sh b""", "d:a"),
        ("f() { rm a; cd b; f; }; f", "d:a d? d?"),
        ("while x; do f; f() { rm a; }; done", "d?"),
        ("trap f EXIT; f() { rm a; }; f; cd b", "d:a d?"),
        ("x=a; f() { rm $x; }; trap f EXIT", "d:a"),
        ("if x; then f() { rm a; }; else f() { rm b; }; fi; f", "d:a d:b"),
        ("x=a; f() { x=b; return; x=a; }; f; rm $x", "d?"),
        ("x=a; f() { rm $x; }; x=b f", "d?"),
        ("x=a; f() { :; }; f; rm $x", "d:a"),
        # Lists of files.
        ("find a | sort | head -5 | xargs rm", "d:a"),
        (
            "grep -rl x a | xargs rm; rm $(rg -l x b); git ls-files c | xargs rm",
            "d:a d:b d:c r:a r:b",
        ),
        ('find a | while read -r f; do rm "$f"; done', "d:a"),
        ('while read -r f; do rm "$f"; done < <(find a)', "d:a"),
        ('while read -r f; do rm "$f"; done 3< <(find a)', "d?"),
        ('while read -r f; do cat b | { read g; rm "$g"; }; done < <(find a)', "d? r:b"),
        ("ls -t a/*.log | head -1 | xargs rm; ls b | xargs rm", "d:a/*.log d?"),
        ("git diff --name-only | xargs wc", "r:."),
        ("sed -f - <<< 'w a'", "d? r? w?"),
        ("awk '{ print /a|b/ }'", ""),
        ("find a | sed s/a/b/ | xargs rm", "d?"),
        ("find a | grep -o b | xargs rm", "d?"),
        ("find a | sort list | xargs rm", "d? r:list"),
        ("find a | xargs rm < list", "d? r:list"),
        ("{ echo ../b; find a; } | xargs rm", "d?"),
        ("find() { echo ../b; }; find a | xargs rm; rm $(find a)", "d? d?"),
        ("find -L a -name x -delete", "d?"),
        # Scripts for sed and awk.
        ("sed -n -e '/x/s/[/]/r e/g' -e '$r c'", "r:c"),
        ("sed -e 'a\\' -e 'w e' -e '\\|w|d'", ""),
        ("sed 's/[/]/y/gw b'", "d? r? w?"),
        ("for s in 1p 1e; do sed $s; done", "d? r? w?"),
        ("sed 's/w a/w b/; y/w/r/; /w c/d; 1i w d'", ""),
        ('sed -n "${A},${B}p"; sed "s/$A/b/"', ""),
        ('sed "w $F"', "d? r? w?"),
        ('sed "r $F"', "d? r? w?"),
        ("""awk '{ a = b++ / 2; system("x"); c = d / 2 }'""", "d? r? w?"),
        ("sed '1e rm a'", "d? r? w?"),
        ("sed 's/a/b/e'", "d? r? w?"),
        ('sed "$SCRIPT"', "d? r? w?"),
        ("""awk '{ getline x < "b" }'""", "d? r? w?"),
        ("""awk '/a/ { getline; printf("%d", $1) > "/dev/stderr" }'""", ""),
        ("""awk '$1 > 2 && /a|"b/ { print ($1 > 2), "c|d" }'""", ""),
        ("awk '{ print > $1 }'", "d? r? w?"),
        ("""awk '{ system("rm " $1) }'""", "d? r? w?"),
        # More programs.
        ("git hash-object .a; git config -f b k v; git show HEAD:c/d", "r:.a r:c/d w:b"),
        ("git log --oneline $OPTIONS .a; git log -L 1,5:.b", "r:.a r:.b"),
        ("git checkout $X -- a; git log --oneline -3 -- .b; git log -p .c", "r:.c w:a"),
        ("yq eval .a b; yq e -i .c d", "r:b w:d"),
        ("curl -O localhost/a; wget localhost/b", "w:a w:b"),
        ("prettier --write a/b; ruff format --check c/d", "r:c/d w:a/b"),
        ("kubectl logs deploy/$X; gh api repos/$X -F a=$Y -F b=@c", "r:c"),
        ("ln -s .. a; rm -r a/b", "d:a/b d? r:.. w:a"),
        ("cat a.(js|ts); cat b*(.N)", "r:a.js r:a.ts r:b*"),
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
        ("-path a -prune -o -name b -delete", ("b",)),
        ("-delete -prune -o -name b -delete", ("*", "b")),
        ("\\( -path a -prune -o -name b \\) -delete", ("a", "b")),
        ("-path 'a/b*.c' -delete", ("*.c",)),
    ],
)
def test_the_names_that_find_deletes(tests, names):
    (deleted,) = paths_of("Bash", {"command": f"find . {tests}"}, "/p")
    assert (deleted.path, deleted.access, deleted.names) == ("/p", "delete", names)


@pytest.mark.parametrize(
    ("line", "example"),
    [
        ('f=$(mktemp); rm "$f"', "/t/tmp.XXXXXXXXXX"),
        ('cd "$(mktemp -d)" && rm a', "/t/tmp.XXXXXXXXXX/a"),
        ('rm "${TMPDIR:-/tmp}/a.$$"', "/t/a.0"),
        ("rm a-$(date +%F).log", "/p/a-0.log"),
        ("rm $(date +%D)", None),
        ('TMPDIR=$X; rm "$(mktemp)"', None),
    ],
)
def test_a_path_that_lacks_only_a_number_is_unknown_but_has_an_example(line, example, monkeypatch):
    monkeypatch.setenv("TMPDIR", "/t")
    (deleted,) = paths_of("Bash", {"command": line}, "/p")
    assert deleted.unknown
    assert (deleted.example and deleted.example.path) == example


def test_an_example_does_not_rule_out_a_pattern_with_another_number():
    paths = paths_of("Bash", {"command": "cat key$RANDOM"}, "/p")
    assert PathPatterns("key1").maybe_matching(paths, "/p") == paths
    assert PathPatterns(".env").maybe_matching(paths, "/p") == []


def test_the_top_of_the_repository_is_known(project):
    (project / ".git").mkdir(exist_ok=True)
    line = 'cd a/b; cd "$(git rev-parse --show-toplevel)" && cat c'
    assert touched(project, "Bash", command=line) == ["r:c"]


def test_a_variable_is_split_as_in_bash_and_kept_whole_as_in_zsh(project):
    assert touched(project, "Bash", command="f='a b'; rm $f") == ["d:a", "d:a b", "d:b"]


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
