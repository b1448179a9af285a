"""What all draws of aEst may get wrong alike, which the intervals must allow for."""

import math
from typing import Any

import numpy as np
import pandas as pd

from recoexp.arrays import Floats
from recoexp.evaluation.metrics import Metric

_SPREAD_OF_ERRORS = 0.8  # about the standard deviation of absolute errors, as a share of their mean
_MOST_GROWTH = 0.01


def gaps_in_cells(
    fidelity: pd.DataFrame,
    cells: pd.DataFrame,
    methods: list[str],
    metrics: list[Metric],
    data: dict[str, Any],
) -> Floats:
    """The share by which aEst may put each score off, as cells × methods × metrics.

    `fidelity` has one data set's rows, and `data` its facts from the manifest. A gap that was not
    measured is 0.

    Where users have more ratings than the real ones do, a method learns more of what aEst gets
    wrong. So its gap grows in proportion there, though by no more than a limit.
    """
    gaps = np.zeros(len(methods))
    if not fidelity.empty:
        measured = fidelity.set_index("method")["gap"].reindex(methods).to_numpy(np.float64)
        gaps = np.where(np.isfinite(measured), measured, 0)
    times_the_real = (cells["m"] * cells["density"]).to_numpy() / (data["ratings"] / data["n"])
    growth = np.outer(np.maximum(times_the_real - 1, 0), gaps).clip(-_MOST_GROWTH, _MOST_GROWTH)
    return (gaps + growth)[:, :, None] * _multiples_of_mae(metrics)


def luck_of_the_data(metrics: list[Metric], data: dict[str, Any]) -> Floats:
    """The standard error of a score on all real ratings, as a share, for each metric.

    The draws cannot truly differ by less, but a few repeats often fail to show so small a spread.
    """
    return _multiples_of_mae(metrics) * luck_of_an_mae(data["ratings"])


def luck_of_an_mae(count: int) -> float:
    """About the standard error of an MAE on this many ratings, as a share of it."""
    return _SPREAD_OF_ERRORS / math.sqrt(count)


def _multiples_of_mae(metrics: list[Metric]) -> Floats:
    """A share of the MAE stands for the same share of any metric of ratings, but of no ranking."""
    multiples = []
    for metric in metrics:
        if metric.on == "lists":
            multiples.append(0.0)
        elif metric.formula == "mse":
            multiples.append(2.0)  # a square is off by twice its root's share
        else:
            multiples.append(1.0)
    return np.array(multiples)
