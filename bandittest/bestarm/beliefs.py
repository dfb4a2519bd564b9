"""A rough Gaussian belief about each mean, from releases alone. It steers; it proves nothing."""

import math
from typing import NamedTuple

from bandittest.core.compiled import kernel
from bandittest.core.types import Floats


class Beliefs(NamedTuple):
    """Each arm's estimated mean, the variance of that estimate, and its missing evidence.

    An arm is beaten once no evidence is missing, in nats, to say that it is not the best.
    """

    means: Floats
    variances: Floats
    missing: Floats


@kernel
def gap(beliefs: Beliefs, a: int, b: int) -> tuple[float, float]:
    """Return the estimated lead of arm a over arm b, and its standard error."""
    means, variances, _ = beliefs
    return means[a] - means[b], math.sqrt(variances[a] + variances[b])


@kernel
def inside(mean: float, margin: float) -> float:
    """Keep a noisy estimate `margin` away from 0 and 1."""
    margin = min(margin, 0.5)
    return min(max(mean, margin), 1 - margin)


@kernel
def reward_variance(mean: float, error: float) -> float:
    """Estimate the variance of one reward from a mean with this standard error."""
    p = inside(mean, error)
    return p * (1 - p)


@kernel
def sum_variance(beliefs: Beliefs, arm: int, size: float) -> float:
    """Estimate the variance of a batch's sum, before noise."""
    return size * reward_variance(beliefs.means[arm], math.sqrt(beliefs.variances[arm]))


@kernel
def learn_sum(
    beliefs: Beliefs, arm: int, size: int, total: float, noise: float, first: bool
) -> None:
    """Update one arm from its released sum, whose noise has the variance `noise`."""
    means, variances, _ = beliefs
    if first:
        means[arm], variances[arm] = total / size, (size / 4 + noise) / size / size
    variance = (sum_variance(beliefs, arm, size) + noise) / size / size
    share = 1.0 if first else variances[arm] / (variances[arm] + variance)
    means[arm] += share * (total / size - means[arm])
    variances[arm] = share * variance
