"""The program of the coordinator: the process that holds a run's Dask client and scheduler.

It is sent one `RunRequest`, and answers with records and notices. It stops the nodes when the run
ends, when its parent asks it to exit, and when its parent is killed.
"""

import _thread
import logging
import os
import signal
import threading

from recoexp.errors import RecoexpError, one_line, system_errors_explained
from recoexp.execution.messages import Fatal, Finished, Notice
from recoexp.execution.processes import ParentProcess

log = logging.getLogger("recoexp")


class _LogToParent(logging.Handler):
    def __init__(self, parent: ParentProcess) -> None:
        super().__init__()
        self._parent = parent

    def emit(self, record: logging.LogRecord) -> None:
        self._parent.send(Notice(record.getMessage(), record.levelno))


def _interrupt_when_told_to_exit(parent: ParentProcess) -> None:
    parent.receive()
    if os.name == "posix":
        # A real signal also ends a wait for the network.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        _thread.interrupt_main()


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)  # which raises KeyboardInterrupt
    parent = ParentProcess(on_death=lambda: None)  # `receive` then returns None
    request = parent.receive()
    if request is None:
        return
    threading.Thread(target=_interrupt_when_told_to_exit, args=(parent,), daemon=True).start()
    os.environ.clear()
    os.environ.update(request.environment)
    log.addHandler(_LogToParent(parent))
    log.setLevel(logging.INFO)
    try:
        # Imported here, so that the user is told if Dask cannot load, as with a bad config file.
        from recoexp.execution.cluster.lifecycle import run_request

        with system_errors_explained():
            run_request(request, parent.send)
        parent.send(Finished())
    except RecoexpError as error:
        parent.send(Fatal(str(error), type(error)))
    except KeyboardInterrupt:
        parent.send(Fatal("The process that runs Dask was stopped. What was finished is kept."))
    except Exception as error:
        parent.send(Fatal(f"Dask has failed ({one_line(error)}). What was finished is kept."))


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # all is cleaned up, and Dask's exit handlers would wait for lost peers
