"""TTUCB and its private form AdaP-TT, with their proved thresholds and a sigma of 1/2.

Both give a leader half of its rounds, and its challenger the rest.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import zeta

from bandittest.bestarm.releases import released_mean
from bandittest.bestarm.rounds import MEANS, UNREAD, Round, Search, batches, end, room
from bandittest.core.compiled import kernel
from bandittest.core.types import Floats, Ints

ZETA_2 = math.pi**2 / 6
# As published, a round is one pull. Here it is 1/STRIDE of the arm's pulls once that is more, so
# that a run of a billion pulls can be simulated. Neither guarantee depends on the sampling rule.
STRIDE = 2**14
# The calibration function is a minimum over l. Taking it on a grid errs on the safe side.
_L = 1 - np.geomspace(1e-3, 0.25, 128)
_OFFSET = 2 * _L - 2 * _L * np.log(4 * _L) + np.log(zeta(2 * _L)) - np.log1p(-_L) / 2


@kernel
def calibration(x: float) -> float:
    """Return C(x), which bounds a sum of Gaussian divergences at all times; about x + log(x)."""
    return float(((x + _OFFSET) / _L).min())


class TTUCB(NamedTuple):
    """TTUCB's state between rounds.

    Attributes
    ----------
    ahead : ndarray
        How many more pulls each arm has had, while it led, than its challengers.
    base : float
        The part of the threshold that does not grow with the pulls.
    """

    ahead: Ints
    base: float


class AdaPTT(NamedTuple):
    """AdaP-TT's state between rounds.

    Attributes
    ----------
    ahead : ndarray
        As for `TTUCB`.
    asked : ndarray
        Each arm's pulls. Rewards are not read between releases, so they are drawn when one is due.
    sizes, releases : ndarray
        The size of each arm's last batch, and its number of batches.
    """

    ahead: Ints
    asked: Ints
    sizes: Floats
    releases: Floats


@kernel
def start_ttucb(search: Search) -> tuple[TTUCB, Round]:
    """Return the state and the first round."""
    count = search.pulls.size
    base = 2 * calibration(math.log((count - 1) / search.alpha) / 2)
    return TTUCB(np.zeros(count, np.int64), base), batches(MEANS, np.ones(count, np.int64), -1)


@kernel
def step_ttucb(search: Search, state: TTUCB, last: Round, released: Ints) -> Round:
    """Learn from a round, which has no noise, and return the next."""
    pulls, means, (ahead, base) = search.pulls, search.means, state
    for batch in range(last.arms.size):
        arm, size = last.arms[batch], last.sizes[batch]
        means[arm] += (released_mean(last, released, batch) - means[arm]) * size / pulls[arm]
    best = int(np.argmax(means))
    for arm in range(pulls.size):
        cost = _cost(means[best] - means[arm], pulls[best], pulls[arm])
        if arm != best and (cost <= base or cost <= base + _peeking(pulls[best], pulls[arm])):
            break
    else:
        return end(best)
    left = room(search)
    if not left:
        return end(-1)
    leader = _optimist(means, pulls, 5.28 / 4 * math.log(search.max_pulls - left))
    arm = leader if ahead[leader] <= 1 else _challenger(leader, means, pulls)
    size = min(max(pulls[arm] // STRIDE, 1), left)
    ahead[leader] += size if arm == leader else -size
    if last.arms.size > 1:
        return Round(MEANS, -1, np.full(1, arm), np.full(1, size), last.hurdles)
    # New arrays for every pull would take most of a simulation's time.
    last.arms[0], last.sizes[0] = arm, size
    return last


@kernel
def start_adap_tt(search: Search) -> tuple[AdaPTT, Round]:
    """Return the state and the first round."""
    count = search.pulls.size
    asked = np.ones(count, np.int64)
    state = AdaPTT(np.zeros(count, np.int64), asked, np.ones(count), np.zeros(count))
    return state, batches(MEANS, asked, -1)


@kernel
def step_adap_tt(search: Search, state: AdaPTT, last: Round, released: Ints) -> Round:
    """Learn from a round, and return the next."""
    return step_adap_tt_until(private_threshold, search, state, last, released)


@kernel
def step_adap_tt_until(
    threshold: Callable[[float, float, int, float, float], float],
    search: Search,
    state: AdaPTT,
    last: Round,
    released: Ints,
) -> Round:
    """Step AdaP-TT, which ends once every cost is above ``threshold(n, m, arms, eps, alpha)``."""
    if last.kind == UNREAD:
        return end(last.leader)
    means, count, epsilon = search.means, search.pulls.size, search.epsilon
    ahead, asked, sizes, releases = state
    for batch, arm in enumerate(last.arms):
        means[arm], sizes[arm] = released_mean(last, released, batch), last.sizes[batch]
        releases[arm] += 1
    best, time = int(np.argmax(means)), int(asked.sum())
    for arm in range(count):
        n, m = sizes[best], sizes[arm]
        cost = _cost(means[best] - means[arm], n, m)
        if arm != best and cost <= threshold(n, m, count, epsilon, search.alpha):
            break
    else:
        return _last_round(search, asked, best)
    # With only the count of releases, as published, one bad draw can starve the best arm.
    optimism = np.maximum(releases, math.log(time)) / sizes
    leader = int(np.argmax(means + np.sqrt(optimism) + optimism / epsilon))
    arm = _until_doubled(leader, means, asked, ahead, search.pulls, search.max_pulls - time)
    if arm < 0:
        return _last_round(search, asked, -1)
    return Round(MEANS, leader, np.full(1, arm), np.full(1, search.pulls[arm]), last.hurdles)


@kernel
def _last_round(search: Search, asked: Ints, answer: int) -> Round:
    """Make the pulls that AdaP-TT asked for, though it stopped before their release."""
    unread = batches(UNREAD, asked - search.pulls, answer)
    return unread if unread.arms.size else end(answer)


@kernel
def _optimist(means: Floats, pulls: Ints, bonus: float) -> int:
    """Return the arm with the highest upper confidence bound."""
    leader, highest = 0, -math.inf
    for arm in range(means.size):
        index = means[arm] + math.sqrt(bonus / pulls[arm])
        if index > highest:
            leader, highest = arm, index
    return leader


@kernel
def _until_doubled(
    leader: int, means: Floats, asked: Ints, ahead: Ints, released: Ints, left: int
) -> int:
    """Ask for pulls until an arm's have doubled, and return it; -1 if `left` are too few."""
    while left:
        arm = leader if ahead[leader] <= 1 else _challenger(leader, means, asked)
        size = min(max(asked[arm] // STRIDE, 1), 2 * released[arm] - asked[arm], left)
        ahead[leader] += size if arm == leader else -size
        asked[arm] += size
        left -= size
        if asked[arm] == 2 * released[arm]:
            return arm
    return -1


@kernel
def _challenger(leader: int, means: Floats, pulls: Ints) -> int:
    """Return the arm against which the leader has the least evidence."""
    challenger, least = leader, math.inf
    for arm in range(means.size):
        cost = _cost(means[leader] - means[arm], pulls[leader], pulls[arm])
        if cost < least and arm != leader:
            challenger, least = arm, cost
    return challenger


@kernel
def _cost(lead: float, n: float, m: float) -> float:
    """Return the Gaussian evidence in a lead, with the lead's sign."""
    return 2 * lead * abs(lead) * n * m / (n + m)


@kernel
def _peeking(n: float, m: float) -> float:
    return 2 * math.log((4 + math.log(n)) * (4 + math.log(m)))


@kernel
def private_threshold(n: float, m: float, count: int, epsilon: float, alpha: float) -> float:
    """Return the cost that AdaP-TT needs between two arms whose last batches had n and m."""
    phases_n, phases_m = ZETA_2 * (math.log2(n) + 2) ** 2, ZETA_2 * (math.log2(m) + 2) ** 2
    sampling = 2 * calibration(math.log((count - 1) * 2 * phases_n * phases_m / alpha) / 2)
    noise = math.log(2 * count * phases_n / alpha) ** 2 / n
    noise += math.log(2 * count * phases_m / alpha) ** 2 / m
    return 2 * (sampling + _peeking(n, m)) + 4 * noise / epsilon / epsilon
