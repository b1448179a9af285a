"""Which cells the real ratings can speak for: those in which aEst's draws agree."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from recoexp.arrays import Floats
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import CELL_COLUMNS, Tables
from recoexp.reporting.statistics import DrawVariances, half_width
from recoexp.reporting.summaries import ScoreArray
from recoexp.studies.sweep.report.uncertainty import hidden_is_steadier, scored_counts

WIDEST = 0.05  # the half-width, as a share of the mean, that the draws alone may give

_CHANCE = 0.02  # that luck alone makes a method's draws seem to differ, in any cell of the grid
_LEAST_F = 5  # about the 95% point for five draws with two repeats each
# How much the error may vary from one user or item to the next, as a share of its mean.
_SPREAD_OF_USERS = 0.3
_SPREAD_OF_ITEMS = 0.2


def supported_cells(
    scores: ScoreArray, fits: pd.DataFrame, data: dict[str, Any]
) -> NDArray[np.bool_]:
    """Whether each cell of one data set is supported, as cells × 1 × metrics.

    Draws that disagree on one method's error put the whole cell in doubt. `data` has the data
    set's facts from the manifest.
    """
    shape = scores.values.shape[1:]
    if scores.draws == 1:
        return np.ones((shape[0], 1, shape[2]), bool)
    metrics = [Metric.named(name) for name in scores.metrics]
    is_square = np.array([metric.formula == "mse" for metric in metrics])
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = scores.values / scores.mean_values
    shares /= np.where(is_square, 2, 1)  # an MSE is judged by its root

    counts = scored_counts(fits)
    usual_luck = _usual_luck(scores.cells, counts, metrics, data)[:, None, :]
    disagree = _draws_disagree(DrawVariances.of(shares, scores.draws), usual_luck)
    in_doubt = np.any(disagree, axis=1, keepdims=True)

    # All errors on unseen ratings stand or fall together. Hidden cells mostly measure them best.
    on_hidden = [metric.is_error_on("hidden") for metric in metrics]
    on_test = [metric.is_error_on("test") for metric in metrics]
    has_hidden = np.isfinite(scores.mean_values[..., on_hidden]).any(axis=(1, 2))
    hidden_decides = has_hidden & hidden_is_steadier(counts)
    in_doubt &= ~np.outer(hidden_decides, on_test)[:, None, :]
    errors_in_doubt = in_doubt[..., np.logical_or(on_hidden, on_test)].any(axis=-1, keepdims=True)
    return ~(in_doubt | errors_in_doubt)


def without_unsupported_winners(winners: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    """Add the column `supported`. Where it is false, a method is at most the `best` of a cell."""
    winners = winners.assign(supported=_is_supported(winners, summary))
    is_demoted = (winners["standing"] == "winner") & ~winners["supported"]
    return winners.assign(standing=winners["standing"].mask(is_demoted, "best"))


def supported_only(tables: Tables) -> Tables:
    """The tables without the scores of unsupported cells. Effects and laws never have any."""
    if "summary" not in tables:
        return tables
    kept = {}
    for name in tables.keys() & {"summary", "pairs", "winners"}:
        kept[name] = tables[name][_is_supported(tables[name], tables["summary"])]
    return tables | kept


def _is_supported(rows: pd.DataFrame, summary: pd.DataFrame) -> NDArray[np.bool_]:
    key = [*CELL_COLUMNS, "metric"]
    unsupported = summary.loc[summary["supported"].eq(False), key]
    return ~pd.MultiIndex.from_frame(rows[key]).isin(pd.MultiIndex.from_frame(unsupported))


def _draws_disagree(variances: DrawVariances, usual_luck: Floats) -> NDArray[np.bool_]:
    """Whether the draws alone give too wide an interval, and differ by more than luck.

    In a small cell, luck can make the draws seem far apart, and its few repeats measure that luck
    poorly. So the usual luck for the cell's size is scaled to fit the repeats of all cells. The
    draws must go beyond that, or beyond the usual luck itself where that is the larger. They must
    also stand out from the cell's own repeats, as a method can have luck of its own.
    """
    draws = np.maximum(variances.draws, 2)
    has_repeats = np.isfinite(variances.within)
    within = np.where(has_repeats, variances.within, usual_luck)
    between = variances.between(within)
    too_wide = half_width(np.sqrt(between * (1 + 1 / draws)), draws - 1) > WIDEST

    ratios = np.where(has_repeats, within / usual_luck, 0)
    scale = ratios.sum(axis=0) / np.maximum(has_repeats.sum(axis=0), 1)
    cell_count = len(usual_luck)
    chance = _CHANCE / cell_count
    beyond_usual = np.maximum(scale, 1) * special.chdtri(draws - 1, chance) / (draws - 1)
    # The cells share their shuffles, so together they count as fewer than they are.
    df = np.sqrt(cell_count) * draws * (variances.repeats_per_draw - 1)
    beyond_scaled = scale * special.fdtri(draws - 1, np.where(has_repeats, df, np.nan), 1 - chance)
    least_among = usual_luck * np.fmin(beyond_usual, beyond_scaled)
    return too_wide & (variances.among > np.fmax(least_among, _LEAST_F * variances.within))


def _usual_luck(
    cells: pd.DataFrame, counts: pd.DataFrame, metrics: list[Metric], data: dict[str, Any]
) -> Floats:
    """The variance of a score between one draw's repeats, as a share, as cells × metrics.

    It is generous, and takes the errors of single ratings to vary by as much as their mean.
    """
    n, m = cells["n"], cells["m"]
    of_corner = _SPREAD_OF_USERS**2 * (1 / n - 1 / data["n"])
    of_corner += _SPREAD_OF_ITEMS**2 * (1 / m - 1 / data["m"])
    columns = [of_corner + 1 / counts[metric.on] for metric in metrics]
    return np.column_stack(columns)
