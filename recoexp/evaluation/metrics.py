"""The metrics' names and what each asks for, and the formulas of those that judge ratings."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import AfterValidator

from recoexp.arrays import Floats
from recoexp.data.scale import Scale
from recoexp.errors import suggest


class Score(NamedTuple):
    """To first order, `value` varies between test sets as the mean of `influence` does.

    `influence` has an entry for each rating: its loss, for a metric that is a mean of losses.
    """

    value: float
    influence: Floats

    @property
    def se(self) -> float:
        count = len(self.influence)
        return float(self.influence.std(ddof=1) / np.sqrt(count)) if count > 1 else np.nan


UNDEFINED = Score(np.nan, np.zeros(0))


def mean_of(losses: Floats) -> Score:
    return Score(float(losses.mean()), losses) if len(losses) else UNDEFINED


def _rmse(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    squares = np.square(predicted - truth)
    value = float(np.sqrt(squares.mean()))
    return Score(value, squares / (2 * value) if value else squares)


def _log_loss(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    tiny = np.finfo(np.float64).eps
    p = np.clip(predicted, tiny, 1 - tiny)
    return mean_of(-truth * np.log(p) - (1 - truth) * np.log1p(-p))


def _auc(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    """The share of (like, dislike) pairs in the right order, with DeLong's placement values.

    DeLong's variance is s₁² / n₁ + s₀² / n₀, with each class's own sample variance of them. They
    sum to 0 in each class, so `influence` can be scaled to make `Score.se` just that, also for the
    difference of two scores. A class of one rating has no variance, and gives no standard error.
    """
    like = truth >= 0.5
    if like.all() or not like.any():
        return UNDEFINED
    placed = np.empty(len(truth))
    placed[like] = _share_below(predicted[like], predicted[~like])
    placed[~like] = 1 - _share_below(predicted[~like], predicted[like])
    value = float(placed[like].mean())
    count, in_class = len(truth), np.where(like, like.sum(), (~like).sum()).astype(np.float64)
    if in_class.min() == 1:
        return Score(value, np.full(count, np.nan))
    weights = np.sqrt(count * (count - 1) / (in_class * (in_class - 1)))
    return Score(value, (placed - value) * weights)


def _share_below(values: Floats, others: Floats) -> Floats:
    """Ties count half."""
    others = np.sort(others)
    below, up_to = np.searchsorted(others, values), np.searchsorted(others, values, side="right")
    return (below + up_to) / (2 * len(others))


_FORMULAS: dict[str, Callable[[Floats, Floats, Scale], Score]] = {
    "mae": lambda truth, predicted, _: mean_of(np.abs(predicted - truth)),
    "mse": lambda truth, predicted, _: mean_of(np.square(predicted - truth)),
    "rmse": _rmse,
    "accuracy": lambda truth, predicted, scale: mean_of(
        (scale.steps(predicted) == scale.steps(truth)).astype(np.float64)
    ),
    "log_loss": _log_loss,
    "auc": _auc,
}
_TITLES = {"accuracy": "Accuracy", "log_loss": "Log loss", "ndcg": "nDCG"}
_NAMES = (*_FORMULAS, "mae_hidden", "rmse_hidden", "mae_train", "rmse_train")
_RANKING = ("ndcg", "precision", "recall")


@dataclass(frozen=True)
class Metric:
    """A formula, and the ratings that it is applied to. `lists` are users' hidden items."""

    formula: str
    on: Literal["test", "hidden", "train", "lists"] = "test"
    k: int = 0

    @classmethod
    def named(cls, name: str) -> "Metric":
        if (ranking := re.fullmatch(r"(\w+)@([1-9][0-9]{0,5})", name)) and ranking[1] in _RANKING:
            return cls(ranking[1], "lists", int(ranking[2]))
        if name not in _NAMES:
            examples = [*_NAMES, *(f"{each}@10" for each in _RANKING)]
            raise ValueError(f'"{name}" is not a metric. {suggest(name, examples)}')
        if name in _FORMULAS:
            return cls(name)
        formula, on = name.split("_")
        return cls(formula, "hidden" if on == "hidden" else "train")

    @property
    def name(self) -> str:
        if self.on == "lists":
            return f"{self.formula}@{self.k}"
        return self.formula if self.on == "test" else f"{self.formula}_{self.on}"

    @property
    def title(self) -> str:
        """For axes and sentences."""
        if self.on == "lists":
            return _TITLES.get(self.formula, self.formula.capitalize()) + f"@{self.k}"
        where = {"test": "", "hidden": " on hidden cells", "train": " on training ratings"}
        return _TITLES.get(self.formula, self.formula.upper()) + where[self.on]

    @property
    def higher_is_better(self) -> bool:
        return self.on == "lists" or self.formula in ("accuracy", "auc")

    @property
    def needs_hidden(self) -> bool:
        return self.on in ("hidden", "lists")

    @property
    def holdout_form(self) -> "Metric":
        return self if self.on == "lists" else replace(self, on="test")

    def why_unsuitable(self, scale: Scale) -> str | None:
        """Why this metric means nothing on this scale, if so."""
        if self.formula in ("log_loss", "auc") and not scale.binary:
            return "it needs 0/1 ratings. Set `binarize` on the data set."
        if self.formula == "accuracy" and scale.step is None:
            return "it needs a scale with steps, and these values are continuous."
        return None

    def score(self, truth: Floats, predicted: Floats, scale: Scale) -> Score:
        return _FORMULAS[self.formula](truth, predicted, scale) if len(truth) else UNDEFINED


MetricName = Annotated[str, AfterValidator(lambda name: Metric.named(name).name)]
