"""Which methods may be the best in a cell, and by how much the best one leads."""

import numpy as np
import pandas as pd

from recoexp.evaluation.metrics import Metric
from recoexp.statistics.intervals import ALPHA, half_width, paired_p_values, share_interval
from recoexp.statistics.rows import CELL_COLUMNS

NEGLIGIBLE = 0.005  # a difference below this share is too small to matter
SE_IN_A_RATIO = "se_in_ratios"  # a column of summary.csv, where a share needs another than `se`
LEAD_COLUMNS = ["next_method", "lead", "lead_low", "lead_high"]

_CELL_AND_METRIC = [*CELL_COLUMNS, "metric"]
WINNERS_COLUMNS = [
    *(*_CELL_AND_METRIC, "method", "standing", "mean"),
    *("difference", "se", "p_adjusted", *LEAD_COLUMNS),
]


def ordered_pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    """The rows of pairs.csv both ways round, with the columns `beats` and `tests`.

    `beats` is true where `method` is better than `other`, by a one-sided test that allows for the
    number of rivals in that cell. So a cell's truly best method is beaten at most 5% of the time,
    as in Hsu's comparisons with the best. One rival counts as two, as either of two equals could
    win by chance. `tests` is the number that is allowed for.
    """
    pairs = pairs.assign(p=paired_p_values(pairs["difference"], pairs["se"], pairs["df"]) / 2)
    reversed_pairs = pairs.assign(
        method=pairs["other"],
        other=pairs["method"],
        difference=-pairs["difference"],
        ci_low=-pairs["ci_high"],
        ci_high=-pairs["ci_low"],
    )
    both = pd.concat([pairs, reversed_pairs], ignore_index=True)
    rivals = both.groupby([*_CELL_AND_METRIC, "other"])["difference"].transform("count")
    tests = rivals.clip(lower=2)
    is_significant = both["p"] < ALPHA / tests
    return both.assign(beats=is_significant & (_as_loss(both, "difference") < 0), tests=tests)


def needed_difference(pairs: pd.DataFrame) -> pd.Series:
    """For rows of `ordered_pairs`, the size of difference at which one method beats the other."""
    return half_width(pairs["se"], pairs["df"], pairs["tests"] / 2)


def best_first(rows: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Sort one metric's rows of the summary. Equal means keep their order."""
    return rows.sort_values("mean", ascending=not metric.higher_is_better, kind="stable")


def winners_table(summary: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """For each cell and metric, the methods that no other beats, which may thus be the best.

    The standing of the one with the best mean is `winner` if it is alone. If not, it is `best`, and
    the others are `tied`. A cell with only one method has no rows.
    """
    table = _means(summary).dropna(subset="mean")
    table = table.rename(columns={"se": "own_se"}).reset_index(drop=True)
    table["loss"] = _as_loss(table, "mean")
    table["group"] = table.groupby(_CELL_AND_METRIC, sort=False).ngroup()
    table = table.sort_values(["group", "loss"], kind="stable")

    groups = table.groupby("group")
    has_rivals = groups["mean"].transform("size") > 1
    table = table.assign(best=groups["method"].transform("first"), place=groups.cumcount())
    table["best_se"] = groups["own_se"].transform("first")

    tests = ordered_pairs(pairs).rename(columns={"method": "best", "other": "method"})
    tests["is_beaten"] = tests.groupby([*_CELL_AND_METRIC, "method"])["beats"].transform("any")
    table = table[has_rivals].merge(tests, how="left", on=[*_CELL_AND_METRIC, "method", "best"])
    table = table.merge(_leads(table[table["place"] == 1]), how="left", on=["group", "place"])
    table = table[table["is_beaten"].ne(True)]

    is_alone = table.groupby("group")["method"].transform("size") == 1
    table = table.assign(
        standing=np.select([is_alone, table["place"] == 0], ["winner", "best"], "tied"),
        difference=0 - table["difference"],  # method − best; a plain minus would write 0 as -0
    )
    return table[WINNERS_COLUMNS]


def _leads(seconds: pd.DataFrame) -> pd.DataFrame:
    """From each cell's second method: the best one's lead, as a share of the second's mean."""
    share = seconds["difference"] / seconds["mean"].replace(0, np.nan)
    columns = ("difference", "se", "df", "mean", "own_se", "best_se")
    low, high = share_interval(*(seconds[name] for name in columns))
    return seconds[["group"]].assign(
        place=0,
        next_method=seconds["method"],
        lead=share.abs(),
        lead_low=low.where(share >= 0, -high),
        lead_high=high.where(share >= 0, -low),
    )


def relative_pairs(summary: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """`ordered_pairs`, with each difference as a share of the other's mean: share, low and high."""
    means = _means(summary)
    table = ordered_pairs(pairs).dropna(subset="difference")
    table = table.merge(means.rename(columns={"mean": "own", "se": "own_se"}))
    names = {"method": "other", "mean": "base", "se": "base_se"}
    table = table.merge(means.rename(columns=names))
    columns = ("difference", "se", "df", "base", "base_se", "own_se")
    low, high = share_interval(*(table[name] for name in columns))
    share = table["difference"] / table["base"].where(table["base"] > 0)
    return table.assign(share=share, low=low, high=high)


def relative_to(baseline: str, summary: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """The rows of `relative_pairs` that hold each method against the baseline."""
    pairs = pairs[(pairs["method"] == baseline) | (pairs["other"] == baseline)]
    table = relative_pairs(summary, pairs)
    return table[table["other"] == baseline]


def _means(summary: pd.DataFrame) -> pd.DataFrame:
    se = summary.get(SE_IN_A_RATIO, summary["se"])
    return summary[[*_CELL_AND_METRIC, "method", "mean"]].assign(se=se)


def _as_loss(table: pd.DataFrame, column: str) -> pd.Series:
    """The column, with its sign changed for the metrics on which higher is better."""
    codes, names = pd.factorize(table["metric"])
    signs = np.array([Metric.named(name).sign for name in names])
    return table[column] * signs[codes]
