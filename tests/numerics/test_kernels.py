"""Each fast kernel against a slow, obvious version."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Lasso

from recoexp.methods import logistic, random_effects, sgd
from recoexp.numerics.factors import dots
from recoexp.numerics.inverse import negative_inverse
from recoexp.numerics.lasso import lasso
from recoexp.numerics.ridge_effects import ridge_effects
from recoexp.numerics.ridge_rows import solve_side
from recoexp.numerics.vectors import padded
from tests.planted import fitted, planted_matrix, predicted, ratings_of, thinned

KNOWN = thinned(planted_matrix(23, 17), 0.5)
KNOWN[4] = np.nan
TRAIN = ratings_of(KNOWN)
RNG = np.random.default_rng


@pytest.mark.parametrize("rank", [1, 16, 37])
def test_dots_are_inner_products(rank):
    p, q = RNG(0).normal(size=(23, rank)), RNG(1).normal(size=(17, rank))
    ours = dots(padded(p, float), padded(q, float), TRAIN.users, TRAIN.items)
    np.testing.assert_allclose(ours, (p @ q.T)[TRAIN.users, TRAIN.items], atol=1e-12)


@pytest.mark.parametrize("penalties", [(15, 10), (0.01, 3), (0, 0)])
def test_effects_solve_the_ridge_regression_in_any_order_of_ratings(penalties):
    train = TRAIN.take(RNG(0).permutation(len(TRAIN)))
    x = np.hstack([np.eye(23)[train.users], np.eye(17)[train.items]])
    exact = np.linalg.pinv(x.T @ x + np.diag(np.repeat(penalties, [23, 17]))) @ x.T @ train.values
    ours = np.concatenate(ridge_effects(train, train.values, *penalties))
    np.testing.assert_allclose(x @ ours, x @ exact, atol=1e-6)


@pytest.mark.parametrize("size", [2, 11, 16, 17, 35])
def test_each_row_is_drawn_from_its_weighted_ridge_posterior(size):
    rng = RNG(size)
    other, noise = rng.normal(size=(17, size)), rng.normal(size=(23, size))
    penalties, centre = rng.uniform(1, 3, (23, size)), rng.normal(size=size)
    weights = rng.uniform(0.5, 2, 17)
    ours = solve_side(
        TRAIN.by_user, TRAIN.values, padded(other, float), penalties, centre[None], noise, weights
    )
    for user, row in enumerate(KNOWN):
        rated = ~np.isnan(row)
        z = np.column_stack([np.ones(17), other[:, 1:]])[rated] * weights[rated, None]
        targets = (row - other[:, 0])[rated] * weights[rated]
        precision = z.T @ z + np.diag(penalties[user])
        mean = np.linalg.solve(precision, z.T @ targets + penalties[user] * centre)
        shock = np.linalg.solve(np.linalg.cholesky(precision).T, noise[user])
        np.testing.assert_allclose(ours[user, :size], mean + shock, atol=1e-9)
    assert not ours[:, size:].any()


def test_als_ends_where_the_gradient_of_its_loss_is_zero():
    model = fitted("als", TRAIN, rank=3, reg=1, reg_per_rating=0.1, reg_bias=2, iterations=200)
    errors = TRAIN.matrix((TRAIN.values - model(TRAIN)) / model.unit).toarray()
    penalties = 1 + 0.1 * TRAIN.by_user.counts[:, None]
    assert np.abs(model.users).max() > 0.1
    np.testing.assert_allclose(errors @ model.items, penalties * model.users, atol=2e-3)
    np.testing.assert_allclose(errors.sum(axis=1), 2 * model.user_effects, atol=2e-3)


@pytest.mark.parametrize(("rank", "floor"), [(5, -np.inf), (20, 0)])
def test_an_epoch_of_sgd_follows_its_formula(rank, floor):
    rng, step, limit = RNG(0), 0.05, 0.1
    stream = TRAIN.users.copy(), TRAIN.items.copy(), (TRAIN.values - 3).astype(np.float32)
    sgd.shuffle_windows(*stream, rng.random(len(TRAIN)))
    assert sorted(zip(*stream, strict=True)) == [
        *zip(TRAIN.users, TRAIN.items, TRAIN.values - 3, strict=True)
    ]
    p, q = (padded(rng.uniform(0, 0.3, (size, rank))) for size in TRAIN.shape)
    states = [rng.uniform(0, 1, (size, 5)).astype(np.float32) for size in TRAIN.shape]
    slow_p, slow_q, b, c = (array.astype(float) for array in (p, q, *states))
    ratings = list(zip(*stream, strict=True))
    for first in range(0, len(ratings), sgd.BATCH):
        batch = ratings[first : first + sgd.BATCH]
        errors = [r - b[u, 0] - c[i, 0] - slow_p[u] @ slow_q[i] for u, i, r in batch]
        errors = np.clip(errors, -limit / step, limit / step)
        for (u, i, _), e in zip(batch, errors, strict=True):
            b[u, 0] = (b[u, 0] + step * e) / (1 + step * b[u, 1])
            c[i, 0] = (c[i, 0] + step * e) / (1 + step * c[i, 1])
            slow_p[u], slow_q[i] = (
                np.maximum(floor, (slow_p[u] + step * e * slow_q[i]) / (1 + step * b[u, 2])),
                np.maximum(floor, (slow_q[i] + step * e * slow_p[u]) / (1 + step * c[i, 2])),
            )
    sgd.descend(
        np.arange(0, len(ratings), sgd.BATCH),
        *stream,
        p,
        states[0],
        q,
        states[1],
        np.float32(step),
        np.float32(limit),
        np.float32(floor),
    )
    for ours, slow in ((p, slow_p), (q, slow_q), (states[0][:, 0], b[:, 0])):
        np.testing.assert_allclose(ours, slow, atol=1e-5)


def test_sgd_is_as_good_as_als_over_many_windows_of_users_in_the_order_of_their_means():
    matrix = planted_matrix(9000, 50)
    train = ratings_of(thinned(matrix[np.argsort(matrix.mean(axis=1))], 0.7))
    assert len(train) > 2 * sgd.WINDOW
    errors = [np.abs(fitted(name, train)(train) - train.values) for name in ("mf", "als")]
    for part, exact in zip(*(np.array_split(error, 10) for error in errors), strict=True):
        assert part.mean() < 1.05 * exact.mean()


def test_nmf_has_no_negative_factor():
    model = fitted("mf", ratings_of(thinned(planted_matrix(), 0.6)), nonnegative=True)
    assert min(model.users.min(), model.items.min()) == 0 < model.users.max()


def slow_knn(matrix, baseline, similarity, k, shrinkage, damping):
    residuals, result = matrix - baseline, baseline.copy()
    compared = residuals if similarity == "pearson" else matrix
    m = matrix.shape[1]
    s = np.zeros((m, m))
    for i, j in np.ndindex(m, m):
        x, y = compared[~np.isnan(compared[:, [i, j]]).any(axis=1)][:, [i, j]].T
        if i != j and len(x) > 1:
            s[i, j] = x @ y / np.sqrt((x @ x) * (y @ y)) * (len(x) - 1) / (len(x) - 1 + shrinkage)
    for u, i in np.ndindex(matrix.shape):
        rated = [j for j in np.flatnonzero(~np.isnan(matrix[u])) if s[i, j] > 0]
        nearest = sorted(rated, key=lambda j: -s[i, j])[:k]
        result[u, i] += s[i, nearest] @ residuals[u, nearest] / (s[i, nearest].sum() + damping)
    return result


@pytest.mark.parametrize("by", ["item", "user"])
@pytest.mark.parametrize("similarity", ["pearson", "cosine"])
@pytest.mark.parametrize(("shape", "density"), [((23, 17), 0.6), ((80, 70), 0.035)])
def test_knn_follows_its_formula(by, similarity, shape, density):
    matrix = thinned(RNG(1).uniform(1, 5, shape), density)
    train = ratings_of(matrix)
    params = {"similarity": similarity, "k": 3, "shrinkage": 2, "damping": 0.1}
    turn = np.transpose if by == "user" else np.asarray
    baseline = predicted("bias", train)
    slow = turn(slow_knn(turn(matrix), turn(baseline), **params))
    assert not np.allclose(slow, baseline)
    np.testing.assert_allclose(predicted("knn", train, by=by, **params), slow, atol=1e-5)


def test_neighbours_that_tie_for_the_last_place_share_it():
    matrix = np.array([[5, 5, 5], [1, 1, 1], [4, 4, 4], [np.nan, 2, 5]])
    params = {"similarity": "cosine", "k": 1, "damping": 0}
    train = ratings_of(matrix)
    baseline = predicted("bias", train)
    expected = baseline[3, 0] + (matrix - baseline)[3, 1:].mean()
    assert predicted("knn", train, **params)[3, 0] == pytest.approx(expected)


def test_weighted_slope_one_follows_its_formula():
    gaps = KNOWN[:, :, None] - KNOWN[:, None, :]
    counts, sums = (~np.isnan(gaps)).sum(axis=0), np.nansum(gaps, axis=0)
    ours = predicted("slope_one", TRAIN)
    for u, i in np.ndindex(KNOWN.shape):
        rated = ~np.isnan(KNOWN[u])
        if rated.any():
            total = counts[i, rated] @ KNOWN[u, rated] + sums[i, rated].sum()
            assert ours[u, i] == pytest.approx(total / counts[i, rated].sum())


def test_the_plain_means_are_the_rows_and_columns_means():
    known = np.delete(KNOWN, 4, axis=0)
    users, items = np.nanmean(known, axis=1)[:, None], np.nanmean(known, axis=0)
    expected = {
        "user_mean": users,
        "item_mean": items,
        "moments": users + items - np.nanmean(known),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(predicted(name, ratings_of(known)) - values, 0, atol=1e-12)


def test_the_logistic_gradient_matches_finite_differences():
    train = TRAIN.with_values((TRAIN.values >= 4).astype(float))
    sides = [RNG(size).normal(size=(size, 2)) for size in train.shape]
    for side, gradient in zip(sides, logistic.gradient(train, *sides, 0.7), strict=True):
        for place in np.ndindex(side.shape):
            values = []
            for shift in (1e-6, -2e-6, 1e-6):
                side[place] += shift
                values.append(logistic.objective(train, *sides, 0.7))
            assert gradient[place] == pytest.approx((values[0] - values[1]) / 2e-6, abs=1e-6)


def test_logistic_mf_recovers_from_a_step_that_is_far_too_long():
    train = TRAIN.with_values((TRAIN.values >= 4).astype(float))
    p = fitted("logistic_mf", train, eta=1e4, reg=0.1)(train)
    assert -np.log(np.where(train.values == 1, p, 1 - p)).mean() < 0.55


def test_reml_variances_from_several_blocks_are_near_those_from_one(monkeypatch):
    rng = RNG(0)
    matrix = rng.normal(0, 0.5, (300, 1)) + rng.normal(0, 0.3, 200) + rng.normal(size=(300, 200))
    train = ratings_of(thinned(matrix - matrix.mean(), 0.1))
    exact = random_effects.reml_penalties(train)
    np.testing.assert_allclose(exact, [1 / 0.5**2, 1 / 0.3**2], 0.3)
    for block, tolerance in ((199, 1e-4), (20, 0.01)):
        monkeypatch.setattr(random_effects, "BLOCK", block)
        blocked = random_effects.reml_penalties(train)
        assert (blocked != exact).all()
        np.testing.assert_allclose(blocked, exact, tolerance)


def test_the_default_soft_impute_keeps_some_rank_in_small_cells():
    train = ratings_of(thinned(planted_matrix(75, 100), 0.05))
    assert np.linalg.matrix_rank(fitted("soft_impute", train).users, tol=1e-3) > 0


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_penalised_linear_models_meet_their_optimality_conditions(penalty):
    predictions = predicted("linear", TRAIN, penalty=penalty, reg=3) / TRAIN.values.std()
    sums = np.nansum(KNOWN / TRAIN.values.std() - predictions, axis=1)
    effects = predictions[:, 0] - predictions[4, 0]  # user 4 has no rating, and so no effect
    if penalty == "ridge":
        np.testing.assert_allclose(sums, 3 * effects, atol=1e-8)
    else:
        active = np.abs(effects) > 1e-9
        assert 0 < active.sum() < 22
        np.testing.assert_allclose(2 * sums[active], 3 * np.sign(effects[active]), atol=0.01)
        assert np.abs(2 * sums[~active]).max() < 3.01


@pytest.mark.parametrize("reg", [0.5, 8])
def test_the_lasso_equals_scikit_learns_where_a_covariate_can_stand_in_for_indicators(reg):
    x = np.hstack([np.eye(23)[TRAIN.users], np.eye(17)[TRAIN.items], TRAIN.users[:, None] / 9])
    y = TRAIN.values + x[:, -1]
    exact = Lasso(alpha=reg / (2 * len(y)), tol=1e-12, max_iter=10**6).fit(x, y).coef_
    ours = lasso(sparse.csr_array(x), y, reg)
    np.testing.assert_allclose((x - x.mean(axis=0)) @ (ours - exact), 0, atol=1e-3)


@pytest.mark.parametrize("size", [1, 192, 193, 700])
def test_the_inverse_by_blocks_is_as_exact_as_single_precision_allows(size):
    rng = np.random.default_rng(0)
    x = (rng.random((900, size // 2 + 1)) < 0.3)[:, rng.integers(size // 2 + 1, size=size)]
    matrix = x.T.astype(float) @ x  # many columns repeat, so only the penalty makes it regular
    matrix += np.eye(size) * matrix.sum(axis=1).max() / 1e5
    found, exact = matrix.astype(np.float32), np.linalg.inv(matrix)
    negative_inverse(found)
    np.testing.assert_allclose(-found, exact, atol=1e-3 * exact.max())
    with pytest.raises(np.linalg.LinAlgError):
        negative_inverse(-matrix)
