"""A study's results: its manifest and its tables, and all that can be made from those alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import pandas as pd

from recoexp import wording
from recoexp.arrays import Mask
from recoexp.config.document import key_text
from recoexp.config.models import Key, Problem
from recoexp.errors import suggest
from recoexp.files import file_name
from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.conclusions import Conclusions
from recoexp.reporting.display import Names, inches
from recoexp.reporting.frames import as_stored
from recoexp.reporting.look import Look
from recoexp.reporting.manifest import Manifest, StoredConfig
from recoexp.reporting.typeset import ScoreTable
from recoexp.statistics import completeness
from recoexp.statistics.rows import Tables, rows_where

# Fits as they are stored. Each row has a fit's coordinates, and its record or its error.
StoredFits = list[dict[str, Any]]
# For each table that `save` names, a function that makes its CSV from the records, piece by piece.
SavedTables = dict[str, Callable[[], Iterator[bytes]]]


@dataclass(frozen=True, eq=False)
class StudyResults(ABC):
    """Each kind of study has a subclass. None of them reads the data, or a file.

    Any table may be absent: results can be partial, and a copied folder can lack the large ones.
    """

    manifest: Manifest
    tables: Tables = field(default_factory=dict)
    why_stale: str | None = None  # if these are not both the folder's results and its latest run's
    saved: SavedTables = field(default_factory=dict)  # only if these results come from records

    TITLE: ClassVar[str]
    FIGURES: ClassVar[tuple[str, ...]]  # the kinds of figure that it may draw for each data set
    SAVED: ClassVar[tuple[str, ...]] = ()  # tables that are never in `tables`, as they can be huge

    @property
    def config(self) -> StoredConfig:
        return self.manifest.config

    @abstractmethod
    def table_columns(self) -> dict[str, Sequence[str]]:
        """Each table that it may have, with the columns of it that are read again."""

    def labels_in(self, table: str) -> dict[str, list[str]]:
        """The only texts that some of the table's columns can hold."""
        return {"dataset": list(self.manifest.data), "metric": self.config.metrics}

    def with_fits(self, done: StoredFits, failed: StoredFits) -> Self:
        """With all the tables that these fits give."""
        tables = self.tabulate(done) if done else {}
        if failed:
            tables["failures"] = self.failures(failed)
        return self.with_tables(tables).with_derived()

    def with_derived(self) -> Self:
        """With the tables that follow from these, where they are absent."""
        return self.with_tables(self.derive())

    def with_tables(self, tables: Tables) -> Self:
        """With those of these tables that it lacks. One that has no columns is left out."""
        added = {}
        for name, table in tables.items():
            if name not in self.tables and len(table.columns):
                added[name] = as_stored(table)
        return replace(self, tables=self.tables | added)

    @abstractmethod
    def tabulate(self, done: StoredFits) -> Tables:
        """The tables that need the records of the finished fits. There is at least one fit."""

    def derive(self) -> Tables:
        """The tables that can be computed from other tables, without the records."""
        return {}

    def failures(self, failed: StoredFits) -> pd.DataFrame:
        table = pd.DataFrame(failed)
        return table[[*table.columns.drop("error"), "error"]]

    def rows(self, table: str, **values: object) -> pd.DataFrame:
        """A table's rows that have these values in these columns. An absent table has none."""
        if table not in self.tables:
            return as_stored(pd.DataFrame(columns=list(self.table_columns()[table])))
        return rows_where(self.tables[table], **values)

    def counted(self, fits: pd.DataFrame, mean_by: list[str]) -> Mask:
        """For the finished fits of one data set, whether each enters a mean."""
        planned = self.manifest.repeats[fits["dataset"].iloc[0]]
        was_stopped = self.manifest.fits.was_stopped
        return completeness.counted(fits, mean_by, planned, was_stopped=was_stopped)

    @property
    def shortfall(self) -> str | None:
        """Why the results are stale or partial, if they are."""
        return self.why_stale or self.why_partial

    @property
    def why_partial(self) -> str | None:
        """With what would complete them."""
        if not self.manifest.partial:
            return None
        counts = self.manifest.fits
        causes, advice = [], []
        if counts.missing:
            causes.append(f"{counts.missing:,} are missing")
            advice.append("`recoexp run` computes the missing ones.")
        if counts.failed:
            causes.append(f"{counts.failed:,} failed")
            advice.append(
                "A fit that failed will fail again until its cause in failures.csv is mended."
            )
        causes_text = " and ".join(causes)
        return f"Partial results: of {counts.total:,} fits, {causes_text}. {' '.join(advice)}"

    @cached_property
    def conclusions(self) -> Conclusions:
        return replace(self.conclude(), name=self.look.name)

    @abstractmethod
    def conclude(self) -> Conclusions:
        """The findings and cautions that the tables support."""

    @abstractmethod
    def method_sentences(self) -> list[str]:
        """What this run did with its data, in a form that is fit for a paper."""

    @cached_property
    def look(self) -> Look:
        figures = self.config.figures
        return Look(inches(figures.width), figures.titles, Names(figures.names))

    @abstractmethod
    def planned_figures(self) -> list[PlannedFigure]:
        """The figures that the tables allow, in the order of the page."""

    def declared_tables(self) -> list[ScoreTable]:
        """Those that the key `tables` asks for."""
        return []

    def own_figures(self, dataset: str) -> list[str]:
        """The names, without an extension, of the figures that it may draw without being asked."""
        return [f"{kind}_{file_name(dataset)}" for kind in self.FIGURES]

    def declared_files(self) -> dict[Key, list[str]]:
        """For each entry of `figures.extra` and `tables`, its files' names in the result folder."""
        return {}

    def figure_files(self, names: list[str]) -> list[str]:
        formats = self.config.figures.formats
        return [f"figures/{name}.{extension}" for name in names for extension in formats]

    def display_problems(self) -> Iterator[Problem]:
        """What the keys `figures` and `tables` ask for that this study does not have."""
        known = self.nameable()
        for key in self.config.figures.names:
            if key not in known:
                text = f"the study has nothing called {wording.quoted(key)}. {suggest(key, known)}"
                yield ("figures", "names", key), text
        yield from self.declared_problems()
        yield from self.name_clashes()

    def name_clashes(self) -> Iterator[Problem]:
        """The entries that would overwrite another's file, at least on a disk that ignores case."""
        files: dict[Key, list[str]] = {}
        for i, dataset in enumerate(self.manifest.data):
            files["datasets", i] = self.figure_files(self.own_figures(dataset))
        owners: dict[str, str] = {}
        for key, names in (files | self.declared_files()).items():
            for name in names:
                if name.lower() in owners:
                    owner = owners[name.lower()]
                    yield (*key, "name"), f"{name} is already used by {owner}. Give another name."
                    break
                if key in files:
                    owners[name.lower()] = "one of the report's own figures"
                else:
                    owners[name.lower()] = key_text(key)

    def nameable(self) -> list[str]:
        """What `figures.names` can give another name."""
        return [*self.manifest.data, *self.config.metrics]

    def declared_problems(self) -> Iterator[Problem]:
        text = "this shows methods' scores, so it needs a sweep or study: compare."
        if self.config.figures.extra:
            yield ("figures", "extra"), text
        if self.config.tables:
            yield ("tables",), text
