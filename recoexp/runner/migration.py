"""What earlier releases stored, in today's form. No other code knows of earlier formats.

A format gained optional keys while it was current, so each step goes by what is absent. None of
them changes a stored number.
"""

from typing import Any

import numpy as np
import pandas as pd

from recoexp.evaluation.holdouts import Holdout
from recoexp.execution.plan import Plan
from recoexp.methods.base import family_of
from recoexp.methods.registry import NAMES, built_in
from recoexp.reporting.manifest import Manifest
from recoexp.reporting.results import StoredFits
from recoexp.statistics.intervals import with_interval
from recoexp.statistics.pairs import LEAD_COLUMNS
from recoexp.statistics.rows import CELL_COLUMNS, Tables

RETIRED_TABLES = ("floor",)  # which no report reads, but which results keep
_REAL_GAINS = ("real_gain", "real_gain_low", "real_gain_high")

Stored = dict[str, Any]


def migrated_manifest(stored: Stored, plan: Plan | None = None) -> Stored:
    """`plan` is the one that the manifest belongs to, if that is at hand."""
    config = stored["config"]
    manifest = stored | {"data": {name: _data(facts) for name, facts in stored["data"].items()}}
    if "splits" in stored:
        accounts = stored["splits"].items()
        manifest["splits"] = {name: {"hides_selection": False} | each for name, each in accounts}
    if plan:
        manifest.setdefault("plan", plan.id)
    if "holdout" in config:
        holdout = Holdout.model_validate(config["holdout"])
        if "repeats" not in manifest:
            manifest["repeats"] = {name: _repeats(holdout, name, plan) for name in stored["data"]}
        if holdout.needs_users:  # the losses of any other holdout were kept for each rating
            manifest.setdefault("by_user", list(stored["data"]))
    if config["study"] == "sweep":
        manifest = _sweep(manifest)
    return manifest


def needs_its_plan(stored: Stored) -> bool:
    return "plan" not in stored


def is_of_plan(stored: Stored, plan: Plan) -> bool:
    """For a manifest that does not name its plan."""
    return all(stored[part] == plan.manifest[part] for part in ("config", "data", "versions"))


def _data(facts: Stored) -> Stored:
    facts = {"feedback": "ratings"} | facts
    if "checksum_without_times" not in facts:  # format 1 had only this one, under the other's name
        facts["checksum_without_times"] = facts.pop("checksum")
    return facts


def _repeats(holdout: Holdout, dataset: str, plan: Plan | None) -> int:
    if holdout.kind == "kfold":
        return holdout.repeats * holdout.folds
    if holdout.kind != "given":
        return holdout.repeats
    if plan is None:  # the tables then show how many splits came with the data
        return 0
    return max(fit.where["repeat"] for fit in plan.fits if fit.where["dataset"] == dataset)


def _sweep(manifest: Stored) -> Stored:
    config = manifest["config"]
    if "completion" in config and "draws" not in config["completion"]:
        # Format 1 had a single draw of aEst, which was matched to no method.
        manifest["config"] = config | {"completion": config["completion"] | {"draws": 1}}
        manifest["fidelity"] = {"holdouts": 3, "matched_methods": []}
    if "grids" not in manifest:
        manifest["grids"] = dict.fromkeys(manifest["data"], config["grid"])
    if "families" not in manifest:
        known = [entry for entry in config["methods"] if entry["name"] in NAMES]
        manifest["families"] = {each["label"]: family_of(built_in(each["name"])) for each in known}
    return manifest


def migrate_fits(manifest: Manifest, done: StoredFits) -> Tables:
    """Complete these records in place. Returns the retired tables that they give."""
    config = manifest.config
    floors = {}
    for row in done:
        if config.methods:
            row.setdefault("ratings_each", np.nan)
        if config.study == "sweep" and config.population == "aest":
            row.setdefault("draw", 1)
            for metric, floor in sorted(row.get("floor", {}).items()):  # a split's fits share it
                floors[*(row[name] for name in CELL_COLUMNS), metric, row["repeat"]] = floor
        elif config.study == "compare":
            for score in row["strata"]:
                score.setdefault("observations", score["count"])
        elif config.study == "select":
            for score in row.get("scores", []):
                score.setdefault("observations", row["n_test"])
    if not floors:
        return {}
    key = [*CELL_COLUMNS, "metric"]
    table = pd.Series(floors, name="mean").rename_axis([*key, "repeat"])
    return {"floor": table.groupby(key, sort=False).mean().reset_index()}


def migrated_tables(manifest: Manifest, stored: Tables) -> Tables:
    """With the columns that a folder's own tables lack, as those are never rewritten."""
    tables = dict(stored)
    defaults: dict[str, Stored] = {"tuning": {"edge": np.nan}}
    if manifest.config.methods:
        defaults["fits"] = {"ratings_each": np.nan}
        defaults["fidelity"] = dict.fromkeys(["se", "ratings_each", *_REAL_GAINS], np.nan)
    if manifest.format == 1:
        defaults["winners"] = dict.fromkeys(LEAD_COLUMNS, np.nan)
        if "pairs" in tables and "df" not in tables["pairs"]:
            pairs = tables["pairs"].assign(df=_degrees_of_freedom(tables))
            tables["pairs"] = with_interval(pairs, "difference")
    if manifest.format == 1 and manifest.config.study == "sweep":
        defaults["fits"]["draw"] = 1
        defaults["summary"] = {"se_given_aest": lambda summary: summary["se"], "supported": True}
        defaults["winners"]["supported"] = True
    for name in defaults.keys() & tables.keys():
        absent = {key: value for key, value in defaults[name].items() if key not in tables[name]}
        tables[name] = tables[name].assign(**absent)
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
