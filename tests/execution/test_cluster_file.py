import os
import shlex
import subprocess
import sys

import pytest

from recoexp.errors import ConfigError
from recoexp.execution.cluster.batch import job_script
from recoexp.execution.cluster.file import read_cluster
from tests.conftest import ROOT, posix_only
from tests.execution.lab import free_port

EXAMPLES = ROOT / "configs/clusters"
BATCH = "jobs: 2\ncores: 4\nmemory: 8GiB\nwalltime: 12:00:00\n"


def read(tmp_path, text):
    (tmp_path / "cluster.yaml").write_text(text)
    return read_cluster(tmp_path / "cluster.yaml")


@pytest.mark.parametrize("kind", ["slurm", "pbs", "sge", "ssh", "scheduler"])
def test_each_example_is_valid(kind):
    assert read_cluster(EXAMPLES / f"{kind}.yaml").kind == kind


def test_a_dry_run_reports_every_problem_of_the_cluster_file_with_its_line(lab):
    text = (
        "kind: slurm\njobs: 2\nmemory: 4GB\nwalltime: 1:00:00\nqeue: a\nhost: 0.0.0.0\ncores: 0\n"
    )
    (lab.folder / "cluster.yaml").write_text(text)
    lines = lab.run("--cluster", "cluster.yaml", "--dry-run", status=2).stderr.splitlines()
    assert [line.split(": ")[:2] for line in lines] == [
        ["cluster.yaml:5", "qeue"],
        ["cluster.yaml:6", "host"],
        ["cluster.yaml:7", "cores"],
    ]
    assert 'Did you mean "queue"?' in lines[0]


def test_a_dry_run_shows_the_job_script_and_writes_nothing(lab):
    done = lab.run("--cluster", EXAMPLES / "pbs.yaml", "--dry-run")
    assert "#PBS -l walltime=02:00:00" in done.stderr
    assert not lab.out.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind: slrum", 'Did you mean "slurm"'),
        ("jobs: 2", "kind: a cluster file needs this key"),
        ("kind: slurm\njobs: 1\nmemory: 16\nwalltime: 2:00:00", "memory: give a size"),
        ("kind: slurm\njobs: 1\nmemory: 1GB\nwalltime: 2:00", "walltime: give a time"),
        (f"kind: slurm\n{BATCH}queue: a b", "queue: give one word"),
        (f'kind: slurm\n{BATCH}directives: ["-x\\nls"]', "give one option"),
        (f"kind: slurm\n{BATCH}resources: a=1", "this is for pbs and sge"),
        (f"kind: pbs\n{BATCH}folder: absent", "absent is not a folder"),
        ("kind: ssh\nhosts: [-v]", "give a host's name"),
        ("kind: ssh\nhosts: [a]\npython: .venv/bin/python", "a path that starts with /"),
        ("kind: scheduler\naddress: localhost", "give tls://HOST:PORT"),
        ("kind: scheduler\naddress: tls://a:1\ntls: {ca: x, cert: x, key: x}", "cannot read"),
    ],
)
def test_a_wrong_value_is_refused_with_the_way_to_mend_it(tmp_path, text, message):
    with pytest.raises(ConfigError, match=message):
        read(tmp_path, text)


def test_jobs_and_cluster_do_not_go_together(lab):
    options = lab.cluster(kind="ssh", hosts=["127.0.0.1"], host="127.0.0.1")
    assert "does not go with --cluster" in lab.run("--jobs", "2", *options, status=2).stderr


def test_without_the_extra_the_message_gives_the_install_command(lab, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['distributed'] = None")
    lab.env["PYTHONPATH"] = os.pathsep.join([str(tmp_path), lab.env["PYTHONPATH"]])
    options = lab.cluster(kind="ssh", hosts=["127.0.0.1"], host="127.0.0.1")
    assert "pip install '.[cluster]'" in lab.run(*options, status=2).stderr


def test_a_broken_dask_configuration_is_named(lab, tmp_path):
    (tmp_path / "dask.yaml").write_text("distributed: [")
    lab.env["DASK_CONFIG"] = str(tmp_path / "dask.yaml")
    lab.configure(completion="mean")
    options = lab.cluster(kind="scheduler", address=f"tcp://127.0.0.1:{free_port()}")
    assert "dask.yaml" in lab.run(*options, status=2).stderr


@pytest.mark.parametrize(("directives", "count"), [("[]", 0), ("[-cwd]", 1)])
def test_an_sge_job_starts_in_the_current_folder_only_if_asked(tmp_path, directives, count):
    cluster = read(tmp_path, f"kind: sge\n{BATCH}queue: big-cwd\ndirectives: {directives}")
    lines = job_script(cluster, tmp_path, "node-1").splitlines()
    assert lines.count("#$ -cwd") == count
    assert "#$ -q big-cwd" in lines


@posix_only
@pytest.mark.parametrize(
    ("kind", "prefix", "directives"),
    [
        ("pbs", "#PBS", ["-q q", "-A 7", "-l select=1:ncpus=4:mem=8192MB", "-l walltime=12:00:00"]),
        ("sge", "#$", ["-q q", "-P 7", "-pe smp 4", "-l mem_free=2048M", "-l h_rt=12:00:00"]),
    ],
)
def test_a_job_script_asks_for_its_resources_and_keeps_paths_as_text(lab, kind, prefix, directives):
    python = lab.folder / "python"
    probe = "import os, sys; print(os.environ['SET_UP'], sys.stdin.read(), *sys.argv[-3:])"
    python.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", probe])} "$@"\n')
    python.chmod(0o755)
    (lab.folder / "ticket.json").write_text("the-ticket")
    more = f"queue: q\naccount: 7\nsetup: [cat, export SET_UP=yes]\npython: >-\n  {python}\n"
    script = job_script(read(lab.folder, f"kind: {kind}\n{BATCH}{more}"), lab.folder, "node-1")
    header = script.split("\n\n")[0].splitlines()
    assert {f"{prefix} {directive}" for directive in directives} <= set(header)
    subprocess.run(["bash", "-c", script], check=True)
    log = (lab.folder / "node-1.log").read_text()
    assert log == "yes the-ticket recoexp.execution.cluster.node node-1 4\n"
