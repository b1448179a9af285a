"""Findings and parts of them that both a sweep and a comparison have."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import Tables, rows_from, rows_where
from recoexp.reporting.report import Finding
from recoexp.reporting.winners import best_first

NEGLIGIBLE = 0.005  # a difference below this share is too small to matter

_LEAST_TIME_RATIO = 1.25  # a smaller one can come from the machine's mood
_LEAST_RATIO_OF_ONE_TIMING = 2


def margin(pair: pd.Series) -> str:
    """The size of the difference in one row of the pairs, with its interval."""
    size = abs(pair["difference"])
    half = pair["ci_high"] - pair["difference"]
    return wording.estimate(size, size - half, size + half, 2)


def size_of(share: float, low: float, high: float) -> str:
    """A relative change without its sign, for a sentence that says which way it goes."""
    if share < 0:
        return wording.percent(-share, -high, -low)
    return wording.percent(share, low, high)


def best_in_cell(
    tables: Tables, cell: dict[str, Any], metric: Metric, methods: list[str], where: str = ""
) -> Iterator[Finding]:
    """Name a cell's best method, if it has a mean.

    `cell` has the values of the columns that pick it, `where` names it, as in " at n = 100", and
    `methods` are all of the study's.
    """
    rows = rows_where(tables["summary"], **cell, metric=metric.name).dropna(subset="mean")
    if rows.empty:
        return
    best = best_first(rows, metric).iloc[0]
    standings = rows_from(tables, "winners", **cell, metric=metric.name)
    if not standings.empty:  # where the written means tie, this has the one that was tested
        best = rows_where(rows, method=standings["method"].iloc[0]).iloc[0]
    name, dataset = best["method"], cell["dataset"]
    score = wording.estimate(best["mean"], best["ci_low"], best["ci_high"])
    if len(rows) == 1:
        yield Finding(dataset, f"{name}'s {metric.title}{where} is {score}")
        return
    if pd.isna(best["se"]) or standings.empty:
        doubt = ""
        if pd.isna(best["se"]):
            doubt = "One repeat gives no interval, so this may be chance."
        yield Finding(dataset, f"{name} has the best mean {metric.title}{where}, {score}", doubt)
        return

    lead = standings[standings["standing"] != "tied"].iloc[0]
    tied = list(rows_where(standings, standing="tied")["method"])
    evidence = f"{name} has the best mean {metric.title}, {score}"
    if tied:
        claim = f"no one method is clearly best{where}"
        evidence += f", but cannot be told from {wording.listed(tied, 'or')}."
    elif lead["lead"] < NEGLIGIBLE:
        claim = f"{name} and {lead['next_method']} are level{where}"
        evidence += f", and {lead['next_method']} is within {NEGLIGIBLE:.1%} of it."
    else:
        claim = f"{name} is best{where}"
        evidence = f"Its {metric.title} is {score}, and it beats every other method"
        evidence += " that has this result." if len(rows) < len(methods) else "."
    if pd.notna(lead["lead_low"]) and lead["lead"] >= NEGLIGIBLE:
        size = wording.percent(lead["lead"], lead["lead_low"], lead["lead_high"])
        evidence += f" Its lead over {lead['next_method']} is {size}"
        if lead["lead_low"] > 0 and lead["next_method"] in tied:
            evidence += f", which is not sure enough to pick one of {len(rows)} methods"
        evidence += "."
    yield Finding(dataset, claim, evidence)


def cost_of_the_best(
    tables: Tables, cell: dict[str, Any], metric: Metric, trials: dict[str, int], where: str = ""
) -> Iterator[Finding]:
    """The run time of the method with the best mean beside the next one's, if they differ."""
    rows = rows_where(tables["summary"], **cell, metric=metric.name).dropna(subset="mean")
    times = rows_from(tables, "timings_summary", **cell)
    if len(rows) < 2 or times.empty:
        return
    best, following = best_first(rows, metric)["method"].iloc[:2]
    pair = times.set_index("method").reindex([best, following])
    ratio = pair["mean"][best] / pair["mean"].where(pair["mean"] > 0)[following]
    overlap = pair["ci_low"].max() <= pair["ci_high"].min()
    is_timed_once = pair["ci_low"].isna().any()
    least = _LEAST_RATIO_OF_ONE_TIMING if is_timed_once else _LEAST_TIME_RATIO
    if overlap or not max(ratio, 1 / ratio) >= least:
        return
    cost = f"takes {wording.number(ratio, 2)} times as long as"
    if ratio < 1:
        cost = f"is {wording.number(1 / ratio, 2)} times as fast as"
    evidence = (
        f"To fit and predict{where}, it takes {_duration(pair.loc[best])} of CPU time, against "
        f"{_duration(pair.loc[following])}."
    )
    tuned = [method for method in (best, following) if method in trials]
    if tuned:
        evidence += f" That includes the tuning of {wording.listed(tuned)}."
    if is_timed_once:
        evidence += " Each was timed only once."
    claim = f"{best} {cost} {following}, the next best by {metric.title}"
    yield Finding(cell["dataset"], claim, evidence)


def _duration(row: pd.Series) -> str:
    unit, size = ("s", 1.0) if row["mean"] >= 1 else ("ms", 1000.0)
    text = wording.estimate(size * row["mean"], size * row["ci_low"], size * row["ci_high"], 2)
    number, space, interval = text.partition(" ")
    return f"{number} {unit}{space}{interval}"
