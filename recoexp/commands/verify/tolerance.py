"""How far a number may be off, whatever the scale of the ratings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

# One column can hold numbers in several units. These columns tell the units apart.
_UNIT_COLUMNS = ("dataset", "metric", "covariate")
# These columns hold shares and probabilities, so their size is 1.
_OUT_OF_ONE = (
    *("p", "p_adjusted", "gap", "per_doubling", "per_doubling_low", "per_doubling_high"),
    *("fit_error", "backtest_error", "backtest_max", "backtest_copy_error"),
    *("lead", "lead_low", "lead_high", "gain", "gain_low", "gain_high"),
    *("real_gain", "real_gain_low", "real_gain_high"),
)
# These hold small differences between a metric's values. They carry the rounding of those values,
# so their size is the metric's.
_FROM_THE_METRIC = (
    *("se", "difference", "change", "change_low", "change_high", "ci_low", "ci_high"),
    *("se_given_aest", "floor", "a_user", "a_item"),
)
_LARGE_DF = 1e6


@dataclass(frozen=True)
class Tolerance:
    """A number may be off by a `share` of itself, or of its column's size if that is larger."""

    share: float
    metric_sizes: dict[tuple[str, str], float]  # by data set and metric

    @classmethod
    def of(cls, share: float, reference: Iterable[pd.DataFrame]) -> Self:
        """Take each metric's size from the means in the reference's tables."""
        sizes: dict[tuple[str, str], float] = {}
        for table in reference:
            if {"dataset", "metric", "mean"} <= set(table):
                means = pd.to_numeric(table["mean"], errors="coerce")
                by_metric = means.groupby([table["dataset"], table["metric"]])
                sizes |= by_metric.agg(_typical_size).to_dict()
        return cls(share, sizes)

    def allowed(self, column: pd.Series, table: pd.DataFrame) -> pd.Series:
        """Return how far each number in this column of a reference's table may be off."""
        return self.share * np.maximum(column.abs(), self._sizes(column, table))

    def _sizes(self, column: pd.Series, table: pd.DataFrame) -> pd.Series | float:
        is_se_of_gap = column.name == "se" and "gap" in table
        if column.name in _OUT_OF_ONE or is_se_of_gap:
            return 1.0
        if column.name == "df":  # it magnifies rounding, and the interval that it gives is compared
            return _LARGE_DF
        units = [table[name] for name in _UNIT_COLUMNS if name in table]
        if not units:
            return _typical_size(column)
        sizes = pd.Series(0.0, column.index)
        for rows in column.groupby(units, dropna=False).indices.values():
            size = _typical_size(column.iloc[rows])
            if column.name in _FROM_THE_METRIC and {"dataset", "metric"} <= set(table):
                key = table["dataset"].iloc[rows[0]], table["metric"].iloc[rows[0]]
                size = max(size, self.metric_sizes.get(key, 0.0))
            sizes.iloc[rows] = size
        return sizes


def _typical_size(numbers: pd.Series) -> float:
    """Return the median size of the numbers that are not 0. One huge number cannot raise it."""
    sizes = numbers[np.isfinite(numbers) & (numbers != 0)].abs()
    if sizes.empty:
        return 0.0
    return float(sizes.quantile(0.5, interpolation="lower"))
