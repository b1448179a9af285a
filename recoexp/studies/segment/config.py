"""The config of `study: segment`."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from recoexp.config import Items, distinct
from recoexp.config.models import Problem
from recoexp.methods.sources import MethodSource
from recoexp.studies.base import StudyConfig, Where, repeated
from recoexp.studies.segment.representation import Representation

MOST_SEGMENTS = 100

# What the segments' members are.
MemberKind = Literal["users", "items"]
SegmentCount = Annotated[int, Field(ge=2, le=MOST_SEGMENTS)]


class SegmentConfig(StudyConfig):
    of: MemberKind = "users"
    k: Annotated[Items[SegmentCount], AfterValidator(distinct)] = [2, 3, 4]  # noqa: RUF012
    representations: Items[Representation] = [Representation.model_validate("zeros")]  # noqa: RUF012

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        labels = [representation.label for representation in self.representations]
        yield from repeated("representations", "label", labels)

    def method_sources(self) -> list[MethodSource]:
        return [entry.method.source for entry in self.representations if entry.method]

    def source_of_fit(self, where: Where) -> MethodSource | None:
        by_label = {entry.label: entry for entry in self.representations}
        entry = by_label[where["representation"]]
        return entry.completed or entry.factors

    def resolved(self) -> dict[str, Any]:
        entries = [representation.resolved() for representation in self.representations]
        return super().resolved() | {"representations": entries}
