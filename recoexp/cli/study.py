"""The commands that run a study, and those that read its results."""

import logging
import math
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recoexp.errors import ConfigError

if TYPE_CHECKING:
    from recoexp.reporting.results import StudyResults
    from recoexp.runner.running import Shard

log = logging.getLogger(__name__)


def run(
    config: Annotated[Path, typer.Argument(help="The study, as YAML.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The result folder.  [default: results/<config's stem>]"),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Worker processes.  [default: all usable cores]"),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the fits to do and their time, and stop.")
    ] = False,
    shard: Annotated[
        str | None,
        typer.Option(metavar="I/N", help="Compute part I of N, from 1, and write no tables."),
    ] = None,
    cluster: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Run on the cluster that this file names.")
    ] = None,
) -> None:
    """Compute what is missing, then write the tables and figures."""
    from recoexp.cli import terminal
    from recoexp.runner.executors import choose_executor, preview_cluster
    from recoexp.runner.running import Run, default_folder

    part = _parse_shard(shard)
    folder = out or default_folder(config)
    if dry_run:
        cores = None
        if cluster:
            log.info("%s", preview_cluster(jobs, cluster))
        else:
            cores = choose_executor(jobs, None).cores
        terminal.show_plan(Run.open(config, folder, part), cores)
        return

    executor = choose_executor(jobs, cluster)
    planned = Run.open(config, folder, part)
    if part is None:
        _show(planned.compute_and_publish(executor), folder)
        return
    succeeded = planned.compute_shard(executor)
    merge = f"recoexp report {shlex.quote(str(folder))}"
    log.info("Shard %d/%d has ended. Merge with: %s", part.number, part.total, merge)
    if not succeeded:
        raise typer.Exit(1)


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")],
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take the keys figures and tables from this config."),
    ] = None,
) -> None:
    """Rewrite the tables and figures from what is stored. It fits nothing, and needs no data."""
    from joblib import cpu_count

    from recoexp.runner.publishing import republish

    _show(republish(folder, cpu_count(), config), folder)


def forecast(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A sweep's result folder.")],
    n: Annotated[str | None, typer.Option("--n", metavar="N", help="Users.")] = None,
    m: Annotated[str | None, typer.Option("--m", metavar="M", help="Items.")] = None,
    density: Annotated[
        str | None, typer.Option(metavar="D", help="The share of cells that are rated.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Estimate each method's score and run time at another size.

    A size is a number, or a multiple of the data's own, such as 3x. For a sweep of real ratings,
    one that is left out is 1x.
    """
    from recoexp.cli import terminal
    from recoexp.commands.forecast import command, text

    table = command.forecast(folder, {"n": n, "m": m, "density": density})
    if as_json:
        typer.echo(table.to_json(orient="records", indent=2, double_precision=15))
    else:
        terminal.show_conclusions(text.as_conclusions(table))


def recommend(
    config: Annotated[Path, typer.Argument(help="The study, as YAML.")],
    to: Annotated[
        Path, typer.Option(metavar="FILE", help="A new .csv, .tsv, .xlsx or .parquet file.")
    ],
    results: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Its result folder.  [default: results/<config's stem>]"),
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Use this method, and read no results.")
    ] = None,
    k: Annotated[int, typer.Option("--k", min=1, help="The length of a list.")] = 10,
    users: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Only these users, an ID on each line.")
    ] = None,
    items: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Only these items, such as those in stock.")
    ] = None,
    dataset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of the config's data sets to use.")
    ] = None,
) -> None:
    """Fit the study's best method to all the data, and write every user's list."""
    from recoexp.commands import recommend as command
    from recoexp.runner.running import default_folder

    command.recommend(
        config,
        to,
        folder=results or default_folder(config),
        label=method,
        dataset_name=dataset,
        k=k,
        users_file=users,
        items_file=items,
    )


def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The results to check.")],
    reference: Annotated[
        Path, typer.Argument(metavar="REFERENCE_DIR", help="The results that they should match.")
    ],
    tolerance: Annotated[
        float,
        typer.Option(metavar="X", help="How far a number may be off, as a share of its size."),
    ] = 1e-5,
) -> None:
    """Compare every table and figure that the reference holds, timings aside."""
    from recoexp.commands.verify.command import compare_folders

    if not 0 <= tolerance < math.inf:
        raise ConfigError(f"--tolerance takes a number from 0, such as 1e-5, not {tolerance}.")
    verdict = compare_folders(folder, reference, tolerance)
    for difference in verdict.differences:
        print(difference)
    for note in verdict.notes:
        print(f"Note: {note}")
    scope = f"{verdict.tables} table(s) and {verdict.figures} figure(s) compared"
    if verdict.differences:
        print(f"{folder} differs from {reference} ({scope}).")
        raise typer.Exit(1)
    print(f"{folder} matches {reference} ({scope}, tolerance {tolerance:g}).")


def _show(results: "StudyResults", folder: Path) -> None:
    from recoexp.cli import terminal

    if results.manifest.fits.done or not results.why_stale:
        terminal.show_conclusions(results.conclusions)
        log.info("The tables, figures and report.html are in %s.", folder)
    if results.shortfall:
        log.error("%s", results.shortfall)
        raise typer.Exit(1)


def _parse_shard(text: str | None) -> "Shard | None":
    from recoexp.runner.running import Shard

    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ConfigError(f'--shard takes I/N with I from 1 to N, such as 2/8, not "{text}".')
    return Shard(int(match[1]), int(match[2]))
