"""Each kind of finding in words. A finding has one interval at most."""

import math
from functools import singledispatch
from statistics import median_low
from typing import NamedTuple

from recoexp import wording
from recoexp.reporting import findings
from recoexp.reporting.display import Names
from recoexp.statistics.advice import Rule
from recoexp.statistics.intervals import Estimate
from recoexp.statistics.pairs import NEGLIGIBLE
from recoexp.wording import counted, listed, percent, two_digits

AXIS_NAMES = {"n": "users", "m": "items", "density": "density", "history": "history"}

_MORE = {
    "n": "more users",
    "m": "more items",
    "density": "a higher density",
    "history": "a longer history",
}
_MOST_FEATURES_NAMED = 12
_ALIKE = 0.02  # no interval of two methods that gain alike reaches beyond this
_NEAR = 0.01  # aEst agrees with the real ratings if no gain is off by more


class Sentence(NamedTuple):
    headline: str
    detail: str = ""  # its numbers

    def __str__(self) -> str:
        return f"{self.headline} {self.detail}".rstrip()


@singledispatch
def in_words(finding: findings.Finding, name: Names) -> Sentence:
    raise NotImplementedError(f"{type(finding).__name__} has no wording")


def place_name(place: findings.Place) -> str:
    if place.is_own_size:
        return f"the data's own size ({wording.point(**place.cell)})"
    return wording.point(**place.cell)


def _at(place: findings.Place | None) -> str:
    return f" at {place_name(place)}" if place else ""


@in_words.register
def _best_method(found: findings.BestMethod, name: Names) -> Sentence:
    method, title, where = name(found.method), name.metric(found.metric), _at(found.place)
    score = wording.estimate(*found.score)
    if found.standing == "alone":
        return Sentence(f"{method}'s {title}{where} is {score}.")
    if found.standing == "untested":
        detail = ""
        if math.isnan(found.score.low):
            detail = "One repeat gives no interval, so this may be chance."
        return Sentence(f"{method} has the best mean {title}{where}, {score}.", detail)
    if found.standing == "tied":
        return Sentence(
            f"{name.listed([found.method, *found.tied], 'or')} is best{where}.",
            f"{method} has the best mean {title}, {score}, but they cannot be told apart.",
        )
    following = name(found.next_method or "")
    if found.standing == "level":
        return Sentence(
            f"{method} and {following} are level{where}.",
            f"{method}'s {title} is {score}, and {following} is within {NEGLIGIBLE:.1%} of it.",
        )
    others = "every other method" if found.is_among_all else "every other that has this result"
    detail = f"Its {title} is {score}, and it beats {others}."
    if found.lead:
        detail = (
            f"Its {title} is {wording.number(found.score.value)}. It beats {others}, and the next, "
            f"{following}, by {percent(*found.lead)}."
        )
    return Sentence(f"{method} is best{where}.", detail)


@in_words.register
def _beaten_baseline(found: findings.BeatenBaseline, name: Names) -> Sentence:
    return Sentence(
        f"{name(found.baseline)} is beaten by {name.listed(found.methods)}.",
        f"{name(found.best)} improves its {name.metric(found.metric)} by {percent(*found.gain)}.",
    )


@in_words.register
def _cost(found: findings.Cost, name: Names) -> Sentence:
    duration = wording.estimate(*found.seconds, 2, unit=" s")
    if found.seconds.value < 1:
        duration = wording.estimate(*found.seconds.times(1000), 2, unit=" ms")
    method, other = name(found.method), name(found.other or "")
    takes = f"takes {duration} of CPU time"
    if found.place:
        takes += " in that cell"
    headline, parts = f"{method} {takes}.", []
    if found.ratio:
        cost = f"takes {wording.number(found.ratio, 2)} times as long as"
        if found.ratio < 1:
            cost = f"is {wording.number(1 / found.ratio, 2)} times as fast as"
        headline, parts = f"{method} {cost} {other}.", [f"It {takes}."]
    if found.growth:
        shares = [f"{share:.0%} for {AXIS_NAMES[axis]}" for axis, share in found.growth.items()]
        parts.append(f"A doubling adds to that {listed(shares)}.")
    if found.tuned:
        parts.append(f"That includes the tuning of {name.listed(found.tuned)}.")
    if math.isnan(found.seconds.low):
        parts.append("It was timed only once.")
    return Sentence(headline, " ".join(parts))


@in_words.register
def _half_life(found: findings.HalfLife, name: Names) -> Sentence:
    method, kept = name(found.method), len(found.half_lives)
    splits = counted(found.splits, "split")
    if not kept:
        return Sentence(f"No trend clearly helps {method}.", f"trend: auto kept none in {splits}.")
    share = f"the latest {two_digits(100 * median_low(found.half_lives))}% of the rows"
    length = f"{wording.days(median_low(found.days))}, or {share}" if found.days else share
    if not found.was_chosen:
        return Sentence(f"{method}'s trend has a half-life of {length}.")
    detail = f"trend: auto kept one in {kept} of {splits}"
    if found.days and wording.days(min(found.days)) != wording.days(max(found.days)):
        detail += f", from {wording.days(min(found.days))} to {wording.days(max(found.days))}"
    if 2 * kept <= found.splits:
        headline = f"A trend helps {method} only at times."
        return Sentence(headline, f"{detail}. The usual half-life is {length}.")
    return Sentence(
        f"What is popular changes: {method}'s trend has a typical half-life of {length}.",
        f"{detail}. Refit well within that time.",
    )


@in_words.register
def _untuned(found: findings.Untuned, name: Names) -> Sentence:
    return Sentence(
        f"Defaults can decide these findings, as {name.listed(found.methods)} "
        f"{'was' if len(found.methods) == 1 else 'were'} not tuned.",
        "Parameters that suit much data can halve a score on little, which changes the order and "
        "overstates what more data buy. Give each tune: auto.",
    )


@in_words.register
def _history(found: findings.History, name: Names) -> Sentence:
    method, title = name(found.method), name.metric(found.metric)
    shorter, longest = f"the latest {found.shorter.share:.0%} of the history", "all of it"
    if not math.isnan(found.shorter.days):
        shorter = f"the last {wording.days(found.shorter.days)}"
        longest = wording.days(found.longest.days)
    headlines = {
        "better": f"A shorter history is better for {method}: train on {shorter}.",
        "as good": f"A shorter history is about as good for {method}: {shorter} will do.",
        "worse": f"{method} needs its long history.",
        "open": f"Whether a shorter history would do for {method} is not settled.",
    }
    change, gain = "better", found.gain
    if gain.value < 0:
        change, gain = "worse", gain.times(-1)
    return Sentence(
        headlines[found.verdict],
        f"On {shorter}, its {title} is {percent(*gain)} {change} than on {longest}.",
    )


@in_words.register
def _advice(found: findings.Advice, name: Names) -> Sentence:
    baseline, unit = name(found.baseline), "ratings each"
    where = place_name(found.place)
    if found.place.is_own_size:
        where = "the data's own size"
    if not math.isnan(found.ratings_each):
        where += f" ({two_digits(found.ratings_each)} {unit})"
    example = f"At {where}, {baseline} has the best mean."
    if found.method != found.baseline:
        example = f"At {where}, {name(found.method)} gains {percent(*found.gain)} over {baseline}."
        if math.isnan(found.gain.low):
            example += " That has no interval, so it may be chance."
    named = {each for _, method, rivals in found.rule.stretches for each in (method, *rivals)}
    if found.method != found.baseline and set(found.tied) - named:
        example += f" There it cannot be told apart from {name.listed(found.tied, 'or')}."
    elif named and found.leads.keys() - named:
        example += " Where the map names another method, the two cannot be told apart."
    cells = sum(found.leads.values()) + found.suffices + found.undecided
    if list(found.leads.values()) == [cells]:
        return Sentence(f"Use {name.listed(found.leads)} in every cell.", example)
    if len(found.rule.stretches) == 1 and sum(found.leads.values()) + found.disputed == cells:
        _, method, rivals = found.rule.stretches[0]
        return Sentence(f"Use {name.listed([method, *rivals], 'or')} in every cell.", example)
    if found.suffices == cells:
        headline = f"Use {baseline} in every cell: no method gains {NEGLIGIBLE:.1%} over it."
        return Sentence(headline, example)
    if found.rule.stretches or found.rule.suffices_up_to:
        return Sentence(_rule(found.rule, found.baseline, name), example)
    if not found.leads and not found.disputed:
        headline = f"No method is shown to gain {NEGLIGIBLE:.1%} over {baseline}"
        if found.suffices:
            headline += f", and in {found.suffices} of {counted(cells, 'cell')} none does"
        return Sentence(f"{headline}.", example)
    parts = [f"{name(method)} leads in {count}" for method, count in found.leads.items()]
    if found.suffices:
        parts.append(f"{baseline} suffices in {found.suffices}")
    if found.undecided:
        parts.append(f"the advice is undecided in {found.undecided}")
    if not found.rule.is_on_curve:
        example = f"The gains do not follow the {unit}, so there is no threshold. {example}"
    return Sentence(f"Of {counted(cells, 'cell')}, {listed(parts)}: see the map.", example)


def _rule(rule: Rule, baseline: str, name: Names) -> str:
    sentences, steps = [], []
    unit = " ratings each"
    if rule.suffices_up_to:
        sentences.append(
            f"Up to {two_digits(rule.suffices_up_to)}{unit}, use {name(baseline)}: no method gains "
            f"{NEGLIGIBLE:.1%} over it."
        )
        unit = ""
    for start, method, rivals in rule.stretches:
        steps.append(f"{two_digits(start)}{unit}, use {name.listed([method, *rivals], 'or')}")
        unit = ""
    if steps:
        sentences.append(f"From {', and from '.join(steps)}.")
    if rule.suffices_up_to:
        sentences.append(f"{'In between' if steps else 'Beyond that'}, it is too near to call.")
    return " ".join(sentences)


@in_words.register
def _gains(found: findings.Gains, name: Names) -> Sentence:
    method, steps = name(found.method), found.doublings
    helping = [axis for axis in steps if _is_gain(steps[axis].gain)]
    harming = [axis for axis in steps if _is_gain(steps[axis].gain.times(-1))]
    claims = []
    for verb, axes in (("gains from", helping), ("gets worse with", harming)):
        if axes:
            hedge = "" if any(steps[axis].is_clear for axis in axes) else "probably "
            claims.append(f"{hedge}{verb} {listed(_MORE[axis] for axis in axes)}")
    if found.largest:
        claims[0] = f"gains most from {_MORE[found.largest]}"
    headline = f"{method} {', and '.join(claims)}."
    if not claims:
        headline = f"More data make no clear difference to {method}."

    parts: list[str] = []
    for axis in sorted(
        steps, key=lambda a: (a not in helping + harming, -abs(steps[a].gain.value))
    ):
        gain = steps[axis].gain
        size = percent(*gain) if not parts else f"{gain.value:z.1%}"
        if math.isnan(gain.value):
            size = "a rise from 0"
        elif parts and gain.low < 0 < gain.high:
            size = "no clear amount"
        parts.append(f"{AXIS_NAMES[axis]} {'' if parts else 'gains '}{size}")
    doubling = "The last doubling" if found.are_last else "A doubling"
    return Sentence(headline, f"{doubling} of {listed(parts)}.")


def _is_gain(gain: Estimate) -> bool:
    return gain.low > 0 and gain.value >= NEGLIGIBLE


@in_words.register
def _trends(found: findings.Trends, name: Names) -> Sentence:
    factor, other = name(found.factor_method), name(found.other)
    axis = max(found.clear or found.gains, key=lambda axis: abs(found.gains[axis].value))
    gain, ahead, behind = found.gains[axis], factor, other
    if gain.value < 0:
        gain, ahead, behind = gain.times(-1), other, factor
    detail = f"Across the range of {AXIS_NAMES[axis]}, {ahead} gains {percent(*gain)} on {behind}"
    if not found.clear:
        widest = max(max(-each.low, each.high) for each in found.gains.values())
        headline = "Whether factor and non-factor methods gain alike from more data is not settled."
        if widest <= _ALIKE:
            headline = "Factor and non-factor methods gain about alike from more data."
        elif gain.low > 0:
            headline = f"{ahead} probably gains more than {behind} from {_MORE[axis]}."
        return Sentence(headline, f"{detail}. No other axis shifts them more.")
    parts = []
    for subject, rival, sign in ((factor, other, 1), (other, factor, -1)):
        more = [_MORE[axis] for axis in found.clear if sign * found.gains[axis].value > 0]
        family = "factor" if sign > 0 else "non-factor"
        if more:
            parts.append(f"{family} method, {subject}, gains more than {rival} from {listed(more)}")
    return Sentence(f"The best {'. The best '.join(parts)}.", f"{detail}.")


@in_words.register
def _trust(found: findings.Trust, name: Names) -> Sentence:
    decided = (
        f"advice.csv settles on one method in {found.decided} of {counted(found.cells, 'cell')}"
    )
    if found.unsupported:
        decided += f", and the data are too few to support {found.unsupported}"
    decided += "."
    if found.dispute:
        on_aest, on_real, _, lead = found.dispute
        return Sentence(
            f"aEst and the real ratings disagree on {name(on_aest)} and {name(on_real)}.",
            f"On the real ones {name(on_real)} is {lead:.1%} better, so the advice does not choose "
            f"where aEst favours {name(on_aest)}. A config with study: compare settles that for "
            f"these data. {decided}",
        )
    if found.check and not math.isnan(found.check.on_curve):
        method, size, real, on_curve = found.check
        miss = abs(on_curve - real.value)
        verdict = (
            f"The real ratings agree with aEst, to within {100 * max(miss, 0.001):.1f} points."
        )
        if miss > _NEAR:
            verdict = f"The real ratings' gains are up to {100 * miss:.1f} points from aEst's."
        return Sentence(
            verdict,
            f"At {two_digits(size)} ratings each, {name(method)} gains {percent(*real)} on them, "
            f"and {on_curve:z.1%} on aEst. {decided}",
        )
    parts = []
    if found.check:
        parts.append(
            f"On the real ratings, {name(found.check.method)} gains {percent(*found.check.real)}, "
            "but aEst has no curve at their size to check."
        )
    elif not math.isnan(found.half_width):
        parts.append(f"A typical gain is known to ±{100 * found.half_width:.1f} points.")
    if found.is_unchecked:
        parts.append("No real ratings check these simulated gains.")
    return Sentence(decided, " ".join(parts))


@in_words.register
def _agreement(found: findings.Agreement, name: Names) -> Sentence:
    datasets_by_method: dict[str, list[str]] = {}
    for dataset, method in found.best.items():
        datasets_by_method.setdefault(method, []).append(dataset)
    each = [f"{name(method)} on {name.listed(on)}" for method, on in datasets_by_method.items()]
    there = " at the sizes named above" if found.is_in_one_cell else ""
    parts = []
    if len(datasets_by_method) == 1:
        method = name(next(iter(datasets_by_method)))
        headline = f"The data sets agree{there}: {method} has the best mean on each."
    elif found.may_be_best_on_all:
        common = name.listed(found.may_be_best_on_all, "or")
        headline = f"One method may be best on all data sets{there}: {common}."
        parts.append(f"The best mean is that of {listed(each)}.")
    else:
        headline = f"The data sets differ{there}: no method is best on all."
        parts.append(f"The best mean is that of {listed(each)}.")
    starts = [
        f"from {two_digits(start)} on {name(dataset)}" for dataset, start in found.starts.items()
    ]
    if starts:
        parts.append(f"By ratings each, the baseline is beaten {listed(starts)}.")
    return Sentence(headline, " ".join(parts))


@in_words.register
def _best_forecast(found: findings.BestForecast, name: Names) -> Sentence:
    text = (
        f"{name(found.method)} has the best forecast {name.metric(found.metric)} there, "
        f"{wording.number(found.score.value)}"
    )
    if not math.isnan(found.seconds):
        seconds = wording.number(found.seconds, 2)
        text += f", and takes about {seconds} CPU seconds to fit and predict"
    if not found.too_near:
        return Sentence(f"{text}.")
    text += f". It is too near to call against {name.listed(found.too_near, 'or')}."
    rival, rivals_score = next(iter(found.too_near.items()))
    own_half = found.score.high / found.score.value - 1
    rivals_half = rivals_score.high / rivals_score.value - 1
    if own_half > 2 * rivals_half:
        text += (
            f" Its forecast is also far less certain than {name(rival)}'s: ±{own_half:.1%} against "
            f"±{rivals_half:.1%}."
        )
    return Sentence("No one method is clearly best at the size of the forecast.", text)


def feature_names(names: tuple[str, ...]) -> str:
    shown = list(names[:_MOST_FEATURES_NAMED])
    if len(names) > _MOST_FEATURES_NAMED:
        shown.append(f"{len(names) - _MOST_FEATURES_NAMED} more")
    return listed(shown)


@in_words.register
def _feature_set(found: findings.FeatureSet, name: Names) -> Sentence:
    subject = "The smallest set within one standard error of the best"
    if found.is_best:
        subject = "The best set"
    names = f": {feature_names(found.features)}" if found.features else ""
    return Sentence(
        f"{subject} has {found.size} of {found.of} features{names}.",
        f"Its mean {name.metric(found.metric)} is {wording.estimate(*found.score)}.",
    )


@in_words.register
def _features_gain(found: findings.FeaturesGain, name: Names) -> Sentence:
    headline = "No set is shown to beat the mean."
    if found.gain.low > 0:
        headline = "The features beat the mean."
    return Sentence(
        headline,
        f"The best set improves on predicting the mean by {wording.estimate(*found.gain, 2)} in "
        f"{name.metric(found.metric)}.",
    )


@in_words.register
def _segments(found: findings.Segments, name: Names) -> Sentence:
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
    return Sentence(f"{name(found.representation)} gives {len(found.sizes)} segments.", detail)


@in_words.register
def _segment_agreement(found: findings.SegmentAgreement, name: Names) -> Sentence:
    indices = found.indices
    most, least = max(indices, key=indices.__getitem__), min(indices, key=indices.__getitem__)
    index = f"an adjusted Rand index of {indices[most]:z.2f}"
    key = "1 is equal segments, and 0 is chance."
    if len(indices) == 1:
        return Sentence(f"{name.listed(most)} have {index}.", key)
    if indices[most] == indices[least]:
        return Sentence(f"Every two representations have {index}.", key)
    return Sentence(
        f"{name.listed(most)} agree most.",
        f"They have {index}, and {name.listed(least)} agree least, with {indices[least]:z.2f}. "
        f"{key}",
    )


@in_words.register
def _correlation(found: findings.Correlation, name: Names) -> Sentence:
    return Sentence(
        f"{name.listed(found.representations)} have one dimension each.",
        f"These correlate at {wording.estimate(*found.correlation, 3)}, up to sign.",
    )
