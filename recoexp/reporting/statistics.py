"""Means, standard errors, intervals and adjusted p-values."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from recoexp.arrays import Floats

ALPHA = 0.05
_MOST_DF = 1000  # beyond this, the t distribution hardly changes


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


class DrawVariances(NamedTuple):
    """The analysis of variance of scores whose repeats were dealt to aEst's draws in turn."""

    draws: NDArray[Any]  # how many draws have a score
    repeats_per_draw: Floats
    among: Floats  # the mean square among the draws
    within: Floats  # the variance of one draw's repeats, or NaN if no draw has two

    @classmethod
    def of(cls, values: Floats, draws: int) -> "DrawVariances":
        """The first axis of `values` is the repeat. NaNs are left out."""
        known = ~np.isnan(values)
        counts = np.array([known[draw::draws].sum(axis=0) for draw in range(draws)])
        total = counts.sum(axis=0)
        used = (counts > 0).sum(axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            deviations = np.where(known, values - np.nansum(values, axis=0) / total, 0)
            sums = np.array([deviations[draw::draws].sum(axis=0) for draw in range(draws)])
            squares_among = (sums**2 / np.maximum(counts, 1)).sum(axis=0)
            squares_within = ((deviations**2).sum(axis=0) - squares_among).clip(min=0)
            return cls(
                draws=used,
                repeats_per_draw=(total - (counts**2).sum(axis=0) / total) / (used - 1),
                among=np.where(used > 1, squares_among / (used - 1), np.nan),
                within=np.where(total > used, squares_within / (total - used), np.nan),
            )

    def between(self, within: Floats) -> Floats:
        """The variance of the draws' expected scores, given that of one draw's repeats."""
        return np.maximum(self.among - within, 0) / self.repeats_per_draw


def over_draws(
    values: Floats, steady: Floats, draws: int, misfit: Floats, least_spread: Floats | float = 0.0
) -> dict[str, NDArray[Any]]:
    """Like `over_repeats`, for the score on the true matrix, of which aEst has several draws.

    The draws' spread is read from `steady`: the same scores with less luck in them, or else
    `values` again. It is at least `least_spread`, and where no draw has two repeats, it takes in
    all luck. The truth is one more draw, so this is not divided by their number (Rubin's rule).

    `misfit` is the likely size of what all draws get wrong alike, and is added as a standard error.
    The degrees of freedom of the sum follow Welch and Satterthwaite's formula.
    """
    estimates = over_repeats(values)
    repeats = np.maximum(estimates["repeats"], 2)
    steady_luck = over_repeats(steady)["se"] ** 2
    variances = DrawVariances.of(steady.reshape(len(steady), -1), draws)
    between = variances.between(np.nan_to_num(variances.within))
    of_draws = np.maximum(variances.among / repeats, steady_luck)
    of_draws += np.maximum(between, np.ravel(least_spread) ** 2)
    further_luck = np.maximum(estimates["se"] ** 2 - steady_luck, 0)

    variance = of_draws + further_luck + misfit.ravel() ** 2
    df_of_draws = variances.draws - 1
    with np.errstate(invalid="ignore", divide="ignore"):
        df = variance**2 / (of_draws**2 / df_of_draws + further_luck**2 / (repeats - 1))
    df = np.where(variance > 0, np.minimum(df, _MOST_DF), df_of_draws)
    return estimates | {"se": np.sqrt(variance), "df": df, "se_given_aest": estimates["se"]}


def over_groups(values: Floats, overlap: Floats | float, deviations: Floats) -> dict[str, Any]:
    """Like `over_repeats`, for the score on fresh data with other users and items like these.

    All repeats have the same users and items, so their luck is read from random groups of them.
    `deviations` has the axes of `values`, and then user groups × item groups: what each pair of
    groups adds to the value. Averaged over the repeats, they give a variance that is clustered by
    user and by item. That misses the luck of training, so what the repeats' own has beyond it is
    added. The degrees of freedom of the sum follow Welch and Satterthwaite's formula.
    """
    estimates = over_repeats(values, overlap)
    is_known = ~np.isnan(values)[..., None, None]
    parts = np.where(is_known, deviations, 0).sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)
    parts = parts.reshape(-1, *parts.shape[-2:]).astype(np.float64)
    is_used = parts != 0
    user_groups = is_used.any(axis=2).sum(axis=1)
    item_groups = is_used.any(axis=1).sum(axis=1)
    of_users = _variance_of_sum(parts.sum(axis=2), user_groups)
    of_items = _variance_of_sum(parts.sum(axis=1), item_groups)
    of_both = _variance_of_sum(parts.reshape(len(parts), -1), is_used.sum(axis=(1, 2)))
    variance = np.max([of_users, of_items, of_users + of_items - of_both], axis=0)
    df = np.where(item_groups > 1, np.minimum(user_groups, item_groups), user_groups) - 1

    further_luck = np.nan_to_num(estimates["se"] ** 2 - variance).clip(min=0)
    total = variance + further_luck
    with np.errstate(invalid="ignore", divide="ignore"):
        joint_df = total**2 / (variance**2 / df + further_luck**2 / np.maximum(estimates["df"], 1))
    has_groups = (df > 0) & (variance > 0)
    return estimates | {
        "se": np.where(has_groups, np.sqrt(total), estimates["se"]),
        "df": np.where(has_groups, np.minimum(joint_df, df), estimates["df"]),
        "se_given_aest": over_repeats(values)["se"],
    }


def _variance_of_sum(parts: Floats, count: NDArray[Any]) -> Floats:
    """For each row of independent, centred parts, of which `count` are in use."""
    return (parts**2).sum(axis=1) * count / np.maximum(count - 1, 1)


def pooled_roots(roots: Floats) -> Floats:
    """For RMSEs, whose first axis is the repeat: values whose mean is the root of the mean square.

    The plain mean of small test sets' RMSEs is too low. These values also vary as the pooled root
    does, to first order, so they give its standard error and can be paired.
    """
    pooled = np.sqrt(over_repeats(roots**2)["mean"]).reshape(roots.shape[1:])
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(pooled > 0, (pooled + roots**2 / pooled) / 2, roots)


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
