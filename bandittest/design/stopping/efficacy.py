"""Boundaries that spend alpha (Lan and DeMets, 1983), and repeated p-values.

`times` has shape (tests, looks), and holds rising fractions of the planned information. A level
is given by its deviate: the z above which the normal law has one side's alpha.
"""

import numpy as np
from scipy import special

from bandittest.core.types import Floats, Ints
from bandittest.design.stopping.integration import (
    ROOT_TWO_PI,
    Mixture,
    Paths,
    detail,
    node_count,
    quadrature,
    spaced,
)
from bandittest.design.stopping.roots import probit, rising_root
from bandittest.design.stopping.spending_functions import SpendingFunction

# The normal tail beyond this is too small for a float.
_FARTHEST = 37.0
# A tail is followed until its density has fallen by exp(-_DECAY), which takes about _TAIL in Z.
_DECAY, _TAIL = 16.0, 3.5
# By the number of sides, the deviate at and below which a p-value is 1. A one-sided test at a level
# above 0.99 leaves too few paths to integrate well.
_LEAST_DEVIATE = {1: -2.4, 2: 0.0}


def resolution(times: Floats) -> Ints:
    """Return the number of nodes that each test needs at a look."""
    return node_count(_TAIL / detail(spaced(times)).min(axis=1, initial=1))


def efficacy_bounds(
    times: Floats,
    deviate: Floats | float,
    spend: SpendingFunction,
    sides: int,
    guess: Floats | None = None,
) -> Floats:
    """Return the critical value at every look, sooner if `guess` is near them.

    The paths still running are all paths less those that have stopped. These lie just beyond
    their boundary, so a few nodes hold them at any level, however small.
    """
    spent = spend.log_spent(times, special.log_ndtr(-deviate))
    # A bound is lowest if all earlier stops would cross it too, and highest if none would.
    lowest = -special.ndtri_exp(spent)
    fresh = -np.expm1(-np.diff(spent, prepend=-np.inf))
    highest = -special.ndtri_exp(spent + np.log(np.maximum(fresh, 1e-16)))
    # Past the range of a float the highest stands, which is conservative.
    lowest = np.where(highest < _FARTHEST, lowest, highest)

    bounds = np.clip(lowest if guess is None else guess, lowest, highest)
    nodes = int(resolution(times).max())
    times, paths = spaced(times), Paths.start(len(times))
    law = paths.at(times[:, :1])
    for look in range(1, times.shape[1]):
        last, now = np.s_[:, look - 1 : look], np.s_[:, look : look + 1]
        paths = _without_tails(paths, law, times[last], bounds[last], nodes, sides)
        law = paths.at(times[now])
        bounds[now] = _bound(law, bounds[now], lowest[now], highest[now])
    return bounds


def repeated_pvalue(z: Floats, times: Floats, spend: SpendingFunction, sides: int) -> Floats:
    """Return the least alpha at which `z` rejects at the last look (Jennison and Turnbull)."""
    z, least = np.clip(z, -_FARTHEST, 1e9)[:, None], _LEAST_DEVIATE[sides]

    tried, excess = np.full_like(z, np.nan), np.zeros_like(times)

    def alone(looks: Floats, deviate: Floats) -> Floats:
        """Return each look's bound if it were the only one, which needs no integration."""
        return np.asarray(-special.ndtri_exp(spend.log_spent(looks, special.log_ndtr(-deviate))))

    def miss(deviate: Floats) -> Floats:
        # Most tests settle before the last one does, and the excess changes little between steps.
        bounds, moved = alone(times, deviate), (deviate != tried)[:, 0]
        guess = bounds[moved] + excess[moved]
        excess[moved] += efficacy_bounds(times[moved], deviate[moved], spend, sides, guess) - guess
        tried[:] = deviate
        return np.asarray((bounds + excess)[:, -1:] - z)

    now, most = times[:, -1:], 2 * _FARTHEST
    start = rising_root(lambda deviate: alone(now, deviate) - z, z, least, most)
    slope = np.maximum(alone(now, start + 1) - alone(now, start), 0.1)
    deviate = rising_root(miss, start, least, most, slope)
    return np.where(deviate > least + 1e-12, sides * special.ndtr(-deviate), 1.0)[:, 0]


def _without_tails(
    paths: Paths, law: Mixture, time: Floats, bound: Floats, nodes: int, sides: int
) -> Paths:
    """Add the paths that stop at `bound`, with a negative mass."""
    z, weights = quadrature(bound, np.sqrt(np.maximum(bound, 0) ** 2 + 2 * _DECAY), nodes)
    score, mass = z * np.sqrt(time), -weights * law.density(z)
    return paths._replace(
        time=np.hstack([paths.time, time.repeat(sides * nodes, axis=1)]),
        score=np.hstack([paths.score, *[score, -score][:sides]]),
        mass=np.hstack([paths.mass, *[mass] * sides]),
    )


def _bound(law: Mixture, start: Floats, lowest: Floats, highest: Floats) -> Floats:
    """Return the z above which `law` has as much mass as the normal law has above `highest`."""
    normal = np.exp(-(np.minimum(highest, _FARTHEST) ** 2) / 2) / ROOT_TWO_PI
    slope = np.clip(law.density(start) / normal, 1, 10)
    return rising_root(lambda z: -probit(law.above(z)) - highest, start, lowest, highest, slope)
