"""What every kind of study has: a config, data sets and tasks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, TypeVar

from pydantic import Field

from recoexp.config import Items, Model
from recoexp.config.models import Key, Problem
from recoexp.data.dataset import Dataset
from recoexp.execution.tasks import Fit, Task, Work
from recoexp.fingerprint import code_digest, library_versions
from recoexp.loading.spec import DatasetSpec
from recoexp.methods.sources import MethodSource
from recoexp.reporting.display import DeclaredTable, Display, Figures
from recoexp.seeds import digest

MOST_FITS = 1_000_000

Where = dict[str, Any]  # a fit's coordinates, as the plan stores them
Compute = Callable[[Fit], dict[str, Any]]  # computes a fit, and returns what is stored for it


class StudyConfig(Model):
    """The keys that every kind of study has."""

    study: str = "sweep"
    seed: Annotated[int, Field(ge=0)] = 1
    datasets: Items[DatasetSpec]
    figures: Figures = Figures()
    tables: list[DeclaredTable] = []  # noqa: RUF012
    fit_timeout: Annotated[float, Field(gt=0)] | None = None

    def problems(self) -> Iterator[Problem]:
        """Conflicts between keys, which can be found without reading the data."""
        yield from repeated("datasets", "name", [spec.name for spec in self.datasets])

    def method_sources(self) -> list[MethodSource]:
        """Every method that the study fits, for whatever purpose."""
        return []

    def source_of_fit(self, where: Where) -> MethodSource | None:
        """The method that is fitted at these coordinates."""
        return None

    def preparing_source(self) -> MethodSource | None:
        """The method that `Study.prepare` fits, on which all other fits then depend."""
        return None

    def resolved(self) -> dict[str, Any]:
        """A config for the same study, with the defaults written out."""
        specs = [spec.model_dump(mode="json", exclude_defaults=True) for spec in self.datasets]
        display = Display(figures=self.figures, tables=self.tables)
        return self.model_dump(mode="json") | {"datasets": specs} | display.resolved()


class ExpectedSeconds(NamedTuple):
    """Of CPU time."""

    of_tasks: list[float]
    unknown: list[str]  # the methods that are not counted
    to_prepare: float = 0.0


C = TypeVar("C", bound=StudyConfig)


class Study(ABC, Generic[C]):
    """A config with its data sets. It plans the fits, and prepares the work that computes them."""

    Config: ClassVar[type[StudyConfig]]

    def __init__(self, config: C, datasets: dict[str, Dataset]) -> None:
        self.config = config
        self.datasets = datasets

    @abstractmethod
    def problems(self) -> Iterator[Problem]:
        """What the config asks for that these data sets cannot give."""

    @abstractmethod
    def tasks(self) -> list[Task]:
        """All tasks, in the order of the tables' rows. Each fit's coordinates include `dataset`."""

    @abstractmethod
    def prepare(self, store: Path, tasks: list[Task], threads: int) -> Work:
        """Compute what these tasks share, and return the work that is sent to each worker.

        The work holds all that the fits need, so that workers read no file. A study with nothing
        to prepare can be its own work. Preparing may use this many `threads`.
        """

    def notes(self, dataset: Dataset) -> list[str]:
        """The account of a data set: how it was read, and what the study makes of it."""
        return list(dataset.notes)

    def facts_for_the_report(self) -> dict[str, Any]:
        """Further keys of the manifest, which the report needs and the config does not give."""
        return {}

    def warnings_on_time(self, tasks: list[Task]) -> Iterator[str]:
        """What in the data makes these tasks far slower than the data's size suggests."""
        yield from ()

    def expected_seconds(self, tasks: list[Task]) -> ExpectedSeconds | None:
        """Roughly how long these tasks will take, if this kind of study can tell."""
        return None

    def cell_label(self, where: Where) -> str:
        """The name under which `--dry-run` counts the fit at these coordinates."""
        return "all"

    def fit_maker(self, dataset: Dataset, *settings: object) -> Callable[[Where], Fit]:
        """A function that makes the fit at given coordinates.

        The fit's key covers the data, the seed, the code, `settings` and the coordinates.
        """
        code = code_digest(), library_versions()
        shared = digest(self.config.study, self.config.seed, dataset.checksum, code, settings)

        def fit_at(where: Where) -> Fit:
            # The checksum stands for the data set, so that renaming it refits nothing.
            unnamed = {name: value for name, value in where.items() if name != "dataset"}
            return Fit(digest(shared, unnamed), where)

        return fit_at

    def config_key(self, dataset: Dataset) -> Key:
        """Where the config names this data set."""
        return "datasets", [spec.name for spec in self.config.datasets].index(dataset.name)


def repeated(key: str, what: str, names: Iterable[str]) -> Iterator[Problem]:
    """A problem for each entry under `key` whose name an earlier entry has."""
    seen = set()
    for i, name in enumerate(names):
        if name in seen:
            yield (key, i), f'the {what} "{name}" is already used. Give this entry its own {what}.'
        seen.add(name)


def too_many(key: str, fits: int) -> Iterator[Problem]:
    """A problem at `key` if a study may not have this many fits."""
    if fits > MOST_FITS:
        yield (key,), f"this makes {fits:,} fits, over the limit of {MOST_FITS:,} for a study."
