import re

import numpy as np
import pytest

from tests.reporting.planted import planted_fidelity, planted_fits, reported


def bias(n, m, density):
    """Density matters most, n less, and m no more from 200 on."""
    return (density / 0.1) ** -0.1 * (n / 100) ** -0.05 * (min(m, 200) / 200) ** -0.04


PLANTED = {
    "mean": lambda *_: 1.3,
    "bias": bias,
    "knn": lambda n, m, d: bias(n, m, d) + (-0.02 if d > 0.1 else 0.02),
    "twin": lambda n, m, d: bias(n, m, d) + (0.02 if d > 0.1 else 0),
    "awful": lambda n, m, d: 1.5 if n == 100 else 1.29,
}


@pytest.fixture(scope="module")
def planted():
    timings = planted_fits(PLANTED, "fit_seconds", noise=0)
    costs = timings["method"].map({"mean": 1, "bias": 2, "twin": 3, "knn": 4, "awful": 5})
    seconds = 1e-6 * costs * timings["n"] * timings["m"] ** 2 * timings["density"] ** 0.5
    fidelity = planted_fidelity(1.0, bias=0.01, knn=-0.1)
    timings = timings.assign(fit_seconds=seconds, predict_seconds=0.0)
    return reported(PLANTED, tables={"timings": timings, "fidelity": fidelity})


def test_effects_recover_each_step_and_where_returns_diminish(planted):
    effects = planted[1]["effects"].query("method == 'bias'").set_index(["factor", "from"])
    assert list(effects.loc["n", "per_doubling"]) == pytest.approx([2**-0.05 - 1] * 3, abs=5e-4)
    assert list(effects.loc["m", "to"]) == [100, 200, 400]
    last = effects.loc[("m", 200)]
    assert last["ci_low"] < 0 < last["ci_high"]
    starts = effects.groupby("factor")["diminishing_from"].first()
    assert starts.dropna().to_dict() == {"m": 200}


def test_returns_are_not_said_to_diminish_where_noise_could_hide_a_gain():
    _, tables = reported({"bias": bias}, noise=0.3)
    assert tables["effects"]["diminishing_from"].isna().all()


def test_the_winners_are_the_planted_ones_and_twins_tie(planted):
    winners = planted[1]["winners"]
    dense, sparse = winners.query("density > 0.1"), winners.query("density <= 0.1")
    assert set(zip(dense["method"], dense["standing"], strict=True)) == {("knn", "winner")}
    assert set(sparse["method"]) == {"bias", "twin"}
    assert (sparse["standing"] == "winner").sum() <= 2  # of 32


def test_higher_is_better_turns_the_winner_round():
    report, tables = reported({"a": lambda *_: 0.5, "b": lambda n, *_: 0.3 * n**0.15}, "accuracy")
    assert set(tables["winners"]["method"]) == {"b"}
    gain = re.search(
        r"improves b's Accuracy by ([\d.]+)%", " ".join(report.conclusions(tables).findings)
    )
    assert float(gain[1]) == pytest.approx(100 * (2**0.15 - 1), abs=0.1)


def test_only_methods_that_beat_all_cheaper_ones_are_worth_their_cost(planted):
    worth = planted[1]["timings_tradeoff"].query("worth_cost and n == 400 and m == 200")
    by_density = worth.groupby("density")["method"].agg(list)
    assert (by_density[0.05], by_density[0.2]) == (["mean", "bias"], ["mean", "bias", "knn"])


def test_run_time_gets_its_effects_and_its_power_law(planted):
    law = planted[1]["timings_laws"].query("method == 'knn'").iloc[0]
    found = law[["constant", "n_power", "m_power", "density_power", "backtest_error"]]
    assert list(found) == pytest.approx([4e-6, 1, 2, 0.5, 0], abs=1e-9)
    np.testing.assert_allclose(
        planted[1]["timings_effects"].query("factor == 'm'")["per_doubling"], 3
    )


def test_the_findings_say_what_was_planted(planted):
    conclusions = planted[0].conclusions(planted[1])
    findings, cautions = " ".join(conclusions.findings), " ".join(conclusions.cautions)
    for part in (
        "at n = 800, m = 400, density = 0.2, knn has the best mean MAE, 0.82",
        "and beats every other method. Its lead over bias is 2.",
        "of 48 supported cells, the best mean is that of ",
        "doubling density improves bias's MAE by 6.7% (95% interval",
        "gains most from density",
        "under 1% from m = 200",
        "knn's MAE differs from bias's by +2.0% (95% interval +2.0% to +2.1%) at density 0.05",
        "and -2.3% (95% interval -2.4% to -2.1%) at density 0.2.",
    ):
        assert part in findings
    assert "awful does worse than always predicting the mean in 12 of 48 cells" in cautions
    assert "fidelity is poor: knn's" in cautions
    assert "conditional on one aEst" in cautions
    assert len(conclusions.cautions) == 3


def test_no_factor_is_said_to_matter_most_where_two_are_equal():
    report, tables = reported({"bias": lambda n, m, d: (n * m) ** -0.05})
    findings = " ".join(report.conclusions(tables).findings)
    assert "improves bias's MAE" in findings and "gains most" not in findings


def test_a_hidden_metric_is_judged_up_to_the_last_density_that_hides_anything():
    errors = {"bias": lambda n, m, d: np.nan if d == 1 else bias(n, m, d)}
    grid = {"n": [100, 200], "m": [50, 100], "density": [0.1, 0.2, 1]}
    report, tables = reported(errors, "mae_hidden", grid)
    findings = " ".join(report.conclusions(tables).findings)
    assert "at n = 200, m = 100, density = 0.2, bias's" in findings
    assert "gains most from density" in findings


def test_harm_is_called_harm_and_a_tiny_effect_is_no_gain():
    report, tables = reported({"a": lambda n, m, d: n**0.3 * m**-0.001}, noise=1e-4)
    findings = " ".join(report.conclusions(tables).findings)
    assert "doubling users (n) worsens it by 23.1% (95% interval 23.1% to 23.1%)" in findings
    assert "doubling items (m) hardly changes a's MAE, by under 0.1%" in findings
    assert not re.search("gain|improve|from n =", findings)


def test_an_advantage_is_given_where_it_is_largest_and_not_where_it_is_surest():
    errors = {"bias": lambda *_: 1, "als": lambda n, m, d: {0.05: 0.98, 0.1: 0.95, 0.2: 0.99}[d]}
    report, tables = reported(errors, noise=1e-4)
    sizes = re.findall(
        r"(-\d.\d)% \(.*?\) at density ([.\d]*\d)", report.conclusions(tables).findings[-1]
    )
    assert sizes == [("-2.0", "0.05"), ("-5.0", "0.1"), ("-1.0", "0.2")]


def test_a_change_in_the_methods_order_is_named():
    fidelity = planted_fidelity([0.70, 0.705, 0.71, 0.9], knn=0.02, als=0, mf=0, mean=0)
    errors = dict.fromkeys(fidelity["method"], bias)
    report, tables = reported(errors, tables={"fidelity": fidelity})
    said = " ".join(report.conclusions(tables).cautions)
    assert "knn is first on real ratings and third on simulated ones" in said
    tables["fidelity"] = planted_fidelity([0.70, 0.705, 0.71, 0.9], knn=0.005, als=0, mf=0, mean=0)
    assert "order" not in " ".join(report.conclusions(tables).cautions)


def test_run_times_have_positive_intervals_that_are_symmetric_in_the_logarithm():
    timings = planted_fits({"bias": bias}, "fit_seconds", repeats=3).assign(predict_seconds=0.0)
    timings["fit_seconds"] = np.random.default_rng(0).lognormal(0, 1, len(timings))
    _, tables = reported({"bias": bias}, repeats=3, tables={"timings": timings})
    summary, effects = tables["timings_summary"], tables["timings_effects"]
    assert (summary["mean"] < 4.3 * summary["se"]).any()  # so a t interval would pass 0
    assert (summary["joint_low"] > 0).all()
    np.testing.assert_allclose(summary["ci_low"] * summary["ci_high"], summary["mean"] ** 2)
    ratios = 1 + effects[["per_doubling_low", "per_doubling", "per_doubling_high"]].to_numpy().T
    np.testing.assert_allclose(ratios[0] * ratios[2], ratios[1] ** 2)


def test_a_harmful_step_is_named_though_the_whole_range_is_a_gain():
    errors = {"bias": lambda n, m, d: {100: 0.9, 200: 0.8, 400: 0.8, 800: 0.84}[n]}
    report, tables = reported(errors, noise=1e-4)
    findings = " ".join(report.conclusions(tables).findings)
    assert "doubling users (n) improves" in findings
    assert "from n = 400 to 800, a doubling worsens bias's MAE by 5.0%" in findings


def test_a_lead_whose_interval_excludes_0_is_explained_if_it_picks_no_winner():
    errors = dict.fromkeys("cdef", lambda *_: 2) | {"a": lambda *_: 1, "b": lambda *_: 1}
    grid = {"n": [10], "m": [10], "density": [0.5]}
    fits = planted_fits(errors, grid=grid, noise=0)
    fits.loc[fits["method"] == "b", "mae"] += 0.025 + 0.03 * np.resize([1, -1], 10)  # t = 2.5
    report, tables = reported(errors, grid=grid, tables={"fits": fits})
    finding = report.conclusions(tables).findings[0]
    assert "cannot be told from b" in finding and "to pick one of 6 methods" in finding
