"""What the benchmarks share. Import it first, so that every library gets one thread."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from recoexp.threads import ONE_THREAD

os.environ.update(ONE_THREAD)

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "benchmarks" / "peers"
PEERS_PYTHON = ROOT / ".venv-peers" / "bin" / "python"
RECOEXP = [sys.executable, "-m", "recoexp"]

# pip does this for the peers, and for any install of ours but an editable one.
compileall.compile_dir(ROOT / "recoexp", quiet=1)


class Measured(NamedTuple):
    seconds: float  # on the clock
    largest_gb: float  # the peak of the largest process
    total_gb: float  # the peak of all processes together, sampled
    output: str
    cpu_seconds: float  # of all its processes


def measure(*command: object, env: dict[str, str] | None = None) -> Measured:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        started, total = time.perf_counter(), 0
        arguments = [str(part) for part in command]
        child = subprocess.Popen(
            arguments, stdout=output, stderr=messages, env=os.environ | (env or {})
        )
        for poll in range(10**9):
            pid, status, usage = os.wait4(child.pid, os.WNOHANG)
            if pid:
                break
            if poll % 20 == 0:
                total = max(total, _memory_of_tree(child.pid))
            time.sleep(0.01)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        messages.seek(0)
        if child.returncode:
            sys.exit(f"{' '.join(arguments)} failed:\n{messages.read()}")
        largest = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        cpu = usage.ru_utime + usage.ru_stime
        return Measured(seconds, largest / 1e9, max(total, largest) / 1e9, output.read(), cpu)


def _memory_of_tree(pid: int) -> int:
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        return sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True)))
    return 0


def local_copy(name: str) -> Path | None:
    """A published data set in the folder that RECOEXP_TEST_DATA names."""
    folder = os.environ.get("RECOEXP_TEST_DATA")
    return Path(folder, name).resolve() if folder else None


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))
