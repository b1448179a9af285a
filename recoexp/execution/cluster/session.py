"""One run on a cluster, from starting its nodes to leaving nothing behind."""

import logging
import math
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dask
from distributed import Client

from recoexp.errors import ConfigError
from recoexp.execution.cluster import batch
from recoexp.execution.cluster.connecting import existing_scheduler, own_scheduler
from recoexp.execution.cluster.dispatch import Dispatcher
from recoexp.execution.cluster.file import Batch, Cluster, Existing, Ssh
from recoexp.execution.cluster.fleet import Fleet
from recoexp.execution.cluster.private import SETTINGS, Ticket
from recoexp.execution.cluster.ssh import SshLauncher
from recoexp.execution.cluster.waiting import Waiting
from recoexp.execution.packing import PackedWork
from recoexp.execution.signals import uninterrupted
from recoexp.execution.tasks import Sink, Task, Work
from recoexp.files.atomic import writing

log = logging.getLogger(__name__)

_PREFIX = ".recoexp-run-"


def check_programs(cluster: Cluster) -> None:
    needed = batch.programs(cluster) if isinstance(cluster, Batch) else []
    needed += ["ssh"] if isinstance(cluster, Ssh) else []
    if absent := [name for name in needed if not shutil.which(name)]:
        raise ConfigError(
            f"A {cluster.kind} cluster needs {', '.join(absent)}, which this machine lacks. "
            "Run recoexp on the cluster's login node."
        )


def preview(cluster: Cluster) -> str:
    """What a run would start."""
    if isinstance(cluster, Batch):
        script = batch.job_script(cluster, Path(cluster.folder, f"{_PREFIX}XXXXXXXX"), "node-1")
        return f"Up to {cluster.jobs} job(s) would run this script:\n\n{script}"
    if isinstance(cluster, Ssh):
        hosts = (f"{host.cores or cluster.cores} on {host.name}" for host in cluster.hosts)
        return f"Workers would be started through ssh: {', '.join(hosts)}."
    assert isinstance(cluster, Existing)
    return f"The fits would go to the scheduler at {cluster.address}."


def run_on_cluster(work: Work, tasks: list[Task], sink: Sink, *, cluster: Cluster) -> None:
    """Give each fit's record to `sink`. A fit that outlasts its nodes gives none."""
    with _quiet_dask():
        if isinstance(cluster, Existing):
            _run_as_guest(PackedWork.of(work), tasks, sink, cluster)
        else:
            assert isinstance(cluster, Batch | Ssh)
            _run_as_host(PackedWork.of(work), tasks, sink, cluster)


def _run_as_guest(parcel: PackedWork, tasks: list[Task], sink: Sink, cluster: Existing) -> None:
    with existing_scheduler(cluster) as client:
        dispatcher = Dispatcher(client, parcel, tasks, sink)
        advice = f"The scheduler at {cluster.address} has none."
        try:
            dispatcher.run(Waiting(cluster.wait_seconds, advice), lambda: None)
        finally:
            with uninterrupted():
                dispatcher.leave()


def _run_as_host(parcel: PackedWork, tasks: list[Task], sink: Sink, cluster: Batch | Ssh) -> None:
    with own_scheduler(cluster) as client, _fleet(cluster, client, len(tasks)) as fleet:
        scheduler = client.cluster.scheduler
        queued = "The jobs may still be in the queue. " if isinstance(cluster, Batch) else ""
        advice = f"{queued}The nodes must be able to reach {scheduler.address}."
        Dispatcher(client, parcel, tasks, sink).run(
            Waiting(cluster.wait_seconds, advice),
            lambda: fleet.tend({node.name for node in list(scheduler.workers.values())}),
        )


@contextmanager
def _fleet(cluster: Batch | Ssh, client: Client, tasks: int) -> Iterator[Fleet]:
    address = client.scheduler.address
    ticket = Ticket.of(address, client.security).line()
    parent = cluster.folder if isinstance(cluster, Batch) else tempfile.gettempdir()
    cleanup = ExitStack()
    try:
        with uninterrupted(), writing(Path(parent)):
            folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        if isinstance(cluster, Batch):
            size = min(cluster.jobs, math.ceil(tasks / cluster.cores))
            fleet = Fleet(batch.BatchLauncher(cluster, folder, ticket), size)
        else:
            size = len(cluster.hosts)
            fleet = Fleet(SshLauncher(cluster, folder, ticket), size)
        cleanup.callback(fleet.stop)
        log.info("Starting %d node(s) for %s. Their logs are in %s.", size, address, folder)
        yield fleet
    finally:
        with uninterrupted():
            cleanup.close()


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask logs each lost connection with a traceback, and we say what it means for the run."""
    for name in ("distributed", "dask_jobqueue", "tornado", "asyncio"):
        logging.getLogger(name).handlers = [logging.NullHandler()]
        logging.getLogger(name).propagate = False
    with dask.config.set(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="distributed")
        yield
