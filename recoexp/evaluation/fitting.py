"""Tune, fit, score and time one method on one split."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from recoexp.cores import threads_if
from recoexp.errors import FitError
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.holdouts import DEFAULT_SELECTION
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.predicting import for_histories
from recoexp.evaluation.records import FitRecord, TrendUsed
from recoexp.evaluation.scoring import Scorer
from recoexp.evaluation.trial import Trial
from recoexp.evaluation.tuning import trend_metric, tune, tuning_metric
from recoexp.numerics.convergence import collect_unconverged
from recoexp.numerics.kernels import all_compilation_excluded, cpu_seconds

# Makes a study's own kind of record, while the fitted method can still be asked for more.
Extender = Callable[[FitRecord, Scorer], FitRecord]


@dataclass(frozen=True)
class Evaluation:
    """How a study judges its methods."""

    metrics: list[Metric]
    selection: int | float | None = None  # the size of the selection set, if the config states it
    default_selection: int | float = DEFAULT_SELECTION

    @property
    def ranks(self) -> bool:
        """Whether any metric judges top-k lists."""
        return any(metric.on == "lists" for metric in self.metrics)

    def selection_size(self, entry: MethodEntry) -> int | float | None:
        """The size of the entry's selection set, or None if it is not scored on one."""
        if self.selection:
            return self.selection
        if entry.is_tuned:
            return self.default_selection
        return None

    def identity(self, entry: MethodEntry) -> list[object]:
        """The settings that can change this entry's record. They go into the fit's key."""
        size = self.selection_size(entry)
        tuned_by = None
        if size is not None:
            tuned_by = [tuning_metric(entry, self.metrics).name]
            if entry.trend == "auto":
                tuned_by.append(trend_metric(self.metrics).name)
        return [entry.identity(), sorted(metric.name for metric in self.metrics), size, tuned_by]

    def run(self, entry: MethodEntry, trial: Trial, extend: Extender | None = None) -> FitRecord:
        """Tune, fit and score the method. Whatever goes wrong in it is raised as a `FitError`."""
        try:
            # Load a plug-in first, so that its warning filters cannot override ours.
            entry.source.load()
            # NumPy's warnings are not needed, because the predictions are checked for NaN.
            with (
                np.errstate(all="ignore"),
                all_compilation_excluded(),
                threads_if(entry.may_use_threads),
                collect_unconverged() as reasons,
            ):
                record, scorer = self._fit_and_score(entry, trial)
                if extend:
                    record = extend(record, scorer)
        except (Exception, SystemExit) as error:
            raise FitError(entry.source.explain(error)) from error
        if reasons:
            return record.model_copy(update={"unconverged": min(reasons)})
        return record

    def _fit_and_score(self, entry: MethodEntry, trial: Trial) -> tuple[FitRecord, Scorer]:
        # Making a fitter imports the method's libraries, which must happen before the clock starts.
        fit = entry.fitter(entry.search.first)
        started = cpu_seconds()

        tuning_scores = None
        trend = entry.stated_trend
        size = self.selection_size(entry)
        if size is not None:
            tuning = tune(entry, trial.for_selection(size), self.metrics)
            tuning_scores, trend = tuning.rows(), tuning.trend
            if entry.tune:
                fit = entry.fitter(tuning.chosen)

        rng = trial.rng("method", entry.label)
        if not entry.is_tuned:
            # An untuned method does not need its selection score, so it is not charged for it.
            started = cpu_seconds()
        predictor = for_histories(fit(trial.given, rng), trial.given_histories)
        fit_seconds = cpu_seconds() - started

        scorer = Scorer(predictor, trial, self.metrics, only_ranks=entry.only_ranks, trend=trend)
        trend_used = None
        if trend:
            trend_used = TrendUsed(**dict(trend), span=trend.span(trial.train))
        record = FitRecord(
            n_train=len(trial.train),
            n_test=len(trial.test),
            n_cold=trial.cold_count,
            ratings_each=trial.ratings_each,
            scores={metric.name: scorer.score(metric).value for metric in self.metrics},
            fit_seconds=round(fit_seconds, 7),
            predict_seconds=round(scorer.predict_seconds, 7),
            tuning=tuning_scores,
            trend=trend_used,
            with_history=self._scores_with_history(scorer),
        )
        return record, scorer

    def _scores_with_history(self, scorer: Scorer) -> dict[str, float] | None:
        trial = scorer.trial
        if not trial.is_window:
            return None
        return {
            metric.name: scorer.score(metric, trial.with_history).value
            for metric in self.metrics
            if metric.on != "train"
        }
