import re
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import recoexp
from recoexp.methods import Method
from recoexp.reporting.frames import from_csv
from tests.conftest import ROOT, run_recoexp

COMPARE = {"study": "compare", "methods": ["mean", "bias"], "holdout": {"repeats": 3}}
SWEEP = {
    "completion": {"params": {"sweeps": 10}},
    "grid": {"n": [20, 40], "m": [25], "density": [0.3, 0.6]},
    "holdout": {"repeats": 3},
    "methods": ["bias", {"name": "als", "tune": {"rank": [1, 3]}}],
}
FILE = {"datasets": [{"path": "ratings.csv"}]}


def without_times(tables):
    return {name: table for name, table in tables.items() if not name.startswith("timings")}


def assert_same_tables(found, expected):
    found, expected = without_times(found), without_times(expected)
    assert found.keys() == expected.keys()
    for name, table in expected.items():
        pd.testing.assert_frame_equal(found[name], table, check_exact=True)


def test_a_frame_a_file_and_the_command_give_the_same_tables(frame, tmp_path):
    Path("study.yaml").write_text(yaml.safe_dump(SWEEP | FILE))
    printed = run_recoexp("run", "study.yaml", cwd=tmp_path).stdout
    written = {p.stem: from_csv(p.read_bytes()) for p in Path("results/study").glob("*.csv")}
    assert {"fits", "summary", "pairs", "tuning", "fidelity"} <= written.keys()

    shuffled = frame.sample(frac=1, random_state=0)
    from_frame = recoexp.run(SWEEP | {"datasets": [{"name": "ratings", "frame": shuffled}]})
    loaded = recoexp.load("results/study")
    for results in (from_frame, recoexp.run(SWEEP | FILE), loaded):
        assert_same_tables(results.tables, written)
    assert loaded.findings and all(finding in printed for finding in loaded.findings)


def test_a_dict_writes_nothing_unless_it_has_out(frame, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    before = set(tmp_path.rglob("*"))
    results = recoexp.run(COMPARE | {"datasets": [frame]})
    assert results.folder is None and set(tmp_path.rglob("*")) == before

    kept = recoexp.run(COMPARE | {"datasets": [frame]}, out="kept")
    assert_same_tables(kept.tables, results.tables)
    assert "run from Python" in Path("kept/report.html").read_text("utf-8")
    assert list(Path("kept/figures").glob("*.png"))


def test_a_file_is_run_into_the_folder_that_the_command_uses(frame, tmp_path):
    Path("study.yaml").write_text(yaml.safe_dump(COMPARE | FILE))
    assert recoexp.run("study.yaml").folder == Path("results/study")
    assert "6 done, 0 to do" in run_recoexp("run", "study.yaml", "--dry-run", cwd=tmp_path).stdout


def test_a_dict_may_hold_numpy_values_ranges_and_paths(frame):
    plain = recoexp.run(SWEEP | FILE)
    grid = {"n": range(20, 41, 20), "m": np.int64(25), "density": np.array([0.3, 0.6])}
    config = SWEEP | {"grid": grid, "datasets": ({"path": Path("ratings.csv")},)}
    assert_same_tables(recoexp.run(config).tables, plain.tables)


def test_an_error_has_the_commands_message(frame, tmp_path):
    config = COMPARE | FILE | {"methods": [{"name": "als", "params": {"rnak": 2}}], "seed": -1}
    Path("study.yaml").write_text(yaml.safe_dump(config))
    said = run_recoexp("run", "study.yaml", cwd=tmp_path, status=2).stderr
    with pytest.raises(recoexp.ConfigError) as from_file:
        recoexp.run("study.yaml")
    with pytest.raises(recoexp.ConfigError) as from_dict:
        recoexp.run(config)
    assert str(from_file.value) == said.strip()
    without_lines = re.sub(r"study.yaml:\d+: ", "", said).splitlines()
    assert sorted(str(from_dict.value).splitlines()) == sorted(without_lines)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"config": 3}, recoexp.ConfigError, "path or a dict"),
        ({"config": "absent.yaml"}, recoexp.ConfigError, "cannot read the config"),
        ({"config": COMPARE | FILE, "out": 3}, recoexp.ConfigError, "out takes a path"),
        ({"config": COMPARE | FILE, "jobs": 0}, recoexp.ConfigError, "jobs takes"),
        ({"config": COMPARE | FILE, "out": "ratings.csv"}, recoexp.ResultsError, "is a file"),
        ({"config": COMPARE | FILE, "cluster": "absent.yaml"}, recoexp.ConfigError, "absent.yaml"),
    ],
)
def test_a_wrong_argument_is_one_of_our_errors(frame, arguments, error, message):
    with pytest.raises(error, match=message):
        recoexp.run(**arguments)


class Exits(Method):
    def fit(self, train, rng):
        raise SystemExit("<no & no>")


def test_failed_fits_are_a_caution_and_an_error_only_if_all_fail(frame, caplog):
    results = recoexp.run(COMPARE | FILE | {"methods": ["bias", Exits]})
    assert results.cautions[0].startswith("Partial results: of 6 fits, 3 failed")
    assert "Partial results" in caplog.text and "Partial results" in repr(results)
    assert set(results.tables["failures"]["method"]) == {"Exits"}
    with pytest.raises(recoexp.FitError, match=r"Every fit failed.*no & no"):
        recoexp.run(COMPARE | FILE | {"methods": [Exits]})


def test_a_notebook_sees_the_findings_with_users_text_as_text(frame):
    results = recoexp.run(COMPARE | {"datasets": [{"name": "<b>$1", "frame": frame}]})
    html = results._repr_html_()
    assert "bias is best" in html and "&lt;b&gt;$1" in html and "<b>" not in html
    assert all(finding in repr(results) for finding in results.findings)


def test_load_opens_a_folder_of_csvs_and_changes_nothing(tmp_path):
    copy = shutil.copytree(ROOT / "tests/formats/1/compare", tmp_path / "copy")
    shutil.rmtree(copy / ".recoexp")
    before = {path: path.read_bytes() for path in copy.iterdir()}
    results = recoexp.load(copy)
    assert results.findings and {path.stem for path in copy.glob("*.csv")} <= results.tables.keys()
    assert {path: path.read_bytes() for path in copy.iterdir()} == before


def test_load_says_when_results_are_stale_or_absent(tmp_path):
    copy = shutil.copytree(ROOT / "tests/formats/1/compare", tmp_path / "copy")
    (copy / "STALE.txt").touch()
    assert recoexp.load(copy).cautions[0].startswith("Stale results")
    (copy / "manifest.json").unlink()
    with pytest.raises(recoexp.ResultsError, match="recoexp report"):
        recoexp.load(copy)
    with pytest.raises(recoexp.ResultsError, match="no results"):
        recoexp.load(tmp_path / "absent")


def test_the_manifest_has_the_version_of_a_library_whose_model_ran(frame):
    results = recoexp.run(COMPARE | FILE | {"methods": ["surprise:BaselineOnly"]})
    assert results.manifest["versions"]["scikit-surprise"] == version("scikit-surprise")


def test_a_run_in_which_every_fit_fails_leaves_the_earlier_tables(frame):
    before = recoexp.run(COMPARE | FILE, out="out").tables
    with pytest.raises(recoexp.FitError):
        recoexp.run(COMPARE | FILE | {"methods": [Exits]}, out="out")
    kept = recoexp.load("out")
    assert_same_tables(kept.tables, before)
    assert kept.cautions[0].startswith("Stale results")
