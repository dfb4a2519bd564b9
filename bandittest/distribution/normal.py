"""The normal tail in forms that neither underflow nor cancel, for Python and compiled code."""

import math

from bandittest.core.compiled import kernel

PEAK = 1 / math.sqrt(2 * math.pi)
_FAR = 1e9  # Beyond this the mean excess is 1 / t to the last digit.

# Compiled code cannot cache a call to scipy's erfcx, and subtracting t from it would cancel.
# benchmarks/distribution_coefficients.py derives these.
_NUMERATOR = (
    0.0,
    1.0,
    30.83150284703637,
    477.20801299658933,
    4797.508898037961,
    34380.22567286486,
    182687.85927864196,
    728126.8580730164,
    2153463.902774093,
    4547753.397627561,
    6257773.345066874,
    4346783.274281516,
)
_DENOMINATOR = (
    1.0,
    30.83150284703644,
    479.2080129965418,
    4859.171903743203,
    35328.64169754033,
    192097.888150331,
    794066.0570410306,
    2491349.6316623255,
    5817351.098614349,
    9657367.907359777,
    10324083.72782183,
    5447884.929503583,
)


@kernel
def mean_excess(t: float) -> float:
    """Return E[Z - t | Z > t] for a standard normal Z and t >= 0."""
    return 1 / t if t > _FAR else _polynomial(_NUMERATOR, t) / _polynomial(_DENOMINATOR, t)


@kernel
def scaled_tail(t: float) -> float:
    """Return P(Z > t) exp(t² / 2) for t >= 0, which is ``PEAK / (t + mean_excess(t))``."""
    if t > _FAR:
        return PEAK / t
    denominator = _polynomial(_DENOMINATOR, t)
    return PEAK * denominator / (t * denominator + _polynomial(_NUMERATOR, t))


@kernel
def rough_isf(log_p: float) -> float:
    """Return the t with log P(Z > t) = `log_p`, to a few thousandths: Hastings' approximation."""
    log_tail = log_p if log_p < -math.log(2) else math.log(max(-math.expm1(min(log_p, 0.0)), 1e-17))
    root = math.sqrt(-2 * log_tail)
    t = root - (2.30753 + 0.27061 * root) / (1 + root * (0.99229 + 0.04481 * root))
    return t if log_p < -math.log(2) else -t


@kernel
def _polynomial(k: tuple[float, ...], t: float) -> float:
    """Evaluate degree 11 by Estrin's scheme, whose steps the processor can overlap."""
    square = t * t
    fourth = square * square
    high = (k[0] * t + k[1]) * square + (k[2] * t + k[3])
    middle = (k[4] * t + k[5]) * square + (k[6] * t + k[7])
    low = (k[8] * t + k[9]) * square + (k[10] * t + k[11])
    return (high * fourth + middle) * fourth + low
