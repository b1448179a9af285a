"""Features in the order of their p-values, and the least-squares models of the first so many."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from recoexp.arrays import Array, Floats
from recoexp.data.splits import Split
from recoexp.studies.select.features import Features

# The share of a column's length that must lie outside the earlier columns, as in R's lm.
_COLLINEAR = 1e-7


@dataclass(frozen=True, eq=False)
class Ranking:
    """`order` holds positions of features, the smallest p-value first. The rest follows it."""

    order: Array
    estimates: dict[str, Floats]

    def rows(self, features: Features) -> list[dict[str, Any]]:
        """For each feature. One that was dropped has no place, and comes last."""
        ranked = [
            {"feature": features.names[j], "place": i + 1}
            | {name: float(values[i]) for name, values in self.estimates.items()}
            for i, j in enumerate(self.order)
        ]
        dropped = np.setdiff1d(np.arange(len(features.names)), self.order)
        return ranked + [{"feature": features.names[j]} for j in dropped]


def rank(features: Features, target: Floats, rows: Array, candidates: Array) -> Ranking:
    """By least squares on these rows, of the candidates that are not collinear there."""
    from statsmodels.regression.linear_model import OLS

    x, units = features.standardised(rows)
    kept = candidates[independent(x[np.ix_(rows, candidates)])]
    design = np.column_stack([np.full(len(rows), len(rows) ** -0.5), x[np.ix_(rows, kept)]])
    with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has no residual
        fit = OLS(target[rows], design, hasconst=True).fit(method="qr")
        found = {
            "coefficient": fit.params[1:] / units[kept],
            "se": fit.bse[1:] / units[kept],
            "t": fit.tvalues[1:],
            "p": fit.pvalues[1:],
        }
    # |t| gives the same order as p, and still gives one where several p-values underflow to 0.
    order = np.argsort(-np.abs(found["t"]), kind="stable")
    return Ranking(kept[order], {name: values[order] for name, values in found.items()})


def independent(x: Floats) -> Array:
    """Which columns, of length 1 or 0, are no combination of those before them."""
    triangle = r_factor(x)  # the same angles between columns, in far fewer rows
    basis, kept = np.zeros_like(triangle), np.zeros(x.shape[1], bool)
    for j, rest in enumerate(triangle.T):
        for _ in range(2):  # the second pass takes out the first one's rounding
            rest = rest - basis @ (basis.T @ rest)
        if (length := np.linalg.norm(rest)) > _COLLINEAR:
            basis[:, j], kept[j] = rest / length, True
    return kept


def r_factor(x: Floats) -> Floats:
    """The R of x = QR."""
    return np.asarray(np.linalg.qr(x, mode="r"))


def nested_predictions(
    features: Features, target: Floats, split: Split, order: Array
) -> Iterator[Floats]:
    """Of the test rows, by the models of the first 0, 1, 2, ... features of `order`.

    With X = QR, the model of the first i features takes the first i columns of Q, so one
    factorisation fits them all. A feature that is collinear in the training rows adds nothing.
    """
    x, _ = features.standardised(split.train)
    usable = independent(x[np.ix_(split.train, order)])
    train, test = (x[np.ix_(rows, order[usable])] for rows in split)
    mean = target[split.train].mean()
    r = r_factor(np.column_stack([train, target[split.train] - mean]))
    steps = iter(linalg.solve_triangular(r[:-1, :-1], test.T, trans="T") * r[:-1, -1:])
    predicted = np.full(len(test), mean)
    yield predicted
    for adds in usable:
        predicted = predicted + next(steps) if adds else predicted
        yield predicted
