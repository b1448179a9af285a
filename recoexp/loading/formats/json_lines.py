"""JSON lines: one object on each line, whose keys are the columns."""

import io
import json

import pandas as pd

from recoexp.errors import DataError
from recoexp.loading.formats.content import FileContent, as_utf8, require_room
from recoexp.loading.formats.typed import typed_sheet
from recoexp.loading.sheet import Sheet

JSON_LINES = rb'\s*\{[ \t]*"[^"\n]*"[ \t]*:'


def read_json_lines(file: FileContent, encoding: str | None) -> Sheet:
    content, encoding = as_utf8(file, encoding)
    require_room(12 * len(content), file.name)
    # pandas must not guess at dates. From 3.1 on, dtype=False sees to that, and the key is retired.
    options = {}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
        options["convert_dates"] = False
    try:
        frame = pd.read_json(
            io.BytesIO(content), lines=True, dtype=False, precise_float=True, **options
        )
    except (ValueError, TypeError, AttributeError) as error:
        _refuse_faulty_line(file.name, content)
        raise DataError(f"{file.name}: cannot read these JSON lines ({error}).") from None
    return typed_sheet(file.name, frame, file.form(encoding, "JSON lines"))


def _refuse_faulty_line(name: str, content: bytes) -> None:
    """Find the line at fault, as pandas does not say which one it could not read."""
    for number, line in enumerate(content.split(b"\n"), 1):
        try:
            is_object = not line.strip() or isinstance(json.loads(line), dict)
        except (ValueError, RecursionError):
            is_object = False
        if not is_object:
            raise DataError(
                f"{name}, line {number}: this is not one whole JSON object. Correct or remove it."
            )
