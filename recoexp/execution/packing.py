"""A study's work, packed to be sent to workers.

A worker unpacks it only if its own installation would compute the same results. The workers of one
machine share its large arrays, through a temporary file that each maps into its memory.
"""

import mmap
import os
import pickle
import sys
import tempfile
from dataclasses import dataclass
from typing import IO, Any, Self

import numpy as np

from recoexp.arrays import Array
from recoexp.errors import RecoexpError
from recoexp.execution.tasks import Work
from recoexp.fingerprint import code_digest, library_versions

_LEAST_SHARED = 2**20  # bytes of an array


@dataclass(frozen=True)
class Pickled:
    """A pickle whose large arrays are not copied into it, but stay beside it as their bytes."""

    content: bytes
    arrays: list[Array]

    @classmethod
    def of(cls, value: object) -> Self:
        arrays = []

        def is_copied(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < _LEAST_SHARED:
                return True
            arrays.append(np.frombuffer(buffer.raw(), np.uint8))
            return False

        return cls(pickle.dumps(value, protocol=5, buffer_callback=is_copied), arrays)

    def load(self) -> Any:
        return pickle.loads(self.content, buffers=self.arrays)


@dataclass(frozen=True)
class PackedWork:
    installation: dict[str, str]  # the versions in the process that packed it
    work: Pickled

    @classmethod
    def of(cls, work: Work) -> Self:
        return cls(_installation(), Pickled.of(work))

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
        return self.work.load()


@dataclass(frozen=True)
class SharedWork:
    """Packed work whose large arrays are in a file. The file goes when its last user does."""

    content: bytes
    file_name: int | str | None  # a descriptor that workers inherit, or on Windows a path
    places: list[slice]  # of the arrays in the file

    @classmethod
    def of(cls, packed_work: PackedWork) -> tuple[Self, IO[bytes] | None]:
        """With the file, which must stay open for as long as workers may start."""
        pickled = Pickled.of(packed_work)
        if not pickled.arrays:
            return cls(pickled.content, None, []), None
        places = []
        try:
            file = tempfile.TemporaryFile(prefix="recoexp-", buffering=0)  # noqa: SIM115
            for array in pickled.arrays:
                first = file.seek(-file.tell() % mmap.PAGESIZE, os.SEEK_CUR)
                while file.tell() < first + len(array):
                    file.write(array[file.tell() - first :].data)
                places.append(slice(first, file.tell()))
        except OSError as error:
            size = sum(map(len, pickled.arrays)) / 1e9
            raise RecoexpError(
                f"Workers share the data through a temporary file of {size:,.2f} GB, which cannot "
                f"be written ({error.strerror}). Set TMPDIR to a folder that has room."
            ) from None
        return cls(pickled.content, file.name, places), file

    def unpack(self) -> Work:
        arrays = []
        if self.file_name is not None:
            descriptor = self.file_name
            if isinstance(descriptor, str):
                descriptor = os.open(descriptor, os.O_RDONLY | getattr(os, "O_TEMPORARY", 0))
            # What a worker writes to an array goes to a copy of its own.
            memory = memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY))
            os.close(descriptor)
            arrays = [memory[place] for place in self.places]
        packed_work: PackedWork = pickle.loads(self.content, buffers=arrays)
        return packed_work.unpack()


def _installation() -> dict[str, str]:
    """Return the versions that a fit's key covers, and Python's, as a pickle can hold bytecode."""
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"recoexp's code": code_digest(), "Python": python, **library_versions()}
