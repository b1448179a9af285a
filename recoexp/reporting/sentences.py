"""Parts of sentences that both the sweep's and the comparison's findings use."""

from typing import Any

import pandas as pd

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import Tables, rows_where
from recoexp.reporting.winners import best_first


def margin(pair: pd.Series) -> str:
    """The size of the difference in one row of the pairs, with its interval."""
    size = abs(pair["difference"])
    half = pair["ci_high"] - pair["difference"]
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
    may_be_best = rows_where(tables["winners"], **cell, metric=metric.name)
    tied = rows_where(may_be_best, standing="tied")["method"]
    if not tied.empty:
        text += f", but cannot be told from {wording.listed(tied, 'or')}."
    elif len(rows) < len(methods):
        text += ", and beats every other method that has this result."
    else:
        text += ", and beats every other method."
    for row in may_be_best.dropna(subset="lead_low").itertuples():
        lead = wording.percent(row.lead, row.lead_low, row.lead_high)
        text += f" Its lead over {row.next_method} is {lead}"
        if row.lead_low > 0 and row.next_method in set(tied):
            text += f", which is not sure enough to pick one of {len(rows)} methods"
        text += "."
    return text
