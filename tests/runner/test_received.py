"""A folder that came from an earlier release, or from someone else."""

import json
import shutil

import pytest

from recoexp import ResultsError, run
from recoexp.files import STORE, checksum
from recoexp.runner.publishing import republish
from tests.conftest import ROOT, posix_only
from tests.planted import write_config

FIGURE = "figures/leaderboard_ratings.png"


def received(tmp_path, stored, files, *, has_records=False):
    """Stored results, with these further files as their own."""
    out = tmp_path / "out"
    shutil.copytree(ROOT / "tests/formats" / stored, out)
    if not has_records:
        shutil.rmtree(out / STORE)
    manifest = json.loads((out / "manifest.json").read_bytes())
    for name, content in files.items():
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_bytes(content)
        manifest["files"][name] = checksum(content)
    (out / "manifest.json").write_text(json.dumps(manifest))
    return out


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def move_outside(path, tmp_path):
    """Leave a link in its place."""
    path.mkdir(parents=True, exist_ok=True)
    outside = path.rename(tmp_path / "outside")
    path.symlink_to(outside)
    return outside


@pytest.mark.parametrize("stored", ["1/compare", "2/compare"])
def test_report_keeps_a_copy_of_what_it_replaces_in_a_folder_without_records(
    tmp_path, recoexp, stored
):
    old = {FIGURE: b"figure", "figures/leaderboard_ratings.pdf": b"pdf", "report.html": b"page"}
    out = received(tmp_path, stored, old)
    old["manifest.json"] = (out / "manifest.json").read_bytes()
    message = recoexp("report", "out").stderr
    [copy] = out.glob("earlier-*")
    assert copy.name in message
    assert {name: (copy / name).read_bytes() for name in old} == old
    assert (out / FIGURE).read_bytes().startswith(b"\x89PNG")
    republish(out, cores=1)
    assert list(out.glob("earlier-*")) == [copy]


def test_report_leaves_a_figure_whose_table_was_not_kept(tmp_path):
    out = received(tmp_path, "2/sweep", {"figures/timings_overview.png": b"figure"})
    for path in out.glob("timings*.csv"):
        path.unlink()
    republish(out, cores=1)
    assert (out / "figures/timings_overview.png").read_bytes() == b"figure"


def test_figures_of_format_1_are_kept_though_the_records_give_the_same_tables(tmp_path):
    out = received(tmp_path, "1/select", {"report.html": b"page"}, has_records=True)
    republish(out, cores=1)
    assert [path.read_bytes() for path in out.glob("earlier-*/report.html")] == [b"page"]


@posix_only
@pytest.mark.parametrize("has_records", [True, False])
@pytest.mark.parametrize("link", ["figures", "tables", STORE, f"{STORE}/cache"])
def test_report_refuses_a_link_in_place_of_one_of_its_folders(tmp_path, link, has_records):
    out = received(tmp_path, "2/compare", {FIGURE: b"figure"}, has_records=has_records)
    outside = move_outside(out / link, tmp_path)
    for name in ("photos.zip", f".{'0' * 32}.tmp"):
        (outside / name).write_bytes(b"mine")
    before = contents(outside)
    with pytest.raises(ResultsError, match=f"{link}: this is a link"):
        republish(out, cores=1)
    assert contents(outside) == before


@posix_only
@pytest.mark.parametrize("has_records", [True, False])
def test_a_manifest_cannot_claim_a_file_behind_a_link(tmp_path, has_records):
    name = "figures/paper/thesis.tex"
    out = received(tmp_path, "2/compare", {FIGURE: b"", name: b"mine"}, has_records=has_records)
    outside = move_outside(out / "figures/paper", tmp_path)
    republish(out, cores=1)
    assert contents(outside) == {outside / "thesis.tex": b"mine"}


@posix_only
@pytest.mark.parametrize("part", ["", "figures"])
def test_earlier_results_are_not_copied_through_a_link(tmp_path, part):
    out = received(tmp_path, "1/compare", {FIGURE: b"figure"}, has_records=True)
    trial = shutil.copytree(out, tmp_path / "trial")
    republish(trial, cores=1)
    [copy] = trial.glob("earlier-*")
    outside = move_outside(out / copy.name / part, tmp_path)
    with pytest.raises(ResultsError, match="this is a link"):
        republish(out, cores=1)
    assert not contents(outside)
    assert (out / FIGURE).read_bytes() == b"figure"


@posix_only
def test_an_output_that_is_a_link_is_replaced_and_its_target_stays(tmp_path):
    out = received(tmp_path, "2/compare", {FIGURE: b"figure"})
    target = (out / FIGURE).rename(tmp_path / "mine.png")
    (out / FIGURE).symlink_to(target)
    republish(out, cores=1)
    assert target.read_bytes() == b"figure"
    assert (out / FIGURE).read_bytes().startswith(b"\x89PNG")


@posix_only
def test_a_dry_run_and_describe_refuse_a_link_for_the_store(tmp_path, recoexp):
    write_config(tmp_path, study="compare")
    outside = move_outside(tmp_path / "out" / STORE, tmp_path)
    for command in (("run", "study.yaml", "--dry-run"), ("describe", "ratings.csv")):
        assert "this is a link" in recoexp(*command, "--out", "out", status=2).stderr
    assert not contents(outside)


@posix_only
def test_the_result_folder_itself_may_be_a_link(tmp_path):
    config = write_config(tmp_path, study="compare", holdout={"repeats": 2})
    outside = move_outside(tmp_path / "out", tmp_path)
    run(config, out=tmp_path / "out")
    assert (outside / FIGURE).exists()
