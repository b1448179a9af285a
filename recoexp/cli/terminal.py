"""What the commands show on standard output."""

import sys
from collections import Counter
from collections.abc import Container, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from recoexp.reporting.report import Conclusions
    from recoexp.runner.running import Run

_MOST_ROWS = 40
_UNWRAPPED = 10_000


def console() -> Console:
    """Users' text is never markup, and lines that go to a file are never folded."""
    width = None if sys.stdout.isatty() else _UNWRAPPED
    return Console(markup=False, highlight=False, emoji=False, width=width)


def show_table(
    title: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    right_aligned: Container[int] = (),
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for i, name in enumerate(header):
        table.add_column(
            Text(name), overflow="fold", justify="right" if i in right_aligned else "left"
        )
    for row in rows:
        table.add_row(*map(Text, row))
    console().print(Text(title, style="bold"), table, "", sep="\n")


def show_conclusions(conclusions: "Conclusions") -> None:
    from recoexp.reporting.page import cells

    for exhibit in filter(None, [*conclusions.headlines, conclusions.fidelity]):
        rows = cells(exhibit.table.head(_MOST_ROWS))
        title = exhibit.title + (f" (first {_MOST_ROWS} rows)" * (len(exhibit.table) > _MOST_ROWS))
        show_table(title, [str(name) for name in exhibit.table.columns], rows)
    for finding in conclusions.findings:
        console().print(f"- {finding}")
    for caution in conclusions.cautions:
        console().print(f"! {caution}", style="yellow")


def show_plan(run: "Run") -> None:
    """A line for each cell, or for whatever a study has in place of cells."""
    planned, to_do = (
        Counter(_place(fit.where) for task in tasks for fit in task.fits)
        for tasks in (run.tasks, run.to_do)
    )
    rows = [(*place, f"{n - to_do[place]:,}", f"{to_do[place]:,}") for place, n in planned.items()]
    show_table("Fits", ("dataset", "cell", "done", "to do"), rows)
    console().print(run.tally)


def _place(where: dict[str, object]) -> tuple[str, str]:
    cell = ", ".join(f"{key} = {where[key]:.10g}" for key in ("n", "m", "density") if key in where)
    return str(where["dataset"]), "fidelity" if "fidelity" in where else cell or "all"
