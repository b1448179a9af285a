"""`describe --trend`: ratings smoothed against time or a number."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from recoexp.arrays import Floats

_CURVE_POINTS = 200
_DOTS = 60
# More distinct values than this are pooled, far more finely than any window is wide.
_MOST_POINTS = 20_000
# The sd of the normal kernel, in window widths, at which its quartiles are those of the window.
_SD_PER_WINDOW = 0.25 / 0.6744897501960817


@dataclass(frozen=True)
class Trend:
    """A smoothed curve of the ratings against a column."""

    column: str
    is_time: bool  # x is then in seconds since 1970
    smoother: str
    span: float
    curve: pd.DataFrame  # x, smoothed
    dots: pd.DataFrame  # x, mean, count: the ratings in groups of about equal size


def find_trend(
    column: str, x: Floats, y: Floats, smoother: str, span: float, is_time: bool
) -> Trend:
    known = ~np.isnan(x)
    x, y = x[known], y[known]
    grid = np.unique(x)
    if len(grid) > _CURVE_POINTS:
        grid = np.linspace(grid[0], grid[-1], _CURVE_POINTS)
    curve = pd.DataFrame({"x": grid, "smoothed": smooth(x, y, grid, smoother, span)})
    return Trend(column, is_time, smoother, span, curve, _pooled(x, y, _DOTS))


def smooth(x: Floats, y: Floats, grid: Floats, smoother: str, span: float) -> Floats:
    """Return the smoothed y at each point of the grid, or NaN where the window holds no rating.

    `bin` is the mean within a window of `span` times the range of x, and `kernel` the mean with
    normal weights of like width. `loess` is a line through the nearest `span` of the ratings,
    with tricube weights. Ratings at the same x always count alike. This is written here because
    statsmodels' lowess has no answer where a window holds only ties, as years and ages often do.
    """
    points = _pooled(x, y, _MOST_POINTS)
    places = points["x"].to_numpy(float)
    means = points["mean"].to_numpy(float)
    counts = points["count"].to_numpy(float)
    if smoother == "loess":
        return np.array([_local_line(places - at, means, counts, span) for at in grid])
    distances = np.abs(places - grid[:, None]) / (span * np.ptp(x))
    if smoother == "bin":
        weights = counts * (distances <= 0.5 + 1e-12)
    else:
        z = distances / _SD_PER_WINDOW
        weights = counts * np.exp(-0.5 * z.clip(max=4) ** 2) * (z < 4)
    with np.errstate(invalid="ignore"):
        return weights @ means / weights.sum(axis=1)


def _local_line(offsets: Floats, means: Floats, counts: Floats, span: float) -> float:
    """Return loess's value at one point, from which the pooled ratings lie at these `offsets`."""
    distances = np.abs(offsets)
    order = np.argsort(distances, stable=True)
    wanted = max(1, int(span * counts.sum() + 1e-10))
    radius = distances[order[np.searchsorted(np.cumsum(counts[order]), wanted)]]
    inside = distances < radius
    if not inside.any():  # the nearest ratings are all equally far away
        return float(np.average(means, weights=counts * (distances == radius)))
    offsets, means = offsets[inside] / radius, means[inside]
    weights = counts[inside] * (1 - np.abs(offsets) ** 3) ** 3
    centre = np.average(offsets, weights=weights)
    level = np.average(means, weights=weights)
    spread = np.average((offsets - centre) ** 2, weights=weights)
    # Across a gap in x, a line through a tight cluster would be extrapolated far beyond it.
    if len(offsets) < 2 or centre**2 > 25 * spread:
        return float(level)
    slope = np.average((offsets - centre) * (means - level), weights=weights) / spread
    return float(level - slope * centre)


def _pooled(x: Floats, y: Floats, most: int) -> pd.DataFrame:
    """Return `x, mean, count` for each distinct x, or else for `most` groups of neighbours."""
    levels, group, counts = np.unique(x, return_inverse=True, return_counts=True)
    if len(levels) > most:
        ratings_below = np.cumsum(counts) - counts
        _, group_of_level = np.unique(ratings_below * most // len(x), return_inverse=True)
        group = group_of_level[group]
        counts = np.bincount(group)
        levels = np.bincount(group, x) / counts
    return pd.DataFrame({"x": levels, "mean": np.bincount(group, y) / counts, "count": counts})
