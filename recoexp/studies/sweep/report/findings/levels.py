"""Cells as levels of a measure of size, such as the ratings per user, and the leads in them."""

import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import FACTORS
from recoexp.reporting.sentences import size_of
from recoexp.studies.sweep.report.findings.scope import Scope

_SAME_LEVEL = 1.03  # sizes within this ratio differ only by the rounding of a multiple


def measures(scope: Scope) -> dict[str, pd.Series]:
    """Each cell's level in each measure of size, by the measure's unit."""
    cells = scope.losses.index.to_frame()
    sizes = {
        f"{scope.noun} per user": cells["m"] * cells["density"],
        f"{scope.noun} per item": cells["n"] * cells["density"],
        "users": cells["n"],
        "items": cells["m"],
    }
    measures = {}
    for unit, values in sizes.items():
        values = values.sort_values()
        is_new = ~(values < _SAME_LEVEL * values.shift())
        measures[unit] = values.groupby(is_new.cumsum()).transform("last")
    return measures


def with_levels(pairs: pd.DataFrame, levels: pd.Series) -> pd.DataFrame:
    return pairs.merge(levels.rename("level").reset_index())


def level_text(size: float) -> str:
    if size >= 10:
        return f"{size:,.0f}"
    return f"{size:.2g}"


def largest_lead(scope: Scope, pairs: pd.DataFrame) -> str:
    """Of these pairs, of which at least one is clear."""
    clear = pairs[pairs["is_clear"]]
    row = clear.loc[clear["share"].abs().fillna(0).idxmax()]
    size = ""
    if pd.notna(row["share"]):
        size = f" by {'up to ' if len(pairs) > 1 else ''}{size_of(*row[['share', 'low', 'high']])}"
    cell = wording.point(**row[list(FACTORS)])
    return (
        f"{row['method']}'s {scope.metric.title} is better than {row['other']}'s{size}, at {cell}."
    )
