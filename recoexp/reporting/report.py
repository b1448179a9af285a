"""The base of every study's report, which turns its fits into tables, figures and findings."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import pandas as pd

from recoexp import wording
from recoexp.config.document import key_text
from recoexp.config.models import Key, Problem
from recoexp.errors import suggest
from recoexp.files import file_name
from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.display import Display, inches
from recoexp.reporting.frames import Tables
from recoexp.reporting.look import Look
from recoexp.reporting.typeset import ScoreTable

_OWN_BEGINNINGS = ("an ", "every ", "factor methods ", "no ", "returns ", "the ", "use ")

# Fits as they are stored. Each row has a fit's coordinates, and its record or its error.
StoredFits = list[dict[str, Any]]


@dataclass(frozen=True)
class DisplayTable:
    """A table for people to read."""

    title: str
    table: pd.DataFrame
    note: str = ""
    has_intervals: bool = False  # whether its numbers are means ± half their intervals


@dataclass(frozen=True)
class Finding:
    dataset: str
    claim: str  # short, with no full stop, and with a capital only if it begins with a name
    evidence: str = ""  # its numbers, in sentences

    @property
    def headline(self) -> str:
        return f"{self.claim}."

    @property
    def title(self) -> str:
        """The headline as the start of a sentence. A name at its start stays as it is."""
        if self.claim.startswith(_OWN_BEGINNINGS):
            return self.headline[0].upper() + self.headline[1:]
        return self.headline

    @property
    def detail(self) -> str:
        return wording.intervals_named_once(self.evidence)

    @property
    def sentence(self) -> str:
        """In a form that can stand alone."""
        return f"On {self.dataset}, {self.headline} {self.detail}".rstrip()


@dataclass(frozen=True)
class Conclusions:
    """What a report tells its reader, in the terminal, on the page and in a notebook."""

    findings: list[Finding] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    headlines: list[DisplayTable] = field(default_factory=list)  # one for each data set
    overall: DisplayTable | None = None  # for the terminal, in place of several `headlines`
    fidelity: DisplayTable | None = None
    more: list[DisplayTable] = field(default_factory=list)  # shown only on the page
    limits: list[str] = field(default_factory=list)  # of the study's design; only on the page

    @property
    def sentences(self) -> list[str]:
        return [finding.sentence for finding in self.findings]

    @property
    def by_dataset(self) -> dict[str, list[Finding]]:
        groups: dict[str, list[Finding]] = {}
        for finding in self.findings:
            groups.setdefault(finding.dataset, []).append(finding)
        return groups


class Report(ABC):
    """A report is made from the manifest and the stored fits alone, and never reads the data.

    Any table may be absent: results can be partial, and a copied folder can lack the large ones.
    """

    TITLE: ClassVar[str]
    TABLES: ClassVar[tuple[str, ...]]  # the names of all tables that it may write
    FIGURES: ClassVar[tuple[str, ...]]  # the kinds of figure that it may draw for each data set

    def __init__(self, manifest: dict[str, Any]) -> None:
        self.manifest = manifest
        self.config = manifest["config"]
        self.display = Display.model_validate(self.config)

    @cached_property
    def look(self) -> Look:
        figures = self.display.figures
        return Look(inches(figures.width), figures.titles, figures.names)

    @property
    def study_facts(self) -> dict[str, Any]:
        """The manifest without what only says how results are shown, or which files they are in."""
        config = {key: self.config[key] for key in self.config if key not in Display.model_fields}
        facts = {key: self.manifest[key] for key in self.manifest if key not in ("plan", "files")}
        return facts | {"config": config}

    @property
    def feedback(self) -> dict[str, str]:
        """For each data set, "ratings" or "interactions". Format 1 had only the first."""
        data = self.manifest["data"]
        return {name: facts.get("feedback", "ratings") for name, facts in data.items()}

    @abstractmethod
    def tabulate(self, done: StoredFits) -> Tables:
        """The tables that need the records of the finished fits. There is at least one fit."""

    def derive(self, tables: Tables) -> Tables:
        """The tables that can be computed from other tables, without the records."""
        return {}

    @abstractmethod
    def planned_figures(self, tables: Tables) -> list[PlannedFigure]:
        """The figures that these tables allow, in the order of the page."""

    def declared_tables(self, tables: Tables) -> list[ScoreTable]:
        """Those that the key `tables` asks for."""
        return []

    def own_figures(self, dataset: str) -> list[str]:
        """The names, without an extension, of the figures that it may draw without being asked."""
        return [f"{kind}_{file_name(dataset)}" for kind in self.FIGURES]

    def declared_files(self) -> dict[Key, list[str]]:
        """For each entry of `figures.extra` and `tables`, its files' names in the result folder."""
        return {}

    def figure_files(self, names: list[str]) -> list[str]:
        formats = self.display.figures.formats
        return [f"figures/{name}.{extension}" for name in names for extension in formats]

    @abstractmethod
    def conclusions(self, tables: Tables) -> Conclusions:
        """The findings and cautions that these tables support."""

    @abstractmethod
    def method_paragraph(self) -> str:
        """What this run did, in a form that is fit for a paper."""

    def failures(self, failed: StoredFits) -> Tables:
        """failures.csv, if any fit failed."""
        if not failed:
            return {}
        table = pd.DataFrame(failed)
        return {"failures": table[[*table.columns.drop("error"), "error"]]}

    def display_problems(self) -> Iterator[Problem]:
        """What the keys `figures` and `tables` ask for that this study does not have."""
        known = self.nameable()
        for key in self.display.figures.names:
            if key not in known:
                text = f"the study has nothing called {wording.quoted(key)}. {suggest(key, known)}"
                yield ("figures", "names", key), text
        yield from self.declared_problems()
        yield from self.name_clashes()

    def name_clashes(self) -> Iterator[Problem]:
        """The entries that would overwrite another's file, at least on a disk that ignores case."""
        files: dict[Key, list[str]] = {}
        for i, dataset in enumerate(self.manifest["data"]):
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
        return [*self.manifest["data"], *self.config.get("metrics", ())]

    def declared_problems(self) -> Iterator[Problem]:
        text = "this shows methods' scores, so it needs a sweep or study: compare."
        if self.display.figures.extra:
            yield ("figures", "extra"), text
        if self.display.tables:
            yield ("tables",), text
