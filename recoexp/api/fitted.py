"""A fitted method, which takes and gives the data's own IDs."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from recoexp.api.histories import history_rows
from recoexp.arrays import Codes, Floats, Mask
from recoexp.cores import threads_if
from recoexp.data.covariates import Covariates
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Pairs, Ratings, group
from recoexp.errors import ConfigError, DataError, FitError, TooLargeError
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.lists import Lists, boosted, top_lists
from recoexp.evaluation.predicting import for_histories, predict_ratings, predict_unclipped
from recoexp.evaluation.trend import Trend
from recoexp.evaluation.windows import SECONDS_PER_DAY
from recoexp.loading.table import cell_text
from recoexp.methods.base import Method, Predictor
from recoexp.methods.factor_axes import factor_axes
from recoexp.numerics.factors import Factors
from recoexp.seeds import generator
from recoexp.threads import one_thread
from recoexp.wording import quoted

log = logging.getLogger(__name__)


class FittedModel:
    """What `fit` returns.

    Attributes:
        params: All the method's parameters, with the defaults and any that tuning chose.
        trend: None, or a dict with `half_life`, `power` and, if the times are dates, `days`.
        notes: How the data were read, and which rows were dropped.
    """

    def __init__(
        self,
        entry: MethodEntry,
        method: Method,
        predictor: Predictor,
        trend: Trend | None,
        dataset: Dataset,
        unfiltered: Dataset | None,
        train: Ratings,
        seed: int,
    ) -> None:
        self.params: dict[str, Any] = method.model_dump()
        self.trend: dict[str, float] | None = trend.model_dump() if trend else None
        if trend and dataset.has_dates:
            self.trend = trend.model_dump() | {"days": trend.span(train) / SECONDS_PER_DAY}
        self.notes: list[str] = list(dataset.notes)
        self._entry = entry
        self._method = method
        self._predictor = predictor
        self._trend = trend
        self._dataset = dataset
        self._train = train
        self._seed = seed
        self._users = pd.Index(dataset.user_ids)
        self._items = pd.Index(dataset.item_ids)
        self._had = train.by_user
        if unfiltered:
            users = self._users.get_indexer(unfiltered.user_ids)[unfiltered.ratings.users]
            items = self._items.get_indexer(unfiltered.item_ids)[unfiltered.ratings.items]
            pairs = np.array([users, items], np.int32)[:, (users >= 0) & (items >= 0)]
            self._had = group(pairs[0], pairs[1].copy(), train.shape[0])

    def predict(self, users: Any, items: Any) -> Floats:
        """Predict each user's rating of the item in the same position.

        Args:
            users: IDs as the data have them, in a list, an array or a Series. A single ID goes
                with every item. IDs are matched as text, so 7 and "7" are the same, and "007" is
                another. An ID that is not in the data is an unseen user.
            items: The same, for items.

        Returns:
            An array with a number for each pair, clipped to the rating scale. A method that only
            ranks, or any method on interactions, gives scores. They order one user's items, and are
            not ratings.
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
        with self._asking_the_method():
            if not self._entry.only_ranks and not self._train.are_interactions:
                return predict_ratings(self._predictor, pairs, self._train.scale)
            scores = predict_unclipped(self._predictor, pairs)
        if self._trend:
            return boosted(scores, self._trend.boosts(self._train)[item_codes])
        return scores

    def recommend(
        self, users: Any = None, k: int = 10, *, items: Any = None, histories: Any = None
    ) -> pd.DataFrame:
        """Each user's k best items, among those that they have not rated or interacted with.

        Args:
            users: IDs as for `predict`, or a single ID. By default, all users of the data.
            k: The length of each list. It is shorter if the user has fewer items left.
            items: The only items that a list may hold, such as those in stock. Any that are not in
                the data are passed over, as nothing is known of them.
            histories: In place of `users`, a DataFrame with the columns user, item and perhaps
                time. Each of its users is scored from those rows alone, and nothing is refitted.
                Without times, the rows are taken to be in order. Items that are not in the data
                are passed over.

        Returns:
            A DataFrame with the columns user, rank, item and score, in the order of `users`. Ranks
            count from 1, and scores are not clipped. Ties are broken by the seed and the
            user's items.
        """
        if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
            raise ConfigError(f"k takes a whole number from 1, not {k!r}.")
        train, own = self._train, None
        if histories is None:
            ids = _as_array(self._dataset.original_user_ids if users is None else users, "users")
            codes, row_of_id = np.unique(_codes(ids, self._users, "users"), return_inverse=True)
        elif users is None:
            ids, own = self._read_histories(histories)
            codes = row_of_id = np.arange(len(ids), dtype=np.int32)
        else:
            raise ConfigError("Give users or histories, not both.")
        offered = self._offered(items)
        with self._asking_the_method():
            [lists] = top_lists(
                for_histories(self._predictor, own),
                train,
                codes,
                self._had if own is None else own.by_user,
                int(k),
                generator(self._seed, "ties"),
                offered=offered,
                trends=[self._trend],
                ties_by_history=True,
            )
        positions = np.arange(len(ids), dtype=np.int32)
        columns = Lists(positions, lists.items[row_of_id], lists.scores[row_of_id]).columns()
        table = pd.DataFrame(columns)
        table["user"] = pd.Series(ids).infer_objects().array.take(columns["user"])
        table["item"] = self._dataset.original_item_ids[columns["item"]]
        return table

    def _read_histories(self, frame: Any) -> tuple[Any, Ratings]:
        """Their users' IDs, and their rows as interactions. Repeated rows add up."""
        if self._entry.why_no_histories:
            raise ConfigError(self._entry.why_no_histories)
        rows = history_rows(frame)
        texts = rows["user"].map(cell_text)
        is_first = ~texts.duplicated()
        rows["code"] = _codes(rows["user"], pd.Index(texts[is_first]), "histories")
        rows["item"] = _codes(rows["item"], self._items, "histories")
        known = rows[rows["item"] < len(self._items)]
        if known.empty:
            log.warning("No item of these histories is in the data, so all get a new user's list.")
        pairs = known.groupby(["code", "item"], as_index=False)["time"].agg(["min", "size"])
        histories = Ratings(
            pairs["code"].to_numpy(np.int32),
            pairs["item"].to_numpy(np.int32),
            (int(is_first.sum()), self._train.shape[1]),
            Covariates(items=self._train.covariates.items),
            pairs["size"].to_numpy(float),
            self._train.scale,
            are_interactions=True,
            times=pairs["min"].to_numpy(float),
        )
        return rows["user"][is_first].array, histories

    def _offered(self, items: Any) -> Mask:
        offered = np.full(self._train.shape[1], items is None)
        if isinstance(items, Set):
            items = list(items)
        if items is not None:
            offered[_codes(items, self._items, "items")] = True
        offered[-1] = False  # it stands for all unseen IDs
        if not offered.any():
            raise DataError(
                "None of these items is in the data, whose IDs are like "
                f"{quoted(self._items[0])}. IDs are matched as text."
            )
        return offered

    @contextmanager
    def _asking_the_method(self) -> Iterator[None]:
        try:
            with (
                one_thread(take_turns=not self._entry.is_own),
                threads_if(self._entry.may_use_threads),
                np.errstate(all="ignore"),
            ):
                yield
        except TooLargeError:
            raise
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
            f"{self._entry.label}({params}), fitted to {len(self._train):,} "
            f"{self._dataset.feedback} by "
            f"{len(self._users):,} users of {len(self._items):,} items"
        )


def _as_array(ids: Any, what: str) -> Any:
    if not pd.api.types.is_list_like(ids):
        ids = [ids]
    if getattr(ids, "ndim", 1) != 1 or isinstance(ids, set | Mapping):
        raise _wrong_form(what)
    if hasattr(ids, "dtype") and getattr(ids.dtype, "isnative", True):
        return ids
    return np.fromiter(ids, object)  # one float in a list would round the long whole numbers


def _wrong_form(what: str) -> DataError:
    return DataError(f"{what} must be a list, an array or a Series of IDs, or a single ID.")


def _codes(ids: Any, known: pd.Index, what: str) -> Codes:
    """Each ID's position among the known ones. An unseen ID gets the position after them."""
    try:
        positions, distinct = pd.factorize(_as_array(ids, what))
    except TypeError:
        raise _wrong_form(what) from None
    if (positions < 0).any():
        raise DataError(f"{what} has a missing ID at position {positions.argmin():,}.")
    codes = known.get_indexer([cell_text(value) for value in distinct.tolist()])
    codes[codes < 0] = len(known)
    return codes[positions].astype(np.int32)


def _factor_table(values: Floats, ids: Iterable[Any], name: str) -> pd.DataFrame:
    columns = [f"factor_{number}" for number in range(1, values.shape[1] + 1)]
    return pd.DataFrame(values, pd.Index(ids, name=name), columns, copy=True)
