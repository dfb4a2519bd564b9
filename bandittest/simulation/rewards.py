"""The laws of simulated true rewards, on the unit scale."""

import math
import reprlib
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bandittest.core import checks
from bandittest.core.compiled import kernel
from bandittest.core.limits import MAX_ARMS
from bandittest.core.types import Floats
from bandittest.errors import InputError

BERNOULLI, BETA, NORMAL = range(3)


class Rewards(NamedTuple):
    """A law for each arm. Every mean moves by `drift`, linearly from the first row to the last.

    Rows come in clusters of `cluster_size` that share an arm, and any two of a cluster have the
    correlation `icc`.
    """

    kind: int
    means: Floats
    sd: Floats
    drift: float
    cluster_size: int = 1
    icc: float = 0.0


def bernoulli(means: ArrayLike, drift: float = 0.0) -> Rewards:
    """Return rewards that are 0 or 1."""
    rewards = _law(BERNOULLI, means, None, drift)
    _largest_sd(rewards)
    return rewards


def beta(means: ArrayLike, sd: ArrayLike, drift: float = 0.0) -> Rewards:
    """Return continuous rewards in [0, 1]."""
    rewards = _law(BETA, means, sd, drift)
    largest = _largest_sd(rewards)
    for arm in np.flatnonzero(rewards.sd >= largest):
        raise InputError(
            f"Continuous rewards with these means have an sd below {largest[arm]:.4g} times the "
            f"width of their bounds, not {rewards.sd[arm]:.4g} times. Lower sd=, or leave it out "
            "for binary rewards."
        )
    return rewards


def normal(means: ArrayLike, sd: ArrayLike, drift: float = 0.0) -> Rewards:
    """Return rewards without bounds."""
    return _law(NORMAL, means, sd, drift)


@kernel
def draw_reward(rewards: Rewards, arm: int, progress: float, rng: np.random.Generator) -> float:
    """Draw one reward; `progress` runs from 0 at the first row to 1 at the last."""
    mean = rewards.means[arm] + rewards.drift * progress
    return draw_about(rewards.kind, mean, rewards.sd[arm], rng)


@kernel
def draw_cluster(
    rewards: Rewards, arm: int, progress: float, rng: np.random.Generator
) -> tuple[float, float]:
    """Draw a cluster's own mean, and return it with the sd of its rows about it."""
    mean, sd, icc = rewards.means[arm] + rewards.drift * progress, rewards.sd[arm], rewards.icc
    if icc == 0:
        return mean, sd
    if rewards.kind == NORMAL:
        return draw_about(NORMAL, mean, sd * math.sqrt(icc), rng), sd * math.sqrt(1 - icc)
    most = mean * (1 - mean)
    variance = most if rewards.kind == BERNOULLI else sd * sd
    own = draw_about(BETA, mean, math.sqrt(icc * variance), rng)
    return own, math.sqrt(own * (1 - own) * (1 - icc) * variance / (most - icc * variance + 1e-300))


@kernel
def draw_about(kind: int, mean: float, sd: float, rng: np.random.Generator) -> float:
    """Draw from the law of this `kind` that has this mean and sd."""
    if kind == BERNOULLI:
        return 1.0 if rng.random() < mean else 0.0
    if kind == NORMAL:
        return mean + sd * rng.standard_normal()
    if sd < 1e-100:
        return mean
    size = mean * (1 - mean) / sd**2 - 1
    return rng.beta(mean * size, (1 - mean) * size)


def each_arm(sd: ArrayLike, arms: int) -> Floats:
    """Return each arm's sd, from one for all, one for each, or the control's and the others'."""
    listed = np.array(sd, object, ndmin=1)
    if listed.shape not in ((1,), (2,), (arms,)):
        raise InputError(f"sd must be one number, or one for each of {arms} arms, not {sd!r}.")
    values = [checks.real("sd", value, 0) for value in listed]
    return np.array(values + values[-1:] * (arms - len(values)))


def _law(kind: int, means: ArrayLike, sd: ArrayLike | None, drift: float) -> Rewards:
    values = listed_means(means)
    sds = np.zeros(len(values)) if sd is None else each_arm(sd, len(values))
    return Rewards(kind, values, sds, checks.real("drift", drift))


def listed_means(means: ArrayLike) -> Floats:
    """Require a number for each of two or more arms."""
    listed = np.asarray(means, dtype=object)
    if listed.ndim != 1 or not 2 <= len(listed) <= MAX_ARMS:
        raise InputError(
            f"means must list a number for each of 2 to {MAX_ARMS:,} arms, control first, not "
            f"{reprlib.repr(means)}."
        )
    return np.array([checks.real("Each mean", mean) for mean in listed])


def _largest_sd(rewards: Rewards) -> Floats:
    """Return the largest sd that each arm can have at every row, within [0, 1]."""
    ends = np.array([rewards.means, rewards.means + rewards.drift])
    variance = (ends * (1 - ends)).min(axis=0)
    if variance.min() < -1e-15:
        raise InputError("Every mean must lie within the rewards' bounds, before and after drift.")
    return np.asarray(np.sqrt(variance.clip(0)))
