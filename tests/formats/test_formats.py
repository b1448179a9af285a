"""Each numbered folder holds results as that format's release wrote them, less figures and aEst.

Never renew them: a new format gets a new folder.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from recoexp.studies.kinds import KINDS
from recoexp.studies.manifests import FORMAT

HERE = Path(__file__).parent
STORED = sorted(path.parent for path in HERE.glob("*/*/manifest.json"))


def test_every_kind_of_study_is_kept_in_the_current_format():
    assert {path.name for path in STORED if path.parent.name == str(FORMAT)} == set(KINDS)


@pytest.mark.parametrize("stored", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_stored_records_give_their_tables_whole_without_data(stored, tmp_path, recoexp):
    shutil.copytree(stored / ".recoexp", tmp_path / "old" / ".recoexp")
    recoexp("report", "old")
    for path in stored.glob("*.csv"):
        then, now = pd.read_csv(path), pd.read_csv(tmp_path / "old" / path.name)
        pd.testing.assert_frame_equal(now[then.columns], then, atol=1e-8)
    assert list((tmp_path / "old" / "figures").iterdir())


def test_a_later_format_is_refused(tmp_path, recoexp):
    manifest = (HERE / "1" / "sweep" / "manifest.json").read_text("utf-8")
    (tmp_path / "manifest.json").write_text(manifest.replace('"format": 1', '"format": 999'))
    assert "Upgrade recoexp" in recoexp("report", ".", status=2).stderr


def test_the_committed_reference_is_drawn_again_from_its_small_tables(tmp_path, recoexp):
    reference = HERE.parent.parent / "results" / "reference"
    shutil.copytree(reference, tmp_path / "copy", ignore=shutil.ignore_patterns("figures"))
    recoexp("report", "copy")
    recoexp("verify", "copy", reference)
