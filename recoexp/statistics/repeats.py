"""The mean over repeats and its standard error, where the repeats are all that varies."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.arrays import Floats
from recoexp.data.splits import TESTED_SHARE
from recoexp.evaluation.holdouts import Holdout

# Neighbouring windows are alike. A score changes most with the period, so its interval is for one
# other window. That of a difference is for another period, which counts as a few windows at most.
OVERLAP_FOR_ONE_WINDOW = 1.0
_MOST_INDEPENDENT_WINDOWS = 3

Estimates = dict[str, NDArray[Any]]  # the columns mean, se, df and repeats


def over_repeats(values: Floats, overlap: Floats | float = 0.0) -> Estimates:
    """The first axis of `values` is the repeat. NaNs are left out, and the other axes flattened.

    Splits of one set of ratings share most of them, so their scores vary less than those of
    independent samples would. Nadeau and Bengio (2003) correct for that with
    se = sd · √(1 / repeats + overlap), where `overlap` is n_test / n_train. For independent
    repeats, it is 0. One repeat gives no standard error.
    """
    known = ~np.isnan(values)
    count = known.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.where(known, values, 0).sum(axis=0) / count
        variance = np.where(known, (values - mean) ** 2, 0).sum(axis=0) / (count - 1)
        se = np.where(count > 1, np.sqrt(variance * (1 / count + overlap)), np.nan)
    return {
        "mean": mean.ravel(),
        "se": se.ravel(),
        "df": count.ravel() - 1,
        "repeats": count.ravel(),
    }


def overlap_of(fits: Any, holdout: Holdout) -> Any:
    """The `overlap` of `over_repeats`, for a table of fits or for each of its groups.

    Of windows, it is that for a difference. Where users are held out, it is their share that
    counts, and only a part of their ratings is tested.
    """
    if holdout.windows:
        return 1 / min(holdout.windows, _MOST_INDEPENDENT_WINDOWS)
    overlap = fits["n_test"].mean() / fits["n_train"].mean()
    if holdout.kind == "users":
        return overlap / TESTED_SHARE
    return overlap


def over_splits(
    scores: pd.DataFrame,
    by: list[str],
    planned_splits: int,
    holdout: Holdout,
    *,
    are_differences: bool = False,
) -> pd.DataFrame:
    """The `Estimates` for each group of rows that agree in the columns `by`, in their first order.

    `scores` has one data set's rows, with the columns repeat, n_train, n_test and value. A single
    split has no spread between splits, so its own columns se and observations are used.
    """
    groups = scores.groupby(by, sort=False)
    values = np.full((scores["repeat"].max(), groups.ngroups), np.nan)
    values[scores["repeat"] - 1, groups.ngroup()] = scores["value"]
    overlap = np.asarray(overlap_of(groups, holdout))
    if holdout.windows and not are_differences:
        overlap = np.asarray(OVERLAP_FOR_ONE_WINDOW)
    estimates = over_repeats(values, overlap)
    if planned_splits == 1:
        estimates["se"] = scores["se"].to_numpy()
        estimates["df"] = scores["observations"].to_numpy() - 1
    return scores[by].drop_duplicates(ignore_index=True).assign(**estimates)


def pooled_roots(roots: Floats) -> Floats:
    """For RMSEs, whose first axis is the repeat: values whose mean is the root of the mean square.

    The plain mean of small test sets' RMSEs is too low. These values also vary as the pooled root
    does, to first order, so they give its standard error and can be paired.
    """
    pooled = np.sqrt(over_repeats(roots**2)["mean"]).reshape(roots.shape[1:])
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(pooled > 0, (pooled + roots**2 / pooled) / 2, roots)
