"""Each arm's own mean, beside the contrasts of a score."""

from functools import partial

import numpy as np
from scipy import special

from bandittest.core.types import Floats
from bandittest.data.aggregates import Aggregates, aggregate
from bandittest.design.case import Case
from bandittest.design.looks import Looks
from bandittest.design.stopping import StoppingRule, stopping_rule
from bandittest.methods.analysis import ArmMeans
from bandittest.methods.skewness import TINY, Spread, own_spread


def own_means(case: Case, weight: Floats | None, any_time: bool) -> ArmMeans:
    """Return each arm's mean under a `weight` for each unit, with limits from its own units."""
    (log, _, size, total), arms = case.units, len(case.log.labels)
    weight = np.ones(len(log.arm)) if weight is None else weight
    if size is None or total is None:
        size, total = np.ones(len(log.arm)), log.reward
    units, second, third = (log.sums(weight**k, log.arm, arms) for k in (0, 2, 3))
    people = log.sums(weight * size, log.arm, arms) + TINY
    mean = log.sums(weight * total, log.arm, arms) / people
    # Residuals in units of the weight that matters most to the variance.
    typical = third / second
    errors = (total - mean[log.arm] * size) * weight / typical[log.arm]
    shape = Aggregates(units, mean, *aggregate(errors, log.arm, arms, log.count, centre=0.0)[2:])
    step = typical / np.where(people > TINY, people, np.inf)
    spread = own_spread(units * shape.variance * step**2, step, shape, case.hypothesis.scale)
    stopping = stopping_rule(Looks("any") if any_time else None, None, case.design.alpha, 2)
    return ArmMeans(mean, partial(_limits, mean, spread, units, stopping))


def _limits(
    mean: Floats, spread: Spread, units: Floats, stopping: StoppingRule, level: float
) -> tuple[Floats, Floats]:
    tail = special.ndtr(-stopping.critical(units[:, None], 1 - level))
    t = -special.stdtrit(np.maximum(units - 1, 1), np.maximum(tail, 1e-30))
    below, above = spread.radii(np.where(units > 1, t, np.inf))
    return mean - below, mean + above
