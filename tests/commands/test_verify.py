import json
import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from recoexp.commands.verify.command import compare_folders
from recoexp.errors import ResultsError
from recoexp.files import STORE
from recoexp.reporting.canvas import PlannedFigure, render
from recoexp.reporting.frames import to_csv
from tests.conftest import run_recoexp
from tests.execution.lab import slow, write_ratings
from tests.reporting.planted import GRID, planted_manifest, reported

STUDY = """
datasets: [{path: ratings.csv}]
completion: {params: {sweeps: 5}}
grid: {n: [20, 30], m: 15, density: 0.5}
holdout: {repeats: 3}
methods: [mean, bias]
metrics: [mae]
"""
HEADER = "dataset,n,density,method,n_train,mae\n"
ROWS = ["d,20,0.1,007,900000,0.75\n", "d,20,0.1,7,900000,\n", "d,20,1e-06,7,900000,2000\n"]


def run_study(folder, more="", env=None):
    write_ratings(folder / "ratings.csv")
    (folder / "study.yaml").write_text(STUDY + more)
    run_recoexp("run", "study.yaml", "--out", "out", "--jobs", "1", cwd=folder, env=env)
    return folder / "out"


@slow
def test_a_run_matches_one_for_another_cpu_and_no_longer_once_anything_changes(tmp_path, recoexp):
    out, reference = run_study(tmp_path), tmp_path / "reference"
    shutil.copytree(out, reference, ignore=shutil.ignore_patterns(STORE, "fits.csv", "*.html"))
    shutil.rmtree(out)
    run_study(tmp_path, env={"NUMBA_CPU_NAME": "generic"})
    assert "out matches reference" in recoexp("verify", "out", "reference").stdout

    summary = (out / "summary.csv").read_text()
    mean = summary.splitlines()[1].split(",")[6]
    (out / "summary.csv").write_text(summary.replace(mean, str(float(mean) + 1e-4), 1))
    with Image.open(out / "figures/overview_ratings.png") as image:
        image.paste("black", (5, 5, 11, 11))
        image.save(out / "figures/overview_ratings.png")
    table, figure, _ = recoexp("verify", "out", "reference", status=1).stdout.splitlines()
    assert table.startswith("summary.csv: dataset = ratings, n = 20, m = 15, density = 0.5, method")
    assert table.endswith(f"not {mean}.")
    assert figure.startswith("figures/overview_ratings.png: 36 pixels differ")

    run_study(tmp_path, "seed: 2")
    lines = recoexp("verify", "out", "reference", status=1).stdout
    assert "manifest.json: config.seed is 2, and 1 in the reference." in lines
    assert "summary.csv: " in lines and "figures/overview_ratings.png: " in lines


@pytest.fixture
def folders(tmp_path):
    for name in ("out", "reference"):
        (tmp_path / name / "figures").mkdir(parents=True)
        (tmp_path / name / "fits.csv").write_text("".join([HEADER, *ROWS]))
        write_manifest(tmp_path / name)
    return tmp_path / "out", tmp_path / "reference"


def write_manifest(folder, config=(), checksum="a", **changes):
    manifest = planted_manifest(["a", "b"]).stored() | {"versions": {"numpy": "2.0"}}
    manifest["config"] |= dict(config)
    manifest["data"]["planted"]["checksum"] = checksum
    (folder / "manifest.json").write_text(json.dumps(manifest | changes))


def differences(folders, tolerance=1e-5):
    return "\n".join(compare_folders(*folders, tolerance).differences)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.75", "0.750007", ""),
        ("2000", "2000.01", ""),
        ("\n", "\r\n", ""),
        ("0.75", "0.75002", "method = 007: mae is 0.75002, not 0.75."),
        ("2000", "2000.1", "mae is 2000.1, not 2000."),
        ("0.75", "", "mae is empty, not 0.75."),
        ("0.75", "inf", "mae is inf"),
        ("0.75", "oops", "mae is oops"),
        ("900000,\n", "900000,0\n", "mae is 0, not empty."),
        ("900000,2000", "900001,2000", "n_train is 900001, not 900000."),
        ("1e-06", "2e-06", "density = 1e-06, method = 7: this row is missing."),
        ("007", "07", "Not in the reference: the method 07."),
        (ROWS[0], ROWS[0] * 2, "(no. 2): this row is not in the reference."),
        ("".join(ROWS), "", "this row is missing."),
        ("mae", "rmse", "the column(s) mae, rmse."),
        ("\nd,", "\nx,d,", "longer than its header"),
        ("".join([HEADER, *ROWS]), "", "cannot be read as a table"),
    ],
)
def test_a_table_differs_by_anything_but_a_number_within_tolerance(folders, old, new, message):
    path = folders[0] / "fits.csv"
    path.write_text(path.read_text().replace(old, new))
    found = differences(folders)
    assert message in found if message else not found


def write_tables(folder, tables):
    for name, table in tables.items():
        (folder / f"{name}.csv").write_bytes(to_csv(table))


def sweep_tables(unit=1.0, methods=("a", "b", "c"), grid=GRID, wobble=0.0):
    """Each method's fits are the same in every grid and list of methods."""
    errors = {"a": lambda *_: 1.0, "b": lambda n, m, d: 0.9 + 10 / n, "c": lambda *_: 1.0001}
    fits = reported(errors).tables["fits"]
    noise = np.random.default_rng(1).normal(1, wobble, len(fits))
    fits = fits.assign(mae=fits["mae"] * unit * noise)
    fits = fits[fits["method"].isin(methods) & fits["n"].isin(grid["n"])]
    tables = reported(
        {name: errors[name] for name in methods}, grid=grid, tables={"fits": fits}
    ).tables
    return {name: table for name, table in tables.items() if name != "laws"}


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_on_any_scale_rounding_passes_and_a_real_change_does_not(folders, unit):
    write_tables(folders[1], sweep_tables(unit))
    write_tables(folders[0], sweep_tables(unit, wobble=1e-9))
    assert differences(folders) == ""
    write_tables(folders[0], sweep_tables(1.0001 * unit))
    assert "fits.csv: " in differences(folders) and "summary.csv: " in differences(folders)


def test_a_data_set_with_large_numbers_does_not_excuse_one_with_small_ones(folders):
    for folder, small in zip(folders, (5e-6, 1e-6), strict=True):
        rows = {"dataset": ["big", "big", "small"], "repeat": [1, 2, 1], "mae": [900, 800, small]}
        write_tables(folder, {"fits": pd.DataFrame(rows)})
    assert differences(folders) == "fits.csv: dataset = small, repeat = 1: mae is 5e-06, not 1e-06."


@pytest.mark.parametrize(
    ("fewer", "line"),
    [
        ({"methods": ("a", "c")}, "Missing: the method b."),
        ({"grid": GRID | {"n": [100, 200, 400]}}, "Missing: the cells (planted, n = 800, m = 50, "),
    ],
)
def test_whole_methods_or_cells_that_are_missing_take_one_line(folders, fewer, line):
    write_tables(folders[0], sweep_tables(**fewer))
    write_tables(folders[1], reference := sweep_tables())
    first, *rest = compare_folders(*folders, 1e-5).differences
    assert first.startswith(line)
    assert len(rest) < len(reference)
    assert not any(other.startswith("fits.csv") for other in rest)


def test_a_method_that_is_missing_from_the_config_does_not_shift_the_others(folders):
    entries = [{"name": name, "label": name, "params": {name: 1}} for name in "abc"]
    write_manifest(folders[0], config={"methods": entries[1:]})
    write_manifest(folders[1], config={"methods": entries})
    verdict = compare_folders(*folders, 1e-5)
    assert [*verdict.differences, *verdict.notes] == [
        "manifest.json: config.methods.a is absent, and present in the reference."
    ]


def test_the_tolerance_can_be_widened_but_not_to_everything(folders, recoexp):
    path = folders[0] / "fits.csv"
    path.write_text(path.read_text().replace("0.75", "0.751"))
    recoexp("verify", *folders, "--tolerance", "0.01")
    assert "takes a number" in recoexp("verify", *folders, "--tolerance", "inf", status=2).stderr


def test_timings_and_files_that_the_reference_lacks_are_not_compared(folders):
    out, reference = folders
    for path in (out / "pairs.csv", reference / "timings.csv", reference / "figures/timings_a.png"):
        path.write_text("anything")
    assert differences(folders) == ""


@pytest.mark.parametrize("name", ["fits.csv", "manifest.json"])
def test_a_missing_file_is_a_difference(folders, name):
    (folders[0] / name).unlink()
    assert f"{name}: missing" in differences(folders)


def test_an_empty_reference_a_missing_folder_and_the_same_folder_are_refused(folders):
    out, reference = folders
    (reference / "fits.csv").rename(reference / "timings.csv")
    for other, message in [(reference, "no table"), (out / "x", "no such"), (out, "one folder")]:
        with pytest.raises(ResultsError, match=message):
            compare_folders(out, other, 1e-5)


@pytest.mark.parametrize("side", [0, 1])
def test_partial_results_never_pass(folders, side):
    write_manifest(folders[side], partial=True)
    assert f"{folders[side]}: these results are partial" in differences(folders)


def test_other_data_is_a_difference_and_other_versions_are_a_note(folders):
    write_manifest(folders[0], checksum="b", versions={"numpy": "2.1"})
    verdict = compare_folders(*folders, 1e-5)
    assert verdict.differences == [
        'manifest.json: data.planted.checksum is "b", and "a" in the reference.'
    ]
    assert verdict.notes == ['manifest.json: versions.numpy is "2.1", and "2.0" in the reference.']


def draw(folder, kind, nudge=0.0, title="mae", colour="C0", paper="white"):
    """At a nudge of 0, the middle marker lies on the border of two pixels."""

    def figure():
        drawing = Figure((3, 2))
        axes = drawing.add_axes((0.2, 0.2, 0.6, 0.6), title=title, ylim=(0, 240), facecolor=paper)
        axes.plot([1, 2, 4], np.array([20, 90.5 + nudge, 130]), marker="o", color=colour)
        return drawing

    for name, content in render(PlannedFigure("a", "", figure), [kind]).files.items():
        (folder / "figures" / name).write_bytes(content)
    return content


@pytest.mark.parametrize("kind", ["png", "pdf"])
def test_a_figure_passes_when_a_tiny_change_moves_a_marker_to_the_next_pixel(folders, kind):
    path = folders[0] / "fits.csv"
    path.write_text(path.read_text().replace("0.75", "0.7500001"))
    assert draw(folders[0], kind, nudge=1e-5) != draw(folders[1], kind, nudge=-1e-5)
    assert differences(folders) == ""


@pytest.mark.parametrize("kind", ["png", "pdf"])
@pytest.mark.parametrize(
    "change", [{"nudge": 3}, {"title": "mse"}, {"colour": "C9"}, {"paper": "0.95"}]
)
def test_a_figure_that_looks_different_is_named(folders, kind, change):
    draw(folders[0], kind, **change)
    draw(folders[1], kind)
    assert differences(folders).startswith(f"figures/a.{kind}: ")


def test_a_marker_that_moved_is_named_also_when_the_numbers_are_not_the_same_bytes(folders):
    path = folders[0] / "fits.csv"
    path.write_text(path.read_text().replace("0.75", "0.7500001"))
    draw(folders[0], "png", nudge=3)
    draw(folders[1], "png")
    assert differences(folders).startswith("figures/a.png: ")


@pytest.mark.parametrize("kind", ["png", "pdf"])
def test_a_torn_figure_is_a_difference(folders, kind):
    (folders[0] / f"figures/a.{kind}").write_bytes(draw(folders[1], kind)[:500])
    assert "cannot be read as a figure" in differences(folders)
