"""fidelity.csv and own_size.csv, and what is said of them."""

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
from recoexp.statistics.intervals import Estimate, half_width
from recoexp.statistics.repeats import over_repeats
from recoexp.statistics.rows import CELL_COLUMNS, Tables, rows_where
from recoexp.studies.sweep.records import FidelityFit, FidelityRecord

_MAES = ["real_mae", "simulated_mae"]
_REAL_GAINS = ["real_gain", "real_gain_low", "real_gain_high"]
COLUMNS = ["dataset", "method", *_MAES, "gap", "se", "ratings_each", *_REAL_GAINS]
OWN_SIZE_COLUMNS = [*CELL_COLUMNS, "ratings", "fidelity_ratings", "real_mae", "even_mae"]

POOR_FIDELITY = 0.05  # a gap beyond this is poor
_EASIER = 0.02  # real ratings need explaining if they are this much easier, beyond sampling error


def tables(manifest: Manifest, fits: list[FidelityFit], baseline: str) -> Tables:
    """A method's fidelity is empty unless it has all holdouts, on both kinds of rating."""
    holdouts = _complete_holdouts(manifest, fits, lambda record: record.scores["mae"])
    holdouts["excess"] = holdouts["simulated_mae"] - holdouts["real_mae"]
    methods = holdouts.groupby(["dataset", "method"], sort=False)
    table = methods[_MAES].mean()
    real, simulated, se = table["real_mae"], table["simulated_mae"], methods["excess"].sem()
    table["gap"] = np.where(real == simulated, 0.0, simulated / real - 1)
    table["se"] = np.where(se == 0, 0.0, se / real)
    table = table.reset_index()
    sizes = pd.Series({fit.at: fit.record.ratings_each for fit in fits}, dtype=float)
    table["ratings_each"] = table["dataset"].map(sizes.groupby(lambda at: at.dataset).mean())
    real_gains = [
        _real_gain(holdouts, row.dataset, row.method, baseline) for row in table.itertuples()
    ]
    table[_REAL_GAINS] = np.reshape(real_gains, (-1, 3))
    return {"fidelity": table, "own_size": _own_size_table(manifest, fits)}


def _real_gain(holdouts: pd.DataFrame, dataset: str, method: str, baseline: str) -> Estimate:
    """The share by which the method's MAE on the real ratings is below the baseline's."""
    maes = rows_where(holdouts, dataset=dataset).pivot(index="repeat", columns="method")["real_mae"]
    if baseline not in maes or not maes[baseline].mean() > 0:
        return Estimate(np.nan, np.nan, np.nan)
    gains = (maes[baseline] - maes[method]) / maes[baseline].mean()
    estimates = over_repeats(gains.to_numpy(), overlap=1 / max(len(gains) - 1, 1))  # of folds
    [gain], [half] = estimates["mean"], half_width(estimates["se"], estimates["df"])
    return Estimate(gain, gain - half, gain + half)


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
    for dataset in results.manifest.data:
        note = " ".join([note, *_own_size_sentences(results, dataset)])
    shown = fidelity[["dataset", "method", *_MAES]].assign(
        gap=fidelity["gap"].map("{:+z.1%}".format, na_action="ignore"),
        se=fidelity["se"].map("{:.1%}".format, na_action="ignore"),
    )
    yield DisplayTable("Fidelity of aEst", shown, note)


def _own_size_sentences(results: StudyResults, dataset: str) -> Iterator[str]:
    """The real data's size and error, beside the error that a sweep has at that size."""
    for row in results.rows("own_size", dataset=dataset).itertuples():
        yield (
            f"{results.look.name(dataset)} has {row.ratings:,} ratings at "
            f"{wording.point(n=row.n, m=row.m)}, "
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
    for dataset in results.manifest.data:
        yield from _absent(results, dataset, results.rows("fidelity", dataset=dataset))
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
