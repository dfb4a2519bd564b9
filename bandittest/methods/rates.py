"""Fixed-size tests of a difference of two rates, on whole arrays of contrasts."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

from bandittest.core.types import Bools, Floats

# The score test needs this many successes and failures to be expected in each arm.
ENOUGH_EXPECTED = 5
# And no more skewness than this, which unequal arms cause: it fattens the far tail that an
# adjustment for many arms relies on.
MOST_SKEW = 0.1
# The exact test's integral leaves out this much probability at each end, and adds it to p.
_NEGLECTED = 1e-18
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)

# The successes and the rows of one arm, and then those of the other.
type Counts = Floats | Sequence[Floats]


def null_rates(counts: Counts, gap: Floats) -> Floats:
    """Return the likeliest two rates that differ by `gap` (Farrington and Manning, 1990)."""
    s1, n1, s0, n0 = counts
    n, s = n1 + n0, s1 + s0
    b = (gap * (n1 + 2 * n0) - n - s) / (3 * n)
    c = (gap * (n0 * gap - n - 2 * s0) + s) / n
    v = b * b * b - b * c / 2 + s0 * gap * (1 - gap) / (2 * n)
    u = np.copysign(np.sqrt(np.maximum(b * b - c / 3, 1e-100)), v)
    root = 2 * u * np.cos((np.pi + np.arccos(np.clip(v / (u * u * u), -1, 1))) / 3) - b
    rate = np.where(gap == 0, s / n, np.clip(root, np.maximum(-gap, 0), np.minimum(1 - gap, 1)))
    return np.array([rate + gap, rate])


def is_sparse(counts: Counts) -> Bools:
    """Tell where the score's tails are too far from normal, whatever the margin."""
    s1, n1, s0, n0 = counts
    rate = (s1 + s0) / (n1 + n0)
    few = np.minimum(n1, n0) * np.minimum(rate, 1 - rate) < ENOUGH_EXPECTED
    # The squared skewness of the score, times the variance of a reward.
    lean = ((1 - 2 * rate) * (1 / n1 - 1 / n0)) ** 2 / (1 / n1 + 1 / n0)
    return np.asarray(few | (lean > MOST_SKEW**2 * rate * (1 - rate)))


def score(counts: Counts, gap: Floats) -> Floats:
    """Return the score statistic, which at a gap of 0 is the pooled z."""
    (s1, n1, s0, n0), (p1, p0) = counts, null_rates(counts, gap)
    variance = p1 * (1 - p1) / n1 + p0 * (1 - p0) / n0
    return np.asarray((s1 / n1 - s0 / n0 - gap) / np.sqrt(np.maximum(variance, 1e-100)))


def score_pvalue(counts: Counts, gap: Floats) -> Floats:
    """Return the score test's p-value against "the first rate leads by at most `gap`"."""
    return special.ndtr(-score(counts, gap))


def exact_pvalue(counts: Counts, gap: Floats) -> Floats:
    """Return the melded p-value (Fay, Proschan and Brittain, 2015); Fisher's at a gap of 0.

    It is P(A - B <= gap), where A follows the first rate's lower Clopper-Pearson confidence
    distribution and B the second's upper one. That is P(A + C <= 1 + gap) with C = 1 - B.
    """
    s1, n1, s0, n0 = counts
    first, second = np.array([s1, n1 - s1 + 1]), np.array([n0 - s0, s0 + 1])
    # Integrating over the narrower law leaves a smooth integrand.
    narrower = beta_variance(*first) <= beta_variance(*second)
    (a, b), (c, d) = np.where(narrower, [first, second], [second, first])
    return beta_mean_of((a, b), lambda x: beta_cdf(c, d, 1 + gap - x), gap, 1 + gap)


def beta_mean_of(shapes: Any, chance: Callable[[Any], Floats], start: Any, stop: Any) -> Floats:
    """Average over a beta law a `chance` that falls from 1 at `start` to 0 at `stop`."""
    (a, b), point = shapes, shapes[0] == 0  # a mass at 0
    a = np.maximum(a, 1)
    start = np.maximum(special.betaincinv(a, b, _NEGLECTED), start)
    stop = np.maximum(np.minimum(special.betainccinv(a, b, _NEGLECTED), stop), start)
    half = (stop - start) / 2
    x = np.minimum(start + np.multiply.outer(1 + _NODES, half), 1)
    density = np.exp(special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x) - special.betaln(a, b))
    body = half * np.tensordot(_WEIGHTS, density * chance(x), 1)
    return np.minimum(np.where(point, chance(0 * a), beta_cdf(a, b, start) + body + _NEGLECTED), 1)


def beta_cdf(a: Floats, b: Floats, x: Floats) -> Floats:
    """Return a beta law's distribution function; with a first shape of 0 it is a mass at 0."""
    return np.where(a == 0, 1.0, special.betainc(np.maximum(a, 1), b, np.clip(x, 0, 1)))


def beta_variance(a: Floats, b: Floats) -> Floats:
    """Return a beta law's variance."""
    return a * b / ((a + b) ** 2 * (a + b + 1))


def least_gap(pvalue: Callable[[Counts, Floats], Floats], tail: float, counts: Floats) -> Floats:
    """Return the least gap that `pvalue` does not reject at the one-sided level `tail`."""
    from scipy.optimize.elementwise import find_root  # slow to import, and p-values do without

    def miss(gap: Floats, *counts: Floats) -> Floats:
        return special.ndtri(np.clip(pvalue(counts, gap), 1e-17, 1 - 1e-16)) - deviate

    s1, n1, s0, n0 = counts
    deviate = special.ndtri(tail)
    stderr = np.sqrt((s1 + 1) * (n1 - s1 + 1) / n1**3 + (s0 + 1) * (n0 - s0 + 1) / n0**3)
    estimate, radius = s1 / n1 - s0 / n0, (2 + deviate**2) * stderr
    ends = np.maximum(estimate - radius, -1), np.minimum(estimate + radius, 1)
    found = find_root(miss, ends, args=tuple(counts), tolerances={"fatol": 1e-9})
    # Without a sign change the root lies beyond a difference of -1 or 1.
    return np.where(found.success, found.x, np.where(found.f_bracket[0] >= 0, *ends))
