"""Each user's top-k list: the best of all items that the user may be recommended."""

from dataclasses import dataclass

import numpy as np

from recoexp.arrays import Array, Codes, Floats
from recoexp.data.ratings import Grouping, Ratings
from recoexp.evaluation.predicting import score_in_blocks
from recoexp.methods.base import Predictor
from recoexp.numerics.largest import fill_top_items
from recoexp.resources import require_memory

NO_ITEM = -1

_BYTES_PER_PLACE = 48  # with the working copies of the metrics


@dataclass(frozen=True, eq=False)
class Lists:
    """A row for each user, with the best item first. A list that is short ends in NO_ITEM."""

    users: Codes
    items: Codes
    scores: Floats

    def columns(self) -> dict[str, Array]:
        """As a table of user, rank, item and score, with the ranks from 1."""
        rows, places = np.nonzero(self.items != NO_ITEM)
        return {
            "user": self.users[rows],
            "rank": places + 1,
            "item": self.items[rows, places],
            "score": self.scores[rows, places],
        }


def top_lists(
    predictor: Predictor,
    train: Ratings,
    users: Codes,
    excluded: Grouping,
    k: int,
    rng: np.random.Generator,
) -> Lists:
    """Rank all items but each user's `excluded` ones.

    A predictor may have a `tie_order`: a number for each item, of which the higher comes first
    where scores are equal. `rng` breaks the ties that are left.
    """
    k = min(k, train.shape[1])
    what = f"{len(users):,} lists of {k:,} items"
    require_memory(_BYTES_PER_PLACE * len(users) * k, f"Keeping {what}", "Lower k.")
    items = np.full((len(users), k), NO_ITEM, np.int32)
    scores = np.empty((len(users), k))
    keys = _tie_keys(train.by_user, rng), _tie_keys(train.by_item, rng)
    places = np.zeros(train.shape[1], np.uint64)
    tie_order = getattr(predictor, "tie_order", None)
    if tie_order is not None:
        places[:] = np.unique(tie_order, return_inverse=True)[1]
    start = 0
    for block, block_scores in score_in_blocks(predictor, train, users):
        rows = slice(start, start + len(block))
        fill_top_items(block_scores, block, excluded[:2], keys, places, items[rows], scores[rows])
        start = rows.stop
    return Lists(users, items, scores)


def _tie_keys(rows: Grouping, rng: np.random.Generator) -> Array:
    """A random key for each user or item.

    Those with training ratings have a stream of their own, so an ID that occurs only in the test
    set changes no other key.
    """
    keys = np.empty(len(rows.counts), np.uint64)
    is_seen = rows.counts > 0
    for part, stream in zip((is_seen, ~is_seen), rng.spawn(2), strict=True):
        keys[part] = stream.bit_generator.random_raw(int(part.sum()))
    return keys
