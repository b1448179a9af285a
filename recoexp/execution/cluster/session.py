"""A run on a cluster, as the caller's process sees it.

A run leaves all use of Dask to a child process, the coordinator. Importing its packages changes the
logging setup, Dask's configuration and the handler of Ctrl-C, and fails off the main thread. Using
them leaves threads running. None of that may happen to a user's notebook or script.
"""

import logging
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from recoexp.errors import ConfigError, RecoexpError, ResultsError
from recoexp.execution.cluster.file import BatchCluster, Cluster, ExistingCluster, SshCluster
from recoexp.execution.cluster.job_status import PROGRAMS
from recoexp.execution.cluster.launcher import RUN_FOLDER_PREFIX
from recoexp.execution.local import SECONDS_BETWEEN_WAKINGS
from recoexp.execution.messages import Fatal, Finished, Notice
from recoexp.execution.packing import PackedWork
from recoexp.execution.processes import ChildDiedError, ChildProcess
from recoexp.execution.signals import uninterrupted
from recoexp.execution.tasks import Record, Sink, Task, Work

log = logging.getLogger(__name__)

_SECONDS_UNTIL_NOTICE = 10
_SECONDS_TO_CLEAN_UP = 300  # a busy batch system can take minutes to cancel jobs


@dataclass(frozen=True)
class RunRequest:
    """What the coordinator is asked to do."""

    cluster: Cluster
    packed_work: PackedWork
    tasks: list[Task]
    environment: dict[str, str]  # the caller's, for batch jobs to inherit


def check_programs(cluster: Cluster) -> None:
    """Raise an error if this machine lacks a program that starts or stops the cluster's nodes."""
    needed: list[str] = []
    if isinstance(cluster, BatchCluster):
        needed = list(PROGRAMS[cluster.kind])
    elif isinstance(cluster, SshCluster):
        needed = ["ssh"]
    absent = [name for name in needed if not shutil.which(name)]
    if absent:
        raise ConfigError(
            f"A {cluster.kind} cluster needs {', '.join(absent)}, which this machine lacks. "
            "Run recoexp on the cluster's login node."
        )


def preview(cluster: Cluster) -> str:
    """Describe what a run would start, for `--dry-run`. For a batch system, this imports Dask."""
    if isinstance(cluster, BatchCluster):
        from recoexp.execution.cluster.batch import job_script

        script = job_script(cluster, Path(cluster.folder, f"{RUN_FOLDER_PREFIX}XXXXXXXX"), "node-1")
        return f"Up to {cluster.jobs} job(s) would run this script:\n\n{script}"
    if isinstance(cluster, SshCluster):
        hosts = [f"{host.cores or cluster.cores} on {host.name}" for host in cluster.hosts]
        return f"Workers would be started through ssh: {', '.join(hosts)}."
    assert isinstance(cluster, ExistingCluster)
    return f"The fits would go to the scheduler at {cluster.address}."


def run_on_cluster(work: Work, tasks: list[Task], sink: Sink, *, cluster: Cluster) -> None:
    """Give each fit's record to `sink`. A fit that is left undone, for lost nodes, has none."""
    request = RunRequest(cluster, PackedWork.of(work), tasks, dict(os.environ))
    # Dask prints a traceback for each lost connection. We say instead what it means for the run.
    coordinator = ChildProcess("recoexp.execution.cluster.coordinator", show_output=False)
    try:
        coordinator.send(request)
        _collect_records(coordinator, sink)
    except ChildDiedError as cause:
        raise RecoexpError(
            f"The process that runs Dask has died ({cause}). "
            "What was finished is kept: run the same command to go on."
        ) from None
    finally:
        with uninterrupted():
            _stop(coordinator, sink)


def _collect_records(coordinator: ChildProcess, sink: Sink) -> None:
    while True:
        message = coordinator.receive(timeout=SECONDS_BETWEEN_WAKINGS)
        if isinstance(message, Record):
            sink(message)
        elif isinstance(message, Notice):
            log.log(message.level, "%s", message.text)
        elif isinstance(message, Fatal):
            raise message.error_class(message.text)
        elif isinstance(message, Finished):
            return


def _stop(coordinator: ChildProcess, sink: Sink) -> None:
    """Wait until it has stopped the nodes, and pass on its last records and notices."""
    coordinator.ask_to_exit()
    if not coordinator.exits_within(_SECONDS_UNTIL_NOTICE):
        log.warning("Waiting for the nodes to stop, for up to %d s.", _SECONDS_TO_CLEAN_UP)
        if not coordinator.exits_within(_SECONDS_TO_CLEAN_UP):
            log.warning("The nodes could not be stopped in time. Check for jobs that are left.")
    coordinator.kill()
    with suppress(ChildDiedError):
        for message in iter(lambda: coordinator.receive(timeout=0), None):
            if isinstance(message, Notice):
                log.log(message.level, "%s", message.text)
            elif isinstance(message, Record):
                with suppress(ResultsError):  # a full disk is what ended the run, and is reported
                    sink(message)
