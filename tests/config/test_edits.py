"""Edits to a user's files keep all that they were not meant to change."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import hook

from hookport import HookportError
from hookport.config.edits import Edits, add_handler, handlers_in, locked, remove_handlers, rewrite
from hookport.config.json_file import blank_comments, comments_in, read


def add(file, command):
    edits = Edits()
    with edits.json(file, comments=True) as document:
        add_handler(document.setdefault("hooks", {}), "Stop", None, hook(command), file)
    edits.apply()


def remove(file, *commands):
    edits = Edits()
    with edits.json(file, comments=True) as document:
        remove_handlers(document["hooks"], lambda _, __, handler: handler["command"] in commands)
        if not document["hooks"]:
            del document["hooks"]
    edits.apply()


def commands_in(file):
    return [handler["command"] for handler in handlers_in(read(file, True).get("hooks"))]


def test_edits_at_once_lose_nothing(project):
    file = project / "settings.json"

    def install(command):
        with locked(project):
            add(file, command)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(install, "abcdefgh"))
    assert sorted(commands_in(file)) == list("abcdefgh")
    assert list(project.iterdir()) == [file]


def test_a_lock_that_stays_held_is_an_error(project, monkeypatch):
    monkeypatch.setattr("hookport.config.edits.WAIT_SECONDS", 0.05)
    with locked(), ThreadPoolExecutor(1) as pool, pytest.raises(HookportError, match="locked"):
        pool.submit(add, project / "settings.json", "a").result()
    assert list(project.iterdir()) == []


def test_a_file_that_changed_meanwhile_is_not_written_over(project):
    edits = Edits()
    edits.write(project / "other", "planned")
    edits.write(project / "file", "planned")
    (project / "file").write_text("theirs")
    with pytest.raises(HookportError, match="changed meanwhile"):
        edits.apply()
    assert {file.name: file.read_text() for file in project.iterdir()} == {"file": "theirs"}


@pytest.mark.parametrize(
    "text",
    [
        '// top\n{\n  /* a */ "a": 1, // one\n  "url": "http://x/*" // two\n  // end\n}\n// last',
        '{\r\n\t"a": [1, 2] // é\r\n}\r\n',
        "{\n  // nothing yet\n}\n",
        '{"a": 1, "a": 2, "b": {"c": 1, "c": 2}}',
        '{"hooks": {"Stop": [/* mine */ {"hooks": [{"command": "mine"}]} /* too */]}}',
    ],
)
def test_adding_and_removing_gives_back_the_same_bytes(project, text):
    (file := project / "settings.json").write_bytes(text.encode())
    add(file, "new")
    assert commands_in(file)[-1] == "new"
    assert comments_in(file.read_bytes().decode()) == comments_in(text)
    remove(file, "new")
    assert file.read_bytes().decode() == text


def test_comments_are_refused_where_the_host_takes_none(project):
    (file := project / "settings.json").write_text("{\n// note\n}")
    with pytest.raises(HookportError, match="line 2"), Edits().json(file):
        pass


def test_the_earlier_value_of_a_repeated_key_stays_and_stays_out_of_force(project):
    first = '"hooks": {"Stop": [{"hooks": [{"command": "first"}]}]}'
    (file := project / "settings.json").write_text(f'{{{first}, "hooks": {{}}}}')
    add(file, "new")
    assert first in file.read_text()
    assert commands_in(file) == ["new"]
    remove(file, "new")
    assert file.read_text() == f'{{{first}, "hooks": {{}}}}'


def test_an_edit_that_would_lose_a_repeated_key_is_refused(project):
    text = '{"hooks": {"Stop": [{"hooks": [{"command": "a"}], "hooks": [{"command": "b"}]}]}}'
    (file := project / "settings.json").write_text(text)
    with pytest.raises(HookportError, match=r"settings\.json: the key 'hooks' is there more"):
        remove(file, "b")
    assert file.read_text() == text
    with pytest.raises(HookportError, match="more than once"):
        rewrite('{"a": 1, "a": 2}', {})


def test_the_work_of_removal_grows_with_the_file_and_no_faster(project, monkeypatch):
    dumps, written = json.dumps, []

    def counted(value, **options):
        written.append(text := dumps(value, **options))
        return text

    def work(count):
        groups = [{"hooks": [hook(f"{number:04}")]} for number in range(count)]
        (file := project / "settings.json").write_text(dumps({"hooks": {"Stop": groups}}))
        written.clear()
        remove(file, *(f"{number:04}" for number in range(0, count, 2)))
        assert commands_in(file) == [f"{number:04}" for number in range(1, count, 2)]
        return sum(map(len, written))

    monkeypatch.setattr(json, "dumps", counted)
    assert work(400) < 5 * work(100)


VALUES = st.recursive(
    st.sampled_from([1, True, None, "//", "/*"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


@given(VALUES, VALUES, st.randoms(use_true_random=False))
def test_any_edit_gives_the_new_value_and_keeps_every_comment(old, new, random):
    text = ""
    for number, piece in enumerate(json.JSONEncoder(indent=0).iterencode(old)):
        text += piece + random.choice(["", "", f" // {number}\n", f"/* {number} */"])
    edited = rewrite(text, new)
    result = json.loads(blank_comments(edited))
    assert json.dumps(result, sort_keys=True) == json.dumps(new, sort_keys=True)
    assert sorted(comments_in(edited)) == sorted(comments_in(text))
