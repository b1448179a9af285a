"""MatrixMarket files, which SciPy parses."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from recoexp.errors import DataError
from recoexp.loading.formats.content import FileContent, as_utf8, require_room
from recoexp.loading.formats.typed import typed_sheet
from recoexp.loading.sheet import Sheet
from recoexp.wording import quoted

MATRIX_MARKET = rb"(?i:%%?MatrixMarket\s)"

_NUMBER = rb"(?:-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan)"
_PREAMBLE = re.compile(rb"(?:[ \t\r]*(?:%.*)?\n)*+.*\n")  # comments, and the line of sizes


def read_matrix_market(file: FileContent) -> Sheet:
    """Rows are users and columns are items, both numbered from 1."""
    from scipy.io import mminfo, mmread

    # SciPy would cut 3.5 to 3 in a file that calls its values integers.
    banner, _, rest = as_utf8(file, None)[0].partition(b"\n")
    content = b"%b\n%b\n" % (re.sub(rb"(?i)\S*integer", b"real", banner), rest)
    try:
        _, _, count, storage, field, _ = mminfo(io.BytesIO(content))
        require_room(100 * count, file.name)
        _check_entries(file.name, content, storage, field)
        matrix = mmread(io.BytesIO(content))
    except (ValueError, OverflowError) as error:
        raise DataError(f"{file.name}: cannot read this MatrixMarket file ({error})") from None
    if storage == "array":
        users, items = np.indices(matrix.shape).reshape(2, -1)
        values = matrix.ravel()
    else:
        users, items, values = matrix.row, matrix.col, matrix.data
    frame = pd.DataFrame({"user": users + 1, "item": items + 1})
    if field != "pattern":
        frame["rating"] = values
    form = file.form("MatrixMarket, with users as rows")
    return replace(typed_sheet(file.name, frame, form), is_full=storage == "array")


def _check_entries(name: str, content: bytes, storage: str, field: str) -> None:
    """Refuse a malformed entry. SciPy ignores what follows a number, and reads 3,5 as 3."""
    parts = {}
    if storage == "coordinate":
        parts = {"a row": rb"\d+", "a column": rb"\d+"}
    if field != "pattern":
        parts["a number such as 3.5"] = _NUMBER
    entries = rb"(?i)(?:[ \t]*(?:" + rb"[ \t]+".join(parts.values()) + rb")?[ \t\r]*\n)*+"
    preamble = _PREAMBLE.match(content)
    assert preamble is not None
    valid_entries = re.compile(entries).match(content, preamble.end())
    assert valid_entries is not None
    if valid_entries.end() < len(content):
        line = content.count(b"\n", 0, valid_entries.end()) + 1
        text = (
            content[valid_entries.end() : content.index(b"\n", valid_entries.end())]
            .decode()
            .strip()
        )
        raise DataError(
            f"{name}, line {line}: {quoted(text)} is not an entry of this MatrixMarket file. "
            f"Each has only {', '.join(parts)}."
        )
