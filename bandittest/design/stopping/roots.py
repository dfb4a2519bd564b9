"""Roots of rising functions, on whole arrays.

SciPy's elementwise solver is slow to import, and its overhead would outweigh the functions here.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import special

from bandittest.core.types import Floats

# The secant method is superlinear, so the error left after a step this short is far smaller.
_LAST_STEP = 1e-6
_MAX_STEPS = 100


def rising_root(
    function: Callable[[Floats], Floats],
    start: Floats,
    low: Floats | float,
    high: Floats | float,
    slope: Floats | float = 1.0,
) -> Floats:
    """Return where `function` is 0, or the nearer of `low` and `high` if that is beyond them.

    Takes secant steps from `start`, with `slope` as the first guess, and bisects where one would
    leave the bracket found so far. No entry's answer depends on the others.
    """
    x = np.minimum(np.maximum(start, low), high)
    below, above = np.full_like(x, -np.inf), np.full_like(x, np.inf)
    moving = np.ones(x.shape, dtype=bool)
    value = function(x)
    for _ in range(_MAX_STEPS):
        below, above = np.where(value < 0, x, below), np.where(value > 0, x, above)
        aim = x - value / slope
        astray = (aim < below) | (aim > above)
        if astray.any():
            aim[astray] = (below[astray] + above[astray]) / 2
        step = (np.minimum(np.maximum(aim, low), high) - x) * moving
        x = x + step
        moving = abs(step) > _LAST_STEP
        if not moving.any():
            break
        previous, value = value, function(x)
        secant = (value - previous) / np.where(moving, step, np.inf)
        slope = np.where(secant > 0, secant, slope / 2)  # stride out over a flat stretch
    return x


def probit(chance: Floats) -> Floats:
    """Return the normal quantile, kept finite. On its scale the chances here are nearly linear."""
    return np.asarray(special.ndtri(np.minimum(np.maximum(chance, 1e-305), 1 - 1e-16)))


@lru_cache(maxsize=1024)
def threshold(tail: Callable[[Floats, int], Floats], alpha: float, sides: int) -> float:
    """Return the positive statistic at which a falling `tail` probability equals `alpha`."""
    target = np.log([alpha])
    start = np.sqrt(-2 * target)
    return rising_root(lambda c: target - np.log(tail(c, sides)), start, 0.0, 38.0, start).item()
