"""Nodes as jobs of SLURM, PBS or SGE.

dask-jobqueue writes the directives. The rest of a job's script is written here, because
dask-jobqueue does not quote the paths in it. See `fleet` for why we also submit the jobs ourselves.
"""

import logging
import math
import re
import shlex
from pathlib import Path
from typing import Any

from dask.utils import parse_bytes

from recoexp.execution.cluster.file import BatchCluster
from recoexp.execution.cluster.job_status import PROGRAMS, job_status, run_program
from recoexp.execution.cluster.launcher import Launcher, LaunchError, node_script
from recoexp.execution.signals import uninterrupted
from recoexp.files.atomic import writing

# Importing dask-jobqueue makes Ctrl-C exit with status 0. This block restores the signal handlers.
with uninterrupted():
    from dask_jobqueue.pbs import PBSJob
    from dask_jobqueue.sge import SGEJob
    from dask_jobqueue.slurm import SLURMJob

log = logging.getLogger(__name__)

_JOB_CLASSES: dict[str, Any] = {"slurm": SLURMJob, "pbs": PBSJob, "sge": SGEJob}
_DIRECTIVE_PREFIXES = {"slurm": "#SBATCH", "pbs": "#PBS", "sge": "#$"}
# sbatch refuses each of our options on the left beside one that starts as on the right.
_SLURM_CONFLICTS = {"--mem=": "--mem-per-", "--cpus-per-task=": "--cpus-per-g"}
_TICKET_FILE = "ticket.json"


def job_script(cluster: BatchCluster, folder: Path, name: str) -> str:
    """Return the script of the job that runs the node `name`."""
    log_file = shlex.quote(str(folder / f"{name}.log"))
    ticket_file = shlex.quote(str(folder / _TICKET_FILE))
    # The shell opens the log, because a directive cannot hold every path.
    return (
        f"#!/bin/bash -l\n{_directives(cluster)}\n\n"
        f"exec >>{log_file} 2>&1 || exit\n"
        f"{node_script(cluster, name, cluster.cores)} <{ticket_file}\n"
    )


def _directives(cluster: BatchCluster) -> str:
    """Put the user's directives after ours, as the last value of an option is the one used."""
    prefix = _DIRECTIVE_PREFIXES[cluster.kind]
    unwanted = tuple(f"{prefix} {option}" for option in _unwanted_options(cluster))
    header = _jobqueue_header(cluster).splitlines()
    ours = [line for line in header if not line.startswith(unwanted)]
    theirs = [f"{prefix} {directive}" for directive in cluster.directives]
    return "\n".join(ours + theirs)


def _unwanted_options(cluster: BatchCluster) -> list[str]:
    """Return the options to drop from the directives that dask-jobqueue writes."""
    if cluster.kind == "sge":
        return ["-cwd"]  # a node needs no file from here, and fails if it cannot see this folder
    if cluster.kind == "slurm":
        given = " ".join(cluster.directives)
        return [ours for ours, theirs in _SLURM_CONFLICTS.items() if theirs in given]
    return []


def _jobqueue_header(cluster: BatchCluster) -> str:
    options: dict[str, Any] = {"account": cluster.account}
    extra = ["-o /dev/null"]
    if cluster.kind == "pbs":
        options["resource_spec"] = cluster.resources
        extra += ["-j oe", "-S /bin/bash"]
    elif cluster.kind == "sge":
        megabytes_per_core = math.ceil(parse_bytes(cluster.memory) / cluster.cores / 2**20)
        resources = cluster.resources or f"mem_free={megabytes_per_core}M"
        options = {"project": cluster.account, "resource_spec": resources}
        extra += ["-S /bin/bash"]
        if cluster.cores > 1 or cluster.parallel_environment:
            extra += [f"-pe {cluster.parallel_environment or 'smp'} {cluster.cores}"]
    return _JOB_CLASSES[cluster.kind](
        job_name="recoexp",
        cores=cluster.cores,
        memory=cluster.memory,
        processes=1,
        walltime=cluster.walltime,
        queue=cluster.queue,
        job_extra_directives=extra,
        **options,
    ).job_header


class BatchLauncher(Launcher):
    """Keeps the ticket in a private file, as some systems let other users read a job's script."""

    def __init__(self, cluster: BatchCluster, folder: Path, ticket: bytes) -> None:
        super().__init__(folder)
        self._cluster = cluster
        self._programs = PROGRAMS[cluster.kind]
        self._job_ids: dict[str, str] = {}  # by the node's name
        ticket_file = folder / _TICKET_FILE
        with writing(ticket_file):
            ticket_file.touch(mode=0o600)
            ticket_file.write_bytes(ticket)

    def start(self, slot: int, name: str) -> str:
        done = run_program([self._programs.submit], job_script(self._cluster, self._folder, name))
        last_line = done.stdout.strip().rpartition("\n")[2]  # a site's own notices can come first
        found = re.search(_JOB_CLASSES[self._cluster.kind].job_id_regexp, last_line)
        if done.returncode or not found:
            reply = (done.stderr + done.stdout).strip()
            raise LaunchError(f"{self._programs.submit} took no job: {reply}")
        self._job_ids[name] = found["job_id"]
        return f"Job {found['job_id']}"

    def failure(self, name: str) -> str | None:
        status = job_status(self._cluster.kind, self._job_ids[name])
        if status.stuck_because:
            system = self._cluster.kind.upper()
            return f"cannot start, and is cancelled. {system} says: {status.stuck_because}"
        if status.ended:
            return self._describe_early_end(name)
        return None

    def stop(self, names: list[str]) -> None:
        if not names:
            return
        jobs = [self._job_ids[name] for name in names]
        command = [self._programs.cancel, *jobs]
        if run_program(command).returncode == 0:
            return
        # Cancelling also fails if a job has already ended, which needs no warning.
        if not all(job_status(self._cluster.kind, job).ended for job in jobs):
            log.warning("Some jobs may be left. Cancel them with: %s", shlex.join(command))
