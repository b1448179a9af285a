"""The base of every study's report, which turns its fits into tables, figures and findings."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.frames import Tables

# Fits as they are stored. Each row has a fit's coordinates, and its record or its error.
StoredFits = list[dict[str, Any]]


@dataclass(frozen=True)
class DisplayTable:
    """A table for people to read."""

    title: str
    table: pd.DataFrame
    note: str = ""


@dataclass(frozen=True)
class Conclusions:
    """What a report tells its reader, in the terminal, on the page and in a notebook."""

    findings: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    headlines: list[DisplayTable] = field(default_factory=list)
    fidelity: DisplayTable | None = None
    more: list[DisplayTable] = field(default_factory=list)  # shown only on the page
    limits: list[str] = field(default_factory=list)  # of the study's design; only on the page


class Report(ABC):
    """A report is made from the manifest and the stored fits alone, and never reads the data.

    Any table may be absent: results can be partial, and a copied folder can lack the large ones.
    """

    TITLE: ClassVar[str]
    TABLES: ClassVar[tuple[str, ...]]  # the names of all tables that it may write

    def __init__(self, manifest: dict[str, Any]) -> None:
        self.manifest = manifest
        self.config = manifest["config"]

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

    @abstractmethod
    def conclusions(self, tables: Tables) -> Conclusions:
        """The findings and cautions that these tables support."""

    def failures(self, failed: StoredFits) -> Tables:
        """failures.csv, if any fit failed."""
        if not failed:
            return {}
        table = pd.DataFrame(failed)
        return {"failures": table[[*table.columns.drop("error"), "error"]]}
