import re

import pytest

from recoexp.execution.tasks import Fit, Task, shard
from recoexp.files import STORE
from tests.execution.lab import FITS, slow


@slow
def test_shards_merge_into_the_bytes_of_a_local_run_also_when_their_number_changes(lab, expected):
    for run in [lab.start("--shard", f"{i}/3", "--jobs", "1") for i in (1, 3)]:
        lab.finish(run)
    assert [path.name for path in lab.out.iterdir()] == [STORE]
    assert len(list((lab.out / STORE).glob("aest-*"))) == 5  # one for each draw

    missing = FITS - len(lab.records())
    assert f"{missing} are missing" in lab.command("report", "out", status=1).stderr
    assert f"{missing} are missing" in (lab.out / "PARTIAL.txt").read_text()

    plan = lab.run("--shard", "2/3", "--dry-run").stdout
    assert re.search(rf"\b{missing} fits: 0 done", plan)
    lab.compute("--jobs", "1")
    lab.command("report", "out")
    assert len(lab.records()) == FITS
    assert lab.published() == expected
    assert not (lab.out / "PARTIAL.txt").exists()


@pytest.mark.parametrize("count", [1, 2, 7, 50])
def test_shards_hold_each_task_once_and_differ_in_cost_by_at_most_one_task(count):
    tasks = [Task((Fit(str(i), {}),), cost=1 + i * i % 23) for i in range(40)]
    parts = [shard(tasks, number, count) for number in range(1, count + 1)]
    assert sorted(int(task.fits[0].key) for part in parts for task in part) == list(range(40))
    loads = [sum(task.cost for task in part) for part in parts]
    assert max(loads) - min(loads) <= max(task.cost for task in tasks)


@pytest.mark.parametrize("text", ["0/4", "5/4"])
def test_a_shard_that_does_not_exist_is_refused(lab, text):
    assert "I from 1 to N" in lab.run("--shard", text, status=2).stderr
