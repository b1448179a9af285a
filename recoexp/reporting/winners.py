"""Which method beats which, as far as the adjusted, paired tests can tell."""

import numpy as np
import pandas as pd

from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import CELL_COLUMNS
from recoexp.reporting.statistics import ALPHA

_CELL_AND_METRIC = [*CELL_COLUMNS, "metric"]


def ordered_pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    """The rows of pairs.csv both ways round, with a column `beats`.

    It is true where `method` is better than `other`, and the difference is significant.
    """
    reversed_pairs = pairs.assign(
        method=pairs["other"], other=pairs["method"], difference=-pairs["difference"]
    )
    both = pd.concat([pairs, reversed_pairs], ignore_index=True)
    return both.assign(beats=(both["p_adjusted"] < ALPHA) & (_as_loss(both, "difference") < 0))


def best_first(rows: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Sort one metric's rows of the summary. Equal means keep their order."""
    return rows.sort_values("mean", ascending=not metric.higher_is_better, kind="stable")


def winners_table(summary: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """For each cell and metric, the best method and those that it does not beat.

    The best method's standing is `winner` if it beats all the others. If not, it is `best`, and
    those that it does not beat are `tied`. A cell with only one method has no rows.
    """
    table = summary.dropna(subset="mean")[[*_CELL_AND_METRIC, "method", "mean"]]
    table = table.reset_index(drop=True)
    table["loss"] = _as_loss(table, "mean")
    table["group"] = table.groupby(_CELL_AND_METRIC, sort=False).ngroup()
    table = table.sort_values(["group", "loss"], kind="stable")

    groups = table.groupby("group")
    has_rivals = groups["mean"].transform("size") > 1
    table = table.assign(best=groups["method"].transform("first"))[has_rivals]

    tests = ordered_pairs(pairs).rename(columns={"method": "best", "other": "method"})
    table = table.merge(tests, how="left", on=[*_CELL_AND_METRIC, "method", "best"])
    table = table[table["beats"].ne(True)]

    is_alone = table.groupby("group")["method"].transform("size") == 1
    is_best = table["method"] == table["best"]
    table = table.assign(
        standing=np.select([is_alone, is_best], ["winner", "best"], "tied"),
        difference=0 - table["difference"],  # method − best; a plain minus would write 0 as -0
    )
    return table[
        [*_CELL_AND_METRIC, "method", "standing", "mean", "difference", "se", "p_adjusted"]
    ]


def _as_loss(table: pd.DataFrame, column: str) -> pd.Series:
    """The column, with its sign changed for the metrics on which higher is better."""
    signs = {}
    for name in set(table["metric"]):
        signs[name] = -1 if Metric.named(name).higher_is_better else 1
    return table[column] * table["metric"].map(signs).astype(float)
