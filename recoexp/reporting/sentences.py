"""Parts of sentences that both the sweep's and the comparison's findings use."""

from typing import Any

import pandas as pd

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import CELL_COLUMNS, Tables, rows_where
from recoexp.reporting.statistics import half_width
from recoexp.reporting.winners import best_first


def margin(tables: Tables, pair: pd.Series) -> str:
    """The size of the difference in one row of the pairs, with its interval."""
    in_cell = rows_where(tables["summary"], **pair[[*CELL_COLUMNS, "metric"]])
    of_pair = in_cell[in_cell["method"].isin([pair["method"], pair["other"]])]
    repeats = of_pair["repeats"].min()
    df = repeats - 1
    if repeats == 1 and "fits" in tables:
        # A single split's standard error comes from the losses of the ratings that were scored.
        fits = rows_where(tables["fits"], dataset=pair["dataset"])
        if Metric.named(pair["metric"]).on == "train":
            df = fits["n_train"].min() - 1
        else:
            df = fits["n_test"].min() - 1
    size = abs(pair["difference"])
    half = half_width(pair["se"], df)
    return wording.estimate(size, size - half, size + half, 2)


def best_in_cell(
    tables: Tables, cell: dict[str, Any], metric: Metric, methods: list[str]
) -> str | None:
    """The end of a sentence that names a cell's best method, or None if the cell has no mean.

    `cell` has the values of the columns that pick it, and `methods` are all of the study's.
    """
    rows = rows_where(tables["summary"], **cell, metric=metric.name).dropna(subset="mean")
    if rows.empty:
        return None
    best = best_first(rows, metric).iloc[0]
    score = wording.estimate(best["mean"], best["ci_low"], best["ci_high"])
    if len(rows) == 1:
        return f"{best['method']}'s {metric.title} is {score}."

    text = f"{best['method']} has the best mean {metric.title}, {score}"
    if pd.isna(best["se"]):
        return f"{text}. One repeat gives no interval, so this may be chance."
    if "winners" not in tables:
        return f"{text}."
    tied = rows_where(tables["winners"], **cell, metric=metric.name, standing="tied")["method"]
    if not tied.empty:
        return f"{text}, but cannot be told from {wording.listed(tied, 'or')}."
    if len(rows) < len(methods):
        return f"{text}, and beats every other method that has this result."
    return f"{text}, and beats every other method."
