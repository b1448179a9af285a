"""The words for each kind of finding. Other tests assert on the findings themselves."""

import math

import pytest

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import findings
from recoexp.reporting.findings import Doubling, Place, Profile, Stretch
from recoexp.reporting.sentences import in_words
from recoexp.statistics.intervals import Estimate

MAE = Metric.named("mae")
PLACE = Place({"n": 800}, is_own_size=False)
SCORE, BARE = Estimate(0.8, 0.79, 0.81), Estimate(0.8, math.nan, math.nan)
GAIN, TINY = Estimate(0.02, 0.01, 0.03), Estimate(0.003, 0.002, 0.004)


def best(standing, score=SCORE, **facts):
    return findings.BestMethod("d", MAE, PLACE, "als", score, standing, **facts)


def gains(largest=None, **steps):
    doublings = {axis: Doubling(1, 2, gain, abs(gain.value) > 0.01) for axis, gain in steps.items()}
    return findings.Gains("d", MAE, "als", doublings, are_last=True, largest=largest)


CASES = [
    (best("alone"), "als's MAE at n = 800 is 0.8000 (95% interval 0.7900 to 0.8100)."),
    (best("untested", BARE), "0.8000. One repeat gives no interval, so this may be chance."),
    (best("level", next_method="mf"), "als and mf are level at n = 800."),
    (
        best("winner", next_method="mf", lead=GAIN),
        "other method. Its lead over mf is 2.0% (1.0% to",
    ),
    (best("winner", is_among_all=False), "beats every other method that has this result."),
    (
        best("tied", tied=("mf",), next_method="mf", lead=GAIN, compared=6),
        "from mf. Its lead over mf is 2.0% (1.0% to 3.0%), which is not significant enough to pick",
    ),
    (
        findings.BeatenBaseline("d", MAE, "bias", ("als", "mf"), "als", GAIN),
        "bias is beaten by als and mf. als improves its MAE by 2.0%",
    ),
    (
        findings.Cost("d", MAE, None, "als", BARE.times(5), "mf", BARE, ("als",)),
        "als takes 5.0 times as long as mf, the next best by MAE. To fit and predict, it takes "
        "4.0 s of CPU time, against 800 ms. That includes the tuning of als. Each was timed only",
    ),
    (
        findings.Cost("d", MAE, None, "als", BARE, "mf", BARE.times(5), ()),
        "5.0 times as fast as mf",
    ),
    (
        findings.TimeGrowth("d", "als", {"n": SCORE, "m": TINY}, ("n",)),
        "grows with users. At the grid's large end, a doubling changes it by +80.0% (95% interval "
        "+79.0% to +81.0%) for users and +0.3% (+0.2% to +0.4%) for items.",
    ),
    (
        findings.Choice("d", "users", (Stretch("a", 1, 2), Stretch("b", 40, 80)), 4, 4, {}, 0),
        "Use a up to 2 users, and b from 40.",
    ),
    (gains("n", n=GAIN.times(3), m=GAIN), "als gains most from more users. The last doubling of"),
    (
        gains(n=GAIN.times(-1)),
        "worse with more users. The last doubling of users worsens its MAE by 2",
    ),
    (gains(n=GAIN, m=TINY), "That of items hardly changes it: a gain of 0.3% (0.2% to 0.4%)."),
    (gains(m=TINY.times(-1)), "hardly changes its MAE: a loss of 0.3%"),
    (
        findings.Trends("d", MAE, "als", "knn", {"n": GAIN}, {"n": "non-factor"}),
        "the best non-factor method gains on the best factor one with more users.",
    ),
    (findings.Support("d", MAE, 5, 48, 0, 0.01, "als"), "The data can speak for the whole grid."),
    (findings.Support("d", MAE, 5, 48, 3, 0.08, "als"), "wide in 3 of the 48 supported cells."),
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
    (findings.Agreement("d", {("a", "b"): 0.1, ("a", "c"): 0.9}), "a and c agree most."),
    (findings.Correlation("d", ("a", "b"), SCORE), "These correlate at 0.800"),
]


@pytest.mark.parametrize(("finding", "part"), CASES)
def test_a_finding_is_worded_as_its_data_say(finding, part):
    assert part in str(in_words(finding))


def test_every_kind_of_finding_has_a_case():
    assert {type(finding) for finding, _ in CASES} == set(findings.Finding.__subclasses__())


def test_no_interval_is_written_with_equal_ends():
    narrow = wording.estimate(0.014, 0.01398, 0.01402, 2)
    assert narrow == "0.01400 (95% interval 0.01398 to 0.01402)"
    assert wording.estimate(0.5, 0.5, 0.5, 2) == "0.50"
    assert wording.percent(0.02, 0.0199, 0.0201, signed=True) == "+2.0% (95% interval within ±0.1%)"
