"""JSON lines: one object on each line, whose keys are the columns."""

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
    lines = [line for line in content.split(b"\n") if line.strip()]
    try:
        rows = json.loads(b"[%b]" % b",".join(lines))
    except (ValueError, RecursionError):
        rows = []
    if len(rows) != len(lines) or not all(isinstance(row, dict) for row in rows):
        _refuse_faulty_line(file.name, content)
    # Each value keeps its own type. A column of floats would round long IDs.
    frame = pd.DataFrame(rows, dtype=object)
    return typed_sheet(file.name, frame, file.form(encoding, "JSON lines"))


def _refuse_faulty_line(name: str, content: bytes) -> None:
    for number, line in enumerate(content.split(b"\n"), 1):
        try:
            is_object = not line.strip() or isinstance(json.loads(line), dict)
        except (ValueError, RecursionError):
            is_object = False
        if not is_object:
            raise DataError(
                f"{name}, line {number}: this is not one whole JSON object. Correct or remove it."
            )
