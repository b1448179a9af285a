import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from recoexp.commands.export.command import export_data
from recoexp.errors import ConfigError, ResultsError, TooLargeError
from recoexp.simulation.completing import complete
from recoexp.simulation.completion import Completion
from tests.loading.conftest import load_entry, triples

RATINGS = "user,item,rating,timestamp\n007,=1+1,0,50\n007,x,2.5,60\n7,x,-1,70\nNA,#N/A,4,\n"
IDS = st.text("a07 ,;|:\t\"\\'=-@#é€", min_size=1, max_size=6).map(str.strip)
IDS = IDS.filter(lambda text: text and "::" not in text)


def export(path, to, **options):
    export_data(str(path), to, **options)


def test_long_and_wide_files_convert_into_each_other(recoexp, tmp_path):
    (tmp_path / "r.csv").write_text(RATINGS)
    (tmp_path / "long.yaml").write_text("datasets: {path: r.csv}")
    (tmp_path / "wide.yaml").write_text("datasets: {path: wide.csv, layout: wide}")
    assert "apostrophe" in recoexp("export", "long.yaml", "--to", "wide.csv", "--wide").stderr
    assert (tmp_path / "wide.csv").read_text() == "user,#N/A,'=1+1,x\n007,,0,2.5\n7,,,-1\nNA,4,,\n"
    recoexp("export", "wide.yaml", "--to", "long.csv")
    long = "user,item,rating\n007,'=1+1,0\n007,x,2.5\n7,x,-1\nNA,#N/A,4\n"
    assert (tmp_path / "long.csv").read_text() == long


@settings(max_examples=60)
@given(
    st.dictionaries(st.tuples(IDS, IDS), st.floats(-9, 9), min_size=1, max_size=6),
    st.sampled_from([".csv", ".tsv", ".xlsx", ".parquet"]),
    st.booleans(),
)
def test_what_is_written_reads_back_exactly(ratings, suffix, wide):
    pytest.importorskip("pyarrow")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [(*pair, value) for pair, value in ratings.items()]
        pd.DataFrame(rows, columns=["user", "item", "rating"]).to_parquet(folder / "r.parquet")
        (folder / "c.yaml").write_text("datasets: {path: r.parquet, scale: [-9, 9]}")
        export(folder / "c.yaml", folder / f"out{suffix}", wide=wide)
        entry = {"path": f"out{suffix}", "layout": "wide" if wide else "long", "scale": [-9, 9]}
        assert triples(load_entry(entry, folder)) == ratings


@pytest.mark.parametrize(
    ("suffix", "fill"), [(".csv", "99"), (".tsv", "-"), (".xlsx", "none"), (".parquet", "99")]
)
def test_a_filled_matrix_reads_back_with_the_keys_that_export_names(
    recoexp, tmp_path, suffix, fill
):
    pytest.importorskip("pyarrow")
    (tmp_path / "r.csv").write_text("a,x,1\na,y,2\nb,y,0\nc,x,4\n")
    done = recoexp("export", "r.csv", "--to", f"out{suffix}", "--wide", "--fill", fill)
    missing = yaml.safe_load(re.search(r"missing: \[.*\]", done.stderr)[0])
    back = load_entry({"path": f"out{suffix}", "layout": "wide", **missing}, tmp_path)
    assert back.checksum == load_entry({"path": "r.csv"}, tmp_path).checksum
    if suffix == ".csv":
        assert (tmp_path / "out.csv").read_text() == "user,x,y\na,1,2\nb,99,0\nc,4,99\n"
    if suffix == ".parquet":
        assert pd.read_parquet(tmp_path / "out.parquet")["x"].tolist() == [1, 99, 4]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("out.csv", {"wide": True, "fill": "0.0"}, "also a rating"),
        ("out.csv", {"fill": "9"}, "empty cells of --wide"),
        ("out.parquet", {"wide": True, "fill": "NA"}, "hold numbers"),
    ],
)
def test_a_fill_that_cannot_serve_is_refused(tmp_path, name, options, cause):
    pytest.importorskip("pyarrow")
    (tmp_path / "r.csv").write_text(RATINGS)
    with pytest.raises(ConfigError, match=cause):
        export(tmp_path / "r.csv", tmp_path / name, **options)
    assert not (tmp_path / name).exists()


def test_backslashes_are_written_as_any_csv_reader_expects(tmp_path):
    ids = ['a\\"b', "A\\b", "Ab"]
    frame = pd.DataFrame({"user": ids, "item": "x", "rating": [1, 2, 3]})
    frame.to_csv(tmp_path / "r.csv", index=False)
    export(tmp_path / "r.csv", tmp_path / "out.csv")
    assert sorted(pd.read_csv(tmp_path / "out.csv")["user"]) == sorted(ids)


def test_a_workbook_holds_ids_as_text_and_keeps_the_times(tmp_path):
    (tmp_path / "r.csv").write_text(RATINGS)
    export(tmp_path / "r.csv", tmp_path / "r.xlsx")
    row = openpyxl.load_workbook(tmp_path / "r.xlsx").active[2]
    cells = [(cell.value, cell.data_type) for cell in row]
    assert cells == [("007", "s"), ("=1+1", "s"), (0, "n"), (50, "n")]
    times = load_entry({"path": "r.xlsx"}, tmp_path).ratings.times
    np.testing.assert_array_equal(times, [50, 60, 70, np.nan])


@pytest.mark.parametrize("wide", [False, True])
def test_blocks_join_up(tmp_path, monkeypatch, wide):
    monkeypatch.setattr("recoexp.commands.export.tables._BLOCK_CELLS", 7)
    (tmp_path / "r.csv").write_text(RATINGS)
    export(tmp_path / "r.csv", tmp_path / "out.csv", wide=wide)
    back = load_entry({"path": "out.csv", "layout": "wide" if wide else "long"}, tmp_path)
    original = load_entry({"path": "r.csv"}, tmp_path)
    assert back.checksum_without_times == original.checksum_without_times
    if not wide:  # a matrix has no place for times
        assert back.checksum == original.checksum


def test_one_of_several_data_sets_must_be_named(tmp_path):
    (tmp_path / "t.csv").write_text("pay;team;age\n1,5;a;\n2;;30\n")
    config = tmp_path / "c.yaml"
    config.write_text("datasets: [insteval, {path: t.csv, layout: table, target: pay}]")
    with pytest.raises(ConfigError, match="--dataset with one of: insteval, t"):
        export(config, tmp_path / "out.csv")
    with pytest.raises(ConfigError, match="plain table"):
        export(config, tmp_path / "out.csv", dataset_name="t", wide=True)
    export(config, tmp_path / "out.csv", dataset_name="t")
    assert (tmp_path / "out.csv").read_text() == "team,age,pay\na,,1.5\n,30,2\n"


def test_an_existing_file_is_never_overwritten(tmp_path):
    (tmp_path / "r.csv").write_text(RATINGS)
    with pytest.raises(ResultsError, match="never overwrites"):
        export(tmp_path / "r.csv", tmp_path / "r.csv")
    assert (tmp_path / "r.csv").read_text() == RATINGS


def test_a_matrix_that_cannot_fit_is_refused_with_its_size(tmp_path, monkeypatch):
    (tmp_path / "r.csv").write_text("".join(f"u{i},i{i},1\n" for i in range(20_000)))
    with pytest.raises(TooLargeError, match="16,384 columns"):
        export(tmp_path / "r.csv", tmp_path / "out.xlsx", wide=True)
    usage = shutil.disk_usage(tmp_path)._replace(free=10**8)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(TooLargeError, match=r"needs about 0\.4 GB"):
        export(tmp_path / "r.csv", tmp_path / "out.csv", wide=True)
    assert [path.name for path in tmp_path.iterdir()] == ["r.csv"]


def test_aest_keeps_the_real_ratings_and_is_the_one_that_the_config_describes(recoexp, tmp_path):
    rng = np.random.default_rng(1)
    rows = [f"u{u},i{i},{rng.integers(1, 6)}\n" for u in range(12) for i in range(7) if (u + i) % 3]
    (tmp_path / "r.csv").write_text("".join(rows))
    (tmp_path / "c.yaml").write_text("seed: 5\ndatasets: {path: r.csv}\nmethods: mean\n")
    recoexp("export", "c.yaml", "--aest", "--to", "long.csv")
    export(tmp_path / "c.yaml", tmp_path / "wide.csv", aest=True, wide=True)
    real, filled = (load_entry({"path": name}, tmp_path) for name in ("r.csv", "long.csv"))
    assert (filled.ratings.shape, filled.ratings.density) == ((12, 7), 1)
    assert triples(real).items() < triples(filled).items()
    assert triples(load_entry({"path": "wide.csv", "layout": "wide"}, tmp_path)) == triples(filled)
    values = complete(real, Completion(), 5)[1].values(filled.ratings.users, filled.ratings.items)
    np.testing.assert_array_equal(filled.ratings.values, values)


def test_aest_follows_completion_and_a_slip_in_that_key_is_refused(tmp_path):
    (tmp_path / "r.csv").write_text("a,x,1\na,y,2\nb,z,6\n")
    config = tmp_path / "c.yaml"
    config.write_text("datasets: {path: r.csv}\ncompletion: {method: mean}\n")
    export(config, tmp_path / "out.csv", aest=True, wide=True)
    assert (tmp_path / "out.csv").read_text() == "user,x,y,z\na,1,2,3\nb,3,3,6\n"
    config.write_text(config.read_text().replace("completion", "competion"))
    with pytest.raises(ConfigError, match=r'c\.yaml:2: .*Did you mean "completion"'):
        export(config, tmp_path / "other.csv", aest=True)
