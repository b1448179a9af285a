"""The work as it travels to workers, which open it only if they would compute the same results."""

import pickle
import sys
from typing import NamedTuple, Self

from recoexp.errors import RecoexpError
from recoexp.execution.tasks import Work
from recoexp.fingerprint import code_digest, library_versions


class PackedWork(NamedTuple):
    installation: dict[str, str]
    work: bytes

    @classmethod
    def of(cls, work: Work) -> Self:
        return cls(_installation(), pickle.dumps(work))

    def open(self) -> Work:
        own = _installation()
        if differences := [
            f"{name} {own.get(name, 'is absent')}, where the run has {version}"
            for name, version in self.installation.items()
            if own.get(name) != version
        ]:
            raise RecoexpError(
                f"its installation differs: {'; '.join(differences)}. "
                "Install the same recoexp and libraries for the run and its workers."
            )
        return pickle.loads(self.work)


def _installation() -> dict[str, str]:
    """What the keys cover, and Python's version, as a packed predictor can hold bytecode."""
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"recoexp's code": code_digest(), "Python": python, **library_versions()}
