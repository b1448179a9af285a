"""A program that imports recoexp once, and then forks a copy of itself for each `python -m`.

Its argument is the descriptor of a listening socket, on which `forking.py` sends the requests. It
ends when its standard input does. It calls none of recoexp's functions, so a copy has nothing in
their caches.
"""

import atexit
import gc
import importlib
import io
import json
import os
import runpy
import select
import socket
import sys
import threading
from pathlib import Path

LONGEST_REQUEST = 2**20
# Its sitecustomize only watches sockets, so a copy may run it late.
GUARD = Path(__file__).parent / "execution" / "inputs" / "guard"

# What recoexp imports only once it needs it.
LIBRARIES = (
    "bs4",
    "implicit",
    "matplotlib.backends.backend_pdf",
    "scipy.stats",
    "sklearn.cluster",
    "sklearn.decomposition",
)


def preload():
    """Import the package, and have numba and matplotlib do the work of their first use."""
    import numba
    from matplotlib.figure import Figure

    import recoexp

    package = Path(recoexp.__file__).parent
    for path in sorted(package.rglob("*.py")):
        parts = path.relative_to(package.parent).with_suffix("").parts
        is_a_program = parts[-1] in ("__main__", "worker")
        if not is_a_program and "cluster" not in parts:  # Dask is large, and seldom used
            importlib.import_module(".".join(parts).removesuffix(".__init__"))
    for name in LIBRARIES:
        importlib.import_module(name)

    numba.njit(lambda: 0)()
    figure = Figure()
    figure.subplots().plot([0, 1])
    figure.savefig(io.BytesIO())
    gc.collect()
    gc.freeze()  # a copy's collections would otherwise touch, and so copy, every page


def fork_own_workers(address):
    # By its path, so that `tests` stays free to be imported from wherever a copy finds it.
    forking = runpy.run_path(str(Path(__file__).with_name("forking.py")))
    forking["fork_workers"](forking["ForkServer"](address))


def serve(listener):
    """Answer requests. This returns only in a copy, with what that is to run."""
    while True:
        readable, _, _ = select.select([listener, sys.stdin], [], [])
        if sys.stdin in readable:
            sys.exit()
        connection, _ = listener.accept()
        with connection:
            message, streams, _, _ = socket.recv_fds(connection, LONGEST_REQUEST, 3)
            if not message:  # the sender was killed
                continue
            request = json.loads(message)
            if "status_of" in request:
                answer = exit_status(request["status_of"])
            elif would_import_other_code(request["path"]):
                answer = None
            else:
                answer = os.fork()
                if answer == 0:
                    return request, streams
            for stream in streams:
                os.close(stream)
            try:
                connection.send(json.dumps(answer).encode())
            except BrokenPipeError:
                continue


def exit_status(pid):
    """None while the process runs."""
    ended, status = os.waitpid(pid, os.WNOHANG)
    if not ended:
        return None
    return os.waitstatus_to_exitcode(status)


def would_import_other_code(path):
    """Whether these folders hide a module that is imported already, or add to Python's start."""
    taken = {*sys.modules, "sitecustomize", "usercustomize"}
    for folder in set(path) - {*sys.path, str(GUARD)}:
        for entry in Path(folder).glob("*"):
            is_module = entry.suffix == ".py" or (entry / "__init__.py").exists()
            if is_module and entry.stem in taken:
                return True
    return False


def run(request, streams):
    """Become the process that was asked for."""
    import numpy as np

    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.setpgid(0, 0)  # a signal to its group must not reach the server
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.path[:] = dict.fromkeys(request["path"] + sys.path)
    importlib.invalidate_caches()
    if str(GUARD) in sys.path:
        runpy.run_path(str(GUARD / "sitecustomize.py"))
    sys.argv[1:] = request["arguments"]
    np.random.seed()  # or code that forgot its seed would give the same numbers in every copy
    runpy._run_module_as_main(request["module"])  # what `python -m` itself calls


def exit_quickly(status):
    """Exit as Python does, but do not free every object, which takes longer than many commands."""
    if not isinstance(status, int | None):
        print(status, file=sys.stderr)
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status or 0)


if __name__ == "__main__":
    preload()
    print("ready")
    with socket.socket(fileno=int(sys.argv[1])) as listener:
        fork_own_workers(listener.getsockname())
        request, streams = serve(listener)
    try:
        run(request, streams)
    except SystemExit as ending:
        exit_quickly(ending.code)
    exit_quickly(0)
