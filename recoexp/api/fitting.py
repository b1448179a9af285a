"""Fitting one method to all of a data set's ratings."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from recoexp.api.fitted import FittedModel
from recoexp.api.guest import as_guest
from recoexp.config import Document, Model
from recoexp.cores import threads_if
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.errors import ConfigError, FitError
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.fitting import Evaluation
from recoexp.evaluation.holdouts import Holdout
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.predicting import predict_unclipped
from recoexp.evaluation.quadratic import quadratic_warnings
from recoexp.evaluation.real_trials import WholeData, scale_is_stated
from recoexp.evaluation.tuning import tune
from recoexp.loading.load import load, load_unfiltered
from recoexp.loading.spec import DatasetSpec
from recoexp.methods.base import Method
from recoexp.seeds import generator
from recoexp.threads import one_thread

log = logging.getLogger(__name__)


class _FitConfig(Model):
    """The arguments of `fit`, which are checked as a config's keys are."""

    method: MethodEntry
    data: DatasetSpec
    seed: Annotated[int, Field(ge=0)]


def fit(
    method: str | Method | type[Method] | Mapping[str, Any],
    data: pd.DataFrame | str | Mapping[str, Any],
    *,
    params: Mapping[str, Any] | None = None,
    seed: int = 1,
) -> FittedModel:
    """Fit one method to all the ratings of a data set, in this process.

    Args:
        method: Any entry of a config's `methods`: a name such as "als" or "surprise:SVD", a
            subclass of `Method`, an instance of one, or a dict. With `tune` in the dict, the
            parameters are chosen on a fifth of the ratings, by MAE. If the method only ranks or has
            a `trend`, or the data are interactions, they are chosen by nDCG@10: on the latest 2% of
            data with times, and on a fifth of each user's otherwise. So is `trend: auto`.
        data: A DataFrame with a row for each rating, or any entry of a config's `datasets`, such
            as "insteval" or `{"path": "ratings.csv"}`.
        params: The method's parameters.
        seed: The same seed gives the same model.

    Returns:
        The model, which takes and gives the data's own IDs.

    Raises:
        ConfigError: An argument is wrong, or the method does not suit the data.
        DataError: The data cannot be read.
        FitError: The method failed.
    """
    with as_guest():
        config = _check_arguments(method, data, params, seed)
        entry = config.method
        dataset = load(config.data, Path())
        if dataset.is_table:
            raise ConfigError(f"{dataset.name} is a plain table, and fit needs users and items.")
        holdout, metric = Holdout(), "mae"
        if entry.only_ranks or entry.trend or dataset.ratings.are_interactions:
            holdout, metric = Holdout.for_ranking([dataset]), "ndcg@10"
        evaluation = Evaluation([Metric.named(metric)], None, holdout.default_selection)
        is_stated = scale_is_stated(dataset, [config.data])
        whole = WholeData(dataset, holdout, config.seed, 1, is_stated, evaluation.ranks)
        unfiltered = None
        if config.data.min_rating is not None:
            unfiltered = load_unfiltered(config.data, Path())
        return fit_to_whole(entry, whole, evaluation, unfiltered)


def fit_to_whole(
    entry: MethodEntry, whole: WholeData, evaluation: Evaluation, unfiltered: Dataset | None
) -> FittedModel:
    """Tune the method as a study with this evaluation does, and fit it to all the ratings.

    Covariates of single ratings are left out, as the model is asked only about users and items.
    No list holds a pair of the `unfiltered` data, such as an item that the user rated badly.
    """
    dataset = replace(whole.dataset, ratings=whole.dataset.ratings.without_row_covariates())
    whole = replace(whole, dataset=dataset)
    train = _with_room_for_unseen(whole.train)
    reason = entry.why_unsuitable(dataset, train)
    if reason:
        raise ConfigError(f"{entry.label} cannot run on {dataset.name}: {reason}")
    if train.are_interactions and not entry.only_ranks:
        log.warning(
            "%s predicts ratings, and %s has interactions. It learns only their counts, so its "
            "lists can be mere chance. Methods such as ials and ease are made for these data.",
            entry.label,
            dataset.name,
        )
    for warning in quadratic_warnings(dataset, [entry]):
        log.warning("%s", warning)
    selection = None
    size = evaluation.selection_size(entry)
    if entry.is_tuned and size:
        for _, text in whole.selection_problems((), dataset.name, whole.train, size):
            raise ConfigError(f"{entry.label} cannot be tuned: {text}")
        selection = whole.trial().for_selection(size)

    combination, trend = entry.search.first, entry.stated_trend
    try:
        entry.fitter(combination)  # imports the method's libraries, so that the limit covers them
        with (
            one_thread(take_turns=not entry.is_own),
            threads_if(entry.may_use_threads),
            np.errstate(all="ignore"),
        ):
            if selection:
                tuning = tune(entry, selection, evaluation.metrics)
                combination, trend = tuning.chosen, tuning.trend
                for edge in tuning.edges:
                    log.warning(
                        "%s was tuned to an edge (%s). Search beyond it.", entry.label, edge
                    )
            rng = generator(whole.seed, "method", entry.label)
            predictor = entry.fitter(combination)(train, rng)
            # A fit that diverged shows only in its predictions.
            predict_unclipped(predictor, train.take(np.arange(min(len(train), 1000))).pairs)
    except (Exception, SystemExit) as error:
        raise FitError(f"{entry.label} failed: {entry.source.explain(error)}") from error
    method = entry.build(combination)
    return FittedModel(entry, method, predictor, trend, dataset, unfiltered, train, whole.seed)


def _check_arguments(
    method: object, data: object, params: Mapping[str, Any] | None, seed: int
) -> _FitConfig:
    if params is not None:
        entry = dict(method) if isinstance(method, Mapping) else {"name": method}
        if "params" in entry:
            raise ConfigError("params is given twice: in the method's dict, and as an argument.")
        method = entry | {"params": params}
    document = Document({"method": method, "data": data, "seed": seed})
    config = document.parse(_FitConfig)
    document.raise_problems()
    return config


def _with_room_for_unseen(ratings: Ratings) -> Ratings:
    """With one more user and one more item, who have no ratings and stand for all unseen IDs."""
    users, items = ratings.shape
    covariates = ratings.covariates.with_missing_rows()
    return replace(ratings, shape=(users + 1, items + 1), covariates=covariates)
