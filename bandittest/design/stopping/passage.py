"""When a score that is looked at after every row first crosses a boundary.

Between the times of a grid the boundaries are straight, so a Brownian bridge's chance of touching
one is known exactly. Boundaries here are on the scale of B(t) = Z sqrt(t), with t from 0 to 1.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from bandittest.core.types import Floats
from bandittest.design.stopping.base import Operating
from bandittest.design.stopping.integration import ROOT_TWO_PI, node_count, quadrature

# A random walk crosses a boundary as Brownian motion crosses one that is this many steps'
# standard deviations further out: -zeta(1/2)/sqrt(2 pi) (Siegmund, 1985).
OVERSHOOT = 0.5826
# Z is followed this far from its mean.
_REACH = 6.0


class Passage(NamedTuple):
    """The chances of rejecting and of giving up in each step of a grid, and of rejecting at 1."""

    times: Floats
    rejected: Floats
    futile: Floats
    final: float

    def operating(self) -> Operating:
        """Return the power and the mean size, with each stop at the middle of its step."""
        saved = (self.rejected + self.futile) @ (1 - ends(self.times).mean(axis=0))
        return Operating(min(float(self.rejected.sum()) + self.final, 1.0), float(1 - saved))


def ends(values: Floats) -> Floats:
    """Return values on a grid as those at the start and at the end of each step."""
    return np.array([values[:-1], values[1:]])


def first_passage(
    times: Floats,
    efficacy: Floats,
    sides: int,
    drift: float,
    futility: Floats | None = None,
    final: float = np.inf,
) -> Passage:
    """Follow the score through boundaries that are given at the `ends` of each step.

    `futility` is NaN in a step without it, and a last look rejects above `final`. With two sides
    only positive scores are followed: they reflect at 0, and a negative score is as likely as its
    mirror image, times their likelihood ratio.
    """
    drift = abs(drift) if sides == 2 else drift
    time, top = ends(times)[:, :, None], efficacy[:, :, None]
    step = time[1] - time[0]
    wall = np.full_like(top, np.nan) if futility is None else futility[:, :, None]
    absorbs = ~np.isnan(wall[0])
    floor = np.where(absorbs, wall, 0.0)
    reflection = np.where(absorbs, -1, sides - 1)

    mean, reach = drift * time[1], _REACH * np.sqrt(time[1])
    low = np.maximum(np.where(reflection, floor[1], -np.inf), mean - reach)
    high = np.minimum(top[1], mean + reach)
    low[-1] = np.minimum(final, high[-1])
    scale = np.sqrt(np.minimum(step, np.vstack([step[1:], step[-1:]])) / 2)
    after, weights = quadrature(low, high, int(node_count((high - low) / scale).max()))
    before = np.vstack([np.zeros_like(after[:1]), after[:-1]])

    def touches(start: Floats, end: Floats) -> Floats:
        start, end = np.maximum(start, 0), np.maximum(end, 0)
        return np.asarray(np.exp((-2 * start / step)[:, :, None] * end[:, None, :]))

    moves = (after - drift * step)[:, None, :] - before[:, :, None]
    kernels = np.exp(moves * moves * (-0.5 / step[:, :, None]))
    kernels *= 1 - touches(top[0] - before, top[1] - after)
    if reflection.any():
        kernels *= 1 + reflection[:, :, None] * touches(before - floor[0], after - floor[1])
    weights /= ROOT_TWO_PI * np.sqrt(step)
    mass = np.zeros((len(times), after.shape[1]))
    mass[0, 0] = 1 / sides
    for index, kernel in enumerate(kernels):
        mass[index + 1] = mass[index] @ kernel * weights[index]

    rejected, futile, last = np.zeros(len(step)), np.zeros(len(step)), 0.0
    for sign in (1, -1)[:sides]:
        held = mass if sign > 0 else mass * np.exp(-2 * drift * np.vstack([before, after[-1:]]))
        rise = sign * drift * step
        climbs = _crosses(top[0] - before, top[0] - top[1] + rise, step)
        climbs += _crosses(top[0] + before, top[0] - top[1] - rise, step) * (reflection > 0)
        rejected += np.vecdot(held[:-1], climbs)
        sinks = _crosses(before - floor[0], floor[1] - floor[0] - rise, step)
        futile += np.vecdot(held[:-1], sinks) * absorbs[:, 0]
        last += float(held[-1].sum())
    return Passage(times, rejected, futile, last)


def _crosses(gap: Floats, gain: Floats, step: Floats) -> Floats:
    """Return the chance of closing a gap at some time in a step, given the step's mean gain."""
    gap, spread = np.maximum(gap, 0), np.sqrt(step)
    returned = np.exp(2 * gap * gain / step + special.log_ndtr(-(gap + gain) / spread))
    return np.asarray(special.ndtr((gain - gap) / spread) + returned)
