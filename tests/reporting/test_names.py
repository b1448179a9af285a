"""No two outputs have one name."""

import json
import re
import shutil

import pytest

from recoexp import ConfigError, load, run
from recoexp.files import file_name
from tests.conftest import ROOT
from tests.formats.test_formats import STORED, name_of
from tests.planted import write_config
from tests.reporting.planted import centre_of


def named(*names):
    return [{"name": name, "path": "ratings.csv"} for name in names]


def extra(*figures):
    return {"figures": {"extra": list(figures)}}


def assert_refused(folder, file):
    with pytest.raises(ConfigError, match=re.escape(file)):
        run(folder / "study.yaml", out=folder / "out")
    assert not (folder / "out").exists()


@pytest.mark.parametrize(
    ("keys", "file"),
    [
        ({"tables": [{"name": "main"}, {"name": "main_small"}]}, "tables/main_small_ml"),
        ({"tables": [{"name": "main"}, {"name": "Main_Small"}]}, "tables/Main_Small_ml"),
        ({"tables": [{"name": "a"}, {"name": "a_ml", "columns": "dataset"}]}, "tables/a_ml"),
        (extra({"name": "a", "x": "n"}, {"name": "a_small", "x": "m"}), "figures/a_small_ml"),
        (extra({"name": "Winners_small", "x": "n"}), "figures/Winners_small_ml"),
        (extra({"name": "tradeoff", "x": "n", "metric": "seconds"}), "timings_tradeoff_ml"),
        ({"study": "compare"} | extra({"name": "leaderboard_small"}), "leaderboard_small_ml"),
    ],
)
def test_a_declared_output_may_not_take_the_name_of_another(tmp_path, keys, file):
    write_config(tmp_path, datasets=named("ml", "small_ml"), **keys)
    assert_refused(tmp_path, file)


@pytest.mark.parametrize(
    "keys",
    [
        {"study": "sweep"},
        {"study": "compare"},
        {"study": "select"},
        {"study": "segment", "representations": ["zeros"]},
    ],
)
def test_two_data_sets_may_not_share_their_figures_in_any_study(tmp_path, keys):
    write_config(tmp_path)
    (tmp_path / "ratings.csv").write_text(
        "user,item,rating,age\n"
        + "".join(f"{u},{i},{u * i % 5},{u}\n" for u in range(40) for i in range(30))
    )
    datasets = [entry | {"covariates": ["age"]} for entry in named("ML", file_name("ML"))]
    if keys["study"] in ("sweep", "compare"):
        write_config(tmp_path, datasets=datasets, **keys)
    else:
        (tmp_path / "study.yaml").write_text(json.dumps({"datasets": datasets} | keys))
    assert_refused(tmp_path, f"_{file_name('ML')}")


def test_a_dry_run_and_report_refuse_one_name_for_two_tables(tmp_path, recoexp):
    tables = [{"name": "a"}, {"name": "a_ratings", "columns": "dataset"}]
    write_config(tmp_path, study="compare", tables=tables)
    assert "tables/a_ratings" in recoexp("run", "study.yaml", "--dry-run", status=2).stderr
    shutil.copytree(ROOT / "tests/formats/2/compare", tmp_path / "out")
    refusal = recoexp("report", "out", "--config", "study.yaml", status=2).stderr
    assert "tables[1].name" in refusal
    assert not (tmp_path / "out/tables").exists()


def test_stored_results_with_one_name_for_two_tables_open_and_can_be_renamed(tmp_path, recoexp):
    out = tmp_path / "out"
    shutil.copytree(ROOT / "tests/formats/2/compare", out, ignore=shutil.ignore_patterns(".*"))
    manifest = json.loads((out / "manifest.json").read_bytes())
    manifest["config"]["tables"] = [{"name": "a"}, {"name": "a_ratings", "columns": "dataset"}]
    (out / "manifest.json").write_text(json.dumps(manifest))
    assert load(out).findings
    assert "--config" in recoexp("report", "out", status=2).stderr
    (tmp_path / "new.yaml").write_text("tables: [{name: a}, {name: b, columns: dataset}]")
    recoexp("report", "out", "--config", "new.yaml")
    assert {path.name for path in out.glob("tables/*.md")} == {"a_ratings.md", "b.md"}


def test_describe_refuses_one_name_for_the_files_of_two_data_sets(tmp_path, recoexp):
    (tmp_path / "ratings.csv").write_text("user,item,rating\n1,1,2\n1,2,3\n2,1,4\n")
    (tmp_path / "shops.csv").write_text("items,price\na,1\na,2\nb,4\n")
    shops = {"name": "a", "path": "shops.csv", "layout": "table", "target": "price"}
    datasets = [shops, *named("a-by")]
    (tmp_path / "data.yaml").write_text(json.dumps({"datasets": datasets}))
    done = recoexp("describe", "data.yaml", "--by", "items", "--out", "out", status=2)
    assert "a-by-items.csv" in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("stored", STORED, ids=name_of)
def test_a_report_knows_the_names_of_its_own_figures_before_any_work(stored):
    results = centre_of(load(stored))
    known = {name for dataset in results.manifest.data for name in results.own_figures(dataset)}
    planned = results.planned_figures()
    assert planned
    assert {re.sub(r"\.\d+$", "", figure.name) for figure in planned} <= known
