"""A study's results, as Python programs and notebooks see them."""

import logging
from collections.abc import MutableMapping
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from matplotlib.figure import Figure

from recoexp.api.guest import as_guest
from recoexp.api.tables import TablesOnDemand
from recoexp.config import Document
from recoexp.errors import ConfigError, ResultsError
from recoexp.reporting import slices
from recoexp.reporting.canvas import drawn, why_letters_are_missing
from recoexp.reporting.display import DeclaredFigure, DeclaredTable, Slice
from recoexp.reporting.page import notebook_view
from recoexp.reporting.results import StudyResults
from recoexp.reporting.score_results import ScoreResults
from recoexp.reporting.score_tables import score_tables

log = logging.getLogger(__name__)

S = TypeVar("S", bound=Slice)


class Results:
    """What `run` and `load` return. Printed, or shown in a notebook, it gives its findings.

    The attributes are copies. Editing them changes nothing that it prints, draws or sets.

    Attributes:
        tables: Each CSV of a result folder as a DataFrame, by its name without ".csv". One
            that `save` names is read from the folder when it is first used.
        findings: What the study found, in sentences.
        cautions: What limits those findings, such as failed fits or a poor fidelity of aEst.
        notes: How the data sets were read, and which rows were dropped. `load` has none.
        manifest: The config with its defaults, the data's checksums and the versions.
        folder: The result folder, or None if nothing was written.
    """

    def __init__(self, results: StudyResults, folder: Path | None, notes: list[str]) -> None:
        self.tables: MutableMapping[str, pd.DataFrame] = TablesOnDemand.of(results, folder)
        self.findings: list[str] = results.conclusions.sentences
        self.cautions: list[str] = _cautions(results)
        self.notes: list[str] = list(notes)
        self.manifest: dict[str, Any] = deepcopy(results.manifest.stored())
        self.folder: Path | None = folder
        self._results = results
        self._notes = notes
        self._table_names = list(self.tables)

    def plot(self, **keys: Any) -> Figure:
        """Draw a figure, as an entry of the config's `figures.extra` does.

        Args:
            **keys: Those of that entry: `x`, `at`, `metric`, `methods`, `relative_to`, `width`, and
                `dataset`, which is by default the first, and can be "all". A comparison takes no
                `x` or `at`.

        Returns:
            A matplotlib Figure at its printed size. `savefig` writes it, and a notebook shows it.

        Raises:
            ConfigError: A key is wrong, or names what the study does not have.
            ResultsError: There is no result to show.
        """
        results, declared = self._declared(DeclaredFigure, keys)
        datasets = next(iter(slices.files_of(results.manifest, declared).values()))
        planned = results.declared_figure(declared, datasets)
        if planned is None:
            raise ResultsError(
                "These methods have no such score there. relative_to needs a second method."
            )
        if self._results.shortfall:
            planned = planned.stamped()
        with as_guest():
            figure, missing_letters = drawn(planned)
        if missing_letters:
            log.warning("%s", why_letters_are_missing(missing_letters))
        return figure

    def latex(self, **keys: Any) -> str:
        """Set a table, as an entry of the config's `tables` does.

        Args:
            **keys: Those of that entry: `columns`, `at`, `metric`, `methods`, `width`, and
                `dataset`, which is by default the first.

        Returns:
            The text of its .tex file, which needs the package booktabs.

        Raises:
            ConfigError: A key is wrong, or names what the study does not have.
        """
        return score_tables(*self._declared(DeclaredTable, keys))[0].latex()

    def _declared(self, model: type[S], keys: dict[str, Any]) -> tuple[ScoreResults, S]:
        """The keys, checked as those of a config's entry are."""
        if not isinstance(self._results, ScoreResults):
            raise ConfigError("This shows methods' scores, so it needs a sweep or study: compare.")
        document = Document({"name": "unnamed"} | keys)
        declared = document.parse(model)
        document.raise_problems()
        for problem in self._results.slice_problems(declared, ()):
            document.complain(*problem)
        document.raise_problems()
        return self._results, declared

    def __repr__(self) -> str:
        results = self._results
        lines = [f"Results with the tables {', '.join(self._table_names)}."]
        lines += [f"- {finding}" for finding in results.conclusions.sentences]
        lines += results.conclusions.distinct_captions
        lines += [f"! {caution}" for caution in _cautions(results)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return notebook_view(self._results, self._notes)


def _cautions(results: StudyResults) -> list[str]:
    cautions = list(results.conclusions.cautions)
    if results.shortfall:
        cautions.insert(0, results.shortfall)
    return cautions
