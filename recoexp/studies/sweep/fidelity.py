"""Fidelity shows how far aEst can be trusted: the same fits on real and on simulated ratings."""

from typing import Any

from recoexp.data.dataset import Dataset
from recoexp.data.splits import can_split, count_of, holdout
from recoexp.evaluation.fitting import Evaluation
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.trial import Trial
from recoexp.execution.tasks import Fit, Task
from recoexp.seeds import generator
from recoexp.simulation.aest import AEst
from recoexp.studies.base import Compute
from recoexp.studies.method_study import MethodStudy
from recoexp.studies.sweep.config import SweepConfig
from recoexp.studies.sweep.records import FIDELITY_HOLDOUTS, FidelityCoordinates, FidelityRatings

# The config's own holdout is not used: it suits the cells, and may be a handful of ratings.
_HOLDOUT_SHARE = 0.1
_EVALUATION = Evaluation([Metric("mae")])


def tasks(study: MethodStudy[SweepConfig], dataset: Dataset) -> list[Task]:
    """A task for each holdout and kind of ratings. Methods that only rank are left out."""
    entries = [entry for entry in study.config.methods if not entry.only_ranks]
    total = len(dataset.ratings)
    training = total - count_of(_HOLDOUT_SHARE, total)
    if not entries or not can_split(_HOLDOUT_SHARE, training):
        return []

    kinds: list[FidelityRatings] = ["real", "simulated"]
    if dataset.ratings.density >= 1:
        kinds = ["complete"]
    tasks = []
    for kind in kinds:
        # Only the fits on simulated ratings depend on the completion.
        completion: str | bool = False
        if kind == "simulated":
            completion = study.config.completion.identity()
        make_task = study.task_maker(dataset, _EVALUATION, entries, completion)
        for repeat in range(1, FIDELITY_HOLDOUTS + 1):
            tasks.append(make_task(FidelityCoordinates(dataset.name, kind, repeat).stored(), total))
    return tasks


def start(config: SweepConfig, aest: AEst, at: FidelityCoordinates) -> Compute:
    """Build one holdout, and return what computes a fit on it."""
    seed = (config.seed, "fidelity", at.repeat)
    split = holdout(len(aest.real), _HOLDOUT_SHARE, generator(*seed))
    train = aest.real.take(split.train)
    test = aest.real.take(split.test)
    if at.ratings == "simulated" and aest.filling:
        train = train.with_values(aest.filling(train.users, train.items))
        test = test.with_values(aest.filling(test.users, test.items))
    trial = Trial(seed, train, test)

    def compute(fit: Fit) -> dict[str, Any]:
        return _EVALUATION.run(config.entry_of(fit), trial).record.stored()

    return compute
