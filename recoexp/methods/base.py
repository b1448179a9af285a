"""What a method is: its parameters, and a `fit` that returns a predictor."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, TypeVar, get_args

import numpy as np
from pydantic import ConfigDict, Field

from recoexp.arrays import Array, Codes, Floats
from recoexp.config import Model
from recoexp.data.ratings import Pairs, Ratings, group
from recoexp.methods.ranges import Space

Predictor = Callable[[Pairs], Floats]
Fitter = Callable[[Ratings, np.random.Generator], Predictor]
# From a block of users to their scores for all items, in a new array.
ScoreUsers = Callable[[Codes], Array]
# From the likes of any users, as a matrix with the fit's items, to the scores of those users.
ScoreHistories = Callable[[Ratings], ScoreUsers]

Family = Literal["factor", "non-factor"]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Rank = Annotated[int, Field(ge=1, le=10_000)]

# A block of this many scores stays in the processor's cache until it has been ranked.
SCORES_IN_A_BLOCK = 2**19
# In a large catalogue a block is larger, as a factor method reads all items' factors for each one.
_FEWEST_USERS, _MOST_SCORES = 32, 2**21

T = TypeVar("T")

# By function: its latest arguments, its result for them, and a lock while that is computed.
_latest: ContextVar[dict[Any, dict[str, Any]] | None] = ContextVar("latest", default=None)


class Method(Model):
    """The base of every method, built in or the user's own.

    A subclass declares its parameters as fields, such as `shrinkage: float = 5.0`, and defines
    `fit`. Its docstring is what `recoexp methods` shows. Instances are frozen.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)  # a parameter may be an array

    # Whether it can predict a plain table's target, from covariates alone.
    takes_tables: ClassVar[bool] = False
    # A method that gives ranks returns scores that order a user's items and are not ratings.
    gives: ClassVar[Literal["ratings", "ranks"]] = "ratings"
    # Whether its predictor is a `Factors`.
    has_factors: ClassVar[bool] = False
    # Whether its predictor has the `for_histories` of `HistoryRanker`.
    scores_histories: ClassVar[bool] = False
    # Whether it reads the order of each user's items from their times.
    needs_order: ClassVar[bool] = False
    # A parameter along which its score rises to one peak. If tuning draws only that, it can skip
    # most of the values.
    one_peak_in: ClassVar[str | None] = None
    # A sweep's findings compare the two families; see `family_of`. This has no default, so that a
    # method can still have a parameter of this name.
    family: ClassVar[Family]

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        # pydantic keeps the variables of a function that defines a class, and they would be sent
        # to workers with it. A complete class no longer needs them.
        if cls.__pydantic_complete__:
            cls.__pydantic_parent_namespace__ = None

    @abstractmethod
    def fit(self, train: Ratings, rng: np.random.Generator) -> Predictor:
        """Learn from the training ratings.

        Args:
            train: The ratings. Its `shape` also counts users and items that have none.
            rng: The only source of randomness that gives the same result in every run.

        Returns:
            A function from `Pairs` to an array with one finite number for each pair. It must also
            answer for users and items that have no training rating. To rank faster, it can be an
            object that also has the `score_users` of `Ranker`.
        """

    def search_space(self) -> Space:
        """What `tune: auto` searches: for each parameter that matters, a list or a range."""
        return {}

    def while_tuning(self) -> dict[str, Any]:
        """Parameters for quicker fits that still tell drawn combinations apart."""
        return {}

    @classmethod
    def number_types(cls, name: str) -> set[type]:
        """Which of `int` and `float` this parameter is declared as. Tuning rounds an `int`."""
        field = cls.model_fields.get(name)
        if field is None:
            return set()
        return _number_types_in(field.annotation)

    def why_unsuitable(self, ratings: Ratings) -> str | None:
        """Why this method cannot run on these ratings, if it cannot."""
        return None

    def why_too_large(self, shape: tuple[int, int]) -> str | None:
        """Why this method cannot run on this many users and items, if it cannot."""
        return None

    @classmethod
    def unknown_key(cls, key: str) -> str:
        return f'"{key}" is not a parameter of this method.'


def _number_types_in(annotation: object) -> set[type]:
    """Also inside a union or an `Annotated`."""
    found: set[type] = {kind for kind in (int, float) if annotation is kind}
    for part in get_args(annotation):
        found |= _number_types_in(part)
    return found


def family_of(method: type[Method]) -> Family | None:
    """The family that it declares. One that `has_factors` need not."""
    declared: Family | None = getattr(method, "family", None)
    if declared in get_args(Family):
        return declared
    return "factor" if method.has_factors else None


def scores_histories(method: type[Method]) -> bool:
    """What it declares. A subclass with a `fit` of its own must declare that again."""
    for base in method.__mro__:
        if "scores_histories" in vars(base):
            return method.scores_histories
        if "fit" in vars(base):
            break
    return False


class Ranker(ABC):
    """A predictor that scores all items for a block of users at once, and pairs through that."""

    @abstractmethod
    def score_users(self, users: Codes) -> Array:
        """An array with a row for each of these users, and a column for each item."""

    def __call__(self, pairs: Pairs) -> Floats:
        asked = group(pairs.users, pairs.items, pairs.shape[0])
        result = np.empty(len(pairs))
        users = np.flatnonzero(asked.counts).astype(np.int32)
        for places in user_blocks(len(users), pairs.shape[1], SCORES_IN_A_BLOCK):
            block = users[places]
            entries = slice(asked.starts[block[0]], asked.starts[block[-1] + 1])
            positions = asked.order[entries]
            rows = np.searchsorted(block, pairs.users[positions])
            result[positions] = self.score_users(block)[rows, asked.others[entries]]
        return result


def user_blocks(users: int, items: int, most_scores: int) -> list[slice]:
    """Cut so many users into blocks with about this many scores in each."""
    size = max(1, most_scores // items)
    if size < _FEWEST_USERS:
        size = min(_FEWEST_USERS, max(1, _MOST_SCORES // items))
    return [slice(start, start + size) for start in range(0, users, size)]


def standardised(values: Floats) -> tuple[Floats, float, float]:
    """Values with mean 0 and standard deviation 1, and the mean and the unit that restore them.

    Fitting these makes a method's defaults mean the same on every rating scale.
    """
    mean = float(values.mean())
    result = values - mean  # one array serves throughout, as fresh memory is slow for a large fit
    np.square(result, out=result)
    unit = float(np.sqrt(result.mean()))
    if unit <= 1e-12 * abs(mean):  # constant ratings, up to rounding in their mean
        return np.zeros_like(values), mean, 0.0
    np.subtract(values, mean, out=result)
    np.divide(result, unit, out=result)
    return result, mean, unit


@contextmanager
def sharing() -> Iterator[None]:
    """Let fits to the same ratings share work, as the combinations of one tuning do.

    Outside this context nothing is shared, so that each method is timed for its own work.
    """
    token = _latest.set({})
    try:
        yield
    finally:
        _latest.reset(token)


def shared(function: Callable[..., T], *arguments: Any) -> T:
    """The function's result, which the caller must not change."""
    latest = _latest.get()
    if latest is None:
        return function(*arguments)
    known = latest.setdefault(function, {"lock": threading.Lock()})
    with known["lock"]:  # other threads wait for the result, and make no copy of their own
        if known.get("arguments") != arguments:
            known.update(result=function(*arguments), arguments=arguments)
        result: T = known["result"]
    return result


class LikesMethod(Method):
    """A method that ranks by a user's likes, whether or not it was fitted to that user.

    Of items with equal scores, the most liked comes first. That orders those it knows nothing of,
    which score 0. A user with no like gets the items' numbers of likes as scores.
    """

    gives: ClassVar[Literal["ratings", "ranks"]] = "ranks"
    scores_histories: ClassVar[bool] = True

    @abstractmethod
    def fit_likes(self, likes: Ratings, rng: np.random.Generator) -> ScoreHistories:
        """Learn from the training likes, of which there is at least one.

        Returns:
            A function that is given histories, which are likes too: these, or other users' of the
            same items. It returns a function from a block of those users to their scores.
        """

    def fit(self, train: Ratings, rng: np.random.Generator) -> Ranker:
        likes = shared(Ratings.likes, train)
        if len(likes) == 0:
            return HistoryRanker(no_scores, likes.by_item.counts, likes)
        return HistoryRanker(self.fit_likes(likes, rng), likes.by_item.counts, likes)


def no_scores(histories: Ratings) -> ScoreUsers:
    return lambda users: np.zeros((len(users), histories.shape[1]), np.float32)


class HistoryRanker(Ranker):
    """The predictor of a `LikesMethod`, for the users of some histories."""

    def __init__(self, score_histories: ScoreHistories, popularity: Array, likes: Ratings) -> None:
        self._score_histories = score_histories
        self._likes = likes
        self._has_no_like = likes.by_user.counts == 0
        self.tie_order = popularity

    def for_histories(self, histories: Ratings) -> Predictor:
        """The same fit as a predictor for other users, who have these ratings of its items."""
        return HistoryRanker(self._score_histories, self.tie_order, histories.likes())

    def score_users(self, users: Codes) -> Array:
        scores = self._score_users(users)
        scores[self._has_no_like[users]] = self.tie_order
        return scores

    @cached_property
    def _score_users(self) -> ScoreUsers:
        return self._score_histories(self._likes)
