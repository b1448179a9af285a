"""report.html, and a notebook's view of the results."""

import base64
from dataclasses import replace
from typing import Any, NamedTuple

import jinja2
import pandas as pd
import yaml

from recoexp import wording
from recoexp.evaluation.cells import AXES
from recoexp.reporting import method_text
from recoexp.reporting.canvas import DPI, PlannedFigure
from recoexp.reporting.conclusions import DisplayTable
from recoexp.reporting.manifest import CONFIG_FROM_PYTHON
from recoexp.reporting.results import StudyResults
from recoexp.reporting.typeset import ScoreTable

MOST_ROWS = 1000

# These columns hold chosen values, not estimates, so they are not rounded.
_EXACT_COLUMNS = (*AXES, "from", "to", "diminishing_from", "k_user", "k_item", "power")


class _Image(NamedTuple):
    """The page holds its own copy of each figure, so it needs no other file."""

    name: str
    caption: str
    place: str
    dataset: str
    base64: str
    inches: float


def page(
    results: StudyResults,
    figures: list[tuple[PlannedFigure, bytes]],
    score_tables: list[ScoreTable],
) -> bytes:
    """Each figure comes with its PNG."""
    conclusions = results.conclusions
    images = []
    for planned, png in figures:
        inches = int.from_bytes(png[16:20]) / DPI  # where a PNG has its width
        text = base64.b64encode(png).decode()
        images.append(
            _Image(planned.name, planned.caption, planned.place, planned.dataset, text, inches)
        )
    if "failures" in results.tables:
        failures = DisplayTable("Failed fits (failures.csv)", results.tables["failures"])
        conclusions = replace(conclusions, more=[*conclusions.more, failures])
    config = yaml.safe_dump(
        results.config.stored(), sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    html = _template("page.html").render(
        title=results.TITLE,
        is_from_python=results.manifest.config_file == CONFIG_FROM_PYTHON,
        manifest=results.manifest,
        config=config,
        shortfall=results.why_partial,
        conclusions=conclusions,
        images=images,
        score_tables=score_tables,
        method=method_text.paragraph(results),
    )
    return html.encode(errors="backslashreplace")  # a file's name need not be UTF-8


def notebook_view(results: StudyResults, notes: list[str]) -> str:
    """The findings and the main tables, as a piece of HTML."""
    template = _template("notebook.html")
    return template.render(
        conclusions=results.conclusions, shortfall=results.shortfall, notes=notes
    )


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("recoexp.reporting", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(formatted_rows=formatted_rows, most_rows=MOST_ROWS)
    return environment.get_template(name)


def formatted_rows(table: pd.DataFrame) -> list[list[str]]:
    """A table's first rows, with each value as text for people to read."""
    columns = []
    for name, column in table.head(MOST_ROWS).items():
        exact = name in _EXACT_COLUMNS
        columns.append([_formatted(value, exact=exact) for value in column.tolist()])
    return [list(row) for row in zip(*columns, strict=True)]


def _formatted(value: Any, *, exact: bool) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and exact:
        return wording.level(value)
    if isinstance(value, float):
        return wording.number(value)
    return str(value)
