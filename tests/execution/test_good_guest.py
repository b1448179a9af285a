"""`recoexp.run` with workers or a cluster, inside a user's own program."""

import json
import sys

from tests.conftest import posix_only
from tests.execution.lab import INPUTS

pytestmark = posix_only


def run_host_script(lab, **options):
    lab.finish(lab.spawn([sys.executable, INPUTS / "host_script.py", json.dumps(options)]))
    assert (lab.folder / "starts").read_text() == "started\n"


def test_workers_run_in_a_thread_and_in_an_event_loop_and_leave_the_program_as_it_was(lab):
    run_host_script(lab, jobs=2)


def test_a_cluster_runs_in_a_thread_and_in_an_event_loop_and_leaves_the_program_as_it_was(
    lab, login
):
    _, cluster_file = lab.over_ssh(login)
    run_host_script(lab, cluster=cluster_file)
