"""Which cells a scaling law is tested on, and so which grids can give a forecast."""

import numpy as np

from recoexp.arrays import Array, Mask
from recoexp.evaluation.metrics import Metric

FEWEST_CELLS = 8  # that the back-test is fitted to
FURTHEST = 4  # a forecast reaches this many times beyond the grid


def follows_law(name: str) -> bool:
    """Whether this metric is an error on unseen ratings, which is what an error law describes.

    A ranking metric is not, because a top-k list also gains from the wider choice in a larger m.
    """
    metric = Metric.named(name)
    return metric.on in ("test", "hidden") and not metric.higher_is_better


def held_out_cells(cells: Array) -> Mask | None:
    """Which rows of n, m and density the back-test predicts, or None if they are too few for one.

    Those are the cells with the largest n or the largest m. Lines through one point often have too
    few others, and then only their largest cell is predicted.
    """
    value_counts = [len(set(column)) for column in cells.T]
    varied = cells[:, :2][:, np.greater(value_counts[:2], 1)]
    is_held = (varied == varied.max(axis=0)).any(axis=1)
    has_two_left = all(len(set(column)) > 1 for column in varied[~is_held].T)
    if is_held.any() and has_two_left and np.sum(~is_held) >= FEWEST_CELLS:
        return is_held
    are_lines = len(cells) == sum(value_counts) - 2
    if are_lines and min(value_counts) > 2:
        return np.arange(len(cells)) == cells.prod(axis=1).argmax()
    return None
