import json
import logging

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from recoexp.commands.describe.command import DescribeOptions, describe_data
from recoexp.commands.describe.groups import Groups, densities
from recoexp.commands.describe.summary import gini, histogram
from recoexp.data.scale import Scale
from recoexp.errors import RecoexpError

RATINGS = "user,item,rating,timestamp\na,x,0,0\na,y,0,100\na,z,0,400\nb,x,5,1000\nb,y,3,1060\n"


def summaries(argument, out=None, **options):
    return describe_data(str(argument), DescribeOptions(**options), out)


def test_json_has_the_numbers_worked_out_by_hand(recoexp, tmp_path):
    (tmp_path / "r.csv").write_text(RATINGS)
    [found] = json.loads(recoexp("describe", "r.csv", "--json").stdout)
    expected = {"name": "r", "ratings": 5, "users": 2, "items": 3, "density": 5 / 6}
    expected |= {"mean": 1.6, "min": 0, "max": 5}
    assert {key: found[key] for key in expected} == expected
    assert [(bar["low"], bar["count"]) for bar in found["histogram"]] == [(0, 3), (3, 1), (5, 1)]
    assert found["per_user"]["gini"] == pytest.approx(0.1)
    assert found["time"]["mean_wait_seconds"] == 1060 / 4
    assert found["time"]["user_mean_wait_seconds"]["mean"] == (200 + 60) / 2
    assert "makes up 60%" in found["notes"][-1]


def test_gini_is_half_the_relative_mean_difference():
    counts = np.random.default_rng(1).integers(1, 90, 37)
    assert gini(counts) == pytest.approx(
        np.abs(counts - counts[:, None]).mean() / counts.mean() / 2
    )


@pytest.mark.parametrize(("centre", "spread"), [(0, 10), (1e9, 1), (1, 1e-15), (0, 1e-200)])
def test_a_histogram_counts_every_rating(centre, spread):
    values = centre + spread * np.arange(50)
    assert sum(bar["count"] for bar in histogram(values)) == 50


@pytest.fixture
def planted(tmp_path):
    """Items of the kind "=$a$" are rated 2 and those of "[b]" 4. There is one item of "rare"."""
    rng = np.random.default_rng(1)
    kinds = ["=$a$"] * 8 + ["[b]"] * 9 + ["rare"]
    rows = [
        (f"@{user}", item, (4 if kind == "[b]" else 2) + rng.normal(0, 0.3), kind, 100 * item)
        for user in range(30)
        for item, kind in enumerate(kinds)
    ]
    names = ["user", "item", "rating", "kind", "timestamp"]
    pd.DataFrame(rows, columns=names).to_csv(tmp_path / "r.csv", index=False)
    return tmp_path / "r.csv"


def test_out_holds_figures_and_tables_in_which_text_stays_text(recoexp, planted, tmp_path):
    (tmp_path / "c.yaml").write_text("datasets: {path: r.csv, name: '../$\\x$'}\nmethods: mean\n")
    done = recoexp("describe", "c.yaml", "--out", "out", "--by", "kind", "--trend", "time")
    assert "540 ratings by 30 users of 18 items" in done.stdout
    assert "[b] (9)" in done.stdout
    assert '"rare"' in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["c.yaml", "out", "r.csv"]
    figures = sorted((tmp_path / "out").glob("*.png"))
    stems = [path.stem.split("-", 2)[2] for path in figures]
    assert stems == ["activity", "by-kind", "histogram", "trend-time", "waits"]
    assert all(np.asarray(Image.open(path).convert("L")).std() > 10 for path in figures)
    levels = pd.read_csv(next((tmp_path / "out").glob("*-by-kind.csv")))
    assert levels["level"].tolist() == ["'=$a$", "[b]", "rare"]
    assert levels["count"].tolist() == [8, 9, 1]
    np.testing.assert_allclose(levels["mean"], [2, 4, 2], atol=0.15)
    users = pd.read_csv(next((tmp_path / "out").glob("*-users.csv")))
    assert users.loc[0, ["user", "ratings", "mean_wait_seconds"]].tolist() == ["'@0", 18, 100]


def test_by_can_compare_users_within_the_levels_of_items(planted):
    levels = summaries(planted, by="kind", of="users")[0]["by"]["levels"]
    assert [level["count"] for level in levels] == [30, 30, 30]
    means = pd.read_csv(planted).groupby(["kind", "user"])["rating"].mean()
    assert [level["sd"] for level in levels] == pytest.approx(means.groupby("kind").std().tolist())


def levels_of(folder, column):
    """The count of each level that --by finds in a table with this column."""
    pd.DataFrame({"x": column, "y": range(len(column))}).to_csv(folder / "t.csv", index=False)
    (folder / "c.yaml").write_text("datasets: {path: t.csv, layout: table, target: y}")
    [summary] = summaries(folder / "c.yaml", by="x")
    return {level["level"]: level["count"] for level in summary["by"]["levels"]}


def test_by_cuts_a_number_with_over_8_values_at_its_quartiles(tmp_path):
    assert levels_of(tmp_path, range(1, 9)) == dict.fromkeys("12345678", 1)
    found = levels_of(tmp_path, [*range(1, 10), None])
    assert found == {"1 to 3": 3, "4 to 5": 2, "6 to 7": 2, "8 to 9": 2, "(missing)": 1}


def test_by_pools_all_but_the_30_commonest_categories_and_loses_no_row(tmp_path):
    common = ["(other)", *(f"c{i}" for i in range(29))]
    found = levels_of(tmp_path, [*common * 3, "rare", "rarer"])
    assert found == dict.fromkeys(common, 3) | {"(other)": 5}


def test_users_text_in_a_printed_table_is_neither_markup_nor_a_control_code(recoexp, tmp_path):
    kinds = ["[/red]", ":smile:", "a\x1b[2Jb"]
    rows = [f"u{user},i{item},{1 + item},{kinds[item]}\n" for user in range(4) for item in range(3)]
    (tmp_path / "r.csv").write_text("user,item,rating,kind\n" + "".join(rows))
    said = recoexp("describe", "r.csv", "--by", "kind").stdout
    printed = [line.split() for line in said.splitlines()]
    assert ["[/red]", "1", "1", "-"] in printed
    assert [":smile:", "1", "2", "-"] in printed
    assert ["a\\x1b[2Jb", "1", "3", "-"] in printed


def test_a_density_has_area_1_even_when_it_leans_on_the_end_of_the_scale():
    values = 5 - np.random.default_rng(1).exponential(0.4, 200)
    curve = densities(Groups("kind", "items", {"a": values}), Scale(1, 5))
    assert curve["value"].max() == 5
    assert np.trapezoid(curve["density"], curve["value"]) == pytest.approx(1, abs=0.01)


def test_by_and_trend_work_on_a_table_and_skip_data_without_the_column(planted, tmp_path, caplog):
    rows = "".join(f"{x},{x % 6},{3 * x + 1}\n" for x in range(60))
    (tmp_path / "t.csv").write_text("size,shift,pay\n" + rows)
    config = tmp_path / "c.yaml"
    config.write_text("datasets: [{path: t.csv, layout: table, target: pay}, {path: r.csv}]")
    with caplog.at_level(logging.INFO):
        table, ratings = summaries(config, tmp_path / "out", by="shift", trend="size")
    assert [level["mean"] for level in table["by"]["levels"]] == [82, 85, 88, 91, 94, 97]
    curve = pd.DataFrame(table["trend"]["curve"])
    np.testing.assert_allclose(curve["smoothed"], 3 * curve["x"] + 1)
    assert "by" not in ratings
    assert 'r has no column "shift"' in caplog.text
    assert (tmp_path / "out" / "t-by-shift.png").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "knid"}, 'Did you mean "kind"'),
        ({"trend": "kind"}, "Use --by"),
        ({"span": 0.5}, "goes with --trend"),
        ({"trend": "time", "span": 2}, r"\(0, 1\]"),
    ],
)
def test_a_question_that_has_no_answer_is_refused(planted, options, message):
    with pytest.raises(RecoexpError, match=message):
        summaries(planted, **options)


def test_an_unknown_source_gets_a_suggestion():
    with pytest.raises(RecoexpError, match='Did you mean "insteval"'):
        summaries("instaval")


def test_a_single_rating_can_be_described_and_other_files_are_kept(recoexp, tmp_path):
    (tmp_path / "r.csv").write_text("a,x,3,900000000\n")
    (tmp_path / "r-users.csv").write_text("mine")
    assert "1 rating by 1 user" in recoexp("describe", "r.csv").stdout
    with pytest.raises(RecoexpError, match="did not write"):
        summaries(tmp_path / "r.csv", tmp_path)
    assert (tmp_path / "r-users.csv").read_text() == "mine"
