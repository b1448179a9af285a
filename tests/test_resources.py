import re
import subprocess
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest

from recoexp import resources
from recoexp.errors import TooLargeError
from tests.conftest import COMMAND, linux_only, run_recoexp
from tests.planted import write_config

GB = 10**9
MACHINE = 64 * GB


@pytest.fixture(params=[1, 2], ids=["v1", "v2"])
def cgroup(request, tmp_path, monkeypatch):
    """Writes a group's files as the kernel does, from sizes in GB. We are in job/step."""
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=MACHINE))
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    membership = {1: "5:cpu,cpuacct:/\n4:memory:/job/step\n0::/\n", 2: "0::/job/step\n"}
    (tmp_path / "membership").write_text(membership[request.param])

    def write(name, limit, processes, active=0, inactive=0, tmpfs=0):
        cache = (active + inactive + tmpfs) * GB
        usage = processes * GB + cache
        if request.param == 1:
            folder = tmp_path / "memory" / name
            files = {"limit_in_bytes": limit * GB or 2**63 - 4096, "usage_in_bytes": usage}
            # Without "total_", the counters leave out the groups below.
            stat = {"total_cache": cache, "total_shmem": tmpfs * GB, "inactive_file": 0}
            stat |= {"total_active_file": active * GB, "total_inactive_file": inactive * GB}
        else:
            folder = tmp_path / name
            files = {"max": limit * GB or "max", "current": usage}
            stat = {"file": cache, "shmem": tmpfs * GB}
            stat |= {"active_file": active * GB, "inactive_file": inactive * GB}
        files["stat"] = "\n".join(f"{key} {value}" for key, value in stat.items())
        folder.mkdir(parents=True, exist_ok=True)
        for file, content in files.items():
            (folder / f"memory.{file}").write_text(f"{content}\n")

    return write


def test_what_other_workers_of_the_job_hold_is_not_free(cgroup):
    cgroup("job/step", limit=16, processes=13)
    resources.require_memory(2 * GB, "A fit", "")
    with pytest.raises(TooLargeError, match=r"4\.0 GB of memory, and 3\.0 GB is free"):
        resources.require_memory(4 * GB, "A fit", "")


def test_cached_files_are_free_but_those_in_tmpfs_are_not(cgroup):
    cgroup("job/step", limit=16, processes=1, active=4, inactive=8, tmpfs=2)
    assert resources.free_memory() == 13 * GB


def test_the_group_with_least_room_counts_even_if_its_limit_is_higher(cgroup):
    cgroup("job/step", limit=8, processes=1)
    cgroup("job", limit=16, processes=14)
    assert resources.free_memory() == 2 * GB


def test_a_container_sees_its_own_group_as_the_root(cgroup):
    cgroup("", limit=4, processes=1)
    assert resources.free_memory() == 3 * GB


def test_a_group_over_its_limit_has_nothing_free(cgroup):
    cgroup("job/step", limit=4, processes=5)
    assert resources.free_memory() == 0


def test_without_a_limit_or_without_cgroups_the_machines_memory_counts(cgroup, tmp_path):
    cgroup("job/step", limit=0, processes=5)
    assert resources.free_memory() == MACHINE
    (tmp_path / "membership").unlink()
    assert resources.free_memory() == MACHINE


@linux_only
def test_a_limit_on_the_address_space_refuses_what_the_machine_has_room_for(tmp_path):
    """EASE needs 1.6 GB for 20,000 items. That is under the limit, but not under what is left."""
    pd.DataFrame({"user": np.arange(60_000) % 10_001, "item": np.arange(60_000) // 3}).to_csv(
        tmp_path / "ratings.csv", index=False
    )
    write_config(tmp_path, study="compare", methods="ease")
    limited = ["sh", "-c", 'ulimit -v 1800000 && exec "$@"', "sh", *COMMAND]
    arguments = ["run", "study.yaml", "--dry-run"]
    done = subprocess.run([*limited, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    assert re.search(r"needs about 1\.6 GB of memory, and [01]\.\d GB is free", done.stderr)
    run_recoexp(*arguments, cwd=tmp_path)
