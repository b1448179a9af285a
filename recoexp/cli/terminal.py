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
    from recoexp.execution.tasks import Task
    from recoexp.reporting.conclusions import Conclusions, DisplayTable
    from recoexp.runner.running import Run

_MOST_ROWS = 40
_UNFOLDED_WIDTH = 10_000


def console() -> Console:
    """A console that never reads users' text as markup, and folds lines only on a terminal."""
    width = None
    if not sys.stdout.isatty():
        width = _UNFOLDED_WIDTH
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
    for caption in conclusions.distinct_captions:
        console().print(caption, style="dim")
    for table in conclusions.overview:
        _show_first_rows(table)
    for dataset, sentences in conclusions.by_dataset.items():
        for headline, detail in sentences:
            line = Text.assemble("- ", conclusions.prefix(dataset), (headline, "bold"), " ", detail)
            line.rstrip()
            console().print(line)
    for caution in conclusions.cautions:
        console().print(f"! {caution}", style="yellow")


def _show_first_rows(shown: "DisplayTable") -> None:
    from recoexp.reporting.page import formatted_rows

    title = shown.title
    if len(shown.table) > _MOST_ROWS:
        title += f" (first {_MOST_ROWS} rows)"
    header = [str(name) for name in shown.table.columns]
    show_table(title, header, formatted_rows(shown.table.head(_MOST_ROWS)))


def show_plan(run: "Run", cores: int | None) -> None:
    """Show how many fits are done and to do, in each cell of each data set."""
    planned = _count_fits(run, run.tasks)
    to_do = _count_fits(run, run.to_do)
    rows = []
    for (dataset, cell), count in planned.items():
        left = to_do[dataset, cell]
        rows.append((dataset, cell, f"{count - left:,}", f"{left:,}"))
    show_table("Fits", ("dataset", "cell", "done", "to do"), rows)
    console().print(run.tally(cores))


def _count_fits(run: "Run", tasks: "list[Task]") -> Counter[tuple[str, str]]:
    """The number of these tasks' fits for each data set and cell."""
    counts: Counter[tuple[str, str]] = Counter()
    for task in tasks:
        where = task.fits[0].where  # a task's fits share one split
        counts[where["dataset"], run.study.cell_label(where)] += len(task.fits)
    return counts
