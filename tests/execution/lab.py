"""A tiny study in a folder, and the means to watch and disturb its runs."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from recoexp.execution.plan import Plan
from recoexp.execution.tasks import unfinished
from recoexp.files import STORE
from recoexp.reporting.frames import to_csv
from recoexp.runner.opening import open_study
from recoexp.runner.reading import manifest_of, results_from_records
from tests.conftest import COMMAND, ROOT, run_recoexp

INPUTS = Path(__file__).parent / "inputs"
FITS = 90  # 2 × 2 cells × 5 repeats, and 10 splits for fidelity, by 3 methods

slow = pytest.mark.skipif(
    not os.environ.get("RECOEXP_SLOW_TESTS"), reason="RECOEXP_SLOW_TESTS is not set"
)


def wait_for(condition, explain, process=None):
    """Return the first true value of `condition`. Fails if `process` ends before there is one."""
    deadline = time.monotonic() + 300
    while True:
        has_ended = process is not None and process.poll() is not None
        found = condition()
        if found:
            return found
        assert not has_ended and time.monotonic() < deadline, explain()
        time.sleep(0.02)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until_gone(processes):
    wait_for(lambda: all(map(is_gone, processes)), lambda: f"still running: {processes}")


def listening(process):
    """The addresses at which the process accepts connections."""
    ports = process.net_connections("tcp")
    return [tuple(port.laddr) for port in ports if port.status == psutil.CONN_LISTEN]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def write_ratings(path):
    rng = np.random.default_rng(0)
    taste = 3 + rng.normal(size=(40, 1)) + rng.normal(size=25) + rng.normal(size=(40, 25)) / 2
    cells = np.argwhere(rng.random(taste.shape) < 0.6)
    rows = [f"u{u},i{i},{np.clip(round(taste[u, i]), 1, 5)}\n" for u, i in cells]
    path.write_text("".join(["user,item,rating\n", *rows]))


class Lab:
    """A study in a folder whose name would break any script that failed to quote it."""

    def __init__(self, parent):
        name = """a "lab's" $HOME `x` 100%j"""
        if os.name == "nt":
            name = name.replace('"', "")
        self.folder = parent / name
        self.control, self.out = self.folder / "control", self.folder / "out"
        self.control.mkdir(parents=True)
        self.strays = parent / "stray-addresses"
        path = [INPUTS / "guard", ROOT, *filter(None, [os.environ.get("PYTHONPATH")])]
        self.env = {
            "PYTHONPATH": os.pathsep.join(map(str, path)),
            "STRAY_ADDRESSES": str(self.strays),
        }
        self._started = []
        write_ratings(self.folder / "ratings.csv")
        shutil.copy(INPUTS / "gated.py", self.folder)
        self.configure()

    def configure(self, plug_in="gated.py:Gated", **changes):
        config = {
            "datasets": [{"path": "ratings.csv"}],
            "completion": {"params": {"sweeps": 5}},
            "grid": {"n": [20, 30], "m": [15], "density": [0.3, 0.5]},
            "holdout": {"repeats": 5},
            "methods": [
                "mean",
                {"name": plug_in, "params": {"control": str(self.control)}},
                "bias",
            ],
            "metrics": ["mae"],
        }
        (self.folder / "study.yaml").write_text(json.dumps(config | changes))

    def cluster(self, **keys):
        """Write a cluster file, and return the options that run on it."""
        (self.folder / "cluster.yaml").write_text(json.dumps(keys))
        return "--cluster", "cluster.yaml"

    def over_ssh(self, login, **changes):
        keys = {"kind": "ssh", "hosts": ["127.0.0.1"], "host": "127.0.0.1", "ssh_options": login}
        return self.cluster(**keys | {"setup": self.exports} | changes)

    @property
    def exports(self):
        """Setup lines that give a node this environment."""
        return [f"export {name}={shlex.quote(value)}" for name, value in self.env.items()]

    def command(self, *arguments, status=0):
        return run_recoexp(*arguments, cwd=self.folder, env=self.env, status=status)

    def run(self, *options, status=0):
        return self.command("run", "study.yaml", "--out", "out", *options, status=status)

    def compute(self, *options, status=0):
        """Compute all of the fits, and draw no figures."""
        return self.run("--shard", "1/1", *options, status=status)

    def start(self, *options):
        return self.spawn([*COMMAND, "run", "study.yaml", "--out", "out", *options])

    def spawn(self, command, **env):
        log = self.folder / f"{len(self._started)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | self.env | env,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        process.output = log.read_text
        self._started.append(process)
        return process

    def finish(self, process, status=0):
        process.wait(300)
        assert "Traceback" not in process.output(), process.output()
        assert process.returncode == status, f"{process.returncode}: {process.output()}"
        return process.output()

    def close(self):
        for process in reversed(self._started):
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
            process.kill()

    def allow(self, count):
        """Hold up every call of the plug-in after this many, or none for None."""
        gates = set(self.control.glob("gate.*"))
        if count is not None:
            (self.control / f"gate.{count}").touch()
        for gate in gates - {self.control / f"gate.{count}"}:
            gate.unlink()

    def calls(self):
        """The process, the fit's mark and the BLAS threads of each call of the plug-in."""
        path = self.control / "calls"
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    def worker_of_call(self, number, run):
        wait_for(lambda: len(self.calls()) >= number, run.output, run)
        return psutil.Process(int(self.calls()[number - 1][0]))

    def fits_before_call(self, number):
        """How many fits a single worker ends before the plug-in's call with this number."""
        tasks = unfinished(open_study(self.folder / "study.yaml").tasks(), ())
        methods = [fit.where["method"] for task in tasks for fit in task.fits]
        return [i for i, method in enumerate(methods) if method == "Gated"][number - 1]

    def wait_for_records(self, count, run):
        wait_for(lambda: len(self.records()) >= count, run.output, run)

    def journals(self):
        return sorted((self.out / STORE).glob("journal-*.jsonl"))

    def records(self):
        records = []
        for path in self.journals():
            whole_lines = path.read_bytes().split(b"\n")[:-1]
            records += [json.loads(line)["record"] for line in whole_lines]
        return records

    def published(self):
        return {name: (self.out / f"{name}.csv").read_bytes() for name in ("fits", "summary")}

    def tables(self):
        """What `published` would give after `recoexp report`, without the cost of drawing."""
        plan = Plan.load(self.out / STORE)
        tables = results_from_records(self.out, plan, manifest_of(plan, self.out)).tables
        return {name: to_csv(tables[name]) for name in ("fits", "summary")}
