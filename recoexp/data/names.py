"""The names that people give to the columns of a ratings file."""

from collections.abc import Sequence

from recoexp.data.sheet import Column, plain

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
        {"items", *_ITEMS},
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
