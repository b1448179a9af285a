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


MATRICES = {
    "groups": np.rint(3 + 1.2 * planted_residuals(0.75)).clip(1, 5),
    "factors": planted_matrix(*SHAPE, noise=0.8),
    "noise": np.random.default_rng(0).integers(1, 6, SHAPE).astype(float),
}


@pytest.mark.parametrize(("name", "within"), [("groups", 0.02), ("factors", 0.01), ("noise", 0.01)])
def test_in_a_denser_cell_knn_gains_on_aest_what_it_truly_would(name, within):
    truth = MATRICES[name]
    data = dataset_of(thinned(truth, 0.25))
    aests = complete(data, Completion(params={"sweeps": 200}), 1, draws=[1, 2, 3])
    gains = [gain_of_knn(whole_matrix(aest.values)) for aest in aests.values()]
    print(name, gains, gain_of_knn(truth))
    assert np.mean(gains) == pytest.approx(gain_of_knn(truth), abs=within)
