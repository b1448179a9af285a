import numpy as np
import pytest

from recoexp.reporting.best_method import best_method
from recoexp.reporting.findings import Advice, BestMethod, Cost, Gains, Trends
from tests.reporting.planted import GRID, findings_of, planted_fidelity, planted_fits, reported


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
    effects = planted.tables["effects"].query("method == 'bias'").set_index(["factor", "from"])
    assert list(effects.loc["n", "per_doubling"]) == pytest.approx([2**-0.05 - 1] * 3, abs=5e-4)
    assert list(effects.loc["m", "to"]) == [100, 200, 400]
    last = effects.loc[("m", 200)]
    assert last["ci_low"] < 0 < last["ci_high"]
    starts = effects.groupby("factor")["diminishing_from"].first()
    assert starts.dropna().to_dict() == {"m": 200}


def test_returns_are_not_said_to_diminish_where_noise_could_hide_a_gain():
    tables = reported({"bias": bias}, noise=0.3).tables
    assert tables["effects"]["diminishing_from"].isna().all()


def test_the_winners_are_the_planted_ones_and_twins_tie(planted):
    winners = planted.tables["winners"]
    dense, sparse = winners.query("density > 0.1"), winners.query("density <= 0.1")
    assert set(zip(dense["method"], dense["standing"], strict=True)) == {("knn", "winner")}
    assert set(sparse["method"]) == {"bias", "twin"}
    assert (sparse["standing"] == "winner").sum() <= 2  # of 32


def test_higher_is_better_turns_the_winner_round():
    results = reported({"a": lambda *_: 0.5, "b": lambda n, *_: 0.3 * n**0.15}, "accuracy")
    assert set(results.tables["winners"]["method"]) == {"b"}
    [gains] = findings_of(results, Gains)
    assert gains.method == "b"
    assert gains.doublings["n"].gain.value == pytest.approx(2**0.15 - 1, abs=0.001)


def test_only_methods_that_beat_all_cheaper_ones_are_worth_their_cost(planted):
    worth = planted.tables["timings_tradeoff"].query("worth_cost and n == 400 and m == 200")
    by_density = worth.groupby("density")["method"].agg(list)
    assert (by_density[0.05], by_density[0.2]) == (["mean", "bias"], ["mean", "bias", "knn"])


def test_run_time_gets_its_effects_and_its_power_law(planted):
    law = planted.tables["timings_laws"].query("method == 'knn'").iloc[0]
    found = law[["constant", "n_power", "m_power", "density_power", "backtest_error"]]
    assert list(found) == pytest.approx([4e-6, 1, 2, 0.5, 0], abs=1e-9)
    np.testing.assert_allclose(
        planted.tables["timings_effects"].query("factor == 'm'")["per_doubling"], 3
    )


def test_the_findings_say_what_was_planted(planted):
    [advice] = findings_of(planted, Advice)
    assert (advice.method, advice.leads, advice.suffices) == ("knn", {"knn": 16}, 32)
    assert advice.place.cell == {"n": 800, "m": 400, "density": 0.2}
    assert advice.gain.value == pytest.approx(0.02 / bias(800, 400, 0.2), abs=0.001)
    [cost] = findings_of(planted, Cost)
    assert (cost.method, cost.other) == ("knn", "bias")
    assert cost.ratio == pytest.approx(2)
    assert cost.growth == pytest.approx({"n": 1, "m": 3, "density": 2**0.5 - 1})
    assert len(planted.conclusions.findings) <= 5


def test_the_cautions_name_what_was_planted(planted):
    one_draw, poor, awful = planted.conclusions.cautions
    assert "conditional on one aEst" in one_draw
    assert "fidelity is poor: knn's" in poor
    assert "awful does worse than always predicting the mean in 12 of 48 cells" in awful


def test_an_axis_gains_most_only_if_it_is_apart_from_the_others():
    [gains] = findings_of(reported({"bias": bias}), Gains)
    assert gains.largest == "density"
    assert gains.doublings["density"].gain.value == pytest.approx(1 - 2**-0.1, abs=0.001)
    [gains] = findings_of(reported({"bias": lambda n, m, d: (n * m) ** -0.05}), Gains)
    assert gains.largest is None
    assert [step.is_clear for step in gains.doublings.values()] == [True, True, False]


def test_a_hidden_metric_is_judged_up_to_the_last_density_that_hides_anything():
    errors = {"bias": lambda n, m, d: np.nan if d == 1 else bias(n, m, d)}
    grid = {"n": [100, 200], "m": [50, 100], "density": [0.1, 0.2, 1]}
    results = reported(errors, "mae_hidden", grid)
    assert findings_of(results, BestMethod)[0].place.cell["density"] == 0.2
    assert findings_of(results, Gains)[0].largest == "density"


def test_harm_is_a_negative_gain_and_a_tiny_effect_is_not_clear():
    [gains] = findings_of(reported({"a": lambda n, m, d: n**0.3 * m**-0.001}, noise=1e-4), Gains)
    users, items = gains.doublings["n"], gains.doublings["m"]
    assert users.is_clear and users.gain.value == pytest.approx(1 - 2**0.3, abs=1e-4)
    assert items.gain.low > 0 and not items.is_clear


def crossing(n, m, density):
    """Behind bias with up to 10 ratings per user, about level at 20, and ahead from 40."""
    return bias(n, m, density) * (1 - 0.02 * np.log2(m * density / 18))


def test_the_findings_say_how_the_families_differ():
    results = reported({"bias": bias, "als": crossing, "mean": lambda *_: 1.3}, draws=5)
    [trends] = findings_of(results, Trends)
    assert trends.clear == ("m", "density")
    expected = np.mean([crossing(1, m, 0.2) / bias(1, m, 0.2) for m in GRID["m"]])
    expected /= np.mean([crossing(1, m, 0.05) / bias(1, m, 0.05) for m in GRID["m"]])
    assert trends.gains["density"].value == pytest.approx(1 - expected, abs=0.001)


def test_a_method_that_is_always_behind_by_the_same_share_has_the_same_trends():
    results = reported({"bias": bias, "als": lambda *cell: 1.05 * bias(*cell)})
    assert findings_of(results, Trends)[0].clear == ()


def test_a_method_without_a_family_is_left_out_of_the_trends():
    [trends] = findings_of(
        reported({"bias": bias, "als": crossing, "mine": lambda *_: 0.1}), Trends
    )
    assert (trends.factor_method, trends.other) == ("als", "bias")


@pytest.mark.parametrize("noise", [0.002, 0.05])
def test_noise_alone_seldom_gives_a_finding(noise):
    errors = dict.fromkeys(["bias", "knn", "als", "mf"], lambda *_: 1)
    grid = {"n": [100, 200], "m": [50, 100, 200], "density": [0.05, 0.1]}
    with_finding = 0
    for seed in range(20):
        timings = planted_fits(errors, "fit_seconds", grid, noise=0.1, seed=seed + 100)
        tables = {"timings": timings.assign(predict_seconds=0.0)}
        results = reported(errors, grid=grid, noise=noise, seed=seed, tables=tables)
        advice, gains, trends, cost, _ = results.conclusions.findings
        is_clear = any(step.is_clear for step in gains.doublings.values())
        with_finding += any([advice.leads, is_clear, trends.clear, cost.ratio, cost.growth])
    assert with_finding <= 3


def test_run_times_have_positive_intervals_that_are_symmetric_in_the_logarithm():
    timings = planted_fits({"bias": bias}, "fit_seconds", repeats=3).assign(predict_seconds=0.0)
    timings["fit_seconds"] = np.random.default_rng(0).lognormal(0, 1, len(timings))
    tables = reported({"bias": bias}, repeats=3, tables={"timings": timings}).tables
    summary, effects = tables["timings_summary"], tables["timings_effects"]
    assert (summary["mean"] < 4.3 * summary["se"]).any()  # so a t interval would pass 0
    assert (summary["joint_low"] > 0).all()
    np.testing.assert_allclose(summary["ci_low"] * summary["ci_high"], summary["mean"] ** 2, 1e-7)
    ratios = 1 + effects[["per_doubling_low", "per_doubling", "per_doubling_high"]].to_numpy().T
    np.testing.assert_allclose(ratios[0] * ratios[2], ratios[1] ** 2)


def test_a_lead_whose_interval_excludes_0_may_still_pick_no_winner():
    errors = dict.fromkeys("cdef", lambda *_: 2) | {"a": lambda *_: 1, "b": lambda *_: 1}
    grid = {"n": [10], "m": [10], "density": [0.5]}
    fits = planted_fits(errors, grid=grid, noise=0)
    fits.loc[fits["method"] == "b", "mae"] += 0.025 + 0.03 * np.resize([1, -1], 10)  # t = 2.5
    results = reported(errors, grid=grid, tables={"fits": fits})
    best = best_method(results, "planted", results.manifest.metrics[0])
    assert (best.standing, best.tied) == ("tied", ("b",))
    assert best.lead.low > 0
