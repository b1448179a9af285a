"""Errors by stratum, over the splits in which each level has test ratings."""

import numpy as np
import pandas as pd

from recoexp.reporting.report import Rows
from recoexp.reporting.statistics import with_interval

FEWEST_TRUSTED = 30
_KEY = ["dataset", "stratum", "level", "method", "metric"]


def strata_table(
    done: Rows, strata: list[str], methods: list[str], metrics: list[str]
) -> pd.DataFrame:
    """`count` is the mean number of test ratings in a split; se is found as in the summary."""
    rows = pd.DataFrame(
        {"dataset": fit["dataset"], "method": fit["method"], **row}
        | {"overlap": fit["n_test"] / fit["n_train"], "single": "losses" in fit}
        for fit in done
        for row in fit["strata"]
    )
    splits = pd.Series([(fit["dataset"], fit["method"]) for fit in done]).value_counts().to_dict()
    groups = rows.groupby([*_KEY, "place"], sort=False)
    table = groups.agg(
        total=("count", "sum"),
        mean=("value", "mean"),
        sd=("value", "std"),
        repeats=("value", "count"),
        own_se=("se", "first"),
        overlap=("overlap", "mean"),
        single=("single", "first"),
    ).reset_index()
    table["count"] = table["total"] / [
        splits[key] for key in zip(table["dataset"], table["method"], strict=True)
    ]
    between = table["sd"] * np.sqrt(1 / table["repeats"] + table["overlap"])
    table["se"] = table["own_se"].where(table["single"], between)
    table["df"] = table["total"].where(table["single"], table["repeats"]) - 1
    table["too_small"] = table["count"] < FEWEST_TRUSTED
    orders = {
        "dataset": table["dataset"].unique(),
        "stratum": strata,
        "method": methods,
        "metric": metrics,
    }
    table = table.sort_values(
        ["dataset", "stratum", "place", "method", "metric"],
        key=lambda column: (
            column.map(list(orders[column.name]).index) if column.name in orders else column
        ),
    )
    columns = [*_KEY, "count", "mean", "se", "ci_low", "ci_high", "repeats", "too_small"]
    return with_interval(table)[columns]
