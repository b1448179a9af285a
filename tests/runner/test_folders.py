"""What becomes of a folder's results when it is used again."""

import json
import os
import shutil
import signal

import pytest

from recoexp.errors import ResultsError
from recoexp.files import STORE
from recoexp.runner.claims import claim
from tests.conftest import ROOT, posix_only
from tests.execution.lab import Lab, slow
from tests.planted import write_config

# A comparison is quicker to draw than a sweep.
COMPARISON = {"study": "compare", "holdout": {"repeats": 2}}


def configure(lab, **changes):
    lab.configure(**COMPARISON | changes)
    config = json.loads((lab.folder / "study.yaml").read_text())
    del config["grid"], config["completion"]
    config["methods"][1]["params"]["control"] = "control"  # the same in every lab
    (lab.folder / "study.yaml").write_text(json.dumps(config))


def results_in(folder):
    paths = [*folder.glob("*.*"), *folder.glob("figures/*")]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("first"))
    configure(lab)
    lab.run("--jobs", "1")
    return lab.out


@pytest.fixture
def used(lab, first_run):
    """A lab whose study has been run."""
    configure(lab)
    shutil.copytree(first_run, lab.out)
    return lab


@pytest.fixture
def kept(used):
    """The same, with the results kept as the docs advise: without their records."""
    shutil.rmtree(used.out / STORE)
    return used


def stop_a_run(lab):
    """After a few fits."""
    lab.allow(len(lab.calls()) + 1)
    records = len(lab.records())
    run = lab.start("--jobs", "1")
    lab.wait_for_records(records + 1, run)
    run.terminate()
    lab.finish(run, 128 + signal.SIGTERM)
    lab.allow(None)


@posix_only
def test_report_leaves_the_only_copy_alone_if_the_new_run_finished_no_fit(kept, first_run):
    stop_a_run(kept)
    for journal in kept.journals():  # as if it had been stopped during aEst
        journal.unlink()
    assert "left as they are" in kept.command("report", "out", status=1).stderr
    assert results_in(kept.out) == results_in(first_run)


@slow
@posix_only
def test_partial_results_never_take_the_place_of_the_only_copy(kept, first_run):
    stop_a_run(kept)
    kept.command("report", "out", status=1)
    (copy,) = kept.out.glob("earlier-*")
    assert results_in(copy) == results_in(first_run)
    assert (kept.out / "PARTIAL.txt").exists()


@pytest.mark.parametrize("change", ["config", pytest.param("data", marks=slow)])
def test_another_study_keeps_the_only_copy_and_says_where(kept, first_run, change):
    if change == "config":
        configure(kept, seed=2)
    else:
        with (kept.folder / "ratings.csv").open("a") as file:
            file.write("new,i1,3\n")
    message = kept.run("--jobs", "1").stderr
    (copy,) = kept.out.glob("earlier-*")
    assert f"kept in out{os.sep}{copy.name}" in message
    assert results_in(copy) == results_in(first_run)
    assert kept.published()["fits"] != (copy / "fits.csv").read_bytes()


def test_the_same_config_keeps_the_only_copy_of_the_earlier_run_times(kept, first_run):
    kept.run("--jobs", "1")
    (copy,) = kept.out.glob("earlier-*")
    assert results_in(copy) == results_in(first_run)
    kept.command("verify", "out", first_run)


def test_an_edited_config_runs_in_its_folder_and_the_records_can_rebuild_what_it_replaced(
    used, first_run
):
    used.command("describe", "ratings.csv", "--out", "out")
    configure(used, metrics=["rmse"])
    used.run("--jobs", "1")
    assert b"rmse" in used.published()["fits"]
    assert not [*used.out.glob("earlier-*"), *used.out.glob("STALE.txt")]
    assert (used.out / "ratings-users.csv").exists()

    (earlier_plan,) = (used.out / STORE).glob("plan-*.json")
    shutil.copy(earlier_plan, used.out / STORE / "plan.json")
    used.command("report", "out")
    assert results_in(first_run).items() <= results_in(used.out).items()


@slow
def test_results_whose_records_are_lost_in_part_are_kept(used, first_run):
    (journal,) = used.journals()
    journal.write_bytes(journal.read_bytes().splitlines(keepends=True)[0])
    used.command("report", "out", status=1)
    (copy,) = used.out.glob("earlier-*")
    assert results_in(copy) == results_in(first_run)


@posix_only
def test_results_are_marked_stale_from_the_moment_that_another_plan_begins(used, first_run):
    configure(used, seed=2)
    stop_a_run(used)
    assert "Stale results" in (used.out / "STALE.txt").read_text()
    assert "out: Stale results" in used.command("verify", "out", first_run, status=1).stdout
    point = ("--n", 20, "--m", 15, "--density", 0.5)
    assert "Stale results" in used.command("forecast", "out", *point, status=2).stderr

    configure(used)
    assert "0 to do" in used.run().stderr
    assert results_in(used.out) == results_in(first_run)


def test_a_folder_of_format_1_is_stale_if_its_plan_has_another_seed(tmp_path, recoexp):
    stored = ROOT / "tests/formats/1/compare"
    shutil.copytree(stored, tmp_path / "out")
    recoexp("verify", "out", stored)
    path = tmp_path / "out" / STORE / "plan.json"
    plan = json.loads(path.read_text())
    plan["manifest"]["config"]["seed"] += 1
    path.write_text(json.dumps(plan))
    assert "Stale results" in recoexp("verify", "out", stored, status=1).stdout


def test_a_second_config_is_refused_while_one_runs_and_is_free_to_run_once_that_is_killed(lab):
    configure(lab)
    lab.allow(0)
    first = lab.start("--jobs", "1")
    lab.worker_of_call(1, first)
    plan = (lab.out / STORE / "plan.json").read_bytes()
    configure(lab, seed=2)
    assert "another study is running in this folder" in lab.run(status=2).stderr
    assert (lab.out / STORE / "plan.json").read_bytes() == plan

    first.kill()
    first.wait()
    lab.allow(None)
    (lab.out / "figures").mkdir()
    for folder in (lab.out, lab.out / STORE, lab.out / "figures"):  # from another machine
        (folder / f".{'0' * 32}.tmp").touch()
    lab.compute("--jobs", "1")
    assert not [*lab.out.rglob("*.tmp"), *lab.out.rglob("running-*")]


@slow
@posix_only
def test_a_run_whose_folder_was_taken_over_writes_no_tables(lab):
    configure(lab)
    lab.allow(0)
    first = lab.start("--jobs", "1")
    lab.worker_of_call(1, first)
    first.send_signal(signal.SIGSTOP)
    for path in (lab.out / STORE).glob("running-*"):  # as if it had been suspended for long
        os.utime(path, (0, 0))
    lab.allow(None)
    configure(lab, seed=2)
    lab.run("--jobs", "1")
    second = results_in(lab.out)
    first.send_signal(signal.SIGCONT)
    assert "has taken this folder over" in lab.finish(first, 2)
    assert results_in(lab.out) == second


def test_a_claim_from_another_machine_holds_until_it_is_no_longer_touched(tmp_path):
    (tmp_path / STORE).mkdir()
    theirs = tmp_path / STORE / f"running-theirs-{'0' * 32}"
    in_use = tmp_path / f".{'0' * 32}.tmp"
    theirs.touch()
    in_use.touch()
    with pytest.raises(ResultsError, match="another study"), claim(tmp_path, "ours"):
        pass
    with claim(tmp_path, "theirs"):
        assert in_use.exists()
    os.utime(theirs, (0, 0))
    with claim(tmp_path, "ours"):
        assert not in_use.exists()


CONSTANT = """\
import numpy as np
from recoexp.methods import Method

class Constant(Method):
    def fit(self, train, rng):
        return lambda pairs: np.full(len(pairs), {})
"""


def test_the_same_config_keeps_the_only_copy_if_it_gives_other_numbers(tmp_path, recoexp):
    write_config(tmp_path, study="compare", methods=["own.py:Constant"], holdout={"repeats": 2})
    (tmp_path / "own.py").write_text(CONSTANT.format(3))
    recoexp("run", "study.yaml", "--out", "out")
    before = (tmp_path / "out/fits.csv").read_bytes()
    shutil.rmtree(tmp_path / "out" / STORE)
    (tmp_path / "own.py").write_text(CONSTANT.format(4))
    recoexp("run", "study.yaml", "--out", "out")
    assert [path.read_bytes() for path in tmp_path.glob("out/earlier-*/fits.csv")] == [before]
