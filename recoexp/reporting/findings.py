"""The kinds of finding, as data. A study's report finds them, and `sentences` words them.

A gain or a lead is a share, and is positive for an improvement, whichever way the metric runs.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from recoexp.evaluation.metrics import Metric
from recoexp.methods.base import Family
from recoexp.statistics.intervals import Estimate


@dataclass(frozen=True)
class Finding:
    dataset: str


class Place(NamedTuple):
    """A cell of a sweep."""

    cell: dict[str, float]
    is_own_size: bool


@dataclass(frozen=True)
class BestMethod(Finding):
    """The method with the best mean."""

    metric: Metric
    place: Place | None  # None in a comparison
    method: str
    score: Estimate
    # "level" if it beats all others, but the next by too little to matter.
    standing: Literal["alone", "untested", "tied", "level", "winner"]
    tied: tuple[str, ...] = ()
    next_method: str | None = None
    lead: Estimate | None = None  # over that one, if it is large enough to matter
    compared: int = 1  # the methods that have a mean there
    is_among_all: bool = True  # whether those are all of the study's


@dataclass(frozen=True)
class BeatenBaseline(Finding):
    metric: Metric
    baseline: str
    methods: tuple[str, ...]  # that beat it
    best: str
    gain: Estimate  # of the best


@dataclass(frozen=True)
class Cost(Finding):
    """The run time of the method with the best mean, beside that of the next."""

    metric: Metric
    place: Place | None
    method: str
    seconds: Estimate
    other: str
    other_seconds: Estimate
    tuned: tuple[str, ...]  # those of the two whose time includes tuning


@dataclass(frozen=True)
class TimeGrowth(Finding):
    method: str
    changes: dict[str, Estimate]  # in its run time, for the last doubling on each axis
    growing: tuple[str, ...]  # the axes on which that is clear


class Stretch(NamedTuple):
    """Neighbouring levels of a measure of size, at which one method is the choice."""

    method: str
    low: float
    high: float


@dataclass(frozen=True)
class Choice(Finding):
    """Which method to use where."""

    unit: str  # of the measure of size, such as "users"
    stretches: tuple[Stretch, ...]
    cells: int  # that were compared
    near_cells: int  # in which the choice is negligibly behind the best mean, or has it
    worst_cell: dict[str, float]
    worst_loss: float  # the share by which the choice is behind there


class Doubling(NamedTuple):
    """What doubling n, m or density gains, on average from one of its values to another."""

    start: float
    end: float
    gain: Estimate
    is_clear: bool  # whether it is significant, and large enough to matter


@dataclass(frozen=True)
class Gains(Finding):
    """What n, m and density each buy a method."""

    metric: Metric
    method: str
    doublings: dict[str, Doubling]  # by axis
    are_last: bool  # whether they are each axis's last step, or else its whole range
    largest: str | None  # the axis that gains significantly more than any other, if one does


@dataclass(frozen=True)
class Trends(Finding):
    """Whether the best factor and the best non-factor method gain alike from more data."""

    metric: Metric
    factor_method: str
    other: str
    changes: dict[str, Estimate]  # in the ratio of their scores, over each axis's whole range
    gaining: dict[str, Family]  # on the axes where they differ, the family that gains more


@dataclass(frozen=True)
class Support(Finding):
    """How far the real ratings can speak for a sweep on aEst."""

    metric: Metric
    draws: int
    cells: int  # that are supported
    wide_cells: int  # those of them with an interval that is too wide
    widest: float  # the half-width, as a share of its mean
    widest_method: str


@dataclass(frozen=True)
class BestForecast(Finding):
    metric: Metric
    method: str
    error: Estimate
    seconds: float
    too_near: dict[str, Estimate]  # the errors of the others that may be best, the best first


@dataclass(frozen=True)
class FeatureSet(Finding):
    """The best set of features, or the smallest within one standard error of it."""

    metric: Metric
    is_best: bool
    size: int
    of: int
    features: tuple[str, ...]  # empty if their names are not known yet
    score: Estimate


@dataclass(frozen=True)
class FeaturesGain(Finding):
    metric: Metric
    gain: Estimate  # of the best set over predicting the mean, in the metric's own units


class Profile(NamedTuple):
    """A level of a covariate whose share of a segment is not its share of the whole."""

    segment: int
    covariate: str
    level: str
    share: Estimate
    whole_share: float


@dataclass(frozen=True)
class Segments(Finding):
    representation: str
    of: str  # "users" or "items"
    sizes: tuple[int, ...]
    silhouette: float
    tried: tuple[int, ...]  # the numbers of segments
    has_covariates: bool
    clearest: Profile | None


@dataclass(frozen=True)
class Agreement(Finding):
    indices: dict[tuple[str, str], float]  # the adjusted Rand index of each two representations


@dataclass(frozen=True)
class Correlation(Finding):
    """Between two representations of one dimension each."""

    representations: tuple[str, str]
    correlation: Estimate
