"""Text in a form that a library parses whole: JSON lines and MatrixMarket."""

import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from recoexp.errors import DataError
from recoexp.loading.formats.sources import Source, as_utf8
from recoexp.loading.formats.typed import frame_sheet
from recoexp.loading.sheet import Sheet
from recoexp.resources import require_memory
from recoexp.wording import quoted

JSON_LINES = rb'\s*\{[ \t]*"[^"\n]*"[ \t]*:'
MATRIX_MARKET = rb"(?i:%%?MatrixMarket\s)"

_NUMBER = rb"(?:-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan)"
_PREAMBLE = re.compile(rb"(?:[ \t\r]*(?:%.*)?\n)*+.*\n")  # comments, and the line of sizes


def read_json_lines(source: Source, encoding: str | None) -> Sheet:
    content, encoding = as_utf8(source, encoding)
    require_memory(12 * len(content), f"Reading {source.name}", "Use a part of the file.")
    # pandas must not guess at dates. From 3.1 on, dtype=False sees to that, and the key is retired.
    options = {}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
        options["convert_dates"] = False
    try:
        frame = pd.read_json(
            io.BytesIO(content), lines=True, dtype=False, precise_float=True, **options
        )
    except (ValueError, TypeError, AttributeError) as error:
        _refuse_faulty_line(source.name, content)
        raise DataError(f"{source.name}: cannot read these JSON lines ({error}).") from None
    form = ", ".join(filter(None, [source.packing, encoding, "JSON lines"]))
    return frame_sheet(source.name, frame, form)


def _refuse_faulty_line(name: str, content: bytes) -> None:
    """pandas does not say which line it could not read."""
    for number, line in enumerate(content.split(b"\n"), 1):
        try:
            is_object = not line.strip() or isinstance(json.loads(line), dict)
        except (ValueError, RecursionError):
            is_object = False
        if not is_object:
            raise DataError(
                f"{name}, line {number}: this is not one whole JSON object. Correct or remove it."
            )


def read_matrix_market(source: Source) -> Sheet:
    """Rows are users and columns are items, both numbered from 1."""
    from scipy.io import mminfo, mmread

    # SciPy would cut 3.5 to 3 in a file that calls its values integers.
    banner, _, rest = as_utf8(source, None)[0].partition(b"\n")
    content = b"%b\n%b\n" % (banner.replace(b"integer", b"real"), rest)
    try:
        _, _, count, storage, field, _ = mminfo(io.BytesIO(content))
        require_memory(100 * count, f"Reading {source.name}", "Use a part of the file.")
        _check_entries(source.name, content, storage, field)
        matrix = mmread(io.BytesIO(content))
    except (ValueError, OverflowError) as error:
        raise DataError(f"{source.name}: cannot read this MatrixMarket file ({error})") from None
    if storage == "array":
        users, items = np.indices(matrix.shape).reshape(2, -1)
        values = matrix.ravel()
    else:
        users, items, values = matrix.row, matrix.col, matrix.data
    frame = pd.DataFrame({"user": users + 1, "item": items + 1})
    if field != "pattern":
        frame["rating"] = values
    form = ", ".join(filter(None, [source.packing, "MatrixMarket, with users as rows"]))
    return replace(frame_sheet(source.name, frame, form), is_full=storage == "array")


def _check_entries(name: str, content: bytes, storage: str, field: str) -> None:
    """SciPy ignores whatever follows a number, so it would read 3,5 as 3."""
    parts = {}
    if storage == "coordinate":
        parts = {"a row": rb"\d+", "a column": rb"\d+"}
    if field != "pattern":
        parts["a number such as 3.5"] = _NUMBER
    entries = rb"(?i)(?:[ \t]*(?:" + rb"[ \t]+".join(parts.values()) + rb")?[ \t\r]*\n)*+"
    preamble = _PREAMBLE.match(content)
    assert preamble is not None
    sound = re.compile(entries).match(content, preamble.end())
    assert sound is not None
    if sound.end() < len(content):
        line = content.count(b"\n", 0, sound.end()) + 1
        text = content[sound.end() : content.index(b"\n", sound.end())].decode().strip()
        raise DataError(
            f"{name}, line {line}: {quoted(text)} is not an entry of this MatrixMarket file. "
            f"Each has only {', '.join(parts)}."
        )
