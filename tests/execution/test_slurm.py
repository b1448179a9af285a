import shlex
import signal

import pytest

from tests.conftest import COMMAND, ROOT
from tests.execution.daemons import running_slurm
from tests.execution.lab import FITS, slow, wait_for, wait_until_gone


@pytest.fixture(scope="module")
def daemons():
    with running_slurm() as slurm:
        yield slurm


@pytest.fixture
def slurm(daemons, lab):
    lab.env |= daemons.env
    yield daemons
    lab.close()
    daemons.clear()


def on_slurm(lab, **changes):
    keys = {"kind": "slurm", "jobs": 1, "memory": "1GB", "walltime": "00:30:00", "queue": "lab"}
    keys |= {"host": "127.0.0.1", "folder": ".", "setup": lab.exports}
    return lab.cluster(**keys | changes)


def test_the_array_script_gives_the_bytes_of_a_local_run(lab, slurm, expected):
    program = lab.folder / "recoexp"
    program.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    program.chmod(0o755)
    script = ROOT / "configs/clusters/array.sbatch"
    command = ["bash", script, lab.folder / "study.yaml", lab.out, "2"]
    logs = lab.folder.parent
    lab.finish(lab.spawn([*command, f"--chdir={logs}"], RECOEXP=str(program)))
    slurm.wait_until_empty()
    assert len(slurm.jobs("completed")) >= 3, [path.read_text() for path in logs.glob("*.log")]
    assert len(lab.journals()) == 2
    assert lab.published() == expected


def test_a_job_that_is_ended_midway_is_replaced_and_the_bytes_are_those_of_a_local_run(
    lab, slurm, expected
):
    lab.allow(3)
    run = lab.start("--shard", "1/1", *on_slurm(lab))
    lab.worker_of_call(4, run)
    lab.wait_for_records(10, run)
    slurm("scancel", *slurm.jobs())  # the signals that its wall time would bring
    wait_for(lambda: "this node is lost" in run.output(), run.output, run)
    lab.allow(None)
    lab.finish(run)
    assert len(lab.records()) == FITS
    assert lab.tables() == expected
    slurm.wait_until_empty()
    assert not list(lab.folder.glob(".recoexp-run-*"))


@slow
def test_sigterm_cancels_running_and_queued_jobs_and_removes_the_private_key(lab, slurm):
    lab.allow(0)
    run = lab.start(*on_slurm(lab, jobs=2, cores=2))
    workers = [lab.worker_of_call(number, run) for number in (1, 2)]
    (queued,) = slurm.jobs("pending")
    (ticket,) = lab.folder.glob(".recoexp-run-*/ticket.json")
    assert "PRIVATE KEY" in ticket.read_text()
    assert [path.stat().st_mode & 0o777 for path in (ticket, ticket.parent)] == [0o600, 0o700]
    script = slurm("scontrol", "write", "batch_script", queued, "-")
    assert "recoexp.execution.cluster.node" in script and "PRIVATE" not in script

    run.terminate()
    assert "run the same command" in lab.finish(run, 128 + signal.SIGTERM)
    assert queued in slurm.jobs("cancelled")
    assert not slurm.jobs("pending,running")
    assert not ticket.parent.exists()
    wait_until_gone(workers)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"queue": "absent"}, "invalid partition"),
        ({"python": "/absent/python"}, "/absent/python: No such file"),
        ({"directives": ["--hold"], "wait_seconds": 1}, "No worker has arrived"),
    ],
)
@slow
def test_a_run_that_gets_no_worker_says_why(lab, slurm, changes, message):
    lab.configure(completion="mean")
    assert message in lab.run(*on_slurm(lab, **changes), status=2).stderr
    assert not slurm.jobs("pending,running")
