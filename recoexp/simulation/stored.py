"""A fitted aEst as a file in the result folder's store."""

import io
import lzma
import zipfile
import zlib
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from recoexp.errors import ResultsError
from recoexp.files import publish_once
from recoexp.numerics.factors import Factors
from recoexp.numerics.vectors import padded
from recoexp.simulation.draw import Draw
from recoexp.simulation.groups import Groups

# A changed byte in a zip file can also ask for a password, or claim that it is compressed.
_DAMAGE = (
    *(zipfile.BadZipFile, OSError, EOFError, ValueError, KeyError),
    *(RuntimeError, zlib.error, lzma.LZMAError),
)


def save_model(path: Path, model: Draw | Factors, unconverged: str) -> None:
    """Store the model and why its solver stopped early, unless another process has stored one."""
    if isinstance(model, Draw):
        arrays = _fields_of(model.signal) | _fields_of(model.groups) | _fields_of(model)
        del arrays["signal"], arrays["groups"]
    else:
        arrays = _fields_of(model)
    content = io.BytesIO()
    np.savez(content, **arrays, unconverged=unconverged)
    publish_once(path, content.getvalue())


def load_model(path: Path) -> tuple[Draw | Factors, str]:
    """The stored model, and why its solver stopped early, if it did."""
    try:
        stored = {}
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                # Only a member that is read to its end has its checksum tested.
                array = np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                stored[name.removesuffix(".npy")] = array.item() if array.ndim == 0 else array
        signal = Factors(**{field.name: stored.pop(field.name) for field in fields(Factors)})
        unconverged = stored.pop("unconverged")  # the last member, so none is missing
        if not stored:
            return in_double_precision(signal), unconverged
        groups = Groups(**{field.name: stored.pop(field.name) for field in fields(Groups)})
    except _DAMAGE as error:
        raise ResultsError(
            f"{path}: this stored aEst is damaged ({error}). Delete it, and it is fitted again."
        ) from None
    signal = replace(signal, users=padded(signal.users), items=padded(signal.items))
    return Draw(signal, groups, **stored), unconverged  # what is left are its other fields


def in_double_precision(model: Factors) -> Factors:
    users = padded(model.users, np.float64)
    items = padded(model.items, np.float64)
    return replace(model, users=users, items=items)


def _fields_of(model: Draw | Factors | Groups) -> dict[str, Any]:
    return {field.name: getattr(model, field.name) for field in fields(model)}
