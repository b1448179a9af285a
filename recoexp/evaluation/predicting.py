"""The one place where a predictor's answers are checked and clipped."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from recoexp.arrays import Array, Codes, Floats
from recoexp.cores import in_parallel
from recoexp.data.ratings import Pairs, Ratings
from recoexp.data.scale import Scale
from recoexp.errors import FitError
from recoexp.methods.base import SCORES_IN_A_BLOCK, Predictor, user_blocks
from recoexp.numerics.convergence import DivergedError

# Some predictors, such as that of knn, do much of their work once for each call.
_PAIRS_AT_ONCE = 2**20


def predict_unclipped(predictor: Predictor, pairs: Pairs) -> Floats:
    """The predictions without clipping, so that items above the top of the scale keep an order."""
    if not callable(predictor):
        raise FitError("fit must return a function from pairs to predictions.")
    if len(pairs) == 0:
        return np.zeros(0)
    scores = np.asarray(predictor(pairs), np.float64)
    if scores.shape != (len(pairs),):
        raise FitError(f"it gave predictions of shape {scores.shape} for {len(pairs)} pairs.")
    return _checked(scores)


def predict_ratings(predictor: Predictor, pairs: Pairs, scale: Scale) -> Floats:
    """The predictions, clipped to the scale."""
    return scale.clip(predict_unclipped(predictor, pairs))


def for_histories(predictor: Predictor, histories: Ratings | None) -> Predictor:
    """The predictor for the users of these histories, if there are any."""
    if histories is None:
        return predictor
    if not hasattr(predictor, "for_histories"):
        raise FitError("it says that it scores histories, but its predictor has no for_histories.")
    return predictor.for_histories(histories)


def score_in_blocks(
    predictor: Predictor, train: Pairs, users: Codes, use: Callable[[slice, Array], None]
) -> None:
    """Give `use` each block of these users, as a slice, with its unclipped scores for all items."""
    item_count = train.shape[1]
    score_users = _fast_way(predictor)

    def score(rows: slice) -> None:
        block = users[rows]
        if score_users is None:
            scores = predict_unclipped(predictor, _with_every_item(train, block))
            use(rows, scores.reshape(len(block), item_count))
            return
        scores = np.asarray(score_users(block), order="C")
        if scores.shape != (len(block), item_count):
            raise FitError(
                f"score_users gave scores of shape {scores.shape} for {len(block)} user(s) and "
                f"{item_count} items."
            )
        if scores.dtype != np.float32:
            scores = np.asarray(scores, np.float64)
        use(rows, _checked(scores))

    most_scores = SCORES_IN_A_BLOCK if score_users else _PAIRS_AT_ONCE
    blocks = user_blocks(len(users), item_count, most_scores)
    if blocks:
        score(blocks[0])  # alone, as a predictor may do much of its work when it is first asked
    in_parallel(score, blocks[1:])


def _fast_way(predictor: Predictor) -> Callable[[Codes], Array] | None:
    """Its `score_users`, unless that comes from a base class whose predictions it has changed."""
    if "score_users" not in getattr(predictor, "__dict__", ()):
        for base in type(predictor).__mro__:
            if "score_users" in vars(base):
                break
            if "__call__" in vars(base):
                return None
    return getattr(predictor, "score_users", None)


def _with_every_item(train: Pairs, users: Codes) -> Pairs:
    """Covariates of single ratings are missing here, as only a pair that was rated has them."""
    items = np.arange(train.shape[1], dtype=np.int32)
    rows = tuple(column.all_missing(len(users) * len(items)) for column in train.covariates.rows)
    covariates = replace(train.covariates, rows=rows)
    return Pairs(users.repeat(len(items)), np.tile(items, len(users)), train.shape, covariates)


def _checked(scores: Array) -> Array:
    if not np.isfinite(scores).all():
        raise DivergedError("it predicted NaN or infinity.")
    return scores
