"""The findings that both a sweep and a comparison have: the best method, its trend and cost."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from recoexp.evaluation.metrics import Metric
from recoexp.reporting.findings import ALL_DATASETS, Agreement, BestMethod, Cost, HalfLife, Place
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
    found = replace(found, is_among_all=len(rows) == len(results.manifest.methods))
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


def cost_of(
    results: ScoreResults, dataset: str, method: str, other: str | None, place: Place | None = None
) -> Iterator[Cost]:
    """If the method was timed."""
    key = {"dataset": dataset, **(place.cell if place else {})}
    times = results.rows("timings_summary", **key).set_index("method").reindex([method, other])
    seconds, other_seconds = (Estimate.of_mean(row) for _, row in times.iterrows())
    if not seconds.value > 0:
        return
    ratio = None
    overlap = times["ci_low"].max() <= times["ci_high"].min()
    least = _LEAST_RATIO_OF_ONE_TIMING if times["ci_low"].isna().any() else _LEAST_TIME_RATIO
    is_apart = times["mean"].max() >= least * times["mean"].min()
    if other_seconds.value > 0 and is_apart and not overlap:
        ratio = seconds.value / other_seconds.value
    tuned = tuple(name for name in results.tuned if name in (method, other))
    yield Cost(dataset, place, method, seconds, other, ratio, tuned, growth={})


def half_life_of(results: ScoreResults, best: BestMethod) -> Iterator[HalfLife]:
    """Of the best method, or if that was given no trend, of the first that was."""
    trends = {entry.label: entry.trend for entry in results.config.methods if entry.trend}
    if not trends or not results.config.holdout.tests_the_future:
        return
    method = best.method if best.method in trends else next(iter(trends))
    cell = best.place.cell if best.place else {}
    fits = results.rows("fits", dataset=best.dataset, method=method, **cell)
    if len(fits):
        shares, days = (tuple(fits[name].dropna()) for name in ("half_life", "half_life_days"))
        yield HalfLife(best.dataset, method, len(fits), shares, days, trends[method] == "auto")


def agreement(
    results: ScoreResults, best: list[BestMethod], starts: dict[str, float]
) -> Iterator[Agreement]:
    """From each data set's best method, if there are several data sets and methods."""
    if len(best) < 2 or any(found.standing == "alone" for found in best):
        return
    common = []
    for method in results.manifest.methods:
        if all(method in (found.method, *found.tied) for found in best):
            common.append(method)
    methods = {found.dataset: found.method for found in best}
    yield Agreement(ALL_DATASETS, methods, tuple(common), starts, best[0].place is not None)
