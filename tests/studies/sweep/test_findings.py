import re

import numpy as np
import pytest

from recoexp import wording
from tests.reporting.planted import GRID, planted_fidelity, planted_fits, reported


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
        r"b gains from more users. .* improves its Accuracy by ([\d.]+)%",
        " ".join(report.conclusions(tables).sentences),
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
    findings, cautions = " ".join(conclusions.sentences), " ".join(conclusions.cautions)
    for part in (
        "knn is best at n = 800, m = 400, density = 0.2. Its MAE is 0.82",
        "and it beats every other method. Its lead over bias is 2.",
        "bias gains most from a higher density. ",
        "That of density improves it by 6.7% (",
        "returns diminish for bias from m = 200. ",
        "2.7% (95% interval 2.7% to 2.8%) from m = 100 to 200, and ",
        "knn's run time grows with users, items and density",
        "+100.0% (95% interval within ±0.1%) for users, +300.0% (within ±0.1%) for items",
        "knn takes 2.0 times as long as bias, the next best by MAE",
    ):
        assert part in findings
    assert "awful does worse than always predicting the mean in 12 of 48 cells" in cautions
    assert "fidelity is poor: knn's" in cautions
    assert "conditional on one aEst" in cautions
    assert len(conclusions.cautions) == 3


def test_no_factor_is_said_to_matter_most_where_two_are_equal():
    report, tables = reported({"bias": lambda n, m, d: (n * m) ** -0.05})
    findings = " ".join(report.conclusions(tables).sentences)
    assert "improves its MAE" in findings and "gains most" not in findings


def test_a_hidden_metric_is_judged_up_to_the_last_density_that_hides_anything():
    errors = {"bias": lambda n, m, d: np.nan if d == 1 else bias(n, m, d)}
    grid = {"n": [100, 200], "m": [50, 100], "density": [0.1, 0.2, 1]}
    report, tables = reported(errors, "mae_hidden", grid)
    findings = " ".join(report.conclusions(tables).sentences)
    assert "at n = 200, m = 100, density = 0.2 is " in findings
    assert "gains most from a higher density" in findings


def test_harm_is_called_harm_and_a_tiny_effect_is_no_gain():
    report, tables = reported({"a": lambda n, m, d: n**0.3 * m**-0.001}, noise=1e-4)
    findings = " ".join(report.conclusions(tables).sentences)
    assert "a gets worse with more users" in findings
    assert "of users worsens its MAE by 23.1% (95% interval within ±0.1%)" in findings
    assert "of items hardly changes it: under 0.1%" in findings
    assert not re.search("gain|improve|from n =", findings)


def claims(errors, **options):
    report, tables = reported(errors, **options)
    return {found.claim: found.detail for found in report.conclusions(tables).findings}


def crossing(n, m, density):
    """Behind bias with up to 10 ratings per user, about level at 20, and ahead from 40."""
    return bias(n, m, density) * (1 - 0.02 * np.log2(m * density / 18))


def test_the_findings_say_which_method_to_use_where_and_from_where_factors_pay():
    found = claims({"bias": bias, "als": crossing, "mean": lambda *_: 1.3}, draws=5)
    assert "use bias up to 10 ratings per user, and als from 20" in found
    evidence = found["factor methods pay from about 40 ratings per user"]
    assert "in 12 of 12 such cells, and in 0 of the other 36" in evidence
    assert re.search(r"als's MAE is better than bias's by up to (4.2|4.3|4.4)%", evidence)
    differing = "the trends differ: the best factor method gains on the best non-factor one with "
    evidence = found[differing + "more items and a higher density"]
    expected = np.mean([crossing(1, m, 0.2) / bias(1, m, 0.2) for m in GRID["m"]])
    expected /= np.mean([crossing(1, m, 0.05) / bias(1, m, 0.05) for m in GRID["m"]])
    assert float(re.search(r"(\S+)% \([^)]*\) for density", evidence)[1]) == pytest.approx(
        100 * (expected - 1), abs=0.1
    )


def test_the_choice_follows_the_users_where_they_decide():
    found = claims({"bias": lambda *_: 1, "knn": lambda n, m, d: 0.97 if n >= 400 else 1.03})
    assert "use bias up to 200 users, and knn from 400" in found


def test_factors_that_need_users_too_or_that_never_pay_are_said_to():
    found = claims({"bias": lambda *_: 1, "als": lambda n, m, d: 1 - 0.03 * (n * m * d >= 32000)})
    assert "factor methods pay from about 80 ratings per user, given 200 users or more" in found
    found = claims({"bias": bias, "als": lambda *cell: 1.05 * bias(*cell)})
    assert "factor methods do not pay at 80 ratings per user, the most that was compared" in found
    assert "the trends of factor and non-factor methods do not clearly differ" in found
    assert "bias serves at every size" in found


def test_an_undecided_level_goes_to_the_better_mean_and_a_middle_win_is_named():
    als = {5: 1.05, 10: 1.003, 20: 0.95, 40: 1.05}
    grid = {"n": [100], "m": [100], "density": [0.05, 0.1, 0.2, 0.4]}
    found = claims({"bias": lambda *_: 1, "als": lambda n, m, d: als[m * d]}, grid=grid)
    assert "use bias up to 10 ratings per user, als at 20, and bias from 40" in found
    verdict = found[
        "factor methods pay in some cells with fewer ratings per user, but do not pay at 40 "
        "ratings per user, the most that was compared"
    ]
    assert "every non-factor method in 1 cell, at 20 ratings per user. als's MAE is" in verdict


def test_a_win_in_one_of_the_densest_cells_is_not_denied_by_the_headline():
    def als(n, m, d):
        return bias(n, m, d) * (0.95 if (n, m * d) == (200, 80) else 1)

    verdict = claims({"bias": bias, "als": als})[
        "factor methods are not shown to pay in 3 of the 4 cells at 80 ratings per user, the most "
        "that was compared"
    ]
    assert verdict.startswith("At n = 800, ")
    assert verdict.endswith("at n = 200, m = 400, density = 0.2.")


@pytest.mark.parametrize(("metric", "kind"), [("mae", "gain"), ("accuracy", "loss")])
def test_a_small_change_is_called_a_gain_or_a_loss_as_a_large_one_is(metric, kind):
    [*_, detail] = claims({"a": lambda n, m, d: n**-0.1 * m**-0.004}, metric=metric).values()
    assert f"of items hardly changes it: a {kind} of 0.3% (" in detail


def test_a_method_that_lacks_one_cell_is_still_chosen_and_no_other_is_called_the_best():
    errors = {
        "bias": bias,
        "knn": lambda n, m, d: 0.9 * bias(n, m, d) if n * m * d > 250 else np.nan,
    }
    fits = planted_fits(errors).dropna()
    found = claims(errors, tables={"fits": fits})
    assert found["knn serves at every size"].startswith("In all 47 cells")
    assert any("bias, the best method with a result in every cell" in claim for claim in found)


def test_a_method_without_a_family_is_named_and_left_out():
    found = claims({"bias": bias, "als": crossing, "mine": lambda *_: 0.1})
    assert found["factor methods pay from about 40 ratings per user"].endswith("leaves out mine.")


def test_a_sure_difference_that_is_too_small_to_matter_is_no_finding():
    errors = {"bias": lambda *_: 1, "als": lambda n, m, d: 1.002 if m * d < 20 else 0.998}
    assert list(claims(errors, noise=1e-5)) == [
        "als and bias are level at n = 800, m = 400, density = 0.2"
    ]


@pytest.mark.parametrize("noise", [0.002, 0.05])
def test_noise_alone_seldom_gives_a_finding(noise):
    errors = dict.fromkeys(["bias", "knn", "als", "mf"], lambda *_: 1)
    grid = {"n": [100, 200], "m": [50, 100, 200], "density": [0.05, 0.1]}
    with_finding = 0
    for seed in range(20):
        timings = planted_fits(errors, "fit_seconds", grid, noise=0.1, seed=seed + 100)
        tables = {"timings": timings.assign(predict_seconds=0.0)}
        found = claims(errors, grid=grid, noise=noise, seed=seed, tables=tables)
        with_finding += len(found) > 1 or not next(iter(found)).startswith("no one method")
    assert with_finding <= 3


def test_no_interval_is_written_with_equal_ends():
    assert (
        wording.estimate(0.014, 0.01398, 0.01402, 2) == "0.01400 (95% interval 0.01398 to 0.01402)"
    )
    assert wording.estimate(0.5, 0.5, 0.5, 2) == "0.50"
    assert wording.change(0.02, 0.0199, 0.0201) == "+2.0% (95% interval within ±0.1%)"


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
    findings = " ".join(report.conclusions(tables).sentences)
    assert "bias gains from more users" in findings
    assert "worse from n = 400 to 800. A doubling there worsens its MAE by 5.0%" in findings


def test_a_lead_whose_interval_excludes_0_is_explained_if_it_picks_no_winner():
    errors = dict.fromkeys("cdef", lambda *_: 2) | {"a": lambda *_: 1, "b": lambda *_: 1}
    grid = {"n": [10], "m": [10], "density": [0.5]}
    fits = planted_fits(errors, grid=grid, noise=0)
    fits.loc[fits["method"] == "b", "mae"] += 0.025 + 0.03 * np.resize([1, -1], 10)  # t = 2.5
    report, tables = reported(errors, grid=grid, tables={"fits": fits})
    finding = report.conclusions(tables).sentences[0]
    assert "cannot be told from b" in finding and "to pick one of 6 methods" in finding
