"""The density and the tails at one point, in double precision.

With s = |beta - c| and z = |x - c|, the law has two parts. Paths that reach c leave a density that
is symmetric about c. Paths that do not leave a normal density, thinned by 1 - exp(-2 s z), on
beta's side alone. Values come as ``factor * exp(exponent)``, so that their logs never underflow.
"""

import math
from typing import NamedTuple

from bandittest.core.compiled import kernel
from bandittest.distribution.normal import PEAK, mean_excess, scaled_tail


class Point(NamedTuple):
    """Where x lies, in the terms of the formulas."""

    alpha: float
    s: float
    z: float
    above: bool  # x is above c
    near: bool  # x is on beta's side of c
    direct: float  # z - s - alpha, where x is near
    mirrored: float  # z + s - |alpha|
    decay: float  # -2 alpha s if alpha >= 0, else 2 alpha z: never positive


@kernel
def valid(alpha: float, beta: float, c: float) -> bool:
    """Return whether the parameters, and the distance from beta to c, are finite."""
    return math.isfinite(alpha) and math.isfinite(beta - c)


@kernel
def locate(x: float, alpha: float, beta: float, c: float) -> Point:
    """Measure x from the modes. Rounding errors are carried, as an exponent would magnify them."""
    s, s_error = _distance(beta, c)
    z, z_error = _distance(x, c)
    path, path_error = _distance(z, -s)
    mirrored = path - abs(alpha) + (path_error + s_error + z_error)
    moved, moved_error = _difference(x, beta) if beta > c else _difference(beta, x)
    direct = moved - alpha + moved_error
    decay = -2 * (alpha * s) if alpha >= 0 else 2 * (alpha * z)
    above = x > c
    return Point(alpha, s, z, above, s > 0 and above == (beta > c), direct, mirrored, decay)


@kernel
def density(point: Point) -> tuple[float, float]:
    """Return the factor and exponent of the density, a sum of positive terms."""
    alpha, s, z, _, near, direct, mirrored, decay = point
    if alpha < 0:
        height, tail, exponent = _normal(mirrored)
        if near:
            return _add(-alpha * tail, exponent + decay, PEAK, -0.5 * direct * direct)
        return PEAK * height - alpha * tail, exponent + decay
    # 1 - alpha * (Mills' ratio at s + z + alpha), without the subtraction.
    share = 1 / (1 + alpha / (s + z + mean_excess(s + z + alpha)))
    if near:
        unreached = -math.expm1(-2 * (s * z))
        return PEAK * (unreached + (1 - unreached) * share), -0.5 * direct * direct
    return PEAK * share, decay - 0.5 * mirrored * mirrored


@kernel
def short_tail(point: Point) -> tuple[float, float, bool]:
    """Return the factor and exponent of a tail of at most 3/4, and whether it is the upper one."""
    alpha, s, z, above, near, direct, mirrored, decay = point
    height, larger, exponent = _normal(mirrored)
    smaller = height * scaled_tail(s + z + abs(alpha))
    if not near:
        return (larger + smaller) / 2, exponent + decay, above
    outward = direct >= 0
    # Where this is negative it takes at most half of the normal tail, so nothing cancels.
    shift = (smaller - larger) / 2 if outward == (alpha >= 0) else (larger - smaller) / 2
    normal = scaled_tail(abs(direct))
    factor, exponent = _add(shift, exponent + decay, normal, -0.5 * direct * direct)
    return factor, exponent, outward == above


@kernel
def logarithm(factor: float, exponent: float) -> float:
    """Return the log of ``factor * exp(exponent)``."""
    return math.log(factor) + exponent if factor > 0 else -math.inf


@kernel
def log_cdf(point: Point) -> float:
    """Return the log of the lower tail, also where it is next to 1."""
    factor, exponent, upper = short_tail(point)
    return math.log1p(-factor * math.exp(exponent)) if upper else logarithm(factor, exponent)


@kernel
def _normal(t: float) -> tuple[float, float, float]:
    """Return exp(-t² / 2) and P(Z > t) as two factors, then the exponent that they share."""
    tail = scaled_tail(abs(t))
    if t >= 0:
        return 1.0, tail, -0.5 * t * t
    height = math.exp(-0.5 * t * t)
    return height, 1 - height * tail, 0.0


@kernel
def _add(factor: float, exponent: float, other: float, power: float) -> tuple[float, float]:
    if exponent < power:
        factor, exponent, other, power = other, power, factor, exponent
    return factor + other * math.exp(power - exponent if power < exponent else 0.0), exponent


@kernel
def _difference(a: float, b: float) -> tuple[float, float]:
    """Return a - b and its rounding error, by Knuth's two-sum."""
    rounded = a - b
    part = rounded - a
    error = (a - (rounded - part)) - (b + part)
    return rounded, error if math.isfinite(error) else 0.0


@kernel
def _distance(a: float, b: float) -> tuple[float, float]:
    return _difference(max(a, b), min(a, b))
