"""A damaged cache costs time, and changes no result."""

import shutil

import pytest

from recoexp.files import STORE
from recoexp.runner.publishing import republish
from tests.conftest import ROOT
from tests.execution.lab import slow
from tests.planted import write_config


def unknown_compression(content):
    place = content.rindex(b"PK\x01\x02") + 10
    return content[:place] + b"\x63" + content[place + 1 :]


def no_members(content):
    place = content.rindex(b"PK\x05\x06") + 12  # the size of the list of members
    return content[:place] + bytes(4) + content[place + 4 :]


def another_name(content):
    return content.replace(b".png", b".pnh")


@pytest.mark.parametrize("damage", [unknown_compression, no_members, another_name])
def test_damaged_figures_in_the_cache_are_made_again(tmp_path, damage):
    shutil.copytree(ROOT / "tests/formats/2/compare" / STORE, tmp_path / STORE)
    republish(tmp_path, cores=1)
    page = (tmp_path / "report.html").read_bytes()
    cached = {path: path.read_bytes() for path in (tmp_path / STORE / "cache").iterdir()}
    assert cached
    for path, content in cached.items():
        path.write_bytes(damage(content))
    republish(tmp_path, cores=1)
    assert (tmp_path / "report.html").read_bytes() == page
    assert {path: path.read_bytes() for path in cached} == cached


@slow
def test_damaged_kernels_are_compiled_again_and_then_cached(tmp_path, recoexp):
    write_config(tmp_path, study="compare", methods=["bias"], holdout={"repeats": 2})
    kernels = tmp_path / "kernels"

    def scores(out):
        recoexp("run", "study.yaml", "--out", out, env={"NUMBA_CACHE_DIR": str(kernels)})
        return (tmp_path / out / "fits.csv").read_bytes()

    def times_of_change():
        return {path: path.stat().st_mtime_ns for path in kernels.rglob("*.nb?")}

    expected = scores("first")
    for path in kernels.rglob("*.nbi"):
        path.write_bytes(path.read_bytes()[:40])
    assert scores("cut-short") == expected
    for path in kernels.rglob("*.nbc"):  # numba would read this, and run what is left of the code
        content = path.read_bytes()
        path.write_bytes(content[:300] + bytes(500) + content[800:])
    assert scores("zeroed") == expected
    mended = times_of_change()
    assert mended
    assert scores("cached") == expected
    assert times_of_change() == mended
