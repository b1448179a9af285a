"""The tables of a feature selection, from its records."""

from typing import Any, cast

import numpy as np
import pandas as pd

from recoexp.evaluation.metrics import Metric
from recoexp.reporting import completeness, statistics
from recoexp.reporting.frames import Tables, rows_where
from recoexp.reporting.report import StoredFits
from recoexp.studies.select.records import ALL_ROWS, AllRowsRecord, SplitRecord

_FEATURES_COLUMNS = ["dataset", "place", "feature", "coefficient", "se", "t", "p"]
_FITS_COLUMNS = ["dataset", "repeat", "n_train", "n_test", "size", "feature"]
_SELECTION_COLUMNS = [
    *("dataset", "size", "features", "metric", "mean", "se", "ci_low", "ci_high"),
    *("joint_low", "joint_high", "repeats", "change", "change_low", "change_high"),
    *("best", "within_one_se"),
]


class AllRowsFit(AllRowsRecord):
    """The record of a fit on all rows, with its coordinates."""

    dataset: str


class SplitFit(SplitRecord):
    """The record of a fit on one split, with its coordinates."""

    dataset: str
    repeat: int


def select_tables(done: StoredFits, manifest: dict[str, Any]) -> Tables:
    all_rows_fits = [cast(AllRowsFit, fit) for fit in done if fit["repeat"] == ALL_ROWS]
    split_fits = [cast(SplitFit, fit) for fit in done if fit["repeat"] != ALL_ROWS]
    metrics = manifest["config"]["metrics"]

    tables = {}
    features = _features_table(all_rows_fits)
    if all_rows_fits:
        tables["features"] = features
    if not split_fits:
        return tables

    scores = _scores(split_fits)
    tables["fits"] = _fits_table(scores, metrics)

    has_means = scores["dataset"].isin(_datasets_with_means(split_fits, manifest))
    curves = []
    for dataset, rows in scores[has_means & (scores["size"] > 0)].groupby("dataset", sort=False):
        feature_sets = _feature_sets(rows_where(features, dataset=dataset))
        for name in metrics:
            curves.append(_selection_rows(rows_where(rows, metric=name), feature_sets, name))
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


def _datasets_with_means(fits: list[SplitFit], manifest: dict[str, Any]) -> pd.Series:
    """Name the data sets of which enough splits are finished to give a mean."""
    splits = pd.DataFrame(fits)
    return splits["dataset"][completeness.counted(splits, ["dataset"], manifest)]


def _feature_sets(features: pd.DataFrame) -> pd.Series:
    """List the first 1, 2, 3, ... features of one data set, such as "a", "a, b" and "a, b, c"."""
    names = list(features.dropna(subset="place")["feature"])
    return pd.Series([", ".join(names[:size]) for size in range(1, len(names) + 1)], dtype=object)


def _selection_rows(scores: pd.DataFrame, feature_sets: pd.Series, metric: str) -> pd.DataFrame:
    """Return a row for each size, from one data set's scores on one metric."""
    rows = scores.drop_duplicates("size")[["dataset", "size", "metric"]].reset_index(drop=True)
    rows = rows.assign(features=feature_sets, **_estimates(scores, "value"))
    rows = statistics.with_joint_interval(rows, ["dataset"])

    change = statistics.with_interval(pd.DataFrame(_estimates(scores, "change")))
    rows["change"] = change["mean"]
    rows["change_low"] = change["ci_low"]
    rows["change_high"] = change["ci_high"]

    loss = rows["mean"]
    if Metric.named(metric).higher_is_better:
        loss = -loss
    best = loss.sort_values(kind="stable").index[0]
    rows["within_one_se"] = loss <= loss[best] + np.nan_to_num(rows["se"][best])
    # If no size has a mean, none is within one standard error, and none is the best.
    rows["best"] = rows["within_one_se"] & (rows.index == best)
    return rows[_SELECTION_COLUMNS]


def _estimates(scores: pd.DataFrame, column: str) -> dict[str, Any]:
    """Return `mean, se, df, repeats` of this column, for each size."""
    values = scores.pivot(index="repeat", columns="size", values=column).to_numpy()
    estimates = statistics.over_repeats(values, statistics.overlap_of(scores))
    if scores["repeat"].nunique() == 1:  # there is no spread between splits, so use the rows'
        estimates["se"] = scores[f"{column}_se"].to_numpy()
        estimates["df"] = scores.get("observations", scores["n_test"]).to_numpy() - 1
    return estimates
