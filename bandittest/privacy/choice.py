"""The mechanism that adds the least variance."""

from bisect import bisect_left

from bandittest.core.limits import MAX_LEVELS
from bandittest.core.types import Bounds
from bandittest.privacy.defaults import DEFAULT_BOUNDS
from bandittest.privacy.response import RandomizedResponse


def best_mechanism(
    epsilon: float, bounds: Bounds = DEFAULT_BOUNDS, binary: bool = False
) -> RandomizedResponse:
    """Return the epsilon-private mechanism here whose worst-case variance is least.

    That is always randomized response; what varies is the number of levels.

    Parameters
    ----------
    epsilon : float
        The privacy budget of one report.
    bounds : (float, float)
        The least and the greatest true reward.
    binary : bool
        Whether every reward is one of the two bounds.

    Examples
    --------
    >>> import bandittest as bt
    >>> bt.best_mechanism(4).levels, bt.best_mechanism(4, binary=True).levels
    (5, 2)
    """

    def is_enough(levels: int) -> bool:
        return binary or _worst_variance(epsilon, levels) <= _worst_variance(epsilon, levels + 1)

    # The worst variance falls and then rises with the number of levels.
    levels = bisect_left(range(MAX_LEVELS), True, lo=2, key=is_enough)
    return RandomizedResponse(epsilon, bounds, levels)


def _worst_variance(epsilon: float, levels: int) -> float:
    mechanism = RandomizedResponse(epsilon, levels=levels)
    steps, truth = levels - 1, mechanism.scale.slope
    # The variance is a parabola between any two levels, and the outermost ones are the highest.
    peak = (1 - (1 - truth) * steps) / (2 * truth)
    return mechanism.variance(max(peak, 0) / steps)
