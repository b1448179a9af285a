"""The words for each kind of finding. Other tests assert on the findings themselves."""

import math
import re
from dataclasses import replace

import pytest

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import findings
from recoexp.reporting.display import Names
from recoexp.reporting.findings import Doubling, Place, Profile, RealCheck, Span
from recoexp.reporting.sentences import in_words
from recoexp.statistics.advice import Dispute, Rule, Stretch
from recoexp.statistics.intervals import Estimate

MAE = Metric.named("mae")
PLACE = Place({"n": 800}, is_own_size=False)
SCORE, BARE = Estimate(0.8, 0.79, 0.81), Estimate(0.8, math.nan, math.nan)
GAIN, TINY = Estimate(0.02, 0.01, 0.03), Estimate(0.003, 0.002, 0.004)


def best(standing, score=SCORE, **facts):
    return findings.BestMethod("d", MAE, PLACE, "als", score, standing, **facts)


def gains(largest=None, **steps):
    doublings = {axis: Doubling(gain, abs(gain.value) > 0.01) for axis, gain in steps.items()}
    return findings.Gains("d", MAE, "als", doublings, are_last=True, largest=largest)


def advice(rule=None, leads=None, suffices=0, undecided=0):
    cells = leads or {}, suffices, undecided, 0
    return findings.Advice("d", MAE, "bias", *cells, rule or Rule(), PLACE, 80, "als", GAIN)


def trust(**facts):
    return findings.Trust("d", cells=9, decided=7, unsupported=0, half_width=0.004, **facts)


def history(verdict, gain, days=(20, 160)):
    return findings.History("d", MAE, "als", verdict, Span(0.125, days[0]), Span(1, days[1]), gain)


CASES = [
    (findings.HalfLife("d", "als", 5, (), (), True), "No trend clearly helps als."),
    (
        findings.HalfLife("d", "als", 1, (0.02,), (), False),
        "half-life of the latest 2% of the rows.",
    ),
    (
        findings.HalfLife("d", "als", 4, (0.01, 0.02, 0.04), (1, 2.5, 12), True),
        "als's trend has a typical half-life of 2.5 days, or the latest 2% of the rows. "
        "trend: auto kept one in 3 of 4 splits, from 1 day to 12 days.",
    ),
    (findings.HalfLife("d", "als", 5, (0.3,), (9,), True), "A trend helps als only at times."),
    (findings.Untuned("d", ("ease", "ials")), "as ease and ials were not tuned."),
    (
        history("better", GAIN),
        "A shorter history is better for als: train on the last 20 days. On the last 20 days, its "
        "MAE is 2.0% (95% interval 1.0% to 3.0%) better than on 160 days.",
    ),
    (history("as good", TINY), "about as good for als: the last 20 days will do."),
    (
        history("worse", GAIN.times(-1), (math.nan, math.nan)),
        "als needs its long history. On the latest 12% of the history, its MAE is 2.0% (95% "
        "interval 1.0% to 3.0%) worse than on all of it.",
    ),
    (history("open", GAIN), "is not settled."),
    (best("alone"), "als's MAE at n = 800 is 0.8000 (95% interval 0.7900 to 0.8100)."),
    (best("untested", BARE), "0.8000. One repeat gives no interval, so this may be chance."),
    (best("level", next_method="mf"), "als and mf are level at n = 800."),
    (best("winner", next_method="mf", lead=GAIN), "every other method, and the next, mf, by 2.0%"),
    (best("winner", is_among_all=False), "beats every other that has this result."),
    (best("tied", tied=("mf",)), "als or mf is best at n = 800."),
    (
        findings.BeatenBaseline("d", MAE, "bias", ("als", "mf"), "als", GAIN),
        "bias is beaten by als and mf. als improves its MAE by 2.0%",
    ),
    (
        findings.Cost("d", None, "als", BARE.times(5), "mf", 5, ("als",), {"n": 0.8}),
        "als takes 5.0 times as long as mf. It takes 4.0 s of CPU time. A doubling adds to that "
        "80% for users. That includes the tuning of als. It was timed only once.",
    ),
    (findings.Cost("d", None, "als", SCORE, "mf", 0.2, (), {}), "5.0 times as fast as mf"),
    (
        advice(Rule(20, (Stretch(40, "mf"), Stretch(80, "als", ("knn",)))), {"mf": 2}, 3),
        "Up to 20 ratings each, use bias: no method gains 0.5% over it. From 40, use mf, and from "
        "80, use als or knn. In between, it is too near to call. At n = 800 (80 ratings each), als",
    ),
    (advice(Rule(20), suffices=3, undecided=1), "over it. Beyond that, it is too near to call."),
    (advice(suffices=4), "Use bias in every cell"),
    (advice(leads={"als": 4}), "Use als in every cell."),
    (
        advice(Rule(None, (Stretch(5, "als", ("mf",)),)), {"als": 2, "mf": 1, "knn": 1}),
        "Use als or mf in every cell. At n = 800 (80 ratings each), als gains 2.0% (95% interval "
        "1.0% to 3.0%) over bias. Where the map names another method",
    ),
    (findings.Trends("d", "als", "knn", {"n": GAIN}, ()), "als probably gains more than knn from"),
    (advice(undecided=4), "No method is shown to gain 0.5% over bias."),
    (
        advice(Rule(is_on_curve=False), {"als": 2}, 1),
        "als leads in 2 and bias suffices in 1: see the map. The gains do not follow the ratings",
    ),
    (gains("n", n=GAIN.times(3), m=GAIN), "als gains most from more users. The last doubling of"),
    (gains(n=GAIN.times(-1)), "als gets worse with more users."),
    (gains(n=Estimate(0.008, 0.001, 0.015)), "als probably gains from more users."),
    (gains(m=TINY), "More data make no clear difference to als."),
    (
        findings.Trends("d", "als", "knn", {"n": GAIN.times(-1)}, ("n",)),
        "The best non-factor method, knn, gains more than als from more users.",
    ),
    (findings.Trends("d", "als", "knn", {"n": TINY}, ()), "gain about alike"),
    (findings.Trends("d", "als", "knn", {"n": Estimate(0, -0.1, 0.1)}, ()), "is not settled"),
    (trust(is_unchecked=True), "in 7 of 9 cells. A typical gain is known to ±0.4 points. No real"),
    (
        trust(check=RealCheck("als", 50, GAIN, GAIN.value + 0.003)),
        "agree with aEst, to within 0.3 points",
    ),
    (trust(check=RealCheck("als", 50, GAIN, GAIN.value + 0.03)), "up to 3.0 points from aEst's."),
    (replace(advice(leads={"als": 3}), tied=("knn",)), "cannot be told apart from knn."),
    (replace(advice(undecided=3), gain=Estimate(0.3, math.nan, math.nan)), "it may be chance."),
    (trust(check=RealCheck("als", 50, GAIN, math.nan)), "no curve at their size"),
    (trust(dispute=Dispute("als", "knn", 50, 0.009)), "On the real ones knn is 0.9% better"),
    (findings.Agreement("", {"a": "als", "b": "als"}, ("als",), {}), "The data sets agree: als"),
    (
        findings.Agreement("", {"a": "als", "b": "mf"}, (), {"a": 40, "b": 90}),
        "als on a and mf on b. By ratings each, the baseline is beaten from 40 on a and from 90",
    ),
    (
        findings.BestForecast("d", MAE, "als", SCORE, 2, {}),
        "0.8000, and takes about 2.0 CPU seconds",
    ),
    (
        findings.BestForecast("d", MAE, "als", Estimate(0.8, 0.7, 0.9), math.nan, {"mf": SCORE}),
        "too near to call against mf. Its forecast is also far less certain than mf's: ±12.5%",
    ),
    (findings.FeatureSet("d", MAE, True, 2, 9, ("a", "b"), SCORE), "has 2 of 9 features: a and b."),
    (findings.FeaturesGain("d", MAE, GAIN), "The features beat the mean."),
    (
        findings.FeaturesGain("d", MAE, Estimate(0.1, -0.1, 0.3)),
        "No set is shown to beat the mean.",
    ),
    (
        findings.Segments(
            "d", "pca", "users", (3, 4), 0.5, (2, 3), True, Profile(1, "x", "y", SCORE, 0.5)
        ),
        "the best of k = 2 and 3. In segment 1, x is y for 80.0% (95% interval 79.0% to 81.0%)",
    ),
    (findings.SegmentAgreement("d", {("a", "b"): 0.1, ("a", "c"): 0.9}), "a and c agree most."),
    (findings.Correlation("d", ("a", "b"), SCORE), "These correlate at 0.800"),
]


@pytest.mark.parametrize(("finding", "part"), CASES)
def test_a_finding_is_worded_as_its_data_say(finding, part):
    assert part in str(in_words(finding, Names()))


@pytest.mark.parametrize("finding", [finding for finding, _ in CASES])
def test_a_finding_has_one_interval_at_most_and_uses_the_given_names(finding):
    words = str(in_words(finding, Names({"als": "Mine", "bias": "Plain"})))
    assert words.count("95%") <= 1 and not re.search(r"\b(als|bias)\b", words)


def test_every_kind_of_finding_has_a_case():
    assert {type(finding) for finding, _ in CASES} == set(findings.Finding.__subclasses__())


def test_no_interval_is_written_with_equal_ends():
    narrow = wording.estimate(0.014, 0.01398, 0.01402, 2)
    assert narrow == "0.01400 (95% interval 0.01398 to 0.01402)"
    assert wording.estimate(0.5, 0.5, 0.5, 2) == "0.50"
    assert wording.percent(0.02, 0.0199, 0.0201, signed=True) == "+2.0% (95% interval within ±0.1%)"
