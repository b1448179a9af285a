"""Where a run's fits are computed: in this process, in workers, or on a cluster."""

import shlex
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from joblib import cpu_count

from recoexp.errors import ConfigError
from recoexp.execution.cluster.file import read_cluster
from recoexp.execution.local import run_in_this_process, run_in_workers
from recoexp.execution.tasks import Sink, Task, Work

_CLUSTER_LIBRARIES = ("distributed", "dask_jobqueue", "cryptography")
# A task's cost is about the ratings that its fits read. Built-in methods get through this many in
# roughly the time that workers need to start.
_MOST_COST_FOR_THIS_PROCESS = 5_000_000


class Executor(NamedTuple):
    run: Callable[[Work, list[Task], Sink], None]  # gives each fit's record to the sink
    cores: int  # of this machine, that may be used to prepare the work


def choose_executor(
    jobs: int | None, cluster_file: Path | None, *, small_in_this_process: bool = False
) -> Executor:
    """This refuses a cluster that cannot be used, before any work."""
    cores = jobs or cpu_count()
    if cluster_file is not None:
        _refuse_jobs(jobs)
        cluster = read_cluster(cluster_file)
        session = _import_session()
        session.check_programs(cluster)
        return Executor(partial(session.run_on_cluster, cluster=cluster), cores)
    if jobs is None and small_in_this_process:
        return Executor(_run_here_if_small, cores)
    return Executor(partial(run_in_workers, jobs=cores), cores)


def preview_cluster(jobs: int | None, cluster_file: Path) -> str:
    """What a run would start. It also works on a machine that could not start it."""
    _refuse_jobs(jobs)
    cluster = read_cluster(cluster_file)
    return _import_session().preview(cluster)


def is_small(tasks: list[Task]) -> bool:
    """Whether these are better run in this process."""
    has_time_limit = any(task.timeout for task in tasks)  # only a worker can be stopped
    return sum(task.cost for task in tasks) <= _MOST_COST_FOR_THIS_PROCESS and not has_time_limit


def _run_here_if_small(work: Work, tasks: list[Task], sink: Sink) -> None:
    if is_small(tasks):
        run_in_this_process(work, tasks, sink)
    else:
        run_in_workers(work, tasks, sink, jobs=cpu_count())


def _refuse_jobs(jobs: int | None) -> None:
    if jobs:
        raise ConfigError(
            "--jobs counts workers on this machine, so it does not go with --cluster. "
            "The cluster file says how many to start."
        )


def _import_session() -> ModuleType:
    absent = [name for name in _CLUSTER_LIBRARIES if not find_spec(name)]
    if absent:
        raise ConfigError(
            f"--cluster needs {', '.join(absent)}. In recoexp's source folder, run: "
            f"{shlex.quote(sys.executable)} -m pip install '.[cluster]'"
        )
    from recoexp.execution.cluster import session

    return session
