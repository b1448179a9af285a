"""What a sweep's intervals must know of aEst: its draws, and what they all may get wrong."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.arrays import Floats
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.ranking import MOST_GRADED_USERS
from recoexp.reporting.frames import CELL_COLUMNS
from recoexp.reporting.summaries import ScoreArray
from recoexp.simulation.sprinkling import MOST_HIDDEN

_SPREAD_OF_ERRORS = 0.8  # about the standard deviation of absolute errors, as a share of their mean
_MOST_GROWTH = 0.01


def on_aest(
    scores: ScoreArray, fits: pd.DataFrame, fidelity: pd.DataFrame, data: dict[str, Any]
) -> ScoreArray:
    """One data set's scores with aEst's uncertainty.

    `fits` and `fidelity` have that data set's rows, and `data` its facts from the manifest.
    """
    metrics = [Metric.named(name) for name in scores.metrics]
    return replace(
        scores,
        steady=_steady_scores(scores, metrics, scored_counts(fits)),
        gaps=gaps_in_cells(fidelity, scores.cells, scores.methods, metrics, data),
        # The draws cannot truly differ by less than the luck of the real ratings, but a few repeats
        # often fail to show so small a spread.
        least_spread=_multiples_of_mae(metrics) * luck_of_an_mae(data["ratings"]),
        draws=int(fits["draw"].max()),
    )


def _steady_scores(scores: ScoreArray, metrics: list[Metric], counts: pd.DataFrame) -> Floats:
    """The scores, with each holdout error made to vary as the error on hidden cells does.

    A small holdout has so much luck that it would make the draws seem far apart. A cell that
    scores fewer hidden cells than test ratings is left as it is.
    """
    hidden = [i for i, metric in enumerate(metrics) if metric.is_error_on("hidden")]
    if not hidden:
        return scores.values
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = scores.values[..., hidden[:1]] / scores.mean_values[..., hidden[:1]] - 1
    steady = scores.mean_values * (1 + shares * _multiples_of_mae(metrics))
    on_test = np.array([metric.is_error_on("test") for metric in metrics])
    is_steadier = hidden_is_steadier(counts)[:, None, None]
    return np.where(is_steadier & on_test & np.isfinite(steady), steady, scores.values)


def scored_counts(fits: pd.DataFrame) -> pd.DataFrame:
    """For each cell, how many ratings or lists a fit is scored on. The columns are `Metric.on`."""
    cells = fits.drop_duplicates(CELL_COLUMNS, ignore_index=True)
    hidden = cells["n"] * cells["m"] - cells["n_train"] - cells["n_test"]
    counts = {
        "test": cells["n_test"],
        "train": cells["n_train"],
        "hidden": hidden.clip(1, MOST_HIDDEN),
        "lists": cells["n"].clip(upper=MOST_GRADED_USERS),
    }
    return pd.DataFrame(counts)


def hidden_is_steadier(counts: pd.DataFrame) -> NDArray[np.bool_]:
    """For each row of `scored_counts`, whether hidden cells outnumber the test ratings."""
    return (counts["hidden"] > counts["test"]).to_numpy()


def gaps_in_cells(
    fidelity: pd.DataFrame,
    cells: pd.DataFrame,
    methods: list[str],
    metrics: list[Metric],
    data: dict[str, Any],
) -> Floats:
    """The share by which aEst may put each score off, as cells × methods × metrics.

    Where users have more ratings than the real ones do, a method learns more of what aEst gets
    wrong. So its gap grows in proportion there, though by no more than a limit. A gap that was
    not measured is 0.
    """
    gaps = np.zeros(len(methods))
    if not fidelity.empty:
        measured = fidelity.set_index("method")["gap"].reindex(methods).to_numpy(np.float64)
        gaps = np.where(np.isfinite(measured), measured, 0)
    times_the_real = (cells["m"] * cells["density"]).to_numpy() / (data["ratings"] / data["n"])
    growth = np.outer(np.maximum(times_the_real - 1, 0), gaps).clip(-_MOST_GROWTH, _MOST_GROWTH)
    return (gaps + growth)[:, :, None] * _multiples_of_mae(metrics)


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
