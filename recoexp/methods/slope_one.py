"""Slope One, with deviations computed one item at a time."""

import numpy as np

from recoexp.arrays import Array, Floats
from recoexp.data.ratings import Pairs, Ratings, group
from recoexp.methods.base import Method, Predictor
from recoexp.methods.baselines import Moments
from recoexp.numerics.kernels import kernel


class SlopeOne(Method):
    """Slope One: the user's ratings, moved by how much more the item is liked than each of theirs.

    dev(i, j) is the mean of r_vi − r_vj over the c_ij users v who rated both. Unweighted, it
    predicts the user's mean plus the mean of dev(i, j) over the user's items j with c_ij > 0.
    Weighted, it predicts Σ c_ij · (r_uj + dev(i, j)) / Σ c_ij. With no such item, as for an unseen
    user or item, it predicts as `moments` does (Lemire and Maclachlan 2005).
    """

    weighted: bool = True

    def fit(self, train: Ratings, rng: np.random.Generator) -> Predictor:
        moments = Moments().fit(train, rng)
        user_means = moments.mean + moments.users
        users, items = (
            (rows.starts, rows.others, train.values.take(rows.order))
            for rows in (train.by_user, train.by_item)
        )

        def predict(pairs: Pairs) -> Floats:
            asked = group(pairs.items, pairs.users, train.shape[1])
            result = moments(pairs)
            _predict(tuple(asked), users, items, user_means, self.weighted, result)
            return result

        return predict


@kernel
def _predict(
    asked: tuple[Array, Array, Array],
    users: tuple[Array, Array, Floats],
    items: tuple[Array, Array, Floats],
    user_means: Floats,
    weighted: bool,
    result: Floats,
) -> None:
    """Overwrite `result` where there is a deviation to use. Rows are (starts, others, ratings)."""
    m = len(items[0]) - 1
    sums, counts, touched = np.zeros(m), np.zeros(m), np.empty(m + 1, np.int32)
    for i in range(m):
        if asked[0][i] == asked[0][i + 1]:
            continue
        found = 0
        for entry in range(items[0][i], items[0][i + 1]):
            v, rating = items[1][entry], items[2][entry]
            for e in range(np.uint32(users[0][v]), np.uint32(users[0][v + 1])):
                j = np.uint32(users[1][e])
                touched[found] = j
                found += counts[j] == 0
                sums[j] += rating - users[2][e]
                counts[j] += 1
        for query in range(asked[0][i], asked[0][i + 1]):
            u, numerator, denominator = asked[1][query], 0.0, 0.0
            for e in range(np.uint32(users[0][u]), np.uint32(users[0][u + 1])):
                j = np.uint32(users[1][e])
                if weighted:
                    numerator += counts[j] * users[2][e] + sums[j]
                    denominator += counts[j]
                elif counts[j] > 0:
                    numerator += user_means[u] + sums[j] / counts[j]
                    denominator += 1
            if denominator > 0:
                result[asked[2][query]] = numerator / denominator
        for k in range(found):
            sums[touched[k]] = counts[touched[k]] = 0
