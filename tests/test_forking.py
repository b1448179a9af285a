"""The suite's forked runs of the command behave as fresh ones do."""

import json

import pytest

from tests.conftest import linux_only
from tests.execution.lab import Lab
from tests.planted import write_config

pytestmark = linux_only

WITNESS = """\
import json, os, sys
from recoexp.methods.baselines import Mean

class Witness(Mean):
    def fit(self, train, rng):
        is_a_fork = "fork_server.py" in " ".join(sys.orig_argv)
        seen = {"cwd": os.getcwd(), "path": sys.path, "threads": os.environ["OMP_NUM_THREADS"]}
        seen["path"] = list(dict.fromkeys(seen["path"]))
        print(json.dumps([is_a_fork, seen]))
        return super().fit(train, rng)
"""


@pytest.fixture(autouse=True)
def forks_allowed(monkeypatch):
    monkeypatch.delenv("RECOEXP_FRESH_PROCESSES", raising=False)


def test_a_forked_worker_sees_what_a_fresh_one_does_and_a_new_variable_gets_a_fresh_one(
    tmp_path, recoexp
):
    (tmp_path / "witness.py").write_text(WITNESS)
    write_config(tmp_path, study="compare", methods=["witness.py:Witness"], holdout={"repeats": 1})

    def report(out, **options):
        done = recoexp("run", "study.yaml", "--shard", "1/1", "--out", out, **options)
        (line,) = [line for line in done.stderr.splitlines() if line.startswith("[")]
        return json.loads(line)

    is_a_fork, seen = report("forked")
    assert is_a_fork
    assert report("fresh", env={"ANYTHING": "new"}) == [False, seen]


def test_a_file_that_hides_a_library_does_so_in_the_tests_too(tmp_path, recoexp):
    (tmp_path / "typer.py").write_text("raise SystemExit('mine')")
    assert recoexp("--version", status=1).stderr == "mine\n"


def test_the_guard_on_sockets_watches_a_fork_too(tmp_path):
    lab = Lab(tmp_path)
    # This raises the event that the guard listens for, and opens no socket.
    (lab.folder / "stray.py").write_text(
        "import sys\nsys.audit('socket.connect', None, ('elsewhere', 1))"
    )
    lab.command("methods", "stray.py:Stray", status=2)
    assert lab.strays.read_text() == "socket.connect ('elsewhere', 1)\n"
