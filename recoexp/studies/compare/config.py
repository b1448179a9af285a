"""The keys of `study: compare`."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from recoexp.config import distinct
from recoexp.config.models import Problem
from recoexp.studies.method_study import MethodStudyConfig, Metrics


def _one_name_as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [value]
    return value


Strata = Annotated[list[str], BeforeValidator(_one_name_as_list), AfterValidator(distinct)]
SavedName = Literal["predictions", "recommendations", "per_user"]
Save = Annotated[list[SavedName], BeforeValidator(_one_name_as_list), AfterValidator(distinct)]


class CompareConfig(MethodStudyConfig):
    metrics: Metrics = ["mae", "rmse"]  # noqa: RUF012
    strata: Strata = []  # noqa: RUF012
    save: Save = []  # noqa: RUF012

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from self.holdout.needless_repeats()
        metrics = self.evaluation.metrics
        for i, metric in enumerate(metrics):
            if metric.on == "hidden":
                yield ("metrics", i), f"{metric.name} needs hidden ratings, which only a sweep has."
        if self.strata and metrics and all(metric.on == "train" for metric in metrics):
            yield ("strata",), "strata divide the test ratings. Add a metric on those, such as mae."
