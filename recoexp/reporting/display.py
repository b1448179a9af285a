"""The keys `figures` and `tables`, which say how results are shown and change no fit."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, PlainValidator

from recoexp import wording
from recoexp.config import Items, Model, Text, distinct
from recoexp.evaluation.cells import AXES, multiple_in
from recoexp.evaluation.metrics import Metric

ALL = "all"  # the `dataset` of a figure with a panel for each
SECONDS = "seconds"  # the `metric` that stands for run time

_INCHES = {"in": 1.0, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / 72.27}  # TeX's point
_NARROWEST, _WIDEST = 2.75, 20  # inches


def inches(width: str) -> float:
    return float(width[:-2]) * _INCHES[width[-2:]]


def _check_width(value: Any) -> str:
    """A number is in inches."""
    match = re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?(in|cm|mm|pt)?", str(value))
    if not match:
        raise ValueError("give a width such as 6.5in, 8.4cm, 84mm or 241pt.")
    width = match[1] + (match[2] or "in")
    if not _NARROWEST <= inches(width) <= _WIDEST:
        raise ValueError(f"give from {_NARROWEST}in to {_WIDEST}in, in which 7 pt text has room.")
    return width


def _check_file_stem(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", name):
        raise ValueError("this names a file, so give up to 40 letters (a to z), digits, _ and -.")
    return name


def _check_size(value: Any) -> int | float | str:
    if type(value) in (int, float) or multiple_in(value):
        return value
    raise ValueError("give one of the grid's values, as a number or a multiple such as 0.5x.")


Measure = Literal["ratings_each", "ratings_per_user", "ratings_per_item"]
Width = Annotated[str, PlainValidator(_check_width)]
Labels = Annotated[Items[str], AfterValidator(distinct)]
Size = Annotated[int | float | str, PlainValidator(_check_size)]


class At(Model):
    n: Size | None = None
    m: Size | None = None
    density: Size | None = None


class Slice(Model):
    """What a declared figure or table shows. What is left out follows the report's own choice."""

    name: Annotated[str, AfterValidator(_check_file_stem)]
    dataset: str | None = None
    at: At = At()
    methods: Labels | None = None
    width: Width | None = None

    @property
    def shows_time(self) -> bool:
        return False

    @property
    def along(self) -> str | None:
        """The one of n, m and density that varies in it, if any does."""
        return None


class DeclaredFigure(Slice):
    x: Literal["n", "m", "density"] | Measure | None = None
    metric: str | None = None
    relative_to: str | None = None

    @property
    def shows_time(self) -> bool:
        return self.metric == SECONDS

    @property
    def along(self) -> str | None:
        return self.x if self.x in AXES else None


class DeclaredTable(Slice):
    columns: Literal["n", "m", "density", "metric", "dataset"] = "metric"
    metric: Labels | None = None  # several only for `columns: metric` or `dataset`

    @property
    def shows_time(self) -> bool:
        return SECONDS in (self.metric or ())

    @property
    def along(self) -> str | None:
        return self.columns if self.columns in AXES else None


@dataclass(frozen=True)
class Names:
    """What is shown for a method, a data set, a representation or a metric."""

    given: dict[str, str] = field(default_factory=dict)  # by `figures.names`

    def __call__(self, label: str) -> str:
        return self.given.get(label, label)

    def metric(self, metric: Metric) -> str:
        return self.given.get(metric.name, metric.title)

    def listed(self, labels: Iterable[str], last: str = "and") -> str:
        return wording.listed(map(self, labels), last)


class Figures(Model):
    formats: Annotated[Items[Literal["png", "pdf"]], AfterValidator(distinct)] = ["png"]  # noqa: RUF012
    width: Width = "6.5in"
    titles: bool = True
    names: dict[str, Text] = {}  # noqa: RUF012
    extra: list[DeclaredFigure] = []  # noqa: RUF012


class Display(Model):
    """The two keys of any study's config. Its other keys are ignored."""

    model_config = ConfigDict(extra="allow")

    figures: Figures = Figures()
    tables: list[DeclaredTable] = []  # noqa: RUF012

    def resolved(self) -> dict[str, Any]:
        """As a manifest's config has them."""
        return self.model_dump(mode="json", include={"figures", "tables"}, exclude_none=True)
