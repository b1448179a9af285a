"""Top-k lists and their metrics."""

from dataclasses import replace

import numpy as np
import pytest
import pytrec_eval
from sklearn import metrics

from recoexp.data.ratings import group
from recoexp.data.scale import Scale
from recoexp.errors import FitError
from recoexp.evaluation.lists import NO_ITEM, top_lists
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.ranking import Hits, Judgements
from recoexp.methods import Ranker
from tests.planted import likes_of, planted_matrix, ratings_of

STARS = Scale(1, 5, 1)
TREC_NAMES = {"ndcg": "ndcg_cut", "precision": "P", "recall": "recall", "hit": "success"}
TREC_NAMES["map"] = "map_cut"


def lists_by(scores, train, judgements, k, seed=0):
    def predict(pairs):
        return scores[pairs.users, pairs.items]

    rng = np.random.default_rng(seed)
    return top_lists(predict, train, judgements.users, judgements.excluded, k, rng)[0]


def random_case(seed, n=60, m=23):
    """Some users have trained on nearly all items, and some have no held-out like."""
    rng = np.random.default_rng(seed)
    stars = rng.integers(1, 6, (n, m)).astype(float)
    is_training = rng.random((n, m)) < rng.random((n, 1))
    is_test = ~is_training & (rng.random((n, m)) < 0.4)
    parts = (np.where(part, stars, np.nan) for part in (is_training, is_test))
    return *(ratings_of(part, scale=STARS) for part in parts), rng.normal(size=(n, m))


@pytest.mark.parametrize("is_graded", [False, True])
@pytest.mark.parametrize("k", [1, 5, 10, 40])
def test_each_users_scores_are_trec_evals(k, is_graded):
    train, test, scores = random_case(k)
    judgements = Judgements(test, train.by_user, is_graded)
    lists = lists_by(scores, train, judgements, k)
    judged = Hits.of(lists, judgements, train)

    qrels = {str(user): {} for user in judgements.users}
    for user, item, stars in zip(test.users, test.items, test.values, strict=True):
        qrels[str(user)][str(item)] = int(stars - 1) if is_graded else int(stars >= 4)
    run = {}
    for user in judgements.users:
        candidates = np.setdiff1d(np.arange(23), train.items[train.users == user])
        best = sorted(candidates, key=lambda item: -scores[user, item])[:k]
        run[str(user)] = {str(item): scores[user, item] for item in best}
    measures = {"recip_rank", *(f"{name}.{k}" for name in TREC_NAMES.values())}
    level = 3 if is_graded else 1
    expected = pytrec_eval.RelevanceEvaluator(qrels, measures, level).evaluate(run)

    has_like = np.array([max(grades.values()) >= level for grades in qrels.values()])
    assert not has_like.all()
    assert k == 1 or (lists.items == NO_ITEM).any()
    names = {formula: f"{name}_{k}" for formula, name in TREC_NAMES.items()} | {"mrr": "recip_rank"}
    for formula, name in names.items():
        theirs = np.array([expected[user][name] for user in qrels])
        metric = Metric.named(f"{formula}@{k}")
        ours = metric.score_each_list(judged)
        np.testing.assert_allclose(np.nan_to_num(ours), theirs, atol=1e-12, err_msg=formula)
        if not (is_graded and formula == "ndcg"):  # there, a rating of 2 is worth finding too
            assert metric.score_lists(judged).value == pytest.approx(theirs[has_like].mean())


def test_a_shorter_cut_of_long_lists_scores_as_short_lists_do():
    train, test, scores = random_case(0)
    judgements = Judgements.held_out(train, test)
    long, short = (
        Hits.of(lists_by(scores, train, judgements, k), judgements, train) for k in (12, 3)
    )
    for formula in (*TREC_NAMES, "mrr", "coverage", "novelty"):
        metric = Metric.named(f"{formula}@3")
        assert metric.score_lists(long).value == metric.score_lists(short).value


def test_graded_ndcg_matches_scikit_learn():
    matrix = planted_matrix(30, 20)
    scores = matrix + np.random.default_rng(0).normal(size=matrix.shape)
    ratings, nothing = ratings_of(matrix), np.zeros(0, np.int32)
    judgements = Judgements(ratings, group(nothing, nothing, 30), is_graded=True)
    judged = Hits.of(lists_by(scores, ratings, judgements, 5), judgements, ratings)
    expected = metrics.ndcg_score(matrix - 1, scores, k=5)
    assert Metric.named("ndcg@5").score_lists(judged).value == pytest.approx(expected)


def test_coverage_and_novelty_on_a_case_worked_on_paper():
    train = likes_of(np.array([[1, 0, 0, 0, 0], [1, 1, 0, 0, 0], [1, 1, 1, 0, 0], [1, 0, 0, 0, 0]]))
    test = likes_of(np.array([[0, 1, 0, 0, 0], [0, 0, 0, 0, 1], [0] * 5, [0] * 5]))
    judgements = Judgements.held_out(train, test)
    lists = lists_by(np.tile([5.0, 4, 3, 2, 1], (4, 1)), train, judgements, 2)
    assert lists.items.tolist() == [[1, 2], [2, 3]]
    judged = Hits.of(lists, judgements, train)
    assert Metric.named("coverage@2").score_lists(judged).value == 3 / 5
    # Of four users, two have item 1 and one has item 2. Item 3 has none, which counts as one.
    assert Metric.named("novelty@2").score_each_list(judged).tolist() == [(1 + 2) / 2, (2 + 2) / 2]


def test_the_standard_error_of_coverage_is_the_jackknifes():
    train, test, scores = random_case(1, n=15, m=60)
    judgements = Judgements.held_out(train, test)
    lists = lists_by(scores, train, judgements, 4)
    count = len(lists.users)
    without_each = [set(np.delete(lists.items, i, 0).flat) - {NO_ITEM} for i in range(count)]
    expected = np.sqrt((count - 1) * np.var([len(items) / 60 for items in without_each]))
    score = Metric.named("coverage@4").score_lists(Hits.of(lists, judgements, train))
    assert score.se == pytest.approx(expected)


def test_a_constant_score_gives_every_item_and_every_pair_of_items_the_same_chance():
    ratings, nothing = likes_of(np.ones((20_000, 5))), np.zeros(0, np.int32)
    judgements = Judgements(ratings, group(nothing, nothing, 20_000))
    first, second = (lists_by(np.zeros((20_000, 5)), ratings, judgements, 2, s) for s in (0, 1))
    pair_counts = np.bincount(first.items @ [5, 1])
    assert np.abs(pair_counts[pair_counts > 0] - 1000).max() < 120
    assert np.mean(first.items[:, 0] == second.items[:, 0]) == pytest.approx(0.2, abs=0.015)


def test_a_list_does_not_depend_on_who_else_is_ranked():
    train, test, scores = random_case(2, m=100)
    everyone = Judgements.held_out(train, test)
    few = Judgements.held_out(train, test.take(test.users % 7 == 3))
    all_lists, few_lists = (lists_by(scores.round(), train, part, 10) for part in (everyone, few))
    assert np.array_equal(all_lists.items[all_lists.users % 7 == 3], few_lists.items)


class Blocks(Ranker):
    def __init__(self, scores):
        self.scores, self.largest = scores, 0

    def score_users(self, users):
        self.largest = max(self.largest, len(users))
        return self.scores(users)


def test_a_predictor_is_asked_for_a_few_users_at_a_time():
    train = replace(likes_of(np.eye(3, 2)), shape=(300, 20_000))
    predictor = Blocks(lambda users: -np.abs(users[:, None] - np.arange(20_000)))
    users = np.arange(2, 300, dtype=np.int32)
    [lists] = top_lists(predictor, train, users, train.by_user, 1, np.random.default_rng(0))
    assert np.array_equal(lists.items[:, 0], users)
    assert predictor.largest < 100


@pytest.mark.parametrize(
    ("scores", "message"),
    [(np.zeros((2, 3)), "shape"), (np.full((3, 2), np.nan), "NaN"), (np.zeros(6), "shape")],
)
def test_a_block_of_wrong_scores_fails_the_fit(scores, message):
    train, users = likes_of(np.eye(3, 2)), np.arange(3, dtype=np.int32)
    with pytest.raises(FitError, match=message):
        top_lists(Blocks(lambda _: scores), train, users, train.by_user, 1, np.random.default_rng())
