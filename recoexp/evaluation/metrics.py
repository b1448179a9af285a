"""The table of metrics. A new one is a row here, and its formula."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator

from recoexp.arrays import Array, Floats
from recoexp.data.ratings import Ratings
from recoexp.data.scale import Scale
from recoexp.errors import suggest
from recoexp.evaluation import ranking, rating_scores
from recoexp.evaluation.ranking import Hits
from recoexp.evaluation.rating_scores import UNDEFINED, Score, mean_of


@dataclass(frozen=True)
class Formula:
    """What `compute` takes and gives depends on what it `judges`.

    "ratings": the true and the predicted ratings and their scale, for a `Score`.
    "each list": `Hits`, for an array with each user's score, or NaN if they have none.
    "all lists": `Hits`, for one `Score`.
    """

    name: str
    title: str
    better: Literal["lower", "higher"]
    judges: Literal["ratings", "each list", "all lists"]
    compute: Callable[..., Any]
    needs: Literal["0/1 ratings", "steps"] | None = None
    also_on: tuple[Literal["hidden", "train"], ...] = ()  # besides the test ratings
    error_power: int | None = None  # of an error: 1 in the ratings' units, and 2 in their square
    is_root: bool = False  # of a mean square


_OTHER_RATINGS: tuple[Literal["hidden", "train"], ...] = ("hidden", "train")

FORMULAS = (
    Formula(
        "mae", "MAE", "lower", "ratings", rating_scores.mae, also_on=_OTHER_RATINGS, error_power=1
    ),
    Formula("mse", "MSE", "lower", "ratings", rating_scores.mse, error_power=2),
    Formula(
        "rmse",
        "RMSE",
        "lower",
        "ratings",
        rating_scores.rmse,
        also_on=_OTHER_RATINGS,
        error_power=1,
        is_root=True,
    ),
    Formula("accuracy", "Accuracy", "higher", "ratings", rating_scores.accuracy, "steps"),
    Formula("log_loss", "Log loss", "lower", "ratings", rating_scores.log_loss, "0/1 ratings"),
    Formula("auc", "AUC", "higher", "ratings", rating_scores.auc, "0/1 ratings"),
    Formula("ndcg", "nDCG", "higher", "each list", ranking.ndcg),
    Formula("precision", "Precision", "higher", "each list", ranking.precision),
    Formula("recall", "Recall", "higher", "each list", ranking.recall),
    Formula("hit", "Hit rate", "higher", "each list", ranking.hit_rate),
    Formula("mrr", "MRR", "higher", "each list", ranking.reciprocal_rank),
    Formula("map", "MAP", "higher", "each list", ranking.average_precision),
    Formula("coverage", "Coverage", "higher", "all lists", ranking.coverage),
    Formula("gini", "Gini index", "lower", "all lists", ranking.gini),
    Formula("novelty", "Novelty", "higher", "each list", ranking.novelty),
)


@dataclass(frozen=True)
class Metric:
    """A formula, and what it is applied to."""

    formula: Formula
    on: Literal["test", "hidden", "train", "lists"] = "test"  # a field of `Trial`
    k: int = 0  # the length of the lists, for a ranking metric

    @classmethod
    @cache
    def named(cls, name: str) -> "Metric":
        """The metric that a config calls `name`, such as mae, rmse_hidden or ndcg@10."""
        length = re.search(r"@([1-9][0-9]{0,5})$", name)
        known = _all_metrics(int(length[1]) if length else 10)
        for metric in known:
            if metric.name == name:
                return metric
            if metric.on == "lists" and metric.formula.name == name:
                raise ValueError(f"{name} needs the length of the lists, as in {metric.name}.")
        names = [metric.name for metric in known]
        raise ValueError(f'"{name}" is not a metric. {suggest(name, names)}')

    @property
    def name(self) -> str:
        if self.on == "lists":
            return f"{self.formula.name}@{self.k}"
        if self.on == "test":
            return self.formula.name
        return f"{self.formula.name}_{self.on}"

    @property
    def title(self) -> str:
        """Its name on an axis and in a sentence."""
        if self.on == "lists":
            return f"{self.formula.title}@{self.k}"
        where = {"test": "", "hidden": " on hidden cells", "train": " on training ratings"}
        return self.formula.title + where[self.on]

    @property
    def higher_is_better(self) -> bool:
        return self.formula.better == "higher"

    @property
    def sign(self) -> int:
        """A score times this is a loss, of which less is better."""
        return -1 if self.higher_is_better else 1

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
        """Whether it is the size of the errors on these ratings, such as "test"."""
        return self.on == ratings and self.formula.error_power is not None

    def why_unsuitable(self, ratings: Ratings) -> str | None:
        """Why this metric means nothing for these ratings, or None if it suits them."""
        if self.on == "lists" and ratings.is_table:
            return "a plain table has no users or items to rank."
        if self.on != "lists" and ratings.are_interactions:
            return (
                "these are interactions, which have no rating to predict. Use ranking metrics, "
                "such as ndcg@10 and recall@10, in study: compare."
            )
        if self.formula.needs == "0/1 ratings" and not ratings.scale.binary:
            return "it needs 0/1 ratings. Set `binarize` on the data set."
        if self.formula.needs == "steps" and ratings.scale.step is None:
            return "it needs a scale with steps, and these values are continuous."
        return None

    def score(self, truth: Floats, predicted: Floats, scale: Scale) -> Score:
        """Of predicted ratings."""
        if len(truth) == 0:
            return UNDEFINED
        return self.formula.compute(truth, predicted, scale)

    def score_lists(self, hits: Hits, among: Array | None = None) -> Score:
        """With `among`, only the judged ratings at those positions count."""
        scores = self.formula.compute(hits.at(self.k, among))
        if self.formula.judges == "all lists":
            return scores
        return mean_of(scores[~np.isnan(scores)])

    def score_each_list(self, hits: Hits) -> Floats:
        return self.formula.compute(hits.at(self.k))


def _all_metrics(k: int) -> list[Metric]:
    metrics = []
    for formula in FORMULAS:
        if formula.judges == "ratings":
            metrics.append(Metric(formula))
            metrics += [Metric(formula, on) for on in formula.also_on]
        else:
            metrics.append(Metric(formula, "lists", k))
    return metrics


MetricName = Annotated[str, AfterValidator(lambda name: Metric.named(name).name)]
