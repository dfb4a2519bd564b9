"""The least pulls that separate the best arm from every other, under any divergence.

With A(x) = d(best mean, x) and B(x) = d(rival's mean, x), a rival needs the largest
(1 - n A(x)) / B(x) pulls when the best arm has n. The total is convex in n, with slope
1 - sum(A / B). So two nested roots solve the problem, in time linear in the number of arms.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bandittest.bestarm.divergences import divergence
from bandittest.core.compiled import kernel
from bandittest.core.types import Floats

REACH = 200.0  # x is placed by the log odds of its share of the gap, from -REACH to REACH


class Pair(NamedTuple):
    """The best arm's mean, a rival's, and the divergence between arms."""

    best: float
    rival: float
    epsilon: float
    gaussian: bool


class Problem(NamedTuple):
    """The closest pair, every rival's mean, and the best arm's share of the pulls (0 if free)."""

    closest: Pair
    rivals: Floats
    beta: float


def least_pulls(problem: Problem) -> tuple[float, Floats]:
    """Return the pulls of the best arm and of each rival, per nat of evidence."""
    beta, needs = problem.beta, np.empty(problem.rivals.size)
    a, _, b, _ = _divergences(0.0, problem.closest)
    most = (needs.size + 1) / min(a, b) / (1 - beta)  # even shares would do with fewer
    least = 1 / _divergences(REACH, problem.closest)[0]
    pulls = _root(_shortfall, (problem, needs), least, most, 0.0)
    _shortfall(pulls, (problem, needs))
    if beta:
        needs *= pulls * (1 - beta) / beta / needs.sum()
    return pulls, needs


@kernel
def _shortfall(pulls: float, arguments: tuple[Problem, Floats]) -> float:
    """Fill in the rivals' pulls; the answer is positive if the best arm should have more."""
    (closest, rivals, beta), needs = arguments
    ratio = 0.0
    for i, rival in enumerate(rivals):
        pair = Pair(closest.best, rival, closest.epsilon, closest.gaussian)
        place = _root(_slack, (pair, pulls), -REACH, REACH, 1e-11)
        a, a_slope, b, b_slope = _divergences(place, pair)
        # The two forms agree. The first holds at an end point too, but cancels where A is large.
        needs[i] = (1 - pulls * a) / b if pulls * a < 0.9 else pulls * a_slope / b_slope
        ratio += a / b
    if beta:
        ratio = needs.sum() / pulls * beta / (1 - beta)
    return 1 - 2 / (1 + ratio)


@kernel
def _slack(place: float, arguments: tuple[Pair, float]) -> float:
    """Vanish at the x that is hardest to rule out; it falls as x nears the rival's mean."""
    pair, pulls = arguments
    a, a_slope, b, b_slope = _divergences(place, pair)
    return -math.log(pulls * (a + b * a_slope / b_slope))


@kernel
def _divergences(place: float, pair: Pair) -> tuple[float, float, float, float]:
    best, rival, epsilon, gaussian = pair
    odds = math.exp(place)
    above = (best - rival) / (1 + odds)
    below = above * odds
    a, a_slope = divergence(1 - best, best, below, rival + above, epsilon, gaussian)
    b, b_slope = divergence(rival, 1 - rival, above, 1 - best + below, epsilon, gaussian)
    return a, a_slope, b, b_slope


@kernel
def _root[T](
    f: Callable[[float, T], float], rest: T, a: float, b: float, tolerance: float
) -> float:
    """Return the least point of [a, b] where a falling f is at most 0, or else b.

    This is Chandrupatla's method; scipy's cannot be called from compiled code.
    """
    fa, fb = f(a, rest), f(b, rest)
    if fa <= 0 or fb >= 0:
        return a if fa <= 0 else b
    share = 0.5
    while True:
        x = a + share * (b - a)
        fx = f(x, rest)
        if (fx > 0) == (fa > 0):
            c, fc = a, fa
        else:
            c, fc, b, fb = b, fb, a, fa
        a, fa = x, fx
        least = (1e-14 * abs(a) + tolerance) / abs(b - a)
        if fa == 0 or not least < 0.5:
            return a if fa <= 0 else b
        xi, phi, share = (a - b) / (c - b), (fa - fb) / (fc - fb), 0.5
        if phi**2 < xi and (1 - phi) ** 2 < 1 - xi:  # inverse quadratic interpolation is safe
            share = fa / (fb - fa) * fc / (fb - fc)
            share += (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
        share = min(max(share, least), 1 - least)
