"""Which fits a mean may rest on, when some have failed or have not been run.

Splits differ in difficulty, so a mean over the repeats that survived cannot be compared with a
mean over all of them. All means of one data set therefore rest on the same repeats.
"""

import numpy as np
import pandas as pd

from recoexp.arrays import Mask


def counted(fits: pd.DataFrame, mean_by: list[str], planned: int, *, was_stopped: bool) -> Mask:
    """Whether each of a data set's fits enters a mean. Those alike in `mean_by` share one.

    A mean needs all `planned` repeats, with one exception. If a run was stopped with no failure,
    and no mean is complete yet, the means rest on the repeats that they all have.
    """
    if fits.empty:
        return np.zeros(0, bool)
    repeat_of_fit = fits["repeat"].to_numpy() - 1
    mean_of_fit = fits.groupby(mean_by).ngroup().to_numpy()
    repeat_count = max(planned, repeat_of_fit.max() + 1)
    finished = np.zeros((mean_of_fit.max() + 1, repeat_count), bool)  # means × repeats
    finished[mean_of_fit, repeat_of_fit] = True

    is_needed = np.ones(repeat_count, bool)
    if was_stopped and not finished.all(axis=1).any():
        is_needed &= finished.all(axis=0)
    is_complete = finished[:, is_needed].sum(axis=1) == is_needed.sum()
    return is_needed[repeat_of_fit] & is_complete[mean_of_fit]


def blanked(fits: pd.DataFrame, columns: list[str], kept: Mask) -> pd.DataFrame:
    """The fits, with NaN in these columns for those that are not kept."""
    return fits.assign(**{name: fits[name].where(kept) for name in columns})
