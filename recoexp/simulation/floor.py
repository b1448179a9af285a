"""The noise floor: the error of one who knows aEst's signal."""

from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.trial import Trial
from recoexp.simulation.calibrated import Draws
from recoexp.simulation.corners import Corner


def noise_floor(corner: Corner, trial: Trial, metrics: list[Metric]) -> dict[str, float]:
    """On the trial's own ratings, for each metric that has one. Only a calibrated aEst has."""
    draws = corner.aest.filling
    floors = {}
    for on, ratings in (("test", trial.test), ("hidden", trial.hidden)):
        wanted = [
            each for each in metrics if each.on == on and each.formula in ("mae", "mse", "rmse")
        ]
        if wanted and ratings and isinstance(draws, Draws):
            cells = corner.users.take(ratings.users), corner.items.take(ratings.items)
            median, mean = draws.median_and_mean(*cells)
            for metric in wanted:
                best = median if metric.formula == "mae" else mean
                floors[metric.name] = metric.score(ratings.values, best, ratings.scale).value
    return floors
