"""The scores of a data set's fits in one array, and summary.csv and pairs.csv from it."""

import itertools
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Floats
from recoexp.evaluation.holdouts import Holdout
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.rating_scores import Score
from recoexp.statistics import intervals
from recoexp.statistics.pairs import SE_IN_A_RATIO
from recoexp.statistics.repeats import (
    OVERLAP_FOR_ONE_WINDOW,
    Estimates,
    over_repeats,
    overlap_of,
    pooled_roots,
)
from recoexp.statistics.rows import CELL_COLUMNS

SUMMARY_COLUMNS = [
    *(*CELL_COLUMNS, "method", "metric", "mean", "se"),
    *("ci_low", "ci_high", "joint_low", "joint_high", "repeats"),
]
PAIRS_COLUMNS = [
    *(*CELL_COLUMNS, "metric", "method", "other", "difference", "se", "p_adjusted"),
    *("ci_low", "ci_high", "df"),
]

# Joint intervals and adjusted p-values hold at once for all rows that agree in these columns.
_FAMILY = ["dataset", "metric"]


class Step(NamedTuple):
    """Pairs of cells that differ in one of n, m and density, by their positions in an array."""

    before: Array
    after: Array
    is_used: Array  # pairs × methods × metrics: whether any repeat has both scores

    def mean(self, values: Floats) -> Floats:
        """Over the pairs. A repeat that lacks a used one gets NaN, so all average the same ones."""
        is_used = np.expand_dims(self.is_used, tuple(range(3, values.ndim - 1)))
        with np.errstate(invalid="ignore"):
            return np.where(is_used, values, 0).sum(axis=1) / is_used.sum(axis=0)

    def change(self, values: Floats) -> Floats:
        return self.mean(values[:, self.after] - values[:, self.before])


@dataclass(frozen=True)
class ScoreArray:
    """Scores that can be paired by repeat, and whose repeats are independent.

    A design in which more varies has a subclass, with its own variance of a mean, a difference and
    a step. Each of their arrays begins with the axes of `values`.
    """

    cells: pd.DataFrame  # a row for each cell, with the columns of CELL_COLUMNS
    methods: list[str]
    metrics: list[str]
    values: Floats  # repeats × cells × methods × metrics, with NaN where there is no score

    @staticmethod
    def of(fits: pd.DataFrame, methods: list[str], metrics: list[str]) -> "ScoreArray":
        """From a table like fits.csv."""
        cells = fits[CELL_COLUMNS].drop_duplicates(ignore_index=True)
        values = arranged(fits, methods, fits[metrics].to_numpy(np.float64))
        return ScoreArray(cells, methods, metrics, values)

    def estimate_means(self) -> Estimates:
        return over_repeats(self.values)

    def estimate_difference(self, first: int, second: int) -> Estimates:
        """Between the methods at these positions."""
        return over_repeats(difference(self.values, first, second))

    def estimate_step(self, step: Step) -> Estimates:
        return over_repeats(step.change(self.values))

    def ratio(self, first: int, second: int) -> Self:
        """Values whose mean is the ratio of two methods' means, and that vary as it does."""
        values = self._mean_ratio(first, second) + self._shift_of_ratio(self.values, first, second)
        return replace(self, methods=[self.methods[first]], values=values)

    def _mean_ratio(self, first: int, second: int) -> Floats:
        return self.mean_values[:, [first]] / self.mean_values[:, [second]]

    def _shift_of_ratio(self, values: Floats, first: int, second: int) -> Floats:
        """How far these values of the two methods move their ratio, to first order."""
        further_axes = tuple(range(3, values.ndim - 1))
        means = np.where(self.mean_values > 0, self.mean_values, np.nan)
        shares = values / np.expand_dims(means, further_axes)
        ratio = np.expand_dims(self._mean_ratio(first, second), further_axes)
        return ratio * (shares[:, :, [first]] - shares[:, :, [second]])

    def of_metric(self, metric: str) -> Self:
        """The scores on one metric, in the cells where it has any."""
        position = [self.metrics.index(metric)]
        kept = ~np.isnan(self.values[..., position]).all(axis=(0, 2, 3))
        arrays: dict[str, Any] = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.ndarray):
                arrays[field.name] = value[:, :, :, position][:, kept]
        cells = self.cells[kept].reset_index(drop=True)
        return replace(self, cells=cells, metrics=[metric], **arrays)

    def only(self, is_kept: Array) -> Self:
        """Without the other scores. The mask is broadcast against `values`."""
        return replace(self, values=np.where(is_kept, self.values, np.nan))

    def over_splits(self, fits: pd.DataFrame, holdout: Holdout) -> "SplitScores":
        """`fits` has the sizes of the splits."""
        kind = WindowScores if holdout.windows else SplitScores
        return kind(self.cells, self.methods, self.metrics, self.values, overlap_of(fits, holdout))

    def with_pooled_roots(self) -> Self:
        """So that a mean RMSE is the root of the repeats' mean square."""
        is_root = [Metric.named(name).formula.is_root for name in self.metrics]
        return replace(self, values=np.where(is_root, pooled_roots(self.values), self.values))

    @cached_property
    def mean_values(self) -> Floats:
        """The mean over the repeats, as cells × methods × metrics."""
        return over_repeats(self.values)["mean"].reshape(self.values.shape[1:])

    def summary(self) -> pd.DataFrame:
        """The rows of summary.csv."""
        rows = self._cells_crossed_with(method=self.methods, metric=self.metrics)
        rows = rows.assign(**self.estimate_means())
        return intervals.with_joint_interval(rows, _FAMILY)[SUMMARY_COLUMNS]

    def pairs(self) -> pd.DataFrame:
        """The rows of pairs.csv: method − other, for each cell, metric and pair of methods."""
        pairs = list(itertools.combinations(range(len(self.methods)), 2))
        estimates = [self.estimate_difference(*pair) for pair in pairs]
        table = self._cells_crossed_with(metric=self.metrics, pair=list(range(len(pairs))))
        pair_of_row = table.pop("pair").to_numpy(int)
        labels = np.array(self.methods, object)[np.array(pairs, int).reshape(-1, 2)]
        table = table.assign(method=labels[pair_of_row, 0], other=labels[pair_of_row, 1])
        for column in ("mean", "se", "df"):
            table[column] = np.array([estimate[column] for estimate in estimates]).T.ravel()

        table = intervals.with_interval(table).rename(columns={"mean": "difference"})
        table["df"] = table["df"].where(table["se"].notna())
        table["p"] = intervals.paired_p_values(table["difference"], table["se"], table["df"])
        table["p_adjusted"] = table.groupby(_FAMILY)["p"].transform(intervals.holm)
        return table[PAIRS_COLUMNS]

    def _cells_crossed_with(self, **columns: list[Any]) -> pd.DataFrame:
        """A row for each cell and combination of these values. The last column changes fastest."""
        table = self.cells
        for name, values in columns.items():
            table = table.merge(pd.DataFrame({name: values}), how="cross")
        return table


@dataclass(frozen=True)
class SplitScores(ScoreArray):
    """Of several splits of one data set, which share most of their ratings."""

    overlap: float  # see `over_repeats`

    def estimate_means(self) -> Estimates:
        return over_repeats(self.values, self.overlap)

    def estimate_difference(self, first: int, second: int) -> Estimates:
        return over_repeats(difference(self.values, first, second), self.overlap)


@dataclass(frozen=True)
class WindowScores(SplitScores):
    """Of consecutive windows. `overlap` is that of a difference."""

    def estimate_means(self) -> Estimates:
        return over_repeats(self.values, OVERLAP_FOR_ONE_WINDOW)

    def summary(self) -> pd.DataFrame:
        return super().summary().assign(**{SE_IN_A_RATIO: super().estimate_means()["se"]})


@dataclass(frozen=True)
class SingleSplitScores(ScoreArray):
    """Of a data set's only split, whose standard errors come from its users' or rows' losses."""

    losses: dict[tuple[str, str], Floats]  # by method and metric; see `Score.influence`

    def estimate_means(self) -> Estimates:
        losses = [self._losses(*key) for key in itertools.product(self.methods, self.metrics)]
        return _with_se_of_losses(super().estimate_means(), losses)

    def estimate_difference(self, first: int, second: int) -> Estimates:
        losses = []
        for metric in self.metrics:
            own, other = (self._losses(self.methods[i], metric) for i in (first, second))
            losses.append(own - other if len(own) and len(other) else np.zeros(0))
        return _with_se_of_losses(super().estimate_difference(first, second), losses)

    def _losses(self, method: str, metric: str) -> Floats:
        return self.losses.get((method, metric), np.zeros(0))


def _with_se_of_losses(estimates: Estimates, losses: list[Floats]) -> Estimates:
    se = np.array([Score(0, values).se for values in losses])
    return estimates | {"se": se, "df": np.array([len(values) - 1 for values in losses])}


def difference(values: Floats, first: int, second: int) -> Floats:
    return values[:, :, first] - values[:, :, second]


def arranged(fits: pd.DataFrame, methods: list[str], values: Array) -> Array:
    """From a value or an array for each row of `fits` to repeats × cells × methods, with NaNs."""
    repeat_index = fits["repeat"].to_numpy() - 1
    cell_index = fits.groupby(CELL_COLUMNS, sort=False).ngroup().to_numpy()
    method_index = pd.Index(methods).get_indexer(fits["method"])
    shape = (repeat_index.max() + 1, cell_index.max() + 1, len(methods), *values.shape[1:])
    result = np.full(shape, np.nan, values.dtype)
    result[repeat_index, cell_index, method_index] = values
    return result
