"""What a kind of study makes of its results."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from recoexp.reporting.canvas import Picture
from recoexp.reporting.frames import Tables

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class DisplayTable:
    """A table for people to read."""

    title: str
    table: pd.DataFrame
    note: str = ""


@dataclass(frozen=True)
class Conclusions:
    """The terminal shows all of this but `more`, which only the page has."""

    findings: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    headlines: list[DisplayTable] = field(default_factory=list)
    fidelity: DisplayTable | None = None
    more: list[DisplayTable] = field(default_factory=list)


class Report(ABC):
    """It sees the manifest and the records, and never the data.

    Any table may be absent: results can be partial, and a copied folder can lack the large ones.
    """

    TITLE: ClassVar[str]
    TABLES: ClassVar[tuple[str, ...]]  # all that it may write, without ".csv"

    def __init__(self, manifest: dict[str, Any]) -> None:
        self.manifest = manifest
        self.config = manifest["config"]

    @abstractmethod
    def tabulate(self, done: Rows) -> Tables:
        """From each finished fit's coordinates and result; there is at least one."""

    def derive(self, tables: Tables) -> Tables:
        """The tables that follow from these."""
        return {}

    @abstractmethod
    def pictures(self, tables: Tables) -> list[Picture]: ...

    @abstractmethod
    def conclusions(self, tables: Tables) -> Conclusions: ...

    def failures(self, failed: Rows) -> Tables:
        if not failed:
            return {}
        table = pd.DataFrame(failed)
        return {"failures": table[[*table.columns.drop("error"), "error"]]}
