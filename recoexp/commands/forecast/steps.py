"""Forecasts that go on from the measured steps of gains.csv, as suits a sweep of real ratings.

Near the data's own size, the last step says more than a law that is fitted to far smaller cells.
Changes are logarithms of ratios here, so those of the steps and of the axes add up.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from recoexp.arrays import Floats
from recoexp.evaluation.cells import AXES, Cell
from recoexp.statistics.rows import rows_where

# Each further doubling gains a share of the one before: as the last did, within these bounds.
_LEAST_SHARE, _USUAL_SHARE, _MOST_SHARE = 0.6, 0.75, 0.9
UNCERTAIN_SHARE = 0.5  # of the gains beyond the grid, as nothing within it shows that they go on


class Change(NamedTuple):
    value: float
    half: float  # of its 95% interval


@dataclass(frozen=True)
class Steps:
    gains: pd.DataFrame  # the rows of one data set, method and metric

    def change(self, start: Cell, end: Cell) -> Change:
        """It is NaN if the two differ in an axis that has no step."""
        value = variance = 0.0
        for axis in AXES:
            first, last = getattr(start, axis), getattr(end, axis)
            if first != last:
                change = _along(rows_where(self.gains, factor=axis), *sorted([first, last]))
                value += change.value * np.sign(last - first)
                variance += change.half**2
        return Change(value, float(np.sqrt(variance)))


def _along(steps: pd.DataFrame, low: float, high: float) -> Change:
    """From one value of an axis to a higher one."""
    if steps.empty:
        return Change(np.nan, np.nan)
    gains = np.log1p(steps["per_doubling"].to_numpy())
    halves = (steps["per_doubling_high"] - steps["per_doubling"]).to_numpy()
    starts, ends = np.log2(steps["from"].to_numpy()), np.log2(steps["to"].to_numpy())
    low, high = np.log2(low), np.log2(high)

    share = _USUAL_SHARE
    if len(gains) > 1 and gains[-2] != 0:
        doublings_apart = (ends[-1] - starts[-2]) / 2
        share = max(gains[-1] / gains[-2], 0) ** (1 / doublings_apart)
        share = np.clip(share, _LEAST_SHARE, _MOST_SHARE)
    near, far = max(low - ends[-1], 0), max(high - ends[-1], 0)

    # How many times each step's gain counts. The outermost steps also stand for what lies beyond.
    inside, beyond, bend = np.zeros((3, len(gains)))
    for i, (start, end) in enumerate(zip(starts, ends, strict=True)):
        edges, weights = _doublings_of_a_step(start, end)
        covered = np.diff(np.clip(edges, low, high))
        inside[i] = covered @ weights
        if i == 0:
            beyond[i] += weights[0] * (min(high, start) - min(low, start))
        if i == len(gains) - 1:
            further = share * (share**near - share**far) / (1 - share)
            beyond[i] += weights[-1] * further
            bend[i] += (weights[-1] - 1) * further
        bend[i] += covered @ (weights - 1)

    of_sampling = np.linalg.norm((inside + beyond) * halves)
    half_widths = [of_sampling, UNCERTAIN_SHARE * (beyond @ gains), np.linalg.norm(bend * gains)]
    return Change((inside + beyond) @ gains, float(np.linalg.norm(half_widths)))


def _doublings_of_a_step(start: float, end: float) -> tuple[Floats, Floats]:
    """The edges of a step's parts of about one doubling, and each part's gain over their mean.

    Nothing shows how a wide step's gain is spread, so all that this bends it by is uncertain.
    """
    edges = np.linspace(start, end, max(round(end - start), 1) + 1)
    weights = _USUAL_SHARE ** edges[:-1]
    return edges, weights / weights.mean()
