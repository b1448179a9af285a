"""Asking a batch system whether a job has ended, or is stuck in the queue for good.

A job that a person has put on hold is not stuck. They may release it, and to submit another in its
place would defeat the hold.
"""

import re
import subprocess
from dataclasses import dataclass
from typing import NamedTuple


class Programs(NamedTuple):
    """The commands of a batch system."""

    submit: str
    cancel: str
    status: str


PROGRAMS = {
    "slurm": Programs("sbatch", "scancel", "squeue"),
    "pbs": Programs("qsub", "qdel", "qstat"),
    "sge": Programs("qsub", "qdel", "qstat"),
}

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
    """If neither field is set, the job is waiting or running, or the system gave no answer."""

    ended: bool = False
    stuck_because: str = ""  # it starts with the batch system's own words


def job_status(kind: str, job: str) -> JobStatus:
    if kind == "slurm":
        options = ["--noheader", "--format=%T|%Q|%P|%r", "--jobs"]
        read_reply = _slurm_status
    elif kind == "pbs":
        options = ["-f"]
        read_reply = _pbs_status
    else:
        options = ["-j"]
        read_reply = _sge_status
    done = run_program([PROGRAMS[kind].status, *options, job])
    if done.returncode:
        return JobStatus(ended=bool(_UNKNOWN_JOB.search(done.stderr + done.stdout)))
    if not done.stdout.strip():
        return JobStatus(ended=True)
    return read_reply(job, done.stdout)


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
    # With several partitions, the reason may hold for only one, while another can run the job.
    if "," not in partitions and _SLURM_LIMITS.fullmatch(reason):
        advice = f"Check account, cores, memory and walltime against the limits of {partitions}."
        return JobStatus(stuck_because=f"{reason}. {advice}")
    return JobStatus()


def _pbs_status(job: str, reply: str) -> JobStatus:
    unfolded = reply.replace("\n\t", "")
    attributes = dict(re.findall(r"^ +(\S+) = (.*)$", unfolded, re.MULTILINE))
    state = attributes.get("job_state")
    comment = attributes.get("comment", "")
    if state in ("H", "Q") and _PBS_STUCK.match(comment):
        return JobStatus(stuck_because=comment)
    return JobStatus(ended=state in ("C", "F"))


def _sge_status(job: str, reply: str) -> JobStatus:
    reason = re.search(r"^error reason[ \d]*:\s*(.+)$", reply, re.MULTILINE)
    if not reason:
        return JobStatus()
    # The reason is still shown after the error has been cleared, so the state has to be checked.
    # Most versions give the state only in the list of all jobs.
    for line in run_program([PROGRAMS["sge"].status]).stdout.splitlines():
        fields = line.split()  # number, priority, name, user, state, ...
        if len(fields) > 4 and fields[0] == job and "E" in fields[4]:
            return JobStatus(stuck_because=f"state {fields[4]}, {reason[1].strip()}")
    return JobStatus()


def run_program(command: list[str], stdin: str = "") -> subprocess.CompletedProcess[str]:
    """Run a batch system's command. One that cannot start or hangs gets exit status 1."""
    try:
        return subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=_SECONDS_TO_ANSWER,
            process_group=0,  # so that a signal to our group cannot lose a new job's number
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))
