"""Nodes as jobs of SLURM, PBS or SGE.

dask-jobqueue writes the directives. The rest is done here, as it quotes nothing in a script, and
neither notices nor replaces a job that has ended.
"""

import logging
import math
import re
import shlex
import subprocess
from pathlib import Path
from typing import Any

from dask.utils import parse_bytes

from recoexp.execution.cluster.file import Batch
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
_QUERIES = {
    "slurm": ["squeue", "--noheader", "--format=%T", "--jobs"],
    "pbs": ["qstat"],
    "sge": ["qstat", "-j"],
}
_UNKNOWN_JOB = re.compile("invalid job id|unknown job|job has finished|do not exist", re.I)
_TICKET = "ticket.json"
_SECONDS_TO_ANSWER = 60


def programs(cluster: Batch) -> list[str]:
    job = _JOBS[cluster.kind]
    return [job.submit_command, job.cancel_command, _QUERIES[cluster.kind][0]]


def job_script(cluster: Batch, folder: Path, name: str) -> str:
    """The log is opened by the shell, as directives cannot hold every path."""
    log_file, ticket = (shlex.quote(str(folder / file)) for file in (f"{name}.log", _TICKET))
    return (
        f"#!/bin/bash -l\n{_directives(cluster)}\n\n"
        f"exec >>{log_file} 2>&1 || exit\n"
        f"{node_script(cluster, name, cluster.cores)} <{ticket}\n"
    )


def _directives(cluster: Batch) -> str:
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
        job_extra_directives=[*extra, *cluster.directives],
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
        done = _call([self._job.submit_command], job_script(self._cluster, self._folder, name))
        # A site's own notices can come first.
        found = re.search(self._job.job_id_regexp, done.stdout.strip().rpartition("\n")[2])
        if done.returncode or not found:
            reply = (done.stderr + done.stdout).strip()
            raise LaunchError(f"{self._job.submit_command} took no job: {reply}")
        self._ids[name] = found["job_id"]
        return f"Job {found['job_id']}"

    def has_ended(self, name: str) -> bool:
        done = _call([*_QUERIES[self._cluster.kind], self._ids[name]])
        if done.returncode:
            return bool(_UNKNOWN_JOB.search(done.stderr + done.stdout))
        return done.stdout.strip() in ("", "COMPLETED", "FAILED", "CANCELLED", "TIMEOUT")

    def stop(self, names: list[str]) -> None:
        command = [self._job.cancel_command, *(self._ids[name] for name in names)]
        if names and _call(command).returncode and not all(map(self.has_ended, names)):
            log.warning("Some jobs may be left. Cancel them with: %s", shlex.join(command))


def _call(command: list[str], text: str = "") -> subprocess.CompletedProcess[str]:
    """In a process group of its own, so that Ctrl-C cannot lose a job's number."""
    try:
        return subprocess.run(
            command,
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=_SECONDS_TO_ANSWER,
            process_group=0,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))
