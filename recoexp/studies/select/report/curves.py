"""The part of selection.csv that the figures and the findings show."""

from dataclasses import dataclass
from itertools import pairwise

import pandas as pd

from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import Tables, rows_where


@dataclass(frozen=True)
class SelectionCurve:
    """One data set's score on the first metric, as features are added.

    `rows` has the columns of selection.csv, and `added`, the feature that each size adds. That is
    empty text if the fit on all rows, which names the features, is not finished.
    """

    dataset: str
    metric: Metric
    rows: pd.DataFrame

    @property
    def best(self) -> pd.Series:
        return self.rows[self.rows["best"]].iloc[0]

    @property
    def smallest_within_one_se(self) -> pd.Series:
        return self.rows[self.rows["within_one_se"]].iloc[0]


def selection_curves(tables: Tables) -> list[SelectionCurve]:
    if "selection" not in tables:
        return []
    curves = []
    for dataset, rows in tables["selection"].dropna(subset="mean").groupby("dataset", sort=False):
        metric = Metric.named(rows["metric"].iloc[0])
        rows = rows_where(rows, metric=metric.name)
        added = _added_features(list(rows["features"].fillna("")))
        curves.append(SelectionCurve(dataset, metric, rows.assign(added=added)))
    return curves


def _added_features(feature_sets: list[str]) -> list[str]:
    """Turn "a", "a, b" and "a, b, c" into "a", "b" and "c". A name may itself hold a comma."""
    added = feature_sets[:1]
    for smaller, larger in pairwise(feature_sets):
        added.append(larger.removeprefix(f"{smaller}, "))
    return added
