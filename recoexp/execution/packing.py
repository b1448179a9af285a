"""A study's work, packed to be sent to workers.

A worker unpacks it only if its own installation would compute the same results.
"""

import pickle
import sys
from dataclasses import dataclass
from typing import Self

from recoexp.errors import RecoexpError
from recoexp.execution.tasks import Work
from recoexp.fingerprint import code_digest, library_versions


@dataclass(frozen=True)
class PackedWork:
    installation: dict[str, str]  # the versions in the process that packed it
    pickled_work: bytes

    @classmethod
    def of(cls, work: Work) -> Self:
        return cls(_installation(), pickle.dumps(work))

    def unpack(self) -> Work:
        installed = _installation()
        differences = []
        for name, needed in self.installation.items():
            found = installed.get(name, "is absent")
            if found != needed:
                differences.append(f"{name} {found}, where the run has {needed}")
        if differences:
            raise RecoexpError(
                f"its installation differs: {'; '.join(differences)}. "
                "Install the same recoexp and libraries for the run and its workers."
            )
        return pickle.loads(self.pickled_work)


def _installation() -> dict[str, str]:
    """Return the versions that a fit's key covers, and Python's, as a pickle can hold bytecode."""
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"recoexp's code": code_digest(), "Python": python, **library_versions()}
