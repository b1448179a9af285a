"""A result folder's figures, declared tables and page. Only figures that have changed are drawn."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from recoexp.execution.local import run_in_workers
from recoexp.execution.tasks import Fit, Record, Success, Task
from recoexp.reporting.canvas import PlannedFigure, Rendered, render, why_letters_are_missing
from recoexp.reporting.frames import Tables
from recoexp.reporting.page import page
from recoexp.reporting.report import Conclusions, Report
from recoexp.runner.cache import Cache, Files

log = logging.getLogger(__name__)

# A worker takes as long to start as several figures' files take to draw.
_FILES_PER_WORKER = 8
_MOST_WORKERS = 4


@dataclass(frozen=True)
class Drawing:
    report: Report
    tables: Tables
    checksums: dict[str, str]  # of the tables' files
    shortfall: str | None  # why the results are partial, if they are; each figure is then stamped
    cache: Cache
    cores: int

    def files(self, conclusions: Conclusions) -> Files:
        """By their names in the result folder."""
        planned = self.report.planned_figures(self.tables)
        figures = self._figure_files(planned)
        files = {}
        for figure in planned:
            for extension in self.report.display.figures.formats:
                name = f"{figure.name}.{extension}"
                files[f"figures/{name}"] = figures[name]
        score_tables = self.report.declared_tables(self.tables)
        for table in score_tables:
            files |= {f"tables/{name}": content for name, content in table.files().items()}
        for declared in self._without_a_figure(planned):
            log.warning("The figure %s has no result to show, so it is left out.", declared)
        images = [(figure, figures[f"{figure.name}.png"]) for figure in planned]
        html = page(self.report, self.tables, conclusions, self.shortfall, images, score_tables)
        return files | {"report.html": html}

    def _without_a_figure(self, planned: list[PlannedFigure]) -> list[str]:
        present = {figure.settings for figure in planned}
        extra = self.report.display.figures.extra
        return [declared.name for declared in extra if declared.model_dump_json() not in present]

    def _figure_files(self, planned: list[PlannedFigure]) -> Files:
        """Each figure in the config's formats, and as a PNG for the page."""
        general = self.report.display.figures.model_dump(exclude={"extra"})
        shared = self.cache.key(self.report.study_facts, self.checksums, self.shortfall, general)
        files: Files = {}
        to_draw = {}
        for figure in planned:
            key = self.cache.key(shared, figure.name, figure.settings)
            found = self.cache.get(key)
            if found:
                files |= found
            elif self.shortfall:
                to_draw[key] = figure.stamped()
            else:
                to_draw[key] = figure

        # Each save refines the layout a little, so the formats must always come in one order.
        formats = list(dict.fromkeys(["png", *general["formats"]]))
        missing_letters: set[str] = set()
        for key, rendered in _render_all(_FigureWork(to_draw, formats), self.cores).items():
            files |= rendered.files
            missing_letters |= rendered.missing_letters
            if not rendered.missing_letters:  # the user may yet install a font
                self.cache.put(key, rendered.files)
        if missing_letters:
            log.warning("%s", why_letters_are_missing(missing_letters))
        return files


@dataclass(frozen=True)
class _FigureWork:
    """Workers draw a figure as they compute a fit."""

    figures: dict[str, PlannedFigure]  # by their keys
    formats: list[str]

    def import_methods(self) -> None:
        pass

    def start(self, where: dict[str, Any]) -> Callable[[Fit], dict[str, Any]]:
        return lambda fit: render(self.figures[fit.key], self.formats)._asdict()


def _render_all(work: _FigureWork, cores: int) -> dict[str, Rendered]:
    done = {}

    def keep(record: Record) -> None:
        if isinstance(record, Success):
            done[record.key] = Rendered(**record.result)

    jobs = min(cores, _MOST_WORKERS, len(work.figures) * len(work.formats) // _FILES_PER_WORKER)
    if jobs > 1:
        tasks = [Task((Fit(key, {"figure": f.name}),), cost=1) for key, f in work.figures.items()]
        run_in_workers(work, tasks, keep, jobs=jobs)
    for key, figure in work.figures.items():
        if key not in done:  # one that failed in a worker raises its error here
            done[key] = render(figure, work.formats)
    return done
