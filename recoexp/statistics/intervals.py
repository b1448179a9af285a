"""From standard errors to intervals and adjusted p-values."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special

from recoexp.arrays import Floats, Mask
from recoexp.statistics.repeats import over_repeats

ALPHA = 0.05


class Estimate(NamedTuple):
    """A value with its 95% interval, whose ends are NaN if it has none."""

    value: float
    low: float
    high: float

    @classmethod
    def of_mean(cls, row: Any) -> Self:
        """From a row with the columns mean, ci_low and ci_high."""
        return cls(row["mean"], row["ci_low"], row["ci_high"])

    def times(self, multiple: float) -> "Estimate":
        ends = sorted([multiple * self.low, multiple * self.high])
        return Estimate(multiple * self.value, *ends)


def half_width(se: Any, df: Any, comparisons: Any = 1) -> Any:
    """Half the width of the 95% t interval, with Bonferroni's correction for `comparisons`."""
    return se * special.stdtrit(np.maximum(df, 1), 1 - ALPHA / 2 / np.maximum(comparisons, 1))


def with_interval(table: pd.DataFrame, value: str = "mean") -> pd.DataFrame:
    """Add ci_low and ci_high around the column `value`, from the columns se and df."""
    half = half_width(table["se"], table["df"])
    return table.assign(ci_low=table[value] - half, ci_high=table[value] + half)


def with_joint_interval(table: pd.DataFrame, family: list[str]) -> pd.DataFrame:
    """Add each row's own interval, and also joint_low and joint_high.

    The joint intervals hold at once for all rows that agree in the `family` columns.
    """
    comparisons = table.groupby(family)["se"].transform("count")
    half = half_width(table["se"], table["df"], comparisons)
    return with_interval(table).assign(
        joint_low=table["mean"] - half, joint_high=table["mean"] + half
    )


def on_log_scale(summary: pd.DataFrame) -> pd.DataFrame:
    """Make the intervals of positive means symmetric in the logarithm, by the delta method."""
    mean = summary["mean"]
    ends = {}
    for name in ("ci_low", "ci_high", "joint_low", "joint_high"):
        log_ratio = (summary[name] / mean.where(mean > 0) - 1).clip(-50, 50)
        ends[name] = mean * np.exp(log_ratio)
    return summary.assign(**ends)


def ratio_uncertainty(before: Floats, after: Floats) -> Floats:
    """The 95% interval of mean(after) / mean(before) reaches this factor down and up from it.

    The first axis is the repeat. It is found on the logarithmic scale, by the delta method.
    """
    shape = before.shape[1:]
    with np.errstate(invalid="ignore", divide="ignore"):
        relative_before = before / over_repeats(before)["mean"].reshape(shape)
        relative_after = after / over_repeats(after)["mean"].reshape(shape)
    log_ratio = over_repeats(relative_after - relative_before)
    return np.exp(half_width(log_ratio["se"], log_ratio["df"]))


def share_interval(
    difference: pd.Series,
    se: pd.Series,
    df: pd.Series,
    base: pd.Series,
    base_se: pd.Series,
    other_se: pd.Series,
) -> tuple[pd.Series, pd.Series]:
    """Fieller's 95% interval of difference / base, where the difference is other − base.

    It holds the shares x for which a t test allows difference = x · base, so it holds 0 just when
    the difference's own interval does. It is empty if the base itself could be 0.
    """
    covariance = ((other_se**2 - base_se**2 - se**2) / 2).clip(-se * base_se, se * base_se)
    t_squared = half_width(1, df) ** 2
    a = base**2 - t_squared * base_se**2
    b = difference * base - t_squared * covariance
    c = difference**2 - t_squared * se**2
    a = a.where(a > 0)
    half = np.sqrt((b**2 - a * c).clip(lower=0)) / a
    return b / a - half, b / a + half


def paired_p_values(difference: pd.Series, se: pd.Series, df: pd.Series) -> pd.Series:
    """Two-sided t tests of mean differences. Identical results get p = 1."""
    p = 2 * special.stdtr(np.maximum(df, 1), -(difference / se).abs())
    # Counts such as accuracy can differ by the same amount in every repeat, by chance. A t test
    # would take that for certainty, so the sign test is used there.
    is_constant = se <= 1e-6 * difference.abs()
    p = p.mask(is_constant, 0.5 ** df.astype(float))
    is_identical = (difference == 0) & ~(se > 0)
    return p.mask(is_identical, 1.0)


def holm(p: pd.Series) -> pd.Series:
    """Adjust the p-values by Holm's step-down method. NaNs stay, and do not count as tests."""
    ordered = p.dropna().sort_values(kind="stable")
    adjusted = (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
    return adjusted.reindex(p.index)


def discoveries(p: Floats, rate: float) -> Mask:
    """Benjamini and Hochberg's rule. SciPy's is in a module that is slow to import."""
    ordered = np.sort(p)
    passing = ordered[ordered < rate * np.arange(1, len(p) + 1) / len(p)]
    return p <= passing.max(initial=-1)
