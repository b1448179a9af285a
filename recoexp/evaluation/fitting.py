"""Tune, fit, score and time one method on one split."""

from dataclasses import dataclass, replace

import numpy as np

from recoexp.arrays import Floats
from recoexp.errors import FitError
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.metrics import Metric, Score
from recoexp.evaluation.records import FitRecord
from recoexp.evaluation.scoring import Scorer
from recoexp.evaluation.trial import Trial
from recoexp.evaluation.tuning import DEFAULT_SELECTION, tune, tuning_metric
from recoexp.numerics.convergence import collect_unconverged
from recoexp.numerics.kernels import all_compilation_excluded, cpu_seconds


@dataclass(frozen=True)
class Outcome:
    """A fit's record, with the details that a study may need to extend it."""

    record: FitRecord
    scores: dict[str, Score]
    predictions: Floats  # of the test ratings


@dataclass(frozen=True)
class Evaluation:
    """How a study judges its methods."""

    metrics: list[Metric]
    selection: int | float | None = None  # the size of the selection set, if the config states it

    def selection_size(self, entry: MethodEntry) -> int | float | None:
        """The size of the entry's selection set, or None if it is not scored on one."""
        if self.selection:
            return self.selection
        if entry.tune:
            return DEFAULT_SELECTION
        return None

    def identity(self, entry: MethodEntry) -> list[object]:
        """The settings that can change this entry's record. They go into the fit's key."""
        size = self.selection_size(entry)
        tuned_by = None
        if size is not None:
            tuned_by = tuning_metric(entry, self.metrics).name
        return [entry.identity(), sorted(metric.name for metric in self.metrics), size, tuned_by]

    def run(self, entry: MethodEntry, trial: Trial) -> Outcome:
        """Tune, fit and score the method. Whatever goes wrong in it is raised as a `FitError`."""
        try:
            # Load a plug-in first, so that its warning filters cannot override ours.
            entry.source.load()
            # NumPy's warnings are not needed, because the predictions are checked for NaN.
            with (
                np.errstate(all="ignore"),
                all_compilation_excluded(),
                collect_unconverged() as reasons,
            ):
                outcome = self._fit_and_score(entry, trial)
        except (Exception, SystemExit) as error:
            raise FitError(entry.source.explain(error)) from error
        if reasons:
            record = outcome.record.model_copy(update={"unconverged": reasons[0]})
            return replace(outcome, record=record)
        return outcome

    def _fit_and_score(self, entry: MethodEntry, trial: Trial) -> Outcome:
        # Making a fitter imports the method's libraries, which must happen before the clock starts.
        fit = entry.fitter(entry.combinations()[0])
        started = cpu_seconds()

        tuning_scores = None
        size = self.selection_size(entry)
        if size is not None:
            tuning = tune(entry, trial.train, tuning_metric(entry, self.metrics), size, trial.seed)
            tuning_scores = tuning.rows()
            if entry.tune:
                fit = entry.fitter(tuning.combinations[tuning.best])

        rng = trial.rng("method", entry.label)
        if not entry.tune:
            # An untuned method does not need its selection score, so it is not charged for it.
            started = cpu_seconds()
        predictor = fit(trial.train, rng)
        fit_seconds = cpu_seconds() - started

        scorer = Scorer(predictor, trial, only_ranks=entry.only_ranks)
        scores = {metric.name: scorer.score(metric) for metric in self.metrics}
        record = FitRecord(
            n_train=len(trial.train),
            n_test=len(trial.test),
            n_cold=trial.cold_count,
            scores={name: score.value for name, score in scores.items()},
            fit_seconds=round(fit_seconds, 7),
            predict_seconds=round(scorer.predict_seconds, 7),
            tuning=tuning_scores,
        )
        return Outcome(record, scores, scorer.predictions["test"])
