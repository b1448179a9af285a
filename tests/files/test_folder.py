import os
import shutil

import pytest

from recoexp.errors import ResultsError
from recoexp.files import STORE, OutputFolder, checksum


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and STORE not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_only_our_own_earlier_outputs_are_removed(tmp_path):
    OutputFolder(tmp_path).publish({"a.csv": b"1", "figures/old.png": b"1"})
    (tmp_path / "figures/mine.png").write_bytes(b"mine")
    OutputFolder(tmp_path).remove(["figures/old.png", "figures/mine.png"])
    assert contents(tmp_path) == {"a.csv": b"1", "figures/mine.png": b"mine"}


def test_a_file_of_the_users_with_an_outputs_name_stops_all_writing(tmp_path):
    (tmp_path / "b.csv").write_bytes(b"mine")
    with pytest.raises(ResultsError, match=r"b\.csv: recoexp did not write this"):
        OutputFolder(tmp_path).publish({"a.csv": b"1", "b.csv": b"1"})
    assert contents(tmp_path) == {"b.csv": b"mine"}


def test_a_link_of_the_users_is_kept_even_if_it_leads_nowhere(tmp_path):
    (tmp_path / "a.csv").symlink_to("unmounted/a.csv")
    with pytest.raises(ResultsError, match="did not write this"):
        OutputFolder(tmp_path).publish({"a.csv": b"1"})
    assert (tmp_path / "a.csv").is_symlink()


@pytest.mark.parametrize("later", [{"a.csv": b"2"}, {}])
def test_an_output_that_the_user_edited_is_set_aside_and_never_lost(tmp_path, later):
    (tmp_path / "a.edited-1.csv").write_bytes(b"earlier")
    OutputFolder(tmp_path).publish({"a.csv": b"1"})
    (tmp_path / "a.csv").write_bytes(b"edited")
    OutputFolder(tmp_path).publish(later)
    OutputFolder(tmp_path).remove({"a.csv"} - later.keys())
    assert contents(tmp_path) == later | {"a.edited-1.csv": b"earlier", "a.edited-2.csv": b"edited"}


def test_a_copy_without_its_ledgers_is_known_by_the_checksums_of_its_manifest(tmp_path):
    OutputFolder(tmp_path).publish({"a.csv": b"1"})
    shutil.rmtree(tmp_path / STORE)
    OutputFolder(tmp_path, {"a.csv": checksum(b"1")}).publish({"a.csv": b"2"})
    assert contents(tmp_path) == {"a.csv": b"2"}


def test_a_manifest_cannot_claim_files_outside_its_folder(tmp_path):
    (tmp_path / "thesis.tex").write_bytes(b"mine")
    claimed = dict.fromkeys(("../thesis.tex", str(tmp_path / "thesis.tex")), checksum(b"mine"))
    (tmp_path / "out").mkdir()
    OutputFolder(tmp_path / "out", claimed).remove(claimed)
    assert contents(tmp_path) == {"thesis.tex": b"mine"}


@pytest.mark.skipif(os.name == "nt", reason="these are no names of files there")
@pytest.mark.parametrize("name", ["\\Users\\x\\f", "C:f", "C:/f", "..\\f", "a\\..\\..\\f"])
def test_a_name_that_would_leave_the_folder_on_windows_counts_nowhere(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"mine")
    assert OutputFolder(tmp_path, {name: checksum(b"mine")}).names() == set()
