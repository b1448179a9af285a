"""Tune, fit, score and time one method on one split."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recoexp.arrays import Floats
from recoexp.errors import FitError
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.metrics import Metric, Score
from recoexp.evaluation.trial import Scorer, Trial
from recoexp.evaluation.tuning import DEFAULT_SELECTION, Tuning, leading_metric, tune
from recoexp.numerics.convergence import collect_unconverged
from recoexp.numerics.kernels import all_compilation_excluded, cpu_seconds


@dataclass(frozen=True)
class Outcome:
    scores: dict[str, Score]
    predictions: Floats  # of the test ratings
    record: dict[str, Any]  # what is stored


@dataclass(frozen=True)
class Evaluation:
    """How a study judges its methods. `selection` is None unless the config states it."""

    metrics: list[Metric]
    selection: int | float | None = None

    def selection_for(self, entry: MethodEntry) -> int | float | None:
        """The size of the entry's selection set, if it is scored on one."""
        return self.selection or (DEFAULT_SELECTION if entry.tune else None)

    def identity(self, entry: MethodEntry) -> list[object]:
        """All of these settings that can change what is stored for this entry."""
        size = self.selection_for(entry)
        lead = leading_metric(entry, self.metrics).name if size else None
        return [entry.identity(), sorted(metric.name for metric in self.metrics), size, lead]

    def run(self, entry: MethodEntry, trial: Trial) -> Outcome:
        try:
            entry.source.load()  # so that a plug-in's own warning filters come before ours
            # NaN is caught in the predictions.
            with (
                np.errstate(all="ignore"),
                all_compilation_excluded(),
                collect_unconverged() as reasons,
            ):
                outcome = self._run(entry, trial)
        except (Exception, SystemExit) as error:
            raise FitError(entry.source.explain(error)) from error
        if reasons:
            outcome.record["unconverged"] = reasons[0]
        return outcome

    def _run(self, entry: MethodEntry, trial: Trial) -> Outcome:
        fit = entry.fitter(entry.combinations()[0])
        started = cpu_seconds()
        tuning = self._tune(entry, trial)
        if tuning and entry.tune:
            fit = entry.fitter(tuning.combinations[tuning.best])
        rng = trial.rng("method", entry.label)
        if not entry.tune:  # its selection score is information, and no part of its cost
            started = cpu_seconds()
        predictor = fit(trial.train, rng)
        fit_seconds = cpu_seconds() - started
        scorer = Scorer(predictor, trial, only_ranks=entry.only_ranks)
        scores = {metric.name: scorer.score(metric) for metric in self.metrics}
        record = {
            **trial.counts,
            "scores": {name: score.value for name, score in scores.items()},
            "fit_seconds": round(fit_seconds, 7),
            "predict_seconds": round(scorer.predict_seconds, 7),
            **({"tuning": tuning.rows()} if tuning else {}),
        }
        return Outcome(scores, scorer.predictions["test"], record)

    def _tune(self, entry: MethodEntry, trial: Trial) -> Tuning | None:
        if (size := self.selection_for(entry)) is None:
            return None
        return tune(entry, trial.train, leading_metric(entry, self.metrics), size, trial.seed)
