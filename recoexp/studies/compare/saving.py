"""The rows that `save` keeps of a fit: its predictions, its lists, and each user's scores."""

from collections.abc import Container

import numpy as np

from recoexp.arrays import Array
from recoexp.data.dataset import Dataset
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.real_trials import RealSplit
from recoexp.evaluation.scoring import Scorer
from recoexp.studies.compare.records import SavedRows

_Columns = dict[str, Array]


def saved_rows(
    names: Container[str], split: RealSplit, scorer: Scorer, metrics: list[Metric]
) -> SavedRows:
    tables = {}
    if "predictions" in names:
        tables["predictions"] = _predictions(split, scorer)
    if "recommendations" in names:
        tables["recommendations"] = scorer.lists().columns()
    if "per_user" in names:
        tables["per_user"] = _per_user(scorer, metrics)
    return SavedRows(tables=tables, ids=ids_of(split.dataset))


def ids_of(dataset: Dataset) -> dict[str, list[str]]:
    return {"user": dataset.user_ids.tolist(), "item": dataset.item_ids.tolist()}


def _predictions(split: RealSplit, scorer: Scorer) -> _Columns:
    test = split.test
    columns: _Columns = {"user": test.users, "item": test.items}
    if test.is_table:
        columns = {"row": split.positions.test + 1}
    return columns | {"rating": test.values, "prediction": scorer.predictions("test")}


def _per_user(scorer: Scorer, metrics: list[Metric]) -> _Columns:
    """Coverage belongs to all lists together, and an error on training ratings to no test."""
    train, test = scorer.trial.train, scorer.trial.test
    users = np.flatnonzero(test.by_user.counts)
    columns: _Columns = {
        "user": users,
        "n_train": train.by_user.counts[users],
        "n_test": test.by_user.counts[users],
    }
    for metric in metrics:
        if metric.on in ("test", "lists") and metric.formula.judges != "all lists":
            columns[metric.name] = scorer.user_scores(metric)
    return columns
