"""The names that people give to the columns of a ratings file."""

import re
from collections.abc import Sequence

from recoexp.loading.sheet import Column, plain

_USERS = ("user", "customer", "member", "reviewer", "rater", "respondent", "student", "person")
_ITEMS = ("item", "movie", "film", "book", "product", "joke", "song", "track", "anime", "business")
_RATINGS = ("rating", "ratings", "score", "stars", "vote", "grade")

# For each role, the surest names first: a file may have both "movieId" and "title".
_NAMES = {
    "user": (
        {"uid", *(f"{noun}id" for noun in _USERS)},
        {"users", *_USERS},
        {f"{noun}name" for noun in _USERS},
    ),
    "item": (
        {"iid", "isbn", "asin", *(f"{noun}id" for noun in _ITEMS)},
        {"items", "parentasin", *_ITEMS},
        {"title", *(noun + end for noun in _ITEMS for end in ("name", "title"))},
    ),
    "rating": (
        {*_RATINGS, "starrating", "userrating", *(f"{noun}rating" for noun in _ITEMS)},
        {"overall"},
    ),
    "timestamp": (
        {"timestamp", "unixtime", "unixreviewtime", "ratedat", "tstamp", "ts"},
        {"datetime", "date", "ratingdate", "reviewdate", "daterated", "createdat"},
        {"time"},
    ),
}
_ROLES = {name: role for role, ranks in _NAMES.items() for names in ranks for name in names}
_ROW_NAMES = ("", "id", "name", "index", "rownames", "unnamed0", "row", "#")
_MOMENTS = {"timestamp", "ts", "date", "datetime", "when", "epoch", "created", "updated"}
_MOMENT_ENDINGS = {"at", "on", "time", "year", "month", "week", "day", "hour"}
_DURATIONS = {"play", "watch", "view", "dwell", "listening", "viewing", "reading", "total", "per"}
_QUANTITIES = {"plays", "clicks", "views", "count", "price", "amount", "weight", "duration"}
_SUMMARIES = ("total", "totals", "grandtotal", "sum", "mean", "average", "avg", "count")


def role_of(name: str) -> str | None:
    return _ROLES.get(plain(name))


def named_as(role: str, columns: Sequence[Column]) -> list[Column]:
    """The columns with the surest of the names for this role."""
    found = ([each for each in columns if plain(each.name) in names] for names in _NAMES[role])
    return next(filter(None, found), [])


def names_summary(name: str) -> bool:
    """Whether a row or a column of this name sums up the others."""
    return plain(name) in _SUMMARIES


def names_rows(name: str) -> bool:
    """Whether a column of this name only tells the rows apart."""
    return plain(name) in _ROW_NAMES


def names_moment(name: str) -> bool:
    """Whether a column of this name says when, as "clicked_at" does and "play_time" does not."""
    words = _words(name)
    if _MOMENTS.intersection(words) or plain(name).endswith(("edat", "edon")):
        return True
    return bool(words) and words[-1] in _MOMENT_ENDINGS and not _DURATIONS.intersection(words)


def names_quantity(name: str) -> bool:
    """Whether a column of this name says how much, as "plays_last_week" and "play_time" do."""
    words = _words(name)
    if not words:
        return False
    if words[-1] == "time":
        return bool(_DURATIONS.intersection(words))
    return words[-1] in ("rating", "score") or bool(_QUANTITIES.intersection(words))


def names_id(name: str) -> bool:
    """Whether a column of this name holds IDs or positions, as "sessionId" and "row_no" do."""
    words = _words(name)
    return bool(words) and (words[-1] in ("id", "idx") or words[0] in ("row", "unnamed"))


def _words(name: str) -> list[str]:
    """In lower case, from "clicked_at", "clickedAt" or RecBole's "clicked_at:float"."""
    name = re.sub(r":(token|float)$", "", name)
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
