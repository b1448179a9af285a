import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from recoexp.errors import ResultsError
from recoexp.simulation.calibrated import keyed_normal
from recoexp.simulation.completion import Completion, complete
from recoexp.simulation.corners import Corner
from tests.planted import all_pairs, dataset_of, planted_matrix, predicted, thinned

TRUTH = planted_matrix(120, 70)
KNOWN = thinned(TRUTH, 0.4)
DATA = dataset_of(KNOWN)
PAIRS = all_pairs(DATA.ratings)
MISSING = np.isnan(KNOWN)


def whole(aest):
    return aest.values(PAIRS.users, PAIRS.items).reshape(KNOWN.shape)


@pytest.fixture(scope="module")
def aest():
    return complete(DATA, Completion(), 1)


def test_real_ratings_stay_and_draws_have_their_steps_and_shares(aest):
    values = whole(aest)
    assert np.array_equal(values[~MISSING], KNOWN[~MISSING])
    assert set(values[MISSING]) == {1, 2, 3, 4, 5}
    for star in range(1, 6):
        assert (values[MISSING] == star).mean() == pytest.approx((star == TRUTH).mean(), abs=0.02)


def test_draws_are_as_noisy_as_the_ratings_that_they_stand_for(aest):
    _, mean = aest.filling.median_and_mean(PAIRS.users, PAIRS.items)
    own, real = (np.abs(each - mean.reshape(KNOWN.shape)) for each in (whole(aest), TRUTH))
    assert own[MISSING].mean() == pytest.approx(real[~MISSING].mean(), rel=0.05)
    assert np.corrcoef(mean, TRUTH.ravel())[0, 1] > 0.8


def test_the_floors_predictions_are_the_median_and_mean_of_a_cells_draws(aest):
    users, items = PAIRS.users[::97], PAIRS.items[::97]
    draws = np.array([replace(aest.filling, key=key)(users, items) for key in range(2001)])
    median, mean = aest.filling.median_and_mean(users, items)
    np.testing.assert_allclose(draws.mean(axis=0), mean, atol=0.06)
    assert (np.median(draws, axis=0) == median).mean() > 0.93


def test_a_cell_has_one_value_however_it_is_asked_for(aest):
    some = np.random.default_rng(0).choice(len(PAIRS), 500)
    copy = pickle.loads(pickle.dumps(aest))
    assert np.array_equal(copy.values(PAIRS.users[some], PAIRS.items[some]), whole(aest).flat[some])


def test_keyed_noise_is_standard_normal_and_unrelated_between_neighbours():
    noise = keyed_normal(12345, PAIRS.users, PAIRS.items).reshape(KNOWN.shape)
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.01
    for a, b in ((noise[1:], noise[:-1]), (noise[:, 1:], noise[:, :-1])):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.03


@pytest.mark.parametrize("name", ["bias", "slope_one"])
def test_without_noise_missing_cells_hold_the_clipped_predictions(name):
    aest = pickle.loads(pickle.dumps(complete(DATA, Completion(method=name), 1)))
    expected = np.where(MISSING, predicted(name, DATA.ratings).clip(1, 5), KNOWN)
    np.testing.assert_allclose(whole(aest), expected)


def test_a_complete_matrix_is_its_own_aest(tmp_path):
    assert np.array_equal(whole(complete(dataset_of(TRUTH), Completion(), 1, tmp_path)), TRUTH)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("levels", [[4], [0, 1], np.linspace(-10, 10, 2001)])
def test_any_scale_is_filled_with_its_own_values(levels):
    rng = np.random.default_rng(0)
    matrix = thinned(rng.choice(levels, TRUTH.shape).astype(float), 0.4)
    values = whole(complete(dataset_of(matrix), Completion(params={"sweeps": 20}), 1))
    assert set(values.ravel()) == set(matrix[~np.isnan(matrix)])
    assert values.std() == pytest.approx(np.nanstd(matrix), rel=0.03)


@pytest.mark.parametrize("completion", [{"params": {"sweeps": 5}}, {"method": "als"}])
def test_everyone_loads_the_copy_that_was_stored_first(tmp_path, completion):
    completion = Completion(**completion)
    first = whole(complete(DATA, completion, 1, tmp_path / "a"))
    assert np.array_equal(first, whole(complete(DATA, completion, 1)))
    second = whole(complete(DATA, completion, 2, tmp_path / "b"))
    [kept], [other] = (list((tmp_path / name).iterdir()) for name in "ab")
    other.replace(kept)
    assert not np.array_equal(first, second)
    assert np.array_equal(whole(complete(DATA, completion, 1, tmp_path / "a")), second)
    kept.write_bytes(kept.read_bytes()[:500])
    with pytest.raises(ResultsError, match="damaged"):
        complete(DATA, completion, 1, tmp_path / "a")


def test_smaller_corners_lie_inside_larger_ones(aest):
    small, large = (
        Corner.of(aest, *shape, np.random.default_rng(4)) for shape in [(9, 5), (30, 20)]
    )
    inner = small.ratings(np.arange(45)).values.reshape(9, 5)
    assert np.array_equal(inner, large.ratings(np.arange(600)).values.reshape(30, 20)[:9, :5])
    assert np.array_equal(inner, whole(aest)[np.ix_(small.users, small.items)])
    assert list(small.users) != sorted(small.users)
