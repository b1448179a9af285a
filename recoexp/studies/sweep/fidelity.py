"""How far aEst can be trusted: the same fits on real ratings, and on simulated ones."""

from collections.abc import Iterator
from typing import Any

from recoexp.data.dataset import Dataset
from recoexp.data.splits import can_split, count_of, holdout
from recoexp.evaluation.fitting import Evaluation
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.trial import Trial
from recoexp.execution.tasks import Task
from recoexp.seeds import generator
from recoexp.simulation.aest import FIDELITY_HOLDOUTS, AEst
from recoexp.studies.base import Compute, Where
from recoexp.studies.method_study import MethodStudy

# The sweep's own holdout suits its cells, and may be a handful of ratings.
SHARE = 0.1
_EVALUATION = Evaluation([Metric("mae")])


def tasks(study: MethodStudy[Any], dataset: Dataset, completion: str) -> Iterator[Task]:
    """A complete matrix is its own aEst, so it has no simulated ratings."""
    entries = [entry for entry in study.config.methods if not entry.only_ranks]
    total = len(dataset.ratings)
    if not entries or not can_split(SHARE, total - count_of(SHARE, total)):
        return
    for kind in ("real", "simulated") if dataset.ratings.density < 1 else ("complete",):
        task = study.task_maker(dataset, _EVALUATION, entries, kind == "simulated" and completion)
        for repeat in range(1, FIDELITY_HOLDOUTS + 1):
            yield task({"dataset": dataset.name, "fidelity": kind, "repeat": repeat}, total)


def start(study: MethodStudy[Any], aest: AEst, where: Where) -> Compute:
    key = (study.config.seed, "fidelity", where["repeat"])
    train, test = map(aest.real.take, holdout(len(aest.real), SHARE, generator(*key)))
    if where["fidelity"] == "simulated" and (fill := aest.filling):
        train, test = (part.with_values(fill(part.users, part.items)) for part in (train, test))
    trial = Trial(key, train, test)
    return lambda fit: _EVALUATION.run(study.entries[fit.where["method"]], trial).record
