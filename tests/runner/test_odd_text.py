"""IDs and file names that are awkward to write."""

import csv
import json

import pandas as pd
import pytest

from recoexp import ConfigError, load, run
from tests.conftest import linux_only
from tests.planted import write_config

NOT_UTF_8 = "caf\udce9"  # how Python holds the Latin-1 bytes of "café"
COMPARISON = {"study": "compare", "holdout": {"repeats": 2}}
FAILING = """\
from recoexp.methods import Method

class Failing(Method):
    def fit(self, train, rng):
        raise ValueError("cannot open caf\\udce9")
"""


def rows_in(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_a_carriage_return_stays_in_its_cell_in_every_csv(tmp_path, recoexp):
    rows = [
        (f"u\r{user}", f"i\r{item}", 1 + user * item % 5, f"g\r{user % 2}")
        for user in range(12)
        for item in range(9)
    ]
    ratings = pd.DataFrame(rows, columns=["user", "item", "rating", "group"])
    ratings.to_csv(tmp_path / "ratings.csv", index=False, quoting=csv.QUOTE_ALL)
    saved = ["predictions", "recommendations", "per_user"]
    keys = {"metrics": ["mae", "ndcg@2"], "strata": "group", "save": saved}
    datasets = [{"path": "ratings.csv", "covariates": ["group"]}]
    out = tmp_path / "out"
    run(write_config(tmp_path, datasets=datasets, **COMPARISON | keys), out=out)
    recoexp("describe", "study.yaml", "--by", "group", "--out", "out")
    recoexp("export", "study.yaml", "--to", "out/long.csv")
    recoexp("export", "study.yaml", "--to", "out/wide.csv", "--wide")
    for path in out.glob("*.csv"):
        assert len(set(map(len, rows_in(path)))) == 1, path.name
    for name in ("ratings-users", "long", "wide"):
        assert {row[0] for row in rows_in(out / f"{name}.csv")[1:]} == set(ratings["user"])
    tables = load(out).tables
    for name in saved:
        assert set(tables[name]["user"]) <= set(ratings["user"])
    assert tables["recommendations"]["score"].dtype == float


@linux_only
@pytest.mark.parametrize("odd", ["data", "config", "folder"])
def test_a_study_runs_with_a_file_name_that_is_not_utf_8(tmp_path, recoexp, odd):
    names = {"data": "ratings", "config": "study", "folder": "work"} | {odd: NOT_UTF_8}
    folder = tmp_path / names["folder"]
    folder.mkdir()
    data = f"{names['data']}.csv"
    config = write_config(
        folder, f"{names['config']}.yaml", datasets=[{"path": data}], **COMPARISON
    )
    (folder / "ratings.csv").rename(folder / data)
    recoexp("run", config, "--out", folder / NOT_UTF_8)
    manifest = json.loads((folder / NOT_UTF_8 / "manifest.json").read_text("utf-8"))
    assert manifest["config"]["datasets"][0]["path"] == data
    assert manifest["config_file"] == config.name
    assert "Findings" in (folder / NOT_UTF_8 / "report.html").read_text("utf-8")


@linux_only
def test_a_method_file_and_its_error_may_have_such_a_name(tmp_path, recoexp):
    (tmp_path / f"{NOT_UTF_8}.py").write_text(FAILING)
    write_config(tmp_path, methods=["mean", f"{NOT_UTF_8}.py:Failing"], **COMPARISON)
    recoexp("run", "study.yaml", "--out", "out", status=1)
    assert r"cannot open caf\udce9" in load(tmp_path / "out").tables["failures"]["error"][0]


def test_a_name_for_tables_and_figures_must_be_utf_8(tmp_path):
    datasets = [{"name": NOT_UTF_8, "path": "ratings.csv"}]
    with pytest.raises(ConfigError, match=r"datasets\[0\].name: .*UTF-8"):
        run(write_config(tmp_path, datasets=datasets, **COMPARISON), out=tmp_path / "out")


@linux_only
def test_the_fill_of_an_export_must_be_utf_8(tmp_path, recoexp):
    write_config(tmp_path)
    arguments = ("ratings.csv", "--wide", "--fill", NOT_UTF_8, "--to", "wide.csv")
    assert "--fill" in recoexp("export", *arguments, status=2).stderr
    assert not (tmp_path / "wide.csv").exists()
