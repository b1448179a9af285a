"""Intervals over aEst's draws, and the cells that they support, on planted scores."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from recoexp.reporting.canvas import render
from recoexp.reporting.findings import Advice, Trust
from recoexp.statistics.draws import gaps_in_cells, over_draws
from recoexp.statistics.intervals import half_width
from recoexp.statistics.scores import ScoreArray
from recoexp.studies.sweep.report import SweepResults
from tests.reporting.planted import (
    findings_of,
    planted_fidelity,
    planted_fits,
    planted_manifest,
    reported,
)

ERRORS = {"bias": lambda n, m, d: d**-0.05, "als": lambda n, m, d: 0.9 * d**-0.05}


def planted(spread, repeats=10, noise=0.001, gaps=None):
    """`als` has an error that depends on the draw, with a standard deviation of `spread`."""
    fits = planted_fits(ERRORS, repeats=repeats, noise=noise, draws=5)
    shifts = (fits["draw"] - 3) / np.std([1, 2, 3, 4, 5], ddof=1)
    fits["mae"] *= 1 + spread(fits) * shifts * (fits["method"] == "als")
    tables = {"fits": fits, "fidelity": planted_fidelity(**gaps or {"bias": 0, "als": 0})}
    return reported(ERRORS, tables=tables, repeats=repeats, draws=5)


@pytest.mark.parametrize("repeats", [3, 5, 7, 10, 40])
@pytest.mark.parametrize("between", [0, 0.5, 1, 5])
def test_intervals_hold_a_truth_that_is_one_more_draw(repeats, between):
    rng = np.random.default_rng(0)
    *draws, truth = rng.normal(0, between, (6, 20_000))
    values = np.array(draws)[np.arange(repeats) % 5] + rng.normal(0, 1, (repeats, 20_000))
    estimates = over_draws(values, values, 5, model_error=np.zeros(20_000))
    covered = np.abs(estimates["mean"] - truth) < half_width(estimates["se"], estimates["df"])
    assert covered.mean() > (0.93 if between in (0, 5) else 0.87)
    if between == 5:
        assert covered.mean() < 0.96


def test_the_variance_follows_the_analysis_of_variance_and_rubins_rule():
    values = np.array([1.0, 2, 4, 3, 6, 1.5, 2.2, 3, 3.5, 5])
    within = values.reshape(2, 5).var(axis=0, ddof=1).mean()
    between = within * (stats.f_oneway(*values.reshape(2, 5).T).statistic - 1) / 2
    estimates = over_draws(values[:, None], values[:, None], 5, model_error=np.zeros(1))
    assert estimates["se"] ** 2 == pytest.approx([1.2 * between + within / 10])
    assert list(estimates["df"]) == [4]


def test_a_noisy_holdout_takes_the_draws_spread_from_the_hidden_cells():
    def half_widths(metrics, spread, hidden=1000, hidden_noise=0.001):
        fits = planted_fits(ERRORS, noise=0, draws=5).assign(n_test=200)
        fits["n_train"] = fits["n"] * fits["m"] - 200 - hidden
        rng = np.random.default_rng(0)
        exact = fits["mae"] * (1 + spread * (fits["draw"] - 3))
        fits = fits.assign(mae=rng.normal(exact, 0.05), mae_hidden=rng.normal(exact, hidden_noise))
        results = SweepResults(planted_manifest(ERRORS, metrics, draws=5), {"fits": fits})
        summary = results.with_derived().rows("summary", metric="mae")
        return (summary["ci_high"] - summary["mean"]).mean()

    of_sampling_alone = stats.t.ppf(0.975, 9) * 0.05 / np.sqrt(10)
    assert half_widths(["mae"], spread=0) > 1.5 * of_sampling_alone
    assert half_widths(["mae", "mae_hidden"], spread=0) == pytest.approx(of_sampling_alone, rel=0.1)
    assert half_widths(["mae", "mae_hidden"], spread=0.02) > 2.5 * of_sampling_alone
    few_hidden = half_widths(["mae", "mae_hidden"], spread=0, hidden=20, hidden_noise=0.2)
    assert few_hidden == half_widths(["mae"], spread=0)


def half_widths_of(results, name, method):
    rows = results.tables[name].query("method == @method")
    return (rows["ci_high"] - rows["ci_low"]) / 2


def test_a_gap_widens_its_methods_intervals_and_a_shared_one_hardly_widens_a_difference():
    def half_widths(**gaps):
        results = planted(lambda fits: 0, gaps=gaps)
        error = half_widths_of(results, "summary", "als")
        return error.mean(), half_widths_of(results, "pairs", "bias").mean()

    no_gap = half_widths(bias=0, als=0)
    assert no_gap == pytest.approx((0.02, 0.02), abs=0.002)  # twice a tenth of its gain of 10%
    assert min(half_widths(bias=0, als=0.02)) > 0.04
    error, difference = half_widths(bias=0.02, als=0.02)
    assert error > 0.04 and difference < 1.05 * no_gap[1]


def learning(gap):
    """`als` is level with `bias` at the lowest density, and gains 5% and 10% at the others."""
    gains = {0.05: 0, 0.1: 0.05, 0.2: 0.1}
    errors = {"bias": lambda n, m, d: 1, "als": lambda n, m, d: 1 - gains[d]}
    fidelity = planted_fidelity(real=[1, 0.95], bias=0, als=gap)
    return reported(errors, tables={"fidelity": fidelity}, noise=0, draws=5)


@pytest.mark.parametrize("gap", [0, 0.01])
def test_a_difference_is_sharp_where_a_method_has_learned_nothing_and_wider_as_it_gains(gap):
    results = learning(gap)
    pairs = results.tables["pairs"]
    level, as_in_fidelity, beyond = pairs.groupby("density")["se"].mean()
    assert level == pytest.approx(0.15 * 0.8 / np.sqrt(10**6))
    assert as_in_fidelity == pytest.approx(0.95 * np.hypot(gap, 0.1 * 0.05), rel=0.01)
    assert beyond == pytest.approx(0.9 * np.hypot(2 * gap, 0.1 * 0.1), rel=0.01)


def test_a_step_has_the_model_error_of_what_the_method_learns_in_it():
    effects = learning(gap=0.01).tables["effects"].query("method == 'als'")
    of_gaps, of_gains = np.diff([[0, 0.95 * 0.01, 0.9 * 0.02], [0, 0.95 * 0.05, 0.9 * 0.1]])
    expected = np.hypot(of_gaps, 0.1 * of_gains)
    assert list(effects.query("factor == 'density'")["se"]) == pytest.approx(expected, rel=0.01)
    assert effects.query("factor != 'density'")["se"].max() < 1e-9


def scores_with_gains(gains):
    """`knn` and `new` have these gains over `bias`, in a cell for each."""
    values = np.ones((1, len(gains), 3, 3))
    values[0, :, 1:] -= np.multiply.outer(gains, [1, 2, 1])[:, None]
    cells = pd.DataFrame({"density": np.arange(len(gains))})
    return ScoreArray(cells, ["bias", "knn", "new"], ["mae", "mse", "ndcg@5"], values)


@pytest.mark.parametrize(
    ("gain_in_fidelity", "scales"), [(0.04, [0, 0.25, 0.5, 2]), (0.001, [0, 1, 1, 2])]
)
def test_a_gap_is_scaled_by_the_gain_or_loss_in_the_cell_up_to_a_limit(gain_in_fidelity, scales):
    fidelity = planted_fidelity(real=[1, 1 - gain_in_fidelity], bias=0, knn=-0.002)
    gaps = gaps_in_cells(scores_with_gains([0, 0.01, -0.02, 0.3]), fidelity, "bias")
    np.testing.assert_allclose(gaps[:, 1], np.outer(scales, [-0.002, -0.004, 0]))
    assert not gaps[:, [0, 2]].any()


@pytest.mark.parametrize("baseline", [None, "mean", "bias"])
def test_a_gap_stays_as_it_is_where_the_baseline_has_no_score(baseline):
    scores = scores_with_gains([0, 0.3])
    scores.values[:, :, 0] = np.nan
    gaps = gaps_in_cells(scores, planted_fidelity(bias=0.001, knn=0.002), baseline)
    np.testing.assert_allclose(gaps[:, 1], [[0.002, 0.004, 0]] * 2)


def test_with_no_fidelity_there_is_no_gap():
    assert not gaps_in_cells(scores_with_gains([0, 0.3]), planted_fidelity(), "bias").any()


def test_draws_that_agree_still_leave_the_sampling_error_of_the_real_ratings():
    summary = planted(lambda fits: 0, noise=0).tables["summary"].query("method == 'bias'")
    np.testing.assert_allclose(summary["se"] / summary["mean"], 0.8 / np.sqrt(10**6))


@pytest.mark.parametrize("repeats", [5, 10])
def test_cells_are_supported_up_to_about_5_percent_from_the_draws(repeats):
    spreads = {0.05: 0.0, 0.1: 0.013, 0.2: 0.06}  # which give ±0%, ±4% and ±18%
    summary = planted(lambda fits: fits["density"].map(spreads), repeats).tables["summary"]
    summary = summary.query("n * m >= 80_000 or @repeats == 10")  # in less, it could be chance
    assert (summary["supported"] == (summary["density"] < 0.2)).all()


@pytest.mark.parametrize("repeats", [5, 10])
def test_the_sampling_error_of_small_test_sets_is_not_taken_for_draws_that_disagree(repeats):
    fits = planted_fits(ERRORS, repeats=repeats, noise=0.15, draws=5).assign(n_test=30)
    tables = reported(ERRORS, tables={"fits": fits}, repeats=repeats, draws=5).tables
    assert tables["summary"]["supported"].all()


def test_a_method_with_much_variance_of_its_own_leaves_nearly_all_cells_supported():
    assert planted(lambda fits: 0, noise=0.08).tables["summary"]["supported"].mean() > 0.95


def test_an_unsupported_cell_has_no_winner_and_feeds_no_effect_law_or_finding():
    results = planted(lambda fits: 0.02 * (fits["density"] > 0.1))
    tables = results.tables
    winners = tables["winners"].groupby("density")["standing"].agg(set)
    assert winners.to_dict() == {0.05: {"winner"}, 0.1: {"winner"}, 0.2: {"best"}}
    for name in ("effects", "factors"):
        assert list(tables[name].query("factor == 'density'")["to"]) == [0.1, 0.1]
    assert set(tables["laws"]["cells"]) == {32}

    [advice] = findings_of(results, Advice)
    assert advice.place.cell["density"] == 0.1 and advice.leads == {"als": 32}
    assert findings_of(results, Trust)[0].unsupported == 16
    [caution] = results.conclusions.cautions
    assert "can speak for 32 of 48 cells, those with density up to 0.1." in caution


def test_the_trust_in_the_advice_follows_the_width_of_its_intervals():
    [sharp] = findings_of(planted(lambda fits: 0), Trust)
    [noisy] = findings_of(planted(lambda fits: 0, noise=0.08), Trust)
    assert sharp.decided == 48 > noisy.decided
    assert sharp.half_width < 0.02 < 0.05 < noisy.half_width


def test_too_few_repeats_for_the_draws_get_a_caution():
    [caution] = planted(lambda fits: 0, repeats=7).conclusions.cautions
    assert "Give 10 repeats" in caution
    assert planted(lambda fits: 0).conclusions.cautions == []


@pytest.mark.parametrize("metric", ["mae", "ndcg@5"])
def test_a_caption_claims_the_model_error_only_for_a_metric_of_ratings(metric):
    caption = reported(ERRORS, metric, draws=5).planned_figures()[0].caption
    assert "aEst's uncertainty" in caption
    assert ("its measured model error" in caption) == (metric == "mae")


def test_unsupported_cells_are_drawn_hollow():
    results = planted(lambda fits: 0.05 * (fits["density"] > 0.1))
    figures = {planned.name: planned for planned in results.planned_figures()}
    by_density = figures["overview_planted"].draw().axes[2]
    hollow = [line for line in by_density.lines if line.get_markerfacecolor() == "white"]
    assert [list(line.get_xdata()) for line in hollow] == [[0.2], [0.2]]
    assert [len(axes.texts) for axes in figures["winners_planted"].draw().axes] == [16, 16, 0]


def test_a_grid_with_no_supported_cell_has_no_findings_and_is_still_drawn():
    timings = planted_fits(ERRORS, "fit_seconds").assign(predict_seconds=0.0)
    results = planted(lambda fits: 0.05).with_tables({"timings": timings}).with_derived()
    conclusions = results.conclusions
    assert conclusions.findings == [] and "speak for no cell" in conclusions.cautions[0]
    assert results.tables["effects"].empty and results.tables["timings_tradeoff"].empty
    assert all(render(planned) for planned in results.planned_figures()[:2])
