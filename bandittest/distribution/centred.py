"""The two-sided tail of B(alpha, 0, 0), which is the strategic test's null law."""

import numpy as np
from numpy.typing import ArrayLike

from bandittest.core.types import Floats
from bandittest.distribution.arrays import ISF, SF, evaluate


def tail(z: ArrayLike, alpha: ArrayLike) -> Floats:
    """Return P(|X| > z) for X ~ B(alpha, 0, 0).

    Examples
    --------
    >>> print(f"{tail(1.96, 0):.4f}")
    0.0500
    """
    return np.minimum(2 * evaluate(SF, z, alpha, 0.0, 0.0), 1.0)


def critical_value(p: ArrayLike, alpha: ArrayLike) -> Floats:
    """Return the z with P(|X| > z) = p for X ~ B(alpha, 0, 0).

    Examples
    --------
    >>> print(f"{critical_value(0.05, -0.4):.2f}")
    1.64
    """
    return np.abs(evaluate(ISF, np.where(np.greater(p, 1), np.nan, p) / 2, alpha, 0.0, 0.0))
