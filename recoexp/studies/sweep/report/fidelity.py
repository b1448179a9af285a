"""fidelity.csv and own_size.csv, and what is said of them."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.reporting.cautions import why_no_mean
from recoexp.reporting.conclusions import DisplayTable
from recoexp.reporting.manifest import Manifest
from recoexp.reporting.results import StudyResults
from recoexp.statistics import completeness
from recoexp.statistics.draws import relative_se_of_mae
from recoexp.statistics.rows import CELL_COLUMNS, Tables
from recoexp.studies.sweep.records import FidelityFit, FidelityRecord

_MAES = ["real_mae", "simulated_mae"]
COLUMNS = ["dataset", "method", *_MAES, "gap", "se"]
OWN_SIZE_COLUMNS = [*CELL_COLUMNS, "ratings", "fidelity_ratings", "real_mae", "even_mae"]

POOR_FIDELITY = 0.05  # a gap beyond this is poor
_LEAST_LEAD = 0.0001  # two methods whose errors differ by a smaller share are level
_EASIER = 0.02  # real ratings need explaining if they are this much easier, beyond sampling error


def tables(manifest: Manifest, fits: list[FidelityFit]) -> Tables:
    """A method's fidelity is empty unless it has all holdouts, on both kinds of rating."""
    holdouts = _complete_holdouts(manifest, fits, lambda record: record.scores["mae"])
    holdouts["excess"] = holdouts["simulated_mae"] - holdouts["real_mae"]
    methods = holdouts.groupby(["dataset", "method"], sort=False)
    table = methods[_MAES].mean()
    real, simulated, se = table["real_mae"], table["simulated_mae"], methods["excess"].sem()
    table["gap"] = np.where(real == simulated, 0.0, simulated / real - 1)
    table["se"] = np.where(se == 0, 0.0, se / real)
    return {"fidelity": table.reset_index(), "own_size": _own_size_table(manifest, fits)}


def _own_size_table(manifest: Manifest, fits: list[FidelityFit]) -> pd.DataFrame:
    """Each data set's size, with the MAE of `bias` on its ratings and on evenly spread ones."""
    holdouts = _complete_holdouts(manifest, fits, lambda record: record.own_size_mae).dropna()
    sample_sizes = {fit.at.dataset: fit.record.n_train + fit.record.n_test for fit in fits}
    rows = []
    for dataset, of_dataset in holdouts.groupby("dataset", sort=False):
        data = manifest.data[dataset]
        size = [data.n, data.m, data.density, data.ratings, sample_sizes[dataset]]
        values = [dataset, *size, *of_dataset[_MAES].mean()]
        rows.append(dict(zip(OWN_SIZE_COLUMNS, values, strict=True)))
    return pd.DataFrame(rows)


def _complete_holdouts(
    manifest: Manifest, fits: list[FidelityFit], mae_of: Callable[[FidelityRecord], float | None]
) -> pd.DataFrame:
    """A row for each data set, method and repeat. The MAEs are empty if the method lacks any."""
    rows: dict[tuple[str, str, int], dict[str, Any]] = {}
    for fit in fits:
        key = {"dataset": fit.at.dataset, "method": fit.method, "repeat": fit.at.repeat}
        row = rows.setdefault((fit.at.dataset, fit.method, fit.at.repeat), key)
        if fit.at.ratings in ("real", "complete"):
            row["real_mae"] = mae_of(fit.record)
        if fit.at.ratings in ("simulated", "complete"):
            row["simulated_mae"] = mae_of(fit.record)
    holdouts = pd.DataFrame(list(rows.values()), columns=["dataset", "method", "repeat", *_MAES])
    holdouts = holdouts.astype(dict.fromkeys(_MAES, float))

    is_counted = np.zeros(len(holdouts), bool)
    planned, was_stopped = manifest.fidelity.holdouts, manifest.fits.was_stopped
    for _, finished in holdouts.dropna().groupby("dataset"):
        counted = completeness.counted(finished, ["method"], planned, was_stopped=was_stopped)
        is_counted[finished.index] = counted
    return completeness.blanked(holdouts, _MAES, is_counted)


def display_tables(results: StudyResults) -> Iterator[DisplayTable]:
    fidelity = results.rows("fidelity")
    if fidelity.empty:
        return
    note = (
        "Each method's MAE on the real ratings, and on aEst's model at the same cells. "
        f"A gap beyond {POOR_FIDELITY:.0%} is poor."
    )
    if results.manifest.ranks:
        note += " This table is about predicted ratings, and does not vouch for any ranking."
    matched = results.manifest.fidelity.matched_methods
    if matched:
        note += (
            f" aEst is calibrated on {wording.listed(matched)}, and on each rating's share. So the "
            "gaps of those methods and of mean are small by construction, and vouch for no other."
        )
    for row in results.rows("own_size").itertuples():
        if row.fidelity_ratings < row.ratings:
            note += (
                f" For {row.dataset}, these are the errors on a sample of "
                f"{row.fidelity_ratings:,} of its {row.ratings:,} ratings."
            )
    shown = fidelity.assign(
        gap=fidelity["gap"].map("{:+z.1%}".format, na_action="ignore"),
        se=fidelity["se"].map("{:.1%}".format, na_action="ignore"),
    )
    yield DisplayTable("Fidelity of aEst", shown, note)


def own_size_sentences(results: StudyResults, dataset: str) -> Iterator[str]:
    """The real data's size and error, beside the error that a sweep has at that size."""
    for row in results.rows("own_size", dataset=dataset).itertuples():
        yield (
            f"The real data are {row.ratings:,} ratings at {wording.point(n=row.n, m=row.m)}, "
            f"density = {row.density:.3g}. On them, bias has a held-out MAE of "
            f"{wording.number(row.real_mae, 3)}."
        )
        if not results.manifest.data[dataset].has_missing_cells:
            return
        even_mae = wording.number(row.even_mae, 3)
        yield f"On as many of aEst's ratings, spread evenly, it has {even_mae}."
        is_calibrated = results.config.completion.noise == "calibrated"
        least_excess = _EASIER + 3 * relative_se_of_mae(row.ratings)
        if is_calibrated and row.even_mae > (1 + least_excess) * row.real_mae:
            yield (
                "Real ratings gather where they are easier to predict, so do not read an even "
                "sweep's errors as those of the real data."
            )


def cautions(results: StudyResults) -> Iterator[str]:
    for dataset, data in results.manifest.data.items():
        rows = results.rows("fidelity", dataset=dataset)
        yield from _absent(results, dataset, rows)
        used = min(results.rows("own_size", dataset=dataset)["fidelity_ratings"], default=None)
        yield from _changed_order(dataset, rows, used or data.ratings, data.ratings)
    yield from poor_fidelity_cautions(results)


def _absent(results: StudyResults, dataset: str, rows: pd.DataFrame) -> Iterator[str]:
    """Name each method whose fits for fidelity failed or are missing."""
    failure_counts = dict.fromkeys(rows["method"][rows["real_mae"].isna()], 0)
    failures = results.rows("failures", dataset=dataset)
    failure_counts |= failures["method"][failures["n"].isna()].value_counts(sort=False).to_dict()

    has_draws = results.config.completion.draws > 1
    needs_gaps = has_draws and results.manifest.data[dataset].has_missing_cells
    for method, count in failure_counts.items():
        text = f"On {dataset}, no fidelity is given for {method}: {why_no_mean(count)}."
        if needs_gaps:
            text += " Its intervals leave out aEst's model error."
        yield text

    # These fits run last, so a stopped run often has none of them.
    has_means = dataset in set(results.rows("summary")["dataset"])
    if needs_gaps and results.manifest.fits.missing and has_means and rows.empty:
        yield f"On {dataset}, no fidelity is given, so the intervals lack aEst's model error."


def poor_fidelity_cautions(results: StudyResults) -> Iterator[str]:
    """Name each data set's largest gap, if it is poor."""
    fidelity = results.rows("fidelity")
    cause = ""
    if results.config.completion.noise == "none":
        cause = " With noise: none, filled cells have no noise."
    for dataset, rows in fidelity.dropna(subset="gap").groupby("dataset", sort=False):
        worst = rows.loc[rows["gap"].abs().idxmax()]
        if abs(worst["gap"]) > POOR_FIDELITY:
            yield (
                f"On {dataset}, aEst's fidelity is poor: {worst['method']}'s MAE is "
                f"{wording.number(worst['simulated_mae'])} on simulated ratings and "
                f"{wording.number(worst['real_mae'])} on real ones ({worst['gap']:+.1%}).{cause} "
                "The sweep's errors may not carry over to real ratings."
            )


def _changed_order(dataset: str, rows: pd.DataFrame, used: int, total: int) -> Iterator[str]:
    """Name the best method that aEst puts behind a rival which it beats on real ratings.

    Fidelity `used` some of the data set's `total` ratings. Two similar methods share most of their
    sampling error, so a shift between them by one MAE's standard error is about three of its own.
    """
    rows = rows[(rows["real_mae"] > 0) & (rows["simulated_mae"] > 0)].sort_values("real_mae")
    rows = rows.assign(
        real_place=rows["real_mae"].rank(method="min").astype(int),
        simulated_place=rows["simulated_mae"].rank(method="min").astype(int),
    )
    least_shift = max(relative_se_of_mae(used), rows["se"].fillna(0).median())
    swaps = []
    for better, worse in itertools.combinations(rows.itertuples(), 2):
        on_real = better.real_mae / worse.real_mae - 1
        on_simulated = better.simulated_mae / worse.simulated_mae - 1
        is_swapped = min(-on_real, on_simulated) >= _LEAST_LEAD
        if is_swapped and on_simulated - on_real >= least_shift:
            swaps.append((better, worse, on_real, on_simulated))
    if not swaps:
        return
    better, worse, on_real, on_simulated = min(
        swaps, key=lambda swap: (swap[0].real_place, swap[2] - swap[3])
    )
    sample = ""
    if used < total:
        sample = f" in a sample of {used:,} ratings"
    yield (
        f"On {dataset}, aEst changes the methods' order{sample}: {better.method} is "
        f"{wording.ordinal(better.real_place)} on real ratings and "
        f"{wording.ordinal(better.simulated_place)} on simulated ones. Its MAE is {-on_real:.2%} "
        f"below {worse.method}'s on the first, and {on_simulated:.2%} above it on the second. "
        "To choose between them for these data, use study: compare."
    )
