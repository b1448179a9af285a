"""A worker: a process that does nothing but fit, one task at a time, on one thread.

It reads a parcel and then tasks from standard input, and writes a record as each fit ends. It also
says when a fit runs and when it waits for the compiler, so that its parent can time the fit.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

import psutil

from recoexp.errors import RecoexpError, one_line
from recoexp.execution.packing import PackedWork
from recoexp.execution.tasks import Record, Task, run_task
from recoexp.threads import ONE_THREAD

_SECONDS_TO_EXIT = 3
_STARTED, _COMPILING, _COMPILED = "started", "compiling", "compiled"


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
        self._started: float | None = None  # when the current fit began, put later by compilation
        self._compiling_since: float | None = None

    def seconds_in_fit(self) -> float:
        """How long the current fit has run, without building its split and compiling."""
        until, started = self._compiling_since or time.monotonic(), self._started
        return 0.0 if started is None else until - started

    def load(self, parcel: PackedWork) -> None:
        self.send(parcel)
        if refusal := self.receive().get("refusal"):
            raise RecoexpError(f"A worker refuses the study: {refusal}")

    def send(self, message: PackedWork | Task | None) -> None:
        with suppress(OSError):  # a death is met at the next read
            _write(self._process.stdin, message)

    def receive(self) -> Record:
        while isinstance(message := self._read(), str):
            now = time.monotonic()
            if message == _STARTED:
                self._started = now
            elif message == _COMPILING:
                self._compiling_since = now
            elif self._compiling_since is not None:
                if self._started is not None:
                    self._started += now - self._compiling_since
                self._compiling_since = None
        self._started = None
        return message

    def _read(self) -> Record | str:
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
        """With any processes that a plug-in started, which would keep the pipes open."""
        children = []
        if self._process.poll() is None:
            with suppress(psutil.Error):
                children = psutil.Process(self._process.pid).children(recursive=True)
        self._process.kill()
        for child in children:
            with suppress(psutil.Error):
                child.kill()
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
        work.import_methods()
    except Exception as error:
        _write(replies, {"refusal": one_line(error)})
        return
    _write(replies, {})
    _report_compilation(lambda message: _write(replies, message))
    while task := inbox.get():
        for record in run_task(work, task, on_start=lambda: _write(replies, _STARTED)):
            _write(replies, record)


def _report_compilation(report: Callable[[str], None]) -> None:
    """A fit that was stopped for compiling would never fill the cache, and so always be stopped."""
    from numba.core import event

    class Listener(event.Listener):
        depth = 0  # the compiler takes its lock again and again while it holds it

        def on_start(self, _: object) -> None:
            self.depth += 1
            if self.depth == 1:
                report(_COMPILING)

        def on_end(self, _: object) -> None:
            self.depth -= 1
            if self.depth == 0:
                report(_COMPILED)

    event.register("numba:compiler_lock", Listener())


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
