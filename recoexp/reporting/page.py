"""The figures' files, and report.html, which holds all that it shows."""

import base64
from dataclasses import replace
from functools import partial
from typing import Any

import jinja2
import pandas as pd
import yaml
from matplotlib.figure import Figure

from recoexp import wording
from recoexp.reporting.canvas import Picture, render
from recoexp.reporting.frames import Tables
from recoexp.reporting.report import Conclusions, DisplayTable, Report

MOST_ROWS = 1000
_EXACT = ("n", "m", "density", "from", "to", "diminishing_from", "k_user", "k_item", "power")


def draw_figures_and_page(
    report: Report, tables: Tables, conclusions: Conclusions, shortfall: str | None
) -> dict[str, bytes]:
    """The files, by their names in the result folder."""
    formats = report.config["figures"]["formats"]
    files: dict[str, bytes] = {}
    figures = []
    for picture in report.pictures(tables):
        shown = replace(picture, draw=partial(_stamped, picture)) if shortfall else picture
        drawn = render(shown, {"png", *formats})
        files |= {
            f"figures/{picture.name}.{kind}": drawn[f"{picture.name}.{kind}"] for kind in formats
        }
        figures.append((picture.caption, base64.b64encode(drawn[f"{picture.name}.png"]).decode()))
    if "failures" in tables:
        failures = DisplayTable("Failed fits (failures.csv)", tables["failures"])
        conclusions = replace(conclusions, more=[*conclusions.more, failures])
    page = _template("page.html").render(
        title=report.TITLE,
        manifest=report.manifest,
        config=yaml.safe_dump(
            report.config, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
        shortfall=shortfall,
        conclusions=conclusions,
        figures=figures,
    )
    return files | {"report.html": page.encode()}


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
    environment.globals.update(cells=cells, most_rows=MOST_ROWS)
    return environment.get_template(name)


def cells(table: pd.DataFrame) -> list[list[str]]:
    """A table's first rows as people read them."""
    head = table.head(MOST_ROWS)
    columns = [[_text(value, name in _EXACT) for value in head[name].tolist()] for name in head]
    return [list(row) for row in zip(*columns, strict=True)]


def _text(value: Any, exact: bool) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return wording.level(value) if exact else wording.number(value)
    return str(value)


def _stamped(picture: Picture) -> Figure:
    figure = picture.draw()
    figure.text(0.005, 0.995, "PARTIAL", color="#B00020", fontweight="bold", va="top")
    return figure
