"""One more row changes no default's algorithm, where a library's own default would."""

import numpy as np
import pytest

from recoexp.data.covariates import Covariate, Covariates
from recoexp.methods import learners
from recoexp.methods.covariate_use import with_neighbours
from tests.planted import all_pairs, fitted, planted_matrix, ratings_of


def sample(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    return x, 0.4 * x[:, 0] + 0.4 * x[:, 2] + rng.normal(0, 0.8, rows)


@pytest.mark.parametrize("rows", [10_000, 10_001])
def test_boosting_grows_all_its_trees_at_any_size(rows):
    x, y = sample(rows, 0)
    assert learners.pipeline("boosting", {}, 0, x).fit(x, y)[-1].n_iter_ == 100


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("rows", [200, 400])
def test_one_row_past_a_full_batch_does_not_spoil_the_network(rows):
    test_x, test_y = sample(3000, 99)

    def error(count, seed):
        x, y = (array[:count] for array in sample(rows + 1, seed))
        model = learners.pipeline("network", {}, seed, x).fit(x, y)
        return np.sqrt(np.mean((model.predict(test_x) - test_y) ** 2))

    before, after = (np.mean([error(n, seed) for seed in range(4)]) for n in (rows, rows + 1))
    assert after == pytest.approx(before, rel=0.015)


@pytest.mark.parametrize(("levels", "search"), [(2, "kd_tree"), (30, "brute")])
def test_neighbours_are_searched_alike_however_many_rows_and_levels_are_seen(
    monkeypatch, levels, search
):
    labels = tuple(map(str, range(levels)))
    group = Covariate("group", "category", np.arange(60, dtype=np.int32) % levels, labels)
    ratings = ratings_of(planted_matrix(), Covariates(users=(group,)))
    models, pipeline = [], learners.pipeline

    def kept_pipeline(*arguments):
        models.append(pipeline(*arguments))
        return models[-1]

    monkeypatch.setattr(learners, "pipeline", kept_pipeline)
    for rows in (60, 200, 2400):
        fitted("regression", ratings.take(np.arange(rows)), learner="neighbours")
    assert [model[-1]._fit_method for model in models] == [search] * 3


@pytest.mark.parametrize(("seen", "farthest"), [(99, 19), (100, 20)])
def test_one_more_user_adds_at_most_one_neighbour_for_a_cold_start(seen, farthest):
    age = Covariate("age", "number", np.arange(seen + 1.0))
    matrix = planted_matrix(seen + 1, 5)
    matrix[0] = np.nan
    train = ratings_of(matrix, Covariates(users=(age,)))
    asked = []

    def predict(pairs):
        asked.append(set(pairs.users))
        return np.zeros(len(pairs))

    with_neighbours(lambda *_: predict, train, np.random.default_rng(0))(all_pairs(train))
    assert asked[-1] == set(range(1, farthest + 1))
