"""What a fit of a segment study stores. Its members are the users, or the items."""

from typing import Literal, NotRequired, TypedDict


class Silhouette(TypedDict):
    k: int
    silhouette: float


class SegmentSize(TypedDict):
    """One segment's members and ratings. The `whole_` values are those of the whole data set."""

    segment: int
    size: int
    share: float
    ratings: int
    ratings_each: float
    whole_ratings_each: float
    mean_rating: float
    whole_mean_rating: float


class LevelCount(TypedDict):
    """Of a segment's `total` members or ratings, `count` have this level of the covariate."""

    segment: int
    covariate: str
    level: str
    among: Literal["members", "ratings"]
    count: int
    total: int
    whole_count: int
    whole_total: int


class SegmentRecord(TypedDict):
    dimensions: int  # of the rows that k-means divided
    silhouettes: list[Silhouette]  # for each k that could be tried
    k: int  # the one with the best silhouette, which all that follows describes
    ids: list[str]
    segments: list[int]  # each member's segment, from 1
    map: list[list[float]]  # the members' first principal component, and their second if any
    scree: list[float]  # each principal component's share of the variance
    sizes: list[SegmentSize]
    profiles: list[LevelCount]
    unconverged: NotRequired[str]  # the first reason why a solver stopped early, if one did
