"""The commands that run a study and report on it."""

import logging
import re
import shlex
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recoexp.errors import ConfigError

if TYPE_CHECKING:
    from recoexp.runner.publishing import Published
    from recoexp.runner.running import Executor

log = logging.getLogger(__name__)

_CLUSTER_EXTRA = ("distributed", "dask_jobqueue", "cryptography")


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
        bool, typer.Option("--dry-run", help="Show the fits that are done and to do, and stop.")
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
    from recoexp.runner.claims import claim
    from recoexp.runner.publishing import publish
    from recoexp.runner.running import Run
    from recoexp.studies.kinds import open_study

    part = _part(shard) if shard is not None else None
    execute = _executor(jobs, cluster, dry_run)
    folder = out or Path("results", config.stem)
    this = Run.of(open_study(config), config, folder, part)
    if dry_run:
        terminal.show_plan(this)
        return
    with claim(folder, this.plan.id):
        failures, undone = this.compute(execute, terminal.show_progress)
        if failures:
            count, first = f"{len(failures):,}", failures[0]["error"]
            log.error("%s fit(s) failed. The first: %s", count, first)
        if part:
            merge = f"recoexp report {shlex.quote(str(folder))}"
            log.info("Shard %d/%d has ended. Merge with: %s", *part, merge)
            raise typer.Exit(1 if failures or undone else 0)
        published = publish(folder, this.plan)
    _conclude(published, folder)


def report(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")]) -> None:
    """Rewrite the tables and figures from what is stored. It fits nothing."""
    from recoexp.runner.publishing import republish

    _conclude(republish(folder), folder)


def _conclude(published: "Published", folder: Path) -> None:
    from recoexp.cli import terminal

    if published.digest:
        terminal.show_digest(published.digest)
        log.info("The tables, figures and report.html are in %s.", folder)
    if published.shortfall:
        log.error("%s", published.shortfall)
        raise typer.Exit(1)


def _part(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ConfigError(f'--shard takes I/N with I from 1 to N, such as 2/8, not "{text}".')
    return int(match[1]), int(match[2])


def _executor(jobs: int | None, cluster: Path | None, dry_run: bool) -> "Executor":
    if cluster is None:
        from loky import cpu_count

        from recoexp.execution.local import run_locally

        return partial(run_locally, jobs=jobs or cpu_count())
    if jobs:
        raise ConfigError(
            "--jobs counts workers on this machine, so it does not go with --cluster. "
            "The cluster file says how many to start."
        )
    return _cluster_executor(cluster, dry_run)


def _cluster_executor(path: Path, dry_run: bool) -> "Executor":
    from recoexp.execution.cluster.file import read_cluster

    cluster = read_cluster(path)
    if absent := [name for name in _CLUSTER_EXTRA if not find_spec(name)]:
        raise ConfigError(
            f"--cluster needs {', '.join(absent)}. In recoexp's source folder, run: "
            f"{shlex.quote(sys.executable)} -m pip install '.[cluster]'"
        )
    from recoexp.execution.cluster import session

    if dry_run:
        log.info("%s", session.preview(cluster))
    else:
        session.check_programs(cluster)
    return partial(session.run_on_cluster, cluster=cluster)
