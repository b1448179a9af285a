"""Least squares on indicators and covariates, kept sparse."""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsmr

from recoexp.arrays import Floats
from recoexp.config import refuse
from recoexp.data.ratings import Pairs, Ratings
from recoexp.methods.base import Family, Method, Positive, Predictor, standardised
from recoexp.methods.encoding import fit_encoder
from recoexp.methods.ranges import Space, between
from recoexp.numerics.convergence import warn_unconverged
from recoexp.numerics.lasso import lasso

# lsmr's codes for the ways in which it stops short of its tolerance.
_LSMR_STOPS = {
    3: "lsmr stopped at its limit on the condition number",
    6: "lsmr stopped at its limit on the condition number",
    7: "lsmr reached its limit of steps",
}


class Linear(Method):
    """Least squares on user and item indicators and the covariates.

    On standardised ratings, `penalty: ridge` adds reg · Σ β² to the sum of squared errors, and
    `penalty: lasso` adds reg · Σ |β|; the intercept is free. With no penalty it fits as R's `lm`
    does. The covariates then explain all that they can, so an unseen user or item gets what its
    covariates predict, plus the mean effect.
    """

    family: ClassVar[Family] = "non-factor"

    penalty: Literal["none", "ridge", "lasso"] = "none"
    reg: Positive = 5

    def search_space(self) -> Space:
        if "penalty" in self.model_fields_set and self.penalty == "none":
            return {}
        return {"reg": between(0.1, 100, log=True), "penalty": ["ridge"]}

    @model_validator(mode="after")
    def _reg_needs_a_penalty(self) -> Self:
        if self.penalty == "none" and self.reg != type(self).model_fields["reg"].default:
            refuse([(("reg",), "this has no effect unless penalty is ridge or lasso.")])
        return self

    def fit(self, train: Ratings, rng: np.random.Generator) -> Predictor:
        y, mean, unit = standardised(train.values)
        encode = fit_encoder(train.columns())

        def design(pairs: Pairs) -> sparse.csr_array:
            return sparse.hstack([_indicators(pairs), encode(pairs.columns(), len(pairs))], "csr")

        x = design(train)
        if self.penalty == "none":
            weights = _unpenalised(x, y, train)
        elif self.penalty == "ridge":
            weights = ridge(x, y, self.reg)
        else:
            weights = lasso(x, y, self.reg)
        intercept = -(x @ weights).mean()
        return lambda pairs: mean + unit * (intercept + design(pairs) @ weights)


def ridge(x: sparse.csr_array, y: Floats, reg: float) -> Floats:
    """The β that minimises |y − α − xβ|² + reg · |β|² with a free α.

    If several do, this is the shortest. The columns are centred inside the operator, so that x
    stays sparse.
    """
    if x.shape[1] == 0:
        return np.zeros(0)
    means, transposed = x.mean(axis=0), x.T
    centred = LinearOperator(
        x.shape,
        matvec=lambda v: x @ v - means @ v,
        rmatvec=lambda v: transposed @ v - means * v.sum(),
        dtype=np.float64,
    )
    limits = {"atol": 1e-13, "btol": 1e-13, "conlim": 1e9, "maxiter": 20 * x.shape[1] + 100}
    weights, stop, *_ = lsmr(centred, y - y.mean(), damp=reg**0.5, **limits)
    if stop in _LSMR_STOPS:
        warn_unconverged(_LSMR_STOPS[stop])
    return weights


def _unpenalised(x: sparse.csr_array, y: Floats, train: Ratings) -> Floats:
    """There are many least-squares solutions. This is one near the fit of the covariates alone."""
    n, m = train.shape
    weights = np.zeros(x.shape[1])
    weights[n + m :] = ridge(x[:, n + m :], y, 1.0)
    # Columns of unit length make the iteration converge in far fewer steps.
    lengths = np.sqrt(np.maximum(x.power(2).sum(axis=0), 1))
    weights += ridge(x.multiply(1 / lengths).tocsr(), y - x @ weights, 0.0) / lengths
    # An unseen user or item gets the mean effect.
    for effects, rows in ((weights[:n], train.by_user), (weights[n : n + m], train.by_item)):
        effects[rows.counts == 0] = np.average(effects, weights=rows.counts)
    return weights


def _indicators(pairs: Pairs) -> sparse.csr_array:
    """A row for each pair, with a 1 in its user's column and a 1 in its item's."""
    n, m = pairs.shape
    columns = np.column_stack([pairs.users, n + pairs.items]).ravel()
    starts = np.arange(0, len(columns) + 1, 2)
    return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(pairs), n + m))
