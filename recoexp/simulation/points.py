"""Missing cells as a method's point predictions: the classic aEst, which has no noise."""

from dataclasses import dataclass
from functools import cached_property

import cloudpickle

from recoexp.arrays import Codes, Floats
from recoexp.data.covariates import Covariates
from recoexp.data.ratings import Pairs, Ratings
from recoexp.data.scale import Scale
from recoexp.evaluation.predicting import predict_ratings
from recoexp.methods.base import Predictor
from recoexp.methods.source import MethodSource


@dataclass(frozen=True, eq=False)
class Points:
    """The predictor travels to workers packed, as a plug-in's code must be loaded before it."""

    source: MethodSource
    packed: bytes
    shape: tuple[int, int]
    covariates: Covariates
    scale: Scale

    @classmethod
    def of(cls, predictor: Predictor, source: MethodSource, real: Ratings) -> "Points":
        return cls(source, cloudpickle.dumps(predictor), real.shape, real.covariates, real.scale)

    def __call__(self, users: Codes, items: Codes) -> Floats:
        pairs = Pairs(users, items, self.shape, self.covariates)
        return predict_ratings(self.predictor, pairs, self.scale)

    @cached_property
    def predictor(self) -> Predictor:
        self.source.load()
        return cloudpickle.loads(self.packed)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "predictor"}
