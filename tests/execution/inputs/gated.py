"""A plug-in that tests can hold up or turn against its worker, through files in `control`."""

import os
import signal
import time
from pathlib import Path

import numpy as np

from recoexp.methods import Method


class Gated(Method):
    """The training mean plus a seeded random number."""

    control: str

    def fit(self, train, rng):
        control, mark = Path(self.control), train.values.mean() + rng.random()
        with (control / "calls").open("a") as calls:
            calls.write(f"{os.getpid()} {mark} {os.environ['OPENBLAS_NUM_THREADS']}\n")
        number = len((control / "calls").read_text().splitlines())
        print("A plug-in may print.")
        if (control / f"fatal-{mark}").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        while any(number > int(gate.suffix[1:]) for gate in control.glob("gate.*")):
            time.sleep(0.02)
        return lambda pairs: np.full(len(pairs.users), mark)
