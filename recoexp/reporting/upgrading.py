"""Results of an earlier format in the form of today's, so that one set of rules reads them all."""

from typing import Any

import numpy as np
import pandas as pd

from recoexp.methods.base import family_of
from recoexp.methods.registry import NAMES, built_in
from recoexp.reporting.frames import CELL_COLUMNS, Tables
from recoexp.reporting.statistics import with_interval
from recoexp.reporting.winners import LEAD_COLUMNS


def upgraded_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """A sweep of format 1 is one with a single draw of aEst, which was matched to no method."""
    upgraded: dict[str, Any] = manifest | {"format": 2}
    config = manifest["config"]
    if config["study"] != "sweep":
        return upgraded
    if manifest["format"] == 1:
        upgraded["config"] = config | {"completion": config["completion"] | {"draws": 1}}
        upgraded["fidelity"] = {"holdouts": 3, "matched_methods": []}
    if "families" not in manifest:
        known = [entry for entry in config["methods"] if entry["name"] in NAMES]
        upgraded["families"] = {
            entry["label"]: family_of(built_in(entry["name"])) for entry in known
        }
    return upgraded


def upgraded_tables(manifest: dict[str, Any], stored: Tables) -> Tables:
    """The tables of a folder that has no records, with the columns that format 1 lacks.

    No stored value changes. A folder of format 1 can also hold tables that were added to it later.
    """
    if manifest["format"] > 1:
        return stored
    tables = dict(stored)
    defaults: dict[str, dict[str, Any]] = {"winners": dict.fromkeys(LEAD_COLUMNS, np.nan)}
    if manifest["config"]["study"] == "sweep":
        defaults["fits"] = {"draw": 1}
        defaults["fidelity"] = {"se": np.nan}
        defaults["summary"] = {"se_given_aest": lambda summary: summary["se"], "supported": True}
        defaults["winners"]["supported"] = True
    for name in defaults.keys() & tables.keys():
        absent = {key: value for key, value in defaults[name].items() if key not in tables[name]}
        tables[name] = tables[name].assign(**absent)
    if "pairs" in tables and "df" not in tables["pairs"]:
        pairs = tables["pairs"].assign(df=_degrees_of_freedom(tables))
        tables["pairs"] = with_interval(pairs, "difference")
    return tables


def _degrees_of_freedom(tables: Tables) -> pd.Series:
    """Of each pair: one less than its repeats, or than the ratings scored on its single split."""
    pairs = tables["pairs"]
    counts = pd.Series(np.nan, pairs.index)
    if "summary" in tables:
        key = [*CELL_COLUMNS, "metric", "method"]
        counts = pairs[key].merge(tables["summary"], how="left", on=key)["repeats"]
    elif "fits" in tables:
        counts = pairs["dataset"].map(tables["fits"].groupby("dataset")["repeat"].max())
    if "fits" in tables:
        sizes = tables["fits"].groupby("dataset")[["n_train", "n_test"]].min()
        scored = pairs["dataset"].map(sizes["n_test"])
        scored = scored.mask(
            pairs["metric"].str.endswith("_train"), pairs["dataset"].map(sizes["n_train"])
        )
        counts = counts.mask(counts == 1, scored)
    return counts - 1
