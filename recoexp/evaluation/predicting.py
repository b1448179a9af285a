"""The one place where a predictor's answers are checked and clipped."""

import numpy as np

from recoexp.arrays import Floats
from recoexp.data.ratings import Pairs
from recoexp.data.scale import Scale
from recoexp.errors import FitError
from recoexp.methods.base import Predictor
from recoexp.numerics.convergence import DivergedError


def predict_unclipped(predictor: Predictor, pairs: Pairs) -> Floats:
    """The predictions without clipping, so that items above the top of the scale keep an order."""
    if not callable(predictor):
        raise FitError("fit must return a function from pairs to predictions.")
    if len(pairs) == 0:
        return np.zeros(0)
    scores = np.asarray(predictor(pairs), np.float64)
    if scores.shape != (len(pairs),):
        raise FitError(f"it gave predictions of shape {scores.shape} for {len(pairs)} pairs.")
    if not np.isfinite(scores).all():
        raise DivergedError("it predicted NaN or infinity.")
    return scores


def predict_ratings(predictor: Predictor, pairs: Pairs, scale: Scale) -> Floats:
    """The predictions, clipped to the scale."""
    return scale.clip(predict_unclipped(predictor, pairs))
