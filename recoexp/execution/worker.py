"""A worker: a process that does nothing but fit, one task at a time, on one thread.

It reads a parcel and then tasks from standard input, and writes a record as each fit ends.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

from recoexp.errors import RecoexpError, one_line
from recoexp.execution.parcel import Parcel
from recoexp.execution.tasks import Record, Task, run_task
from recoexp.threads import ONE_THREAD

_SECONDS_TO_EXIT = 3


class DiedError(Exception):
    """The worker is gone. The message gives the cause."""


class Worker:
    """The parent's end. It is no `multiprocessing` child, as Dask's processes may have none."""

    def __init__(self) -> None:
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Ctrl-C is for the parent to handle
        )

    def load(self, parcel: Parcel) -> None:
        self.send(parcel)
        if refusal := self.receive().get("refusal"):
            raise RecoexpError(f"A worker refuses the study: {refusal}")

    def send(self, message: Parcel | Task | None) -> None:
        with suppress(OSError):  # a death is met at the next read
            _write(self._process.stdin, message)

    def receive(self) -> Record:
        try:
            return pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise DiedError(_cause(self._wait())) from None

    def dismiss(self) -> None:
        """Let it exit in good order, so that it removes its temporary files."""
        self.send(None)
        self._wait()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _wait(self) -> int:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_EXIT)
        self.kill()
        return self._process.returncode


def _cause(status: int) -> str:
    if status == -9:
        return "killed, perhaps for lack of memory"
    return f"signal {-status}" if status < 0 else f"exit status {status}"


def _write(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, replies = _take_pipes()
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    try:
        work = inbox.get().open()
    except Exception as error:
        _write(replies, {"refusal": one_line(error)})
        return
    _write(replies, {})
    while task := inbox.get():
        for record in run_task(work, task):
            _write(replies, record)


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Out of a plug-in's reach: it reads nothing, and what it prints goes to standard error."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def _listen(requests: IO[bytes], inbox: queue.SimpleQueue[Any]) -> None:
    """Exits with the parent, also during a long fit, as kernels release the interpreter's lock."""
    try:
        while (message := pickle.load(requests)) is not None:
            inbox.put(message)
    except (EOFError, OSError, pickle.UnpicklingError):
        os._exit(1)
    inbox.put(None)


if __name__ == "__main__":
    try:
        _serve()
    except BrokenPipeError:
        os._exit(1)
