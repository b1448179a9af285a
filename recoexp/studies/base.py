"""What every kind of study has: a config, data sets, tasks and a report."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import AfterValidator, Field

from recoexp.config import Items, Model, distinct
from recoexp.config.models import Key, Problem
from recoexp.data.dataset import Dataset
from recoexp.execution.tasks import Fit, Task, Work
from recoexp.fingerprint import code_digest, library_versions
from recoexp.loading.spec import DatasetSpec
from recoexp.seeds import digest

if TYPE_CHECKING:
    from recoexp.reporting.report import Report

MOST_FITS = 1_000_000

Where = dict[str, Any]
Compute = Callable[[Fit], dict[str, Any]]


class Figures(Model):
    formats: Annotated[Items[Literal["png", "pdf"]], AfterValidator(distinct)] = ["png"]  # noqa: RUF012


class StudyConfig(Model):
    study: str = "sweep"
    seed: Annotated[int, Field(ge=0)] = 1
    datasets: Items[DatasetSpec]
    figures: Figures = Figures()
    fit_timeout: Annotated[float, Field(gt=0)] | None = None

    def problems(self) -> Iterator[Problem]:
        """Those that lie between keys, and show without the data."""
        yield from repeated("datasets", "name", [spec.name for spec in self.datasets])

    def resolved(self) -> dict[str, Any]:
        """A config for the same study, with the defaults written out."""
        specs = [spec.model_dump(mode="json", exclude_defaults=True) for spec in self.datasets]
        return self.model_dump(mode="json") | {"datasets": specs}


C = TypeVar("C", bound=StudyConfig)


class Study(ABC, Generic[C]):
    """It is sent whole to each worker, after `prepare`, so that workers need no file."""

    Config: ClassVar[type[StudyConfig]]

    def __init__(self, config: C, datasets: dict[str, Dataset]) -> None:
        self.config, self.datasets = config, datasets

    @abstractmethod
    def problems(self) -> Iterator[Problem]:
        """What the config asks for that these data sets cannot give."""

    @abstractmethod
    def tasks(self) -> list[Task]:
        """In the order of the tables' rows. Coordinates include `dataset`."""

    def prepare(self, store: Path, tasks: list[Task]) -> Work:
        """Compute what these tasks share, and return what workers need for them."""
        return self

    def import_methods(self) -> None:
        """In a worker, before its first fit, so that no fit's time limit has to cover imports."""

    @abstractmethod
    def start(self, where: Where) -> Compute:
        """Build the split at these coordinates, and return what computes a fit on it."""

    @staticmethod
    @abstractmethod
    def report() -> "type[Report]":
        """Imported late, because workers draw nothing."""

    def keyed(self, dataset: Dataset, *settings: object) -> Callable[[Where], Fit]:
        """Makes fits whose keys cover the data, the seed, the code, `settings` and coordinates."""
        code = code_digest(), library_versions()
        shared = digest(self.config.study, self.config.seed, dataset.checksum, code, settings)

        def fit_at(where: Where) -> Fit:
            # The checksum stands for the data set, so that renaming it refits nothing.
            unnamed = {name: value for name, value in where.items() if name != "dataset"}
            return Fit(digest(shared, unnamed), where)

        return fit_at

    def at(self, dataset: Dataset) -> Key:
        """Where the config names this data set."""
        return "datasets", [spec.name for spec in self.config.datasets].index(dataset.name)


def repeated(key: str, what: str, names: Iterable[str]) -> Iterator[Problem]:
    seen = set()
    for i, name in enumerate(names):
        if name in seen:
            yield (key, i), f'the {what} "{name}" is already used. Give this entry its own {what}.'
        seen.add(name)


def too_many(key: str, fits: int) -> Iterator[Problem]:
    if fits > MOST_FITS:
        yield (key,), f"this makes {fits:,} fits, over the limit of {MOST_FITS:,} for a study."
