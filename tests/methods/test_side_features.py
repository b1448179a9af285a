"""`bayes_mf` with implicit feedback and covariates."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import recoexp
from recoexp.data.covariates import Covariate, Covariates
from recoexp.numerics.prior_means import PriorMeans
from tests.planted import predicted, ratings_of

RNG = np.random.default_rng(0)
USER_KIND, ITEM_KIND = RNG.choice([-1, 1], 200), RNG.choice([-1, 1], 90)
TRUTH = 3 + 0.5 * USER_KIND[:, None] + 0.7 * np.outer(USER_KIND, ITEM_KIND)
NOISY = TRUTH + RNG.normal(0, 1.5, TRUTH.shape)
DRAWS = RNG.random(TRUTH.shape)


def error(train, cells=slice(None), **params):
    return np.sqrt(np.mean((predicted("bayes_mf", train, **params) - TRUTH)[cells] ** 2))


def test_who_rated_what_helps_just_where_it_tells_something():
    by_taste = np.where(USER_KIND[:, None] * (np.arange(90) - 44.5) > 0, 0.25, 0.03) > DRAWS
    train = ratings_of(np.where(by_taste, NOISY, np.nan))
    assert error(train, implicit_feedback=True) < 0.85 * error(train)
    train = ratings_of(np.where(DRAWS < 0.2, NOISY, np.nan))
    assert error(train, implicit_feedback=True) == pytest.approx(error(train), rel=0.06)


def test_covariates_serve_unseen_users_and_items():
    matrix = np.where(DRAWS < 0.3, NOISY, np.nan)
    matrix[:20], matrix[:, :10] = np.nan, np.nan
    users = Covariate("kind", "category", (USER_KIND > 0).astype(np.int32), ("a", "b"))
    items = Covariate("size", "number", 5.0 * ITEM_KIND)
    train = replace(ratings_of(matrix), covariates=Covariates((users,), (items,)))
    unseen = np.s_[:20, :10]
    assert error(train, unseen, covariates=True) < 0.2 < 0.7 < error(train, unseen)


def test_the_weights_are_drawn_from_their_posterior():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(300, 3)) + rng.normal(size=(300, 1))
    y = x @ [[1.0], [-2], [0.5]] + rng.normal(0, 0.5, (300, 1))
    means = PriorMeans([sparse.csr_array(x)], np.ones(300, bool), 1)
    draws = []
    for _ in range(3000):
        means.draw(y, np.array([4.0]), rng)
        draws.append(np.linalg.lstsq(x, means.shifts[:, 0])[0])
    np.testing.assert_allclose(
        np.mean(draws[50:], axis=0), np.linalg.lstsq(x, y[:, 0])[0], atol=0.01
    )
    expected = np.sqrt(np.diag(np.linalg.inv(4 * x.T @ x)))
    np.testing.assert_allclose(np.std(draws[50:], axis=0), expected, rtol=0.1)


def test_what_cannot_use_them_is_refused():
    with pytest.raises(recoexp.ConfigError, match="needs covariates of users or items"):
        recoexp.fit(
            "bayes_mf", {"builtin": "insteval", "covariates": []}, params={"covariates": True}
        )
    completion = {"params": {"implicit_feedback": True}}
    with pytest.raises(recoexp.ConfigError, match="draws do not use this"):
        recoexp.run({"datasets": ["insteval"], "methods": ["bias"], "completion": completion})
