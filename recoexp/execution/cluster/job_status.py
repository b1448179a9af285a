"""Asking a batch system whether a job has ended, or is queued in a state that it never leaves.

A hold that a person set is no such state: they may lift it, and a new job would defeat it.
"""

import re
import subprocess
from dataclasses import dataclass

STATUS_PROGRAMS = {"slurm": "squeue", "pbs": "qstat", "sge": "qstat"}

_SECONDS_TO_ANSWER = 60
_UNKNOWN_JOB = re.compile("invalid job id|unknown job|job has finished|do not exist", re.I)

_SLURM_ENDED = re.compile(
    "COMPLETED|FAILED|CANCELLED|TIMEOUT|NODE_FAIL|BOOT_FAIL|OUT_OF_MEMORY|DEADLINE|PREEMPTED"
)
# Reasons for which SLURM itself holds a job, as in "launch failed requeued held".
_SLURM_HOLDS = re.compile(".*requeued.held|JobHoldMaxRequeue|BadConstraints")
# Limits that one job breaks alone. Those on all of a user's jobs together pass with time.
_SLURM_LIMITS = re.compile(
    "PartitionTimeLimit|PartitionConfig|MaxMemPerLimit|(Account|QOS)NotAllowed|InvalidQOS"
    "|(QOS|Assoc)Max.*Per(Job|Node)(Limit)?|QOSMin.*"
)
_PBS_STUCK = re.compile("job held, too many failed attempts|Can Never Run", re.I)


@dataclass(frozen=True)
class JobStatus:
    """With neither field set, the job waits or runs, or the batch system gave no answer."""

    ended: bool = False
    stuck_because: str = ""  # it starts with the batch system's own words


def job_status(kind: str, job: str) -> JobStatus:
    if kind == "slurm":
        query, read = ["--noheader", "--format=%T|%Q|%P|%r", "--jobs"], _slurm_status
    elif kind == "pbs":
        query, read = ["-f"], _pbs_status
    else:
        query, read = ["-j"], _sge_status
    done = call([STATUS_PROGRAMS[kind], *query, job])
    if done.returncode:
        return JobStatus(ended=bool(_UNKNOWN_JOB.search(done.stderr + done.stdout)))
    if not done.stdout.strip():
        return JobStatus(ended=True)
    return read(job, done.stdout)


def _slurm_status(job: str, reply: str) -> JobStatus:
    found = re.search(r"^(\w+)\|(.*?)\|(.*?)\|(.*)$", reply, re.MULTILINE)
    if not found:
        return JobStatus()
    state, priority, partitions, reason = found.groups()
    if state != "PENDING":
        return JobStatus(ended=bool(_SLURM_ENDED.fullmatch(state)))
    held = priority == "0" and _SLURM_HOLDS.fullmatch(reason)
    if held or reason == "DependencyNeverSatisfied":
        return JobStatus(stuck_because=reason)
    # Of several partitions, the reason may be that of one, while another can run the job.
    if "," not in partitions and _SLURM_LIMITS.fullmatch(reason):
        advice = f"Check account, cores, memory and walltime against the limits of {partitions}."
        return JobStatus(stuck_because=f"{reason}. {advice}")
    return JobStatus()


def _pbs_status(job: str, reply: str) -> JobStatus:
    unfolded = reply.replace("\n\t", "")
    attributes = dict(re.findall(r"^ +(\S+) = (.*)$", unfolded, re.MULTILINE))
    state, comment = attributes.get("job_state"), attributes.get("comment", "")
    if state in ("H", "Q") and _PBS_STUCK.match(comment):
        return JobStatus(stuck_because=comment)
    return JobStatus(ended=state in ("C", "F"))


def _sge_status(job: str, reply: str) -> JobStatus:
    """A reason can outlast its error, and most versions give the state only in the list of jobs."""
    reason = re.search(r"^error reason[ \d]*:\s*(.+)$", reply, re.MULTILINE)
    if not reason:
        return JobStatus()
    for line in call([STATUS_PROGRAMS["sge"]]).stdout.splitlines():
        fields = line.split()  # number, priority, name, user, state, ...
        if len(fields) > 4 and fields[0] == job and "E" in fields[4]:
            return JobStatus(stuck_because=f"state {fields[4]}, {reason[1].strip()}")
    return JobStatus()


def call(command: list[str], text: str = "") -> subprocess.CompletedProcess[str]:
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
