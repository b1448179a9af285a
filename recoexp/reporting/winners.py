"""Who beats whom, as far as the paired, simultaneous tests can tell."""

import numpy as np
import pandas as pd

from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import CELL
from recoexp.reporting.statistics import ALPHA

_GROUP = [*CELL, "metric"]


def duels(pairs: pd.DataFrame) -> pd.DataFrame:
    """Each pair both ways round, with whether `method` demonstrably `beats` `other`."""
    turned = pairs.assign(
        method=pairs["other"], other=pairs["method"], difference=-pairs["difference"]
    )
    both = pd.concat([pairs, turned], ignore_index=True)
    return both.assign(beats=(both["p_adjusted"] < ALPHA) & (_loss(both, "difference") < 0))


def winners_table(summary: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """For each cell and metric, the best method and those that it cannot be told from.

    The best is the `winner` if it beats all the others, and else only `best`, beside the `tied`.
    """
    scored = summary.dropna(subset="mean")[[*_GROUP, "method", "mean"]].reset_index(drop=True)
    scored = scored.assign(
        loss=_loss(scored, "mean"), group=scored.groupby(_GROUP, sort=False).ngroup()
    )
    scored = scored.sort_values(["group", "loss"], kind="stable")
    groups = scored.groupby("group")
    scored = scored.assign(other=groups["method"].transform("first"))[
        groups["mean"].transform("size") > 1
    ]
    beaten = duels(pairs).rename(columns={"method": "other", "other": "method"})
    table = scored.merge(beaten, how="left", on=[*_GROUP, "method", "other"])
    table = table[table["beats"].ne(True)]
    alone = table.groupby("group")["method"].transform("size") == 1
    standing = np.select([alone, table["method"] == table["other"]], ["winner", "best"], "tied")
    table = table.assign(standing=standing, difference=0 - table["difference"])
    return table[[*_GROUP, "method", "standing", "mean", "difference", "se", "p_adjusted"]]


def tradeoff_table(errors: pd.DataFrame, times: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """For one metric: a method is worth its cost in a cell if it beats every cheaper one there."""
    key = [*CELL, "method"]
    seconds = times[key].assign(seconds=times["mean"])
    table = errors.dropna(subset="mean").merge(seconds, on=key)
    rivals = table[[*CELL, "method", "seconds"]].rename(
        columns={"method": "other", "seconds": "rival"}
    )
    met = table.merge(rivals, on=CELL).merge(duels(pairs), how="left", on=[*key, "metric", "other"])
    held_back = met[(met["rival"] < met["seconds"]) & met["beats"].ne(True)]
    worth = ~pd.MultiIndex.from_frame(table[key]).isin(pd.MultiIndex.from_frame(held_back[key]))
    return table[[*key, "metric", "mean", "ci_low", "ci_high", "seconds"]].assign(worth_cost=worth)


def _loss(table: pd.DataFrame, column: str) -> pd.Series:
    signs = {
        name: -1 if Metric.named(name).higher_is_better else 1 for name in set(table["metric"])
    }
    return table[column] * table["metric"].map(signs).astype(float)
