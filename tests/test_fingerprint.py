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


BEFORE = '''
def check(rank):
    """Refuse a rank."""
    if rank > 10:
        raise ValueError(f"a rank of {rank} is too high.")
    return generator("holdout", rank)
'''


@pytest.mark.parametrize(
    ("old", "new", "refits"),
    [
        ("Refuse a rank.", "Something else.", False),
        ("rank > 10:", "(\n rank > 10\n ):  # a comment", False),
        ('f"a rank of {rank} is too high."', '"Give a lower rank, please."', False),
        ('f"a rank of {rank} is too high."', '"Lower it."', False),
        ("10", "11", True),
        ("10", "10.0", True),
        (">", ">=", True),
        ('"holdout"', '"hidden"', True),
        ('"holdout"', '""', True),
        ("    return", "        return", True),
    ],
)
def test_only_an_edit_to_what_the_code_does_refits(package, old, new, refits):
    (package / "methods/new.py").write_text(BEFORE)
    before, _ = digests()
    (package / "methods/new.py").write_text(BEFORE.replace(old, new))
    assert (digests()[0] != before) == refits


def test_an_excluded_part_that_has_moved_is_an_error(package):
    (package / "loading").rename(package / "reading")
    with pytest.raises(FileNotFoundError, match="loading is missing"):
        digests()


def test_every_kernel_is_in_the_kernels_fingerprint():
    covered = fingerprint._files_except(fingerprint._HAS_NO_KERNEL)
    modules = fingerprint._PACKAGE.rglob("*.py")
    with_kernels = {path for path in modules if "\n@kernel\n" in path.read_text("utf-8")}
    assert with_kernels and with_kernels <= set(covered)
