"""Starting or joining a cluster for one run, and cleaning up afterwards."""

import logging
import math
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dask
from distributed import Client

from recoexp.execution.cluster.batch import BatchLauncher
from recoexp.execution.cluster.connecting import existing_scheduler, own_scheduler
from recoexp.execution.cluster.file import BatchCluster, ExistingCluster, SshCluster
from recoexp.execution.cluster.fleet import Fleet
from recoexp.execution.cluster.launcher import RUN_FOLDER_PREFIX
from recoexp.execution.cluster.scheduling import run_as_futures
from recoexp.execution.cluster.security import DASK_SETTINGS, Ticket
from recoexp.execution.cluster.session import RunRequest
from recoexp.execution.cluster.ssh import SshLauncher
from recoexp.execution.cluster.waiting import WaitForNodes
from recoexp.execution.signals import uninterrupted
from recoexp.execution.tasks import Sink
from recoexp.files.atomic import writing

log = logging.getLogger(__name__)


def run_request(request: RunRequest, sink: Sink) -> None:
    """Give each fit's record to `sink`, and then stop all that was started, however it ends."""
    dask.config.set(DASK_SETTINGS)
    cluster = request.cluster
    if isinstance(cluster, ExistingCluster):
        wait = WaitForNodes(cluster.wait_seconds, f"The scheduler at {cluster.address} has none.")
        with existing_scheduler(cluster) as client:
            run_as_futures(client, request.packed_work, request.tasks, sink, wait.check)
        return

    assert isinstance(cluster, BatchCluster | SshCluster)
    with (
        _run_folder(cluster) as folder,
        own_scheduler(cluster) as client,
        _fleet(cluster, client, folder, len(request.tasks)) as fleet,
    ):
        scheduler = client.cluster.scheduler
        advice = f"The nodes must be able to reach {scheduler.address}."
        if isinstance(cluster, BatchCluster):
            advice = f"The jobs may still be in the queue. {advice}"
        wait = WaitForNodes(cluster.wait_seconds, advice)

        def check_nodes(node_count: int) -> None:
            nodes = list(scheduler.workers.values())  # a copy, as Dask's thread changes them
            fleet.replace_missing({node.name for node in nodes})
            wait.check(node_count)

        run_as_futures(client, request.packed_work, request.tasks, sink, check_nodes)


@contextmanager
def _run_folder(cluster: BatchCluster | SshCluster) -> Iterator[Path]:
    """Make a private folder for the run's key, the nodes' logs and the scheduler's files."""
    parent = Path(tempfile.gettempdir())
    if isinstance(cluster, BatchCluster):
        parent = Path(cluster.folder)
    cleanup = ExitStack()
    try:
        with uninterrupted(), writing(parent):
            folder = tempfile.mkdtemp(prefix=RUN_FOLDER_PREFIX, dir=parent)
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        dask.config.set({"temporary-directory": folder})
        yield Path(folder)
    finally:
        with uninterrupted():
            cleanup.close()


@contextmanager
def _fleet(
    cluster: BatchCluster | SshCluster, client: Client, folder: Path, task_count: int
) -> Iterator[Fleet]:
    address = client.scheduler.address
    ticket = Ticket.of(address, client.security).to_line()
    if isinstance(cluster, BatchCluster):
        size = min(cluster.jobs, math.ceil(task_count / cluster.cores))
        fleet = Fleet(BatchLauncher(cluster, folder, ticket), size)
    else:
        size = len(cluster.hosts)
        fleet = Fleet(SshLauncher(cluster, folder, ticket), size)
    log.info("Starting %d node(s) for %s. Their logs are in %s.", size, address, folder)
    try:
        yield fleet
    finally:
        with uninterrupted():
            fleet.stop()
