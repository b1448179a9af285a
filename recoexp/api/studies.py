"""Running a study, and opening the results of one."""

import logging
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from recoexp.api.guest import as_guest
from recoexp.api.results import Results
from recoexp.config import ConfigSource
from recoexp.errors import ConfigError, FitError
from recoexp.runner.executors import choose_executor
from recoexp.runner.opening import notes_on_data
from recoexp.runner.reading import ResultFolder
from recoexp.runner.running import Run, default_folder

log = logging.getLogger(__name__)

AnyPath = str | os.PathLike[str]


def run(
    config: AnyPath | Mapping[str, Any],
    *,
    out: AnyPath | None = None,
    jobs: int | None = None,
    cluster: AnyPath | None = None,
) -> Results:
    """Run a study, as `recoexp run` does.

    Args:
        config: The path of a YAML file, or a dict with the same keys. In a dict, a data set can be
            `{"name": "mine", "frame": df}`, a method can be a subclass of `Method` or an instance
            of one, and paths start from the working directory.
        out: The result folder. Fits that are stored there are reused, and the tables, the figures
            and report.html are written to it. For a YAML file, the default is
            `results/<the file's stem>`. For a dict, the default is to write and draw nothing.
        jobs: The number of worker processes. By default, a small study of built-in methods is
            computed in this process, and any other on all usable cores. The results are the same
            either way.
        cluster: The path of a cluster file, to compute the fits on that cluster.

    Returns:
        The study's tables and findings. If some fits failed, its `cautions` say so, and
        `tables["failures"]` gives the causes.

    Raises:
        ConfigError: The config or its data is wrong. The message lists every problem.
        FitError: Every fit failed.
        RecoexpError: The base of these, and of all other errors that the user can mend.
    """
    if jobs is not None and (type(jobs) is not int or jobs < 1):
        raise ConfigError(f"jobs takes a whole number from 1, not {jobs!r}.")
    with as_guest(), tempfile.TemporaryDirectory(prefix="recoexp-") as scratch:
        cluster_file = None if cluster is None else _as_path(cluster, "cluster")
        executor = choose_executor(jobs, cluster_file)
        source = _as_source(config)
        folder = None
        if out is not None:
            folder = _as_path(out, "out")
        elif isinstance(source, Path):
            folder = default_folder(source)
        planned = Run.open(source, folder or Path(scratch))
        results = planned.compute_and_publish(executor, write=folder is not None)
        if results.manifest.fits.done == 0:
            raise FitError(f"Every fit failed. The first: {results.tables['failures']['error'][0]}")
        if results.shortfall:
            log.warning("%s", results.shortfall)
        return Results(results, folder, notes_on_data(planned.study))


def load(folder: AnyPath) -> Results:
    """Open a result folder. This needs no data, fits nothing and writes nothing.

    Args:
        folder: One that `run` or `recoexp run` wrote, or a copy of its CSVs and its manifest.

    Returns:
        Its tables and findings. If they are partial or stale, its `cautions` say so.

    Raises:
        ResultsError: The folder holds no results, or they are damaged.
    """
    path = _as_path(folder, "folder")
    with as_guest():
        results = ResultFolder.open(path).written_results().with_derived()
    if results.shortfall:
        log.warning("%s", results.shortfall)
    return Results(results, path, notes=[])


def _as_path(path: object, argument: str) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ConfigError(f"{argument} takes a path, not a value of type {type(path).__name__}.")
    return Path(path).expanduser()


def _as_source(config: object) -> ConfigSource:
    if isinstance(config, Mapping):
        return config
    if isinstance(config, str | os.PathLike):
        return Path(config).expanduser()
    raise ConfigError(f"A config is a YAML file's path or a dict, not a {type(config).__name__}.")
