import subprocess
import sys

import pytest

from recoexp.config import Document
from recoexp.methods.registry import NAMES
from recoexp.studies.kinds import kind_named
from tests.conftest import ROOT


def test_init_writes_a_config_that_is_ready_to_run_and_never_overwrites(tmp_path, recoexp):
    recoexp("init")
    assert "0 done" in recoexp("run", "sweep.yaml", "--dry-run").stdout
    (tmp_path / "sweep.yaml").write_text("mine")
    assert "exists already" in recoexp("init", status=2).stderr
    assert (tmp_path / "sweep.yaml").read_text() == "mine"


def test_methods_lists_every_method_with_its_defaults(recoexp):
    lines = {
        line.split()[0]: line for line in recoexp("methods").stdout.splitlines() if line.strip()
    }
    assert set(NAMES) <= set(lines)
    assert "reg_user: auto, reg_item: auto" in lines["bias"]
    assert "pearson, cosine" in recoexp("methods", "knn").stdout
    assert 'Did you mean "knn"?' in recoexp("methods", "kkn", status=2).stderr


def test_methods_shows_the_parameters_of_another_librarys_model(recoexp):
    rows = [line.split() for line in recoexp("methods", "surprise:SVD").stdout.splitlines()]
    assert ["n_factors", "100"] in rows
    assert not any("random_state" in row for row in rows)


def test_the_docs_name_every_method():
    page = (ROOT / "docs" / "methods.md").read_text("utf-8")
    assert [name for name in NAMES if f"`{name}`" not in page] == []


def test_the_command_line_loads_no_numeric_library_until_it_has_work():
    code = "import sys, recoexp.cli; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda p: p.name)
def test_every_shipped_config_is_valid(path):
    document = Document(path)
    config = document.parse(kind_named(document.get("study", "sweep")).Config)
    document.raise_problems()
    assert list(config.problems()) == []
