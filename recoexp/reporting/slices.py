"""Which cells and methods a declared figure or table stands for, and what is wrong with it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from recoexp import wording
from recoexp.config.models import Key, Problem
from recoexp.errors import suggest
from recoexp.evaluation.cells import FACTORS, resolved_size
from recoexp.files import file_name
from recoexp.reporting.display import SECONDS, DeclaredFigure, DeclaredTable, Slice

if TYPE_CHECKING:
    from recoexp.reporting.scores import ScoreReport

_AS_PRINTED = 0.005  # a density may be off by this share, as it is printed with three digits


def datasets_of(report: "ScoreReport", declared: Slice) -> list[str]:
    if declared.dataset is None:
        return list(report.manifest["data"])
    return [declared.dataset]


def datasets_with_a_table(report: "ScoreReport", declared: DeclaredTable) -> Sequence[str | None]:
    """None stands for all of them in one table."""
    if declared.columns == "dataset":
        return [None]
    return datasets_of(report, declared)


def methods_of(report: "ScoreReport", declared: Slice) -> list[str]:
    return declared.methods or report.methods


def file_stem(declared: DeclaredFigure | DeclaredTable, dataset: str | None) -> str:
    """Files that hold run times are told by their names, as `verify` must pass over them."""
    stem = declared.name
    if dataset is not None:
        stem += f"_{file_name(dataset)}"
    return f"timings_{stem}" if declared.shows_time else stem


def fixed_values(
    report: "ScoreReport", declared: Slice, dataset: str, along: str | None
) -> dict[str, float]:
    """The value of each factor but `along`: as `at` gives it, or else that of the grid's centre."""
    fixed = {}
    for factor, centre in report.centre(dataset).items():
        if factor != along:
            given = getattr(declared.at, factor)
            fixed[factor] = centre if given is None else _grid_value(report, dataset, factor, given)
    return fixed


def _grid_value(report: "ScoreReport", dataset: str, factor: str, given: object) -> float:
    """The grid's value that was meant, or NaN if there is none."""
    wanted = resolved_size(factor, given, report.manifest["data"][dataset][factor])
    nearest = min(report.grid_values(dataset)[factor], key=lambda value: abs(value - wanted))
    allowed = _AS_PRINTED * nearest if factor == "density" else 0
    return nearest if abs(nearest - wanted) <= allowed else np.nan


def figure_problems(report: "ScoreReport", figure: DeclaredFigure, key: Key) -> Iterator[Problem]:
    if report.HAS_GRID and figure.x is None:
        yield (*key, "x"), "say which factor is on the x axis: n, m or density."
        return
    if not report.HAS_GRID and figure.x:
        yield (*key, "x"), "a comparison has no grid. Remove this, for a leaderboard."
    if figure.relative_to is not None:
        yield from _unknown((*key, "relative_to"), figure.relative_to, report.methods, "method")
        if figure.metric == SECONDS:
            yield (*key, "relative_to"), "run times are on a scale of ratios already. Remove this."
    if figure.metric is not None:
        yield from _unknown((*key, "metric"), figure.metric, [*report.metrics, SECONDS], "metric")
    yield from _slice_problems(report, figure, figure.x, key)


def table_problems(report: "ScoreReport", table: DeclaredTable, key: Key) -> Iterator[Problem]:
    along = table.columns if table.columns in FACTORS else None
    if along and not report.HAS_GRID:
        yield (*key, "columns"), "a comparison has no grid. Give metric or dataset."
    if table.columns == "dataset" and table.dataset:
        yield (*key, "dataset"), "this table has a column for each data set. Remove this."
    if table.columns != "metric" and len(table.metric or ()) > 1:
        yield (*key, "metric"), "give one metric, or set columns: metric."
    for metric in table.metric or ():
        yield from _unknown((*key, "metric"), metric, [*report.metrics, SECONDS], "metric")
    yield from _slice_problems(report, table, along, key)


def _slice_problems(
    report: "ScoreReport", declared: Slice, along: str | None, key: Key
) -> Iterator[Problem]:
    if declared.name.lower().startswith("timings"):
        yield (*key, "name"), 'only run times are called "timings", which is added for them.'
    for i, label in enumerate(declared.methods or ()):
        yield from _unknown((*key, "methods", i), label, report.methods, "method")
    given = declared.at.model_dump(exclude_none=True)
    known = list(report.manifest["data"])
    if declared.dataset is not None and declared.dataset not in known:
        yield from _unknown((*key, "dataset"), declared.dataset, known, "data set")
    elif given and not report.HAS_GRID:
        yield (*key, "at"), "a comparison has no grid. Remove this."
    elif along in given:
        yield (*key, "at", along), f"{along} varies here, so it cannot be fixed too."
    elif report.HAS_GRID:
        for dataset in datasets_of(report, declared):
            yield from _cell_problems(report, declared, dataset, along, (*key, "at"))


def _cell_problems(
    report: "ScoreReport", declared: Slice, dataset: str, along: str | None, key: Key
) -> Iterator[Problem]:
    fixed = fixed_values(report, declared, dataset, along)
    absent = [factor for factor, value in fixed.items() if np.isnan(value)]
    for factor in absent:
        values = wording.listed(map(wording.level, report.grid_values(dataset)[factor]), "or")
        yield (*key, factor), f"the grid of {dataset} has no such {factor}. Give {values}."
    centre = report.centre(dataset)
    moved = [factor for factor, value in fixed.items() if value != centre[factor]]
    if not absent and report.is_lines(dataset) and len(moved) > (along is None):
        yield key, f"with grid.around, only the lines through {wording.point(**centre)} were run."


def _unknown(key: Key, name: str, known: list[str], what: str) -> Iterator[Problem]:
    if name not in known:
        yield key, f"the study has no {what} {wording.quoted(name)}. {suggest(name, known)}"
