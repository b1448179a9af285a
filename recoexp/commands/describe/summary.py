"""The numbers that describe a data set, in the form in which `describe --json` prints them."""

from typing import Any

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Floats
from recoexp.commands.describe.groups import Groups
from recoexp.commands.describe.trend import Trend
from recoexp.data.covariates import Covariate
from recoexp.data.dataset import Dataset
from recoexp.loading.times import iso_time

# A JSON object: a data set's whole summary, or one part of it.
Summary = dict[str, Any]

_MOST_BARS = 21
_BINS = 20


def summarise(dataset: Dataset, groups: Groups | None, trend: Trend | None) -> Summary:
    ratings = dataset.ratings
    summary: Summary = {
        "name": dataset.name,
        "feedback": None if dataset.is_table else dataset.feedback,
        "ratings": len(ratings),
        "users": None,
        "items": None,
        "density": None,
        "ratings_each": None,
        **_statistics(ratings.values),
        "histogram": histogram(ratings.values, by_doublings=ratings.are_interactions),
    }
    if dataset.is_table:
        summary["target"] = dataset.target
    else:
        summary["users"], summary["items"] = ratings.shape
        summary["density"] = ratings.density
        summary["ratings_each"] = ratings.ratings_each
        summary["scale"] = None
        if not ratings.are_interactions:
            scale = ratings.scale
            summary["scale"] = {"low": scale.low, "high": scale.high, "step": scale.step}
        summary["per_user"] = _activity(ratings.users)
        summary["per_item"] = _activity(ratings.items)

    summary["covariates"] = []
    for of in ("users", "items", "rows"):
        for covariate in getattr(ratings.covariates, of):
            summary["covariates"].append(_covariate(covariate, of))
    if dataset.seconds is not None:
        known_times = dataset.seconds[~np.isnan(dataset.seconds)]
        if len(known_times) > 1:
            summary["time"] = _time(dataset, known_times)
    summary["splits"] = len(dataset.splits)
    summary["notes"] = [*dataset.notes, *_doubts(dataset)]

    if groups:
        levels = _json_rows(groups.table())
        summary["by"] = {"column": groups.column, "of": groups.of, "levels": levels}
    if trend:
        summary["trend"] = _trend(trend)
    return summary


def gini(counts: Array) -> float:
    """Return half the mean absolute difference over the mean.

    It is 0 if all counts are equal, and near 1 if one holds nearly everything.
    """
    n = len(counts)
    weights = 2 * np.arange(1.0, n + 1) - n - 1
    return float(weights @ np.sort(counts) / (n * counts.sum()))


def histogram(values: Floats, *, by_doublings: bool = False) -> list[Summary]:
    """Give each value a bar with equal ends, or, if there are many, make bins.

    Those have equal widths, or, for positive values with a long tail, end at the powers of 2.
    """
    distinct, counts = np.unique(values, return_counts=True)
    lows = highs = distinct
    if len(distinct) > _MOST_BARS:
        edges = _bin_edges(distinct[0], distinct[-1])
        if by_doublings:
            powers = np.floor(np.log2(distinct[[0, -1]]))
            edges = 2.0 ** np.arange(powers[0], powers[1] + 2)
        counts, _ = np.histogram(values, edges)
        lows, highs = edges[:-1], edges[1:]
    bars = zip(lows.tolist(), highs.tolist(), counts.tolist(), strict=True)
    return [{"low": low, "high": high, "count": count} for low, high, count in bars]


def mean_waits(dataset: Dataset) -> Floats:
    """Return each user's mean seconds from one rating to the next, or NaN without two times."""
    times = pd.Series(dataset.seconds).groupby(dataset.ratings.users)
    intervals = (times.count() - 1).clip(lower=0)
    return ((times.max() - times.min()) / intervals).to_numpy()


def _bin_edges(lowest: float, highest: float) -> Floats:
    """Choose round numbers, so that each bin covers as many whole values as the next."""
    least_width = (highest - lowest) / _BINS
    unit = 10 ** np.floor(np.log10(least_width))
    width = min(step * unit for step in (1, 2, 5, 10) if step * unit >= least_width)
    multiples = np.arange(np.floor(lowest / width), np.ceil(highest / width) + 1)
    # Rounding turns 0.30000000000000004 into 0.3, but must not leave a value outside the bins.
    edges = np.array([float(f"{edge:.15g}") for edge in multiples * width])
    edges[0] = min(edges[0], lowest)
    edges[-1] = max(edges[-1], highest)
    return edges


def _statistics(values: Array) -> Summary:
    return {
        "mean": float(values.mean()),
        "sd": float(values.std(ddof=1)) if len(values) > 1 else None,
        "min": values.min().item(),
        "median": float(np.median(values)),
        "max": values.max().item(),
    }


def _activity(codes: Array) -> Summary:
    """Describe the number of ratings of each user, or of each item."""
    counts = np.bincount(codes)
    return _statistics(counts) | {"gini": gini(counts)}


def _covariate(covariate: Covariate, of: str) -> Summary:
    missing = covariate.missing
    summary: Summary = {
        "name": covariate.name,
        "of": of,
        "kind": covariate.kind,
        "missing": int(missing.sum()),
    }
    if covariate.kind != "number":
        levels, indicators = covariate.indicators()
        counts = indicators.sum(axis=0).astype(int)
        commonest_first = np.argsort(-counts, stable=True)
        summary["levels"] = {levels[i]: int(counts[i]) for i in commonest_first}
    elif not missing.all():
        summary |= _statistics(covariate.values[~missing])
    return summary


def _time(dataset: Dataset, known_times: Floats) -> Summary:
    summary: Summary = {
        "first": iso_time(known_times.min()),
        "last": iso_time(known_times.max()),
        "mean_wait_seconds": float(np.ptp(known_times) / (len(known_times) - 1)),
        "user_mean_wait_seconds": None,
    }
    waits = mean_waits(dataset)
    waits = waits[~np.isnan(waits)]
    if len(waits) > 0:
        summary["user_mean_wait_seconds"] = _statistics(waits) | {"users": len(waits)}
    return summary


def _trend(trend: Trend) -> Summary:
    curve = trend.curve
    if trend.is_time:
        curve = curve.assign(x=curve["x"].map(iso_time))
    return {
        "column": trend.column,
        "smoother": trend.smoother,
        "span": trend.span,
        "curve": _json_rows(curve),
    }


def _doubts(dataset: Dataset) -> list[str]:
    """Warn if most ratings are the lowest one, which may then be a code for "not rated"."""
    values = dataset.ratings.values
    share = np.mean(values == values.min())
    if dataset.is_table or dataset.ratings.are_interactions or not 0.5 < share < 1:
        return []
    lowest = f"{values.min():g}"
    return [
        f"The lowest rating, {lowest}, makes up {share:.0%} of the ratings. "
        f'If it means "not rated" in the file, set missing: [{lowest}].'
    ]


def _json_rows(table: pd.DataFrame) -> list[Summary]:
    """JSON has no NaN, so it becomes None."""
    return table.astype(object).where(table.notna(), None).to_dict("records")
