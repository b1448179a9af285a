"""The names that people give to the columns of a ratings file."""

import re
from collections.abc import Sequence

from recoexp.loading.sheet import Column, plain

_USERS = ("user", "customer", "member", "reviewer", "rater", "respondent", "student", "person")
_ITEMS = ("item", "movie", "film", "book", "product", "joke", "song", "track", "anime", "business")
_RATINGS = ("rating", "ratings", "score", "stars", "vote", "grade")


def _joined(nouns: Sequence[str], ending: str) -> set[str]:
    return {noun + ending for noun in nouns}


# For each role, the surest names come first, as a file may have both "movieId" and "title".
_NAMES = {
    "user": (
        {"uid", *_joined(_USERS, "id")},
        {"users", *_USERS},
        _joined(_USERS, "name"),
    ),
    "item": (
        {"iid", "isbn", "asin", *_joined(_ITEMS, "id")},
        {"items", "parentasin", *_ITEMS},
        {"title", *_joined(_ITEMS, "name"), *_joined(_ITEMS, "title")},
    ),
    "rating": (
        {*_RATINGS, "starrating", "userrating", *_joined(_ITEMS, "rating")},
        {"overall"},
    ),
    "timestamp": (
        {"timestamp", "unixtime", "unixreviewtime", "ratedat", "tstamp", "ts"},
        {"datetime", "date", "ratingdate", "reviewdate", "daterated", "createdat"},
        {"time"},
    ),
}
_ROW_NAMES = ("", "id", "name", "index", "rownames", "unnamed0", "row", "#")
_MOMENTS = {"timestamp", "ts", "date", "datetime", "when", "epoch", "created", "updated"}
_MOMENT_ENDINGS = {"at", "on", "time", "year", "month", "week", "day", "hour"}
_DURATIONS = {"play", "watch", "view", "dwell", "listening", "viewing", "reading", "total", "per"}
_COUNTS = {"plays", "playcount", "clicks", "views", "count", "counts", "weight", "quantity"}
_COUNTS |= {"listens", "purchases", "visits", "qty"}
_OUTCOMES = {"click", "clicked", "bought", "purchased", "liked", "label"}
_QUANTITIES = {*_COUNTS, "price", "amount", "duration"}
_SUMMARIES = ("total", "totals", "grandtotal", "sum", "mean", "average", "avg", "count")


def role_of(name: str) -> str | None:
    """What a column of this name usually holds: "user", "item", "rating" or "timestamp"."""
    spelling = plain(name)
    for role, groups in _NAMES.items():
        if any(spelling in names for names in groups):
            return role
    return None


def named_as(role: str, columns: Sequence[Column]) -> list[Column]:
    """The columns with the surest of the names for this role."""
    for names in _NAMES[role]:
        found = [column for column in columns if plain(column.name) in names]
        if found:
            return found
    return []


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


def names_rating(name: str) -> bool:
    """Whether any word of this name is one for a rating, as in "rating_id"."""
    return any(word in _RATINGS for word in _words(name))


def names_count(name: str) -> bool:
    """Whether a column of this name says how often, as "plays" and "play_count" do."""
    return bool(_COUNTS.intersection(_words(name)))


def names_outcome(name: str) -> bool:
    """Whether a column of this name says if a row is an interaction, as "is_click" does."""
    words = _words(name)
    return bool(words) and words[-1] in _OUTCOMES


def names_id(name: str) -> bool:
    """Whether a column of this name holds IDs or positions, as "sessionId" and "row_no" do."""
    words = _words(name)
    return bool(words) and (words[-1] in ("id", "idx") or words[0] in ("row", "unnamed"))


def _words(name: str) -> list[str]:
    """The words in "clicked_at", "clickedAt" or RecBole's "clicked_at:float", in lower case."""
    name = re.sub(r":(token|float)$", "", name)
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
