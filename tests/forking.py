"""Runs of `python -m` that skip the imports, which take longer than most tests' studies.

On Linux, such a run is a fork of `fork_server.py`, with its own arguments, folder, environment,
streams and exit status. A fresh Python starts instead wherever a fork could behave differently:
- a variable of the environment has changed, as a library may read it when it is imported;
- a folder on the import path has a module with the name of one that is imported already;
- RECOEXP_FRESH_PROCESSES is set, as the fixture `fresh_processes` does for one test.

Forks share one seed of string hashes. They are not children of the process that asks for them, so
they do not inherit a limit or a umask that it has set.
"""

import atexit
import io
import json
import os
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from types import SimpleNamespace

from recoexp.execution import processes

# A fork follows the first two. The others are set by pytest, and by importing scikit-learn.
_HARMLESS_VARIABLES = ("PYTHONPATH", "STRAY_ADDRESSES", "PYTEST_", "KMP_")


class ForkServer:
    """The handle on `fork_server.py`, which is started when it is first needed."""

    def __init__(self, address=None):
        self._address = address
        self._environment = dict(os.environ)
        self._lock = threading.Lock()

    def fork(self, command, *, cwd, env, streams):
        """Returns the process's ID, or None if this command needs a fresh Python."""
        if sys.platform != "linux" or "RECOEXP_FRESH_PROCESSES" in env:
            return None
        if _settings(env) != _settings(self._environment):
            return None
        start = command.index("-m")
        module, *arguments = command[start + 1 :]
        path = []
        if "-P" not in command[:start]:
            path.append(str(cwd))
        if env.get("PYTHONPATH"):
            path += [os.path.normpath(cwd / entry) for entry in env["PYTHONPATH"].split(os.pathsep)]
        request = {
            "module": module,
            "arguments": arguments,
            "cwd": str(cwd),
            "env": env,
            "path": path,
        }
        return self.ask(request, streams)

    def ask(self, request, streams=()):
        with self._lock:
            if self._address is None:
                self._address = self._start()
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            connection.connect(self._address)
            socket.send_fds(connection, [json.dumps(request).encode()], streams)
            return json.loads(connection.recv(100))

    def _start(self):
        folder = tempfile.mkdtemp(prefix="forks-")  # only this user can reach a socket in it
        atexit.register(shutil.rmtree, folder)
        address = f"{folder}/socket"
        program = Path(__file__).with_name("fork_server.py")
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(address)
            listener.listen()
            server = subprocess.Popen(
                [sys.executable, "-P", "-u", program, str(listener.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=self._environment,
                pass_fds=[listener.fileno()],
                text=True,
            )
        atexit.register(server.communicate)
        output = ""
        for line in server.stdout:
            if line == "ready\n":
                break
            output += line
        else:
            raise RuntimeError(f"The fork server did not start:\n{output}")
        # No fork would show a warning that an import gives, though every user would see it.
        assert "Warning" not in output, output
        return address


def _settings(env):
    return {name: value for name, value in env.items() if not name.startswith(_HARMLESS_VARIABLES)}


class Fork:
    """As much of `subprocess.Popen` as recoexp and the tests use."""

    def __init__(self, server, pid, stdin=None, stdout=None):
        self._server = server
        self._lock = threading.Lock()  # the server gives an exit status only once
        self.pid = pid
        self.stdin = stdin
        self.stdout = stdout
        self.returncode = None

    def poll(self):
        with self._lock:
            if self.returncode is None:
                self.returncode = self._server.ask({"status_of": self.pid})
            return self.returncode

    def wait(self, timeout=None):
        started = time.monotonic()
        while self.poll() is None:
            if timeout is not None and time.monotonic() - started > timeout:
                raise subprocess.TimeoutExpired(f"process {self.pid}", timeout)
            time.sleep(0.01)
        return self.returncode

    def kill(self):
        with self._lock:
            if self.returncode is None:
                os.kill(self.pid, signal.SIGKILL)


def run(server, command, *, cwd, env, timeout):
    """As `subprocess.run`, with the output captured as text."""
    our_output, their_output = os.pipe()
    our_errors, their_errors = os.pipe()
    streams = [os.open(os.devnull, os.O_RDONLY), their_output, their_errors]
    pid = server.fork(command, cwd=Path(cwd).resolve(), env=env, streams=streams)
    for stream in streams:
        os.close(stream)
    with os.fdopen(our_output, "rb", 0) as stdout, os.fdopen(our_errors, "rb", 0) as stderr:
        if pid is None:
            return subprocess.run(
                command, cwd=cwd, env=env, capture_output=True, encoding="utf-8", timeout=timeout
            )
        process = Fork(server, pid)
        try:
            output, errors = _read_to_the_end([stdout, stderr], timeout)
            return subprocess.CompletedProcess(command, process.wait(timeout), output, errors)
        finally:
            process.kill()


def _read_to_the_end(pipes, timeout):
    """The text of each pipe. A process that the command leaves behind keeps them open."""
    received = dict.fromkeys(pipes, b"")
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ)
        deadline = time.monotonic() + timeout
        while selector.get_map():
            assert time.monotonic() < deadline, f"The output has no end: {[*received.values()]}"
            for key, _ in selector.select(1):
                more = key.fileobj.read(2**16)
                received[key.fileobj] += more
                if not more:
                    selector.unregister(key.fileobj)
    return [io.TextIOWrapper(io.BytesIO(content), "utf-8").read() for content in received.values()]


def fork_workers(server):
    """Have the workers that recoexp starts from this process be forks too."""

    def start(command, *, stdin, stdout, stderr, env, pass_fds, process_group):
        assert stdin == stdout == subprocess.PIPE
        if "recoexp.execution.worker" in command and stderr == 2 and not pass_fds:
            their_input, our_input = os.pipe()
            our_output, their_output = os.pipe()
            streams = [their_input, their_output, stderr]
            pid = server.fork(command, cwd=Path.cwd(), env=env, streams=streams)
            os.close(their_input)
            os.close(their_output)
            if pid is not None:
                return Fork(server, pid, os.fdopen(our_input, "wb"), os.fdopen(our_output, "rb"))
            os.close(our_input)
            os.close(our_output)
        pipes = {"stdin": stdin, "stdout": stdout, "stderr": stderr, "pass_fds": pass_fds}
        return subprocess.Popen(command, env=env, process_group=process_group, **pipes)

    processes.subprocess = SimpleNamespace(**vars(subprocess) | {"Popen": start})
