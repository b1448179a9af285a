"""Each kind of finding in words."""

import math
from functools import singledispatch
from typing import NamedTuple

from recoexp import wording
from recoexp.reporting import findings
from recoexp.statistics.intervals import Estimate
from recoexp.statistics.pairs import NEGLIGIBLE
from recoexp.statistics.support import WIDEST
from recoexp.wording import listed

AXIS_NAMES = {"n": "users", "m": "items", "density": "density"}

_MORE = {"n": "more users", "m": "more items", "density": "a higher density"}
_MOST_FEATURES_NAMED = 12


class Sentence(NamedTuple):
    headline: str
    detail: str = ""  # its numbers

    def __str__(self) -> str:
        return f"{self.headline} {self.detail}".rstrip()


@singledispatch
def in_words(finding: findings.Finding) -> Sentence:
    raise NotImplementedError(f"{type(finding).__name__} has no wording")


def place_name(place: findings.Place) -> str:
    if place.is_own_size:
        return f"the data's own size ({wording.point(**place.cell)})"
    return wording.point(**place.cell)


def _at(place: findings.Place | None) -> str:
    return f" at {place_name(place)}" if place else ""


def _changes_by_axis(changes: dict[str, Estimate]) -> str:
    parts: list[str] = []
    for axis, change in changes.items():
        size = wording.percent(*change, signed=True, named=not parts)
        parts.append(f"{size} for {AXIS_NAMES[axis]}")
    return listed(parts)


@in_words.register
def _best_method(found: findings.BestMethod) -> Sentence:
    name, title, where = found.method, found.metric.title, _at(found.place)
    score = wording.estimate(*found.score)
    if found.standing == "alone":
        return Sentence(f"{name}'s {title}{where} is {score}.")
    if found.standing == "untested":
        detail = ""
        if math.isnan(found.score.low):
            detail = "One repeat gives no interval, so this may be chance."
        return Sentence(f"{name} has the best mean {title}{where}, {score}.", detail)

    detail = f"{name} has the best mean {title}, {score}"
    if found.standing == "tied":
        headline = f"No one method is clearly best{where}."
        detail += f", but cannot be told from {listed(found.tied, 'or')}."
    elif found.standing == "level":
        headline = f"{name} and {found.next_method} are level{where}."
        detail += f", and {found.next_method} is within {NEGLIGIBLE:.1%} of it."
    else:
        headline = f"{name} is best{where}."
        detail = f"Its {title} is {score}, and it beats every other method"
        detail += "." if found.is_among_all else " that has this result."
    if found.lead:
        size = wording.percent(*found.lead, named=False)
        detail += f" Its lead over {found.next_method} is {size}"
        if found.lead.low > 0 and found.next_method in found.tied:
            detail += f", which is not significant enough to pick one of {found.compared} methods"
        detail += "."
    return Sentence(headline, detail)


@in_words.register
def _beaten_baseline(found: findings.BeatenBaseline) -> Sentence:
    return Sentence(
        f"{found.baseline} is beaten by {listed(found.methods)}.",
        f"{found.best} improves its {found.metric.title} by {wording.percent(*found.gain)}.",
    )


@in_words.register
def _cost(found: findings.Cost) -> Sentence:
    ratio = found.seconds.value / found.other_seconds.value
    cost = f"takes {wording.number(ratio, 2)} times as long as"
    if ratio < 1:
        cost = f"is {wording.number(1 / ratio, 2)} times as fast as"
    detail = (
        f"To fit and predict{_at(found.place)}, it takes {_duration(found.seconds, named=True)} of "
        f"CPU time, against {_duration(found.other_seconds, named=False)}."
    )
    if found.tuned:
        detail += f" That includes the tuning of {listed(found.tuned)}."
    if math.isnan(found.seconds.low):
        detail += " Each was timed only once."
    headline = f"{found.method} {cost} {found.other}, the next best by {found.metric.title}."
    return Sentence(headline, detail)


def _duration(seconds: Estimate, *, named: bool) -> str:
    if seconds.value >= 1:
        return wording.estimate(*seconds, 2, unit=" s", named=named)
    return wording.estimate(*seconds.times(1000), 2, unit=" ms", named=named)


@in_words.register
def _time_growth(found: findings.TimeGrowth) -> Sentence:
    return Sentence(
        f"{found.method}'s run time grows with {listed(AXIS_NAMES[a] for a in found.growing)}.",
        f"At the grid's large end, a doubling changes it by {_changes_by_axis(found.changes)}.",
    )


@in_words.register
def _choice(found: findings.Choice) -> Sentence:
    near = f"within {NEGLIGIBLE:.1%} of the best mean"
    sizes = "every size"
    detail = f"In all {found.cells} cells that were compared, that choice is {near}."
    if found.near_cells < found.cells:
        sizes = "most sizes"
        detail = (
            f"That choice is {near} in {found.near_cells} of {found.cells} cells, and furthest "
            f"behind at {wording.point(**found.worst_cell)}, by {found.worst_loss:.1%}."
        )
    if len(found.stretches) == 1:
        return Sentence(f"{found.stretches[0].method} serves at {sizes}.", detail)
    first, *middle, last = found.stretches
    parts = [f"{first.method} up to {_size(first.high)} {found.unit}"]
    for method, low, high in middle:
        if low == high:
            parts.append(f"{method} at {_size(low)}")
        else:
            parts.append(f"{method} from {_size(low)} to {_size(high)}")
    return Sentence(f"Use {', '.join(parts)}, and {last.method} from {_size(last.low)}.", detail)


def _size(size: float) -> str:
    if size >= 10:
        return f"{size:,.0f}"
    return f"{size:.2g}"


@in_words.register
def _gains(found: findings.Gains) -> Sentence:
    clear = {axis: step.gain.value for axis, step in found.doublings.items() if step.is_clear}
    helping = [_MORE[axis] for axis, gain in clear.items() if gain > 0]
    harming = [_MORE[axis] for axis, gain in clear.items() if gain < 0]
    claims = []
    if found.largest:
        claims.append(f"gains most from {_MORE[found.largest]}")
    elif helping:
        claims.append(f"gains from {listed(helping)}")
    if harming:
        claims.append(f"gets worse with {listed(harming)}")
    headline = f"{found.method} {', and '.join(claims)}."
    if not claims:
        headline = f"What more data buy {found.method} is small or uncertain."

    parts: list[str] = []
    for axis, step in found.doublings.items():
        what = AXIS_NAMES[axis]
        if found.are_last and abs(step.end / step.start - 2) > 0.5:
            ends = f"{wording.level(step.start)} to {wording.level(step.end)}"
            what += f" (taken as the mean doubling from {ends})"
        score = "it" if parts else f"its {found.metric.title}"
        parts.append(f"of {what} {_effect(step.gain, score, named=not parts)}")
    doubling = "last" if found.are_last else "mean"
    return Sentence(headline, f"The {doubling} doubling {'. That '.join(parts)}.")


def _effect(gain: Estimate, score: str, *, named: bool) -> str:
    if math.isnan(gain.value):
        return f"moves {score} up from 0"
    size = wording.percent(*gain.times(math.copysign(1, gain.value)), named=named)
    if gain.value >= NEGLIGIBLE and gain.low > 0:
        return f"improves {score} by {size}"
    if gain.value <= -NEGLIGIBLE and gain.high < 0:
        return f"worsens {score} by {size}"
    if abs(gain.value) >= wording.LEAST_SHARE_SHOWN:
        size = f"a {'loss' if gain.value < 0 else 'gain'} of {size}"
    if abs(gain.value) < NEGLIGIBLE and max(-gain.low, gain.high) < 2 * NEGLIGIBLE:
        return f"hardly changes {score}: {size}"
    return f"makes no clear change to {score}: {size}"


@in_words.register
def _trends(found: findings.Trends) -> Sentence:
    parts = []
    for family, rival in (("factor", "non-factor"), ("non-factor", "factor")):
        more = [_MORE[axis] for axis, gaining in found.gaining.items() if gaining == family]
        if more:
            parts.append(
                f"the best {family} method gains on the best {rival} one with {listed(more)}"
            )
    headline = "The trends of factor and non-factor methods do not clearly differ."
    if parts:
        headline = f"The trends differ: {'; '.join(parts)}."
    return Sentence(
        headline,
        f"On average, the best factor method is {found.factor_method}, and the best non-factor one "
        f"{found.other}. From one end of the grid to the other, the ratio of "
        f"{found.factor_method}'s {found.metric.title} to {found.other}'s changes by "
        f"{_changes_by_axis(found.changes)}.",
    )


@in_words.register
def _support(found: findings.Support) -> Sentence:
    if found.wide_cells:
        return Sentence(
            f"An interval is wide in {found.wide_cells} of the {found.cells} supported cells.",
            f"For the {found.metric.title}, it is wider than ±{WIDEST:.0%}, up to "
            f"±{found.widest:.1%} for {found.widest_method}. That can be sampling error, which "
            "more repeats reduce, or a gap in fidelity, which they do not.",
        )
    detail = f"Every interval of the {found.metric.title} is within ±{WIDEST:.0%}."
    if found.metric.on == "lists":
        detail += " No check shows that real ratings would agree too."
        return Sentence(f"{found.draws} draws of aEst agree in the whole grid.", detail)
    return Sentence("The data can speak for the whole grid.", detail)


@in_words.register
def _best_forecast(found: findings.BestForecast) -> Sentence:
    text = (
        f"{found.method} has the best forecast {found.metric.title} there, "
        f"{wording.number(found.error.value)}"
    )
    if not math.isnan(found.seconds):
        seconds = wording.number(found.seconds, 2)
        text += f", and takes about {seconds} CPU seconds to fit and predict"
    if not found.too_near:
        return Sentence(f"{text}.")
    text += f". It is too near to call against {listed(found.too_near, 'or')}."
    rival, rivals_error = next(iter(found.too_near.items()))
    own_half = found.error.high / found.error.value - 1
    rivals_half = rivals_error.high / rivals_error.value - 1
    if own_half > 2 * rivals_half:
        text += (
            f" Its forecast is also far less certain than {rival}'s: ±{own_half:.1%} against "
            f"±{rivals_half:.1%}."
        )
    return Sentence("No one method is clearly best at the size of the forecast.", text)


def feature_names(names: tuple[str, ...]) -> str:
    shown = list(names[:_MOST_FEATURES_NAMED])
    if len(names) > _MOST_FEATURES_NAMED:
        shown.append(f"{len(names) - _MOST_FEATURES_NAMED} more")
    return listed(shown)


@in_words.register
def _feature_set(found: findings.FeatureSet) -> Sentence:
    subject = "The smallest set within one standard error of the best"
    if found.is_best:
        subject = "The best set"
    names = f": {feature_names(found.features)}" if found.features else ""
    return Sentence(
        f"{subject} has {found.size} of {found.of} features{names}.",
        f"Its mean {found.metric.title} is {wording.estimate(*found.score)}.",
    )


@in_words.register
def _features_gain(found: findings.FeaturesGain) -> Sentence:
    headline = "No set is shown to beat the mean."
    if found.gain.low > 0:
        headline = "The features beat the mean."
    return Sentence(
        headline,
        f"The best set improves on predicting the mean by {wording.estimate(*found.gain, 2)} in "
        f"{found.metric.title}.",
    )


@in_words.register
def _segments(found: findings.Segments) -> Sentence:
    sizes = listed(f"{size:,}" for size in found.sizes)
    detail = f"They have {sizes} {found.of}, with a silhouette of {found.silhouette:.2f}"
    if len(found.tried) > 1:
        detail += f", the best of k = {listed(map(str, found.tried))}"
    detail += "."
    if found.clearest:
        segment, covariate, level, share, whole_share = found.clearest
        detail += (
            f" In segment {segment}, {covariate} is {level} for {wording.percent(*share)}, against "
            f"{whole_share:.1%} of all {found.of}."
        )
    elif found.has_covariates:
        detail += f" They do not clearly differ in any covariate of the {found.of}."
    return Sentence(f"{found.representation} gives {len(found.sizes)} segments.", detail)


@in_words.register
def _agreement(found: findings.Agreement) -> Sentence:
    indices = found.indices
    most, least = max(indices, key=indices.__getitem__), min(indices, key=indices.__getitem__)
    index = f"an adjusted Rand index of {indices[most]:z.2f}"
    key = "1 is equal segments, and 0 is chance."
    if len(indices) == 1:
        return Sentence(f"{listed(most)} have {index}.", key)
    if indices[most] == indices[least]:
        return Sentence(f"Every two representations have {index}.", key)
    return Sentence(
        f"{listed(most)} agree most.",
        f"They have {index}, and {listed(least)} agree least, with {indices[least]:z.2f}. {key}",
    )


@in_words.register
def _correlation(found: findings.Correlation) -> Sentence:
    return Sentence(
        f"{listed(found.representations)} have one dimension each.",
        f"These correlate at {wording.estimate(*found.correlation, 3)}, up to sign.",
    )
