from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from scipy.sparse.linalg import lsmr

from recoexp.data.splits import holdout
from recoexp.errors import FitError
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.fitting import Evaluation
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.ranking import Judgements
from recoexp.evaluation.records import FitRecord
from recoexp.evaluation.scoring import Scorer
from recoexp.evaluation.trial import Trial
from recoexp.methods.registry import NAMES, built_in
from tests.planted import planted_matrix, ratings_of, thinned

RATINGS = ratings_of(thinned(planted_matrix(), 0.6))
TRAIN, TEST = map(RATINGS.take, holdout(len(RATINGS), 0.2, np.random.default_rng(0)))
TRIAL = Trial((1,), TRAIN, TEST)
TUNED = {"name": "als", "tune": {"rank": [1, 2], "reg": [0.5, 500]}}


class Fitted(NamedTuple):
    record: FitRecord
    predictions: np.ndarray


def run(entry, trial=TRIAL, metrics=("mae",), selection=None):
    predictions = []

    def keep_predictions(record, scorer):
        predictions.append(scorer.predictions("test"))
        return record

    trial = replace(trial, lists=Judgements.held_out(trial.train, trial.test))
    evaluation = Evaluation([*map(Metric.named, metrics)], selection)
    return Fitted(evaluation.run(MethodEntry(**entry), trial, keep_predictions), *predictions)


@pytest.mark.parametrize(
    "entry", [TUNED, *({"name": name} for name in NAMES if built_in(name).gives == "ratings")]
)
def test_changing_only_test_ratings_changes_no_prediction(entry):
    first, second = (
        run(entry),
        run(entry, Trial((1,), TRAIN, TEST.with_values(TEST.values * 0 + 1))),
    )
    assert np.array_equal(first.predictions, second.predictions)
    assert first.record.tuning == second.record.tuning
    assert first.record.scores != second.record.scores


def test_the_best_combination_is_refitted_on_all_training_ratings():
    tuned = run(TUNED)
    rows = tuned.record.tuning
    [chosen] = [row for row in rows if row.chosen]
    assert chosen.params == {"rank": 2, "reg": 0.5}
    assert chosen.score == min(row.score for row in rows)
    assert np.array_equal(
        tuned.predictions, run({"name": "als", "params": chosen.params}).predictions
    )


@pytest.mark.parametrize("lead", ["accuracy", "ndcg@5"])
def test_tuning_maximises_a_metric_for_which_higher_is_better(lead):
    rows = run(TUNED, metrics=[lead]).record.tuning
    assert max(rows, key=lambda row: row.score).chosen
    assert len({row.score for row in rows}) > 1


@pytest.mark.parametrize("lead", ["mae_hidden", "mae_train"])
def test_tuning_uses_the_leading_metrics_holdout_form(lead):
    assert run(TUNED, metrics=[lead]).record.tuning == run(TUNED).record.tuning


def test_a_step_size_that_diverges_loses_the_tuning_but_fails_alone():
    rows = run({"name": "mf", "tune": {"learning_rate": [1e6, 0.1]}, "params": {"reg": 0}}).record
    assert [row.chosen for row in rows.tuning] == [False, True]
    with pytest.raises(FitError, match="NaN"):
        run({"name": "mf", "params": {"learning_rate": 1e6, "reg": 0}})


@pytest.mark.parametrize(
    "entry",
    [
        {"name": "implicit_bpr", "tune": {"learning_rate": [1e6, 0.01]}},
        {
            "name": "regression",
            "params": {"learner": "network", "solver": "sgd", "max_iter": 20},
            "tune": {"learning_rate_init": [1e6, 0.001]},
        },
    ],
)
def test_a_librarys_own_error_for_divergence_loses_the_tuning_too(entry):
    rows = run(entry, metrics=["ndcg@5"]).record.tuning
    assert [(np.isnan(row.score), row.chosen) for row in rows] == [
        (True, False),
        (False, True),
    ]


FAULTY = """\
import numpy as np
from recoexp.methods import Method

class Faulty(Method):
    fault: str

    def fit(self, train, rng):
        if self.fault == "overflow":
            with np.errstate(over="raise"):
                np.exp(np.array([1e6]))
        return {
            "none": lambda pairs: np.full(len(pairs), 3.0),
            "infinite": lambda pairs: np.full(len(pairs), np.inf),
            "column": lambda pairs: np.full((len(pairs), 1), 3.0),
            "nothing": lambda pairs: None,
            "no function": 3.0,
        }[self.fault]
"""


def tuned_with(fault, folder):
    (folder / "own.py").write_text(FAULTY)
    return run({"name": f"{folder / 'own.py'}:Faulty", "tune": {"fault": [fault, "none"]}})


@pytest.mark.parametrize("fault", ["infinite", "overflow"])
def test_a_plug_in_that_diverges_loses_the_tuning(tmp_path, fault):
    assert [row.chosen for row in tuned_with(fault, tmp_path).record.tuning] == [False, True]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("column", "predictions of shape"),
        ("nothing", "predictions of shape"),
        ("no function", "must return a function"),
        ("unknown", "KeyError"),
    ],
)
def test_a_bug_in_one_combination_fails_the_fit(tmp_path, fault, message):
    with pytest.raises(FitError, match=message):
        tuned_with(fault, tmp_path)


@pytest.mark.parametrize(
    ("name", "params", "reason"),
    [
        ("soft_impute", {"max_iter": 2}, "max_iter = 2"),
        ("logistic_mf", {"max_iter": 2}, "max_iter = 2"),
        ("regression", {"learner": "network", "max_iter": 2}, "Maximum iterations"),
        ("regression", {"learner": "logistic", "max_iter": 1}, "failed to converge"),
        ("regression", {"learner": "svm", "max_iter": 2}, "terminated early"),
    ],
)
def test_a_solver_that_stops_at_its_limit_is_recorded_every_time(name, params, reason):
    likes = ratings_of(thinned((planted_matrix() >= 4).astype(float), 0.6))
    trial = Trial((1,), *map(likes.take, holdout(len(likes), 0.2, np.random.default_rng(0))))
    for _ in range(2):
        assert reason in run({"name": name, "params": params}, trial).record.unconverged
    patient = {"name": name, "params": params | {"max_iter": 10**4}}
    assert run(patient, trial).record.unconverged is None


@pytest.mark.parametrize(
    ("name", "limit", "lowered", "reason"),
    [
        ("bias", "numerics.ridge_effects._most_steps", lambda unknowns: 1, "conjugate gradients"),
        ("random_effects", "methods.random_effects._MOST_STEPS", 1, "REML"),
        ("linear", "methods.linear.lsmr", lambda *given, **_: lsmr(*given, maxiter=1), "lsmr"),
    ],
)
def test_solvers_with_fixed_limits_are_recorded_too(monkeypatch, name, limit, lowered, reason):
    assert run({"name": name}).record.unconverged is None
    monkeypatch.setattr(f"recoexp.{limit}", lowered)
    assert reason in run({"name": name}).record.unconverged


def test_an_untuned_method_gets_a_selection_score_only_on_request():
    plain, asked = run({"name": "bias"}), run({"name": "bias"}, selection=50)
    assert plain.record.tuning is None
    assert [(row.params, row.chosen) for row in asked.record.tuning] == [({}, True)]
    assert np.array_equal(plain.predictions, asked.predictions)


def test_ratings_are_clipped_but_lists_are_ranked_by_unclipped_scores():
    trial = Trial((1,), TRAIN, TEST, lists=Judgements(TEST, TRAIN.by_user, is_graded=True))
    truth = RATINGS.matrix().toarray()
    scorer = Scorer(
        lambda pairs: 100 + truth[pairs.users, pairs.items], trial, [], only_ranks=False
    )
    assert scorer.score(Metric.named("mae")).value == pytest.approx(5 - TEST.values.mean())
    assert scorer.score(Metric.named("ndcg@3")).value == pytest.approx(1)


def test_test_ratings_of_unseen_users_or_items_are_counted_as_cold():
    ratings = ratings_of(np.array([[1, 2, 3], [4, 5, np.nan], [1, np.nan, np.nan], [2, 3, np.nan]]))
    trial = Trial((1,), ratings.take([0, 1, 3, 6, 7]), ratings.take([2, 4, 5]))
    record = run({"name": "mean"}, trial).record
    assert (record.n_train, record.n_test, record.n_cold) == (5, 3, 2)


def test_training_error_shows_its_optimism():
    scores = run(
        {"name": "als", "params": {"reg": 1}}, metrics=["rmse", "rmse_train"]
    ).record.scores
    assert scores["rmse_train"] < 0.7 * scores["rmse"]
