"""Fitting aEst with the config's `completion`, and keeping it in the result folder's store."""

import logging
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from recoexp import wording
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.errors import FitError, RecoexpError, one_line
from recoexp.evaluation.predicting import predict_ratings
from recoexp.fingerprint import code_digest, library_versions
from recoexp.methods.base import Predictor
from recoexp.methods.gibbs import BayesMF
from recoexp.numerics.convergence import collect_unconverged
from recoexp.numerics.factors import Factors, require_room
from recoexp.seeds import digest, generator
from recoexp.simulation.aest import AEst
from recoexp.simulation.calibration import Calibration
from recoexp.simulation.completion import Completion
from recoexp.simulation.draw import Draw
from recoexp.simulation.groups import MOST_GROUPS
from recoexp.simulation.point_predictions import PointPredictions
from recoexp.simulation.posterior import OrderedRatings, draw_from_posterior
from recoexp.simulation.stored import in_double_precision, load_model, save_model

log = logging.getLogger(__name__)

# The factors' share of the variance at the start of each draw's chain. Where the ratings cannot
# tell what it should be, chains stay near their starts, and so the draws disagree.
_FACTOR_SHARES = (0.15, 0.001, 0.5, 0.05, 0.3)
_MIDDLE_SHARE = _FACTOR_SHARES[0]


def complete(
    dataset: Dataset,
    completion: Completion,
    seed: int,
    store: Path | None = None,
    draws: Sequence[int] = (1,),
    threads: int = 1,
) -> dict[int, AEst]:
    """Fit these draws of aEst, or load them from `store`. Returns each by its number, from 1.

    A factor model is kept in the store. Runs that share a store all use the first one that was
    kept, because fits on different machines can differ by rounding.
    """
    real = dataset.ratings.without_row_covariates()
    if real.density == 1:
        return {1: AEst(real, None)}

    key = digest(dataset.checksum, completion.identity(), seed, code_digest(), library_versions())
    paths = {}
    if store:
        paths = {number: store / f"aest-{key}-{number}.npz" for number in draws}
    absent = [number for number in draws if number not in paths or not paths[number].exists()]

    unstored: dict[int, tuple[Draw | Predictor, str]] = {}
    if absent:
        count = wording.counted(len(absent), "draw")
        log.info("%s: fitting %s of aEst with %s.", dataset.name, count, completion.method)
        with (
            collect_unconverged() as reasons,
            closing(_fit(dataset.name, real, completion, seed, absent, threads)) as models,
        ):
            for number, model in zip(absent, models, strict=True):
                unconverged = reasons[0] if reasons else ""
                # A subclass of Factors predicts in its own way, which the file could not restore.
                if paths and (isinstance(model, Draw) or type(model) is Factors):
                    save_model(paths[number], model, unconverged)
                else:
                    unstored[number] = model, unconverged

    aests = {}
    for number in draws:
        model, unconverged = unstored.get(number) or load_model(paths[number])
        aests[number] = AEst(real, _filling(dataset.name, real, completion, model), unconverged)
    return aests


def _fit(
    name: str, real: Ratings, completion: Completion, seed: int, draws: list[int], threads: int
) -> Generator[Draw | Predictor, None, None]:
    """Yield the model of each draw in turn, so that it can be stored before the others end."""
    method = completion.build(len(real))
    train = replace(real)  # a copy, so that its groupings are freed after the fit
    try:
        reason = method.why_unsuitable(real)
        if reason:
            raise FitError(reason)
        if completion.noise == "calibrated" and isinstance(method, BayesMF):
            yield from _fit_draws(train, method, seed, draws, threads)
            return
        model = method.fit(train, generator(seed, "completion"))
        # A fit that diverged shows only in its predictions.
        sample = real.take(np.arange(min(len(real), 1000)))
        predict_ratings(model, sample.pairs, real.scale)
    except Exception as error:
        cause = completion.method.explain(error)
        raise RecoexpError(f"{name}: cannot fit aEst with {completion.method}: {cause}") from None
    if type(model) is Factors:
        model = in_double_precision(model)
    yield model


def _fit_draws(
    real: Ratings, method: BayesMF, seed: int, draws: list[int], threads: int
) -> Iterator[Draw]:
    """Run a chain for each draw. Threads share the ratings, and kernels release Python's lock."""
    require_room(real, 2 * method.rank + MOST_GROUPS, "aEst")
    ordered = OrderedRatings.of(real)
    calibration = Calibration(real, seed)
    stop = threading.Event()

    def fit_draw(number: int) -> Draw:
        rng = generator(seed, "completion", number)
        share = _FACTOR_SHARES[(number - 1) % len(_FACTOR_SHARES)]
        draw = draw_from_posterior(ordered, method.rank, method.sweeps, share, rng, stop)
        # A chain that starts low can fail to find factors that the real ratings plainly have.
        if share < _MIDDLE_SHARE and calibration.lacks_factors(draw):
            share = _MIDDLE_SHARE
            draw = draw_from_posterior(ordered, method.rank, method.sweeps, share, rng, stop)
        return calibration.apply(draw)

    with ThreadPoolExecutor(threads) as pool:
        try:
            yield from pool.map(fit_draw, draws)
        finally:
            stop.set()  # after an error or Ctrl-C, the other chains need not finish


def _filling(
    name: str, real: Ratings, completion: Completion, model: Draw | Predictor
) -> Draw | PointPredictions:
    if isinstance(model, Draw):
        return model
    try:
        return PointPredictions(model, completion.method, real)
    except Exception as error:
        raise RecoexpError(
            f"{name}: {completion.method} cannot be the completion, because what its fit "
            f"returns cannot be pickled for the workers: {one_line(error)}"
        ) from None
