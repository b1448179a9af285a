"""Runs on a Dask cluster that someone else started."""

import shutil
import sys
from collections import Counter

import pandas as pd
import psutil
import pytest
from distributed import Security

from tests.conftest import ROOT, posix_only
from tests.execution.lab import FITS, free_port, slow, wait_for, wait_until_gone

pytestmark = posix_only

# It keeps a list of what its scheduler holds of recoexp's in the file "held".
_CLUSTER = """
import asyncio, sys
from pathlib import Path
from distributed import Nanny, Scheduler, Security

async def main(port):
    roles = "scheduler", "worker"
    files = {f"tls_{role}_{part}": part for role in roles for part in ("cert", "key")}
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
    local |= {"protocol": "tls", "security": Security(tls_ca_file="cert", **files)}
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "4")
    async with Scheduler(port=port, **local) as scheduler:
        async with Nanny(scheduler.address, nthreads=2, env=threads, local_directory=".", **local):
            print("ready", flush=True)
            while True:
                await asyncio.sleep(0.1)
                events = [topic for topic, kept in scheduler.get_events().items() if kept]
                held = [*scheduler.plugins, *scheduler.handlers, *scheduler.task_metadata, *events]
                ours = [name for name in (*held, *scheduler.tasks) if name.startswith("recoexp")]
                Path("held.tmp").write_text(" ".join(ours))
                Path("held.tmp").replace("held")

asyncio.run(main(int(sys.argv[1])))
"""


def start_cluster(lab, first_on_path=None):
    """Returns its process, and the options that run on it."""
    for part, text in Security.temporary().get_tls_config_for_role("client").items():
        (lab.folder / part).write_text(text or "")
    port = free_port()
    path = lab.env["PYTHONPATH"]
    if first_on_path is not None:
        path = f"{first_on_path}:{path}"
    process = lab.spawn([sys.executable, "-c", _CLUSTER, str(port)], PYTHONPATH=path)
    wait_for(lambda: "ready" in process.output(), process.output, process)
    tls = {"ca": "cert", "cert": "cert", "key": "key"}
    return process, lab.cluster(kind="scheduler", address=f"tls://127.0.0.1:{port}", tls=tls)


@slow
def test_each_of_a_nodes_threads_gets_a_process_and_a_deadly_fit_fails_alone(
    lab, finished, expected
):
    cluster, options = start_cluster(lab)
    before = set(psutil.Process(cluster.pid).children(recursive=True))
    fatal = lab.control / f"fatal-{finished.calls()[-1][1]}"
    fatal.touch()
    lab.allow(0)
    run = lab.start("--shard", "1/1", *options)
    assert lab.worker_of_call(1, run) != lab.worker_of_call(2, run)
    lab.allow(None)
    assert "its worker died 3 times" in lab.finish(run, 1)
    assert Counter("result" in record for record in lab.records()) == {True: FITS - 1, False: 1}
    assert {threads for _, _, threads in lab.calls()} == {"1"}
    assert set(psutil.Process(cluster.pid).children(recursive=True)) == before

    fatal.unlink()
    lab.compute(*options)
    assert lab.tables() == expected


def cluster_with_another(file, lab, tmp_path):
    """The options of a cluster whose nodes have another copy of this file."""
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    shutil.copytree(ROOT / "recoexp", theirs / "recoexp")
    ours.mkdir()
    for folder in (ours, theirs):
        shutil.copy(lab.folder / "gated.py", folder / "my_methods.py")
    with (theirs / file).open("a") as source:
        source.write("CHANGED = True\n")
    lab.env["PYTHONPATH"] += f":{ours}"
    lab.configure("my_methods:Gated", completion="mean")
    return start_cluster(lab, theirs)[1]


@slow
def test_a_node_with_another_recoexp_gives_no_record(lab, tmp_path):
    options = cluster_with_another("recoexp/seeds.py", lab, tmp_path)
    assert "its installation differs: recoexp's code" in lab.run(*options, status=2).stderr
    assert lab.records() == []


@slow
def test_a_node_with_another_copy_of_a_plug_in_gives_no_score_of_it(lab, tmp_path):
    options = cluster_with_another("my_methods.py", lab, tmp_path)
    assert "its worker has another copy" in lab.run(*options, status=1).stderr
    assert set(pd.read_csv(lab.out / "fits.csv")["method"]) == {"bias", "mean"}
    assert set(pd.read_csv(lab.out / "failures.csv")["method"]) == {"Gated"}


def test_a_run_whose_machine_goes_down_leaves_nothing_on_the_cluster(lab):
    _, options = start_cluster(lab)
    lab.configure(completion="mean")
    lab.allow(0)
    run = lab.start(*options)
    workers = [lab.worker_of_call(number, run) for number in (1, 2)]
    held = lab.folder / "held"
    wait_for(held.read_text, run.output, run)
    (coordinator,) = psutil.Process(run.pid).children()
    coordinator.kill()
    assert "runs Dask has died" in lab.finish(run, 2)
    wait_until_gone(workers)
    wait_for(lambda: not held.read_text(), held.read_text)


@slow
def test_the_loss_of_the_scheduler_ends_the_run_with_a_message(lab):
    cluster, options = start_cluster(lab)
    lab.allow(1)
    run = lab.start(*options)
    lab.wait_for_records(1, run)
    cluster.kill()
    assert "What was finished is kept" in lab.finish(run, 2)


@slow
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "needs credentials"),
        ({"tls": dict.fromkeys(("ca", "cert", "key"), "ratings.csv")}, "cannot connect"),
    ],
)
def test_missing_or_unusable_credentials_give_a_message(lab, keys, message):
    lab.configure(completion="mean")
    options = lab.cluster(kind="scheduler", address=f"tls://127.0.0.1:{free_port()}", **keys)
    assert message in lab.run(*options, status=2).stderr
