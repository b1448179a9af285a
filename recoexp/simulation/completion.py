"""The config's `completion`, and fitting aEst with it."""

import inspect
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from recoexp.config import Model, refuse
from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.errors import FitError, RecoexpError, one_line
from recoexp.evaluation.predicting import predict_ratings
from recoexp.fingerprint import code_digest, library_versions
from recoexp.methods.base import Method, Predictor
from recoexp.methods.gibbs import BayesMF
from recoexp.methods.sources import BuiltInSource, MethodField
from recoexp.numerics.convergence import collect_unconverged
from recoexp.numerics.factors import Factors
from recoexp.seeds import digest, generator
from recoexp.simulation.aest import AEst
from recoexp.simulation.calibrated import Draws, fit_draws
from recoexp.simulation.point_predictions import PointPredictions
from recoexp.simulation.stored import in_double_precision, load_model, save_model

log = logging.getLogger(__name__)


class Completion(Model):
    method: MethodField = BuiltInSource("bayes_mf")
    params: dict[str, Any] = {}  # noqa: RUF012  (pydantic copies defaults)
    noise: Literal["calibrated", "none"] = "calibrated"

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, str | Method) or inspect.isclass(value):
            value = {"method": value}
        if isinstance(value, dict) and not _is_bayes_mf(value.get("method", "bayes_mf")):
            return {"noise": "none", **value}
        return value

    @model_validator(mode="after")
    def _check(self) -> Self:
        problems = list(self._problems())
        if problems:
            refuse(problems)
        return self

    def _problems(self) -> Iterator[Problem]:
        for key, text in self.method.problems_with(self.params):
            yield ("params", *key), text
        if self.method.load().gives == "ranks":
            yield ("method",), f"{self.method} only ranks, so it cannot fill ratings."
        if self.noise == "calibrated" and not _is_bayes_mf(self.method.load()):
            yield ("noise",), "only bayes_mf can be calibrated. Set noise: none."

    def build(self) -> Method:
        return self.method.build(self.params)

    def resolved(self) -> dict[str, Any]:
        """This key as a config would have it, with every default written out."""
        params = self.method.resolved_params(self.params)
        return {"method": self.method.name, "params": params, "noise": self.noise}

    def identity(self) -> str:
        return digest(self.resolved(), self.method.digest)


def _is_bayes_mf(given: object) -> bool:
    """Whether this is its name, its class or an instance. A subclass may fit in another way."""
    if isinstance(given, str):
        return given == "bayes_mf"
    return given is BayesMF or type(given) is BayesMF


def complete(
    dataset: Dataset, completion: Completion, seed: int, store: Path | None = None
) -> AEst:
    """Fit aEst, or load it from `store`.

    A factor model is kept in the store. Runs that share a store all use the first one that was
    kept, because fits on different machines can differ by rounding.
    """
    real = dataset.ratings.without_row_covariates()
    if real.density == 1:
        return AEst(real, None)
    key = digest(dataset.checksum, completion.identity(), seed, code_digest(), library_versions())
    path = store / f"aest-{key}.npz" if store else None
    model: Draws | Predictor
    if path and path.exists():
        model, unconverged = load_model(path)
    else:
        log.info("%s: fitting aEst with %s.", dataset.name, completion.method)
        with collect_unconverged() as reasons:
            model = _fit(dataset.name, real, completion, seed)
        unconverged = reasons[0] if reasons else ""
        # A subclass of Factors predicts in its own way, which the file could not restore.
        if path and (isinstance(model, Draws) or type(model) is Factors):
            save_model(path, model, unconverged)
            model, unconverged = load_model(path)
    if isinstance(model, Draws):
        return AEst(real, model, unconverged)
    try:
        filling = PointPredictions(model, completion.method, real)
    except Exception as error:
        raise RecoexpError(
            f"{dataset.name}: {completion.method} cannot be the completion, because what its fit "
            f"returns cannot be pickled for the workers: {one_line(error)}"
        ) from None
    return AEst(real, filling, unconverged)


def _fit(name: str, real: Ratings, completion: Completion, seed: int) -> Draws | Predictor:
    method = completion.build()
    rng = generator(seed, "completion")
    train = replace(real)  # a copy, so that its groupings are freed after the fit
    try:
        reason = method.why_unsuitable(real)
        if reason:
            raise FitError(reason)
        if completion.noise == "calibrated" and isinstance(method, BayesMF):
            return fit_draws(train, method, rng)
        model = method.fit(train, rng)
        # A fit that diverged shows only in its predictions.
        sample = real.take(np.arange(min(len(real), 1000)))
        predict_ratings(model, sample.pairs, real.scale)
    except Exception as error:
        cause = completion.method.explain(error)
        raise RecoexpError(f"{name}: cannot fit aEst with {completion.method}: {cause}") from None
    if type(model) is Factors:
        return in_double_precision(model)
    return model
