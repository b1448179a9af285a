"""The methods that rank by likes, against slow and obvious versions."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import optimize
from sklearn.linear_model import ElasticNet

import recoexp
from recoexp import resources
from recoexp.methods import slim
from tests.conftest import ROOT
from tests.execution.lab import slow
from tests.planted import fitted, likes_of, predicted


def random_likes(shape, density):
    rng = np.random.default_rng(0)
    x = rng.random(shape) < density * rng.uniform(0.3, 1.7, shape[1])
    x[np.arange(shape[0]), rng.integers(shape[1], size=shape[0])] = True
    return x.astype(float)


def largest_in_rows(weights, k):
    weights = weights - np.diag(weights.diagonal())
    places = np.argsort(np.argsort(-weights.astype(np.float32), axis=1, kind="stable"), axis=1)
    return np.where(places < k, weights, 0)


def cosine(x, shrinkage):
    norms = np.sqrt(x.sum(axis=1))
    return x @ x.T / (np.outer(norms, norms) + shrinkage)


# In the sparse case each row visits only those it overlaps, and k is too large for ties to matter.
CASES = pytest.mark.parametrize(
    ("shape", "density", "k"), [((70, 45), 0.3, 6), ((400, 900), 0.002, 50)]
)


@CASES
def test_item_knn_and_user_knn_follow_their_formulas(shape, density, k):
    x = random_likes(shape, density)
    found = predicted("item_knn", likes_of(x), k=k, shrinkage=2)
    np.testing.assert_allclose(found, x @ largest_in_rows(cosine(x.T, 2), k).T, rtol=1e-5)
    found = predicted("user_knn", likes_of(x), k=k, shrinkage=2)
    np.testing.assert_allclose(found, largest_in_rows(cosine(x, 2), k) @ x, rtol=1e-5)


@CASES
@pytest.mark.parametrize("normalize", [False, True])
def test_rp3beta_follows_its_formula(shape, density, k, normalize):
    x = random_likes(shape, density)
    users, items = x.sum(axis=1), np.maximum(x.sum(axis=0), 1)
    walks = (x.T * users**-0.8) @ x * items[:, None] ** -0.8 * items**-0.3
    weights = largest_in_rows(walks, k)
    if normalize:
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    found = predicted("rp3beta", likes_of(x), k=k, alpha=0.8, beta=0.3, normalize=normalize)
    np.testing.assert_allclose(found, x @ largest_in_rows(weights.T, k).T, rtol=1e-5)


@pytest.mark.parametrize("shape", [(400, 300), (200, 300), (40, 300), (30, 7)])
@pytest.mark.parametrize("reg", [12, 1e-4])
def test_ease_follows_its_formula_whichever_side_it_inverts(shape, reg):
    x = random_likes(shape, 0.2)
    inverse = np.linalg.inv(x.T @ x + reg * np.eye(shape[1]))
    weights = np.eye(shape[1]) - inverse / inverse.diagonal()
    np.testing.assert_allclose(predicted("ease", likes_of(x), reg=reg), x @ weights, atol=2e-5)


@pytest.mark.parametrize(
    ("confidence", "strength"),
    [("binary", np.sign), ("linear", np.abs), ("log", lambda counts: np.log2(1 + counts))],
)
def test_the_factors_of_ials_minimise_its_loss(confidence, strength):
    counts = random_likes((50, 30), 0.3) * np.random.default_rng(1).integers(1, 9, (50, 30))
    likes = replace(likes_of(counts), values=counts[counts > 0])
    model = fitted("ials", likes, rank=3, reg=2, alpha=1.5, iterations=3000, confidence=confidence)
    errors = (1 + 1.5 * strength(counts)) * (np.sign(counts) - model.users @ model.items.T)
    assert np.abs(model.items).max() > 0.5
    np.testing.assert_allclose(errors.T @ model.users, 2 * model.items, atol=0.002)
    np.testing.assert_allclose(errors @ model.items, 2 * model.users, atol=0.002)


def test_with_no_stated_penalty_each_row_of_ials_has_its_own_and_small_data_keep_their_scores():
    x = random_likes((120, 80), 0.1)
    model = fitted("ials", likes_of(x), rank=4, iterations=100)
    alpha = 0.1 / x[:, x.any(axis=0)].mean()
    errors = (1 + alpha * x) * (x - model.users @ model.items.T)
    penalties = (1 + alpha) * np.sqrt(x.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(errors @ model.items, penalties * model.users, atol=0.01)
    assert 900 < x.sum() < 1200 and predicted("ials", likes_of(x)).max() > 0.3


def test_ials_keeps_up_with_exact_solves_on_counts_that_differ_a_thousandfold():
    x = random_likes((150, 60), 0.15)
    counts = x * np.rint(1 + np.random.default_rng(1).lognormal(4, 2, x.shape))
    likes = replace(likes_of(x), values=counts[x > 0])

    confidences = 1 + 8 * counts

    def loss(p, q):
        return (confidences * (x - p @ q.T) ** 2).sum() + 60 * ((p**2).sum() + (q**2).sum())

    def solved(q, confidences, x):
        rows = zip(confidences, x, strict=True)
        return np.array(
            [np.linalg.solve(q.T * c @ q + 60 * np.eye(32), q.T @ (c * t)) for c, t in rows]
        )

    q = np.random.default_rng(0).normal(0, 0.1 / 32**0.5, (60, 32))
    for _ in range(15):
        q = solved(solved(q, confidences, x), confidences.T, x.T)
    model = fitted("ials", likes, reg=60, confidence="linear")
    assert loss(model.users, model.items) < 1.15 * loss(solved(q, confidences, x), q)


@pytest.mark.parametrize("most_overlaps", [0, 10**6])
def test_slim_agrees_with_scikit_learns_elastic_net(monkeypatch, most_overlaps):
    monkeypatch.setattr(slim, "_MOST_OVERLAPS", most_overlaps)
    x, reg, reg_l1 = random_likes((90, 25), 0.25), 8, 0.7
    net = ElasticNet((reg + reg_l1) / 90, l1_ratio=reg_l1 / (reg + reg_l1), tol=1e-9)
    net.set_params(positive=True, fit_intercept=False)
    weights = [net.fit(x * (np.arange(25) != j), x[:, j]).coef_ for j in range(25)]
    found = predicted("slim", likes_of(x), reg=reg, reg_l1=reg_l1)
    np.testing.assert_allclose(found, x @ np.transpose(weights), atol=0.005)


@pytest.mark.parametrize(
    ("shape", "atol"), [((70, 45), 1e-4), ((45, 70), 1e-4), ((1100, 1200), 0.01)]
)
def test_gf_cf_and_pure_svd_follow_their_formulas(shape, atol):
    tastes = np.arange(shape[0])[:, None] % 6 == np.arange(shape[1]) % 6
    x = np.maximum(random_likes(shape, 0.05), tastes * random_likes(shape, 0.5))
    v = np.linalg.svd(x, full_matrices=False)[2][:6].T
    np.testing.assert_allclose(predicted("pure_svd", likes_of(x), rank=6), x @ v @ v.T, atol=atol)
    roots = np.sqrt(x.sum(axis=0))
    n = x / np.sqrt(x.sum(axis=1, keepdims=True)) / roots
    v = np.linalg.svd(n, full_matrices=False)[2][:6].T
    expected = x @ (n.T @ n + 0.4 * (v / roots[:, None]) @ (v.T * roots))
    found = predicted("gf_cf", likes_of(x), rank=6, weight=0.4)
    np.testing.assert_allclose(found, expected, atol=atol)


def test_the_factors_of_bpr_minimise_its_loss_over_uniform_negatives():
    x, reg = random_likes((30, 14), 0.3), 0.05
    u, i, j = np.nonzero(x[:, :, None] * (1 - x[:, None, :]))

    def loss(factors):
        p, q = factors.reshape(-1, 2)[:30], factors.reshape(-1, 2)[30:]
        squares = p[u] ** 2 + q[i] ** 2 + q[j] ** 2
        return np.mean(np.logaddexp(0, -(p[u] * (q[i] - q[j])).sum(1)) + reg / 2 * squares.sum(1))

    model = fitted("bpr", likes_of(x), rank=2, reg=reg, epochs=2000, learning_rate=0.05)
    found = np.concatenate([model.users, model.items])[:, :2].ravel().astype(float)
    least = optimize.minimize(loss, found, method="L-BFGS-B").fun
    assert least < 0.6 and loss(found) == pytest.approx(least, abs=0.001)


def test_next_item_follows_its_formula():
    x = random_likes((40, 25), 0.3)
    likes = likes_of(x)
    likes = replace(likes, times=np.random.default_rng(1).random(len(likes)))
    rules, histories = np.zeros((25, 25)), np.zeros((40, 25))
    for user in range(40):
        own = likes.users == user
        items = likes.items[own][np.argsort(likes.times[own])]
        for first, second in itertools.combinations(range(len(items)), 2):
            rules[items[first], items[second]] += (second - first <= 4) * (second - first) ** -0.7
        for age, item in enumerate(items[::-1][:4]):
            histories[user, item] = (1 + age) ** -1.2
    counts = x.sum(axis=0) + 1
    rules = (rules + 0.3 * rules.T) / np.outer(counts**0.6, counts**0.2)
    params = {"window": 4, "decay": 0.7, "back": 0.3, "alpha": 0.6, "beta": 0.2, "recency": 1.2}
    np.testing.assert_allclose(
        predicted("next_item", likes, **params), histories @ rules, rtol=1e-5
    )


RANKERS = [
    *("item_knn", "user_knn", "rp3beta", "ease", "slim", "pure_svd", "ials", "bpr"),
    *("implicit_bpr", "implicit_lmf"),
]
# Item i has i users. The user "loner" has two items that nobody else has.
STAIRS = pd.DataFrame(
    [(f"u{user}", item) for item in range(1, 21) for user in range(item)]
    + [("loner", 98), ("loner", 99)],
    columns=["user", "item"],
)


@pytest.mark.parametrize("name", RANKERS)
def test_items_that_a_ranker_knows_nothing_of_come_by_popularity(name):
    most_liked = [20, 19, 18, 17, 16]
    assert list(recoexp.fit(name, STAIRS).recommend("loner", k=5)["item"]) == most_liked
    split = {"train": STAIRS, "test": pd.DataFrame({"user": ["loner"], "item": [20]})}
    study = {"study": "compare", "datasets": [{"splits": [split]}], "holdout": {"kind": "given"}}
    tables = recoexp.run(study | {"methods": [name], "save": "recommendations"}).tables
    assert list(tables["recommendations"]["item"][:5].astype(int)) == most_liked


@pytest.mark.parametrize("cold_start", ["default", "neighbours"])
def test_popularity_fills_a_list_after_the_items_that_have_a_score(cold_start):
    friend = pd.DataFrame({"user": "friend", "item": [99, 97]})
    users = pd.DataFrame({"user": ["loner", "friend"], "age": [30, 40]})
    data = {"frame": pd.concat([STAIRS, friend]), "users": users}
    model = recoexp.fit({"name": "item_knn", "cold_start": cold_start}, data)
    assert list(model.recommend("loner", k=4)["item"]) == [97, 20, 19, 18]


def test_likes_are_1_and_the_counts_stay_in_the_values():
    plays = replace(likes_of(np.eye(3, 4)), values=np.array([7.0, 1, 300]))
    assert plays.likes().matrix().toarray().tolist() == np.eye(3, 4).tolist()
    assert plays.values.tolist() == [7, 1, 300]


@pytest.mark.parametrize("name", RANKERS)
def test_a_user_with_no_like_gets_the_most_liked_items(name):
    x = random_likes((20, 12), 0.4)
    x[5] = 0
    assert predicted(name, likes_of(x))[5].tolist() == x.sum(axis=0).tolist()


@pytest.mark.parametrize(
    ("users", "message"),
    [(20_000, "30,000 items needs about 3.6 GB"), (10_000, "10,000 users needs about 1.2 GB")],
)
def test_ease_refuses_a_catalogue_that_does_not_fit_before_any_work(monkeypatch, users, message):
    monkeypatch.setattr(resources, "free_memory", lambda: 5 * 10**8)
    rows = np.arange(120_000)
    clicks = pd.DataFrame({"user": rows * users // len(rows), "item": rows % 30_000})
    study = {"study": "compare", "datasets": [clicks], "methods": ["ease"]}
    with pytest.raises(recoexp.ConfigError, match=message):
        recoexp.run(study)


def published(name, real_data, *methods):
    """The fits of these methods in a config of configs/published."""
    text = (ROOT / "configs" / "published" / name).read_text()
    config = yaml.safe_load(text.replace("data/", f"{real_data}/"))
    entries = [entry for entry in config["methods"] if isinstance(entry, dict)]
    config["methods"] = [entry for entry in entries if entry["name"] in methods]
    return recoexp.run(config).tables["fits"]


def test_the_published_scores_on_movielens_100k_are_reproduced(real_data):
    fits = published("ml-100k-last.yaml", real_data, "item_knn", "rp3beta", "ease")
    # The first two are those of Chin, Chen and Cong (2022). EASE's are from a dense NumPy version.
    expected = [[0.06473, 0.12195], [0.06457, 0.12407], [0.07452, 0.14422]]
    np.testing.assert_allclose(fits[["ndcg@10", "recall@10"]], expected, atol=0.000005)


@slow
def test_next_item_and_gf_cf_reach_the_published_values(real_data):
    assert (published("amazon.yaml", real_data, "next_item")["ndcg@10"] >= [0.0531, 0.0314]).all()
    recall = published("gowalla.yaml", real_data, "gf_cf")["recall@20"].item()
    assert recall == pytest.approx(0.1849, abs=0.002)
