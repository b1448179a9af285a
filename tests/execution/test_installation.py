"""Runs that cannot count on compiled kernels."""

import shutil

from tests.conftest import ROOT, posix_only
from tests.execution.lab import FITS, slow

QUICK_TO_COMPILE = {"completion": "mean"}


@posix_only
@slow
def test_it_runs_from_a_read_only_install_with_nowhere_to_keep_compiled_code(lab, tmp_path):
    package, scratch, blocked = tmp_path / "site/recoexp", tmp_path / "scratch", tmp_path / "file"
    shutil.copytree(ROOT / "recoexp", package, ignore=shutil.ignore_patterns("__pycache__"))
    files = set(package.rglob("*"))
    for path in (package, *files):
        path.chmod(0o555)
    scratch.mkdir()
    blocked.touch()  # nobody can make a folder in a file, where root ignores permissions
    lab.env |= dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked / "x"))
    lab.env |= {"PYTHONPATH": str(package.parent), "PYTHONDONTWRITEBYTECODE": "1"}
    lab.env |= {"TMPDIR": str(scratch)}
    lab.configure(**QUICK_TO_COMPILE)
    lab.compute("--jobs", "1")
    assert sum("result" in record for record in lab.records()) == FITS
    assert set(package.rglob("*")) == files
    assert not list(scratch.iterdir())


@slow
def test_processes_that_fill_a_cold_compile_cache_at_once_leave_it_sound(lab, tmp_path):
    lab.env["NUMBA_CACHE_DIR"] = str(tmp_path / "cache")
    lab.configure(**QUICK_TO_COMPILE)
    lab.allow(0)
    run = lab.start("--shard", "1/1", "--jobs", "3")
    lab.worker_of_call(3, run)
    lab.allow(None)  # all three now go on to bias
    lab.finish(run)
    cold, compiled = lab.tables(), set((tmp_path / "cache").rglob("*.nbc"))
    shutil.rmtree(lab.out)
    lab.compute("--jobs", "1")
    assert compiled and compiled == set((tmp_path / "cache").rglob("*.nbc"))
    assert lab.tables() == cold
