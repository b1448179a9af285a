"""The noise floor: the error of a method that knew aEst's signal."""

from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.trial import Trial
from recoexp.simulation.calibrated import Draws
from recoexp.simulation.corners import Corner


def noise_floor(corner: Corner, trial: Trial, metrics: list[Metric]) -> dict[str, float]:
    """The floor of each metric that has one, on the trial's own ratings.

    Only a calibrated aEst has noise, so any other gives no floors.
    """
    draws = corner.aest.filling
    if not isinstance(draws, Draws):
        return {}
    with_floor = [metric for metric in metrics if metric.formula in ("mae", "mse", "rmse")]
    floors = {}
    for part, ratings in (("test", trial.test), ("hidden", trial.hidden)):
        wanted = [metric for metric in with_floor if metric.on == part]
        if not wanted or not ratings:
            continue
        users, items = corner.users.take(ratings.users), corner.items.take(ratings.items)
        median, mean = draws.median_and_mean(users, items)
        for metric in wanted:
            best = median if metric.formula == "mae" else mean
            floors[metric.name] = metric.score(ratings.values, best, ratings.scale).value
    return floors
