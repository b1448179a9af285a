"""The metrics, and the formulas of those that judge predicted ratings."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import AfterValidator

from recoexp.arrays import Array, Floats
from recoexp.data.ratings import Ratings
from recoexp.data.scale import Scale
from recoexp.errors import suggest


class Score(NamedTuple):
    """A metric's value on one test set, with what its standard error is computed from.

    `influence` has one element for each rating, or for each user. For a metric that is a mean, it
    is what is averaged. For any other, its mean varies between test sets as `value` does, to first
    order.
    """

    value: float
    influence: Floats

    @property
    def se(self) -> float:
        count = len(self.influence)
        if count < 2:
            return np.nan
        return float(self.influence.std(ddof=1) / np.sqrt(count))

    def by_user(self, ratings: Ratings, among: Array | None = None) -> "Score":
        """The same value, whose standard error takes each user's ratings as one observation.

        It is a score of these `ratings`, or of those `among` them. A plain table has no users.
        """
        if len(self.influence) == 0 or ratings.is_table:
            return self
        users = ratings.users if among is None else ratings.users[among]
        sums = np.bincount(users, self.influence - self.influence.mean())[np.bincount(users) > 0]
        return Score(self.value, sums * len(sums) / len(users))


UNDEFINED = Score(np.nan, np.zeros(0))


def mean_of(losses: Floats) -> Score:
    if len(losses) == 0:
        return UNDEFINED
    return Score(float(losses.mean()), losses)


def _mae(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    return mean_of(np.abs(predicted - truth))


def _mse(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    return mean_of(np.square(predicted - truth))


def _rmse(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    squares = np.square(predicted - truth)
    value = float(np.sqrt(squares.mean()))
    if value == 0:
        return Score(value, squares)
    return Score(value, squares / (2 * value))  # the delta method


def _accuracy(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    is_right = scale.steps(predicted) == scale.steps(truth)
    return mean_of(is_right.astype(np.float64))


def _log_loss(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    tiny = np.finfo(np.float64).eps
    p = np.clip(predicted, tiny, 1 - tiny)
    return mean_of(-truth * np.log(p) - (1 - truth) * np.log1p(-p))


def _auc(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    """The share of (like, dislike) pairs in the right order, with DeLong's placement values.

    A rating's placement is the share of the other class with which it is in the right order.
    DeLong's variance is s₁² / n₁ + s₀² / n₀, where s² is a class's sample variance of placements.
    Centred placements sum to 0 in each class, so they can be weighted to make `Score.se` equal
    DeLong's, also for the difference of two scores. A class of one rating gives no standard error.
    """
    like = truth >= 0.5
    if like.all() or not like.any():
        return UNDEFINED
    placements = np.empty(len(truth))
    placements[like] = _share_below(predicted[like], predicted[~like])
    placements[~like] = 1 - _share_below(predicted[~like], predicted[like])
    value = float(placements[like].mean())
    count = len(truth)
    class_sizes = np.where(like, like.sum(), (~like).sum()).astype(np.float64)
    if class_sizes.min() == 1:
        return Score(value, np.full(count, np.nan))
    weights = np.sqrt(count * (count - 1) / (class_sizes * (class_sizes - 1)))
    return Score(value, (placements - value) * weights)


def _share_below(values: Floats, others: Floats) -> Floats:
    """For each value, the share of `others` that lie below it. A tie counts half."""
    others = np.sort(others)
    below = np.searchsorted(others, values)
    up_to = np.searchsorted(others, values, side="right")
    return (below + up_to) / (2 * len(others))


_FORMULAS: dict[str, Callable[[Floats, Floats, Scale], Score]] = {
    "mae": _mae,
    "mse": _mse,
    "rmse": _rmse,
    "accuracy": _accuracy,
    "log_loss": _log_loss,
    "auc": _auc,
}
_TITLES = {"accuracy": "Accuracy", "log_loss": "Log loss", "ndcg": "nDCG"}
_TITLES |= {"hit": "Hit rate", "mrr": "MRR", "map": "MAP"}
_RATING_METRICS = (*_FORMULAS, "mae_hidden", "rmse_hidden", "mae_train", "rmse_train")
_RANKING_FORMULAS = ("ndcg", "precision", "recall", "hit", "mrr", "map", "coverage", "novelty")


@dataclass(frozen=True)
class Metric:
    """A formula, and the ratings that it is applied to."""

    formula: str
    on: Literal["test", "hidden", "train", "lists"] = "test"  # a field of `Trial`
    k: int = 0  # the length of the lists, for a ranking metric

    @classmethod
    def named(cls, name: str) -> "Metric":
        """The metric that a config calls `name`, such as mae, rmse_hidden or ndcg@10."""
        ranking = re.fullmatch(r"(\w+)@([1-9][0-9]{0,5})", name)
        if ranking and ranking[1] in _RANKING_FORMULAS:
            return cls(ranking[1], "lists", int(ranking[2]))
        if name in _RANKING_FORMULAS:
            raise ValueError(f"{name} needs the length of the lists, as in {name}@10.")
        if name not in _RATING_METRICS:
            examples = [*_RATING_METRICS, *(f"{formula}@10" for formula in _RANKING_FORMULAS)]
            raise ValueError(f'"{name}" is not a metric. {suggest(name, examples)}')
        if name in _FORMULAS:
            return cls(name)
        formula, on = name.split("_")
        if on == "hidden":
            return cls(formula, "hidden")
        return cls(formula, "train")

    @property
    def name(self) -> str:
        if self.on == "lists":
            return f"{self.formula}@{self.k}"
        if self.on == "test":
            return self.formula
        return f"{self.formula}_{self.on}"

    @property
    def title(self) -> str:
        """Its name on an axis and in a sentence."""
        if self.on == "lists":
            return _TITLES.get(self.formula, self.formula.capitalize()) + f"@{self.k}"
        where = {"test": "", "hidden": " on hidden cells", "train": " on training ratings"}
        return _TITLES.get(self.formula, self.formula.upper()) + where[self.on]

    @property
    def higher_is_better(self) -> bool:
        return self.on == "lists" or self.formula in ("accuracy", "auc")

    @property
    def needs_hidden(self) -> bool:
        """Whether it is scored on hidden cells, in a sweep on aEst."""
        return self.on in ("hidden", "lists")

    @property
    def holdout_form(self) -> "Metric":
        """The same formula on held-out ratings, as tuning needs it."""
        if self.on == "lists":
            return self
        return replace(self, on="test")

    def is_error_on(self, ratings: str) -> bool:
        """Whether it is an MAE, MSE or RMSE on these ratings, such as "test"."""
        return self.on == ratings and self.formula in ("mae", "mse", "rmse")

    def why_unsuitable(self, ratings: Ratings) -> str | None:
        """Why this metric means nothing for these ratings, or None if it suits them."""
        if self.on == "lists" and ratings.is_table:
            return "a plain table has no users or items to rank."
        if self.on != "lists" and ratings.are_interactions:
            return (
                "these are interactions, which have no rating to predict. Use ranking metrics, "
                "such as ndcg@10 and recall@10, in study: compare."
            )
        scale = ratings.scale
        if self.formula in ("log_loss", "auc") and not scale.binary:
            return "it needs 0/1 ratings. Set `binarize` on the data set."
        if self.formula == "accuracy" and scale.step is None:
            return "it needs a scale with steps, and these values are continuous."
        return None

    def score(self, truth: Floats, predicted: Floats, scale: Scale) -> Score:
        if len(truth) == 0:
            return UNDEFINED
        return _FORMULAS[self.formula](truth, predicted, scale)


MetricName = Annotated[str, AfterValidator(lambda name: Metric.named(name).name)]
