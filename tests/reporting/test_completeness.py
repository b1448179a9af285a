"""Reports on studies of which some fits failed or have not been run."""

import numpy as np
import pandas as pd
import pytest
import yaml

from recoexp.execution.tasks import run_task
from recoexp.reporting.best_method import best_method
from recoexp.reporting.findings import Advice
from recoexp.reporting.manifest import FitCounts
from recoexp.runner.opening import describe_study, open_study
from recoexp.studies.kinds import results_of
from tests.planted import planted_matrix, thinned, write_config, write_ratings
from tests.reporting.planted import findings_of

METHODS = ["mean", "bias", {"name": "bias", "label": "twin"}]
GRID = {"n": [30, 40, 50], "m": [20, 30, 40], "density": [0.3, 0.5]}


class Computed:
    """A study's fits, to be reported on with some of them taken away."""

    def __init__(self, folder, **keys):
        config = write_config(folder, **keys)
        if keys.get("study") == "select":
            settings = yaml.safe_load(config.read_text())
            del settings["methods"]
            config.write_text(yaml.safe_dump(settings))
        study = open_study(config)
        tasks = study.tasks()
        work = study.prepare(folder / "store", tasks, threads=1)
        self.manifest = describe_study(study, config)
        self.fits = [
            (fit.where, record.result)
            for task in tasks
            for fit, record in zip(task.fits, run_task(work, task), strict=True)
        ]

    def report(self, **losses):
        """The tables, and the cautions as one text."""
        results = self.results(**losses)
        return results.tables, " ".join(results.conclusions.cautions)

    def results(self, failed=lambda where: False, missing=lambda where: False):
        run = [(where, result) for where, result in self.fits if not missing(where)]
        done = [where | result for where, result in run if not failed(where)]
        errors = [where | {"error": "planted"} for where, _ in run if failed(where)]
        counts = {"done": len(done), "failed": len(errors), "missing": len(self.fits) - len(run)}
        manifest = self.manifest.model_copy(update={"fits": FitCounts(**counts)})
        return results_of(manifest).with_fits(done, errors)


def at(**values):
    return lambda where: all(where.get(name) == value for name, value in values.items())


def with_values(table, column="mean"):
    return set(table.dropna(subset=column)["method"])


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    keys = {"methods": METHODS, "strata": ["user_activity"], "holdout": {"repeats": 4}}
    return Computed(tmp_path_factory.mktemp("compare"), study="compare", **keys)


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    return Computed(tmp_path_factory.mktemp("sweep"), methods=METHODS, grid=GRID)


LOSSES = [("failed", "1 fit(s) failed"), ("missing", "some fits have not been run")]


@pytest.mark.parametrize(("how", "why"), LOSSES)
def test_a_method_that_lacks_one_split_has_no_mean_in_a_comparison(comparison, how, why):
    whole, _ = comparison.report()
    tables, cautions = comparison.report(**{how: at(method="twin", repeat=2)})
    for name in ("summary", "leaderboard", "strata"):
        assert with_values(tables[name]) == {"mean", "bias"}
    assert with_values(tables["winners"]) == {"bias"}
    assert set(tables["pairs"].dropna(subset="difference")["other"]) == {"bias"}
    columns = ["mean", "se", "repeats"]
    pd.testing.assert_frame_equal(tables["summary"][columns][:4], whole["summary"][columns][:4])
    assert len(tables["fits"]) == 11
    assert f"no mean is given for twin: {why}" in cautions


@pytest.mark.parametrize(("how", "why"), LOSSES)
def test_a_method_that_lacks_one_repeat_has_no_mean_there_and_no_effect_or_law(sweep, how, why):
    whole, _ = sweep.report()
    tables, cautions = sweep.report(**{how: at(method="twin", n=40, m=30, density=0.3, repeat=3)})
    here = "n == 40 and m == 30 and density == 0.3"
    for name in ("summary", "timings_summary", "timings_tradeoff"):
        assert with_values(tables[name].query(here)) == {"mean", "bias"}
        assert with_values(tables[name].query(f"not ({here})")) == {"mean", "bias", "twin"}
    assert "twin" not in set(tables["winners"].query(here)["method"])
    assert tables["pairs"].query(f"{here} and other == 'twin'")["difference"].isna().all()
    for name in ("effects", "factors", "laws", "timings_effects", "timings_laws"):
        assert "twin" in set(whole[name]["method"])
        expected = whole[name].query("method != 'twin'").reset_index(drop=True)
        pd.testing.assert_frame_equal(tables[name], expected)
    assert f"no mean is given for twin in 1 cell(s), nor any effect or law: {why}" in cautions


@pytest.mark.parametrize(("how", "why"), LOSSES)
def test_a_method_that_lacks_one_holdout_has_no_fidelity(sweep, how, why):
    tables, cautions = sweep.report(**{how: at(method="twin", fidelity="simulated", repeat=1)})
    for column in ("real_mae", "simulated_mae", "gap"):
        assert with_values(tables["fidelity"], column) == {"mean", "bias"}
    assert f"no fidelity is given for twin: {why}" in cautions
    assert "no mean" not in cautions


def test_a_winner_is_not_said_to_beat_a_method_that_has_no_mean(sweep):
    results = sweep.results(failed=at(method="twin", n=50, density=0.5, repeat=3))
    [advice] = findings_of(results, Advice)
    best = best_method(results, advice.dataset, advice.metric, advice.place)
    assert best.standing == "winner" and not best.is_among_all


def test_a_stored_mean_that_leaves_out_a_failed_fit_is_named(comparison):
    failures = comparison.results(failed=at(method="twin", repeat=2)).tables["failures"]
    (said,) = comparison.results().with_tables({"failures": failures}).conclusions.cautions
    assert "the stored means of twin leave out failed fits" in said


def test_a_split_on_which_all_methods_fail_leaves_its_cell_no_mean(sweep):
    tables, cautions = sweep.report(failed=at(n=30, m=20, density=0.3, repeat=3))
    assert len(tables["summary"].dropna(subset="mean").groupby(["n", "m", "density"])) == 17
    assert tables["effects"].empty and "laws" not in tables
    assert "no mean is given for mean, bias or twin in 1 cell(s)" in cautions


def test_a_stopped_run_has_all_its_means_on_the_same_repeats(sweep):
    def after_the_stop(where):
        return where["repeat"] == 3 or (where["repeat"] == 2 and where.get("n") == 30)

    tables, cautions = sweep.report(missing=after_the_stop)
    first = tables["fits"].query("repeat == 1")
    assert list(tables["summary"].query("metric == 'mae'")["mean"]) == list(first["mae"])
    assert "every mean rests on the same 1 of 3 repeats" in cautions


@pytest.mark.parametrize("study", ["compare", "select"])
def test_a_failure_on_the_last_given_split_leaves_no_mean(tmp_path, study):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"user": np.arange(90) // 9, "item": np.arange(90) % 9})
    table = table.assign(rating=rng.integers(1, 6, 90), x=rng.normal(size=90))
    for i in range(3):
        table[table.index % 3 != i].to_csv(tmp_path / f"train{i}.csv", index=False)
        table[table.index % 3 == i].to_csv(tmp_path / f"test{i}.csv", index=False)
    splits = [{"train": f"train{i}.csv", "test": f"test{i}.csv"} for i in range(3)]
    keys = {"datasets": [{"splits": splits, "covariates": ["x"]}], "holdout": {"kind": "given"}}
    computed = Computed(tmp_path, study=study, **keys)
    name = {"compare": "summary", "select": "selection"}[study]
    assert computed.report()[0][name]["mean"].notna().all()
    tables, cautions = computed.report(failed=at(repeat=3))
    assert name not in tables or tables[name]["mean"].isna().all()
    assert "no mean is given" in cautions


def test_a_metric_that_a_split_leaves_undefined_for_all_methods_keeps_its_mean(tmp_path):
    write_ratings(tmp_path / "ratings.csv", thinned((planted_matrix() >= 5).astype(float), 0.5))
    keys = {"metrics": ["auc"], "holdout": {"size": 6}}
    tables, cautions = Computed(tmp_path, study="compare", **keys).report()
    defined = tables["fits"].query("method == 'bias'")["auc"].dropna()
    assert 1 < len(defined) < 10
    assert list(tables["summary"]["repeats"]) == [len(defined)] * 2
    assert tables["summary"]["mean"][1] == pytest.approx(defined.mean())
    assert "no mean" not in cautions
