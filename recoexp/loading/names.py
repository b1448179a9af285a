"""The names that people give to the columns of a ratings file."""

import re
from collections.abc import Sequence

from recoexp.loading.table import Heading, plain

_USERS = ("user", "customer", "member", "reviewer", "rater", "respondent", "student", "person")
_VISITORS = ("visitor", "client", "reader", "listener", "viewer", "player", "shopper", "buyer")
_ITEMS = ("item", "movie", "film", "book", "product", "joke", "song", "track", "anime", "business")
_GOODS = ("article", "video", "news", "game", "recipe", "beer", "course", "venue", "hotel", "poi")
# These are the items only where nothing finer is named, as a track has an artist.
_GROUPS = ("artist", "album", "page", "post", "content", "app", "place", "location")
_RATINGS = ("rating", "ratings", "score", "stars", "grade")


def _joined(nouns: Sequence[str], ending: str) -> set[str]:
    return {noun + ending for noun in nouns}


# For each role, the clearest names come first, as a file may have both "movieId" and "title".
_NAMES = {
    "user": (
        {"uid", *_joined(_USERS, "id")},
        {"users", *_USERS},
        _joined(_USERS, "name"),
        {"userpseudoid", "fullvisitorid", *_joined(_VISITORS, "id")},
        set(_VISITORS),
    ),
    "item": (
        {"iid", "isbn", "asin", *_joined(_ITEMS, "id")},
        {"items", "parentasin", *_ITEMS},
        {"sku", "stockcode", *_joined(_GOODS, "id")},
        {"title", "products", *_joined(_ITEMS, "name"), *_joined(_ITEMS, "title")},
        {*_GOODS, *_joined(_GROUPS, "id")},
        {"artist", "page"},
    ),
    "rating": (
        {*_RATINGS, "overall", "starrating", "userrating", *_joined(_ITEMS, "rating")},
        {"overallrating"},
    ),
    "timestamp": (
        {"timestamp", "unixtime", "unixreviewtime", "ratedat", "tstamp", "ts"},
        {"datetime", "date", "ratingdate", "reviewdate", "daterated", "createdat"},
        {"time"},
    ),
}
_ROW_NAMES = ("", "id", "name", "index", "rownames", "unnamed0", "row", "#")
_MOMENTS = {"timestamp", "ts", "date", "datetime", "when", "epoch", "created", "updated"}
_MOMENT_ENDINGS = ("time", "year", "month", "week", "day", "hour")
# The dates of a user or an item, which do not say when the two met.
_OTHER_DATES = ("release", "publi", "birth", "dob", "signup", "regist", "join")
_DURATIONS = {"play", "watch", "view", "dwell", "listening", "viewing", "reading", "total", "per"}
_EVENTS = {"plays", "playcount", "clicks", "views", "listens", "purchases", "visits"}
_COUNTS = {*_EVENTS, "weight", "quantity", "qty", "hours", "playtime"}
_COUNTED = {"play", "click", "view", "listen", "purchase", "visit", "interaction", "event"}
_OUTCOMES = {"click", "clicked", "bought", "purchased", "liked", "label", "vote"}
_QUANTITIES = {*_COUNTS, "count", "counts", "price", "amount", "duration", "length", "runtime"}
_SUMMARIES = ("total", "totals", "grandtotal", "sum", "mean", "average", "avg", "count")
_FEEDBACK = {*_EVENTS, "rating", "ratings", "stars", "vote", "votes", "review", "reviews", "likes"}


def role_of(name: str) -> str | None:
    """What a column of this name usually holds: "user", "item", "rating" or "timestamp"."""
    spelling = plain(name)
    for role, groups in _NAMES.items():
        if any(spelling in names for names in groups):
            return role
    return None


def named_as(role: str, columns: Sequence[Heading]) -> list[Heading]:
    """The columns with the clearest of the names for this role."""
    for names in _NAMES[role]:
        found = [column for column in columns if plain(column.name) in names]
        if found:
            return found
    return []


def names_summary(name: str) -> bool:
    """Whether a row or a column of this name sums up the others."""
    return plain(name) in _SUMMARIES


def names_feedback(name: str) -> bool:
    """Whether a side table's column of this name is about ratings, as "average_rating" is."""
    words = _words(name)
    if "score" in words and not set(words).isdisjoint(_SUMMARIES):
        return True
    return "popularity" in words or not _FEEDBACK.isdisjoint(words)


def names_rows(name: str) -> bool:
    """Whether a column of this name only tells the rows apart."""
    return plain(name) in _ROW_NAMES


def names_moment(name: str) -> bool:
    """Whether a column of this name says when, as "clicked_at" and "eventdate" do."""
    words = _words(name)
    if _MOMENTS.intersection(words) or words[-1:] in (["at"], ["on"]):
        return True
    return plain(name).endswith(("edat", "edon", "date", "datetime", "timestamp"))


def may_name_moment(name: str) -> bool:
    """Whether it may say when, or else how long or which, as "listen_time" and "weekday" do."""
    if names_quantity(name):
        return False
    return names_moment(name) or plain(name).endswith(_MOMENT_ENDINGS)


def names_other_date(name: str) -> bool:
    """Whether a column of this name dates a user or an item, as "release_date" does."""
    return any(word.startswith(_OTHER_DATES) for word in _words(name))


def names_quantity(name: str) -> bool:
    """Whether a column of this name says how much, as "plays_last_week" and "play_time" do."""
    words = _words(name)
    if not words:
        return False
    if words[-1] == "time" and _DURATIONS.intersection(words):
        return True
    return words[-1] in ("rating", "score") or bool(_QUANTITIES.intersection(words))


def names_count(name: str) -> bool:
    """Whether a column of this name says how often a user met an item.

    "plays" and "play_count" do, and "comment_count" and "video_views" do not.
    """
    words = set(_words(name))
    if not words.isdisjoint((*_USERS, *_ITEMS, *_GOODS)):
        return False
    if words & {"count", "counts"}:
        return words <= {"count", "counts", *_COUNTED, *_COUNTS}
    return bool(words & _COUNTS)


def names_outcome(name: str) -> bool:
    """Whether a column of this name says if a row is an interaction, as "is_click" does."""
    words = _words(name)
    if words[-1:] == ["label"]:  # a "record_label" is a firm
        return len(words) == 1
    return bool(words) and words[-1] in _OUTCOMES


def names_id(name: str) -> bool:
    """Whether a column of this name holds IDs or positions, as "orderid" and "row_no" do."""
    words = _words(name)
    if not words:
        return False
    if words[-1] in ("id", "idx", "index") or words[0] in ("row", "unnamed"):
        return True
    return len(words[-1]) > len("paid") and words[-1].endswith("id")


def _words(name: str) -> list[str]:
    """The words in "clicked_at", "clickedAt" or RecBole's "clicked_at:float", in lower case."""
    name = re.sub(r":(token|float)$", "", name)
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
