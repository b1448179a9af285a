import json

import pytest

from recoexp.reporting.frames import to_csv
from tests.planted import planted_matrix, thinned, write_config, write_ratings
from tests.reporting.planted import GRID, planted_fidelity, planted_fits, reported


def law(n, m, density):
    """Not quite of the fitted form."""
    return 0.7 + 0.5 / (m * density + 3) ** 0.7 + 0.4 / (n * density + 6) ** 0.6


def write_results(
    folder, grid=GRID, gaps=(0.01,), draws=1, spread=lambda fits: 0, own=(), methods=None
):
    """One method for each of the gaps in fidelity. `spread` is how far apart the draws lie."""
    methods = methods or dict.fromkeys(["als", "knn"][: len(gaps)], law)
    fits = planted_fits(methods, grid=grid, noise=0.003, draws=draws)
    fits["mae"] *= 1 + spread(fits) * (fits["draw"] - 3)
    given = {"fits": fits, "fidelity": planted_fidelity(**dict(zip(methods, gaps, strict=True)))}
    results = reported(methods, grid=grid, tables=given, draws=draws, own=own)
    tables = results.tables
    for name, table in tables.items():
        (folder / f"{name}.csv").write_bytes(to_csv(table))
    (folder / "manifest.json").write_text(json.dumps(results.manifest.stored()))
    return tables


@pytest.mark.parametrize("point", [(300, 150, 0.07), (1600, 800, 0.2), (3200, 100, 0.1)])
def test_a_forecast_covers_the_planted_law(tmp_path, recoexp, point):
    [fitted] = write_results(tmp_path)["laws"].itertuples()
    assert fitted.backtest_error < 0.005 < fitted.backtest_copy_error
    n, m, density = point
    [row] = json.loads(
        recoexp("forecast", ".", "--n", n, "--m", m, "--density", density, "--json").stdout
    )
    assert list(row)[:6] == ["dataset", "method", "metric", "mean", "low", "high"]
    assert row["low"] < law(*point) < row["high"]
    assert fitted.backtest_error < row["high"] / row["mean"] - 1 < 0.03


def test_multiples_are_of_the_datas_own_size_and_the_spread_is_called_even(tmp_path, recoexp):
    write_results(tmp_path, own={"n": 800, "m": 200, "density": 0.1})
    done = recoexp("forecast", ".", "--n", "3x", "--m", "1x", "--density", "1x", "--json")
    [row] = json.loads(done.stdout)
    assert row["change_low"] < law(2400, 200, 0.1) / law(800, 200, 0.1) - 1 < row["change_high"] < 0
    assert "evenly spread ratings" in done.stderr
    assert "needs --m and --density" in recoexp("forecast", ".", "--n", "3x", status=2).stderr


@pytest.mark.parametrize("values", [3, 2])
def test_lines_through_a_point_give_a_forecast_or_the_run_says_not(tmp_path, recoexp, values):
    grid = {name: ["0.25x", "0.5x", "1x"][-values:] for name in ("n", "m", "density")}
    grid["around"] = dict.fromkeys(grid, "1x")
    write_ratings(tmp_path / "ratings.csv", thinned(planted_matrix(200, 120), 0.3))
    write_config(tmp_path, grid=grid, holdout={"repeats": 10}, metrics="mae_hidden", methods="bias")
    said = recoexp("run", "study.yaml", "--out", "out").stderr
    assert ("too small for `recoexp forecast`" in said) == (values == 2)
    point = ("--n", "2x", "--m", "1x", "--density", "1x")
    recoexp("forecast", "out", *point, status=0 if values == 3 else 2)


def test_a_point_far_outside_the_grid_is_refused_with_the_reach(tmp_path, recoexp):
    write_results(tmp_path)
    message = recoexp("forecast", ".", "--n", 3201, "--m", 100, "--density", 0.1, status=2).stderr
    assert "reaches from 25 to 3200" in message


def test_a_grid_too_small_for_a_law_is_refused(tmp_path, recoexp):
    write_results(tmp_path, GRID | {"n": [100, 200]})
    message = recoexp("forecast", ".", "--n", 200, "--m", 100, "--density", 0.1, status=2).stderr
    assert "too small" in message


POINT = ("--n", 300, "--m", 150, "--density", 0.07)


def test_a_method_that_aest_misjudges_gets_no_forecast_and_the_others_get_the_warning(
    tmp_path, recoexp
):
    write_results(tmp_path, gaps=(0.01, -0.2))
    done = recoexp("forecast", ".", *POINT, "--json")
    assert [row["method"] for row in json.loads(done.stdout)] == ["als"]
    assert "fidelity is poor: knn's MAE is 0.5600 on simulated ratings and 0.7000" in done.stderr
    assert "no forecast for knn on planted" in done.stderr


def test_a_sweep_whose_fidelity_is_poor_throughout_gives_no_number(tmp_path, recoexp):
    write_results(tmp_path, gaps=(-0.68,))
    done = recoexp("forecast", ".", *POINT, status=2)
    assert "fidelity is poor" in done.stderr
    assert done.stdout == ""


def test_a_method_whose_fidelity_was_not_measured_gets_no_forecast(tmp_path, recoexp):
    write_results(tmp_path, gaps=(0.01, float("nan")))
    done = recoexp("forecast", ".", *POINT, "--json")
    assert [row["method"] for row in json.loads(done.stdout)] == ["als"]
    assert "failed or are missing for knn on planted" in done.stderr


def test_partial_results_without_a_law_do_not_blame_the_grid(tmp_path, recoexp):
    write_results(tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"partial": True}))
    (tmp_path / "laws.csv").unlink()
    assert "partial, and have no law" in recoexp("forecast", ".", *POINT, status=2).stderr


def test_a_range_takes_in_the_draws_and_the_model_error_and_one_draw_is_called_conditional(
    tmp_path, recoexp
):
    def half_width(**planted):
        write_results(tmp_path, **planted)
        done = recoexp("forecast", ".", *POINT, "--json")
        assert ("conditional on one aEst" in done.stderr) == (planted["draws"] == 1)
        [row] = json.loads(done.stdout)
        return row["high"] / row["mean"] - 1

    alone = half_width(draws=1, gaps=(0.02,))
    assert half_width(draws=5, gaps=(0.02,)) > alone + 0.03
    assert half_width(draws=5, gaps=(0,), spread=lambda fits: 0.005) > alone + 0.015


def test_unsupported_cells_feed_no_law_and_get_no_forecast(tmp_path, recoexp):
    tables = write_results(tmp_path, draws=5, spread=lambda fits: 0.05 * (fits["density"] > 0.1))
    assert list(tables["laws"]["cells"]) == [32]
    assert json.loads(recoexp("forecast", ".", *POINT, "--json").stdout)
    for density in (0.18, 0.35):
        done = recoexp("forecast", ".", "--n", 300, "--m", 150, "--density", density, status=2)
        assert "that the data do not support" in done.stderr


def humped(n, m, density):
    """It rises before it falls, and then levels off above `law`. No law has that form."""
    return law(n, m, density) * 1.01 + 0.3 * (5 < m * density < 40)


def test_a_law_that_misses_the_measured_cells_does_not_overrule_them(tmp_path, recoexp):
    methods = {"als": law, "slope_one": humped, "mean": lambda *_: 0.95}
    tables = write_results(tmp_path, gaps=(0, 0, 0), methods=methods)
    point = ("--n", 800, "--m", 400, "--density", 0.2)
    rows = json.loads(recoexp("forecast", ".", *point, "--json").stdout)
    measured = tables["summary"].query("n == 800 and m == 400 and density == 0.2")["mean"]
    assert [row["mean"] for row in rows] == pytest.approx(list(measured), rel=1e-6)
    assert [row["method"] for row in rows if row["best"]] == ["als"]
    assert [row["method"] for row in rows if row["may_be_best"]] == ["als"]


def test_a_method_that_another_clearly_beats_cannot_be_best(tmp_path, recoexp):
    def sudden(n, m, density):
        """No law fits it, so its forecast is very uncertain."""
        return law(n, m, density) - 0.02 + 0.3 * (5 < m * density < 80)

    methods = {"als": law, "slope_one": sudden, "mean": lambda *_: 0.8}
    write_results(tmp_path, gaps=(0, 0, 0), methods=methods, own={"n": 10**5})
    point = ("--n", 1600, "--m", 800, "--density", 0.2)
    als, slope_one, mean = json.loads(recoexp("forecast", ".", *point, "--json").stdout)
    assert slope_one["best"] and slope_one["high"] > mean["mean"]
    assert (als["may_be_best"], mean["may_be_best"]) == (True, False)
    shown = recoexp("forecast", ".", *point).stdout
    assert "No one method is clearly best" in shown and "far less certain than als's" in shown
    assert "no change from the data's own size is given" in shown and "from 1x" not in shown
