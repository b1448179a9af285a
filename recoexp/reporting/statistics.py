"""Means, standard errors, intervals and paired tests over repeats."""

import itertools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from recoexp.arrays import Floats
from recoexp.reporting.frames import CELL

ALPHA = 0.05
SUMMARY = [*CELL, "method", "metric", "mean", "se", "ci_low", "ci_high", "joint_low", "joint_high"]
PAIRS = [*CELL, "metric", "method", "other", "difference", "se", "p_adjusted"]
_FAMILY = ["dataset", "metric"]


@dataclass(frozen=True)
class Cube:
    """`values` is repeats × cells × methods × metrics, with NaN where there is no result."""

    cells: pd.DataFrame
    methods: list[str]
    metrics: list[str]
    values: Floats
    overlap: Floats  # for each cell

    @classmethod
    def of(
        cls,
        fits: pd.DataFrame,
        methods: list[str],
        metrics: list[str],
        *,
        overlapping: bool = False,
    ) -> Self:
        """Splits of real data are `overlapping`: they share ratings, so they vary too little."""
        groups = fits.groupby(CELL, sort=False)
        cells = fits[CELL].drop_duplicates(ignore_index=True)
        repeat = fits["repeat"].to_numpy() - 1
        values = np.full((repeat.max() + 1, len(cells), len(methods), len(metrics)), np.nan)
        method = pd.Index(methods).get_indexer(fits["method"])
        values[repeat, groups.ngroup().to_numpy(), method] = fits[metrics].to_numpy(np.float64)
        overlap = np.zeros(len(cells))
        if overlapping:
            overlap = (groups["n_test"].mean() / groups["n_train"].mean()).to_numpy()
        return cls(cells, methods, metrics, values, overlap)

    def of_metric(self, metric: str) -> Self:
        """That metric alone, in the cells where it has a value."""
        values = self.values[..., [self.metrics.index(metric)]]
        kept = ~np.isnan(values).all(axis=(0, 2, 3))
        cells = self.cells[kept].reset_index(drop=True)
        return type(self)(cells, self.methods, [metric], values[:, kept], self.overlap[kept])

    def rows(self, **axes: list[Any]) -> pd.DataFrame:
        """Every cell with every combination along these axes, the last changing fastest."""
        frame = self.cells
        for name, values in axes.items():
            frame = frame.merge(pd.DataFrame({name: values}), how="cross")
        return frame


def over_repeats(values: Floats, overlap: Floats | float = 0.0) -> dict[str, NDArray[Any]]:
    """mean, se, df and repeats along the first axis, flattened. One repeat gives no se.

    se is sd · √(1 / repeats + overlap), where overlap is n_test / n_train for splits of one set
    of ratings (Nadeau and Bengio 2003), and 0 for independent repeats.
    """
    known = ~np.isnan(values)
    count = known.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.where(known, values, 0).sum(axis=0) / count
        variance = np.where(known, (values - mean) ** 2, 0).sum(axis=0) / (count - 1)
        se = np.where(count > 1, np.sqrt(variance * (1 / count + overlap)), np.nan)
    return {
        "mean": mean.ravel(),
        "se": se.ravel(),
        "df": count.ravel() - 1,
        "repeats": count.ravel(),
    }


def half_width(se: Any, df: Any, comparisons: Any = 1) -> Any:
    """Of the 95% t interval; with Bonferroni's correction, all of `comparisons` hold at once."""
    return se * special.stdtrit(np.maximum(df, 1), 1 - ALPHA / 2 / np.maximum(comparisons, 1))


def with_interval(frame: pd.DataFrame, value: str = "mean") -> pd.DataFrame:
    half = half_width(frame["se"], frame["df"])
    return frame.assign(ci_low=frame[value] - half, ci_high=frame[value] + half)


def with_joint_interval(frame: pd.DataFrame, family: list[str]) -> pd.DataFrame:
    """Both kinds of interval; the joint ones hold over the rows that share the `family` columns."""
    comparisons = frame.groupby(family)["se"].transform("count")
    half = half_width(frame["se"], frame["df"], comparisons)
    return with_interval(frame).assign(
        joint_low=frame["mean"] - half, joint_high=frame["mean"] + half
    )


def means(cube: Cube) -> pd.DataFrame:
    found = over_repeats(cube.values, cube.overlap[:, None, None])
    return cube.rows(method=cube.methods, metric=cube.metrics).assign(**found)


def differences(cube: Cube) -> pd.DataFrame:
    """method − other, paired by repeat, for each cell, metric and pair."""
    pairs = list(itertools.combinations(range(len(cube.methods)), 2))
    found = [
        over_repeats(cube.values[:, :, a] - cube.values[:, :, b], cube.overlap[:, None])
        for a, b in pairs
    ]
    frame = cube.rows(metric=cube.metrics, pair=list(range(len(pairs))))
    names = np.array(cube.methods, object)[np.array(pairs, int).reshape(-1, 2)]
    columns = {
        name: np.array([each[name] for each in found]).T.ravel() for name in ("mean", "se", "df")
    }
    pair = frame.pop("pair").to_numpy(int)
    return frame.assign(method=names[pair, 0], other=names[pair, 1], **columns)


def summary_table(estimates: pd.DataFrame) -> pd.DataFrame:
    return with_joint_interval(estimates, _FAMILY)[[*SUMMARY, "repeats"]]


def pairs_table(estimates: pd.DataFrame) -> pd.DataFrame:
    difference, se = estimates["mean"], estimates["se"]
    p = 2 * special.stdtr(np.maximum(estimates["df"], 1), -(difference / se).abs())
    # Counts such as accuracy can differ by the same amount in every repeat, by chance. A t test
    # would take that for certainty, so the sign test decides.
    p = p.mask(se <= 1e-6 * difference.abs(), 0.5 ** estimates["df"].astype(float))
    frame = estimates.assign(difference=difference, p=p.mask((difference == 0) & ~(se > 0), 1.0))
    return frame.assign(p_adjusted=frame.groupby(_FAMILY)["p"].transform(holm))[PAIRS]


def holm(p: pd.Series) -> pd.Series:
    """Step-down adjusted p-values, over those that exist."""
    ordered = p.dropna().sort_values(kind="stable")
    adjusted = (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
    return adjusted.reindex(p.index)
