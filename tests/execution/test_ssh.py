import asyncio
import os
import signal
import socket
import ssl

import psutil
import pytest
from distributed import Client, Security

from recoexp.execution.cluster.dispatch import MOST_LOSSES
from tests.execution.daemons import running_sshd
from tests.execution.lab import FITS, free_port, listening, slow, wait_until_gone


@pytest.fixture(scope="module")
def login(tmp_path_factory):
    with running_sshd(tmp_path_factory.mktemp("sshd")) as options:
        yield options


def over_ssh(lab, login, **changes):
    keys = {"kind": "ssh", "hosts": ["127.0.0.1"], "host": "127.0.0.1", "ssh_options": login}
    return lab.cluster(**keys | {"setup": lab.exports} | changes)


def test_hosts_need_none_of_the_files_and_a_killed_node_changes_no_byte(lab, login, expected):
    lab.allow(3)
    run = lab.start("--shard", "1/1", *over_ssh(lab, login, cores=2))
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
    run = lab.start(*over_ssh(lab, login, port=port))
    worker = lab.worker_of_call(1, run)
    driver, node = psutil.Process(run.pid), worker.parent()

    (folder,) = (tmp_path / "scratch").glob(".recoexp-run-*")
    assert listening(driver) == [("127.0.0.1", port)]
    assert [host for host, _ in listening(node)] == ["127.0.0.1"]
    assert listening(worker) == []
    for address in (*listening(driver), *listening(node)):
        assert _reply(address, tls=False) == _reply(address, tls=True) == b""
    with pytest.raises(OSError):
        asyncio.run(_submit(f"tls://127.0.0.1:{port}", _stranger()))
    for process in (driver, *driver.children(), node, node.parent(), worker):
        assert "PRIVATE KEY" not in f"{process.cmdline()} {process.environ()}"

    os.killpg(run.pid, signal.SIGINT)
    lab.finish(run, 128 + signal.SIGINT)
    wait_until_gone([node, worker])
    assert not folder.exists()


def _trusting(context):
    """Then it is the server that refuses, and not the client."""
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
    """With a key of its own."""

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
    lab.configure(completion="mean", methods=[gated, "mean"])
    lab.allow(0)
    run = lab.start("--shard", "1/26", *over_ssh(lab, login))
    for number in range(1, MOST_LOSSES + 1):
        lab.worker_of_call(number, run).parent().terminate()
    assert "method = Gated is left undone" in lab.finish(run, 1)
    assert ["result" in record for record in lab.records()] == [True]


@slow
def test_a_node_with_other_library_versions_gives_no_record(lab, login, tmp_path):
    (tmp_path / "numba-0.1.dist-info").mkdir()
    (tmp_path / "numba-0.1.dist-info/METADATA").write_text("Name: numba\nVersion: 0.1\n")
    setup = [*lab.exports, f"PYTHONPATH=$PYTHONPATH:{tmp_path}"]
    done = lab.run(*over_ssh(lab, login, setup=setup), status=2)
    assert "its installation differs: numba 0.1, where the run has" in done.stderr
    assert lab.records() == []


@slow
def test_a_host_that_refuses_the_login_is_named_with_the_cause(lab, login):
    done = lab.run(*over_ssh(lab, ["-oPubkeyAuthentication=no", *login]), status=2)
    assert "127.0.0.1 ended before it joined" in done.stderr
    assert "Permission denied" in done.stderr
