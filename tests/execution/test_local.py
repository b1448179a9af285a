import os
import random
import shutil
import signal
import time
from collections import Counter

import numpy as np
import psutil
import pytest

from recoexp.files import STORE
from tests.conftest import linux_only, posix_only
from tests.execution.lab import FITS, slow, wait_until_gone


def test_two_workers_give_the_bytes_of_one(lab, expected):
    lab.allow(0)
    run = lab.start("--shard", "1/1", "--jobs", "2")
    assert lab.worker_of_call(1, run) != lab.worker_of_call(2, run)
    lab.allow(None)
    lab.finish(run)
    assert lab.tables() == expected


@slow
def test_two_runs_at_once_in_one_folder_do_no_harm(lab, expected):
    lab.allow(0)
    runs = [lab.start("--jobs", "1") for _ in range(2)]
    lab.worker_of_call(2, runs[0])
    lab.allow(None)
    for run in runs:
        lab.finish(run)
    assert len({process for process, _, _ in lab.calls()}) == 2
    assert lab.published() == expected
    assert not [*lab.out.rglob("*.edited-*"), *lab.out.rglob("*.tmp")]


@posix_only
@pytest.mark.parametrize("kills", [2, pytest.param(20, marks=slow)])
def test_kills_at_random_moments_lose_no_finished_fit_and_change_no_byte(lab, expected, kills):
    rng = random.Random(1)
    for _ in range(kills):
        before = lab.records()
        lab.allow(len(lab.calls()) + 1)  # so that no run reaches the end, however late the kill
        run = lab.start("--shard", "1/1", "--jobs", "1")
        if rng.random() < 0.5:
            lab.wait_for_records(len(before) + 1, run)
            time.sleep(rng.uniform(0, 0.005))
        else:
            time.sleep(rng.uniform(0, 4))
        workers = psutil.Process(run.pid).children()
        run.kill()
        lab.finish(run, -signal.SIGKILL)
        wait_until_gone(workers)
        assert lab.records()[: len(before)] == before
    lab.allow(None)
    kept = len(lab.records())
    assert 0 < kept < FITS
    assert f"{kept} done, {FITS - kept} to do" in lab.compute("--jobs", "1").stderr
    assert len(lab.records()) == FITS
    assert lab.tables() == expected


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=slow)])
def test_a_signal_stops_a_fit_midway_keeps_the_rest_and_says_how_to_go_on(lab, number):
    lab.allow(2)
    run = lab.start("--jobs", "1")
    worker = lab.worker_of_call(3, run)
    ended = lab.fits_before_call(3)
    lab.wait_for_records(ended, run)
    os.killpg(run.pid, number)
    assert "run the same command to go on" in lab.finish(run, 128 + number)
    assert not worker.is_running()
    assert len(lab.records()) == ended


@posix_only
@slow
def test_a_fit_that_keeps_killing_workers_fails_alone_and_is_tried_in_the_next_run(
    lab, finished, expected
):
    mark = finished.calls()[-1][1]
    (lab.control / f"fatal-{mark}").touch()
    done = lab.compute("--jobs", "1", status=1)
    assert "1 fit(s) failed. The first: its worker died 3 times (killed" in done.stderr
    assert Counter("result" in record for record in lab.records()) == {True: FITS - 1, False: 1}
    (lab.control / f"fatal-{mark}").unlink()
    assert "1 to do" in lab.compute("--jobs", "1").stderr
    assert lab.tables() == expected


@linux_only
@slow
def test_a_full_disk_gives_a_message_and_its_torn_record_is_computed_again(lab, expected):
    lab.allow(5)
    run = lab.start("--shard", "1/1", "--jobs", "1")
    ended = lab.fits_before_call(6)
    lab.wait_for_records(ended, run)
    room = lab.journals()[0].stat().st_size + 50
    psutil.Process(run.pid).rlimit(psutil.RLIMIT_FSIZE, (room, room))
    lab.allow(None)
    assert ".jsonl: cannot write: File too large. Nothing that was finished" in lab.finish(run, 2)
    messages = lab.compute("--jobs", "1").stderr
    assert "Skipped 1 torn record" in messages
    assert f"{ended} done" in messages
    assert lab.tables() == expected


@slow
def test_a_record_with_a_changed_digit_is_not_believed(lab, finished):
    shutil.copytree(finished.out / STORE, lab.out / STORE)
    (journal,) = lab.journals()
    journal.write_text(journal.read_text().replace('"n_train":81', '"n_train":82', 1))
    assert f"of {FITS} fits, 1 are missing" in lab.command("report", "out", status=1).stderr
    assert ",82," not in (lab.out / "fits.csv").read_text()


@slow
def test_a_pickle_in_the_place_of_aest_is_not_loaded(lab, finished):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(lab.folder / "unpickled"),)

    (lab.out / STORE).mkdir(parents=True)
    aest = min((finished.out / STORE).glob("aest-*"))
    np.savez(lab.out / STORE / aest.name, users=np.array([Trap()]))
    assert "this stored aEst is damaged" in lab.compute(status=2).stderr
    assert not (lab.folder / "unpickled").exists()


def test_a_file_of_the_users_in_the_way_is_refused_before_any_work(lab):
    lab.out.mkdir()
    (lab.out / "summary.csv").write_text("mine")
    assert "summary.csv: recoexp did not write this" in lab.run(status=2).stderr
    assert [path.read_text() for path in lab.out.iterdir()] == ["mine"]
