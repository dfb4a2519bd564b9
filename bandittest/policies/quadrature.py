"""The probability that each of several beta or normal posteriors gives the highest draw.

A live trial runs this as plain Python for every unit, where `min` and `max` would be dear.
"""

import math

from bandittest.core.compiled import kernel
from bandittest.core.types import Floats
from bandittest.policies.state import CHANCE, FIRST, LINES, SCRATCH, SECOND

# Lines of the state. A density and a cdf each have three: at a step's top, middle and bottom.
CENTRE, WIDTH, CONSTANT = range(SCRATCH, SCRATCH + 3)
DENSITY, CDF = range(SCRATCH + 3, LINES, 3)
NEGLIGIBLE = 1e-12
FLOOR = NEGLIGIBLE / 2


@kernel
def integrate(arms: int, state: Floats, normal: bool) -> None:
    """Fill CHANCE with the integral of each density times the other arms' cdfs.

    Simpson's rule runs from the top down, on the logit scale for beta laws. Steps shrink near
    each arm's centre, since one posterior may be a thousand times narrower than the next.
    """
    at = -math.inf
    for arm in range(arms):
        at = max(at, _locate(state, arm, normal))
        state[CHANCE, arm], state[DENSITY, arm], state[CDF, arm] = 0, 0, 1
    pace, below = 0.4 / math.sqrt(1 + math.log(arms)), 1.0
    while below > NEGLIGIBLE:
        step = math.inf
        for arm in range(arms):
            width = state[WIDTH, arm]
            room = abs(at - state[CENTRE, arm]) - 3 * width
            room = pace * (room if room > width else width)
            step = room if room < step else step
        _densities(arms, state, normal, at - step / 2, DENSITY + 1)
        _densities(arms, state, normal, at - step, DENSITY + 2)
        below = _simpson(arms, state, step)
        at -= step
    total = 0.0
    for arm in range(arms):
        total += state[CHANCE, arm]
    for arm in range(arms):
        state[CHANCE, arm] /= total


@kernel
def _locate(state: Floats, arm: int, normal: bool) -> float:
    """Store a posterior's centre, width and log constant, and return a point above its mass."""
    a, b = float(state[FIRST, arm]), float(state[SECOND, arm])
    if normal:
        centre, width, constant = a, b, -math.log(b * math.sqrt(2 * math.pi))
    else:
        centre, width = math.log(a / b), math.sqrt(1 / a + 1 / b)
        constant = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    state[CENTRE, arm], state[WIDTH, arm], state[CONSTANT, arm] = centre, width, constant
    return centre + 7 * width + (0 if normal else 18 / b)  # a beta's tail falls like exp(-b x)


@kernel
def _densities(arms: int, state: Floats, normal: bool, at: float, line: int) -> None:
    log_rate = 0.0 if normal else -math.log1p(math.exp(-at))
    for arm in range(arms):
        a, b = state[FIRST, arm], state[SECOND, arm]
        exponent = -(((at - a) / b) ** 2) / 2 if normal else (a + b) * log_rate - b * at
        exponent += state[CONSTANT, arm]
        state[line, arm] = math.exp(exponent) if exponent > -50 else 0.0


@kernel
def _simpson(arms: int, state: Floats, step: float) -> float:
    """Add one step to each arm's chance, and return the probability that all lie below it."""
    top = middle = bottom = 1.0
    for arm in range(arms):
        high, mid, low = state[DENSITY, arm], state[DENSITY + 1, arm], state[DENSITY + 2, arm]
        cdf = state[CDF, arm]
        half = cdf - step * (5 * high + 8 * mid - low) / 24
        whole = cdf - step * (high + 4 * mid + low) / 6
        state[CDF + 1, arm] = half = half if half > FLOOR else FLOOR
        state[CDF + 2, arm] = whole = whole if whole > FLOOR else FLOOR
        top, middle, bottom = top * cdf, middle * half, bottom * whole
    for arm in range(arms):
        low, whole = state[DENSITY + 2, arm], state[CDF + 2, arm]
        state[CHANCE, arm] += step * (
            top / state[CDF, arm] * state[DENSITY, arm]
            + 4 * middle / state[CDF + 1, arm] * state[DENSITY + 1, arm]
            + bottom / whole * low
        )
        state[DENSITY, arm], state[CDF, arm] = low, whole
    return bottom
