"""Means, standard errors, intervals and adjusted p-values."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from recoexp.arrays import Floats

ALPHA = 0.05


def nadeau_bengio_se(variance: Any, repeats: Any, overlap: Any) -> Any:
    """The standard error of a mean over splits, from the sample variance of their scores.

    Splits of one set of ratings share most of them, so their scores vary less than those of
    independent samples would. Nadeau and Bengio (2003) correct for that with
    se = sd · √(1 / repeats + overlap), where `overlap` is n_test / n_train. For independent
    repeats, `overlap` is 0, which gives the usual sd / √repeats.
    """
    return np.sqrt(variance * (1 / repeats + overlap))


def overlap_of(fits: Any) -> Any:
    """The `overlap` of `nadeau_bengio_se`, for a table of fits or for each of its groups."""
    return fits["n_test"].mean() / fits["n_train"].mean()


def over_repeats(values: Floats, overlap: Floats | float = 0.0) -> dict[str, NDArray[Any]]:
    """The columns mean, se, df and repeats of `values`, whose first axis is the repeat.

    NaNs are left out, and the other axes are flattened. One repeat gives no standard error.
    """
    known = ~np.isnan(values)
    count = known.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.where(known, values, 0).sum(axis=0) / count
        variance = np.where(known, (values - mean) ** 2, 0).sum(axis=0) / (count - 1)
        se = np.where(count > 1, nadeau_bengio_se(variance, count, overlap), np.nan)
    return {
        "mean": mean.ravel(),
        "se": se.ravel(),
        "df": count.ravel() - 1,
        "repeats": count.ravel(),
    }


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
