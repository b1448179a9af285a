"""A result folder's figures, declared tables and page. Only figures that have changed are drawn."""

import io
import logging
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from recoexp.execution.local import run_in_workers
from recoexp.execution.tasks import Fit, Record, Success, Task
from recoexp.files import STORE, checksum, replace
from recoexp.fingerprint import library_versions, package_digest
from recoexp.reporting.canvas import PlannedFigure, Rendered, render, why_letters_are_missing
from recoexp.reporting.page import page
from recoexp.reporting.results import StudyResults
from recoexp.seeds import digest

log = logging.getLogger(__name__)

Files = dict[str, bytes]  # by their names

# A worker takes as long to start as several figures take to draw.
_FIGURES_PER_WORKER = 4
_MOST_WORKERS = 4


def drawn_files(results: StudyResults, checksums: list[str], folder: Path, cores: int) -> Files:
    """By their names in the result folder. `checksums` are those of the results' CSV files."""
    planned = results.planned_figures()
    figures = _figure_files(results, planned, checksums, folder / STORE / "cache", cores)
    files = {}
    for name in results.figure_files([figure.name for figure in planned]):
        files[name] = figures[name.removeprefix("figures/")]
    score_tables = results.declared_tables()
    for table in score_tables:
        files |= {f"tables/{name}": content for name, content in table.files().items()}
    present = {figure.settings for figure in planned}
    for declared in results.config.figures.extra:
        if declared.model_dump_json() not in present:
            log.warning("The figure %s has no result to show, so it is left out.", declared.name)
    images = [(figure, figures[f"{figure.name}.png"]) for figure in planned]
    return files | {"report.html": page(results, images, score_tables)}


def _figure_files(
    results: StudyResults,
    planned: list[PlannedFigure],
    checksums: list[str],
    cache: Path,
    cores: int,
) -> Files:
    """Each figure in the config's formats, and as a PNG for the page."""
    unused: Any = {"plan": True, "files": True, "config": {"tables": True, "figures": {"extra"}}}
    facts = results.manifest.model_dump(exclude=unused)
    installation = package_digest(), library_versions(), version("matplotlib")
    shared = digest(installation, facts, sorted(checksums))
    keys = [digest(shared, figure.name, figure.settings) for figure in planned]

    files: Files = {}
    to_draw = {}
    for key, figure in zip(keys, planned, strict=True):
        found = _read_cached(cache / f"{key}.zip")
        files |= found
        if not found:
            to_draw[key] = figure.stamped() if results.manifest.partial else figure

    formats: list[str] = list(dict.fromkeys(["png", *results.config.figures.formats]))
    missing_letters: set[str] = set()
    for key, rendered in _render_all(_FigureWork(to_draw, formats), cores).items():
        files |= rendered.files
        missing_letters |= rendered.missing_letters
        if not rendered.missing_letters:  # the user may yet install a font
            _write_cached(cache / f"{key}.zip", rendered.files)
    if missing_letters:
        log.warning("%s", why_letters_are_missing(missing_letters))
    for path in cache.glob("*.zip"):
        if path.stem not in keys:
            with suppress(OSError):
                path.unlink()
    return files


def _write_cached(path: Path, files: Files) -> None:
    """A line with the checksum of the rest comes first, so that a damaged file counts as absent."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    replace(path, f"{checksum(buffer.getvalue())}\n".encode() + buffer.getvalue())


def _read_cached(path: Path) -> Files:
    try:
        stated, _, content = path.read_bytes().partition(b"\n")
    except OSError:
        return {}
    if stated != checksum(content).encode():
        return {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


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

    jobs = min(cores, _MOST_WORKERS, len(work.figures) // _FIGURES_PER_WORKER)
    if jobs > 1:
        tasks = [Task((Fit(key, {"figure": f.name}),), cost=1) for key, f in work.figures.items()]
        run_in_workers(work, tasks, keep, jobs=jobs)
    for key, figure in work.figures.items():
        if key not in done:  # one that failed in a worker raises its error here
            done[key] = render(figure, work.formats)
    return done
