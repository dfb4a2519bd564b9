"""Finding where a rising power reaches its target."""

import math
from collections.abc import Callable

from scipy import optimize, special

from bandittest.methods.base import Power

# A simulated power is accepted from the target up to this much above it.
SLACK = 0.01
MAX_SIMULATIONS = 12


def root(power: Callable[[float], Power], target: float, low: float, high: float) -> float:
    """Return where `power` meets the target, or the end of the range that comes closest."""
    tolerance = 1e-9

    def miss(log_x: float) -> float:
        nonlocal tolerance
        found = power(math.exp(log_x))
        tolerance = 2e-3 if found.method.startswith("simulation") else tolerance
        gap = _probit(found.power) - _probit(target)
        return 0.0 if 0 <= gap < tolerance else gap

    if miss(math.log(high)) <= 0:
        return high
    if miss(math.log(low)) >= 0:
        return low
    return math.exp(optimize.brentq(miss, math.log(low), math.log(high), xtol=1e-10, disp=False))


def refine(
    formula: Callable[[float], Power],
    simulated: Callable[[float], Power],
    settle: Callable[[float], float],
    target: float,
    x: float,
    limits: tuple[float, float],
) -> tuple[float, Power]:
    """Correct a root of `formula` by simulation; `settle` rounds a value up to one allowed.

    Each step solves the formula again, shifted by the error that it just showed, until there is
    a bracket to interpolate in. The answer is the least value tried that reaches the target.
    """
    short, enough = 0.0, math.inf
    tried = {}
    for _ in range(MAX_SIMULATIONS):
        tried[x] = found = simulated(x)
        short, enough = (short, x) if found.power >= target else (x, enough)
        if 0 <= found.power - target <= min(SLACK, (1 - target) / 5):
            break
        aim = _probit(target) + 0.015
        if short in tried and enough in tried:
            below, above = (_probit(tried[end].power) for end in (short, enough))
            x = settle(short * (enough / short) ** min((aim - below) / max(above - below, 1e-9), 1))
        else:
            error = _probit(found.power) - _probit(formula(x).power)
            x = settle(root(formula, float(special.ndtr(aim - error)), *limits))
        if not short < x < min(enough, 4 * short or math.inf):
            middle = (
                math.sqrt(max(short, enough / 4) * enough) if enough < math.inf else 1.3 * short
            )
            x = settle(min(max(middle, limits[0]), limits[1]))
        if x in tried:
            break
    best = enough if enough in tried else short
    return best, tried[best]


def _probit(p: float) -> float:
    return float(special.ndtri(min(max(p, 1e-12), 1 - 1e-12)))
