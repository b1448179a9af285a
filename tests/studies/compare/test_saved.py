"""The tables that `save` names, which no command holds whole."""

import shutil
import tracemalloc

import pandas as pd
import pytest

import recoexp
from recoexp.commands.verify.command import compare_folders
from recoexp.files import STORE
from recoexp.reporting.frames import ROWS_AT_ONCE, csv_pieces, to_csv
from recoexp.runner.publishing import republish
from tests.conftest import run_recoexp
from tests.formats.test_formats import HERE
from tests.planted import planted_matrix, write_config, write_ratings

SAVED = ["predictions", "recommendations", "per_user"]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(HERE / "3/top-n", tmp_path / "out")


@pytest.mark.parametrize("version", ["2", "3"])
def test_released_records_give_their_saved_tables_byte_for_byte(tmp_path, version):
    stored = HERE / version / "top-n"
    shutil.copytree(stored / STORE, tmp_path / "out" / STORE)
    run_recoexp("report", "out", cwd=tmp_path)
    for name in SAVED:
        written = (tmp_path / "out" / f"{name}.csv").read_bytes()
        assert written == (stored / f"{name}.csv").read_bytes()
    assert not list((tmp_path / "out").rglob("*.tmp"))


def test_a_csv_is_the_same_in_whatever_parts_its_table_comes():
    table = pd.DataFrame({"user": "a", "score": range(2 * ROWS_AT_ONCE)})
    table.loc[ROWS_AT_ONCE + 1, "user"] = "a\rb"
    parts = [table[:0], *(table[start : start + 7000] for start in range(0, len(table), 7000))]
    assert b"".join(csv_pieces(parts)) == to_csv(table)


def test_predictions_of_a_plain_table_and_of_ratings_share_one_file(tmp_path):
    pd.DataFrame({"x": range(40), "y": [1, 3] * 20}).to_csv(tmp_path / "t.csv", index=False)
    datasets = [{"path": "t.csv", "layout": "table", "target": "y"}, {"path": "ratings.csv"}]
    write_config(tmp_path, study="compare", datasets=datasets, methods="mean", save="predictions")
    run_recoexp("run", "study.yaml", "--out", "out", cwd=tmp_path)
    table = recoexp.load(tmp_path / "out").tables["predictions"]
    assert list(table)[3:] == ["row", "rating", "prediction", "user", "item"]
    assert table["row"].notna().equals(table["dataset"] == "t")
    assert table["user"].notna().equals(table["dataset"] == "ratings")


def test_memory_does_not_grow_with_the_saved_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("recoexp.runner.publishing.drawn_files", lambda *_: {})
    for module in ("reporting.frames", "studies.compare.report.saved"):
        monkeypatch.setattr(f"recoexp.{module}.ROWS_AT_ONCE", 5000)
    write_ratings(tmp_path / "ratings.csv", planted_matrix(160, 60))

    def peak_and_size(repeats):
        out, copy = tmp_path / f"out{repeats}", tmp_path / f"copy{repeats}"
        keys = {"holdout": {"repeats": repeats, "size": 0.5}, "save": "predictions"}
        config = write_config(tmp_path, study="compare", methods="mean", **keys)
        recoexp.run(config, out=out)
        shutil.copytree(out, copy)
        with (copy / "predictions.csv").open("a") as file:
            file.write("\n")
        tracemalloc.start()
        try:
            republish(out, cores=1)
            recoexp.load(out)
            assert not compare_folders(out, copy, 1e-5).differences
            return tracemalloc.get_traced_memory()[1], (out / "predictions.csv").stat().st_size
        finally:
            tracemalloc.stop()

    (peak, size), (later_peak, later_size) = peak_and_size(4), peak_and_size(12)
    assert later_peak - peak < (later_size - size) / 2


def test_a_saved_table_of_a_later_run_is_not_taken_for_that_of_open_results(folder):
    results = recoexp.load(folder)
    users = results.tables["per_user"]
    for name in ("per_user", "predictions"):
        (folder / f"{name}.csv").write_text("")
    assert results.tables["per_user"] is users and "predictions" in repr(results)
    with pytest.raises(recoexp.ResultsError, match=r"predictions\.csv: this file has changed"):
        results.tables["predictions"]
    with pytest.raises(recoexp.ResultsError, match=r"predictions\.csv: this is damaged"):
        recoexp.load(folder).tables["predictions"]


def test_a_report_with_another_config_keeps_the_only_copy_of_saved_tables(folder, tmp_path):
    shutil.rmtree(folder / STORE)
    (tmp_path / "look.yaml").write_text("figures: {formats: [png]}")
    run_recoexp("report", "out", "--config", "look.yaml", cwd=tmp_path)
    assert {f"{name}.csv" for name in SAVED} <= recoexp.load(folder).manifest["files"].keys()
    assert recoexp.load(folder).tables.keys() >= set(SAVED)


def test_verify_matches_saved_rows_in_any_order_and_counts_over_all_fits(folder, tmp_path):
    def verify(table, status):
        table.to_csv(folder / "predictions.csv", index=False)
        return run_recoexp("verify", "out", HERE / "3/top-n", cwd=tmp_path, status=status).stdout

    table = pd.read_csv(folder / "predictions.csv")
    assert "matches" in verify(table.sample(frac=1, random_state=0), status=0)
    said = verify(table.assign(prediction=table["prediction"] + 100)[1:], status=1)
    assert said.count("this row is missing") == 1 and said.count("prediction is") == 10
    assert f"and {len(table) - 11:,} more such rows" in said
    assert f"and {len(table) - 10:,} more such rows" in verify(table[:0], status=1)
    assert "only one of the two has the column(s) item" in verify(table.drop(columns="item"), 1)
    assert "cannot be read as a table" in verify(table.drop(columns="repeat"), status=1)
