"""The kinds of finding, as data. A study's report finds them, and `sentences` words them.

A gain or a lead is a share, and is positive for an improvement, whichever way the metric runs.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from recoexp.evaluation.metrics import Metric
from recoexp.statistics.advice import Dispute, Rule
from recoexp.statistics.intervals import Estimate

ALL_DATASETS = ""  # the `dataset` of a finding across them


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
    is_among_all: bool = True  # whether all of the study's methods have a mean there


@dataclass(frozen=True)
class BeatenBaseline(Finding):
    metric: Metric
    baseline: str
    methods: tuple[str, ...]  # that beat it
    best: str
    gain: Estimate  # of the best


@dataclass(frozen=True)
class Cost(Finding):
    """The run time of the method with the best mean, beside another's."""

    place: Place | None
    method: str
    seconds: Estimate
    other: str | None
    ratio: float | None  # of its time to the other's, if they clearly differ
    tuned: tuple[str, ...]  # those of the two whose time includes tuning
    growth: dict[str, float]  # of its time in a last doubling, on the axes where that is clear


@dataclass(frozen=True)
class HalfLife(Finding):
    """The trend that a method had in its splits."""

    method: str
    splits: int
    half_lives: tuple[float, ...]  # in the splits in which it had one, as shares of the rows
    days: tuple[float, ...]  # the same, if the times are dates
    was_chosen: bool


@dataclass(frozen=True)
class Untuned(Finding):
    """Rankers that have the same parameters in every cell of a sweep."""

    methods: tuple[str, ...]


class Span(NamedTuple):
    """The latest part of a history."""

    share: float  # of the longest one's rows
    days: float  # NaN if the times are no dates


@dataclass(frozen=True)
class History(Finding):
    """How a shorter history serves a method, beside the longest."""

    metric: Metric
    method: str
    verdict: Literal["better", "as good", "worse", "open"]
    shorter: Span
    longest: Span
    gain: Estimate


@dataclass(frozen=True)
class Advice(Finding):
    """What to use where in a sweep."""

    metric: Metric
    baseline: str
    leads: dict[str, int]  # in how many cells each method does
    suffices: int  # in how many the baseline does
    undecided: int
    disputed: int  # those of the undecided in which the baseline is beaten
    rule: Rule
    # An example: the cell with the most ratings, or the data's own.
    place: Place
    ratings_each: float
    method: str  # the rule's, or else the one with the best mean
    gain: Estimate
    tied: tuple[str, ...] = ()  # the others that may be best there, but for the baseline


class Doubling(NamedTuple):
    """What doubling n, m or density gains, on average over some of its values."""

    gain: Estimate
    is_clear: bool  # whether it is significant among three, and large enough to matter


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

    factor_method: str
    other: str
    # What the first gains on the other, from one end of each axis to the other.
    gains: dict[str, Estimate]
    clear: tuple[str, ...]  # the axes on which that is significant, and large enough to matter


class RealCheck(NamedTuple):
    """The gain over the baseline on the real ratings that aEst misses most, beside aEst's."""

    method: str
    ratings_each: float
    real: Estimate
    on_curve: float  # NaN if aEst has no curve there


@dataclass(frozen=True)
class Trust(Finding):
    """How far a sweep's advice can be trusted."""

    cells: int
    decided: int
    unsupported: int
    half_width: float  # of the best method's gain, in the median cell
    check: RealCheck | None = None
    dispute: Dispute | None = None  # one that leaves some advice undecided
    is_unchecked: bool = False  # whether the scores are simulated, and no real ones check them


@dataclass(frozen=True)
class Agreement(Finding):
    """Where the data sets agree and differ."""

    best: dict[str, str]  # the method with the best mean on each
    may_be_best_on_all: tuple[str, ...]
    starts: dict[str, float]  # the ratings each from which the baseline no longer suffices
    is_in_one_cell: bool = False  # as in a sweep, whose other cells may have other best methods


@dataclass(frozen=True)
class BestForecast(Finding):
    metric: Metric
    method: str
    score: Estimate
    seconds: float
    too_near: dict[str, Estimate]  # the scores of the others that may be best, the best first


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
class SegmentAgreement(Finding):
    indices: dict[tuple[str, str], float]  # the adjusted Rand index of each two representations


@dataclass(frozen=True)
class Correlation(Finding):
    """Between two representations of one dimension each."""

    representations: tuple[str, str]
    correlation: Estimate
