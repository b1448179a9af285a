"""The record of a comparison's fit, with the rows that `save` keeps of it."""

import base64
from collections.abc import Container
from typing import Annotated

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from recoexp.arrays import Array, Floats
from recoexp.data.dataset import Dataset
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.real_trials import RealSplit
from recoexp.evaluation.records import (
    CellCoordinates,
    FinishedFit,
    FitRecord,
    PackedArray,
    StoredModel,
)
from recoexp.evaluation.scoring import Scorer


def _encode(losses: Floats) -> str:
    return base64.b64encode(losses.astype("<f8").tobytes()).decode()


def _decode(losses: str | Floats) -> Floats:
    if isinstance(losses, str):
        return np.frombuffer(base64.b64decode(losses), "<f8")
    return losses


# Each rating's or each user's `Score.influence`, which is stored as base64 text.
Losses = Annotated[np.ndarray, PlainValidator(_decode), PlainSerializer(_encode)]


class SavedRows(StoredModel):
    """One fit's rows of the tables that `save` names."""

    tables: dict[str, dict[str, PackedArray]]
    ids: dict[str, list[str]]  # the columns `user` and `item` hold positions in these


class StratumScore(StoredModel):
    """One metric on the test ratings in one level of a stratum."""

    stratum: str
    place: int  # the level's position among the stratum's levels
    level: str
    metric: str
    count: int  # of test ratings or, for a ranking metric, of users who have a score
    value: float
    se: float
    observations: int  # the ratings or users that `se` is from


class CompareRecord(FitRecord):
    strata: list[StratumScore]
    # A single split has no spread between splits, so its standard errors come from each metric's
    # losses. They are not kept for a data set with several splits.
    losses: dict[str, Losses] | None = None
    saved: SavedRows | None = None


CompareFit = FinishedFit[CellCoordinates, CompareRecord]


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
    test = scorer.trial.test
    users = np.flatnonzero(test.by_user.counts)
    columns: _Columns = {
        "user": users,
        "n_train": scorer.trial.user_counts[users],
        "n_test": test.by_user.counts[users],
    }
    for metric in metrics:
        if metric.on in ("test", "lists") and metric.formula.judges != "all lists":
            columns[metric.name] = scorer.user_scores(metric)
    return columns
