"""A study's results, as Python programs and notebooks see them."""

from pathlib import Path
from typing import Any

import pandas as pd

from recoexp.reporting.page import notebook_view
from recoexp.runner.publishing import StudyResults


class Results:
    """What `run` and `load` return. Printed, or shown in a notebook, it gives its findings.

    Attributes:
        tables: Each CSV of a result folder as a DataFrame, by its name without ".csv".
        findings: What the study found, in sentences.
        cautions: What limits those findings, such as failed fits or a poor fidelity of aEst.
        notes: How the data sets were read, and which rows were dropped. `load` has none.
        manifest: The config with its defaults, the data's checksums and the versions.
        folder: The result folder, or None if nothing was written.
    """

    def __init__(self, results: StudyResults, folder: Path | None, notes: list[str]) -> None:
        self.tables: dict[str, pd.DataFrame] = results.tables
        self.findings: list[str] = list(results.conclusions.findings)
        self.cautions: list[str] = list(results.conclusions.cautions)
        if results.shortfall:
            self.cautions.insert(0, results.shortfall)
        self.notes: list[str] = notes
        self.manifest: dict[str, Any] = results.manifest
        self.folder: Path | None = folder
        self._results = results

    def __repr__(self) -> str:
        lines = [f"Results with the tables {', '.join(self.tables)}."]
        lines += [f"- {finding}" for finding in self.findings]
        lines += [f"! {caution}" for caution in self.cautions]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        results = self._results
        return notebook_view(results.conclusions, results.shortfall, self.notes)
