"""Two ways in which any method can use covariates."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from recoexp.arrays import Array, Floats
from recoexp.data.covariates import Columns, take
from recoexp.data.ratings import Pairs, Ratings
from recoexp.methods.base import Fitter, Predictor
from recoexp.methods.encoding import fit_encoder
from recoexp.methods.linear import ridge

NEIGHBOURS = 20
_ADJUSTMENT_PENALTY = 10.0  # so that a level with one rating does not explain that rating away


def adjusted(fit: Fitter, train: Ratings, rng: np.random.Generator) -> Predictor:
    """Regress the ratings on the covariates, fit to what is left, and add the regression back.

    What is left keeps the ratings' mean, so it stays near their scale.
    """
    encode = fit_encoder(train.columns())
    x = encode(train.columns(), len(train))
    weights = ridge(x, train.values, _ADJUSTMENT_PENALTY)
    explained = x @ weights
    centre = explained.mean()
    predict_rest = fit(train.with_values(train.values - (explained - centre)), rng)

    def predict(pairs: Pairs) -> Floats:
        adjustment = encode(pairs.columns(), len(pairs)) @ weights - centre
        return predict_rest(pairs) + adjustment

    return predict


def with_neighbours(fit: Fitter, train: Ratings, rng: np.random.Generator) -> Predictor:
    """Give an unseen user or item the mean prediction for the seen ones with similar covariates."""
    predict = fit(train, rng)
    users = _StandIns(train.covariates.users, train.by_user.counts > 0, rng)
    items = _StandIns(train.covariates.items, train.by_item.counts > 0, rng)

    def predict_cold(pairs: Pairs) -> Floats:
        result = np.array(predict(pairs), np.float64)
        cold = np.flatnonzero(users.needed[pairs.users] | items.needed[pairs.items])
        if len(cold):
            rows = take(pairs.covariates.rows, cold.repeat(NEIGHBOURS))
            others = Pairs(
                users.of(pairs.users[cold]).ravel(),
                items.of(pairs.items[cold]).ravel(),
                pairs.shape,
                replace(pairs.covariates, rows=rows),
            )
            result[cold] = predict(others).reshape(-1, NEIGHBOURS).mean(axis=1)
        return result

    vars(predict_cold)["tie_order"] = getattr(predict, "tie_order", None)
    return predict_cold


class _StandIns:
    """The seen users or items that stand in for each unseen one with any known covariate."""

    def __init__(self, columns: Columns, seen: Array, rng: np.random.Generator) -> None:
        described = np.zeros(len(seen), bool)
        for column in columns:
            described |= ~column.missing
        # Shuffled, so that ties do not always go to the lowest IDs.
        self._known = rng.permutation(np.flatnonzero(seen & described))
        self.needed = ~seen & described & (len(self._known) > 0)
        self._x: Any = None  # everyone's encoded covariates, if anyone needs a stand-in
        # At most a fifth of them: with few users, the nearest 20 would be hardly near at all.
        count = min(NEIGHBOURS, max(1, len(self._known) // 5))
        self._search = NearestNeighbors(n_neighbors=count, algorithm="brute")
        if self.needed.any():
            encode = fit_encoder(take(columns, self._known))
            self._x = encode(columns, len(seen))
            self._search.fit(self._x[self._known])

    def of(self, codes: Array) -> Array:
        """NEIGHBOURS codes for each of `codes`. One that needs no stand-in stands for itself."""
        result = np.repeat(codes[:, None], NEIGHBOURS, axis=1)
        needed = self.needed[codes]
        if needed.any():
            distinct, position = np.unique(codes[needed], return_inverse=True)
            nearest = self._known[self._search.kneighbors(self._x[distinct], return_distance=False)]
            # Where there are fewer, they are used in turn, starting again from the nearest.
            in_turn = np.arange(NEIGHBOURS) % nearest.shape[1]
            result[needed] = nearest[:, in_turn][position]
        return result
