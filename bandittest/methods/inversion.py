"""Limits of a relative effect, as the values that its test does not reject."""

import math
from collections.abc import Callable

import numpy as np

from bandittest.core.types import Bools, Floats
from bandittest.design.measures import Measure

# The search runs over asinh(ratio / _SMALL), which is a logarithm that passes through 0.
_SMALL, _REACH = 1e-12, 55.0
_HALVINGS, _MOST_STEPS, _TOLERANCE = 6, 60, 1e-10


def invert(
    z: Callable[[Floats], Floats],
    critical: Floats,
    estimate: Floats,
    measure: Measure,
    signed: Bools,
) -> tuple[Floats, Floats]:
    """Return the effects below and above the estimate at which `z` reaches the `critical` size.

    `z` takes effects with one more axis in front, for the two sides. Unless the means may be
    `signed`, no effect is below the measure's least. A side that never rejects is unbounded.
    """
    sides = np.reshape([-1.0, 1.0], (2,) + (1,) * estimate.ndim)
    least = np.where(signed, -_REACH, 1e-3)
    inside = np.arcsinh((estimate - measure.least) / _SMALL).clip(least, _REACH) + 0 * sides
    outside = edge = np.where(sides < 0, least, _REACH) + 0 * inside

    def effect(place: Floats) -> Floats:
        return np.asarray(measure.least + _SMALL * np.sinh(place))

    def excess(place: Floats) -> Floats:
        return np.asarray((-sides * z(effect(place)) - finite).clip(-40, 40))

    finite = np.where(np.isfinite(critical), critical, 100)
    short, over = excess(inside).clip(None, -1e-300), excess(edge)
    bounded, last = over > 0, np.zeros(over.shape, bool)
    over = np.where(bounded, over, 1.0)
    for step in range(_MOST_STEPS):
        # Halve at first, and then go by false position, in its Illinois form.
        place = inside + (outside - inside) * (0.5 if step < _HALVINGS else short / (short - over))
        value = excess(place)
        if ((abs(value) < _TOLERANCE) | (abs(outside - inside) < _TOLERANCE) | ~bounded).all():
            break
        rejected = value >= 0
        stale = np.where(rejected == last, 0.5, 1.0)
        inside, short = np.where(rejected, [inside, short * stale], [place, value])
        outside, over = np.where(rejected, [place, value], [outside, over * stale])
        last = rejected
    ends = np.where((sides < 0) & ~signed, measure.least, sides * math.inf)
    low, high = np.where(bounded, effect(place), ends)
    return low, high
