"""report.html, and a notebook's view of the results."""

import base64
from dataclasses import replace
from typing import Any, NamedTuple

import jinja2
import pandas as pd
import yaml

from recoexp import wording
from recoexp.evaluation.cells import FACTORS
from recoexp.reporting.canvas import DPI, PlannedFigure
from recoexp.reporting.frames import Tables
from recoexp.reporting.report import Conclusions, DisplayTable, Report
from recoexp.reporting.typeset import ScoreTable

# What a manifest has as its `config_file` if the config was no file.
CONFIG_FROM_PYTHON = "a dict in Python"
MOST_ROWS = 1000

# These columns hold chosen values, not estimates, so they are not rounded.
_EXACT_COLUMNS = (*FACTORS, "from", "to", "diminishing_from", "k_user", "k_item", "power")


class _Image(NamedTuple):
    """The page holds its own copy of each figure, so it needs no other file."""

    name: str
    caption: str
    place: str
    dataset: str
    base64: str
    inches: float


def page(
    report: Report,
    tables: Tables,
    conclusions: Conclusions,
    shortfall: str | None,
    figures: list[tuple[PlannedFigure, bytes]],
    score_tables: list[ScoreTable],
) -> bytes:
    """`shortfall` says why the results are partial, if they are. Each figure comes with its PNG."""
    images = []
    for planned, png in figures:
        inches = int.from_bytes(png[16:20]) / DPI  # where a PNG has its width
        text = base64.b64encode(png).decode()
        images.append(
            _Image(planned.name, planned.caption, planned.place, planned.dataset, text, inches)
        )
    if "failures" in tables:
        failures = DisplayTable("Failed fits (failures.csv)", tables["failures"])
        conclusions = replace(conclusions, more=[*conclusions.more, failures])
    config = yaml.safe_dump(
        report.config, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    html = _template("page.html").render(
        title=report.TITLE,
        is_from_python=report.manifest["config_file"] == CONFIG_FROM_PYTHON,
        manifest=report.manifest,
        config=config,
        shortfall=shortfall,
        conclusions=conclusions,
        images=images,
        score_tables=score_tables,
        method=report.method_paragraph(),
    )
    return html.encode(errors="backslashreplace")  # a file's name need not be UTF-8


def notebook_view(conclusions: Conclusions, shortfall: str | None, notes: list[str]) -> str:
    """The findings and the main tables, as a piece of HTML."""
    template = _template("notebook.html")
    return template.render(conclusions=conclusions, shortfall=shortfall, notes=notes)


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
