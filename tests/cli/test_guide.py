import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml

from recoexp import __version__
from recoexp.config import Document
from recoexp.methods.registry import NAMES
from recoexp.studies.kinds import kind_named
from tests.conftest import ROOT
from tests.planted import FIRST_DAY, planted_clicks, planted_matrix, thinned


def test_init_writes_a_config_that_is_ready_to_run_and_never_overwrites(tmp_path, recoexp):
    recoexp("init")
    assert "0 done" in recoexp("run", "sweep.yaml", "--dry-run").stdout
    (tmp_path / "sweep.yaml").write_text("mine")
    assert "exists already" in recoexp("init", status=2).stderr
    assert (tmp_path / "sweep.yaml").read_text() == "mine"


def test_methods_lists_every_method_with_its_defaults(recoexp):
    lines = {
        line.split()[0]: line for line in recoexp("methods").stdout.splitlines() if line.strip()
    }
    assert set(NAMES) <= set(lines)
    assert "reg_user: auto, reg_item: auto" in lines["bias"]
    assert "pearson, cosine" in recoexp("methods", "knn").stdout
    assert 'Did you mean "knn"?' in recoexp("methods", "kkn", status=2).stderr


def test_methods_shows_the_parameters_of_another_librarys_model(recoexp):
    rows = [line.split() for line in recoexp("methods", "surprise:SVD").stdout.splitlines()]
    assert ["n_factors", "100"] in rows
    assert not any("random_state" in row for row in rows)


CONFIGS = sorted([*ROOT.glob("configs/*.yaml"), *ROOT.glob("configs/published/*.yaml")])


def test_the_command_line_loads_no_numeric_library_until_it_has_work():
    code = "import sys, recoexp.cli; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("path", CONFIGS, ids=lambda p: p.name)
def test_every_shipped_config_is_valid(path):
    document = Document(path)
    config = document.parse(kind_named(document.get("study", "sweep")).Config)
    document.raise_problems()
    assert list(config.problems()) == []


@pytest.mark.parametrize("kind", ["ratings", "clicks", "plays"])
def test_init_fits_a_config_to_the_data_that_then_runs_from_any_folder(tmp_path, recoexp, kind):
    log = planted_clicks()
    if kind != "clicks":
        log.insert(2, kind, 1 + log.index % 5)
        log = log.drop(columns="timestamp")
    name = "my #1 'data' é $x.csv"
    log.sample(200, random_state=0).to_csv(tmp_path / name, index=False)
    assert "recoexp init --data" in recoexp("run", name, status=2).stderr
    recoexp("init", "configs/mine.yaml", "--data", name)
    shown = recoexp("run", "configs/mine.yaml").stdout
    assert ("MAE" if kind == "ratings" else "nDCG@10") in shown
    assert "at the data's own size" in shown


@pytest.mark.parametrize(("rows", "cause"), [(50, "halving them needs 200"), (300, "no user of")])
def test_init_says_what_is_too_small_and_writes_nothing(tmp_path, recoexp, rows, cause):
    (tmp_path / "r.csv").write_text("".join(f"u{i},i{i % 9}\n" for i in range(rows)))
    message = recoexp("init", "--data", "r.csv", status=2).stderr
    assert "too small" in message and cause in message
    assert not (tmp_path / "sweep.yaml").exists()


def test_init_takes_the_keys_that_a_file_needs_from_a_config(tmp_path, recoexp):
    (tmp_path / "data").mkdir()
    matrix = thinned(planted_matrix(60, 40), 0.5)
    np.savetxt(tmp_path / "data" / "r.csv", np.nan_to_num(matrix, nan=99), "%g", ",")
    assert "give that to --data" in recoexp("init", "--data", "data/r.csv", status=2).stderr
    keys = "layout: wide, header: false, missing: [99], columns: {user: false}"
    (tmp_path / "data" / "d.yaml").write_text(f"datasets: [{{path: r.csv, {keys}}}]")
    recoexp("init", "--data", "data/d.yaml")
    described = json.loads(recoexp("describe", "sweep.yaml", "--json").stdout)
    assert described[0]["ratings"] == np.count_nonzero(~np.isnan(matrix))


def test_the_version_is_the_installed_one(recoexp, fresh_processes):
    assert recoexp("--version").stdout == f"recoexp {__version__}\n"


def test_the_starter_for_a_log_is_tuned_goes_by_time_and_says_what_it_left_out(tmp_path, recoexp):
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.integers(12_000, size=(40_000, 2)), columns=["user", "item"])
    log.assign(timestamp=FIRST_DAY + log.index).to_csv(tmp_path / "log.csv", index=False)
    assert "Left out: ease" in recoexp("init", "--data", "log.csv").stderr
    text = (tmp_path / "sweep.yaml").read_text()
    assert "# Left out: ease, which would add about" in text
    config = yaml.safe_load(text)
    assert (config["sprinkle"], config["holdout"]["windows"]) == ("recent", 5)
    assert config["grid"]["around"] == {"n": "1x", "m": "1x", "density": "1x"}
    tuned = [entry for entry in config["methods"] if "tune" in entry]
    assert len(tuned) >= 2 and all(entry["trend"] == "auto" for entry in tuned)

    def seconds(*options):
        shown = recoexp("run", "sweep.yaml", "--dry-run", *options).stdout
        count, unit = re.search(r"That takes about (\d+) (seconds|minutes)", shown).groups()
        return int(count) * (60 if unit == "minutes" else 1)

    assert seconds("--jobs", "16") < seconds("--jobs", "2") <= 180
