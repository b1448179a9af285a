import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.conftest import ROOT
from tests.test_layout import imports

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
DECLARED = list(PROJECT["dependencies"])
for extra in EXTRAS.keys() - {"dev"}:
    DECLARED += EXTRAS[extra]
PINNED = (ROOT / "constraints.txt").read_text("utf-8").splitlines()


def on_system(lines, platform, machine):
    """The name and the versions of each requirement that applies there."""
    system = {"sys_platform": platform, "platform_machine": machine}
    for requirement in map(Requirement, lines):
        if requirement.marker is None or requirement.marker.evaluate(system):
            yield canonicalize_name(requirement.name), requirement.specifier


def test_every_library_that_the_package_imports_is_declared():
    files = (ROOT / "recoexp").rglob("*.py")
    modules = {name.partition(".")[0] for path in files for name in imports(path)}
    declared = {canonicalize_name(Requirement(line).name) for line in DECLARED}
    providers = packages_distributions()
    undeclared = [
        module
        for module in modules - {"recoexp", *sys.stdlib_module_names}
        if declared.isdisjoint(map(canonicalize_name, providers.get(module, [module])))
    ]
    assert undeclared == []


@pytest.mark.parametrize(
    "system", [("linux", "x86_64"), ("win32", "AMD64"), ("darwin", "arm64"), ("darwin", "x86_64")]
)
def test_each_system_has_one_allowed_pin_of_each_library(system):
    pins = list(on_system(PINNED, *system))
    for name, allowed in on_system(DECLARED, *system):
        (pin,) = [str(version) for pinned, version in pins if pinned == name]
        assert pin.removeprefix("==") in allowed, name


@pytest.mark.parametrize(("machine", "allowed"), [("x86_64", False), ("arm64", True)])
def test_only_intel_macs_are_kept_from_a_numba_that_has_no_wheel_for_them(machine, allowed):
    bounds = [bound for name, bound in on_system(DECLARED, "darwin", machine) if name == "numba"]
    assert all("0.62.1" in bound for bound in bounds)
    assert all("0.63.0" in bound for bound in bounds) == allowed
