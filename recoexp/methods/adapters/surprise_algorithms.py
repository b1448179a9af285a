"""Surprise's algorithms as methods."""

import importlib
import inspect
import os
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from recoexp.arrays import Floats
from recoexp.config import Count, Model, refuse
from recoexp.data.ratings import Pairs, Ratings
from recoexp.methods.adapters.shared import (
    LibraryMethod,
    Rescaling,
    global_generator_seeded,
    method_for,
    settings_restored,
)
from recoexp.methods.base import NonNegative, Positive, Predictor
from recoexp.seeds import library_seed

_FITTED_BY_DESCENT = ("SVD", "SVDpp", "NMF")
# These cut each rating down to a whole number, so 3.5 stars would count as 3.
_TAKE_WHOLE_RATINGS = ("SlopeOne", "CoClustering")
_STEPS_OF_A_FINE_SCALE = 100_000


class BaselineOptions(Model):
    """Surprise's `bsl_options`. Surprise itself ignores a key that it does not know."""

    method: Literal["als", "sgd"] = "als"
    n_epochs: Count | None = None  # by default 10 for als and 20 for sgd
    reg_u: NonNegative = 15
    reg_i: NonNegative = 10
    reg: NonNegative = 0.02
    learning_rate: Positive = 0.005

    @model_validator(mode="after")
    def _refuse_options_of_the_other_method(self) -> Self:
        unused = {"als": ("reg", "learning_rate"), "sgd": ("reg_u", "reg_i")}[self.method]
        for name in unused:
            if getattr(self, name) != type(self).model_fields[name].default:
                refuse([((name,), f"this has no effect when method is {self.method}.")])
        return self


class SimilarityOptions(Model):
    """Surprise's `sim_options`."""

    name: Literal["msd", "cosine", "pearson", "pearson_baseline"] = "msd"
    user_based: bool = True
    min_support: Count = 1
    shrinkage: NonNegative = 100


class SurpriseMethod(LibraryMethod):
    """This is Surprise's own code, and Surprise's documentation explains the parameters. An unseen
    user or item gets what Surprise predicts for one.
    """

    def fit(self, train: Ratings, rng: np.random.Generator) -> Predictor:
        seed = library_seed(rng)
        rescaling = self._rescaling(train)
        values = rescaling.to_library(train.values)
        if self.library_class.__name__ in _TAKE_WHOLE_RATINGS:
            values = np.rint(values)
        algorithm = self.new_model(seed)
        if algorithm.bsl_options.get("n_epochs") is None:
            algorithm.bsl_options.pop("n_epochs", None)
        with global_generator_seeded(seed):
            algorithm.fit(_trainset(train, values))

        def predict(pairs: Pairs) -> Floats:
            predictions = np.empty(len(pairs))
            asked = zip(pairs.users.tolist(), pairs.items.tolist(), strict=True)
            with global_generator_seeded(seed):  # NormalPredictor draws its predictions
                for position, (user, item) in enumerate(asked):
                    predictions[position] = algorithm.predict(user, item, clip=False).est
            return rescaling.from_library(predictions)

        return predict

    def _rescaling(self, train: Ratings) -> Rescaling:
        name = self.library_class.__name__
        if name in _FITTED_BY_DESCENT:
            return Rescaling.for_descent(train, needs_positive=name == "NMF")
        if name in _TAKE_WHOLE_RATINGS and (train.values % 1).any():
            # Both give the same predictions in any unit, so the unit can be very small.
            spread = float(np.ptp(train.values)) or 1.0
            return Rescaling(float(train.values.min()), spread / _STEPS_OF_A_FINE_SCALE)
        return Rescaling()


def _trainset(train: Ratings, values: Floats) -> Any:
    """Our codes are Surprise's raw IDs, so it knows only the users and items that have ratings."""
    from surprise import Dataset, Reader

    rows = []
    for user, item, value in zip(
        train.users.tolist(), train.items.tolist(), values.tolist(), strict=True
    ):
        rows.append((user, item, value, None))  # the last is a time
    reader = Reader(rating_scale=(values.min(), values.max()))
    return Dataset(reader).construct_trainset(rows)


def import_library() -> None:
    """Import Surprise without letting it make its folder for data in the user's home."""
    if "surprise" in sys.modules or "SURPRISE_DATA_FOLDER" in os.environ:
        importlib.import_module("surprise")
        return
    with settings_restored(), tempfile.TemporaryDirectory() as scratch:
        os.environ["SURPRISE_DATA_FOLDER"] = scratch
        datasets = importlib.import_module("surprise.builtin_datasets").BUILTIN_DATASETS
    # The user's own calls to Surprise must still find its data sets in the usual place.
    usual_folder = Path("~/.surprise_data").expanduser()
    for name, dataset in datasets.items():
        path = usual_folder / Path(dataset.path).relative_to(scratch)
        datasets[name] = dataset._replace(path=str(path))


def is_model(library_class: type) -> bool:
    from surprise import AlgoBase

    return issubclass(library_class, AlgoBase) and hasattr(library_class, "estimate")


def adapt(library_class: type) -> type[LibraryMethod]:
    arguments = inspect.signature(library_class).parameters
    fields: dict[str, Any] = {}
    if "sim_options" in arguments:
        fields["sim_options"] = (SimilarityOptions, SimilarityOptions())
    # The similarity pearson_baseline needs baselines, so every k-NN takes their options.
    if "bsl_options" in arguments or "sim_options" in arguments:
        fields["bsl_options"] = (BaselineOptions, BaselineOptions())
    return method_for(library_class, SurpriseMethod, **fields)
