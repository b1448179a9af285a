"""How the workers of one machine share its cores and its memory."""

import os
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest

from recoexp.cores import in_parallel, threads_if
from recoexp.errors import RecoexpError
from recoexp.execution import pool
from recoexp.execution.local import run_in_workers
from recoexp.execution.packing import Pickled
from recoexp.execution.tasks import Fit, Task, divided, shard
from recoexp.runner.executors import Executor
from recoexp.runner.running import Run
from tests.conftest import linux_only
from tests.planted import planted_log


@dataclass
class Work:
    """A fit calls the method that its coordinates name."""

    folder: Path
    inner: Pickled | None = None

    def import_methods(self):
        pass

    def start(self, where):
        return lambda fit: getattr(self, fit.where["call"])()

    def meet(self):
        (self.folder / str(os.getpid())).touch()
        deadline = time.monotonic() + 30
        while len([*self.folder.iterdir()]) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return self.name_process()

    def name_process(self):
        return {"process": os.getpid()}

    def count_threads(self):
        with threads_if(True):
            threads = in_parallel(lambda _: time.sleep(0.02) or threading.get_ident(), range(40))
        return {"threads": len(set(threads))}

    def use_array(self):
        array = self.inner.load()
        total = array.sum()
        maps = psutil.Process().memory_maps(grouped=False)
        ends = [[int(end, 16) for end in each.addr.split("-")] for each in maps]
        [own] = [m for m, (a, b) in zip(maps, ends, strict=True) if a <= array.ctypes.data < b]
        array[0] += 1
        return self.meet() | {"total": total, "file": own.path, "copied": own.anonymous}


def task_of(*calls, ratings=0):
    fits = [Fit(f"{ratings} {i}", {"call": call}) for i, call in enumerate(calls)]
    return Task(tuple(fits), cost=1, ratings=ratings)


def results(work, *tasks, jobs=2):
    records = []
    run_in_workers(work, divided(list(tasks), jobs), records.append, jobs=jobs)
    return [record.result for record in records]


def test_the_fits_of_one_split_go_to_several_workers_or_shards(tmp_path):
    task = task_of("meet", "meet")
    first, second = results(Work(tmp_path), task)
    assert first["process"] != second["process"]
    assert [shard([task], number, 2)[0].fits[0] for number in (1, 2)] == list(task.fits)


def test_the_fits_of_a_large_split_go_to_one_worker_that_has_all_cores(tmp_path):
    task = task_of("name_process", "count_threads", "name_process", ratings=10**8)
    first, counted, last = results(Work(tmp_path), task, jobs=3)
    assert first == last and counted == {"threads": 3}


def test_tasks_whose_splits_do_not_fit_in_memory_together_take_turns(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "free_in_machine", lambda: 12 * 10**9)
    tasks = [task_of("name_process", ratings=10**8 + i) for i in range(3)]
    assert len({result["process"] for result in results(Work(tmp_path), *tasks)}) == 1


@linux_only
def test_workers_read_one_copy_of_a_large_array_and_cannot_change_it(tmp_path):
    work = Work(tmp_path, Pickled.of(np.ones(10**6)))
    first, second = results(work, task_of("use_array", "use_array"))
    assert first["process"] != second["process"]
    assert first["total"] == second["total"] == 10**6
    assert first["file"] == second["file"] and not Path(first["file"]).exists()
    assert first["copied"] == second["copied"] == 0


def test_a_temporary_folder_that_cannot_be_written_is_named_as_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(RecoexpError, match=r"file of 0\.01 GB.*Set TMPDIR"):
        results(Work(tmp_path, Pickled.of(np.ones(10**6))), task_of("use_array"))


def test_a_comparison_on_one_split_is_divided_and_begins_with_its_slowest_method(tmp_path):
    study = {"study": "compare", "datasets": [planted_log()], "holdout": {"kind": "last"}}
    methods = ["popularity", "bpr", "rp3beta", {"name": "ials", "params": {"iterations": 1}}]
    given = []
    executor = Executor(lambda work, tasks, sink: given.extend(tasks), cores=2)
    Run.open(study | {"methods": methods}, tmp_path).compute_shard(executor)
    labels = [fit.where["method"] for task in given for fit in task.fits]
    assert len(given) == 4 and (labels[0], labels[-1]) == ("bpr", "popularity")
