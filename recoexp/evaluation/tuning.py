"""Choosing parameters on a selection set, which is taken from the training ratings."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from recoexp.arrays import Floats
from recoexp.cores import MOST_RATINGS_TO_COPY, in_parallel
from recoexp.errors import TooLargeError
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.predicting import for_histories
from recoexp.evaluation.ranking import Hits
from recoexp.evaluation.rating_scores import UNDEFINED, Score
from recoexp.evaluation.records import TuningScore
from recoexp.evaluation.scoring import Scorer, lists_on
from recoexp.evaluation.search import Combination, Search, close_in_on_peak
from recoexp.evaluation.trend import TRENDS_TO_TRY, Trend, has_drifted
from recoexp.evaluation.trial import Trial
from recoexp.methods.base import Predictor, sharing
from recoexp.numerics.convergence import DivergedError

# A trial replaces the defaults if it is better by this many standard errors of their difference.
# The best parameters vary far more between data sets for lists, so there the defaults count less.
_CLEAR_FOR_LISTS, _CLEAR_FOR_RATINGS = 1.5, 2.5
# The same for a trend, which needs less where the training rows show that popularity drifts.
_CLEAR_WITH_DRIFT, _CLEAR_WITHOUT_DRIFT = 1.0, 3.0
_FEWEST_TO_JUDGE = 10  # ratings or users in the selection set
EDGE_SEPARATOR = "; "  # in the column `edge` of tuning.csv


@dataclass(frozen=True)
class Tuning:
    """Each combination of parameters, with its score on the selection set under one trend."""

    search: Search
    metric: Metric
    combinations: list[Combination]
    scores: list[Score]
    trend: Trend | None = None
    other_trends: tuple[TuningScore, ...] = ()  # those that `trend: auto` tried, and did not choose

    @cached_property
    def best(self) -> int:
        """The chosen combination's position."""
        clear = None
        if self.search.defaults is not None:
            clear = _CLEAR_FOR_LISTS if self.metric.on == "lists" else _CLEAR_FOR_RATINGS
        return _best(self.scores, self.metric, clear)

    @property
    def chosen(self) -> Combination:
        return self.combinations[self.best]

    @property
    def edges(self) -> list[str]:
        """Where the choice lies at an edge of what was searched."""
        keeps_defaults = self.search.defaults is not None and self.best == 0
        if keeps_defaults or np.isnan(self.scores[self.best].value):
            return []
        chosen = self.chosen
        makes_no_difference = set()
        for other, score in zip(self.combinations, self.scores, strict=True):
            if score.value == self.scores[self.best].value:
                makes_no_difference |= {name for name in chosen if other.get(name) != chosen[name]}
        edges = self.search.edges(chosen)
        return [edge_text(name, edges[name]) for name in edges if name not in makes_no_difference]

    def rows(self) -> list[TuningScore]:
        rows = list(self.other_trends)
        for position, score in enumerate(self.scores):
            row = _row(self.combinations[position], self.trend, self.metric, score)
            if position == self.best:
                edge = EDGE_SEPARATOR.join(self.edges)
                row = row.model_copy(update={"chosen": True, "edge": edge})
            rows.append(row)
        return rows


def _row(params: Combination, trend: Trend | None, metric: Metric, score: Score) -> TuningScore:
    if trend:
        params = params | {"trend": trend.model_dump()}
    return TuningScore(
        params=params, metric=metric.name, score=score.value, se=score.se, chosen=False
    )


def _best(scores: list[Score], metric: Metric, clear: float | None) -> int:
    """The position of the best score. The first wins a tie, and one with no value loses.

    With `clear`, the first is kept unless another is better by that many standard errors.
    """
    losses = _losses(scores, metric)
    if clear is None or np.isinf(losses[0]):
        return int(np.argmin(losses))
    count = len(scores[0].influence)
    if count < _FEWEST_TO_JUDGE:
        return 0
    clear = special.stdtrit(count - 1, special.ndtr(clear))  # as significant, by Student's t
    clearly_better = [0]
    for position in np.flatnonzero(losses < losses[0]):
        paired = Score(0, scores[position].influence - scores[0].influence)
        if losses[0] - losses[position] > clear * paired.se:
            clearly_better.append(int(position))
    return min(clearly_better, key=lambda position: losses[position])


def _losses(scores: list[Score], metric: Metric) -> Floats:
    losses = metric.sign * np.array([score.value for score in scores])
    return np.where(np.isnan(losses), np.inf, losses)


def edge_text(parameter: str, side: str) -> str:
    return f"{parameter}: {side}"


def tuning_metric(entry: MethodEntry, metrics: list[Metric]) -> Metric:
    """The first metric that can judge this method, in the form that applies to a holdout."""
    if entry.only_ranks:
        metrics = [metric for metric in metrics if metric.on == "lists"]
    return metrics[0].holdout_form


def tune(entry: MethodEntry, trial: Trial, metrics: list[Metric]) -> Tuning:
    """Score the entry's combinations on a trial from `Trial.for_selection`.

    `trend: auto` is chosen with the first fit, and all combinations are then scored under it.
    """
    metric = tuning_metric(entry, metrics)
    combinations = entry.search.combinations(trial.rng("trials"))
    trend = entry.stated_trend
    other_trends: tuple[TuningScore, ...] = ()
    scores: dict[int, Score] = {}  # by position
    errors: dict[int, Exception] = {}

    def loss_at(position: int) -> float:
        if position not in scores:
            try:
                scores[position] = score_of(combinations[position])
            except (DivergedError, FloatingPointError) as error:
                # One that diverges just loses. Any other error is a fault, and fails the fit.
                scores[position], errors[position] = UNDEFINED, error
        return _losses([scores[position]], metric)[0]

    def score_of(combination: Combination) -> Score:
        nonlocal trend, other_trends
        fit = entry.fitter(combination | entry.quick_params)
        predictor = fit(trial.given, trial.rng("method", entry.label))
        predictor = for_histories(predictor, trial.given_histories)
        if entry.trend == "auto" and not other_trends:
            trend, other_trends = _choose_trend(predictor, combination, trial, metrics)
        scorer = Scorer(predictor, trial, [metric], only_ranks=entry.only_ranks, trend=trend)
        return scorer.score(metric)

    with sharing():
        if entry.search.peak_parameter:
            close_in_on_peak([each[entry.search.peak_parameter] for each in combinations], loss_at)
        else:
            left = deque(range(len(combinations)))
            while left and entry.trend == "auto" and not other_trends:
                loss_at(left.popleft())
            if len(trial.train) <= MOST_RATINGS_TO_COPY:
                with suppress(MemoryError, TooLargeError):  # they may fit one at a time
                    in_parallel(loss_at, list(left))
            for position in left:
                loss_at(position)
    if len(errors) == len(scores):
        raise errors[0]
    tried = [combinations[position] for position in sorted(scores)]
    found = [scores[position] for position in sorted(scores)]
    return Tuning(entry.search, metric, tried, found, trend, other_trends)


def trend_metric(metrics: list[Metric]) -> Metric:
    """A trend changes only lists, so it is chosen by the first metric of those."""
    return next(metric for metric in metrics if metric.on == "lists")


def _choose_trend(
    predictor: Predictor, params: Combination, trial: Trial, metrics: list[Metric]
) -> tuple[Trend | None, tuple[TuningScore, ...]]:
    """The best trend if any clearly helps, and the rows of the others."""
    assert trial.lists is not None
    metric = trend_metric(metrics)
    trends = [None, *TRENDS_TO_TRY]
    scores = []
    for lists in lists_on(trial, predictor, metric.k, trends):
        scores.append(metric.score_lists(Hits.of(lists, trial.lists, trial.train)))
    clear = _CLEAR_WITH_DRIFT if has_drifted(trial.given) else _CLEAR_WITHOUT_DRIFT
    best = _best(scores, metric, clear)
    rows = [_row(params, trend, metric, score) for trend, score in zip(trends, scores, strict=True)]
    del rows[best]
    return trends[best], tuple(rows)
