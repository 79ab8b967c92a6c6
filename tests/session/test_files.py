"""The atomic write, and the lock."""

import os

import pytest

from hookport.errors import LimitError
from hookport.session.files import Lock, write_atomically


def test_a_write_keeps_the_permissions_and_the_link(tmp_path):
    write_atomically(tmp_path / "real/file", b"old", mode=0o750)
    (tmp_path / "link").symlink_to("real/file")
    write_atomically(tmp_path / "link", b"new", mode=0o644)
    assert (tmp_path / "real/file").read_bytes() == b"new"
    assert (tmp_path / "real/file").stat().st_mode & 0o777 == 0o750


def test_private_data_is_closed_to_others(tmp_path):
    write_atomically(tmp_path / "a/b/file", b"", private=True)
    modes = [(tmp_path / name).stat().st_mode & 0o777 for name in ("a", "a/b", "a/b/file")]
    assert modes == [0o700, 0o700, 0o600]


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "own/folder").mkdir(parents=True)
    with pytest.raises(IsADirectoryError):
        write_atomically(tmp_path / "own/folder", b"new")
    assert os.listdir(tmp_path / "own") == ["folder"]


@pytest.mark.parametrize("name", ["", "file"])
def test_a_lock_lets_one_in_at_a_time(name, tmp_path):
    with Lock(tmp_path / name, 1), pytest.raises(LimitError, match=r"stayed locked for 0\.01 s"):
        Lock(tmp_path / name, 0.01).acquire()
    with Lock(tmp_path / name, 0.01):
        pass
