"""How long a run will take, and how far it has come: as a bar, or as plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta

from rich import progress
from rich.console import Console

from recoexp import wording
from recoexp.numerics.kernels import has_compiled_before
from recoexp.studies.base import ExpectedSeconds

# Called with the cost of each fit that ends.
Advance = Callable[[float], None]

_SECONDS_AROUND_THE_FITS = 9
_SECONDS_TO_COMPILE = 12
_SECONDS_UNTIL_FIRST_LINE = 15
_SECONDS_BETWEEN_LINES = 30
_SECONDS_BETWEEN_NOTEBOOK_UPDATES = 0.25


def wall_seconds(expected: ExpectedSeconds, cores: int) -> float:
    """With the start and the report."""
    fitting = max(sum(expected.of_tasks) / cores, max(expected.of_tasks))
    return _SECONDS_AROUND_THE_FITS + expected.to_prepare / min(cores, 2) + fitting


def time_to_expect(expected: ExpectedSeconds, cores: int | None) -> str:
    """A sentence. `cores` is None on a cluster, whose workers come as its queue allows."""
    seconds, where = sum(expected.of_tasks), "of CPU time"
    if cores:
        seconds, where = wall_seconds(expected, cores), f"on {wording.counted(cores, 'core')}"
        if not has_compiled_before():
            seconds += _SECONDS_TO_COMPILE
    if expected.unknown:
        where += f", plus the time of {wording.listed(expected.unknown)}, which is not known"
    return f"That takes about {wording.duration(seconds)} {where}."


def show_progress(fits: int, cost: float) -> AbstractContextManager[Advance]:
    """Progress and the time left go by cost, as fits differ greatly in size."""
    if _in_notebook():
        return _notebook_bar(fits, cost)
    if sys.stderr is None:  # as in a program without a console on Windows
        return nullcontext(lambda cost: None)
    if sys.stderr.isatty():
        return _terminal_bar(fits, cost)
    return _log_lines(fits, cost)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def _notebook_bar(fits: int, cost: float) -> Iterator[Advance]:
    """Plain HTML, as rich's bar would need ipywidgets."""
    done, spent, shown_at = 0, 0.0, time.monotonic()

    def bar() -> dict[str, str]:
        text = f"{done:,} of {fits:,} fits"
        html = f'<progress value="{spent:g}" max="{cost:g}"></progress> {text}'
        return {"text/plain": text, "text/html": html}

    def advance(step: float) -> None:
        nonlocal done, spent, shown_at
        done += 1
        spent += step
        if done == fits or time.monotonic() - shown_at > _SECONDS_BETWEEN_NOTEBOOK_UPDATES:
            handle.update(bar(), raw=True)
            shown_at = time.monotonic()

    handle = sys.modules["IPython.display"].DisplayHandle()  # a notebook has imported it
    handle.display(bar(), raw=True)
    yield advance


@contextmanager
def _terminal_bar(fits: int, cost: float) -> Iterator[Advance]:
    columns = (
        progress.BarColumn(),
        progress.TextColumn("{task.fields[done]:,} of {task.fields[fits]:,} fits,"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=cost, done=0, fits=fits)
        yield lambda step: bar.update(task, advance=step, done=bar.tasks[0].fields["done"] + 1)


@contextmanager
def _log_lines(fits: int, cost: float) -> Iterator[Advance]:
    """The lines come ever further apart in a long run."""
    started = time.monotonic()
    done, spent = 0, 0.0
    next_line_at: float = _SECONDS_UNTIL_FIRST_LINE
    last_line_at, spent_at_last_line = 0.0, 0.0

    def advance(step: float) -> None:
        nonlocal done, spent, next_line_at, last_line_at, spent_at_last_line
        done += 1
        spent += step
        elapsed = time.monotonic() - started
        if elapsed < next_line_at:
            return
        line = f"{done:,} of {fits:,} fits"
        # The time before the first line includes start-up and compilation, so it gives no estimate.
        if last_line_at:
            pace = (elapsed - last_line_at) / (spent - spent_at_last_line)
            line += f", about {timedelta(seconds=round(pace * max(0, cost - spent)))} left"
        print(f"{line}.", file=sys.stderr)
        next_line_at = elapsed + max(_SECONDS_BETWEEN_LINES, elapsed / 10)
        last_line_at, spent_at_last_line = elapsed, spent

    yield advance
