"""`describe --by`: mean ratings within each level of a covariate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import gaussian_kde

from recoexp.arrays import Floats
from recoexp.data.covariates import Covariate
from recoexp.data.dataset import Dataset
from recoexp.data.scale import Scale

FEWEST_FOR_DENSITY = 5
MOST_DRAWN = 30
_MOST_NUMERIC_LEVELS = 10
_POINTS = 201


@dataclass(frozen=True)
class Groups:
    column: str
    of: str  # "users", "items", or "rows" of a table
    values: dict[str, Floats]  # for each level, the mean rating of each of them

    @property
    def too_small(self) -> list[str]:
        """Levels with too few values for a density, or with none that differ."""
        return [
            level
            for level, values in self.values.items()
            if len(values) < FEWEST_FOR_DENSITY
            or np.ptp(values) < 1e-9 * np.abs(values).max()
            or not values.any()
        ]

    @property
    def drawn(self) -> list[str]:
        small = set(self.too_small)
        large = [level for level in self.values if level not in small]
        largest = set(sorted(large, key=lambda level: -len(self.values[level]))[:MOST_DRAWN])
        return [level for level in large if level in largest]

    def table(self) -> pd.DataFrame:
        rows = [
            (level, len(values), values.mean(), values.std(ddof=1) if len(values) > 1 else np.nan)
            for level, values in self.values.items()
        ]
        return pd.DataFrame(rows, columns=["level", "count", "mean", "sd"])


def group_means(dataset: Dataset, covariate: Covariate, of: str | None) -> Groups:
    """An item's mean within a level is over the ratings in that level, such as those by women."""
    ratings = dataset.ratings
    if covariate in ratings.covariates.users:
        of, covariate = of or "users", covariate.take(ratings.users)
    elif covariate in ratings.covariates.items:
        covariate = covariate.take(ratings.items)
    of = "rows" if dataset.is_table else of or "items"
    owners = np.arange(len(ratings)) if of == "rows" else getattr(ratings, of)
    levels, members = _levels(covariate)
    values = {}
    for level, rows in zip(levels, np.split(members.indices, members.indptr[1:-1]), strict=False):
        owner = np.unique(owners[rows], return_inverse=True)[1]
        values[level] = np.bincount(owner, ratings.values[rows]) / np.bincount(owner)
    return Groups(covariate.name, of, values)


def _levels(covariate: Covariate) -> tuple[list[str], sparse.csc_array]:
    """A number with many values is cut at the quartiles of the ratings."""
    if covariate.kind != "number":
        levels, members = covariate.indicators()
        return levels, members.tocsc()
    rows = np.flatnonzero(~covariate.missing)
    numbers = covariate.values[rows]
    keys = numbers
    if len(np.unique(numbers)) > _MOST_NUMERIC_LEVELS:
        keys = np.searchsorted(np.quantile(numbers, [0.25, 0.5, 0.75]), numbers)
    group = np.unique(keys, return_inverse=True)[1]
    ends = pd.Series(numbers).groupby(group).agg(["min", "max"]).to_numpy()
    levels = [f"{low:.10g}" if low == high else f"{low:.6g} to {high:.6g}" for low, high in ends]
    shape = (len(covariate.values), len(levels))
    return levels, sparse.csc_array((np.ones(len(rows)), (rows, group)), shape)


def densities(groups: Groups, scale: Scale) -> pd.DataFrame:
    """Gaussian kernel estimates, reflected at the ends of the scale: `level, value, density`."""
    estimates = {level: gaussian_kde(groups.values[level]) for level in groups.drawn}
    curves = []
    for level, estimate in estimates.items():
        values, margin = groups.values[level], 3 * np.sqrt(estimate.covariance[0, 0])
        low, high = max(scale.low, values.min() - margin), min(scale.high, values.max() + margin)
        grid = np.linspace(low, high, _POINTS)
        mirrors = [2 * end - grid for end in (scale.low, scale.high) if np.isfinite(end)]
        density = sum(map(estimate, [grid, *mirrors]))
        curves.append(pd.DataFrame({"level": level, "value": grid, "density": density}))
    return pd.concat(curves, ignore_index=True)
