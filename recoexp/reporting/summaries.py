"""From each fit's scores to summary.csv and pairs.csv."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.arrays import Array, Floats
from recoexp.reporting import statistics
from recoexp.reporting.frames import CELL_COLUMNS

_SUMMARY_COLUMNS = [
    *(*CELL_COLUMNS, "method", "metric", "mean", "se"),
    *("ci_low", "ci_high", "joint_low", "joint_high", "repeats"),
]
_PAIRS_COLUMNS = [
    *(*CELL_COLUMNS, "metric", "method", "other", "difference", "se", "p_adjusted"),
    *("ci_low", "ci_high", "df"),
]

# Joint intervals and adjusted p-values hold at once for all rows that agree in these columns.
_FAMILY = ["dataset", "metric"]


@dataclass(frozen=True)
class ScoreArray:
    """The scores of all fits in one array, so that they can be paired by repeat."""

    cells: pd.DataFrame  # a row for each cell, with the columns of CELL_COLUMNS
    methods: list[str]
    metrics: list[str]
    values: Floats  # repeats × cells × methods × metrics, with NaN where there is no score
    overlap: Floats  # for each cell; see `statistics.nadeau_bengio_se`
    # The rest says how uncertain aEst is. With one draw, intervals are conditional on it.
    steady: Floats  # like `values`, with less luck where possible; see `statistics.over_draws`
    gaps: Floats  # cells × methods × metrics: the share by which all draws may put a score off
    least_spread: Floats  # for each metric, the least share by which the draws' scores differ
    draws: int = 1  # the repeats were dealt to them in turn
    # On real subsamples: like `values`, and then user groups × item groups. They say what each pair
    # of groups adds to a score (see `statistics.over_groups`), and what share of it they have.
    deviations: Floats | None = None
    shares: Floats | None = None

    @classmethod
    def of(
        cls,
        fits: pd.DataFrame,
        methods: list[str],
        metrics: list[str],
        *,
        overlapping: bool = False,
    ) -> Self:
        """Arrange a table like fits.csv. Set `overlapping` if its splits share their ratings."""
        by_cell = fits.groupby(CELL_COLUMNS, sort=False)
        cells = fits[CELL_COLUMNS].drop_duplicates(ignore_index=True)
        values = arranged(fits, methods, fits[metrics].to_numpy(np.float64))
        overlap = np.zeros(len(cells))
        if overlapping:
            overlap = statistics.overlap_of(by_cell).to_numpy()
        no_gaps = np.zeros(values.shape[1:])
        return cls(
            cells, methods, metrics, values, overlap, values, no_gaps, np.zeros(len(metrics))
        )

    def of_metric(self, metric: str) -> Self:
        """The scores on one metric, in the cells where it has any."""
        position = [self.metrics.index(metric)]
        kept = ~np.isnan(self.values[..., position]).all(axis=(0, 2, 3))
        arrays = {}
        for name in ("values", "steady", "deviations", "shares"):
            if getattr(self, name) is not None:
                arrays[name] = getattr(self, name)[:, :, :, position][:, kept]
        return replace(
            self,
            cells=self.cells[kept].reset_index(drop=True),
            metrics=[metric],
            overlap=self.overlap[kept],
            gaps=self.gaps[kept][..., position],
            least_spread=self.least_spread[position],
            **arrays,
        )

    def estimate(
        self,
        combine: Callable[[Floats], Floats],
        misfit: Floats,
        overlap: Floats | float = 0.0,
        least_spread: Floats | float = 0.0,
        group_effect: float = 1.0,
    ) -> dict[str, NDArray[Any]]:
        """The columns mean, se, df and repeats of a sum or a difference of scores.

        `combine` computes it for each repeat, from an array whose first axes are those of `values`.
        The next arguments are those of `statistics.over_draws` and `statistics.over_repeats`.

        A group's ratings also train the fit for the other groups, which its `deviations` do not
        show. Where a value is all about what was learnt, that can double the group's effect on it.
        `group_effect` multiplies the deviations to allow for this.
        """
        values = combine(self.values)
        if self.deviations is not None:
            return statistics.over_groups(values, overlap, group_effect * combine(self.deviations))
        if self.draws > 1:
            steady = combine(self.steady)
            return statistics.over_draws(values, steady, self.draws, misfit, least_spread)
        estimates = statistics.over_repeats(values, overlap)
        return estimates | {"se_given_aest": estimates["se"]}

    @cached_property
    def mean_values(self) -> Floats:
        """The mean over the repeats, as cells × methods × metrics."""
        return statistics.over_repeats(self.values)["mean"].reshape(self.values.shape[1:])

    @cached_property
    def misfits(self) -> Floats:
        """How far the gaps would put each mean off."""
        return self.mean_values * self.gaps

    def means(self) -> pd.DataFrame:
        """The mean, se, df and repeats for each cell, method and metric."""
        overlap = self.overlap[:, None, None]
        least_spread = self.mean_values * self.least_spread
        estimates = self.estimate(lambda scores: scores, self.misfits, overlap, least_spread)
        rows = self._cells_crossed_with(method=self.methods, metric=self.metrics)
        return rows.assign(**estimates)

    def differences(self) -> pd.DataFrame:
        """The mean, se and df of method − other, for each cell, metric and pair of methods."""
        pairs = list(itertools.combinations(range(len(self.methods)), 2))
        estimates = []
        for first, second in pairs:
            difference = partial(_difference, first=first, second=second)
            misfit = self.misfits[:, first] - self.misfits[:, second]
            estimates.append(
                self.estimate(difference, misfit, self.overlap[:, None], group_effect=2)
            )

        table = self._cells_crossed_with(metric=self.metrics, pair=list(range(len(pairs))))
        pair_of_row = table.pop("pair").to_numpy(int)
        labels = np.array(self.methods, object)[np.array(pairs, int).reshape(-1, 2)]
        table = table.assign(method=labels[pair_of_row, 0], other=labels[pair_of_row, 1])
        for column in ("mean", "se", "df"):
            by_pair = np.array([estimate[column] for estimate in estimates])
            table[column] = by_pair.T.ravel()
        return table

    def _cells_crossed_with(self, **columns: list[Any]) -> pd.DataFrame:
        """A row for each cell and combination of these values. The last column changes fastest."""
        table = self.cells
        for name, values in columns.items():
            table = table.merge(pd.DataFrame({name: values}), how="cross")
        return table


def arranged(fits: pd.DataFrame, methods: list[str], values: Array) -> Array:
    """From a value or an array for each row of `fits` to repeats × cells × methods, with NaNs."""
    repeat_index = fits["repeat"].to_numpy() - 1
    cell_index = fits.groupby(CELL_COLUMNS, sort=False).ngroup().to_numpy()
    method_index = pd.Index(methods).get_indexer(fits["method"])
    shape = (repeat_index.max() + 1, cell_index.max() + 1, len(methods), *values.shape[1:])
    result = np.full(shape, np.nan, values.dtype)
    result[repeat_index, cell_index, method_index] = values
    return result


def _difference(scores: Floats, first: int, second: int) -> Floats:
    return scores[:, :, first] - scores[:, :, second]


def summary_table(means: pd.DataFrame) -> pd.DataFrame:
    """summary.csv, from `ScoreArray.means`."""
    return statistics.with_joint_interval(means, _FAMILY)[_SUMMARY_COLUMNS]


def pairs_table(differences: pd.DataFrame) -> pd.DataFrame:
    """pairs.csv, from `ScoreArray.differences`."""
    table = statistics.with_interval(differences).rename(columns={"mean": "difference"})
    table["df"] = table["df"].where(table["se"].notna())
    table["p"] = statistics.paired_p_values(table["difference"], table["se"], table["df"])
    table["p_adjusted"] = table.groupby(_FAMILY)["p"].transform(statistics.holm)
    return table[_PAIRS_COLUMNS]
