"""Thompson sampling: each arm's posterior, and the probability that the arm is the best.

While every report has been 0 or 1 the posterior is a beta law from a flat prior. After that it is
normal, with the variance of all reports so far and one imagined row at their mean. The reports
decide, not the declared scale, so a live trial and a re-run of its log use the same model.
"""

import math

import numpy as np

from bandittest.core.compiled import kernel
from bandittest.core.types import Floats
from bandittest.policies.quadrature import integrate
from bandittest.policies.state import (
    CHANCE,
    DEPTH,
    FIRST,
    GRADED,
    LEAD,
    MEAN,
    NORMAL,
    OVERLAP,
    ROWS,
    SAMPLED,
    SECOND,
    SEEN,
    SQUARES,
    SUMS,
    WHOLE,
    Rule,
)

TINY = 1e-100
MAX_REPEATS = 500  # beyond this many equal rows, quadrature is quicker than the recurrence


@kernel
def learn(arms: int, state: Floats, arm: int, report: float, count: float) -> None:
    """Take in `count` equal rows, before they enter the arm's tallies."""
    gap = report - state[WHOLE, MEAN]
    state[WHOLE, MEAN] += gap * count / (state[WHOLE, SEEN] + count)
    state[WHOLE, SQUARES] += gap * count * (report - state[WHOLE, MEAN])
    if state[WHOLE, GRADED] or report * (1 - report) != 0:
        state[WHOLE, GRADED] = 1
    elif arms == 2 and count <= MAX_REPEATS:
        for earlier in range(int(count)):
            _update_lead(state, arm, report, earlier)
    else:
        state[WHOLE, LEAD] = math.nan


@kernel
def _update_lead(state: Floats, arm: int, report: float, earlier: int) -> None:
    """Carry P(arm 1 is better) exactly over one binary row, by the beta function's recurrence.

    For posteriors Beta(a, b) and Beta(c, d) the overlap is B(a + c, b + d) / (B(a, b) B(c, d)),
    stored in units of TINY ** depth so that it can come back from below the smallest float.
    The tallies still lack this row and the `earlier` equal ones.
    """
    sign = 2 * report - 1
    rows = state[ROWS, arm]
    alike = 1 + earlier + (1 - report) * rows + sign * state[SUMS, arm]
    others = 1 + (1 - report) * state[ROWS, 1 - arm] + sign * state[SUMS, 1 - arm]
    step = state[WHOLE, OVERLAP] / alike
    if state[WHOLE, DEPTH] == 0:
        state[WHOLE, LEAD] += (2 * arm - 1) * sign * step
    overlap = step * ((alike + others) * (rows + earlier + 2) / (state[WHOLE, SEEN] + earlier + 4))
    if overlap < TINY:
        overlap /= TINY
        state[WHOLE, DEPTH] += 1
    elif state[WHOLE, DEPTH] > 0 and overlap > 1:
        overlap *= TINY
        state[WHOLE, DEPTH] -= 1
    state[WHOLE, OVERLAP] = overlap


@kernel
def rank(rule: Rule, state: Floats) -> None:
    """Give each arm its probability of being the best, or else mark the state for sampling."""
    normal = state[WHOLE, GRADED] > 0
    lead = state[WHOLE, LEAD]
    if normal or rule.arms > 2 or math.isnan(lead):
        _set_posteriors(rule.arms, state, normal)
        if normal and rule.arms == 2:
            spread = math.sqrt(2 * (state[SECOND, 0] ** 2 + state[SECOND, 1] ** 2))
            lead = math.erfc((state[FIRST, 0] - state[FIRST, 1]) / spread) / 2
        else:
            state[WHOLE, SAMPLED] = not rule.exact
            if rule.exact:
                integrate(rule.arms, state, normal)
            return
    state[WHOLE, SAMPLED] = 0
    state[CHANCE, 1] = min(max(lead, 0.0), 1.0)
    state[CHANCE, 0] = 1 - state[CHANCE, 1]


@kernel
def _set_posteriors(arms: int, state: Floats, normal: bool) -> None:
    """Store beta shapes, or normal means and deviations in standard units."""
    state[WHOLE, NORMAL] = normal
    squares = state[WHOLE, SQUARES]
    sd = math.sqrt(squares / state[WHOLE, SEEN]) if normal and squares > 0 else math.inf
    for arm in range(arms):
        rows, total = state[ROWS, arm], state[SUMS, arm]
        if normal:
            state[FIRST, arm] = (total - rows * state[WHOLE, MEAN]) / (sd * (rows + 1))
            state[SECOND, arm] = 1 / math.sqrt(rows + 1)
        else:
            state[FIRST, arm], state[SECOND, arm] = 1 + total, 1 + rows - total


@kernel
def sample_best(arms: int, state: Floats, rng: np.random.Generator) -> int:
    """Draw once from each posterior, and return the arm with the highest draw."""
    best, highest = 0, -math.inf
    for arm in range(arms):
        first, second = state[FIRST, arm], state[SECOND, arm]
        if state[WHOLE, NORMAL]:
            value = first + second * rng.standard_normal()
        else:
            value = rng.standard_gamma(first) / rng.standard_gamma(second)  # a beta draw's odds
        if value > highest:
            best, highest = arm, value
    return best
