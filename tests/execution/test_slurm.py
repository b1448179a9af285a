import re
import shlex
import signal

import pytest

from recoexp.execution.cluster.batch import BatchLauncher
from recoexp.execution.cluster.file import read_cluster
from tests.conftest import COMMAND, ROOT
from tests.execution.daemons import running_slurm
from tests.execution.lab import FITS, slow, wait_for, wait_until_gone

ARRAY_SCRIPT = ROOT / "configs/clusters/array.sbatch"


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


@slow
def test_the_array_script_gives_the_bytes_of_a_local_run(lab, slurm, expected):
    program = lab.folder / "recoexp"
    program.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    program.chmod(0o755)
    command = ["bash", ARRAY_SCRIPT, lab.folder / "study.yaml", lab.out, "2"]
    logs = lab.folder.parent
    lab.finish(lab.spawn([*command, f"--chdir={logs}"], RECOEXP=str(program)))
    slurm.wait_until_empty()
    assert len(slurm.jobs("completed")) >= 3, [path.read_text() for path in logs.glob("*.log")]
    assert len(lab.journals()) == 2
    assert lab.published() == expected


def requests(slurm, job):
    """Its cores and memory, in all."""
    (resources,) = [word for word in slurm.details(job) if re.match("(Req)?TRES=", word)]
    return re.search(r"cpu=\d+,mem=\w+", resources)[0]


@pytest.mark.parametrize(
    ("options", "env", "asked"),
    [
        ("", {}, "cpu=1,mem=2G"),
        ("-c 2", {}, "cpu=2,mem=4G"),
        ("--mem=8G", {}, "cpu=1,mem=8G"),
        ("--mem 8G -c 2", {}, "cpu=2,mem=8G"),
        ("--mem-per-cpu=3G -c 2", {}, "cpu=2,mem=6G"),
        ("--mem-per-gpu=5G --gpus=1", {}, "cpu=1,mem=5G"),
        ("--cpus-per-gpu=1 --gpus=1", {}, "cpu=1,mem=2G"),
        ("-c 2", {"SBATCH_MEM_PER_NODE": "3G"}, "cpu=2,mem=3G"),
        ("-c 2", {"SBATCH_MEM_PER_CPU": "3G"}, "cpu=2,mem=6G"),
        ("--gpus=1", {"SBATCH_MEM_PER_GPU": "5G"}, "cpu=1,mem=5G"),
        ("--mem=8G", {"SBATCH_MEM_PER_CPU": "3G"}, "cpu=1,mem=8G"),
    ],
)
def test_the_array_script_takes_every_way_of_asking_for_memory(lab, slurm, options, env, asked):
    command = ["bash", ARRAY_SCRIPT, "study.yaml", "out", "1", "--hold", *options.split()]
    output = lab.finish(lab.spawn(command, RECOEXP="true", **env))
    array, report = re.findall(r"Job (\d+)", output)
    assert requests(slurm, array) == requests(slurm, report) == asked


def submit(lab, monkeypatch, **changes):
    """The launcher of one job, named node-1."""
    on_slurm(lab, **changes)
    monkeypatch.setenv("SLURM_CONF", lab.env["SLURM_CONF"])
    launcher = BatchLauncher(read_cluster(lab.folder / "cluster.yaml"), lab.folder, b"")
    launcher.start(0, "node-1")
    return launcher


@pytest.mark.parametrize(
    ("directives", "asked"),
    [
        ([], "cpu=2,mem=1G"),
        (["--mem=3G"], "cpu=2,mem=3G"),
        (["--mem-per-cpu=3G"], "cpu=2,mem=6G"),
        (["--gpus=1 --mem-per-gpu 5G"], "cpu=2,mem=5G"),
        (["--gpus=1", "--cpus-per-gpu=1"], "cpu=1,mem=1G"),
    ],
)
def test_a_directive_replaces_our_own_request(lab, slurm, monkeypatch, directives, asked):
    submit(lab, monkeypatch, cores=2, memory="1GiB", directives=["--hold", *directives])
    assert [requests(slurm, job) for job in slurm.jobs()] == [asked]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"queue": "broken"}, "launch.failed.requeued.held"),
        ({"queue": "brief"}, "Partition(Config|TimeLimit).* walltime .* brief"),
        ({"cores": 64}, "PartitionConfig"),
    ],
)
def test_a_job_that_can_never_start_has_failed_with_slurms_reason(
    lab, slurm, monkeypatch, changes, reason
):
    launcher = submit(lab, monkeypatch, **changes)
    failure = wait_for(lambda: launcher.failure("node-1"), lambda: slurm("squeue"))
    assert re.search(f"SLURM says: {reason}", failure)


@pytest.mark.parametrize("directive", ["--hold", "--begin=now+1hour"])
def test_a_job_that_may_yet_start_has_not_failed(lab, slurm, monkeypatch, directive):
    launcher = submit(lab, monkeypatch, directives=[directive])
    assert launcher.failure("node-1") is None
    slurm.clear()
    assert "ended before it joined" in launcher.failure("node-1")


def test_a_job_waits_for_a_node_that_is_out_of_service(lab, slurm, monkeypatch):
    (node,) = slurm("sinfo", "--noheader", "--format=%N")
    slurm("scontrol", "update", f"NodeName={node}", "State=DRAIN", "Reason=repair")
    launcher = submit(lab, monkeypatch)

    def is_explained():
        assert launcher.failure("node-1") is None
        return re.search("DRAINED|NotAvail", " ".join(slurm("squeue", "--format=%r")))

    wait_for(is_explained, lambda: slurm("squeue"))
    assert launcher.failure("node-1") is None


def test_a_job_that_is_ended_midway_is_replaced_and_the_bytes_are_those_of_a_local_run(
    lab, slurm, expected
):
    lab.allow(3)
    run = lab.start("--shard", "1/1", *on_slurm(lab))
    lab.worker_of_call(4, run)
    lab.wait_for_records(3, run)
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
        ({"queue": "brief"}, "SLURM says: Partition"),
        ({"python": "/absent/python"}, "/absent/python: No such file"),
        ({"directives": ["--hold"], "wait_seconds": 1}, "No worker has arrived"),
    ],
)
@slow
def test_a_run_that_gets_no_worker_says_why(lab, slurm, changes, message):
    lab.configure(completion="mean")
    assert message in lab.run(*on_slurm(lab, **changes), status=2).stderr
    assert not slurm.jobs("pending,running")
