"""The tables of a feature selection, from its records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from recoexp.evaluation.holdouts import Holdout
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.results import StoredFits, StudyResults
from recoexp.statistics.intervals import with_interval, with_joint_interval
from recoexp.statistics.repeats import over_splits
from recoexp.statistics.rows import Tables, rows_where
from recoexp.studies.select.records import ALL_ROWS, AllRowsRecord, SplitRecord

_FEATURES_COLUMNS = ["dataset", "place", "feature", "coefficient", "se", "t", "p"]
_FITS_COLUMNS = ["dataset", "repeat", "n_train", "n_test", "size", "feature"]
_SELECTION_COLUMNS = [
    *("dataset", "size", "features", "metric", "mean", "se", "ci_low", "ci_high"),
    *("joint_low", "joint_high", "repeats", "change", "change_low", "change_high"),
    *("best", "within_one_se"),
]
COLUMNS: dict[str, Sequence[str]] = {
    "features": _FEATURES_COLUMNS,
    "fits": _FITS_COLUMNS,
    "selection": _SELECTION_COLUMNS,
}


class AllRowsFit(AllRowsRecord):
    """The record of a fit on all rows, with its coordinates."""

    dataset: str


class SplitFit(SplitRecord):
    """The record of a fit on one split, with its coordinates."""

    dataset: str
    repeat: int


def select_tables(results: StudyResults, done: StoredFits) -> Tables:
    all_rows_fits = [cast(AllRowsFit, fit) for fit in done if fit["repeat"] == ALL_ROWS]
    split_fits = [cast(SplitFit, fit) for fit in done if fit["repeat"] != ALL_ROWS]
    metrics, holdout = results.config.metrics, results.config.holdout

    tables = {}
    features = _features_table(all_rows_fits)
    if all_rows_fits:
        tables["features"] = features
    if not split_fits:
        return tables

    scores = _scores(split_fits)
    tables["fits"] = _fits_table(scores, metrics)

    curves = []
    for dataset, rows in scores[scores["size"] > 0].groupby("dataset", sort=False):
        if results.counted(rows, ["dataset"]).any():
            feature_sets = _feature_sets(rows_where(features, dataset=dataset))
            splits = results.manifest.repeats[dataset]
            for name in metrics:
                of_metric = rows_where(rows, metric=name)
                curves.append(_selection_rows(of_metric, feature_sets, splits, holdout))
    if curves:
        tables["selection"] = pd.concat(curves)
    return tables


def _features_table(fits: list[AllRowsFit]) -> pd.DataFrame:
    rows = []
    for fit in fits:
        for feature in fit["features"]:
            rows.append({"dataset": fit["dataset"], **feature})
    return pd.DataFrame(rows, columns=_FEATURES_COLUMNS).astype({"place": "Int64"})


def _scores(fits: list[SplitFit]) -> pd.DataFrame:
    """Return a row for each split, size and metric, with the feature that this size adds."""
    rows = []
    for fit in fits:
        split = {
            "dataset": fit["dataset"],
            "repeat": fit["repeat"],
            "n_train": fit["n_train"],
            "n_test": fit["n_test"],
        }
        added_at_size = [None, *fit["order"]]
        for score in fit["scores"]:
            rows.append({**split, **score, "feature": added_at_size[score["size"]]})
    return pd.DataFrame(rows)


def _fits_table(scores: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    table = scores.drop_duplicates(["dataset", "repeat", "size"])[_FITS_COLUMNS]
    values = {name: rows_where(scores, metric=name)["value"].to_numpy() for name in metrics}
    return table.assign(**values)


def _feature_sets(features: pd.DataFrame) -> pd.Series:
    """List the first 1, 2, 3, ... features of one data set, such as "a", "a, b" and "a, b, c"."""
    names = list(features.dropna(subset="place")["feature"])
    return pd.Series([", ".join(names[:size]) for size in range(1, len(names) + 1)], dtype=object)


def _selection_rows(
    scores: pd.DataFrame, feature_sets: pd.Series, splits: int, holdout: Holdout
) -> pd.DataFrame:
    """Return a row for each size, from one data set's scores on one metric."""
    key = ["dataset", "size", "metric"]
    rows = over_splits(scores.assign(se=scores["value_se"]), key, splits, holdout)
    rows = with_joint_interval(rows.assign(features=feature_sets), ["dataset"])

    changes = scores.assign(value=scores["change"], se=scores["change_se"])
    change = with_interval(over_splits(changes, key, splits, holdout, are_differences=True))
    rows["change"] = change["mean"]
    rows["change_low"] = change["ci_low"]
    rows["change_high"] = change["ci_high"]

    loss = Metric.named(scores["metric"].iloc[0]).sign * rows["mean"]
    best = loss.sort_values(kind="stable").index[0]
    rows["within_one_se"] = loss <= loss[best] + np.nan_to_num(rows["se"][best])
    # If no size has a mean, none is within one standard error, and none is the best.
    rows["best"] = rows["within_one_se"] & (rows.index == best)
    return rows[_SELECTION_COLUMNS]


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


def selection_curves(results: StudyResults) -> list[SelectionCurve]:
    curves = []
    selection = results.rows("selection").dropna(subset="mean")
    for dataset, rows in selection.groupby("dataset", sort=False):
        metric = Metric.named(rows["metric"].iloc[0])
        rows = rows_where(rows, metric=metric.name)
        features = results.rows("features", dataset=dataset).dropna(subset="place")
        names = dict(zip(features["place"], features["feature"], strict=True))
        added = [names.get(size, "") for size in rows["size"]]
        curves.append(SelectionCurve(dataset, metric, rows.assign(added=added)))
    return curves
