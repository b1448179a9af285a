import math
from itertools import pairwise
from types import SimpleNamespace

import pytest

from recoexp.numerics import kernels

TICK = 0.015625


class Machine:
    """Stands in for the module `time`. Its CPU time moves in steps of `tick`."""

    def __init__(self, monkeypatch, platform, tick):
        self.wall, self.cpu, self.tick = 500.0, 3.0, tick
        monkeypatch.setattr(kernels, "time", self)
        monkeypatch.setattr(kernels, "sys", SimpleNamespace(platform=platform))
        self.read = kernels.cpu_clock()

    def perf_counter(self):
        return self.wall

    def process_time(self):
        return math.floor(self.cpu / self.tick) * self.tick

    def measure(self, wall, cpu):
        started = self.read()
        self.wall += wall
        self.cpu += cpu
        return self.read() - started


@pytest.mark.parametrize("seconds", [0.0002, 0.003, 0.04, 7.0])
def test_on_windows_every_fit_gets_its_time_wherever_the_ticks_fall(monkeypatch, seconds):
    machine = Machine(monkeypatch, "win32", TICK)
    times = [machine.measure(wall=seconds, cpu=seconds) for _ in range(200)]
    assert times == pytest.approx([seconds] * 200)


@pytest.mark.parametrize(("wall", "cpu"), [(3600, 0.5), (2, 1), (1, 4)])
def test_on_windows_waiting_is_left_out_and_other_threads_are_counted(monkeypatch, wall, cpu):
    machine = Machine(monkeypatch, "win32", TICK)
    assert machine.measure(wall, cpu) == pytest.approx(cpu, abs=2 * TICK)


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_elsewhere_even_a_short_wait_is_left_out(monkeypatch, platform):
    machine = Machine(monkeypatch, platform, 1e-9)
    assert machine.measure(wall=0.005, cpu=0.001) == pytest.approx(0.001, abs=1e-8)


def test_this_machines_clock_moves_in_steps_well_below_a_tick():
    read, readings = kernels.cpu_clock(), set()
    while len(readings) < 100:
        readings.add(read())
    steps = [later - earlier for earlier, later in pairwise(sorted(readings))]
    assert min(steps) < TICK / 100
