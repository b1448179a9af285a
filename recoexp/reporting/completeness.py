"""Which fits a mean may rest on, when some have failed or have not been run.

Splits differ in difficulty, so a mean over the repeats that survived cannot be compared with a
mean over all of them. All means of one data set therefore rest on the same repeats.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def planned_repeats(holdout: dict[str, Any], given_splits: int = 0) -> int:
    """The number of splits that a manifest's `holdout` stands for.

    The manifest does not say how many splits come with the data, so the caller passes that.
    """
    if holdout["kind"] == "given":
        return given_splits
    if holdout["kind"] == "kfold":
        return int(holdout["repeats"] * holdout["folds"])
    return int(holdout["repeats"])


def has_missing_fits(manifest: dict[str, Any]) -> bool:
    return bool(manifest.get("fits", {}).get("missing"))


def counted(
    fits: pd.DataFrame, mean_by: list[str], manifest: dict[str, Any], planned: int | None = None
) -> NDArray[np.bool_]:
    """For each finished fit, whether it enters a mean. Fits that agree in `mean_by` share one.

    A mean needs every planned repeat, with one exception. If a run was stopped with no failure,
    and no mean of a data set is complete yet, its means rest on the repeats that they all have.
    `planned` is the number of repeats, if it is not that of the config's holdout.
    """
    only_stopped = has_missing_fits(manifest) and not manifest["fits"]["failed"]
    fits = fits.reset_index(drop=True)
    result = np.zeros(len(fits), bool)
    for _, rows in fits.groupby("dataset", sort=False):
        repeat_of_fit = rows["repeat"].to_numpy() - 1
        mean_of_fit = rows.groupby(mean_by).ngroup().to_numpy()
        repeat_count = max(planned or _planned(rows, manifest), repeat_of_fit.max() + 1)
        finished = np.zeros((mean_of_fit.max() + 1, repeat_count), bool)  # means × repeats
        finished[mean_of_fit, repeat_of_fit] = True

        is_needed = np.ones(repeat_count, bool)
        if only_stopped and not finished.all(axis=1).any():
            is_needed &= finished.all(axis=0)
        is_complete = finished[:, is_needed].sum(axis=1) == is_needed.sum()
        result[rows.index] = is_needed[repeat_of_fit] & is_complete[mean_of_fit]
    return result


def _planned(fits: pd.DataFrame, manifest: dict[str, Any]) -> int:
    """The number of splits of one data set, whose fits may have a column `given_splits`."""
    if "repeats" in manifest:
        return int(manifest["repeats"][fits["dataset"].iloc[0]])
    given_splits = 0
    if "given_splits" in fits:
        given_splits = int(fits["given_splits"].fillna(0).max())
    return planned_repeats(manifest["config"]["holdout"], given_splits)


def blanked(fits: pd.DataFrame, columns: list[str], kept: NDArray[np.bool_]) -> pd.DataFrame:
    """The fits, with NaN in these columns for those that are not kept."""
    return fits.assign(**{name: fits[name].where(kept) for name in columns})


def why_no_mean(failed: int) -> str:
    """The end of a sentence about a mean that lacks some fits, of which this many failed."""
    if failed:
        return f"{failed:,} fit(s) failed (see failures.csv)"
    return "some fits have not been run"


def early_means(manifest: dict[str, Any], dataset: str, repeats: pd.Series) -> list[str]:
    """A caution if the run was stopped before any mean had all its repeats.

    `repeats` has the number of repeats of each of the data set's means.
    """
    planned = planned_repeats(manifest["config"]["holdout"])
    if has_missing_fits(manifest) and 0 < repeats.max() < planned:
        return [
            f"On {dataset}, the run is unfinished, so every mean rests on the same "
            f"{repeats.max()} of {planned} repeats."
        ]
    return []
