"""advice.csv, the rule by ratings each and the main figure, on planted scores."""

import numpy as np
import pandas as pd
import pytest

from recoexp.reporting.canvas import drawn
from recoexp.reporting.findings import Advice, Gains, Trust
from recoexp.statistics.advice import Rule, Stretch
from tests.loading.conftest import load_entry
from tests.reporting.planted import (
    findings_of,
    planted_fidelity,
    planted_fits,
    ratings_each,
    reported,
)

GRID = {"n": [100, 400, 1600], "m": [100, 400], "density": [0.05, 0.1, 0.2]}  # 5 to 160 each


def bias(n, m, density):
    return (n * m * density) ** -0.01


def gaining(start, rate):
    """It gains `rate` over bias for each doubling of the ratings each beyond `start`."""
    return lambda *cell: bias(*cell) * (1 - rate * max(np.log2(ratings_each(*cell) / start), 0))


def advised(methods, **options):
    results = reported({"bias": bias} | methods, **{"grid": GRID, "noise": 2e-4} | options)
    return results, findings_of(results, Advice)[0]


def test_ratings_each_is_the_geometric_mean_of_the_counts(tmp_path):
    log = pd.DataFrame({"user": [0, 0, 0, 1, 2], "item": [0, 1, 2, 0, 0]})
    counts = [log.groupby(name)[name].transform("size") for name in log]
    ratings = load_entry({"frame": log.assign(rating=range(5))}, tmp_path).ratings
    expected = np.sqrt(counts[0] * counts[1]).prod() ** (1 / 5)
    assert ratings.ratings_each == pytest.approx(expected, rel=1e-5)  # it is kept to six digits


def test_the_baseline_suffices_below_a_planted_threshold_and_the_method_leads_above_it():
    results, advice = advised({"als": gaining(20, 0.02), "mean": lambda *_: 1.3})
    table = results.tables["advice"]
    is_above = table["ratings_each"] > 21
    assert list(table["use"]) == list(np.where(is_above, "als", "bias"))
    assert list(table["reason"]) == list(np.where(is_above, "leads", "baseline_suffices"))
    truth = 0.02 * np.log2(table["ratings_each"] / 20).clip(lower=0)
    np.testing.assert_allclose(table["gain"], truth, atol=5e-4)
    assert (table["gain_low"] <= table["gain"]).all() and (
        table["gain"] <= table["gain_high"]
    ).all()
    assert advice.rule == Rule(20, (Stretch(40, "als"),))


def test_the_rule_changes_method_where_another_overtakes():
    _, advice = advised({"als": gaining(10, 0.01), "knn": gaining(40, 0.05)})
    assert advice.rule == Rule(10, (Stretch(20, "als"), Stretch(80, "knn")))
    assert advice.method == "knn"


def test_higher_is_better_turns_the_gain_round():
    errors = {
        "bias": lambda *_: 0.5,
        "als": lambda *cell: 0.55 if ratings_each(*cell) > 21 else 0.4,
    }
    table = reported(errors, "accuracy", GRID, noise=1e-4).tables["advice"]
    assert list(table.query("reason == 'leads'")["gain"]) == pytest.approx([0.1] * 9, abs=0.002)


def test_a_gain_too_small_to_matter_leaves_the_baseline_and_the_findings_are_about_that():
    results, advice = advised({"als": lambda *cell: 0.998 * bias(*cell)}, noise=1e-5)
    assert set(results.tables["advice"]["use"]) == {"bias"} and advice.suffices == 18
    assert findings_of(results, Gains)[0].method == "bias"


def test_wide_intervals_decide_nothing():
    results, advice = advised({"als": gaining(20, 0.002)}, noise=0.1)
    assert not advice.leads and advice.undecided >= 16
    assert findings_of(results, Trust)[0].decided == advice.suffices


@pytest.mark.parametrize(
    "error",
    [
        lambda n, m, d: 0.95 if m == 100 else 1.05,
        lambda *cell: 0.95 if ratings_each(*cell) == 20 else 1.05,
    ],
)
def test_cells_that_fall_on_no_curve_give_no_threshold_and_no_line(error):
    results, advice = advised({"knn": lambda *cell: error(*cell) * bias(*cell)})
    assert advice.leads and advice.rule == Rule(is_on_curve=False)
    [curve] = [figure for figure in results.planned_figures() if figure.name == "curve"]
    assert "knn do not fall on a curve" in curve.caption
    assert "knn" not in [line.get_label() for line in drawn(curve)[0].axes[0].lines]


def test_a_method_that_lacks_one_cell_is_still_advised():
    errors = {"bias": bias, "knn": lambda *cell: 0.9 * bias(*cell)}
    fits = planted_fits(errors, grid=GRID).query("method == 'bias' or ratings_each > 5")
    _, advice = advised(errors, tables={"fits": fits})
    assert advice.leads == {"knn": 17}


METHODS = {"als": gaining(20, 0.02), "knn": gaining(20, 0.01)}


def test_the_advice_does_not_choose_between_methods_that_the_real_ratings_order_otherwise():
    fidelity = planted_fidelity([1, 0.97, 0.96], 80, bias=0, als=0, knn=0)
    results, advice = advised(METHODS, tables={"fidelity": fidelity})
    above = results.tables["advice"].query("ratings_each > 21")
    assert set(above["reason"]) == {"undecided"} and above["use"].isna().all()
    assert advice.rule == Rule(20, (Stretch(40, "knn", ("als",)),))
    assert findings_of(results, Trust)[0].dispute[:2] == ("als", "knn")


def test_the_real_check_quotes_the_method_that_aest_misses_most():
    fidelity = planted_fidelity([1, 0.96, 0.995], 80, bias=0, als=0, knn=0)
    results, _ = advised(METHODS, tables={"fidelity": fidelity})
    check = findings_of(results, Trust)[0].check
    assert check.method == "knn" and check.real.value == pytest.approx(0.005, abs=3e-4)


def test_other_methods_do_not_vouch_for_a_real_leader_that_has_no_curve():
    methods = METHODS | {"als": lambda n, m, density: bias(n, m, density) * (1 - 0.03 * (m == 100))}
    fidelity = planted_fidelity([1, 0.91, 0.98], 80, bias=0, als=0, knn=0)
    results, _ = advised(methods, tables={"fidelity": fidelity})
    check = findings_of(results, Trust)[0].check
    assert check.method == "als" and np.isnan(check.on_curve)


def test_the_advice_has_the_methods_that_cannot_be_told_from_its_own():
    methods = {"als": gaining(20, 0.02), "mf": gaining(20, 0.02), "knn": gaining(20, 0.005)}
    _, advice = advised(methods)
    assert {advice.method, *advice.tied} == {"als", "mf"}


def test_real_gains_are_held_against_the_curve_and_marked_on_it():
    fidelity = planted_fidelity([1, 0.965, 0.98], 80, bias=0, als=0, knn=0)
    results, advice = advised(METHODS, tables={"fidelity": fidelity})
    [trust] = findings_of(results, Trust)
    assert advice.leads == {"als": 9} and trust.dispute is None
    assert (trust.check.on_curve, trust.check.real.value) == pytest.approx((0.04, 0.035), abs=3e-4)
    curve = results.planned_figures()[0]
    points = [tuple(line.get_xydata().round(3).ravel()) for line in drawn(curve)[0].axes[0].lines]
    assert (80, 0.035) in points and (80, 0.02) in points


def test_a_method_that_may_be_best_stays_on_the_scale():
    errors = {"bias": lambda *_: 1, "knn": lambda n, m, d: 0.9 if n == 1600 and m == 400 else 3}
    results = reported(errors, grid=GRID)
    [figure] = [each for each in results.planned_figures() if each.name == "by_n_planted"]
    bottom, _ = drawn(figure)[0].axes[-1].get_ylim()
    assert bottom < 0.9


def test_a_real_lead_too_small_to_matter_disputes_nothing():
    fidelity = planted_fidelity([1, 0.962, 0.961], 80, bias=0, als=0, knn=0)
    assert advised(METHODS, tables={"fidelity": fidelity})[1].leads == {"als": 9}


def test_real_gains_in_mae_are_not_held_against_another_metric():
    fidelity = planted_fidelity([1, 0.965, 0.98], 80, bias=0, als=0, knn=0)
    results, _ = advised(METHODS, metric="rmse", tables={"fidelity": fidelity})
    assert findings_of(results, Trust)[0].is_unchecked


def test_the_baseline_is_not_said_to_suffice_over_small_cells_that_may_gain():
    errors = {"bias": bias, "knn": bias}
    fits = planted_fits(errors, grid=GRID, noise=1e-4)
    small = (fits["method"] == "knn") & (fits["ratings_each"] == 5)
    fits.loc[small, "mae"] += np.resize([-0.2, 0.1], small.sum())
    _, advice = advised(errors, tables={"fits": fits})
    assert (advice.suffices, advice.rule) == (17, Rule())


def test_twins_that_beat_the_baseline_everywhere_are_one_choice_without_a_curve():
    twins = dict.fromkeys(["als", "mf"], lambda n, m, d: bias(n, m, d) * (0.8 + m / 4000))
    _, advice = advised(twins)
    [stretch] = advice.rule.stretches
    assert {stretch.method, *stretch.rivals} == {"als", "mf"}
    assert advice.rule.suffices_up_to is None
