"""The paths that run on between named looks, under a drift: futility, power and stagewise tails.

`times` and the bounds have shape (tests, looks). With two sides the bounds apply to abs(Z), so a
futility bound is an inner wedge. It is -inf where there is none.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from bandittest.core.types import Floats
from bandittest.design.stopping.integration import (
    Mixture,
    Paths,
    detail,
    node_count,
    quadrature,
    spaced,
)
from bandittest.design.stopping.roots import probit, rising_root

# Z is followed this far from its mean.
_REACH = 10.0


class Exits(NamedTuple):
    """The chances of stopping at each look: above, below and for futility."""

    upper: Floats
    lower: Floats
    futile: Floats


class Course(NamedTuple):
    """One trial's boundaries, and the driftless paths that reach each look, a look to a row.

    Any drift is then a reweighting, with no recursion.
    """

    times: Floats
    efficacy: Floats
    futility: Floats
    sides: int
    paths: Paths

    @classmethod
    def through(cls, times: Floats, efficacy: Floats, futility: Floats, sides: int) -> Self:
        """Follow the null through the boundaries, given as single rows."""
        # Paths that are followed no further must count as stopped, or a large drift loses them.
        efficacy = np.minimum(efficacy, _REACH)
        futility = np.where(np.isfinite(futility), np.maximum(futility, -_REACH), futility)
        looks = [paths for paths, _ in _running(times, efficacy, futility, sides, 0.0)]
        time, score, mass = np.zeros((3, len(looks), max(paths.mass.size for paths in looks)))
        for row, paths in enumerate(looks):
            time[row] = paths.time
            score[row, : paths.mass.size], mass[row, : paths.mass.size] = paths.score, paths.mass
        paths = Paths(time[:, :1], score, mass, 0.0)
        return cls(spaced(times).T, efficacy.T, futility.T, sides, paths)

    def exits(self, drift: float) -> Exits:
        """Return the chances of stopping, if Z has the mean `drift` at a time of 1."""
        law = self.paths.tilted(drift).at(self.times)
        upper = law.above(self.efficacy)
        lower = law.below(-self.efficacy) if self.sides == 2 else np.zeros_like(upper)
        return Exits(upper[:, 0], lower[:, 0], _futile(law, self.futility, self.sides)[:, 0])


def upper_tail(times: Floats, efficacy: Floats, sides: int, drift: Floats) -> Floats:
    """Return the chance of crossing the upper boundary at some look, with no stop for futility."""
    looks = _running(times, efficacy, np.full_like(times, -np.inf), sides, drift)
    return np.asarray(sum(law.above(efficacy[:, [look]]) for look, (_, law) in enumerate(looks)))


def futility_bounds(
    times: Floats, efficacy: Floats, spent: Floats, sides: int, drift: Floats | float
) -> tuple[Floats, Floats]:
    """Return the bounds that spend beta under `drift`, and the power that they leave.

    `spent` is the beta spent by each look (Pampallona, Tsiatis and Kim, 2001). The look that ends
    the plan has no bound.
    """
    bounds, power = np.full_like(times, -np.inf), np.zeros((len(times), 1))
    targets = special.ndtri(np.maximum(np.diff(spent, prepend=0), 1e-300))
    means = drift * np.sqrt(times)
    for look, (_, law) in enumerate(_running(times, efficacy, bounds, sides, drift)):
        now = np.s_[:, look : look + 1]
        power += law.above(efficacy[now])
        if (interim := times[now] < 1).any():
            bound = _bound(law, targets[now], means[now], efficacy[now], sides)
            bounds[now] = np.where(interim, bound, -np.inf)
    return bounds, power


def _running(
    times: Floats, efficacy: Floats, futility: Floats, sides: int, drift: Floats | float
) -> Iterator[tuple[Paths, Mixture]]:
    """Yield the paths that reach each look, and their law there.

    A look's bounds are read only after it is yielded, so the caller may set them as it goes.
    """
    times, paths = spaced(times), Paths.start(len(times), drift)
    for look, scale in enumerate(detail(times).T):
        now = np.s_[:, look : look + 1]
        law = paths.at(times[now])
        yield paths, law
        low, high, root = futility[now], efficacy[now], np.sqrt(times[now])
        if sides == 2:
            low = np.maximum(low, 0)
            low, high = np.hstack([low, -high]), np.hstack([high, -low])
        low, high = np.maximum(low, drift * root - _REACH), np.minimum(high, drift * root + _REACH)
        count = int(node_count((high - low) / scale[:, None]).max())
        z, weights = (
            part.reshape(len(times), -1)
            for part in quadrature(low[:, :, None], high[:, :, None], count)
        )
        paths = Paths(times[now], z * root, weights * law.density(z), drift)
    yield paths, paths.at(times[:, -1:])


def _futile(law: Mixture, bound: Floats, sides: int) -> Floats:
    if sides == 1:
        return law.below(bound)
    bound = np.maximum(bound, 0)
    return law.below(bound) - law.below(-bound)


def _bound(law: Mixture, target: Floats, mean: Floats, efficacy: Floats, sides: int) -> Floats:
    """Return the futility bound inside which `law` has the mass ndtr(`target`)."""
    if sides == 1:
        lowest = mean + target
        return rising_root(lambda z: probit(law.below(z)) - target, lowest, lowest, efficacy)

    # A narrow wedge's mass is linear in its width, and a wide one's is a normal tail.
    chance = special.ndtr(target)
    unit = special.ndtr(-mean) + chance

    def wedge_miss(z: Floats) -> Floats:
        return np.asarray(np.log((_futile(law, z, 2) + unit) / (chance + unit)))

    return rising_root(wedge_miss, mean + special.ndtri(np.minimum(unit, 0.5)), 0.0, efficacy)
