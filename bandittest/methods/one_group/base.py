"""What the estimates of one group share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from bandittest.core.types import Floats
from bandittest.methods.analysis import Limits
from bandittest.methods.skewness import Spread

# A sample that has missed a long tail understates its skewness too, and no second arm offsets it
# or reveals it. This multiple of the slope keeps lognormal spending covered; see docs/surveys.md.
UNSEEN_TAIL = 3

# From the probability with which each limit may miss, to the two limits.
type TailLimits = Callable[[Floats], tuple[Floats, Floats]]


class Estimates(NamedTuple):
    """Estimates on the scale of the true rewards, or of their log odds, with two-sided limits."""

    estimate: Floats
    stderr: Floats
    limits: Limits
    pvalue: Floats | None = None


def student_limits(
    estimate: Floats, spread: Spread, df: Floats, tail: Floats | float
) -> tuple[Floats, Floats]:
    """Return Student's limits with the allowance for skewness; without `df` they are infinite."""
    t = -special.stdtrit(np.maximum(df, 1), tail)
    below, above = spread.radii(np.where((df > 1e-9) & (tail > 1e-30), t, np.inf))
    return estimate - below, estimate + above
