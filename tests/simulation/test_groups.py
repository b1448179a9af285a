import numpy as np
import pytest
from scipy import special, stats

from recoexp.numerics.kernels import grouped_values
from recoexp.simulation import groups
from recoexp.simulation.completing import complete
from recoexp.simulation.completion import Completion
from tests.planted import dataset_of, planted_matrix, predicted, ratings_of, thinned

SHAPE = (900, 80)
GROUP_OF = np.arange(SHAPE[1]) // 4


def planted_residuals(loading):
    """Standard normal values, in 20 groups of four items."""
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((SHAPE[0], 20))
    return loading * factors[:, GROUP_OF] + np.sqrt(1 - loading**2) * rng.standard_normal(SHAPE)


def groups_of(residuals):
    ratings = ratings_of(thinned(residuals, 0.4))
    chain = groups.GroupChain(ratings, np.random.default_rng(1))
    for _ in range(30):
        chain.sweep(ratings.values.astype(np.float32), strength=0.6)
    return chain.groups()


def whole_matrix(values_at):
    return values_at(*np.indices(SHAPE, np.int32).reshape(2, -1)).reshape(SHAPE)


def test_planted_groups_are_found_and_each_users_factors_with_them():
    residuals = planted_residuals(0.7)
    found = groups_of(residuals)
    own = np.random.default_rng(2).standard_normal(residuals.size)
    simulated = whole_matrix(lambda users, items: found.mixed_with(own, users, items))
    correlations = np.corrcoef(simulated.T)
    are_related = GROUP_OF[:, None] == GROUP_OF
    assert np.abs(correlations[~are_related]).mean() < 0.04
    np.fill_diagonal(are_related, False)
    assert correlations[are_related].mean() == pytest.approx(0.7**2, abs=0.08)
    assert simulated.std() == pytest.approx(1, abs=0.02)
    assert np.corrcoef(simulated.ravel(), residuals.ravel())[0, 1] > 0.2


def test_unrelated_items_are_given_no_relatives():
    found = groups_of(planted_residuals(0))
    loadings = found.weights / np.sqrt(1 + found.weights**2)
    shared = np.outer(loadings, loadings) * (found.of_items[:, None] == found.of_items)
    assert np.count_nonzero(np.triu(shared, 1)) <= 3


def test_an_item_is_drawn_with_the_odds_that_the_joint_normal_density_gives():
    """The first item is drawn first. With no missing cell, pooling its variances is exact."""
    residuals = planted_residuals(0.7)[:12, [0, 1, 2, 4, 5]].astype(np.float32)
    loadings, shares = np.array([0, -0.5, 0.7]), np.array([0.5, 0.2, 0.3])
    of_items, sizes = np.array([0, 0, 0, 1, 1], np.int32), np.array([2, 2, 1, 2, 0], np.int32)

    log_odds = []
    for group, size in np.ndindex(2, 3):
        a, g = loadings[[size, *sizes[1:]]], np.array([group, *of_items[1:]])
        covariance = np.outer(a, a) * (g[:, None] == g)
        np.fill_diagonal(covariance, 1)
        density = stats.multivariate_normal(cov=covariance).logpdf(residuals).sum()
        log_odds.append(density + np.log(shares[size]))

    ratings = ratings_of(residuals)
    by_item = grouped_values(ratings.by_item, residuals.ravel())
    counts = np.zeros((2, 3))
    for uniform in (np.arange(1000) + 0.5) / 1000:
        state = of_items.copy(), sizes.copy()
        evidence = np.zeros((12, 2), np.float32), np.ones((12, 2), np.float32)
        workspace = np.zeros((3, 2), np.float32), np.zeros(6)
        uniforms = np.full(5, uniform)
        groups._draw_items(by_item, (loadings, shares), uniforms, evidence, workspace, state)
        counts[state[0][0], state[1][0]] += 1
    np.testing.assert_allclose(counts.ravel() / 1000, special.softmax(log_odds), atol=0.002)


def gain_of_knn(matrix):
    """Over `bias`, from half of the cells."""
    train = thinned(matrix, 0.5, seed=1)
    errors = []
    for name in ("bias", "knn"):
        predictions = predicted(name, ratings_of(train)).clip(1, 5)
        errors.append(np.abs(predictions - matrix)[np.isnan(train)].mean())
    return 1 - errors[1] / errors[0]


def gain_on_aest(truth):
    """The same on aEst, which is drawn from a quarter of the cells."""
    data = dataset_of(thinned(truth, 0.25))
    aests = complete(data, Completion(params={"sweeps": 200}), 1, draws=[1, 2, 3])
    return np.mean([gain_of_knn(whole_matrix(aest.values)) for aest in aests.values()])


def test_knn_gains_on_aest_from_planted_groups_which_factors_alone_would_miss():
    truth = np.rint(3 + 1.2 * planted_residuals(0.75)).clip(1, 5)
    assert gain_of_knn(truth) > 0.1  # of which ten factors give it under 0.03
    assert gain_on_aest(truth) == pytest.approx(gain_of_knn(truth), abs=0.025)


def test_with_factors_but_no_groups_knn_gains_no_more_on_aest_than_it_truly_does():
    truth = planted_matrix(*SHAPE, noise=0.8)
    assert gain_on_aest(truth) == pytest.approx(gain_of_knn(truth), abs=0.012)


def test_on_noise_knn_loses_on_aest_as_it_truly_does():
    truth = np.random.default_rng(0).integers(1, 6, SHAPE).astype(float)
    assert gain_on_aest(truth) < gain_of_knn(truth) / 2 < 0
