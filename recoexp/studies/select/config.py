"""The config of `study: select`."""

from collections.abc import Iterator
from typing import Any, Literal

from recoexp.config.models import Problem
from recoexp.evaluation.holdouts import Holdout
from recoexp.evaluation.metrics import Metric
from recoexp.studies.base import StudyConfig
from recoexp.studies.method_study import Metrics


class SelectConfig(StudyConfig):
    holdout: Holdout = Holdout()
    rank_on: Literal["training", "all"] = "training"
    metrics: Metrics = ["mae"]  # noqa: RUF012

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from self.holdout.needless_repeats()
        if self.holdout.selection is not None:
            yield ("holdout", "selection"), "this is for tuning methods. Remove it."
        for i, name in enumerate(self.metrics):
            if Metric.named(name).on != "test":
                yield ("metrics", i), f"{name} does not judge the holdout. Use one such as mae."

    def resolved(self) -> dict[str, Any]:
        return super().resolved() | {"holdout": self.holdout.resolved()}
