"""Nodes as jobs of SLURM, PBS or SGE.

dask-jobqueue writes the directives. The rest is done here, as it quotes nothing in a script, and
neither notices nor replaces a job that has ended.
"""

import logging
import math
import re
import shlex
from pathlib import Path
from typing import Any

from dask.utils import parse_bytes

from recoexp.execution.cluster.file import Batch
from recoexp.execution.cluster.job_status import STATUS_PROGRAMS, call, job_status
from recoexp.execution.cluster.launcher import Launcher, LaunchError, node_script
from recoexp.execution.signals import uninterrupted
from recoexp.files.atomic import writing

# This puts our handlers back: once imported, dask-jobqueue answers Ctrl-C with exit status 0.
with uninterrupted():
    from dask_jobqueue.pbs import PBSJob
    from dask_jobqueue.sge import SGEJob
    from dask_jobqueue.slurm import SLURMJob

log = logging.getLogger(__name__)

_JOBS: dict[str, Any] = {"slurm": SLURMJob, "pbs": PBSJob, "sge": SGEJob}
_PREFIXES = {"slurm": "#SBATCH", "pbs": "#PBS", "sge": "#$"}
# sbatch refuses each of our options on the left beside one that starts as on the right.
_SLURM_CONFLICTS = {"--mem=": "--mem-per-", "--cpus-per-task=": "--cpus-per-g"}
_TICKET = "ticket.json"


def programs(cluster: Batch) -> list[str]:
    job = _JOBS[cluster.kind]
    return [job.submit_command, job.cancel_command, STATUS_PROGRAMS[cluster.kind]]


def job_script(cluster: Batch, folder: Path, name: str) -> str:
    """The log is opened by the shell, as directives cannot hold every path."""
    log_file, ticket = (shlex.quote(str(folder / file)) for file in (f"{name}.log", _TICKET))
    return (
        f"#!/bin/bash -l\n{_directives(cluster)}\n\n"
        f"exec >>{log_file} 2>&1 || exit\n"
        f"{node_script(cluster, name, cluster.cores)} <{ticket}\n"
    )


def _directives(cluster: Batch) -> str:
    """The user's come last, as the last value of an option counts."""
    prefix = _PREFIXES[cluster.kind]
    unwanted = tuple(f"{prefix} {option}" for option in _unwanted_options(cluster))
    ours = [line for line in _header(cluster).splitlines() if not line.startswith(unwanted)]
    theirs = [f"{prefix} {directive}" for directive in cluster.directives]
    return "\n".join(ours + theirs)


def _unwanted_options(cluster: Batch) -> list[str]:
    if cluster.kind == "sge":
        return ["-cwd"]  # a node needs no file from here, and fails if it cannot see this folder
    if cluster.kind == "slurm":
        given = " ".join(cluster.directives)
        return [ours for ours, theirs in _SLURM_CONFLICTS.items() if theirs in given]
    return []


def _header(cluster: Batch) -> str:
    options: dict[str, Any] = {"account": cluster.account}
    extra = ["-o /dev/null"]
    if cluster.kind == "pbs":
        options["resource_spec"] = cluster.resources
        extra += ["-j oe", "-S /bin/bash"]
    elif cluster.kind == "sge":
        per_core = math.ceil(parse_bytes(cluster.memory) / cluster.cores / 2**20)
        resources = cluster.resources or f"mem_free={per_core}M"
        options = {"project": cluster.account, "resource_spec": resources}
        extra += ["-S /bin/bash"]
        if cluster.cores > 1 or cluster.parallel_environment:
            extra += [f"-pe {cluster.parallel_environment or 'smp'} {cluster.cores}"]
    return _JOBS[cluster.kind](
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
    """The ticket is in a file and not in the script, which some systems let others read."""

    def __init__(self, cluster: Batch, folder: Path, ticket: bytes) -> None:
        super().__init__(folder)
        self._cluster, self._job = cluster, _JOBS[cluster.kind]
        self._ids: dict[str, str] = {}
        with writing(folder / _TICKET):
            (folder / _TICKET).touch(mode=0o600)
            (folder / _TICKET).write_bytes(ticket)

    def start(self, place: int, name: str) -> str:
        done = call([self._job.submit_command], job_script(self._cluster, self._folder, name))
        # A site's own notices can come first.
        found = re.search(self._job.job_id_regexp, done.stdout.strip().rpartition("\n")[2])
        if done.returncode or not found:
            reply = (done.stderr + done.stdout).strip()
            raise LaunchError(f"{self._job.submit_command} took no job: {reply}")
        self._ids[name] = found["job_id"]
        return f"Job {found['job_id']}"

    def failure(self, name: str) -> str | None:
        status = job_status(self._cluster.kind, self._ids[name])
        if status.stuck_because:
            system = self._cluster.kind.upper()
            return f"cannot start, and is cancelled. {system} says: {status.stuck_because}"
        if status.ended:
            return self._early_end(name)
        return None

    def stop(self, names: list[str]) -> None:
        jobs = [self._ids[name] for name in names]
        command = [self._job.cancel_command, *jobs]
        if not jobs or call(command).returncode == 0:
            return
        if not all(job_status(self._cluster.kind, job).ended for job in jobs):
            log.warning("Some jobs may be left. Cancel them with: %s", shlex.join(command))
