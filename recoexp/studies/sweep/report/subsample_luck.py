"""What a sweep on real subsamples must know of their luck: they overlap, and share their users."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from recoexp.arrays import Array
from recoexp.reporting.frames import CELL_COLUMNS
from recoexp.reporting.summaries import ScoreArray, arranged


def on_subsamples(
    scores: ScoreArray, fits: pd.DataFrame, groups: Array, data: dict[str, Any]
) -> ScoreArray:
    """One data set's scores, with the groups of each row of `fits` (see `real_cells.by_groups`).

    Two repeats share as much luck as the part of the whole data set that each of them tests.
    """
    tested = fits.groupby(CELL_COLUMNS, sort=False)["n_test"].mean().to_numpy()
    groups = arranged(fits, scores.methods, groups)
    deviations, shares = groups[:, :, :, :, 0], groups[:, :, :, :, 1]
    # A fit's deviations are from its own score, which hides how its corner differs from the others.
    deviations += shares * (scores.values - scores.mean_values)[..., None, None]
    overlap = tested / (data["ratings"] - tested)
    return replace(scores, overlap=overlap, deviations=deviations, shares=shares)


def without_corner_luck(scores: ScoreArray) -> ScoreArray:
    """Each score as if its cell had been tested on all test ratings of the largest corner.

    A corner's test ratings are easier or harder than the rest by chance, often by more than a
    doubling gains. The same method's fit on the largest corner, at the same density, was tested on
    them too, and shows by how much.
    """
    assert scores.deviations is not None and scores.shares is not None
    largest = _largest_corners(scores.cells)
    deviations, shares = scores.deviations[:, largest], scores.shares[:, largest]
    there = deviations * (scores.shares / np.where(shares > 0, shares, 1))
    correction = deviations - there
    shift = correction.sum(axis=(-2, -1))
    is_known = ~np.isnan(shift)
    return replace(
        scores,
        values=scores.values + np.where(is_known, shift, 0),
        deviations=scores.deviations + np.where(is_known[..., None, None], correction, 0),
    )


def _largest_corners(cells: pd.DataFrame) -> Array:
    """For each cell, the position of the largest that holds it and has its density."""
    n, m, density = (cells[factor].to_numpy() for factor in ("n", "m", "density"))
    holds_it = (n >= n[:, None]) & (m >= m[:, None]) & (density == density[:, None])
    return (holds_it * n * m).argmax(axis=1)
