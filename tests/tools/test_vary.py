"""The spellings that `diff --vary` derives."""

import subprocess

import pytest

from hookport.tools.vary import line_spellings, path_spellings, shorter_lines


def texts(spellings):
    return {text for _, text in spellings}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("rm -rf build", ["rm -r -f build", "rm -fr build", "rm -Rf build", "rm build -rf"]),
        ("rm -r -f build", ["rm -rf build", "rm --recursive -f build", "rm -r -f ./build"]),
        ("rm --force a", ["rm -f a", "/usr/bin/rm --force a", "sudo rm --force a"]),
        ("rm ~/a", ["rm $HOME/a", "rm ~/a/", "cd src && rm ~/a", "echo start\nrm ~/a"]),
        ("git push -f", ["git -C . push -f", "git push -uf", "bash -c 'git push -f'"]),
        ("git push --force", ["git push --force-with-lease", "echo 'git push --force'"]),
        ("git push origin main", ["git push -f origin main", "git push origin +main"]),
        ("echo 'é é' && tar -xf a", ["echo 'é é' && tar -x -f a", "echo 'é é' && env tar -xf a"]),
        ("echo x > .env", ["echo x > src/../.env", "echo x > /p/.env", "echo x > .env.example"]),
        ("sudo rm -r a", ["sudo rm --recursive a", "sudo /usr/bin/rm -r a"]),
        ("git -C x push -f", ["git -C x push --force"]),
        ("sh -c 'rm -rf a'", ["sh -c 'rm -r -f a'"]),
        ("psql --host=prod", ["psql --host prod"]),
    ],
)
def test_a_line_is_respelled(line, expected):
    assert set(expected) - texts(line_spellings(line, "/p")) == set()


def test_a_flag_stays_with_its_value():
    moved = {
        text for change, text in line_spellings("git commit -m x -n", "/") if "moved" in change
    }
    assert moved - {"git commit -m x -n"} == {"git commit -n -m x"}


def test_a_path_is_respelled():
    expected = {"/p/./.env", "/p/src/../.env", "/p//.env", ".env", "/p/.env.local", "/p/.ENV"}
    assert expected - texts(path_spellings("/p/.env", "/p")) == set()


@pytest.mark.parametrize(
    "line", ["cat <<E > a.txt\n{x} 'y\nE", "ls a # it's", "a | b -xy &", "X=1 c \"$(d 'e f')\""]
)
def test_every_spelling_is_valid_shell(line):
    # With -n, bash reads the commands and runs none.
    script = "\n\n".join(sorted(texts(line_spellings(line, "/a b"))))
    checked = subprocess.run(["bash", "-n"], input=script, text=True, capture_output=True)
    assert (checked.returncode, checked.stderr) == (0, "")


def test_a_line_that_cannot_be_read_is_still_changed_as_a_whole():
    assert texts(line_spellings("(", "/")) >= {"bash -c '('"}
    assert list(shorter_lines("(")) == []


def test_shorter_lines_keep_each_commands_name():
    assert list(shorter_lines("ls && git push -f")) == ["ls", "git push -f", "ls && git push"]
    assert list(shorter_lines("rm -r a")) == ["rm a"]
