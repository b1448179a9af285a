r"""How a text file writes a quote inside a value: as "", which is standard, or as \"."""

import re

# These patterns are used before the separator is known, so any punctuation that could be one may
# stand beside a quoted value. Possessive repeats keep their time and memory linear.
_EDGE = rb'[^\w"\\]'
_OPEN = rb'(?<![\w"\\])"'
_CLOSE = rb'"(?=' + _EDGE + rb"|\Z)"
_QUOTED = _OPEN + rb'(?:[^"]++|"")*+' + _CLOSE
_QUOTED_WITH_BACKSLASHES = _OPEN + rb'(?:[^"\\]++|\\.|"")*+' + _CLOSE

_STANDARD = re.compile(rb'(?:[^"]++|' + _QUOTED + rb")*+")
_STANDARD_WITH_BARE_QUOTES = re.compile(rb'(?:[^"]++|' + _QUOTED + rb'|(?<=[\w"\\])")*+')
_BACKSLASHED = re.compile(rb'(?:[^"\\]++|\\.|' + _QUOTED_WITH_BACKSLASHES + rb")*+", re.DOTALL)
_ESCAPE = re.compile(rb"\\(.)", re.DOTALL)


def escapes_with_backslashes(content: bytes) -> bool:
    r"""Whether the file writes a quote as \". This is never so if it is valid as standard CSV."""
    if b"\\" not in content or b'\\"' not in content:  # the first search is much the faster
        return False
    if _STANDARD.fullmatch(content):
        return False
    if _BACKSLASHED.fullmatch(content):
        return True
    # Neither way fits every quote. One inside an unquoted value, as in 12" single, is just text.
    return not _STANDARD_WITH_BARE_QUOTES.fullmatch(content)


def with_plain_backslashes_doubled(content: bytes, delimiter: str) -> bytes:
    r"""Double the backslashes that escape nothing, or the parser would turn A\b into Ab."""
    escaped = set(_ESCAPE.findall(content))
    if escaped <= {b'"', b"\\", b"\r", b"\n", delimiter.encode(), b"N"}:
        # The writer doubled its backslashes, except in \N, a database's mark for no value.
        return re.sub(rb"(\\\\)|(\\)(?=N)", rb"\1\2\2", content)
    return re.sub(rb'\\(?!")', rb"\\\\", content)  # as R does, it escaped only quotes


def replace_outside_quotes(content: bytes, old: str, new: str) -> bytes:
    """Replace a separator, except inside quoted values."""
    if old.encode() not in content:
        return content
    if b'"' not in content:
        return content.replace(old.encode(), new.encode())
    edge = re.escape(old[-1].encode()[-1:]) + rb" \r\n"
    quoted = rb"(?<![^" + edge + rb'])"(?:[^"\\\n]++|\\.|"")*+"'
    parts = re.split(b"(" + quoted + b")", content)
    parts[::2] = [part.replace(old.encode(), new.encode()) for part in parts[::2]]
    return b"".join(parts)
