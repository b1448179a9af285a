"""Cornac's models as methods."""

import importlib
import inspect
import io
from collections import OrderedDict
from contextlib import redirect_stdout
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np

from recoexp.arrays import Array, Codes, Floats
from recoexp.data.ratings import Pairs, Ratings
from recoexp.methods.adapters.shared import (
    LibraryMethod,
    Rescaling,
    global_generator_seeded,
    method_for,
    settings_restored,
)
from recoexp.methods.base import LikesMethod, Predictor, ScoreHistories
from recoexp.seeds import library_seed

# Cornac's `rate` answers for every model, and clips any score to the rating scale. Nothing in
# Cornac says whose scores are ratings, so every model that is not listed here only ranks.
_PREDICT_RATINGS = {
    *("BaselineOnly", "GCMC", "GlobalAvg", "ItemKNN"),
    *("MF", "NMF", "PMF", "SVD", "UserKNN"),
}
_FITTED_BY_DESCENT = {"BaselineOnly", "MF", "NMF", "PMF", "SVD"}
_CAN_HAVE_BIASES = {"BaselineOnly", "MF", "NMF", "SVD"}

_OTHER_DATA_NEEDED = {
    "images of the items": ("AMR", "CausalRec", "DMRL", "VBPR", "VMF"),
    "text about the items": ("CDL", "CDR", "ConvMF", "CTR", "CVAE", "HFT"),
    "reviews": (
        *("Companion", "ComparERObj", "ComparERSub", "EFM", "HRDR"),
        *("HypAR", "LRPPM", "MTER", "NARRE", "TriRank"),
    ),
    "a graph of items": ("C2PF", "MCF", "PCRL"),
    "a graph of users": ("CVAECF", "SBPR", "SoRec"),
    "views and purchases": ("VEBPR",),
}
# Cornac imports these only once a fit has begun.
_OTHER_LIBRARIES_NEEDED = {
    "torch": (
        *("BiVAECF", "COE", "GCMC", "IBPR", "LightGCN"),
        *("NGCF", "OnlineIBPR", "RecVAE", "VAECF"),
    ),
    "dgl": ("GCMC", "LightGCN", "NGCF"),
    "tensorflow": ("WMF",),
    "sansa": ("SANSA",),
}
_BACKEND_LIBRARIES = {"tensorflow": "tensorflow", "pytorch": "torch"}


class CornacMethod(LibraryMethod):
    def why_unsuitable(self, ratings: Ratings) -> str | None:
        library = _BACKEND_LIBRARIES.get(getattr(self, "backend", ""))
        if library and not find_spec(library):
            return f"its backend needs the library {library}. Install it first."
        return None


class CornacRater(CornacMethod):
    """This is Cornac's own code, and Cornac's documentation explains the parameters. An unseen
    item gets the mean rating. So does an unseen user, plus the item's bias if the model has one.
    """

    def fit(self, train: Ratings, rng: np.random.Generator) -> Predictor:
        name = self.library_class.__name__
        rescaling = Rescaling()
        if name in _FITTED_BY_DESCENT:
            rescaling = Rescaling.for_descent(train, needs_positive=name == "NMF")
        elif name in ("ItemKNN", "UserKNN") and (train.values == 0).any():
            # These take an exact 0 for no rating.
            rescaling = Rescaling(shift=-1e-6 * (train.scale.high - train.scale.low or 1))
        values = rescaling.to_library(train.values)
        fitted = _Fitted(self, train.with_values(values), rng)
        model = fitted.model
        # Cornac's own default would be 0 for a model that has no biases.
        mean = float(values.mean())
        has_item_biases = name in _CAN_HAVE_BIASES and getattr(self, "use_bias", True)

        def predict(pairs: Pairs) -> Floats:
            users = fitted.user_indices[pairs.users]
            items = fitted.item_indices[pairs.items]
            predictions = np.full(len(pairs), mean)
            for k in np.flatnonzero((users >= 0) & (items >= 0)):
                predictions[k] = np.squeeze(model.rate(users[k], items[k], clipping=False))
            if has_item_biases:
                new_user = (users < 0) & (items >= 0)
                predictions[new_user] = model.score(model.num_users)[items[new_user]]
            return rescaling.from_library(predictions)

        return predict


class CornacRanker(CornacMethod, LikesMethod):
    """This is Cornac's own code, and Cornac's documentation explains the parameters. It only ranks.
    It is trained on likes: interactions, or the ratings in the top quarter of the scale. A user
    with no like gets the items in the order of their likes, and an item with no like comes last.
    """

    scores_histories: ClassVar[bool] = False

    def fit_likes(self, likes: Ratings, rng: np.random.Generator) -> ScoreHistories:
        fitted = _Fitted(self, likes, rng)
        items = fitted.item_indices

        def score_users(users: Codes) -> Floats:
            result = np.zeros((len(users), len(items)))
            for row, user_index in enumerate(fitted.user_indices[users]):
                if user_index >= 0:
                    scores = np.ravel(fitted.model.score(user_index)).astype(np.float64)
                    result[row] = np.where(items >= 0, scores[items], scores.min() - 1)
            return result

        return lambda _: score_users


class _Fitted:
    """A fitted Cornac model, with its index for each of our codes. That is -1 for the unseen."""

    def __init__(self, method: LibraryMethod, train: Ratings, rng: np.random.Generator) -> None:
        from cornac.data import Dataset

        seed = library_seed(rng)
        self.user_indices = _indices(train.by_user.counts)
        self.item_indices = _indices(train.by_item.counts)
        # Some models descend in the order given, and ours has each user's ratings together.
        order = rng.permutation(len(train))
        users = self.user_indices[train.users[order]]
        items = self.item_indices[train.items[order]]
        user_map, item_map = _id_map(self.user_indices), _id_map(self.item_indices)
        ratings = (users, items, train.values[order])
        dataset = Dataset(len(user_map), len(item_map), user_map, item_map, ratings, seed=seed)
        # HPF prints even when it is told not to.
        with global_generator_seeded(seed), redirect_stdout(io.StringIO()):
            self.model = method.new_model(seed)
            self.model.fit(dataset)


def _indices(counts: Array) -> Array:
    seen = counts > 0
    return np.where(seen, np.cumsum(seen) - 1, -1)


def _id_map(indices: Array) -> OrderedDict[int, int]:
    codes = np.flatnonzero(indices >= 0).tolist()
    return OrderedDict((code, index) for index, code in enumerate(codes))


def import_library() -> None:
    with settings_restored():
        importlib.import_module("cornac")


def is_model(library_class: Any) -> bool:
    from cornac.models import Recommender

    is_a_base = library_class.__module__ == Recommender.__module__
    return issubclass(library_class, Recommender) and not is_a_base


def adapt(library_class: type) -> type[LibraryMethod]:
    _refuse_if_unusable(library_class)
    if library_class.__name__ in _PREDICT_RATINGS:
        return method_for(library_class, CornacRater)
    return method_for(library_class, CornacRanker)


def _refuse_if_unusable(library_class: type) -> None:
    from cornac.models import NextBasketRecommender, NextItemRecommender

    name = library_class.__name__
    if issubclass(library_class, NextBasketRecommender | NextItemRecommender):
        raise ValueError(f"{name} needs sequences of items, and recoexp gives it only ratings.")
    if name == "FM":
        raise ValueError("Cornac's FM takes no seed for its solver, and can crash Python. Use MF.")
    if "model" in inspect.signature(library_class).parameters:
        raise ValueError(f"{name} searches another model's factors. Name that model instead.")
    for data, names in _OTHER_DATA_NEEDED.items():
        if name in names:
            raise ValueError(f"{name} needs {data}, and recoexp gives it only ratings.")
    for library, names in _OTHER_LIBRARIES_NEEDED.items():
        if name in names and not find_spec(library):
            raise ValueError(f"{name} needs the library {library}. Install it first.")
