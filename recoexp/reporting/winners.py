"""Which methods may be the best in a cell, and by how much the best one leads."""

import numpy as np
import pandas as pd

from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import CELL_COLUMNS
from recoexp.reporting.statistics import ALPHA, half_width, paired_p_values

LEAD_COLUMNS = ["next_method", "lead", "lead_low", "lead_high"]

_CELL_AND_METRIC = [*CELL_COLUMNS, "metric"]


def ordered_pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    """The rows of pairs.csv both ways round, with the columns `beats` and `needed`.

    `beats` is true where `method` is better than `other`, by a one-sided test that allows for the
    number of rivals in that cell. So a cell's truly best method is beaten at most 5% of the time,
    as in Hsu's comparisons with the best. One rival counts as two, as either of two equals could
    win by luck. `needed` is the size of difference at which that test is passed.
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
    is_sure = both["p"] < ALPHA / tests
    return both.assign(
        beats=is_sure & (_as_loss(both, "difference") < 0),
        needed=half_width(both["se"], both["df"], tests / 2),
    )


def best_first(rows: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Sort one metric's rows of the summary. Equal means keep their order."""
    return rows.sort_values("mean", ascending=not metric.higher_is_better, kind="stable")


def winners_table(summary: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """For each cell and metric, the methods that no other beats, which may thus be the best.

    The standing of the one with the best mean is `winner` if it is alone. If not, it is `best`, and
    the others are `tied`. A cell with only one method has no rows.
    """
    table = summary.dropna(subset="mean")[[*_CELL_AND_METRIC, "method", "mean", "se"]]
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
    against_the_best = ["difference", "se", "p_adjusted"]
    return table[
        [*_CELL_AND_METRIC, "method", "standing", "mean", *against_the_best, *LEAD_COLUMNS]
    ]


def _leads(seconds: pd.DataFrame) -> pd.DataFrame:
    """From each cell's second method: the best one's lead, as a share of the second's mean.

    Its interval is Fieller's: the shares x for which a t test allows difference = x · mean. It is
    empty if the mean itself could be 0.
    """
    mean = seconds["mean"].replace(0, np.nan)
    difference, se, own_se = seconds["difference"], seconds["se"], seconds["own_se"]
    covariance = ((seconds["best_se"] ** 2 - own_se**2 - se**2) / 2).clip(-se * own_se, se * own_se)
    t_squared = half_width(1, seconds["df"]) ** 2
    a = mean**2 - t_squared * own_se**2
    b = difference * mean - t_squared * covariance
    c = difference**2 - t_squared * se**2
    a = a.where(a > 0)
    middle = (b / a) * np.where(difference / mean < 0, -1, 1)
    half = np.sqrt((b**2 - a * c).clip(lower=0)) / a
    return seconds[["group"]].assign(
        place=0,
        next_method=seconds["method"],
        lead=(difference / mean).abs(),
        lead_low=middle - half,
        lead_high=middle + half,
    )


def _as_loss(table: pd.DataFrame, column: str) -> pd.Series:
    """The column, with its sign changed for the metrics on which higher is better."""
    signs = {}
    for name in set(table["metric"]):
        signs[name] = -1 if Metric.named(name).higher_is_better else 1
    return table[column] * table["metric"].map(signs).astype(float)
