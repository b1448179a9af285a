"""The program of a worker: a process that computes one task at a time.

It is sent the packed work, and then tasks. It answers with a record as each fit ends.
"""

import gc
import os
import signal

from recoexp.errors import one_line
from recoexp.execution.messages import Fatal, WorkerStatus
from recoexp.execution.processes import ParentProcess
from recoexp.execution.tasks import run_task


def _report_compilation(parent: ParentProcess) -> None:
    """Tell the parent when numba compiles, so that this time does not count against a timeout.

    A fit that was stopped while it compiled would never fill the cache, and would always time out.
    """
    from numba.core import event  # only now is it known that numba is installed as it should be

    class Listener(event.Listener):
        depth = 0  # the compiler takes its lock again while it already holds it

        def on_start(self, _: object) -> None:
            self.depth += 1
            if self.depth == 1:
                parent.send(WorkerStatus.COMPILATION_STARTED)

        def on_end(self, _: object) -> None:
            self.depth -= 1
            if self.depth == 0:
                parent.send(WorkerStatus.COMPILATION_ENDED)

    event.register("numba:compiler_lock", Listener())


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # This also ends a worker in the middle of a long fit, as kernels release Python's lock.
    parent = ParentProcess(on_death=lambda: os._exit(1))
    try:
        work = parent.receive().unpack()
        work.import_methods()
    except Exception as error:
        parent.send(Fatal(f"A worker refuses the study: {one_line(error)}"))
        return
    gc.freeze()  # so that no collection walks through what is imported
    parent.send(WorkerStatus.READY)
    _report_compilation(parent)
    for task in iter(parent.receive, None):
        for record in run_task(work, task, lambda: parent.send(WorkerStatus.FIT_STARTED)):
            parent.send(record)


if __name__ == "__main__":
    main()
