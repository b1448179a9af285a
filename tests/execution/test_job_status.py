"""Jobs that never start, with stand-ins that print what the batch systems' programs print."""

import os
import shlex

import pytest

from recoexp.execution.cluster.job_status import JobStatus, job_status
from tests.conftest import posix_only

pytestmark = posix_only

WAITING, ENDED = JobStatus(), JobStatus(ended=True)
NO_FOLDER = "01/05/2026 14:30:48 [501:3098]: error: can't chdir to /lab: No such file or directory"
TOO_MANY = "job held, too many failed attempts to run"


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Puts a shell script first on the PATH."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def write(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return write


def printing(*lines):
    return shlex.join(["printf", r"%s\n", *lines])


def sge_qstat(state, reason):
    """Job 41 is in this state. Job 410, which is not ours, is in error."""
    details = ["=" * 62, "job_number:                 41", "job_name:                   recoexp"]
    if reason:
        details.append(f"error reason    1:          {reason}")
    details.append("scheduling info:            (Collecting of scheduler job information is off)")
    table = printing(
        "job-ID  prior   name       user         state submit/start at     queue    slots",
        "-" * 80,
        "    410 0.55500 other      ada          Eqw   01/05/2026 14:30:40              1",
        f"     41 0.55500 recoexp    Eve          {state:5} 01/05/2026 14:30:41              1",
    )
    return f'if [ "$*" = "-j 41" ]; then {printing(*details)}; else {table}; fi'


def pbs_qstat(state, comment):
    attributes = ["Job_Name = recoexp", f"job_state = {state}", f"comment = {comment}"]
    lines = printing("Job Id: 41.head", *(f"    {attribute}" for attribute in attributes), "")
    return f'[ "$*" = "-f 41" ] && {lines}'


@pytest.mark.parametrize(
    ("kind", "receipt", "qstat", "reason"),
    [
        (
            "sge",
            'Your job 41 ("recoexp") has been submitted',
            sge_qstat("Eqw", NO_FOLDER),
            f"SGE says: state Eqw, {NO_FOLDER}",
        ),
        ("pbs", "41.head", pbs_qstat("H", TOO_MANY), f"PBS says: {TOO_MANY}"),
    ],
    ids=["sge", "pbs"],
)
def test_a_stuck_job_is_cancelled_and_the_run_stops_with_the_reason(
    lab, program, kind, receipt, qstat, reason
):
    program("qsub", f"cat >/dev/null; {printing(receipt)}")
    program("qstat", qstat)
    program("qdel", 'echo "$@" >>cancelled')
    lab.configure(completion="mean")
    keys = {"jobs": 1, "memory": "1GB", "walltime": "00:30:00", "wait_seconds": 60}
    done = lab.run(*lab.cluster(kind=kind, host="127.0.0.1", folder=".", **keys), status=2)
    assert f"Job 41 cannot start, and is cancelled. {reason}" in done.stderr
    assert (lab.folder / "cancelled").read_text() == "41\n"


@pytest.mark.parametrize(
    ("state", "reason"), [("qw", ""), ("hqw", ""), ("r", ""), ("qw", NO_FOLDER), ("r", NO_FOLDER)]
)
def test_an_sge_job_is_waited_for_unless_it_is_in_error_now(program, state, reason):
    program("qstat", sge_qstat(state, reason))
    assert job_status("sge", "41") == WAITING


@pytest.mark.parametrize(
    ("state", "comment", "status"),
    [
        ("Q", "Not Running: Insufficient amount of resource: ncpus", WAITING),
        ("H", "Job held by ada on Mon Jan  5 14:30:41 2026", WAITING),
        ("R", TOO_MANY, WAITING),
        ("C", "Job started on Mon Jan 05 at 14:30", ENDED),
        (
            "Q",
            "Can Never Run: Insufficient amount of resource: nc\n\tpus",
            JobStatus(stuck_because="Can Never Run: Insufficient amount of resource: ncpus"),
        ),
    ],
)
def test_a_pbs_job_is_judged_by_its_state_and_comment(program, state, comment, status):
    program("qstat", pbs_qstat(state, comment))
    assert job_status("pbs", "41") == status


@pytest.mark.parametrize(
    ("line", "stuck"),
    [
        ("PENDING|9|a|QOSMaxWallDurationPerJobLimit", True),
        ("PENDING|9|a|AssocMaxCpuPerJobLimit", True),
        ("PENDING|0|a|BadConstraints", True),
        ("PENDING|9|a|DependencyNeverSatisfied", True),
        ("PENDING|9|a|QOSMaxJobsPerUserLimit", False),
        ("PENDING|9|a|AssocGrpCpuLimit", False),
        ("PENDING|9|a|ReqNodeNotAvail, Reserved for maintenance", False),
        ("PENDING|9|a,b|PartitionTimeLimit", False),
        ("PENDING|0|a|JobHeldAdmin", False),
    ],
)
def test_slurms_reasons_that_pass_with_time_are_told_from_those_that_do_not(program, line, stuck):
    """A one-node SLURM without accounts cannot give these."""
    program("squeue", printing(line))
    status = job_status("slurm", "41")
    assert (bool(status.stuck_because), status.ended) == (stuck, False)


@pytest.mark.parametrize(
    ("kind", "complaint", "status"),
    [
        ("sge", "Following jobs do not exist: 41", ENDED),
        ("sge", "error: failed receiving gdi request", WAITING),
        ("pbs", "qstat: 41.head Job has finished, use -x or -H", ENDED),
        ("pbs", "qstat: cannot connect to server head (errno=111)", WAITING),
    ],
)
def test_a_job_has_not_ended_just_because_the_server_is_down(program, kind, complaint, status):
    program("qstat", f"{printing(complaint)} >&2; exit 1")
    assert job_status(kind, "41") == status
