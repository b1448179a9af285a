"""A stored fit of the user's method is reused only while the files that it read are unchanged."""

import os
import py_compile
import shutil
import sqlite3
import sys
from contextlib import closing

import pandas as pd
import pytest

import recoexp
from recoexp.files import STORE
from recoexp.runner.executors import choose_executor
from recoexp.runner.running import Run, Shard
from tests.conftest import posix_only, run_recoexp
from tests.planted import write_config

PLUG_IN = """\
import functools, sys, tempfile, warnings
from pathlib import Path
import numpy as np
from recoexp.methods import Method

HERE = Path(__file__).parent
AT_IMPORT = float((HERE / "at_import.txt").read_text())

@functools.cache
def cached():
    return float((HERE / "../cached.txt").read_text())

class Sum(Method):
    def fit(self, train, rng):
        sys.path.insert(0, str(HERE / "lib"))
        import helper, lab.linked.deep
        warnings.warn("Python reads this line from the file, to show it.")
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "copy").write_text((HERE / "in_fit.txt").read_text())
            in_fit = float(Path(scratch, "copy").read_text())
        level = AT_IMPORT + in_fit + cached() + helper.LEVEL + lab.linked.deep.LEVEL
        return lambda pairs: np.full(len(pairs), level)

class Later(Sum):
    pass
"""
FILES = {
    "study/at_import.txt": "0.5",
    "study/in_fit.txt": "0.5",
    "cached.txt": "0.5",
    "study/lib/helper.py": "LEVEL = 0.5",
    "elsewhere/deep.py": "LEVEL = 0.5",
}
COMPARE = {"study": "compare", "holdout": {"repeats": 1}, "save": "predictions"}


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = tmp_path / "project"
    for name, text in (FILES | {"study/own.py": PLUG_IN, "study/lib/lab/__init__.py": ""}).items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    (project / "study/lib/lab/linked").symlink_to("../../../elsewhere")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return project


def edit(path):
    """It keeps the file's size and time, as a quick edit can."""
    before = path.stat()
    path.write_text(path.read_text().replace("0.5", "0.7"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def to_do(project):
    run = Run.open(project / "study/study.yaml", project / "out")
    return sorted(fit.where["method"] for task in run.to_do for fit in task.fits)


def levels(results):
    return set(results.tables["predictions"]["prediction"].astype(float).round(4))


@posix_only
def test_a_change_to_any_file_that_was_read_refits_and_a_copied_project_does_not(project):
    methods = ["own.py:Sum", "own.py:Later"]  # one of them finds all that it needs in memory
    config = write_config(project / "study", methods=methods, **COMPARE)
    py_compile.compile(project / "study/lib/helper.py")
    assert levels(recoexp.run(config, out=project / "out", jobs=1)) == {2.5}
    assert to_do(project) == []
    for path in (project / "out" / STORE).glob("*.json*"):
        assert project.parent.name not in path.read_text()
    lists = "".join(path.read_text() for path in (project / "out" / STORE).glob("read-*"))
    assert "helper.py" in lists and "own.py" not in lists

    for name in FILES:
        copy = shutil.copytree(project, project.with_name(name.replace("/", "-")), symlinks=True)
        assert to_do(copy) == []
        edit(copy / name)
        assert to_do(copy) == ["Later", "Sum"], name

    for name in FILES:
        edit(project / name)
    assert levels(recoexp.run(config, out=project / "out", jobs=1)) == {3.5}
    assert to_do(project) == []
    shutil.rmtree(project / "study")
    (project / "out/predictions.csv").unlink()
    run_recoexp("report", "out", cwd=project)
    assert levels(recoexp.load(project / "out")) == {3.5}


@posix_only
def test_shards_that_saw_different_files_are_never_merged(project):
    keys = COMPARE | {"holdout": {"repeats": 2}}
    config = write_config(project / "study", methods=["own.py:Sum"], **keys)
    first, second = (Run.open(config, project / "out", Shard(number, 2)) for number in (1, 2))
    assert first.compute_shard(choose_executor(1, None))
    edit(project / "study/in_fit.txt")
    assert second.compute_shard(choose_executor(1, None))
    said = run_recoexp("report", "out", cwd=project, status=2).stderr
    assert "different versions of in_fit.txt" in said
    assert to_do(project) == ["Sum", "Sum"]


PACKAGE = """\
from recoexp.methods.als import ALS

class Shifted(ALS):
    def fit(self, train, rng):
        return super().fit(train.with_values(train.values - 0.5), rng)
"""


def test_an_installed_package_that_fills_aest_is_run_as_it_is_on_disk(tmp_path, monkeypatch):
    module = tmp_path / "site-packages" / "installed_lab.py"
    module.parent.mkdir()
    module.write_text(PACKAGE)
    monkeypatch.syspath_prepend(module.parent)
    keys = {"completion": "installed_lab:Shifted", "holdout": {"repeats": 1}}
    config = write_config(tmp_path, methods=["mean"], **keys)

    def compute():
        run = Run.open(config, tmp_path / "out")
        return run.compute_and_publish(choose_executor(1, None), write=False).tables["fits"]

    before = compute()
    assert Run.open(config, tmp_path / "out").to_do == []
    edit(module)
    assert not compute().equals(before)


def test_a_fit_fails_if_its_worker_has_another_copy_of_a_file(tmp_path, monkeypatch):
    for name in ("here", "node"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "copied_lab.py").write_text(PACKAGE)
    edit(tmp_path / "node/copied_lab.py")
    monkeypatch.syspath_prepend(tmp_path / "here")
    run = Run.open(
        write_config(tmp_path, methods=["copied_lab:Shifted"], **COMPARE), tmp_path / "out"
    )
    sys.path[0] = str(tmp_path / "node")  # for the workers
    results = run.compute_and_publish(choose_executor(1, None), write=False)
    assert "its worker has another copy" in results.tables["failures"]["error"][0]


READERS = {
    "parquet": "pd.read_parquet(HERE / 'level.parquet')['level'][0]",
    "parts": "pd.read_parquet(path=HERE / 'parts')['level'][0]",
    "sqlite": "sqlite3.connect(f'file:{HERE}/level.db?mode=ro', uri=True)"
    ".execute('select level from t').fetchone()[0]",
    "line": "float(linecache.getline(str(HERE / 'level.txt'), 1))",
}


def write_level(folder, level):
    pytest.importorskip("pyarrow")
    table = pd.DataFrame({"level": [level]})
    (folder / "parts").mkdir(exist_ok=True)
    table.to_parquet(folder / "level.parquet")
    table.to_parquet(folder / "parts/0.parquet")
    with closing(sqlite3.connect(folder / "level.db")) as database:
        table.to_sql("t", database, if_exists="replace")
    (folder / "level.txt").write_text(f"{level}\n")


@posix_only
@pytest.mark.parametrize("reader", READERS)
def test_a_file_that_is_read_without_an_open_of_the_methods_own_is_tracked(tmp_path, reader):
    (tmp_path / "level.py").write_text(
        "import linecache, sqlite3, pathlib, numpy as np, pandas as pd, recoexp.methods\n"
        "HERE = pathlib.Path(__file__).parent\n"
        "class Level(recoexp.methods.Method):\n"
        "    def fit(self, train, rng):\n"
        f"        level = {READERS[reader]}\n"
        "        return lambda pairs: np.full(len(pairs), level)\n"
    )
    config = write_config(tmp_path, methods=["level.py:Level"], **COMPARE)
    for level in (2.0, 3.0):
        write_level(tmp_path, level)
        assert levels(recoexp.run(config, out=tmp_path / "out", jobs=1)) == {level}
