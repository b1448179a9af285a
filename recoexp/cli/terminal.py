"""What the terminal shows: progress on standard error, and results on standard output."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from recoexp.reporting.report import Digest
    from recoexp.runner.running import Run

_SECONDS_BETWEEN_LINES = 30
_MOST_ROWS = 40
_UNWRAPPED = 10_000


def console() -> Console:
    """Users' text is never markup, and lines that go to a file are never folded."""
    width = None if sys.stdout.isatty() else _UNWRAPPED
    return Console(markup=False, highlight=False, emoji=False, width=width)


def show_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    console().print(Text(title, style="bold"), table, "", sep="\n")


def show_digest(digest: "Digest") -> None:
    from recoexp.reporting.page import cells

    for exhibit in filter(None, [*digest.headlines, digest.fidelity]):
        rows = cells(exhibit.table.head(_MOST_ROWS))
        title = exhibit.title + (f" (first {_MOST_ROWS} rows)" * (len(exhibit.table) > _MOST_ROWS))
        show_table(title, [str(name) for name in exhibit.table.columns], rows)
    for finding in digest.findings:
        console().print(f"- {finding}")
    for caution in digest.cautions:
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


@contextmanager
def show_progress(fits: int, cost: float) -> Iterator[Callable[[float], None]]:
    """The time left goes by cost, as fits differ greatly in size."""
    if not sys.stderr.isatty():
        yield _Lines(fits, cost).advance
        return
    columns = (
        progress.BarColumn(),
        progress.TextColumn("{task.fields[done]:,} of " + f"{fits:,} fits,"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=cost, done=0)
        yield lambda step: bar.update(task, advance=step, done=bar.tasks[0].fields["done"] + 1)


class _Lines:
    """Plain lines for a log file, ever further apart in a long run."""

    def __init__(self, fits: int, cost: float) -> None:
        self._fits, self._cost = fits, cost
        self._done, self._spent = 0, 0.0
        self._started = time.monotonic()
        self._due = 15.0
        self._last = (0.0, 0.0)  # the time and the cost spent at the last line

    def advance(self, cost: float) -> None:
        self._done += 1
        self._spent += cost
        elapsed = time.monotonic() - self._started
        if elapsed >= self._due:
            self._due = elapsed + max(_SECONDS_BETWEEN_LINES, elapsed / 10)
            # The first stretch has start-up and compilation in it, so it gives no estimate.
            pace = (elapsed - self._last[0]) / (self._spent - self._last[1])
            left = timedelta(seconds=round(pace * max(0, self._cost - self._spent)))
            estimate = f", about {left} left" if self._last[0] else ""
            print(f"{self._done:,} of {self._fits:,} fits{estimate}.", file=sys.stderr)
            self._last = (elapsed, self._spent)
