import numpy as np
import pytest
from sklearn import metrics

from recoexp.data.scale import Scale
from recoexp.evaluation.metrics import FORMULAS, Formula, Metric
from recoexp.evaluation.rating_scores import mean_of
from tests.planted import run_study

RNG = np.random.default_rng(0)
BINARY, STARS = Scale(0, 1, 1), Scale(1, 5, 1)


def sample(rng, size=400):
    chance = rng.random(size).round(1).clip(0.05, 0.95)  # rounded, so that there are ties
    return (rng.random(size) < chance).astype(float), chance


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("mae", metrics.mean_absolute_error),
        ("mse", metrics.mean_squared_error),
        ("rmse", metrics.root_mean_squared_error),
        ("log_loss", metrics.log_loss),
        ("auc", metrics.roc_auc_score),
        ("accuracy", lambda truth, p: metrics.accuracy_score(truth, p >= 0.5)),
    ],
)
def test_a_metric_matches_scikit_learn_and_its_se_matches_its_spread(name, reference):
    rng = np.random.default_rng(0)
    truth, predicted = sample(rng)
    assert Metric.named(name).score(truth, predicted, BINARY).value == pytest.approx(
        reference(truth, predicted)
    )
    scores = [Metric.named(name).score(*sample(rng), BINARY) for _ in range(600)]
    spread = np.std([score.value for score in scores])
    assert np.mean([score.se for score in scores]) == pytest.approx(spread, rel=0.1)


def test_accuracy_rounds_to_the_scales_own_steps():
    truth, predicted = np.array([3.5, 3.5, 4, 1]), np.array([3.3, 3.8, 4.2, 1.3])
    assert Metric.named("accuracy").score(truth, predicted, Scale(0.5, 5, 0.5)).value == 0.5


def test_a_new_metric_is_one_row_and_its_formula(tmp_path, monkeypatch):
    def near(truth, predicted, scale):
        return mean_of(1.0 * (np.abs(predicted - truth) < 0.5))

    row = Formula("near", "Share near", "higher", "ratings", near)
    monkeypatch.setattr("recoexp.evaluation.metrics.FORMULAS", (*FORMULAS, row))
    board = run_study(tmp_path, study="compare", metrics=["near"])["leaderboard"]
    assert list(board["method"]) == ["bias", "mean"]
    assert board["mean"].is_monotonic_decreasing
