"""Which cells the real ratings can speak for: those in which aEst's draws agree."""

import numpy as np
import pandas as pd
from scipy import special

from recoexp.arrays import Floats, Mask
from recoexp.evaluation.metrics import Metric
from recoexp.statistics.draws import DrawScores, DrawVariances, has_more_hidden, scored_counts
from recoexp.statistics.intervals import half_width
from recoexp.statistics.rows import CELL_COLUMNS

WIDEST = 0.05  # the half-width, as a share of the mean, that the draws alone may give

_CHANCE = 0.02  # that sampling makes a method's draws seem to differ, in any cell of the grid
_LEAST_F = 5  # about the 95% point for five draws with two repeats each
# How much the error may vary from one user or item to the next, as a share of its mean.
_SPREAD_OF_USERS = 0.3
_SPREAD_OF_ITEMS = 0.2


def supported_cells(scores: DrawScores, fits: pd.DataFrame, shape: tuple[int, int]) -> Mask:
    """Whether each cell of a data set of this `shape` is supported, as cells × 1 × metrics.

    If the draws disagree on one method's error, the whole cell is not supported.
    """
    metrics = [Metric.named(name) for name in scores.metrics]
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = scores.values / scores.mean_values
    shares /= [
        metric.formula.error_power or 1 for metric in metrics
    ]  # an MSE is judged by its root

    counts = scored_counts(fits)
    usual_variance = _usual_variance(scores.cells, counts, metrics, shape)[:, None, :]
    disagree = _draws_disagree(DrawVariances.of(shares, scores.draws), usual_variance)
    is_unsupported = np.any(disagree, axis=1, keepdims=True)

    # All errors on unseen ratings stand or fall together. Hidden cells mostly measure them best.
    on_hidden = [metric.is_error_on("hidden") for metric in metrics]
    on_test = [metric.is_error_on("test") for metric in metrics]
    has_hidden = np.isfinite(scores.mean_values[..., on_hidden]).any(axis=(1, 2))
    hidden_decides = has_hidden & has_more_hidden(counts)
    is_unsupported &= ~np.outer(hidden_decides, on_test)[:, None, :]
    errors_disagree = is_unsupported[..., np.logical_or(on_hidden, on_test)].any(
        axis=-1, keepdims=True
    )
    return ~(is_unsupported | errors_disagree)


def is_supported(rows: pd.DataFrame, summary: pd.DataFrame) -> Mask:
    """For rows of any table that has a cell and a metric, what the summary says of those."""
    key = [*CELL_COLUMNS, "metric"]
    unsupported = summary.loc[summary["supported"].eq(False), key]
    return ~pd.MultiIndex.from_frame(rows[key]).isin(pd.MultiIndex.from_frame(unsupported))


def _draws_disagree(variances: DrawVariances, usual_variance: Floats) -> Mask:
    """Whether the draws alone give too wide an interval, and differ by more than sampling error.

    In a small cell, sampling error can make the draws seem far apart, and its few repeats measure
    that poorly. So the usual variance for the cell's size is scaled to fit the repeats of all
    cells. The draws must go beyond that, or beyond the usual variance itself where that is the
    larger. They must also stand out from the cell's own repeats, as a method can be random itself.
    """
    draws = np.maximum(variances.draws, 2)
    has_repeats = np.isfinite(variances.within)
    within = np.where(has_repeats, variances.within, usual_variance)
    between = variances.between(within)
    too_wide = half_width(np.sqrt(between * (1 + 1 / draws)), draws - 1) > WIDEST

    ratios = np.where(has_repeats, within / usual_variance, 0)
    scale = ratios.sum(axis=0) / np.maximum(has_repeats.sum(axis=0), 1)
    cell_count = len(usual_variance)
    chance = _CHANCE / cell_count
    beyond_usual = np.maximum(scale, 1) * special.chdtri(draws - 1, chance) / (draws - 1)
    # The cells share their shuffles, so together they count as fewer than they are.
    df = np.sqrt(cell_count) * draws * (variances.repeats_per_draw - 1)
    beyond_scaled = scale * special.fdtri(draws - 1, np.where(has_repeats, df, np.nan), 1 - chance)
    least_among = usual_variance * np.fmin(beyond_usual, beyond_scaled)
    return too_wide & (variances.among > np.fmax(least_among, _LEAST_F * variances.within))


def _usual_variance(
    cells: pd.DataFrame, counts: pd.DataFrame, metrics: list[Metric], shape: tuple[int, int]
) -> Floats:
    """The variance of a score between one draw's repeats, as a share, as cells × metrics.

    It is generous, and takes the errors of single ratings to vary by as much as their mean.
    """
    n, m = cells["n"], cells["m"]
    of_corner = _SPREAD_OF_USERS**2 * (1 / n - 1 / shape[0])
    of_corner += _SPREAD_OF_ITEMS**2 * (1 / m - 1 / shape[1])
    columns = [of_corner + 1 / counts[metric.on] for metric in metrics]
    return np.column_stack(columns)
