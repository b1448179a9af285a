import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recoexp.simulation.sprinkling import MOST_HIDDEN, hidden_positions, positions_to_rank, sprinkle

RNG = np.random.default_rng


@given(st.integers(1, 70), st.integers(1, 50), st.floats(0, 1), st.floats(0, 1), st.booleans())
def test_counts_are_exact_and_sparser_ratings_lie_within_denser_ones(n, m, a, b, weighted):
    weights = (RNG(0).uniform(1, 50, n), RNG(1).uniform(1, 50, m)) if weighted else None
    counts = sorted(max(1, round(share * n * m)) for share in (a, b))
    sparse, dense = (sprinkle((n, m), count, RNG(5), weights) for count in counts)
    assert [len(set(sparse)), len(set(dense))] == counts
    assert set(sparse) <= set(dense) <= set(range(n * m))
    hidden = hidden_positions((n, m), dense, RNG(6))
    assert sorted([*dense, *hidden]) == list(range(n * m))
    assert list(positions_to_rank((n, m), dense, RNG(7))) == list(hidden)


def test_the_kept_cells_are_the_first_distinct_draws():
    draws = RNG(3).integers(40 * 30, size=1024)
    assert list(sprinkle((40, 30), 300, RNG(3))) == sorted(list(dict.fromkeys(draws))[:300])


@pytest.mark.parametrize("count", [3, 10])
@pytest.mark.parametrize("weights", [None, (np.array([1.0, 2, 9]), np.array([1.0, 1, 3, 6]))])
def test_cells_are_kept_as_often_as_in_sampling_without_replacement(count, weights):
    p = np.outer(*weights).ravel() if weights else np.ones(12)
    rng, trials = RNG(0), 3000
    ours = np.concatenate([sprinkle((3, 4), count, rng, weights) for _ in range(trials)])
    slow = np.concatenate([rng.choice(12, count, False, p / p.sum()) for _ in range(trials)])
    np.testing.assert_allclose(np.bincount(ours) / trials, np.bincount(slow) / trials, atol=0.04)


def test_a_corner_far_too_large_for_memory_is_sprinkled():
    shape = (3_000_000, 2_000_000)
    kept = sprinkle(shape, 5000, RNG(0))
    hidden = hidden_positions(shape, kept, RNG(1))
    assert len({*kept, *hidden}) == 5000 + MOST_HIDDEN
    assert hidden.mean() / (shape[0] * shape[1]) == pytest.approx(0.5, abs=0.02)
