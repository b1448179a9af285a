"""Large plans, which go to Dask as chunks of tasks."""

import os
import sys

from recoexp.execution.cluster.chunks import MOST_CHUNKS, split_into_chunks
from recoexp.execution.tasks import Fit, Task
from tests.execution.lab import INPUTS, slow


def tasks_costing(costs):
    return [Task((Fit(str(number), {}),), cost) for number, cost in enumerate(costs)]


def test_a_large_plan_becomes_a_limited_number_of_even_chunks_in_its_own_order():
    tasks = tasks_costing(1 + number % 7 for number in range(100_000))
    chunks = split_into_chunks(tasks)
    assert MOST_CHUNKS / 2 < len(chunks) <= MOST_CHUNKS + 1
    rejoined = []
    for chunk in chunks:
        assert sum(task.cost for task in chunk) < 400_000 / MOST_CHUNKS + 7
        rejoined += chunk
    assert rejoined == tasks


def test_each_task_of_a_small_plan_is_scheduled_alone():
    tasks = tasks_costing([9, 5, 1, 1])
    assert split_into_chunks(tasks) == [[task] for task in tasks]


@slow
def test_a_plan_of_many_fits_and_large_data_gives_each_record_once(lab, login):
    """If the data went with each chunk, they would be 400 GB."""
    lab.env["PYTHONPATH"] += f"{os.pathsep}{INPUTS}"
    lab.over_ssh(login, cores=2)
    command = [sys.executable, "-c", "import many_fits; many_fits.main()", "100000", "100"]
    doubles = [int(word) for word in lab.finish(lab.spawn(command)).split()]
    assert sorted(doubles) == list(range(0, 200_000, 2))
    assert max(doubles[:1000]) < 20_000  # Dask keeps to the plan's order
