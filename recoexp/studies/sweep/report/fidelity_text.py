"""What a report says about aEst's fidelity, and about the real data beside the sweep."""

import itertools
from collections.abc import Iterator

import pandas as pd

from recoexp import wording
from recoexp.reporting import completeness
from recoexp.reporting.frames import Tables, rows_from
from recoexp.reporting.report import DisplayTable, Finding
from recoexp.reporting.scores import ScoreReport
from recoexp.studies.sweep.report.limits import has_missing_cells
from recoexp.studies.sweep.report.uncertainty import luck_of_an_mae

POOR_FIDELITY = 0.05  # a gap beyond this is poor
_LEAST_LEAD = 0.0001  # two methods whose errors differ by a smaller share are level
_EASIER = 0.02  # real ratings need explaining if they are this much easier, beyond luck


def fidelity_display(report: ScoreReport, tables: Tables) -> DisplayTable | None:
    fidelity = rows_from(tables, "fidelity")
    if fidelity.empty:
        return None
    note = (
        "Each method's MAE on the real ratings, and on aEst's model at the same cells. "
        f"A gap beyond {POOR_FIDELITY:.0%} is poor."
    )
    if report.ranks:
        note += " This table is about predicted ratings, and does not vouch for any ranking."
    matched = report.manifest["fidelity"]["matched_methods"]
    if matched:
        note += (
            f" aEst is calibrated on {wording.listed(matched)}, and on each rating's share. So the "
            "gaps of those methods and of mean are small by construction, and vouch for no other."
        )
    for row in rows_from(tables, "own_size").itertuples():
        if row.fidelity_ratings < row.ratings:
            note += (
                f" For {row.dataset}, these are the errors on a sample of "
                f"{row.fidelity_ratings:,} of its {row.ratings:,} ratings."
            )
    shown = fidelity.assign(
        gap=fidelity["gap"].map("{:+z.1%}".format, na_action="ignore"),
        se=fidelity["se"].map("{:.1%}".format, na_action="ignore"),
    )
    return DisplayTable("Fidelity of aEst", shown, note)


def own_size_findings(report: ScoreReport, tables: Tables, dataset: str) -> Iterator[Finding]:
    """The real data's size and error, beside the error that a sweep has at that size."""
    for row in rows_from(tables, "own_size", dataset=dataset).itertuples():
        claim = (
            f"the real data are {row.ratings:,} ratings at {wording.point(n=row.n, m=row.m)}, "
            f"density = {row.density:.3g}"
        )
        evidence = f"On them, bias has a held-out MAE of {wording.number(row.real_mae, 3)}."
        is_calibrated = report.config["completion"]["noise"] == "calibrated"
        if has_missing_cells(report.manifest, dataset):
            evidence += (
                f" On as many of aEst's ratings, spread evenly, it has "
                f"{wording.number(row.even_mae, 3)}."
            )
            least_excess = _EASIER + 3 * luck_of_an_mae(row.ratings)
            if is_calibrated and row.even_mae > (1 + least_excess) * row.real_mae:
                evidence += (
                    " Real ratings gather where they are easier to predict, so do not read an even "
                    "sweep's errors as those of the real data."
                )
        yield Finding(dataset, claim, evidence)


def fidelity_cautions(report: ScoreReport, tables: Tables) -> Iterator[str]:
    yield from _absent(report, tables)
    fidelity = rows_from(tables, "fidelity")
    if not fidelity.empty:
        yield from poor_fidelity_cautions(fidelity, report.config["completion"]["noise"])
        for dataset, rows in fidelity.dropna(subset="gap").groupby("dataset", sort=False):
            total = report.manifest["data"][dataset]["ratings"]
            used = rows_from(tables, "own_size", dataset=dataset).get("fidelity_ratings", [total])
            yield from _changed_order(dataset, rows, min(used, default=total), total)


def _absent(report: ScoreReport, tables: Tables) -> Iterator[str]:
    """Name each method whose fits for fidelity failed or are missing."""
    failure_counts: dict[tuple[str, str], int] = {}
    if "fidelity" in tables:
        for row in tables["fidelity"].itertuples():
            if pd.isna(row.real_mae):
                failure_counts[row.dataset, row.method] = 0
    # failures.csv has the column `fidelity` only if such a fit failed.
    if "failures" in tables and "fidelity" in tables["failures"].columns:
        failed = tables["failures"].dropna(subset="fidelity")
        failure_counts |= failed.groupby(["dataset", "method"], sort=False).size().to_dict()

    has_draws = report.config["completion"]["draws"] > 1
    for (dataset, method), count in failure_counts.items():
        text = (
            f"On {dataset}, no fidelity is given for {method}: {completeness.why_no_mean(count)}."
        )
        if has_draws and has_missing_cells(report.manifest, dataset):
            text += " Its intervals leave out aEst's misfit."
        yield text

    # These fits run last, so a stopped run often has none of them.
    if has_draws and completeness.has_missing_fits(report.manifest) and "summary" in tables:
        for dataset in tables["summary"]["dataset"].unique():
            has_none = rows_from(tables, "fidelity", dataset=dataset).empty
            if has_none and has_missing_cells(report.manifest, dataset):
                yield f"On {dataset}, no fidelity is given, so the intervals lack aEst's misfit."


def poor_fidelity_cautions(fidelity: pd.DataFrame, noise: str) -> Iterator[str]:
    """Name each data set's largest gap, if it is poor. `noise` is the completion's setting."""
    cause = ""
    if noise == "none":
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
    luck, so a shift between them by as much as one error's luck is about three standard errors.
    """
    rows = rows[(rows["real_mae"] > 0) & (rows["simulated_mae"] > 0)].sort_values("real_mae")
    rows = rows.assign(
        real_place=rows["real_mae"].rank(method="min").astype(int),
        simulated_place=rows["simulated_mae"].rank(method="min").astype(int),
    )
    least_shift = max(luck_of_an_mae(used), rows["se"].fillna(0).median())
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
