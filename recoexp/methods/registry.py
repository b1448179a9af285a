"""The table of method names. A family is imported only when a config names it."""

import importlib

from recoexp.methods.base import Method

NAMES = {
    "mean": "baselines:Mean",
    "user_mean": "baselines:UserMean",
    "item_mean": "baselines:ItemMean",
    "moments": "baselines:Moments",
    "bias": "baselines:Bias",
    "random_effects": "random_effects:RandomEffects",
    "linear": "linear:Linear",
    "slope_one": "slope_one:SlopeOne",
    "knn": "knn:KNN",
    "mf": "sgd:SGD",
    "als": "als:ALS",
    "bayes_mf": "gibbs:BayesMF",
    "soft_impute": "soft_impute:SoftImpute",
    "logistic_mf": "logistic:LogisticMF",
    "regression": "regression:Regression",
    "implicit_als": "implicit_library:ImplicitALS",
    "random": "baselines:Random",
    "popularity": "baselines:Popularity",
    "item_knn": "neighbourhoods:ItemKNN",
    "user_knn": "neighbourhoods:UserKNN",
    "rp3beta": "neighbourhoods:RP3Beta",
    "ease": "ease:EASE",
    "slim": "slim:SLIM",
    "gf_cf": "spectral:GFCF",
    "pure_svd": "spectral:PureSVD",
    "ials": "ials:IALS",
    "bpr": "bpr:BPR",
    "next_item": "next_item:NextItem",
    "implicit_bpr": "implicit_library:ImplicitBPR",
    "implicit_lmf": "implicit_library:ImplicitLMF",
}


def built_in(name: str) -> type[Method]:
    module, class_name = NAMES[name].split(":")
    return getattr(importlib.import_module(f"recoexp.methods.{module}"), class_name)


def name_of_built_in(method_class: type) -> str | None:
    """The name of this class if it is a built-in method. A subclass of one has no name."""
    place = f"{method_class.__module__}:{method_class.__qualname__}"
    for name, listed_place in NAMES.items():
        if place == f"recoexp.methods.{listed_place}":
            return name
    return None
