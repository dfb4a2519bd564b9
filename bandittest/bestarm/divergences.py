"""Divergences d(p, x) with their slopes in x, accurate at tiny gaps and at means of 0 and 1."""

import math

from bandittest.core.compiled import kernel


@kernel
def divergence(
    p: float, not_p: float, gap: float, not_x: float, epsilon: float, gaussian: bool
) -> tuple[float, float]:
    """Return d(p, x) and its slope at x = p + gap, for a positive gap.

    For Bernoulli arms d is the least of epsilon |p - z| + kl(z, x), which is kl(p, x) at an
    infinite epsilon. The caller gives 1 - p and 1 - x, which it knows more exactly than a
    subtraction would. Gaussian arms have variance 1.
    """
    if gaussian:
        return gap * gap / 2, gap
    x = p + gap
    q, not_q = math.exp(-epsilon), -math.expm1(-epsilon)
    if gap * q <= p * not_x * not_q:  # the log odds differ by at most epsilon, so z = p
        return _excess(p, x, gap) + _excess(not_p, not_x, -gap), gap / (x * not_x)
    total = not_x + x * q
    step = x * not_x * not_q / total  # from z to x
    kl = _excess(x * q / total, x, step) + _excess(not_x / total, not_x, -step)
    return epsilon * max(gap - step, 0.0) + kl, not_q / total


@kernel
def _excess(p: float, x: float, gap: float) -> float:
    """Return gap - p log(x / p). It is never negative, so kl's two terms cannot cancel."""
    if abs(gap) >= 0.03 * p:
        return gap - p * math.log(x / p) if p > 1e-300 else gap
    ratio, series = gap / p, 0.0
    for power in range(11, 1, -1):
        series = 1 / power - ratio * series
    return gap * ratio * series
