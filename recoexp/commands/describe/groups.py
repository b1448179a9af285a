"""`describe --by`: mean ratings within each level of a covariate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import gaussian_kde

from recoexp.arrays import Array, Floats
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.data.scale import Scale
from recoexp.evaluation.strata import covariate_levels

FEWEST_FOR_DENSITY = 5
_CURVE_POINTS = 201


@dataclass(frozen=True)
class Groups:
    """For each level of a covariate, the mean rating of each user or item within that level."""

    column: str
    of: str  # "users", "items", or, in a plain table, "rows"
    means: dict[str, Floats]

    @property
    def drawn(self) -> list[str]:
        return [level for level, means in self.means.items() if _has_density(means)]

    @property
    def undrawn(self) -> list[str]:
        return [level for level, means in self.means.items() if not _has_density(means)]

    def table(self) -> pd.DataFrame:
        rows = []
        for level, means in self.means.items():
            sd = means.std(ddof=1) if len(means) > 1 else np.nan
            rows.append((level, len(means), means.mean(), sd))
        return pd.DataFrame(rows, columns=["level", "count", "mean", "sd"])


def group_means(dataset: Dataset, covariate: str, of: str | None) -> Groups:
    """Average the ratings of each user or item within each level.

    Only that level's ratings count. By gender, an item has a mean among women and one among men.
    """
    ratings = dataset.ratings
    if dataset.is_table:
        of = "rows"
        codes = np.arange(len(ratings))
    else:
        of = of or _default_of(ratings, covariate)
        codes = getattr(ratings, of)
    means = {}
    for level, positions in _occupied_levels(ratings, covariate).items():
        _, codes_in_level = np.unique(codes[positions], return_inverse=True)
        sums = np.bincount(codes_in_level, ratings.values[positions])
        means[level] = sums / np.bincount(codes_in_level)
    return Groups(covariate, of, means)


def densities(groups: Groups, scale: Scale) -> pd.DataFrame:
    """Return `level, value, density`: Gaussian kernel estimates, reflected at the scale's ends."""
    curves = []
    for level in groups.drawn:
        means = groups.means[level]
        estimate = gaussian_kde(means)
        margin = 3 * np.sqrt(estimate.covariance[0, 0])
        low = max(scale.low, means.min() - margin)
        high = min(scale.high, means.max() + margin)
        grid = np.linspace(low, high, _CURVE_POINTS)
        density = estimate(grid)
        for end in (scale.low, scale.high):
            if np.isfinite(end):
                density += estimate(2 * end - grid)
        curves.append(pd.DataFrame({"level": level, "value": grid, "density": density}))
    return pd.concat(curves, ignore_index=True)


def _default_of(ratings: Ratings, covariate: str) -> str:
    if covariate in [column.name for column in ratings.covariates.users]:
        return "users"
    return "items"


def _occupied_levels(ratings: Ratings, covariate: str) -> dict[str, Array]:
    levels = covariate_levels(ratings, covariate)
    return {level: positions for level, positions in levels if len(positions) > 0}


def _has_density(means: Floats) -> bool:
    """A density needs enough values, and they must differ by more than rounding."""
    if len(means) < FEWEST_FOR_DENSITY:
        return False
    return bool(np.ptp(means) > 1e-9 * np.abs(means).max())
