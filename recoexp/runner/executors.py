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

from recoexp.cores import MOST_RATINGS_TO_COPY
from recoexp.errors import ConfigError
from recoexp.execution.cluster.file import read_cluster
from recoexp.execution.local import run_in_workers
from recoexp.execution.tasks import Sink, Task, Work
from recoexp.methods.sources import BuiltInSource, MethodSource

_CLUSTER_LIBRARIES = ("distributed", "dask_jobqueue", "cryptography")
# The time of these follows the number of ratings. `bayes_mf` is a sweep's usual completion.
_QUICK_METHODS = {"mean", "user_mean", "item_mean", "moments", "bias", "mf", "als", "bayes_mf"}
# A task's cost is about the ratings that its fits read. This many take roughly the time that
# workers need to start: for the quick methods, and for anything else that is built in.
_MOST_QUICK_COST = 5_000_000
_MOST_OTHER_COST = 200_000


class Executor(NamedTuple):
    run: Callable[[Work, list[Task], Sink], None]  # gives each fit's record to the sink
    cores: int  # of this machine, that may be used to prepare the work
    is_default: bool = False  # whether the user left it to us where the fits are computed
    is_cluster: bool = False


def choose_executor(jobs: int | None, cluster_file: Path | None) -> Executor:
    """This refuses a cluster that cannot be used, before any work."""
    cores = jobs or cpu_count()
    if cluster_file is not None:
        _refuse_jobs(jobs)
        cluster = read_cluster(cluster_file)
        session = _import_session()
        session.check_programs(cluster)
        return Executor(partial(session.run_on_cluster, cluster=cluster), cores, is_cluster=True)
    return Executor(partial(run_in_workers, jobs=cores), cores, is_default=jobs is None)


def preview_cluster(jobs: int | None, cluster_file: Path) -> str:
    """What a run would start. It also works on a machine that could not start it."""
    _refuse_jobs(jobs)
    cluster = read_cluster(cluster_file)
    return _import_session().preview(cluster)


def suits_this_process(executor: Executor, sources: list[MethodSource], tasks: list[Task]) -> bool:
    """Whether these tasks run only built-in methods, and workers would gain nothing.

    They would end before workers had started, or are one fit, or one large split.
    """
    if not all(isinstance(source, BuiltInSource) for source in sources):
        return False  # other code may crash, or hold what it read in an earlier study
    if executor.is_cluster or any(task.timeout for task in tasks):
        return False  # only a worker can be stopped
    if len(tasks) == 1 and tasks[0].ratings > MOST_RATINGS_TO_COPY:
        return True
    if not executor.is_default:
        return False
    names = {source.name for source in sources}
    if sum(len(task.fits) for task in tasks) == 1 and "regression" not in names:
        return True  # but scikit-learn's solvers can be deaf to Ctrl-C for a long time
    cost = sum(task.cost for task in tasks)
    if names and names <= _QUICK_METHODS:
        return cost <= _MOST_QUICK_COST
    return cost <= _MOST_OTHER_COST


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
