import numpy as np
import pandas as pd
import pytest

import recoexp
from recoexp.methods import Method
from recoexp.methods.registry import NAMES
from tests.planted import planted_clicks


def test_predictions_go_by_the_original_ids_seen_or_not(frame):
    frame["item"] = "film " + frame["item"].astype(str)
    model = recoexp.fit("item_mean", frame.sample(frac=1, random_state=0))
    means = frame.groupby("item")["rating"].mean()
    assert model.predict(1, means.index) == pytest.approx(means.to_numpy())
    found = model.predict(["nobody", 2], ["film 10", "no film"])
    assert found == pytest.approx([means["film 10"], frame["rating"].mean()])
    assert model.predict([], []).shape == (0,)


def test_ids_are_matched_as_text(frame):
    model = recoexp.fit("user_mean", {"path": "ratings.csv"})
    own = frame.loc[frame["user"] == 7, "rating"].mean()
    assert model.predict([7, "7", 7.0, "007"], 1) == pytest.approx(
        [own, own, own, frame["rating"].mean()]
    )


def test_long_whole_ids_stay_apart():
    users = [2**60, 2**60 + 1] * 2
    frame = pd.DataFrame({"user": users, "item": [1, 1, 2, 2], "rating": [1, 5, 1, 5]})
    model = recoexp.fit("user_mean", frame)
    assert list(model.predict([*users[:2], 0.5], 1)) == [1, 5, 3]
    assert list(model.predict(frame["user"], frame["item"])) == [1, 5, 1, 5]


@pytest.mark.filterwarnings("ignore::recoexp.methods.ConvergenceWarning")
@pytest.mark.parametrize("name", NAMES)
def test_every_method_answers_for_unseen_ids_and_repeats(frame, name):
    frame["rating"] = (frame["rating"] > 3).astype(int)
    frame["age"] = frame["user"] % 7 * 10
    data = {"frame": frame, "covariates": "age", "ordered": True}
    users, items = [1, "new", 2, "new"], [1, 1, "new", "new"]
    first, second = (recoexp.fit(name, data).predict(users, items) for _ in range(2))
    assert np.isfinite(first).all() and list(first) == list(second)


def test_the_factors_product_is_what_they_add_to_the_effects(frame):
    model = recoexp.fit("als", {"frame": frame, "scale": [-50, 50]}, params={"rank": 3})
    users, items = model.user_factors, model.item_factors
    assert list(users.index) == list(range(1, 61)) and items.shape == (40, 3)
    predicted = np.array([model.predict(user, items.index) for user in users.index])
    effects = predicted - (users @ items.T).to_numpy()
    interaction = effects - effects[:1] - effects[:, :1] + effects[0, 0]
    assert np.abs(interaction).max() < 1e-4 < 0.5 < (users @ items.T).abs().max().max()


def test_bayes_mf_shows_as_many_factors_as_its_rank(frame):
    assert recoexp.fit("bayes_mf", frame, params={"rank": 2}).user_factors.shape == (60, 2)


def test_tuning_chooses_and_params_shows_the_choice(frame):
    model = recoexp.fit({"name": "bias", "tune": {"reg_item": [10**6, 3]}}, frame)
    assert model.params["reg_item"] == 3


class Diverges(Method):
    def fit(self, train, rng):
        return lambda pairs: np.full(len(pairs), np.nan)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda df: recoexp.fit("asl", df), recoexp.ConfigError, 'Did you mean "als"'),
        (lambda df: recoexp.fit("als", df, params={"rnak": 1}), recoexp.ConfigError, '"rank"'),
        (lambda df: recoexp.fit("als", df.iloc[:, :1]), recoexp.DataError, "cannot tell"),
        (lambda df: recoexp.fit("logistic_mf", df), recoexp.ConfigError, "cannot run on"),
        (lambda df: recoexp.fit(Diverges, df), recoexp.FitError, "NaN"),
        (lambda df: recoexp.fit("bias", df).user_factors, recoexp.ConfigError, "no factors"),
        (lambda df: recoexp.fit("bias", df).predict([1, 2], [1]), recoexp.DataError, "2 users"),
        (lambda df: recoexp.fit("bias", df).predict([[1]], 1), recoexp.DataError, "single ID"),
        (lambda df: recoexp.fit("bias", df).predict([1, None], 1), recoexp.DataError, "missing"),
    ],
)
def test_a_mistake_is_one_of_our_errors(frame, call, error, message):
    with pytest.raises(error, match=message):
        call(frame)


@pytest.mark.parametrize("method", ["ease", "ials", "popularity", "bias"])
def test_recommendations_are_the_best_predictions_among_a_users_other_items(method):
    log = planted_clicks().assign(item=lambda log: "i" + log["item"].astype(str))
    model = recoexp.fit(method, log)
    lists = model.recommend([7, "a stranger", 3, 7], k=5)
    assert list(lists.columns) == ["user", "rank", "item", "score"]
    assert lists["user"].tolist() == [7] * 5 + ["a stranger"] * 5 + [3] * 5 + [7] * 5
    assert lists["rank"].tolist() == [1, 2, 3, 4, 5] * 4
    assert lists.merge(log.astype({"user": object})).empty
    np.testing.assert_allclose(lists["score"], model.predict(lists["user"], lists["item"]))
    others = sorted(set(log["item"]) - set(log["item"][log["user"] == 7]))
    np.testing.assert_allclose(lists["score"][:5], np.sort(model.predict(7, others))[:-6:-1])
    everything = model.recommend(7, k=1000)
    assert sorted(everything["item"]) == others
    assert everything[:5].equals(model.recommend().query("user == 7")[:5].reset_index(drop=True))


def test_recommend_takes_no_users_and_refuses_a_wrong_length():
    model = recoexp.fit({"name": "ease", "tune": {"reg": [1e-3, 30]}}, planted_clicks())
    assert model.params == {"reg": 30}
    assert model.recommend([]).empty
    with pytest.raises(recoexp.ConfigError, match="whole number"):
        model.recommend([1], k=0)
