"""Opening a folder whose files are not all as recoexp wrote them."""

import json
import shutil

import pytest

import recoexp
from recoexp.files import STORE
from recoexp.runner.reading import ResultFolder
from recoexp.studies.compare.report import CompareResults
from tests.formats.test_formats import HERE, STORED, name_of


@pytest.fixture
def folder(tmp_path):
    without_records = shutil.ignore_patterns(STORE)
    return shutil.copytree(HERE / "2/compare", tmp_path / "out", ignore=without_records)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda text: text.replace(",mean,se,", ",average,se,"), "it has no column mean"),
        (lambda text: text.replace(",0.", ",about 0.", 1), "holds more than numbers"),
        (lambda text: text.replace(",bias,", ",bais,"), "column method names what"),
        (lambda text: text + text.splitlines()[-1], "duplicate"),
        (lambda text: "", "No columns"),
    ],
)
def test_a_damaged_table_is_named_with_its_fault(folder, damage, reason):
    path = folder / "summary.csv"
    path.write_text(damage(path.read_text()))
    with pytest.raises(recoexp.ResultsError, match=rf"summary\.csv: .*{reason}"):
        recoexp.load(folder)


def test_a_damaged_manifest_is_named_with_its_key(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["config"]["seed"] = "one"
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(recoexp.ResultsError, match=r"manifest\.json: .*config\.seed"):
        recoexp.load(folder)


def test_tables_whose_line_ends_git_has_changed_give_the_same_findings(folder):
    before = recoexp.load(folder).findings
    for path in folder.glob("*.csv"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert recoexp.load(folder).findings == before


def test_a_fault_of_ours_is_not_blamed_on_the_users_files(folder, monkeypatch):
    monkeypatch.setattr(CompareResults, "conclude", lambda self: {}["ours"])
    with pytest.raises(KeyError, match="ours"):
        recoexp.load(folder)


@pytest.mark.parametrize("stored", [p for p in STORED if p.parent.name == "2"], ids=name_of)
def test_any_table_may_be_absent(stored):
    whole = ResultFolder.open(stored).written_results()
    for absent in whole.tables:
        tables = {name: table for name, table in whole.tables.items() if name != absent}
        results = type(whole)(whole.manifest, tables)
        assert len(results.planned_figures()) <= len(whole.planned_figures())
        assert len(results.conclusions.findings) <= len(whole.conclusions.findings)


@pytest.mark.parametrize("stored", STORED, ids=name_of)
def test_a_manifest_loses_no_key_by_being_opened(stored):
    def leaves(value, key=()):
        if not isinstance(value, dict):
            return {key: value}
        return {k: v for name in value for k, v in leaves(value[name], (*key, name)).items()}

    then = leaves(json.loads((stored / "manifest.json").read_text("utf-8")))
    now = leaves(ResultFolder.open(stored).manifest.stored())
    for key, value in then.items():
        assert now.get(key, now.get((*key[:-1], "checksum_without_times"))) == value


def test_a_ranking_comparison_without_the_account_of_its_splits_is_refused(tmp_path):
    folder = shutil.copytree(HERE / "2/top-n", tmp_path / "out")
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["splits"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(recoexp.ResultsError, match=r"manifest\.json: .*splits"):
        recoexp.load(folder)
