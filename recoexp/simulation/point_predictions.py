"""Missing cells as a method's point predictions. This is the classic aEst, which has no noise."""

import pickle
from typing import Any

from recoexp.arrays import Codes, Floats
from recoexp.data.ratings import Pairs, Ratings
from recoexp.evaluation.predicting import predict_ratings
from recoexp.methods.base import Predictor
from recoexp.methods.sources import MethodSource


class PointPredictions:
    """A filling that asks a fitted method for each cell.

    The predictor is pickled apart from the rest, because a worker must load the method's code
    before it can open the predictor.
    """

    def __init__(self, predictor: Predictor, source: MethodSource, real: Ratings) -> None:
        self._predictor: Predictor | None = predictor
        self._pickled_predictor = source.pack_predictor(predictor)
        self._source = source
        self._shape = real.shape
        self._covariates = real.covariates
        self._scale = real.scale

    def __call__(self, users: Codes, items: Codes) -> Floats:
        if self._predictor is None:
            self._source.load()
            self._predictor = pickle.loads(self._pickled_predictor)
        pairs = Pairs(users, items, self._shape, self._covariates)
        return predict_ratings(self._predictor, pairs, self._scale)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_predictor": None}
