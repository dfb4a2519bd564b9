"""Checks of the arguments that the bounds, the live search and its simulation share."""

import math

import numpy as np
from numpy.typing import ArrayLike

from bandittest.core import checks
from bandittest.core.limits import MAX_ARMS
from bandittest.core.types import Floats
from bandittest.errors import InputError

MIN_EPSILON = 1e-9
MIN_GAP = 1e-30
MAX_TOLERANT_ARMS = 500  # a tolerance needs a wealth for every pair


def check_arm_count(count: int) -> None:
    """Require a choice to be made, among no more arms than the limit."""
    if not 2 <= count <= MAX_ARMS:
        raise InputError(f"Finding the best arm needs 2 to {MAX_ARMS:,} arms, not {count:,}.")


def check_means(means: ArrayLike, sigma: float | None = None) -> Floats:
    """Require means with one highest; Bernoulli means unless `sigma` is given."""
    values = check_any_means(means, sigma)
    tied = np.flatnonzero(values.max() - values <= MIN_GAP * (sigma or 1))
    if tied.size > 1:
        raise InputError(
            f"means[{tied[0]}] and means[{tied[1]}] tie for best at {values.max():g}, and no "
            "number of pulls tells them apart. Lower one by the least gap that matters to you, "
            "or simulate a search with that gap as its tolerance."
        )
    return values


def check_any_means(means: ArrayLike, sigma: float | None = None) -> Floats:
    """Require a mean for each arm, tied or not."""
    try:
        values = np.array(means, dtype=float, ndmin=1)
    except TypeError, ValueError:
        raise InputError("means must be a sequence of numbers, one for each arm.") from None
    if values.ndim > 1:
        raise InputError(f"means must hold one number for each arm, not a {values.shape} table.")
    check_arm_count(values.size)
    low, high = (0, 1) if sigma is None else (-1e30 * sigma, 1e30 * sigma)
    for arm in (values.argmin(), values.argmax()):  # either finds a NaN
        checks.real(f"means[{arm}]", float(values[arm]), low, high, "[]")
    return values


def check_epsilon(epsilon: float) -> float:
    """Require a privacy budget; infinity means no privacy."""
    return checks.real("epsilon", epsilon, MIN_EPSILON, math.inf, "[]")


def check_alpha(alpha: float) -> float:
    """Require an error probability below that of guessing between two arms."""
    return checks.real("alpha", alpha, 1e-100, 0.5, "[)")


def check_tolerance(tolerance: float, arms: int) -> float:
    """Require a gap in means that is too small to matter; 0 asks for the exact best."""
    tolerance = checks.real("tolerance", tolerance, 0, 1, "[)")
    if tolerance and arms > MAX_TOLERANT_ARMS:
        raise InputError(
            f"A tolerance compares every pair of arms, so it takes up to {MAX_TOLERANT_ARMS} arms, "
            f"not {arms:,}. Leave it out, and set max_pulls."
        )
    return tolerance
