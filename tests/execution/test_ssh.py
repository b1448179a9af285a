import asyncio
import os
import shlex
import signal
import socket
import ssl

import psutil
import pytest
from distributed import Client, Security

from recoexp.execution.cluster.tracker import MOST_LOSSES
from tests.execution.lab import FITS, free_port, listening, slow, wait_until_gone


@slow
def test_hosts_need_none_of_the_files_and_a_killed_node_changes_no_byte(lab, login, expected):
    lab.allow(3)
    run = lab.start("--shard", "1/1", *lab.over_ssh(login, cores=2))
    node = lab.worker_of_call(5, run).parent()
    workers = node.children()
    assert len(workers) == 2
    for name in ("ratings.csv", "gated.py", "study.yaml"):
        (lab.folder / name).unlink()
    next(lab.out.rglob("aest-*")).unlink()
    node.kill()
    wait_until_gone(workers)
    replacement = lab.worker_of_call(6, run).parent()
    lab.allow(None)
    assert "this node is lost" in lab.finish(run)
    assert len(lab.records()) == FITS
    assert lab.tables() == expected
    wait_until_gone([replacement])


def test_only_holders_of_the_key_are_served_and_ctrl_c_leaves_nothing(lab, login, tmp_path):
    (tmp_path / "scratch").mkdir()
    lab.env["TMPDIR"] = str(tmp_path / "scratch")
    lab.allow(0)
    port = free_port()
    run = lab.start(*lab.over_ssh(login, port=port))
    worker = lab.worker_of_call(1, run)
    command, node = psutil.Process(run.pid), worker.parent()

    (folder,) = (tmp_path / "scratch").glob(".recoexp-run-*")
    (coordinator,) = command.children()
    assert listening(command) == []
    assert listening(coordinator) == [("127.0.0.1", port)]
    assert [host for host, _ in listening(node)] == ["127.0.0.1"]
    assert listening(worker) == []
    for address in (*listening(coordinator), *listening(node)):
        assert _reply(address, tls=False) == _reply(address, tls=True) == b""
    with pytest.raises(OSError):
        asyncio.run(_submit(f"tls://127.0.0.1:{port}", _stranger()))
    for process in (command, coordinator, *coordinator.children(), node, node.parent(), worker):
        assert "PRIVATE KEY" not in f"{process.cmdline()} {process.environ()}"

    os.killpg(run.pid, signal.SIGINT)
    lab.finish(run, 128 + signal.SIGINT)
    wait_until_gone([coordinator, node, worker])
    assert not folder.exists()


def test_a_command_that_is_killed_outright_leaves_no_process_and_no_key(lab, login, tmp_path):
    (tmp_path / "scratch").mkdir()
    lab.env["TMPDIR"] = str(tmp_path / "scratch")
    lab.allow(0)
    run = lab.start(*lab.over_ssh(login))
    worker = lab.worker_of_call(1, run)
    processes = [*psutil.Process(run.pid).children(recursive=True), worker.parent(), worker]
    assert list((tmp_path / "scratch").glob(".recoexp-run-*"))
    run.kill()
    wait_until_gone(processes)
    assert not list((tmp_path / "scratch").iterdir())


def gated_methods(lab, count):
    """Each spells the folder in its own way, so that their fits have different keys."""
    methods = []
    for number in range(count):
        params = {"control": str(lab.control) + "/." * number}
        methods.append({"name": "gated.py:Gated", "label": f"m{number}", "params": params})
    return methods


def test_a_lost_node_costs_only_the_fit_that_it_was_running(lab, login):
    """Both methods are in one task, so Dask runs both again after the loss."""
    lab.configure(completion="mean", methods=gated_methods(lab, 2))
    lab.allow(1)
    run = lab.start("--shard", "1/30", *lab.over_ssh(login))
    node = lab.worker_of_call(2, run).parent()
    lab.wait_for_records(1, run)
    node.kill()
    lab.worker_of_call(3, run)
    lab.allow(None)
    lab.finish(run)
    assert (len(lab.calls()), len(lab.records())) == (3, 2)


@slow
def test_a_task_that_needs_more_nodes_than_dask_allows_it_is_finished(lab, login):
    """Each node lives for one fit of six, and is lost during the next."""
    lab.configure(completion="mean", methods=gated_methods(lab, 6))
    lab.allow(1)
    run = lab.start("--shard", "1/30", *lab.over_ssh(login))
    for losses in range(1, 6):
        node = lab.worker_of_call(2 * losses, run).parent()
        lab.wait_for_records(losses, run)
        workers = node.children()
        node.kill()
        wait_until_gone(workers)
        lab.allow(2 * losses + 1)
    lab.finish(run)
    assert (len(lab.calls()), len(lab.records())) == (11, 6)


@slow
def test_a_node_that_joins_late_takes_over_a_task_that_waits_on_another(lab, login):
    first, go = (shlex.quote(str(lab.folder / name)) for name in ("first", "go"))
    hold_up_the_second = f"mkdir {first} || until test -e {go}; do sleep 0.1; done"
    hosts = ["127.0.0.1", "127.0.0.1"]
    options = lab.over_ssh(login, hosts=hosts, setup=[*lab.exports, hold_up_the_second])
    lab.configure(completion="mean")
    lab.allow(0)
    run = lab.start("--shard", "1/13", *options)
    early = lab.worker_of_call(1, run).parent()
    (lab.folder / "go").touch()
    assert lab.worker_of_call(2, run).parent() != early
    lab.allow(None)
    lab.finish(run)


def _trusting(context):
    """Make the client accept any server, so that a refusal can only be the server's."""
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _reply(address, tls):
    """Dask greets every connection that it accepts, and an HTTP server would answer this."""
    context = _trusting(ssl.create_default_context())
    with socket.create_connection(address, timeout=120) as plain:
        try:
            with context.wrap_socket(plain) if tls else plain as connection:
                connection.sendall(b"GET /health HTTP/1.0\r\n\r\n")
                return connection.recv(100)
        except (ssl.SSLError, ConnectionError):
            return b""


def _stranger():
    """Credentials with another key than the run's."""

    class Stranger(Security):
        def get_connection_args(self, role):
            arguments = super().get_connection_args(role)
            _trusting(arguments["ssl_context"])
            return arguments

    return Stranger.temporary()


async def _submit(address, security):
    async with Client(address, security=security, timeout=2, asynchronous=True) as client:
        client.submit(abs, -1)


@slow
def test_a_fit_that_outlasts_every_node_is_left_undone_and_is_not_failed(lab, login):
    gated = {"name": "gated.py:Gated", "params": {"control": str(lab.control)}}
    lab.configure(completion="mean", methods=[gated, "bias"])  # in this task, Gated runs first
    lab.allow(0)
    run = lab.start("--shard", "1/30", *lab.over_ssh(login))
    for number in range(1, MOST_LOSSES + 1):
        lab.worker_of_call(number, run).parent().terminate()
    assert "method = Gated is left undone" in lab.finish(run, 1)
    assert ["result" in record for record in lab.records()] == [True]


@slow
def test_a_node_stops_a_fit_at_its_timeout(lab, login):
    lab.configure(completion="mean", fit_timeout=2)
    lab.allow(0)
    done = lab.run("--shard", "1/30", *lab.over_ssh(login), status=1)
    assert "stopped at the fit_timeout of 2 s" in done.stderr
    assert sorted("result" in record for record in lab.records()) == [False, True, True]


@slow
def test_a_node_with_other_library_versions_gives_no_record(lab, login, tmp_path):
    (tmp_path / "numba-0.1.dist-info").mkdir()
    (tmp_path / "numba-0.1.dist-info/METADATA").write_text("Name: numba\nVersion: 0.1\n")
    setup = [*lab.exports, f"PYTHONPATH=$PYTHONPATH:{tmp_path}"]
    done = lab.run(*lab.over_ssh(login, setup=setup), status=2)
    assert "its installation differs: numba 0.1, where the run has" in done.stderr
    assert lab.records() == []


@slow
def test_a_host_that_refuses_the_login_is_named_with_the_cause(lab, login):
    done = lab.run(*lab.over_ssh(["-oPubkeyAuthentication=no", *login]), status=2)
    assert "127.0.0.1 ended before it joined" in done.stderr
    assert "Permission denied" in done.stderr
