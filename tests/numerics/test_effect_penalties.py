"""The estimated penalties against planted variances, and against REML."""

import numpy as np
import pytest

from recoexp.methods.random_effects import reml_penalties
from recoexp.numerics.effect_penalties import estimated_penalties
from tests.planted import planted_matrix, ratings_of, thinned

KNOWN = thinned(planted_matrix(150, 90), 0.1)


def with_effects(shape, per_user, user_spread, item_spread):
    """Noise of variance 1, and effects with exactly these standard deviations."""
    rng = np.random.default_rng(0)
    users, items = (rng.normal(size=size) for size in shape)
    matrix = rng.normal(3, 1, shape)
    matrix += user_spread * users[:, None] / users.std() + item_spread * items / items.std()
    kept = rng.random(shape).argsort(axis=1) < per_user
    return ratings_of(np.where(kept, matrix, np.nan))


@pytest.mark.parametrize(
    ("per_user", "spreads"), [(2, (0.7, 0.5)), (10, (0.3, 0.6)), (10, (2, 1)), (100, (0.1, 0.2))]
)
def test_planted_variances_are_recovered(per_user, spreads):
    penalties = estimated_penalties(with_effects((3000, 700), per_user, *spreads))
    assert penalties == pytest.approx(1 / np.square(spreads), rel=0.15)


def test_a_side_without_effects_gets_a_large_penalty_beside_one_with_them():
    user, item = estimated_penalties(with_effects((3000, 700), 2, 0, 1))
    assert user > 30
    assert item == pytest.approx(1, rel=0.15)


def test_they_are_close_to_reml_when_some_users_rate_far_more_than_others():
    density = np.geomspace(0.005, 0.5, 300)[:, None]
    train = ratings_of(thinned(planted_matrix(300, 180), density))
    assert estimated_penalties(train) == pytest.approx(reml_penalties(train), rel=0.1)


def test_one_rating_for_each_user_leaves_the_users_penalty_to_the_prior():
    user, item = estimated_penalties(with_effects((3000, 100), 1, 0.5, 0.5))
    assert user == pytest.approx(4, rel=0.1)
    assert item == pytest.approx(4, rel=0.2)


@pytest.mark.parametrize(("stretch", "shift"), [(1e-9, 0), (-5, 15), (1e9, 1e12)])
def test_they_do_not_depend_on_the_scale(stretch, shift):
    other = estimated_penalties(ratings_of(stretch * KNOWN + shift))
    assert other == pytest.approx(estimated_penalties(ratings_of(KNOWN)), rel=1e-9)


def test_they_do_not_depend_on_the_order_of_ratings_or_on_unseen_users_and_items():
    train = ratings_of(np.pad(KNOWN, 7, constant_values=np.nan))
    shuffled = train.take(np.random.default_rng(0).permutation(len(train)))
    expected = estimated_penalties(ratings_of(KNOWN))
    assert estimated_penalties(shuffled) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    "matrix",
    [KNOWN[:1], KNOWN[:, :1], KNOWN * 0, KNOWN * 0 + 4.1, KNOWN // 4, np.ones((1, 1))],
    ids=["one user", "one item", "zeros", "constant", "likes", "one rating"],
)
def test_they_are_positive_and_finite_at_the_edges(matrix):
    assert all(0 < penalty < np.inf for penalty in estimated_penalties(ratings_of(matrix)))
