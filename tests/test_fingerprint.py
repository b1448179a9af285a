import shutil

import pytest

from recoexp import fingerprint
from tests.conftest import ROOT


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of the package, which the fingerprints then read."""
    copy = tmp_path / "recoexp"
    shutil.copytree(ROOT / "recoexp", copy, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(fingerprint, "_PACKAGE", copy)
    return copy


def digests():
    return fingerprint.code_digest.__wrapped__(), fingerprint.kernel_digest.__wrapped__()


@pytest.mark.parametrize(
    ("file", "refits", "recompiles"),
    [
        ("methods/new.py", True, True),
        ("numerics/new.py", True, True),
        ("a_new_part/new.py", True, True),
        ("studies/sweep/new.py", True, False),
        ("studies/sweep/report/new.py", False, False),
        ("loading/formats/new.py", False, False),
        ("reporting/new.py", False, False),
    ],
)
def test_code_counts_unless_its_part_is_excluded(package, file, refits, recompiles):
    code, kernels = digests()
    (package / file).parent.mkdir(exist_ok=True)
    (package / file).write_text("a = 1")
    assert [new != old for new, old in zip(digests(), (code, kernels), strict=True)] == [
        refits,
        recompiles,
    ]


def test_any_edit_refits_but_another_systems_line_endings_do_not(package):
    file = package / "methods/new.py"
    found = []
    for content in (b"a = 1\n", b"a = 1\r\n", b"a = 1  # a comment\n"):
        file.write_bytes(content)
        found.append(digests())
    assert found[0] == found[1] != found[2]


def test_every_kernel_is_in_the_kernels_fingerprint():
    covered = fingerprint._files_except(fingerprint._HAS_NO_KERNEL)
    modules = fingerprint._PACKAGE.rglob("*.py")
    with_kernels = {path for path in modules if "\n@kernel\n" in path.read_text("utf-8")}
    assert with_kernels and with_kernels <= set(covered)
