import numpy as np
import pytest
from sklearn import metrics

from recoexp.data.scale import Scale
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.ranking import RankedLists
from tests.planted import planted_matrix, ratings_of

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


def test_ranking_metrics_on_a_case_worked_on_paper():
    # In order of score, the first user has 5, 2, 4, 4 and the second has 1, 3, with no like.
    ratings = ratings_of(np.array([[4, 5, 2, 4], [3, np.nan, 1, np.nan]]), scale=STARS)
    lists = RankedLists(ratings, np.array([0.1, 9, 7, 6, 1, 2]), RNG)
    second = 1 / np.log2(3)
    expected = {
        "precision@2": (1 / 2 + 0) / 2,
        "precision@3": (2 / 3 + 0) / 2,
        "recall@2": 1 / 3,
        "ndcg@2": ((4 + 1 * second) / (4 + 3 * second) + (2 * second) / 2) / 2,
    }
    assert {name: lists.score(Metric.named(name)).value for name in expected} == pytest.approx(
        expected
    )


def test_ranking_metrics_match_scikit_learn():
    matrix = planted_matrix(30, 20)
    scores = matrix + RNG.normal(size=matrix.shape)
    lists = RankedLists(ratings_of(matrix), scores.ravel(), RNG)
    top, likes = np.argsort(np.argsort(-scores)) < 5, matrix >= 4
    assert likes.any(axis=1).all()
    expected = {
        "ndcg@5": metrics.ndcg_score(matrix - 1, scores, k=5),
        "precision@5": metrics.precision_score(likes, top, average="samples"),
        "recall@5": metrics.recall_score(likes, top, average="samples"),
    }
    assert {name: lists.score(Metric.named(name)).value for name in expected} == pytest.approx(
        expected
    )


def test_ties_are_broken_at_random():
    matrix = np.tile([5.0, 1, 1, 1], (2000, 1))
    lists = RankedLists(ratings_of(matrix), np.zeros(matrix.size), RNG)
    assert lists.score(Metric.named("precision@1")).value == pytest.approx(0.25, abs=0.03)
