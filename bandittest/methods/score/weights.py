"""Each unit's weight in the score, for each thing that can be known about its assignment.

The sources are the variance-stabilising weights of Hadad et al. (2021) and the decorrelating
weights of Deshpande et al. (2018). docs/methods/ has the formulas.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bandittest.core.compiled import kernel
from bandittest.core.types import Floats
from bandittest.methods.score.sums import (
    ACROSS,
    LATEST,
    PER_ARM,
    SEEN,
    SQUARED_WEIGHTS,
    STABILISED,
    WITHIN,
    Columns,
    Walks,
    Weigh,
    walk,
)

# The gains of the moving means: of the share, of that mean in turn, and of both when shares swing.
SHARE_GAIN, SLOW_GAIN, SWING_GAIN = 0.1, 0.05, 0.25
# Under a steady share, weight times trend has a mean of minus this much of the squared weight's.
STEADY_TREND = SHARE_GAIN**2 / 2 / (1 - (1 - SHARE_GAIN) * (1 - SLOW_GAIN))
# And each row adds this much of the squared variance of an arm to the variance of their sum.
SWING_NOISE = 0.0045
# Shares count as swinging while the evidence for it is this many standard errors.
SWING_EVIDENCE = 3
# The rows over which the mean of the inverse probabilities is taken.
SPAN = 50
# An arm that is overdue by this factor is taken to have lost probability.
PATIENCE = 2
# At a fixed size, row t's weight falls as t**-TAPER: starved arms gain much, others lose little.
TAPER = 0.2


class Shares(NamedTuple):
    """Moving means of the arms so far, and the evidence that they lag behind the true share."""

    share: float = 0.5
    slow: float = 0.5
    quick: float = 0.5
    quick_lag: float = 0.0
    recent: float = 0.0
    swing: float = 0.0
    swing_variance: float = 1e3


class Sightings(NamedTuple):
    """Each arm's last inverse probability and when it was seen, and the weights' two sums."""

    taper: float
    control_inverse: float = 0.0
    control_seen: float = 0.0
    treated_inverse: float = 0.0
    treated_seen: float = 0.0
    balance: float = 0.0
    budget: float = 0.0


@kernel
def _equal(
    memory: float, treated: float, chance: float, seen: float, arms: float
) -> tuple[float, float, float, float]:
    return memory, 1.0, 1.0, 0.0


@kernel
def _nearby(
    m: Shares, treated: float, chance: float, seen: float, arms: float
) -> tuple[Shares, float, float, float]:
    """Weigh by the arm less its recent share. The weights' sum stays small, so slow drift cancels.

    A share that swings leaves a lag that fast drift could ride on. Then the lag is taken out too.
    Later rows count for more in the evidence of that, since any rule wanders while it learns.
    """
    calm, trend, quick = treated - m.share, m.share - m.slow, treated - m.quick
    w, v, lead = calm, m.share * (1 - m.share), trend * (SLOW_GAIN / SHARE_GAIN)
    if m.swing * abs(m.swing) > SWING_EVIDENCE**2 * m.swing_variance:
        w, lead = quick - m.quick_lag, m.recent
    shares = Shares(
        m.share + SHARE_GAIN * calm,
        m.slow + SLOW_GAIN * trend,
        m.quick + SWING_GAIN * quick,
        m.quick_lag + SWING_GAIN * (quick - m.quick_lag),
        (m.recent + w) / 2,
        m.swing + seen * calm * (trend + STEADY_TREND * calm),
        m.swing_variance + SWING_NOISE * (seen * calm) ** 2 * v,
    )
    return shares, w, v, lead


@kernel
def _of_two(
    usual: float, treated: float, chance: float, seen: float, arms: float
) -> tuple[float, float, float, float]:
    """Weigh by 1/e, scaled by earlier rows alone so that every kind of person counts alike."""
    if chance >= 1:
        return usual, 0.0, 1.0, 0.0
    inverse = 1 / (chance * (1 - chance))
    usual = max(usual, inverse / SPAN) if usual else inverse
    w = (2 * treated - 1) / (chance * math.sqrt(usual))
    return usual + (inverse - usual) / SPAN, w, inverse / usual, 0.0


@kernel
def _of_many(
    m: Sightings, treated: float, chance: float, seen: float, arms: float
) -> tuple[Sightings, float, float, float]:
    """Weigh by 1/e, scaled by a guess from earlier rows, as a row shows only its own arm's e."""
    control = max(m.control_inverse or arms, (seen - m.control_seen) / PATIENCE)
    other = max(m.treated_inverse or arms, (seen - m.treated_seen) / PATIENCE)
    taper = (seen + 10) ** -m.taper if m.taper else 1.0
    v = (seen - max(m.control_seen, m.treated_seen)) * taper * taper
    # The guess outlives a starved arm. Leaning against the weights' sum keeps drift out even so.
    lean = min(max(2 * m.balance / math.sqrt(m.budget + 100 * taper * taper), -1.0), 1.0)
    w = (2 * treated - 1 - lean) * taper / (chance * math.sqrt(control + other))
    last = (m[1], m[2], 1 / chance, seen) if treated else (1 / chance, seen, m[3], m[4])
    return Sightings(m.taper, *last, m.balance + w, m.budget + v), w, v, 0.0


# One entry point each, because compiled code cannot be handed a function from Python.
def _walk_equal(m: Any, where: int, units: Columns, to: Walks, room: Floats, out: Floats) -> None:
    walk(_equal, m, where, units, to, room, out)


def _walk_nearby(m: Any, where: int, units: Columns, to: Walks, room: Floats, out: Floats) -> None:
    walk(_nearby, m, ACROSS, units, to, room, out)


def _walk_of_two(m: Any, where: int, units: Columns, to: Walks, room: Floats, out: Floats) -> None:
    walk(_of_two, m, ACROSS, units, to, room, out)


def _walk_of_many(m: Any, where: int, units: Columns, to: Walks, room: Floats, out: Floats) -> None:
    walk(_of_many, m, ACROSS, units, to, room, out)


def _units_seen(sums: Any, arms: Any) -> Any:
    return sums[SEEN]


def _units_compared(sums: Any, arms: Any) -> Any:
    return sums[LATEST]


def _balanced_units(sums: Any, arms: Any) -> Any:
    """Return the units with which an even split would say as much."""
    squares = sums[SQUARED_WEIGHTS] + sums[PER_ARM + SQUARED_WEIGHTS]
    return np.minimum(sums[SEEN], 2 * arms * squares)


class Weighting(NamedTuple):
    """A way to weigh: its step, first memory and walk, where it compares, and its `clock`.

    The clock is the information in the sums, counted in units of all the arms together.
    """

    weigh: Weigh
    blank: Any
    walk: Callable[[Any, int, Columns, Walks, Floats, Floats], None]
    where: int
    clock: Callable[[Any, Any], Any]


RANDOMIZED = Weighting(_equal, 0.0, _walk_equal, WITHIN, _units_seen)
PERIODS = Weighting(_equal, 0.0, _walk_equal, WITHIN, _balanced_units)
BATCHES = Weighting(_equal, 0.0, _walk_equal, STABILISED, _units_compared)
NEARBY = Weighting(_nearby, Shares(), _walk_nearby, ACROSS, _balanced_units)
OF_TWO = Weighting(_of_two, 0.0, _walk_of_two, ACROSS, _units_seen)
OF_MANY = Weighting(_of_many, Sightings(0.0), _walk_of_many, ACROSS, _units_compared)
OF_MANY_ONCE = OF_MANY._replace(blank=Sightings(TAPER))
