"""Each user's top-k list: the best of all items that the user may be recommended."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recoexp.arrays import Array, Codes, Floats, Mask
from recoexp.data.ratings import Grouping, Ratings
from recoexp.evaluation.predicting import score_in_blocks
from recoexp.evaluation.trend import Trend
from recoexp.methods.base import Predictor
from recoexp.numerics.largest import fill_boosted, fill_top_items
from recoexp.numerics.overlaps import sums_by_row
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
    *,
    offered: Mask | None = None,
    trends: Sequence[Trend | None] = (None,),
    ties_by_history: bool = False,
) -> list[Lists]:
    """Rank all items, or the `offered` ones, but each user's `excluded` ones, under each trend.

    A predictor may have a `tie_order`: a number for each item, of which the higher comes first
    where scores are equal. `rng` breaks the ties that are left: anew for each user, as a study's
    intervals assume, or else alike for all who have the same excluded items.
    """
    k = min(k, train.shape[1])
    what = f"{len(trends) * len(users):,} lists of {k:,} items"
    size = _BYTES_PER_PLACE * len(trends) * len(users) * k
    require_memory(size, f"Keeping {what}", "Lower k.")
    if offered is None:
        offered = np.ones(train.shape[1], bool)
    items = np.full((len(trends), len(users), k), NO_ITEM, np.int32)
    scores = np.empty(items.shape)
    keys = _tie_keys(train.by_user, rng), _tie_keys(train.by_item, rng)
    if ties_by_history:
        keys = sums_by_row(excluded, keys[1]), keys[1]
    all_boosts = [trend.boosts(train) if trend else None for trend in trends]
    orders = [_tie_order(predictor, train.shape[1], boosts) for boosts in all_boosts]

    def rank(rows: slice, plain_scores: Array) -> None:
        for i, boosts in enumerate(all_boosts):
            block_scores = plain_scores
            if boosts is not None:
                block_scores = np.empty_like(plain_scores)
                fill_boosted(plain_scores, boosts.astype(plain_scores.dtype), block_scores)
            tops = items[i, rows], scores[i, rows]
            fill_top_items(block_scores, users[rows], excluded[:2], offered, keys, orders[i], *tops)

    score_in_blocks(predictor, train, users, rank)
    return [Lists(users, *tops) for tops in zip(items, scores, strict=True)]


def _tie_order(predictor: Predictor, item_count: int, boosts: Floats | None) -> tuple[Array, Array]:
    """Each item's place, and the items from the highest place down."""
    numbers = getattr(predictor, "tie_order", None)
    if numbers is None:
        numbers = np.zeros(item_count)
    elif boosts is not None:
        numbers = boosted(numbers, boosts)
    places = np.unique(numbers, return_inverse=True)[1]
    return places.astype(np.uint64), np.argsort(-places).astype(np.uint32)


def boosted(scores: Array, boosts: Floats) -> Floats:
    """Each score with the boost in the same position."""
    result = np.empty((1, len(scores)))
    fill_boosted(np.array([scores], np.float64), boosts, result)
    return result[0]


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
