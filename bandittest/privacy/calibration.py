"""The least Gaussian noise that gives (epsilon, delta) privacy (Balle and Wang, 2018)."""

import functools
import math

from scipy import special

ROUNDING = 1e-13  # exceeds the relative error of each step below, and is spent on more noise


@functools.lru_cache
def analytic_spread(epsilon: float, delta: float) -> float:
    """Return the standard deviation of the noise for a reward in [0, 1]."""
    # Bisection, unlike a root finder, ends on the private side of the root.
    leaky, private = 1e-20, 1e20
    while private > leaky * (1 + ROUNDING):
        middle = math.sqrt(leaky * private)
        if _log_delta(epsilon, middle) <= math.log(delta):
            private = middle
        else:
            leaky = middle
    return private * (1 + ROUNDING)


def _log_delta(epsilon: float, spread: float) -> float:
    """Return the log of Phi(a) - exp(epsilon) * Phi(b), with a, b = -epsilon * s ± 1 / (2 * s)."""
    a, b = 0.5 / spread - epsilon * spread, -0.5 / spread - epsilon * spread
    # exp(epsilon) * phi(b) = phi(a), so the two terms' ratio is one of Mills ratios.
    ratio = special.erfcx(-b / math.sqrt(2)) / special.erfcx(-a / math.sqrt(2))
    return float(special.log_ndtr(a)) + math.log1p(-ratio * (1 - ROUNDING))
