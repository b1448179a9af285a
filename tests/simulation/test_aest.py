import pickle

import numpy as np
import pytest
from scipy import stats

from recoexp.errors import ResultsError
from recoexp.numerics.factors import dots
from recoexp.simulation import completing, posterior
from recoexp.simulation.completion import Completion
from recoexp.simulation.corners import Corner
from recoexp.simulation.draw import keyed_normal
from tests.planted import all_pairs, dataset_of, planted_matrix, predicted, ratings_of, thinned

TRUTH = planted_matrix(120, 70)
KNOWN = thinned(TRUTH, 0.4)
DATA = dataset_of(KNOWN)
PAIRS = all_pairs(DATA.ratings)
MISSING = np.isnan(KNOWN)


def complete(*arguments):
    return completing.complete(*arguments)[1]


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


def test_filled_cells_are_as_hard_to_predict_as_the_ratings_that_they_stand_for():
    """One sample of so few ratings can be 4% harder than the rest, so there are several."""

    def errors(matrix, missing):
        train = thinned(np.where(missing, matrix, np.nan), 0.6, seed=99)
        predictions = [predicted(name, ratings_of(train)) for name in ("bias", "als", "knn")]
        return np.abs(np.clip(predictions, 1, 5) - matrix)[:, missing & np.isnan(train)].mean(
            axis=1
        )

    ratios = []
    for seed in range(6):
        known = thinned(TRUTH, 0.4, seed)
        missing = np.isnan(known)
        filled = whole(complete(dataset_of(known), Completion(), seed))
        ratios.append(errors(filled, missing) / errors(TRUTH, missing))
        assert np.corrcoef(filled[missing], TRUTH[missing])[0, 1] > 0.7
    np.testing.assert_allclose(np.mean(ratios, axis=0), 1, atol=0.03)


@pytest.mark.parametrize("edges", [(-np.inf, -1), (-0.3, 0.4), (1.5, 2), (2, np.inf)])
def test_latent_values_follow_the_truncated_normal(edges):
    count, fitted, noise = 20_000, 0.2, 0.8
    codes = np.zeros(count, np.int32)
    drawn = np.random.default_rng(0).random(count, np.float32)
    tables = (posterior._PHI, posterior._INVERSE_PHI)
    edges = np.array(edges, float)
    posterior._draw_between(
        edges, codes, np.full(count, fitted), np.array([noise]), codes, tables, drawn
    )
    expected = stats.truncnorm(*(edges - fitted) / noise, fitted, noise)
    assert stats.kstest(drawn, expected.cdf).statistic < 0.012


def test_each_draw_is_the_same_alone_and_among_others_on_any_number_of_threads(tmp_path):
    completion = Completion(params={"sweeps": 20})
    together = completing.complete(DATA, completion, 1, tmp_path, [1, 2, 3], threads=3)
    alone = completing.complete(DATA, completion, 1, None, [3], threads=1)
    assert np.array_equal(whole(together[3]), whole(alone[3]))
    assert (whole(together[1]) != whole(together[2]))[MISSING].mean() > 0.2
    assert len(list(tmp_path.iterdir())) == 3


def test_a_chain_that_starts_with_almost_no_factors_still_ends_with_those_that_are_plain():
    data = dataset_of(thinned(planted_matrix(1500, 400), 0.06))
    aests = completing.complete(data, Completion(params={"sweeps": 40}), 1, draws=[1, 2])
    users, items = np.indices((200, 400), np.int32).reshape(2, -1)
    middle, low = (aests[draw].filling.signal for draw in (1, 2))
    products = [dots(signal.users, signal.items, users, items) for signal in (middle, low)]
    assert np.corrcoef(products)[0, 1] > 0.7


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


def test_a_stored_aest_with_any_damaged_header_is_refused_or_unchanged(tmp_path):
    completion = Completion(params={"sweeps": 5})
    expected = whole(complete(DATA, completion, 1, tmp_path))
    [path] = tmp_path.iterdir()
    content = path.read_bytes()
    listing = content.index(b"PK\x01\x02")
    for place in [*range(200), *range(listing, len(content))]:
        path.write_bytes(content[:place] + bytes([content[place] ^ 0x49]) + content[place + 1 :])
        try:
            assert np.array_equal(whole(complete(DATA, completion, 1, tmp_path)), expected)
        except ResultsError as error:
            assert "damaged" in str(error)


def test_smaller_corners_lie_inside_larger_ones(aest):
    small, large = (
        Corner.of(aest, *shape, np.random.default_rng(4)) for shape in [(9, 5), (30, 20)]
    )
    inner = small.ratings(np.arange(45)).values.reshape(9, 5)
    assert np.array_equal(inner, large.ratings(np.arange(600)).values.reshape(30, 20)[:9, :5])
    assert np.array_equal(inner, whole(aest)[np.ix_(small.users, small.items)])
    assert list(small.users) != sorted(small.users)
