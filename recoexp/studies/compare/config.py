"""The keys of `study: compare`."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator

from recoexp.config import distinct
from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.studies.method_study import MethodStudyConfig, Metrics

_METRICS_FOR_INTERACTIONS = ["ndcg@10", "recall@10"]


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

    def suited_to(self, datasets: Iterable[Dataset]) -> Self:
        """The config with the defaults that depend on the data: the metrics, and the holdout."""
        config = self
        has_interactions = any(dataset.ratings.are_interactions for dataset in datasets)
        if has_interactions and "metrics" not in self.model_fields_set:
            config = config.model_copy(update={"metrics": _METRICS_FOR_INTERACTIONS})
        if config.evaluation.ranks:
            config = config.model_copy(update={"holdout": self.holdout.for_ranking()})
        return config

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        metrics = self.evaluation.metrics
        for i, metric in enumerate(metrics):
            if metric.on == "hidden":
                yield ("metrics", i), f"{metric.name} needs hidden ratings, which only a sweep has."
        if self.strata and metrics and all(metric.on == "train" for metric in metrics):
            yield ("strata",), "strata divide the test ratings. Add a metric on those, such as mae."
