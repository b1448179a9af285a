"""Each numbered folder holds results as that format's release wrote them, less figures and aEst.

Never renew them: a new format gets a new folder.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from recoexp.reporting.manifest import FORMAT
from recoexp.studies.kinds import KINDS
from tests.execution.lab import slow

HERE = Path(__file__).parent
STORED = sorted(path.parent for path in HERE.glob("*/*/manifest.json"))


def test_every_kind_of_study_is_kept_in_the_current_format():
    assert {path.name for path in STORED if path.parent.name == str(FORMAT)} >= set(KINDS)


INTERVAL = ["se", "ci_low", "ci_high"]
STEPS = ["effects.csv", "factors.csv"]
# What derives from the fits follows today's rules. These are where they differ from a format's own.
FOLLOW_NEWER_RULES = {
    "2-compare": {"winners.csv": ["lead_low", "lead_high"]},
    "2-sweep": {
        "summary.csv": [*INTERVAL, "joint_low", "joint_high"],
        "pairs.csv": [*INTERVAL, "p_adjusted", "df"],
        **{name: [*INTERVAL, "per_doubling_low", "per_doubling_high"] for name in STEPS},
        "timings_tradeoff.csv": ["ci_low", "ci_high"],
        "winners.csv": ["se", "p_adjusted", "lead_low", "lead_high"],
    },
    "2-real-sweep": {
        "summary.csv": [*INTERVAL, "joint_low", "joint_high"],
        "pairs.csv": [*INTERVAL, "p_adjusted", "df"],
        **{
            name: [*INTERVAL, "per_doubling_low", "per_doubling_high"]
            for name in (*STEPS, "gains.csv", "trends.csv")
        },
        "timings_tradeoff.csv": ["ci_low", "ci_high"],
        "winners.csv": ["se", "p_adjusted", "lead_low", "lead_high"],
    },
    "1-sweep": {
        "winners.csv": None,
        "timings_tradeoff.csv": ["worth_cost"],
        "timings_summary.csv": ["ci_low", "ci_high", "joint_low", "joint_high"],
        "timings_effects.csv": [
            *("ci_low", "ci_high", "per_doubling_low", "per_doubling_high", "diminishing_from")
        ],
    },
}


def name_of(stored):
    return f"{stored.parent.name}-{stored.name}"


@pytest.mark.parametrize("stored", STORED, ids=name_of)
def test_stored_records_give_their_tables_whole_without_data(stored, tmp_path, recoexp):
    shutil.copytree(stored / ".recoexp", tmp_path / "old" / ".recoexp")
    recoexp("report", "old")
    for path in stored.glob("*.csv"):
        then, now = pd.read_csv(path), pd.read_csv(tmp_path / "old" / path.name)
        assert set(then) <= set(now)
        changed = FOLLOW_NEWER_RULES.get(name_of(stored), {}).get(path.name, [])
        if changed is not None:
            then = then.drop(columns=changed)
            if name_of(stored) == "1-sweep" and "metric" in then and path.name != "floor.csv":
                then, now = (table.query("metric != 'rmse'") for table in (then, now))  # now pooled
            pd.testing.assert_frame_equal(now[then.columns], then, atol=1e-8)
    assert list((tmp_path / "old" / "figures").iterdir())


def test_a_sweep_of_format_1_opens_as_one_of_a_single_draw(tmp_path, recoexp):
    shutil.copytree(HERE / "1" / "sweep", tmp_path / "old")
    assert "conditional on one aEst" in recoexp("report", "old").stdout
    summary = pd.read_csv(tmp_path / "old" / "summary.csv")
    assert summary["supported"].all() and summary["se"].equals(summary["se_given_aest"])
    assert set(pd.read_csv(tmp_path / "old" / "fits.csv")["draw"]) == {1}
    assert pd.read_csv(tmp_path / "old" / "fidelity.csv")["se"].gt(0).all()
    assert (tmp_path / "old" / "floor.csv").exists()
    [earlier] = (tmp_path / "old").glob("earlier-*")
    for path in (HERE / "1" / "sweep").glob("*.csv"):
        assert (earlier / path.name).read_bytes() == path.read_bytes()
    page = (tmp_path / "old" / "report.html").read_text("utf-8")
    assert "calibrated on" not in page
    recoexp("report", "old")
    assert (tmp_path / "old" / "report.html").read_text("utf-8") == page


@pytest.mark.parametrize("stored", STORED, ids=name_of)
def test_a_folder_of_tables_alone_keeps_them_and_is_drawn(stored, tmp_path, recoexp):
    shutil.copytree(stored, tmp_path / "old", ignore=shutil.ignore_patterns(".recoexp"))
    recoexp("report", "old")
    for path in stored.glob("*.csv"):
        assert (tmp_path / "old" / path.name).read_bytes() == path.read_bytes()
    assert list((tmp_path / "old" / "figures").iterdir())


def test_a_later_format_is_refused(tmp_path, recoexp):
    manifest = (HERE / "1" / "sweep" / "manifest.json").read_text("utf-8")
    (tmp_path / "manifest.json").write_text(manifest.replace('"format": 1', '"format": 999'))
    assert "Upgrade recoexp" in recoexp("report", ".", status=2).stderr


@slow
def test_the_committed_reference_is_drawn_again_from_its_small_tables(tmp_path, recoexp):
    reference = HERE.parent.parent / "results" / "reference"
    shutil.copytree(reference, tmp_path / "copy", ignore=shutil.ignore_patterns("figures"))
    recoexp("report", "copy")
    recoexp("verify", "copy", reference)
