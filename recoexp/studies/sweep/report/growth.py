"""What more real data bought each method, and where the best method changes."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import FACTORS
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import Tables, rows_from, rows_where
from recoexp.reporting.winners import best_first, ordered_pairs
from recoexp.studies.sweep.report.grid_shape import GridShape

# With the same items, a denser corner has more ratings from each user.
_DOUBLED = {"n": "users", "m": "items", "density": "ratings per user"}


def last_doublings(gains: pd.DataFrame, metric: Metric) -> Iterator[str]:
    """For each method, the end of a sentence. `gains` has one data set's rows for this metric."""
    for method, rows in _last_steps(gains).groupby("method", sort=False):
        parts: list[str] = []
        for row in rows.to_dict("records"):
            subject = "it" if parts else f"{method}'s {metric.title}"
            what = _DOUBLED[row["factor"]]
            if abs(row["to"] / row["from"] - 2) > 0.5:
                start = wording.point(**{row["factor"]: row["from"]})
                what += f" (taken as the mean doubling from {start} to {wording.level(row['to'])})"
            parts.append(f"of {what} {_what_it_did(row, subject, metric)}")
        yield f"the last doubling {'; '.join(parts)}."


def _last_steps(gains: pd.DataFrame) -> pd.DataFrame:
    return gains.drop_duplicates(["method", "factor"], keep="last")


def _what_it_did(row: dict[str, Any], subject: str, metric: Metric) -> str:
    change, low, high = row["per_doubling"], row["per_doubling_low"], row["per_doubling_high"]
    if pd.isna(change):
        return f"moved {subject} up from 0"
    if not (low > 0 or high < 0):
        return f"made no clear change to {subject}: {wording.change(change, low, high)}"
    verb = "improved" if (change > 0) == metric.higher_is_better else "worsened"
    return f"{verb} {subject} by {wording.percent(abs(change), *sorted([abs(low), abs(high)]))}"


def steps_measured(gains: pd.DataFrame, grid: GridShape, metric: Metric) -> Iterator[str]:
    """The end of a sentence that says which steps `last_doublings` are."""
    steps = _last_steps(gains).drop_duplicates("factor").to_dict("records")
    if not steps:
        return
    parts = []
    for step in steps:
        start = wording.point(**{step["factor"]: step["from"]})
        parts.append(f"{start} to {wording.level(step['to'])}")
    text = f"those doublings are from {wording.listed(parts)}"
    if any(abs(step["to"] / step["from"] - 2) > 0.05 for step in steps):
        text += ", each scaled to a doubling"
    if grid.centre == grid.own:
        text += ", with all else at the data's own size."
    else:
        text += f", with all else as at {wording.point(**grid.centre)}."
    if any(step["factor"] == "m" for step in steps):
        text += " More items bring more ratings for each user too."
        if metric.on == "lists":
            text += " They also change the task, as a list has more items to choose from and find."
    yield text


def changes_of_leader(
    tables: Tables, dataset: str, metric: Metric, grid: GridShape
) -> Iterator[str]:
    """The ends of sentences on the best method, along each factor's line through the centre."""
    key = {"dataset": dataset, "metric": metric.name}
    summary = rows_where(tables["summary"], **key).dropna(subset="mean")
    pairs = rows_from(tables, "pairs", **key)
    if pairs.empty:
        return
    pairs = ordered_pairs(pairs)
    steady: dict[str, list[str]] = {}  # the factors along which a method always leads
    for factor in FACTORS:
        fixed = grid.held_fixed(factor)
        leaders = best_first(rows_where(summary, **fixed), metric).drop_duplicates(factor)
        leaders = leaders.set_index(factor)["method"].sort_index()
        if leaders.nunique() > 1:
            yield _changes_along(factor, leaders, rows_where(pairs, **fixed))
        elif len(leaders) > 1:
            steady.setdefault(leaders.iloc[0], []).append(_DOUBLED[factor])
    for method, names in steady.items():
        yield (
            f"the best method does not change with the number of {wording.listed(names, 'or')}: "
            f"{method} has the best mean while one of those shrinks or grows from "
            f"{grid.name_of(grid.centre)}."
        )


def _changes_along(factor: str, leaders: pd.Series, pairs: pd.DataFrame) -> str:
    """A change is sure if each of its two methods beats the other, on its own side of it."""
    parts = []
    values = list(leaders.index)
    for before, after in pairwise(values):
        old, new = leaders[before], leaders[after]
        if old == new:
            continue
        old_wins = rows_where(pairs, method=old, other=new, beats=True)[factor]
        new_wins = rows_where(pairs, method=new, other=old, beats=True)[factor]
        between = f"{wording.point(**{factor: before})} and {wording.level(after)}"
        text = f"from {old} to {new} between {between}"
        if not (old_wins <= before).any():
            text += f", though {old}'s lead before that could be chance"
        elif not (new_wins >= after).any():
            text += f", though {new}'s lead after that could be chance"
        parts.append(text)
    return f"with more {_DOUBLED[factor]}, the best mean passes {'; and '.join(parts)}."
