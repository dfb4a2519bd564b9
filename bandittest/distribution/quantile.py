"""Quantiles in double precision, by Halley's method on the log of the smaller tail."""

import math

from bandittest.core.compiled import kernel
from bandittest.distribution.formulas import Point, density, locate, log_cdf, valid
from bandittest.distribution.normal import PEAK, rough_isf

_LOG_HALF = math.log(0.5)
_MAX_STEPS = 2_200  # Bisection alone would exhaust the doubles in fewer.


@kernel
def quantile(p: float, alpha: float, beta: float, c: float, start: float) -> float:
    """Return the x with cdf(x) = p. `start` is a guess, or NaN for none."""
    if not (0 <= p <= 1 and valid(alpha, beta, c)):
        return math.nan
    sign, tail = (1.0, p) if p <= 0.5 else (-1.0, 1 - p)
    if tail == 0:
        return -sign * math.inf
    return sign * lower_quantile(math.log(tail), alpha, sign * beta, sign * c, sign * start)


@kernel
def lower_quantile(log_p: float, alpha: float, beta: float, c: float, start: float) -> float:
    """Return the x with log cdf(x) = `log_p`, for p <= 1/2."""
    if log_p == _LOG_HALF and (beta == c or alpha == 0):
        return beta
    # No path strays further from beta than |alpha| plus its noise. The last term covers rounding.
    reach = abs(alpha) + math.sqrt(-2 * log_p) + 1e-15 * max(abs(alpha), abs(beta))
    low, high = beta - reach, beta + reach
    x = _guess(log_p, alpha, beta, c) if math.isnan(start) else start
    x = x if low <= x <= high else high if x > high else low
    for _ in range(_MAX_STEPS):
        point = locate(x, alpha, beta, c)
        log_tail = log_cdf(point)
        miss = log_tail - log_p
        factor, exponent = density(point)
        slope = factor * math.exp(min(exponent - log_tail, 700.0))
        # So far out that the two exponents have no digits left to differ in, bisect.
        step = miss / slope if slope > 0 and log_tail > -1e14 else math.inf
        bend = step * (_score(point, factor, exponent) - slope) / 2
        if abs(bend) < 0.7:
            step /= 1 - bend
        # The error after a step is about its cube, unless it crosses the density's corner at c.
        if abs(step) < min(1e-5 / (1 + slope + abs(alpha)), point.z):
            return x - step
        low, high = (x, high) if miss < 0 else (low, x)
        following = x - step if low < x - step < high else low / 2 + high / 2
        # Between distant modes the tail can match to its last digit while the step stays large.
        if abs(miss) <= -4e-16 * log_p or following == x:
            break
        x = following
    return x


@kernel
def _score(point: Point, factor: float, exponent: float) -> float:
    """Return the slope of the log density, given the density."""
    alpha, s, z, above, near, direct, mirrored, decay = point
    if not factor > 0:
        return 0.0
    image = math.exp(min(decay - 0.5 * mirrored * mirrored - exponent, 0.0))
    pull = (s + z) * image
    if near:
        normal = math.exp(min(-0.5 * direct * direct - exponent, 0.0))
        pull = (2 * alpha + direct) * normal - alpha * image
    outward = 2 * alpha - PEAK * pull / factor
    return outward if above else -outward


@kernel
def _guess(log_p: float, alpha: float, beta: float, c: float) -> float:
    """Take each side of c as one normal mode, or as the spike's flank, with the right mass."""
    s = abs(beta - c)
    log_far = log_cdf(locate(0.0, alpha, s, 0.0)) if s > 0 else _LOG_HALF
    far_side = beta >= c and log_p <= log_far
    if alpha < 0:
        mode = beta + math.copysign(1.0, beta - c) * alpha - rough_isf(log_p)
        if beta >= c and not far_side:
            return max(mode, c)
        # Solve -2 alpha z + max(z + s + alpha, 0)² / 2 = drop.
        drop = max(log_far - log_p, 0.0)
        z = drop / (-2 * alpha)
        if z + s + alpha > 0:
            rise = 2 * drop - min(s + alpha, 0.0) * min(s + alpha, 0.0)
            z = math.sqrt((s - alpha) * (s - alpha) + rise) - (s - alpha)
        return c - z if far_side else min(mode, c - z)
    far, cut = math.exp(log_far), math.erfc((s + alpha) / math.sqrt(2)) / 2
    if far_side:
        share = math.log(2 - cut / far) if far > 1e-300 else 0.0
        return min(c + s - alpha - rough_isf(log_p + share + 2 * (alpha * s)), c)
    if beta < c:
        return min(beta - alpha - rough_isf(log_p + math.log((1 - cut) / (1 - far))), c)
    beyond = -math.expm1(log_far - log_p) * (1 - cut) / (1 - far)
    share = math.log(beyond + cut * math.exp(min(-log_p, 700.0)))
    return max(beta + alpha - rough_isf(log_p + share), c)
