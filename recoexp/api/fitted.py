"""One method, fitted to all of a data set's ratings."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from recoexp.api.guest import as_guest
from recoexp.arrays import Codes, Floats
from recoexp.config import Document, Model
from recoexp.data.covariates import Covariates
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Pairs, Ratings
from recoexp.errors import ConfigError, DataError, FitError
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.predicting import predict_ratings, predict_unclipped
from recoexp.evaluation.tuning import DEFAULT_SELECTION, tune
from recoexp.loading.load import load
from recoexp.loading.sheet import cell_text
from recoexp.loading.spec import DatasetSpec
from recoexp.methods.base import Method, Predictor
from recoexp.methods.factor_axes import factor_axes
from recoexp.numerics.factors import Factors
from recoexp.seeds import generator
from recoexp.threads import one_thread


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
) -> "FittedModel":
    """Fit one method to all the ratings of a data set.

    Args:
        method: Any entry of a config's `methods`: a name such as "als" or "surprise:SVD", a
            subclass of `Method`, an instance of one, or a dict. With `tune` in the dict, the
            parameters are chosen on a fifth of the ratings, by MAE, or by nDCG@10 if the method
            only ranks.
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
        train = _with_room_for_unseen(dataset.ratings)
        reason = entry.why_unsuitable(dataset, train)
        if reason:
            raise ConfigError(f"{entry.label} cannot run on {dataset.name}: {reason}")
        try:
            combination, predictor = _tune_and_fit(entry, train, config.seed)
        except (Exception, SystemExit) as error:
            raise FitError(f"{entry.label} failed: {entry.source.explain(error)}") from error
    return FittedModel(entry, entry.build(combination), predictor, dataset, train)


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
    """With one more user and one more item, who have no ratings and stand for all unseen IDs.

    Covariates of single ratings are left out, as `predict` is given only users and items.
    """
    users, items = ratings.shape
    covariates = Covariates(
        users=tuple(column.with_missing_row() for column in ratings.covariates.users),
        items=tuple(column.with_missing_row() for column in ratings.covariates.items),
    )
    return replace(ratings, shape=(users + 1, items + 1), covariates=covariates)


def _tune_and_fit(
    entry: MethodEntry, train: Ratings, seed: int
) -> tuple[dict[str, Any], Predictor]:
    combination = entry.combinations()[0]
    entry.fitter(combination)  # imports the method's libraries, so that the limit covers them
    with one_thread(), np.errstate(all="ignore"):
        if entry.tune:
            metric = Metric.named("ndcg@10" if entry.only_ranks else "mae")
            tuning = tune(entry, train, metric, DEFAULT_SELECTION, (seed,))
            combination = tuning.combinations[tuning.best]
        predictor = entry.fitter(combination)(train, generator(seed, "method", entry.label))
        # A fit that diverged shows only in its predictions.
        predict_unclipped(predictor, train.take(np.arange(min(len(train), 1000))).pairs)
    return combination, predictor


class FittedModel:
    """What `fit` returns.

    Attributes:
        params: All the method's parameters, with the defaults and any that tuning chose.
        notes: How the data were read, and which rows were dropped.
    """

    def __init__(
        self,
        entry: MethodEntry,
        method: Method,
        predictor: Predictor,
        dataset: Dataset,
        train: Ratings,
    ) -> None:
        self.params: dict[str, Any] = method.model_dump()
        self.notes: list[str] = list(dataset.notes)
        self._entry = entry
        self._method = method
        self._predictor = predictor
        self._dataset = dataset
        self._train = train
        self._users = pd.Index(dataset.user_ids)
        self._items = pd.Index(dataset.item_ids)

    def predict(self, users: Any, items: Any) -> Floats:
        """Predict each user's rating of the item in the same position.

        Args:
            users: IDs as the data have them, in a list, an array or a Series. A single ID goes
                with every item. IDs are matched as text, so 7 and "7" are the same, and "007" is
                another. An ID that is not in the data is an unseen user.
            items: The same, for items.

        Returns:
            An array with a number for each pair, clipped to the rating scale. A method that only
            ranks gives scores, which order one user's items and are not ratings.
        """
        user_codes = _codes(users, self._users, "users")
        item_codes = _codes(items, self._items, "items")
        if not pd.api.types.is_list_like(users):
            user_codes = user_codes.repeat(len(item_codes))
        elif not pd.api.types.is_list_like(items):
            item_codes = item_codes.repeat(len(user_codes))
        if len(user_codes) != len(item_codes):
            raise DataError(
                f"predict takes pairs, but got {len(user_codes):,} users and {len(item_codes):,} "
                "items. Give as many of each, or a single ID for one of them."
            )
        pairs = Pairs(user_codes, item_codes, self._train.shape, self._train.covariates)
        try:
            with one_thread(), np.errstate(all="ignore"):
                if self._entry.only_ranks:
                    return predict_unclipped(self._predictor, pairs)
                return predict_ratings(self._predictor, pairs, self._train.scale)
        except (Exception, SystemExit) as error:
            cause = self._entry.source.explain(error)
            raise FitError(f"{self._entry.label} failed: {cause}") from error

    @property
    def user_factors(self) -> pd.DataFrame:
        """A factor method's factors: a row for each user's ID, and the strongest factor first.

        `user_factors @ item_factors.T` is what the factors add to the mean and the user's and the
        item's effects, in the ratings' units. `bayes_mf` averages many draws of its factors, so
        for it this is the closest product that has its `rank`.
        """
        return _factor_table(self._factors[0], self._dataset.original_user_ids, "user")

    @property
    def item_factors(self) -> pd.DataFrame:
        """As `user_factors`, with a row for each item's ID."""
        return _factor_table(self._factors[1], self._dataset.original_item_ids, "item")

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        if not isinstance(self._predictor, Factors):
            raise ConfigError(
                f"{self._entry.label} has no factors to show. Fit a factor method, such as als, "
                "without adjust_for_covariates or cold_start."
            )
        try:
            with one_thread():
                axes = factor_axes(self._method, self._predictor)
        except FitError as error:
            raise FitError(f"{self._entry.label} has no factors to show: {error}") from None
        weights = np.sqrt(self._predictor.unit * axes.sizes)
        # A factor that the penalty shrank to nothing is a column of zeros.
        unused = getattr(self._method, "rank", len(weights)) - len(weights)
        users = np.pad(axes.left * weights, ((0, 0), (0, unused)))
        items = np.pad(axes.right * weights, ((0, 0), (0, unused)))
        return users[:-1], items[:-1]  # the last rows stand for unseen IDs

    def __repr__(self) -> str:
        params = ", ".join(f"{name}={value!r}" for name, value in self.params.items())
        return (
            f"{self._entry.label}({params}), fitted to {len(self._train):,} ratings by "
            f"{len(self._users):,} users of {len(self._items):,} items"
        )


def _codes(ids: Any, known: pd.Index, what: str) -> Codes:
    """Each ID's position among the known ones. An unseen ID gets the position after them."""
    if not pd.api.types.is_list_like(ids):
        ids = [ids]
    wrong_form = DataError(f"{what} must be a list, an array or a Series of IDs, or a single ID.")
    if getattr(ids, "ndim", 1) != 1 or isinstance(ids, set | Mapping):
        raise wrong_form
    if not hasattr(ids, "dtype"):
        ids = np.fromiter(ids, object)  # one float in a list would round the long whole numbers
    try:
        positions, distinct = pd.factorize(ids)
    except TypeError:
        raise wrong_form from None
    if (positions < 0).any():
        raise DataError(f"{what} has a missing ID at position {positions.argmin():,}.")
    codes = known.get_indexer([cell_text(value) for value in distinct.tolist()])
    codes[codes < 0] = len(known)
    return codes[positions].astype(np.int32)


def _factor_table(values: Floats, ids: Iterable[Any], name: str) -> pd.DataFrame:
    columns = [f"factor_{number}" for number in range(1, values.shape[1] + 1)]
    return pd.DataFrame(values, pd.Index(ids, name=name), columns, copy=True)
