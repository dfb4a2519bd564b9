"""One mean or prevalence for each experiment of a log, at a fixed size or at any look."""

from functools import partial
from typing import Any

import numpy as np
from scipy import special

from bandittest.core.scale import Scale
from bandittest.core.types import Floats
from bandittest.data.aggregates import Aggregates, aggregate
from bandittest.design.case import Case
from bandittest.design.stopping import StoppingRule
from bandittest.methods.one_group.base import UNSEEN_TAIL, Estimates, TailLimits, student_limits
from bandittest.methods.rate_test import clopper_pearson
from bandittest.methods.skewness import Spread, own_spread


def is_exact(case: Case) -> bool:
    """Tell whether the reports are independent yes-or-no answers, whose law is known."""
    return case.hypothesis.scale.binary and case.log.cluster is None


def estimate_mean(case: Case) -> Estimates:
    """Debias each mean report. Rates get exact limits, and other means Student's, widened."""
    scale, arms = case.hypothesis.scale, case.arms
    if case.log.cluster is None:
        shape, variance, df = arms, arms.variance / arms.rows, arms.rows - 1
        clock = arms.rows + case.log.dropped
    else:
        shape, variance, df = _clusters(case)
        clock = shape.rows
    limits: TailLimits
    if is_exact(case):
        limits = partial(_exact_limits, arms)
    else:
        limits = partial(student_limits, arms.mean, _spread(variance, shape, scale), df)
    stderr = np.where(df > 1e-9, np.sqrt(variance) * scale.effect_unit, np.inf)
    at_level = partial(_limits, limits, case.stopping, clock, scale)
    return Estimates(scale.true_mean(arms.mean), stderr, at_level)


def _exact_limits(arms: Aggregates, tail: Any) -> tuple[Floats, Floats]:
    return clopper_pearson(arms, 1 - 2 * tail)


def _clusters(case: Case) -> tuple[Aggregates, Floats, Floats]:
    """Return the shape of the clusters, the CR2 variance and its degrees of freedom."""
    log, size, arms = case.units.log, case.units.size, case.arms
    assert size is not None
    share = size / arms.rows[log.arm]
    error = (log.reward - arms.mean[log.arm]) * share
    variance = log.rows.total(error**2 / np.maximum(1 - share, 1e-12)) * (arms.squares > 0)
    shape = aggregate(error * log.rows.sizes[log.arm], log.arm, log.experiments, centre=0.0)
    df = 1 / log.rows.total(share**2) - 1  # unequal clusters count as fewer
    return shape._replace(mean=arms.mean), variance, df


def _spread(variance: Floats, shape: Aggregates, scale: Scale) -> Spread:
    # A cluster's mean is not yes or no, even if its rows are.
    seen = own_spread(variance, 1 / shape.rows, shape, scale._replace(levels=0))
    slope = UNSEEN_TAIL * shape.cubes / np.where(variance > 0, shape.squares * shape.rows, np.inf)
    own = np.array([0 * slope, slope])
    return Spread(seen.parts, np.maximum(seen.up, own), np.maximum(seen.down, -own))


def _limits(
    limits: TailLimits, stopping: StoppingRule, clock: Floats, scale: Scale, level: float
) -> tuple[Floats, Floats]:
    """Spend at this look the tail that the stopping rule's critical value leaves."""
    low, high = limits(special.ndtr(-stopping.critical(clock[:, None], 1 - level)))
    if scale.bounded and not scale.noise:
        low, high = low.clip(0), high.clip(None, 1)
    return scale.true_mean(low), scale.true_mean(high)
