"""How far a number may be off, whatever the scale of the ratings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

# One column can hold numbers in several units. These columns tell the units apart.
_UNITS = ("dataset", "metric", "covariate")
# Shares and probabilities.
_OUT_OF_ONE = (
    *("p", "p_adjusted", "gap", "per_doubling", "per_doubling_low", "per_doubling_high"),
    *("fit_error", "backtest_error", "backtest_max", "backtest_copy_error"),
)
# Small differences between a metric's values, which carry the rounding of those values.
_FROM_THE_METRIC = (
    *("se", "difference", "change", "change_low", "change_high", "ci_low", "ci_high"),
    *("floor", "a_user", "a_item"),
)


@dataclass(frozen=True)
class Tolerance:
    """A `share` of a number, or of its column's size if that is larger."""

    share: float
    metric_sizes: dict[tuple[str, str], float]  # by data set and metric

    @classmethod
    def of(cls, share: float, reference: Iterable[pd.DataFrame]) -> Self:
        sizes: dict[tuple[str, str], float] = {}
        for table in reference:
            if {"dataset", "metric", "mean"} <= set(table):
                means = pd.to_numeric(table["mean"], errors="coerce")
                sizes |= means.groupby([table["dataset"], table["metric"]]).agg(_size).to_dict()
        return cls(share, sizes)

    def allowed(self, column: pd.Series, table: pd.DataFrame) -> pd.Series:
        """The largest difference from each number in this column of a reference's table."""
        return self.share * np.maximum(column.abs(), self._sizes(column, table))

    def _sizes(self, column: pd.Series, table: pd.DataFrame) -> pd.Series | float:
        if column.name in _OUT_OF_ONE:
            return 1.0
        units = [table[name] for name in _UNITS if name in table]
        if not units:
            return _size(column)
        sizes = column.groupby(units, dropna=False).transform(_size)
        if column.name in _FROM_THE_METRIC and {"dataset", "metric"} <= set(table):
            rows = zip(table["dataset"], table["metric"], strict=True)
            return np.maximum(sizes, [self.metric_sizes.get(row, 0.0) for row in rows])
        return sizes


def _size(numbers: pd.Series) -> float:
    """The median size of those that are not 0, so that one huge number excuses no other."""
    sizes = numbers[np.isfinite(numbers) & (numbers != 0)].abs()
    return float(sizes.quantile(0.5, interpolation="lower")) if len(sizes) else 0.0
