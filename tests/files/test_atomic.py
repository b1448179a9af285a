import errno
import os
import subprocess
import sys

import pytest

from recoexp.errors import ResultsError
from recoexp.files import publish_once, replace
from recoexp.files.atomic import new_file


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


def test_a_reader_keeps_the_whole_old_file_while_it_is_replaced(tmp_path):
    path = tmp_path / "a.csv"
    replace(path, b"old")
    with path.open("rb") as reader:
        replace(path, b"new")
        assert (reader.read(), path.read_bytes()) == (b"old", b"new")


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    replace(tmp_path / "a.csv", b"old")
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(ResultsError, match=r"a\.csv: cannot write: No space left"):
        replace(tmp_path / "a.csv", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("hard_links", [True, False])
def test_the_first_to_publish_wins(tmp_path, monkeypatch, hard_links):
    if not hard_links:
        monkeypatch.setattr(os, "link", failing(errno.EPERM))
    for content in (b"first", b"second"):
        publish_once(tmp_path / "aest.npz", content)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]


def test_the_next_write_removes_what_a_killed_writer_left_and_not_what_a_living_one_has(tmp_path):
    killed = (
        "import os, pathlib, recoexp.files.atomic as atomic\n"
        "with atomic.new_file(pathlib.Path('lost.csv')): os._exit(9)"
    )
    with new_file(tmp_path / "slow.csv"):
        subprocess.run([sys.executable, "-c", killed], cwd=tmp_path)
        assert len(list(tmp_path.iterdir())) == 2
        replace(tmp_path / "next.csv", b"")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["next.csv", "slow.csv"]
