"""The findings that both a sweep and a comparison have: the best method in a cell, and its cost."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from recoexp.evaluation.metrics import Metric
from recoexp.reporting.findings import BestMethod, Cost, Place
from recoexp.reporting.score_results import ScoreResults
from recoexp.statistics.intervals import Estimate
from recoexp.statistics.pairs import NEGLIGIBLE, best_first
from recoexp.statistics.rows import rows_where

_LEAST_TIME_RATIO = 1.25  # a smaller one can come from the machine's varying speed
_LEAST_RATIO_OF_ONE_TIMING = 2


def best_method(
    results: ScoreResults, dataset: str, metric: Metric, place: Place | None = None
) -> BestMethod:
    """Some method must have a mean there."""
    key = {"dataset": dataset, "metric": metric.name, **(place.cell if place else {})}
    rows = best_first(results.rows("summary", **key).dropna(subset="mean"), metric)
    standings = results.rows("winners", **key)
    best = rows.iloc[0]
    if not standings.empty:  # where the written means tie, this has the one that was tested
        best = rows_where(rows, method=standings["method"].iloc[0]).iloc[0]
    found = BestMethod(dataset, metric, place, best["method"], Estimate.of_mean(best), "alone")
    if len(rows) == 1:
        return found
    found = replace(
        found, compared=len(rows), is_among_all=len(rows) == len(results.manifest.methods)
    )
    if pd.isna(best["se"]) or standings.empty:
        return replace(found, standing="untested")

    first = standings.iloc[0]
    found = replace(found, next_method=first["next_method"])
    if pd.notna(first["lead_low"]) and first["lead"] >= NEGLIGIBLE:
        found = replace(found, lead=Estimate(*first[["lead", "lead_low", "lead_high"]]))
    tied = tuple(rows_where(standings, standing="tied")["method"])
    if tied:
        return replace(found, standing="tied", tied=tied)
    return replace(found, standing="level" if first["lead"] < NEGLIGIBLE else "winner")


def cost_of_the_best(
    results: ScoreResults, dataset: str, metric: Metric, place: Place | None = None
) -> Iterator[Cost]:
    """If the run times of the best two methods clearly differ."""
    key = {"dataset": dataset, **(place.cell if place else {})}
    rows = results.rows("summary", **key, metric=metric.name).dropna(subset="mean")
    methods = list(best_first(rows, metric)["method"].iloc[:2])
    times = results.rows("timings_summary", **key).set_index("method").reindex(methods)
    if len(methods) < 2 or not (times["mean"] > 0).all():
        return
    overlap = times["ci_low"].max() <= times["ci_high"].min()
    least = _LEAST_RATIO_OF_ONE_TIMING if times["ci_low"].isna().any() else _LEAST_TIME_RATIO
    if not overlap and times["mean"].max() >= least * times["mean"].min():
        seconds, other_seconds = (Estimate.of_mean(times.loc[method]) for method in methods)
        tuned = tuple(method for method in methods if method in results.tuned)
        yield Cost(dataset, metric, place, methods[0], seconds, methods[1], other_seconds, tuned)
