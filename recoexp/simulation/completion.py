"""The `completion` key, and aEst fitted by it, once."""

import io
import logging
import zipfile
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import PrivateAttr, ValidationInfo, model_validator

from recoexp.config import Model, folder_of, refuse
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.errors import FitError, RecoexpError, ResultsError
from recoexp.evaluation.predicting import predict_ratings
from recoexp.files import publish_once
from recoexp.fingerprint import code_digest, library_versions
from recoexp.methods.base import Method, Predictor
from recoexp.methods.gibbs import BayesMF
from recoexp.methods.source import MethodSource
from recoexp.numerics.convergence import collect_unconverged
from recoexp.numerics.factors import Factors
from recoexp.numerics.vectors import padded
from recoexp.seeds import digest, generator
from recoexp.simulation.aest import AEst
from recoexp.simulation.calibrated import Draws, fit_draws
from recoexp.simulation.points import Points

log = logging.getLogger(__name__)


class Completion(Model):
    method: str = "bayes_mf"
    params: dict[str, Any] = {}  # noqa: RUF012  (pydantic copies defaults)
    noise: Literal["calibrated", "none"] = "calibrated"
    _source: MethodSource = PrivateAttr()

    @classmethod
    def expand(cls, value: Any) -> Any:
        value = {"method": value} if isinstance(value, str) else value
        if isinstance(value, dict) and value.get("method", "bayes_mf") != "bayes_mf":
            return {"noise": "none", **value}
        return value

    @model_validator(mode="after")
    def _find_method(self, info: ValidationInfo) -> Self:
        try:
            self._source = MethodSource.find(self.method, folder_of(info))
        except ValueError as error:
            refuse([(("method",), str(error))])
        problems = self._source.problems_with(self.params, ("params",))
        if self._source.load().gives == "ranks":
            problems.append((("method",), f"{self.method} only ranks, so it cannot fill ratings."))
        if self.noise == "calibrated" and self.method != "bayes_mf":
            problems.append((("noise",), "only bayes_mf can be calibrated. Set noise: none."))
        if problems:
            refuse(problems)
        return self

    def build(self) -> Method:
        return self._source.load().model_validate(self.params)

    def resolved(self) -> dict[str, Any]:
        """As a config would have it with every default written out."""
        return self.model_dump() | {"params": self.build().model_dump(mode="json")}

    def identity(self) -> str:
        return digest(self.resolved(), self._source.digest)


def complete(
    dataset: Dataset, completion: Completion, seed: int, store: Path | None = None
) -> AEst:
    """Fit aEst. A factor model is kept in `store`, and all who share it use the first one kept."""
    real = dataset.ratings.without_row_covariates()
    if real.density == 1:
        return AEst(real, None)
    key = digest(dataset.checksum, completion.identity(), seed, code_digest(), library_versions())
    path = store / f"aest-{key}.npz" if store else None
    model: Draws | Predictor
    if path and path.exists():
        model, unconverged = _load(path)
    else:
        log.info("%s: fitting aEst with %s.", dataset.name, completion.method)
        with collect_unconverged() as reasons:
            model = _fit(dataset.name, real, completion, seed)
        unconverged = reasons[0] if reasons else ""
        if path and type(model) in (Draws, Factors):
            publish_once(path, _pack(model, unconverged))
            model, unconverged = _load(path)
    filling = model if isinstance(model, Draws) else Points.of(model, completion._source, real)
    return AEst(real, filling, unconverged)


def _fit(name: str, real: Ratings, completion: Completion, seed: int) -> Draws | Predictor:
    method, rng = completion.build(), generator(seed, "completion")
    train = replace(real)  # a copy, so that its groupings are freed after the fit
    try:
        if objection := method.why_unsuitable(real):
            raise FitError(objection)
        if completion.noise == "calibrated" and isinstance(method, BayesMF):
            return fit_draws(train, method, rng)
        model = method.fit(train, rng)
        predict_ratings(model, real.take(np.arange(min(len(real), 1000))).pairs, real.scale)
    except Exception as error:
        cause = completion._source.explain(error)
        raise RecoexpError(f"{name}: cannot fit aEst with {completion.method}: {cause}") from None
    return _in_double_precision(model) if type(model) is Factors else model


def _in_double_precision(model: Factors) -> Factors:
    return replace(
        model, users=padded(model.users, np.float64), items=padded(model.items, np.float64)
    )


def _pack(model: Any, unconverged: str) -> bytes:
    parts = (model.signal, model) if isinstance(model, Draws) else (model,)
    arrays = {field.name: getattr(part, field.name) for part in parts for field in fields(part)}
    arrays["unconverged"] = unconverged
    content = io.BytesIO()
    np.savez(content, **{name: array for name, array in arrays.items() if name != "signal"})
    return content.getvalue()


def _load(path: Path) -> tuple[Draws | Factors, str]:
    """The model, and why its solver stopped early, if it did."""
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = {name: file[name] for name in file}
        found = {name: each.item() if each.ndim == 0 else each for name, each in arrays.items()}
        signal = Factors(**{field.name: found.pop(field.name) for field in fields(Factors)})
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise ResultsError(
            f"{path}: this stored aEst is damaged ({error}). Delete it, and it is fitted again."
        ) from None
    signal = _in_double_precision(signal)
    unconverged = found.pop("unconverged", "")
    model = Draws(signal, **found) if found else signal
    return model, unconverged
