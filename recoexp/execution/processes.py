"""Child processes that exchange pickled messages with their parent, over standard input and output.

`multiprocessing` would not do. It imports the user's script again, which then needs a `__main__`
guard, it leaves a helper process running, and Dask's own processes may not use it.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Any

import psutil

from recoexp.cores import allow_cores
from recoexp.execution.messages import Cores
from recoexp.threads import ONE_THREAD

_SECONDS_TO_EXIT = 3
_END_OF_OUTPUT = object()


class ChildDiedError(Exception):
    """The child process is gone. The message gives the cause."""


class ChildProcess:
    """The parent's handle on a process that runs one of our modules."""

    def __init__(self, module: str, *, show_output: bool, files: Sequence[int] = ()) -> None:
        """`files` are descriptors that it inherits."""
        import_path = os.pathsep.join(entry for entry in sys.path if isinstance(entry, str))
        stderr = subprocess.DEVNULL
        if show_output and sys.__stderr__ is not None:
            stderr = 2  # the descriptor itself, as a notebook's sys.stderr may have none
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": import_path},
            pass_fds=files,
            process_group=0,  # Ctrl-C is for the parent to handle
        )
        self._cores = 1
        self._inbox: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read_messages, daemon=True)
        self._reader.start()

    def send(self, message: object) -> None:
        """Send a message. If the child has died, the next `receive` says so."""
        pickled = pickle.dumps(message)
        with suppress(OSError, ValueError):  # the pipe is broken, or `kill` has closed it
            self._process.stdin.write(pickled)
            self._process.stdin.flush()

    def allow_cores(self, count: int) -> None:
        """Only a change is sent, as a child that is in native code may not empty its pipe."""
        if count != self._cores:
            self._cores = count
            self.send(Cores(count))

    def receive(self, timeout: float | None) -> object:
        """Return the next message, or None if none comes within `timeout` seconds."""
        try:
            message = self._inbox.get(timeout=timeout)
        except queue.Empty:
            if self._process.poll() is not None:
                self.kill()  # a process that the child left behind is keeping the pipe open
            return None
        if message is _END_OF_OUTPUT:
            self.wait()
            raise ChildDiedError(_cause_of_death(self._process.returncode))
        return message

    def ask_to_exit(self) -> None:
        self.send(None)
        self._close_input()

    def wait(self, seconds: float = _SECONDS_TO_EXIT) -> None:
        """Give the child this long to exit by itself, and then kill it."""
        self.exits_within(seconds)
        self.kill()

    def exits_within(self, seconds: float) -> bool:
        try:
            self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return False
        return True

    def kill(self) -> None:
        """Kill the child and any processes that it started, which would keep the pipes open."""
        descendants = []
        if self._process.poll() is None:
            with suppress(psutil.Error):
                descendants = psutil.Process(self._process.pid).children(recursive=True)
        self._process.kill()
        for descendant in descendants:
            with suppress(psutil.Error):
                descendant.kill()
        self._process.wait()
        self._close_input()
        self._reader.join(_SECONDS_TO_EXIT)
        self._inbox.put(_END_OF_OUTPUT)  # so that no `receive` waits, now or later

    def _close_input(self) -> None:
        with suppress(OSError):
            self._process.stdin.close()

    def _read_messages(self) -> None:
        # A pickle that is cut short can raise almost any error.
        with self._process.stdout as pipe, suppress(Exception):
            while True:
                self._inbox.put(pickle.load(pipe))
        self._inbox.put(_END_OF_OUTPUT)


def _cause_of_death(exit_status: int) -> str:
    if exit_status == -9:
        return "killed, perhaps for lack of memory"
    if exit_status < 0:
        return f"signal {-exit_status}"
    return f"exit status {exit_status}"


class ParentProcess:
    """The child's handle on its parent.

    This takes standard input and output for itself. Other code in the child, such as a plug-in,
    then reads nothing, and what it prints goes to standard error.
    """

    def __init__(self, on_death: Callable[[], None]) -> None:
        """`on_death` is called, in another thread, if the parent dies."""
        self._input: IO[bytes] = os.fdopen(os.dup(0), "rb")
        self._output: IO[bytes] = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._on_death = on_death
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._read_messages, daemon=True).start()

    def send(self, message: object) -> None:
        with suppress(OSError):  # the parent has died, which the reading thread deals with
            self._output.write(pickle.dumps(message))
            self._output.flush()

    def receive(self) -> Any:
        """Wait for the next message. None means that this process should exit."""
        return self._inbox.get()

    def _read_messages(self) -> None:
        try:
            message = pickle.load(self._input)
            while message is not None:
                if isinstance(message, Cores):  # it cannot wait for a fit to end
                    allow_cores(message.count)
                else:
                    self._inbox.put(message)
                message = pickle.load(self._input)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._on_death()
        finally:
            self._inbox.put(None)
