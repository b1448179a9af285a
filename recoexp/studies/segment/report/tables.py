"""The tables of a segment study, from its records."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from recoexp.reporting.frames import Tables
from recoexp.reporting.report import Rows
from recoexp.reporting.statistics import ALPHA, holm

FIT = ["dataset", "representation"]
_AGREEMENT = [*FIT, "other", "ari", "correlation", "ci_low", "ci_high"]


def segment_tables(done: Rows, config: dict[str, Any]) -> Tables:
    reduced = {entry["label"] for entry in config["representations"] if "pca" in entry}
    makers = {
        "segments": _segments,
        "sizes": lambda fit: pd.DataFrame(fit["sizes"]),
        "silhouettes": lambda fit: _silhouettes(fit, config["k"]),
        "scree": lambda fit: _scree(fit, fit["representation"] in reduced),
    }
    tables = {
        name: pd.concat(_placed(make(fit), fit) for fit in done) for name, make in makers.items()
    }
    if profiled := [_placed(_profiles(fit), fit) for fit in done if fit["profiles"]]:
        tables["profiles"] = pd.concat(profiled)
    pairs = [(a, b) for a, b in itertools.combinations(done, 2) if a["dataset"] == b["dataset"]]
    if pairs:
        tables["agreement"] = pd.DataFrame(itertools.starmap(_agreement, pairs), columns=_AGREEMENT)
    return tables


def _placed(table: pd.DataFrame, fit: dict[str, Any]) -> pd.DataFrame:
    return table.assign(**{name: fit[name] for name in FIT})[[*FIT, *table.columns]]


def _segments(fit: dict[str, Any]) -> pd.DataFrame:
    x, y = [*fit["map"], np.nan][:2]
    return pd.DataFrame({"id": fit["ids"], "segment": fit["segments"], "x": x, "y": y})


def _silhouettes(fit: dict[str, Any], counts: list[int]) -> pd.DataFrame:
    """A k above the number of different rows has none."""
    table = pd.DataFrame({"dimensions": fit["dimensions"], "k": sorted(counts)})
    table = table.merge(pd.DataFrame(fit["silhouettes"]), how="left", on="k")
    return table.assign(chosen=table["k"] == fit["k"])


def _scree(fit: dict[str, Any], reduced: bool) -> pd.DataFrame:
    shares = np.array(fit["scree"])
    numbers = np.arange(len(shares)) + 1
    used = (numbers <= fit["dimensions"]) | (not reduced)
    return pd.DataFrame(
        {"component": numbers, "share": shares, "cumulative": shares.cumsum(), "used": used}
    )


def _profiles(fit: dict[str, Any]) -> pd.DataFrame:
    """Shares of ratings get no interval or test: they made the segments, and come in clumps."""
    from scipy.stats import hypergeom
    from statsmodels.stats.proportion import proportion_confint

    table = pd.DataFrame(fit["profiles"]).sort_values("segment", kind="stable")
    count, total, members = table["count"], table["total"], table["among"] == "members"
    whole_count, whole_total = table.pop("whole_count"), table.pop("whole_total")
    low, high = proportion_confint(count, total, ALPHA, method="wilson")
    chance = hypergeom(whole_total[members], whole_count[members], total[members])
    tail = np.minimum(chance.cdf(count[members]), chance.sf(count[members] - 1))
    return table.assign(
        share=count / total,
        ci_low=low[members].mask(count == 0, 0),
        ci_high=high[members],
        whole_share=whole_count / whole_total,
        p_adjusted=holm(pd.Series(2 * tail, count[members].index)),
    )


def _agreement(one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    from scipy.stats import pearsonr
    from sklearn.metrics import adjusted_rand_score

    row = {name: one[name] for name in FIT} | {"other": other["representation"]}
    row["ari"] = adjusted_rand_score(one["segments"], other["segments"])
    if one["dimensions"] == other["dimensions"] == 1:
        x, y = np.array(one["map"][0]), np.array(other["map"][0])
        found = pearsonr(x, y if x @ y >= 0 else -y)  # both are centred, and either sign fits alike
        low, high = found.confidence_interval(1 - ALPHA)
        row |= {"correlation": found.statistic, "ci_low": low, "ci_high": high}
    return row
