"""The numbers that describe a data set, as JSON-like values."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.arrays import Floats
from recoexp.data.covariates import Covariate
from recoexp.data.dataset import Dataset

Facts = dict[str, Any]

_MOST_BARS = 21
_BINS = 20


def summarise(dataset: Dataset) -> Facts:
    ratings, values = dataset.ratings, dataset.ratings.values
    matrix = not dataset.is_table
    facts: Facts = {
        "name": dataset.name,
        "ratings": len(ratings),
        "users": ratings.shape[0] if matrix else None,
        "items": ratings.shape[1] if matrix else None,
        "density": ratings.density if matrix else None,
        **_spread(values),
        "histogram": histogram(values),
    }
    if matrix:
        facts["scale"] = vars(ratings.scale)
        for key, codes in (("per_user", ratings.users), ("per_item", ratings.items)):
            counts = np.bincount(codes)
            facts[key] = _spread(counts) | {"gini": gini(counts)}
    else:
        facts["target"] = dataset.target
    known = ratings.covariates
    sides = {"users": known.users, "items": known.items, "rows": known.rows}
    facts["covariates"] = [_covariate(each, side) for side in sides for each in sides[side]]
    if dataset.times is not None and np.count_nonzero(~np.isnan(dataset.times)) > 1:
        facts["time"] = _time(dataset, dataset.times[~np.isnan(dataset.times)])
    return facts | {"splits": len(dataset.splits), "notes": [*dataset.notes, *_doubts(dataset)]}


def gini(counts: NDArray[Any]) -> float:
    """Half the mean absolute difference over the mean: 0 if all agree, near 1 if one has all."""
    n = len(counts)
    return float((2 * np.arange(1.0, n + 1) - n - 1) @ np.sort(counts) / (n * counts.sum()))


def histogram(values: Floats) -> list[Facts]:
    """A bar for each value, whose ends are then equal, or else bins of equal width."""
    levels, counts = np.unique(values, return_counts=True)
    lows = highs = levels
    if len(levels) > _MOST_BARS:
        edges = _edges(levels)
        counts, lows, highs = np.histogram(values, edges)[0], edges[:-1], edges[1:]
    bars = zip(lows.tolist(), highs.tolist(), counts.tolist(), strict=True)
    return [{"low": low, "high": high, "count": count} for low, high, count in bars]


def _edges(levels: Floats) -> Floats:
    """Round numbers, so that each bin covers as many whole values as the next."""
    rough = (levels[-1] - levels[0]) / _BINS
    unit = 10 ** np.floor(np.log10(rough))
    width = next(step * unit for step in (1, 2, 5, 10) if step * unit >= rough)
    edges = np.arange(np.floor(levels[0] / width), np.ceil(levels[-1] / width) + 1) * width
    edges = np.array([float(f"{edge:.15g}") for edge in edges])
    edges[0], edges[-1] = min(edges[0], levels[0]), max(edges[-1], levels[-1])
    return edges


def per_owner(dataset: Dataset, owner: str) -> pd.DataFrame:
    """A row for each "user" or "item": its ID, and the number and mean of its ratings."""
    ratings = dataset.ratings
    ids, codes = (
        (dataset.user_ids, ratings.users) if owner == "user" else (dataset.item_ids, ratings.items)
    )
    counts = np.bincount(codes)
    means = np.bincount(codes, ratings.values) / counts
    table = pd.DataFrame({owner: ids, "ratings": counts, "mean": means})
    if owner == "user" and dataset.times is not None:
        table["mean_wait_seconds"] = _waits(dataset)
    return table


def _waits(dataset: Dataset) -> Floats:
    """Each user's mean time from one rating to the next; NaN with fewer than two times."""
    times = pd.Series(dataset.times).groupby(dataset.ratings.users)
    return ((times.max() - times.min()) / (times.count() - 1).clip(lower=0)).to_numpy()


def _time(dataset: Dataset, known: Floats) -> Facts:
    waits = _waits(dataset)
    waits = waits[~np.isnan(waits)]
    return {
        "first": moment(known.min()),
        "last": moment(known.max()),
        "mean_wait_seconds": float(np.ptp(known) / (len(known) - 1)),
        "user_mean_wait_seconds": _spread(waits) | {"users": len(waits)} if len(waits) else None,
    }


def moment(seconds: float) -> str:
    return f"{np.datetime64(round(seconds), 's')}Z"


def _spread(values: NDArray[Any]) -> Facts:
    return {
        "mean": float(values.mean()),
        "sd": float(values.std(ddof=1)) if len(values) > 1 else None,
        "min": values.min().item(),
        "median": float(np.median(values)),
        "max": values.max().item(),
    }


def _covariate(covariate: Covariate, side: str) -> Facts:
    missing = covariate.missing
    facts: Facts = {"name": covariate.name, "of": side, "kind": covariate.kind}
    facts["missing"] = int(missing.sum())
    if covariate.kind == "number":
        return facts if missing.all() else facts | _spread(covariate.values[~missing])
    levels, members = covariate.indicators()
    counts = members.sum(axis=0).astype(int)
    return facts | {"levels": {levels[i]: int(counts[i]) for i in np.argsort(-counts, stable=True)}}


def _doubts(dataset: Dataset) -> list[str]:
    values = dataset.ratings.values
    share = np.mean(values == values.min())
    if dataset.is_table or not 0.5 < share < 1:
        return []
    lowest = f"{values.min():g}"
    doubt = f"The lowest rating, {lowest}, makes up {share:.0%} of the ratings."
    return [f'{doubt} If it means "not rated" in the file, set missing: [{lowest}].']
