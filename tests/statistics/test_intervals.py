import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from recoexp.reporting.frames import from_csv, to_csv
from recoexp.statistics.intervals import discoveries
from recoexp.statistics.pairs import winners_table
from recoexp.statistics.scores import ScoreArray
from tests.reporting.planted import planted_fits, reported

SMALL = {"n": [10, 20], "m": [5], "density": [0.1, 0.2, 0.4]}
CLOSE = {"a": lambda *_: 1, "b": lambda *_: 1.001, "c": lambda *_: 1.003}


def samples(fits, row, method):
    return fits.query("n == @row.n and density == @row.density and method == @method")["mae"]


def test_intervals_are_t_intervals_and_joint_ones_are_bonferronis():
    tables = reported(CLOSE, grid=SMALL).tables
    for row in tables["summary"].itertuples():
        test = stats.ttest_1samp(samples(tables["fits"], row, row.method), 0)
        assert (row.ci_low, row.ci_high) == pytest.approx(test.confidence_interval(), abs=1e-9)
        joint = test.confidence_interval(1 - 0.05 / 18)
        assert (row.joint_low, row.joint_high) == pytest.approx(joint, abs=1e-9)


def test_pairs_are_paired_t_tests_adjusted_by_holm():
    tables = reported(CLOSE, grid=SMALL).tables
    fits, pairs = tables["fits"], tables["pairs"]
    tests = [
        stats.ttest_rel(samples(fits, row, row.method), samples(fits, row, row.other))
        for row in pairs.itertuples()
    ]
    np.testing.assert_allclose(
        pairs["difference"] / pairs["se"], [t.statistic for t in tests], 1e-6
    )
    adjusted = multipletests([test.pvalue for test in tests], method="holm")[1]
    np.testing.assert_allclose(pairs["p_adjusted"], adjusted, 1e-6)


def test_identical_results_have_p_one_and_tie():
    tables = reported({"a": lambda *_: 1, "b": lambda *_: 1}, grid=SMALL, noise=0).tables
    assert set(tables["pairs"]["p_adjusted"]) == {1}
    assert set(tables["winners"]["standing"]) == {"best", "tied"}


def test_one_repeat_gives_no_interval_and_no_winner():
    results = reported(CLOSE, grid=SMALL, repeats=1)
    tables = results.tables
    assert tables["summary"]["se"].isna().all()
    assert "winner" not in set(tables["winners"]["standing"])
    assert set(tables["advice"]["reason"]) == {"undecided"}


def many_cells(errors, noise):
    """The winners of 6,000 independent cells."""
    one = planted_fits(errors, grid=SMALL, noise=0)
    fits = pd.concat([one] * 1000, ignore_index=True)
    fits["dataset"] = fits.index // len(one)
    fits["mae"] += np.random.default_rng(0).normal(0, noise, len(fits))
    scores = ScoreArray.of(fits, list(errors), ["mae"])
    return winners_table(scores.summary(), scores.pairs())


@pytest.mark.parametrize("methods", ["ab", "abc", "abcdef"])
def test_equal_methods_are_named_winners_or_ruled_out_in_at_most_5_percent_of_cells(methods):
    winners = many_cells(dict.fromkeys(methods, lambda *_: 1), noise=0.01)
    most = stats.binom.ppf(0.99, 6000, 0.05)
    assert (winners["standing"] != "tied").sum() == 6000
    assert (winners["standing"] == "winner").sum() <= most
    assert 6000 - (winners["method"] == "a").sum() <= most


def test_a_clearly_worse_method_is_ruled_out_however_many_cells_there_are():
    errors = {"a": lambda *_: 1, "b": lambda *_: 1, "worse": lambda *_: 1.05}
    assert "worse" not in set(many_cells(errors, noise=0.01)["method"])


def test_the_lead_is_a_share_of_the_next_methods_mean_with_fiellers_interval():
    tables = reported(
        {"a": lambda *_: 2.1, "b": lambda *_: 2, "c": lambda *_: 3}, grid=SMALL
    ).tables
    assert len(tables["winners"]) == 6
    for row in tables["winners"].itertuples():
        best, second = (samples(tables["fits"], row, method) for method in "ba")
        assert (row.method, row.standing, row.next_method) == ("b", "winner", "a")
        assert row.lead == pytest.approx(0.1 / 2.1, abs=0.001)
        assert row.lead_low < row.lead < row.lead_high
        for end in (row.lead_low, row.lead_high):
            assert stats.ttest_rel((1 - end) * second, best).pvalue == pytest.approx(0.05, 1e-5)


def test_users_text_stays_text_in_a_csv_and_comes_back():
    labels = ["=1+1", "'=x", "-a", "007", "NA", "1e3", 'a,"b"', "é"]
    content = to_csv(pd.DataFrame({"method": labels, "mean": -1.5}))
    assert content.splitlines()[1:4] == [b"'=1+1,-1.5", b"''=x,-1.5", b"'-a,-1.5"]
    assert list(from_csv(content)["method"]) == labels


@pytest.mark.parametrize("repeats", [2, 3])
def test_counts_that_differ_alike_in_every_repeat_by_chance_name_no_winner(repeats):
    one = planted_fits({"a": lambda *_: 1, "b": lambda *_: 1}, "accuracy", SMALL, repeats)
    fits = pd.concat([one] * 1000, ignore_index=True)
    fits["dataset"] = fits.index // len(one)
    fits["accuracy"] = (np.random.default_rng(0).binomial(7, 0.5, len(fits)) / 7).round(10)
    pairs = ScoreArray.of(fits, ["a", "b"], ["accuracy"]).pairs()
    assert pairs.query("p_adjusted < 0.05")["dataset"].nunique() <= 73


@pytest.mark.parametrize("power", [1, 3, 10])
def test_discoveries_are_those_of_benjamini_and_hochberg(power):
    p = np.random.default_rng(power).random(60).round(2) ** power
    assert np.array_equal(discoveries(p, 0.05), stats.false_discovery_control(p) < 0.05)
