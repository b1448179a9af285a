"""Slope One, with deviations computed one item at a time."""

from typing import ClassVar

import numpy as np

from recoexp.arrays import Array, Floats
from recoexp.data.ratings import Pairs, Ratings, group
from recoexp.methods.base import Family, Method, Predictor
from recoexp.methods.baselines import Moments
from recoexp.methods.ranges import Space
from recoexp.numerics.kernels import GroupedValues, grouped_values, kernel


class SlopeOne(Method):
    """Slope One: the user's ratings, moved by how much more the item is liked than each of theirs.

    dev(i, j) is the mean of r_vi − r_vj over the c_ij users v who rated both. Unweighted, it
    predicts the user's mean plus the mean of dev(i, j) over the user's items j with c_ij > 0.
    Weighted, it predicts Σ c_ij · (r_uj + dev(i, j)) / Σ c_ij. With no such item, as for an unseen
    user or item, it predicts as `moments` does (Lemire and Maclachlan 2005).
    """

    family: ClassVar[Family] = "non-factor"

    weighted: bool = True

    def search_space(self) -> Space:
        return {"weighted": [True, False]}

    def fit(self, train: Ratings, rng: np.random.Generator) -> Predictor:
        moments = Moments().fit(train, rng)
        user_means = moments.mean + moments.users
        users = grouped_values(train.by_user, train.values)
        items = grouped_values(train.by_item, train.values)

        def predict(pairs: Pairs) -> Floats:
            asked = group(pairs.items, pairs.users, train.shape[1])
            result = moments(pairs)
            _predict(tuple(asked), users, items, user_means, self.weighted, result)
            return result

        return predict


@kernel
def _predict(
    asked: tuple[Array, Array, Array],
    users: GroupedValues,
    items: GroupedValues,
    user_means: Floats,
    weighted: bool,
    result: Floats,
) -> None:
    """Overwrite `result` wherever there is a deviation to use.

    For one item i at a time, `sums[j]` is Σ (r_vi − r_vj) and `counts[j]` is c_ij. `touched` lists
    the items j that have a count, so that only those need clearing.
    """
    asked_starts, asked_users, asked_positions = asked
    user_starts, user_items, user_ratings = users
    item_starts, item_users, item_ratings = items
    m = len(item_starts) - 1
    sums, counts = np.zeros(m), np.zeros(m)
    touched = np.empty(m + 1, np.int32)
    for i in range(m):
        if asked_starts[i] == asked_starts[i + 1]:
            continue
        found = 0
        for entry in range(item_starts[i], item_starts[i + 1]):
            v, rating = item_users[entry], item_ratings[entry]
            for e in range(np.uint32(user_starts[v]), np.uint32(user_starts[v + 1])):
                j = np.uint32(user_items[e])
                touched[found] = j
                found += counts[j] == 0  # keeps j if it is new, without a slow branch
                sums[j] += rating - user_ratings[e]
                counts[j] += 1
        for query in range(asked_starts[i], asked_starts[i + 1]):
            u = asked_users[query]
            numerator, denominator = 0.0, 0.0
            for e in range(np.uint32(user_starts[u]), np.uint32(user_starts[u + 1])):
                j = np.uint32(user_items[e])
                if weighted:
                    numerator += counts[j] * user_ratings[e] + sums[j]
                    denominator += counts[j]
                elif counts[j] > 0:
                    numerator += user_means[u] + sums[j] / counts[j]
                    denominator += 1
            if denominator > 0:
                result[asked_positions[query]] = numerator / denominator
        for k in range(found):
            sums[touched[k]] = 0
            counts[touched[k]] = 0
