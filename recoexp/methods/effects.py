"""User and item effects, and the penalties on them that all methods share."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from recoexp.arrays import Codes, Floats
from recoexp.data.ratings import Pairs, Ratings
from recoexp.methods.base import Method, NonNegative, shared
from recoexp.numerics.effect_penalties import estimated_penalties
from recoexp.numerics.ridge_effects import ridge_effects


def _with_one_message(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    """pydantic would give a message for each member of the union."""
    try:
        return handler(value)
    except ValidationError:
        raise ValueError("expected auto, or a number that is 0 or more.") from None


Penalty = Annotated[NonNegative | Literal["auto"], WrapValidator(_with_one_message)]


@dataclass(frozen=True, eq=False)
class Effects:
    """Predicts the mean plus the user's effect plus the item's effect."""

    mean: float
    users: Floats
    items: Floats

    def __call__(self, pairs: Pairs) -> Floats:
        return self.mean + self.users.take(pairs.users) + self.items.take(pairs.items)

    def score_users(self, users: Codes) -> Floats:
        return np.add.outer(self.mean + self.users[users], self.items)

    def residuals(self, ratings: Ratings) -> Floats:
        return ratings.values - self(ratings)


class EffectsMethod(Method):
    """A method that builds on penalised user and item effects.

    All such methods shrink the effects alike, so that a gap between two of them comes from what
    they add. A penalty that is `auto` is estimated from the training ratings.
    """

    reg_user: Penalty = "auto"
    reg_item: Penalty = "auto"

    def effect_penalties(self, train: Ratings) -> tuple[float, float]:
        """The penalties on the user effects and on the item effects."""
        user, item = self._stated_penalties()
        if user == "auto" or item == "auto":
            estimated_user, estimated_item = shared(estimated_penalties, train)
            if user == "auto":
                user = estimated_user
            if item == "auto":
                item = estimated_item
        return user, item

    def fit_effects(self, train: Ratings) -> Effects:
        """What `bias` predicts with this method's penalties."""
        return shared(_effects, train, *self.effect_penalties(train))

    def _stated_penalties(self) -> tuple[Penalty, Penalty]:
        return self.reg_user, self.reg_item


def _effects(train: Ratings, reg_user: float, reg_item: float) -> Effects:
    mean = float(train.values.mean())
    return Effects(mean, *ridge_effects(train, train.values - mean, reg_user, reg_item))


class BiasedFactorisation(EffectsMethod):
    """A method that learns its effects together with factors. `reg_bias` sets both penalties."""

    reg_bias: Penalty = "auto"

    def _stated_penalties(self) -> tuple[Penalty, Penalty]:
        user, item = self.reg_user, self.reg_item
        if user == "auto":
            user = self.reg_bias
        if item == "auto":
            item = self.reg_bias
        return user, item
