"""Z for a difference of noisy means, by a saddlepoint approximation (Barndorff-Nielsen, 1986).

Few draws of Laplace noise have heavy tails, and rare events are skewed, so the plain Z would
reject too often.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bandittest.core.types import Bools, Floats, Ints
from bandittest.design.case import Case
from bandittest.design.hypothesis import Hypothesis
from bandittest.design.stopping.roots import rising_root
from bandittest.methods.curator.batches import Compared, compare, dispersion, releases_of
from bandittest.methods.inversion import invert
from bandittest.privacy.curator import NoisySums

# Within this of 0 the plain Z serves, as the correction is then 0 over 0.
_CENTRE = 0.01
# Counts move in steps. Steps of this many standard errors add up to 0.01 to a level of 0.05,
# by the normal density at 1.96; any more of a step gets Yates's correction for continuity.
_FINE = 0.17
_INSIDE = 1e-12


@dataclass(frozen=True, eq=False)
class NoisyScore:
    """Stands in for a `Score`, and is its own `Effect` on the scale of any measure.

    Z is multiplied by `credit`, which is at most 1.
    """

    sums: Compared
    curator: NoisySums
    hypothesis: Hypothesis
    credit: Floats

    def __getitem__(self, index: Any) -> NoisyScore:
        return replace(self, sums=self.sums.at(index), credit=self.credit[index])

    def measured(self, hypothesis: Hypothesis, signed: Bools) -> NoisyScore:
        """Return the effects."""
        return self

    @property
    def clock(self) -> Floats:
        """The information, in rows."""
        return self.sums.clock

    @property
    def known(self) -> Bools:
        """Where some batch holds both arms."""
        return self.clock > 0

    @property
    def started(self) -> Bools:
        """Every look counts, as the tails are right from the first."""
        return np.ones(self.clock.shape, bool)

    @cached_property
    def estimate(self) -> Floats:
        """The effects."""
        means, measure = self._true(self.sums.means), self.hypothesis.measure
        return np.asarray(measure.effect(*means.clip(0) if measure.relative else means))

    @cached_property
    def stderr(self) -> Floats:
        """Their standard errors, by the delta method."""
        measure, usable = self.hypothesis.measure, self.known
        if measure.relative:
            usable = usable & (self.estimate > measure.least) & np.isfinite(self.estimate)
        effect = np.where(usable, self.estimate, measure.none)
        step = 1e-6 * (effect - measure.least if measure.relative else 1)
        (excess, null, slopes), later = self._null(effect), self._null(effect + step)[0]
        spread = np.sqrt((slopes**2 * self._variances(null)).sum(axis=0))
        rate = abs(later - excess) / step * self.credit
        return np.where(usable & (rate > 0), spread / np.maximum(rate, 1e-200), np.inf)

    @property
    def shared(self) -> Floats:
        """The part of the variance under the null that comes from the control."""
        _, null, slopes = self._null(self.hypothesis.margin)
        parts = slopes**2 * self._variances(null)
        return np.asarray(parts[0] / parts.sum(axis=0))

    def z(self, effect: Any) -> Floats:
        """Return Z under the null `effect`; 0 where the log says nothing."""
        excess, null, slopes = self._null(effect)
        spread = np.sqrt((slopes**2 * self._variances(null)).sum(axis=0))
        step = abs(slopes * self.sums.step).max(axis=0)
        coarse = (step / self.curator.steps - _FINE * spread).clip(0)
        excess = np.sign(excess) * (abs(excess) - coarse / 2).clip(0)
        # The noise has a cumulant generating function only up to this tilt, in units of Z.
        plain, pole = excess / spread, self.curator.epsilon / step * spread

        def tilt(place: Floats) -> Floats:
            return np.asarray(pole * np.tanh(place / pole) / spread)

        def miss(place: Floats) -> Floats:
            mean = self._cumulants(tilt(place), null, slopes)[1]
            return np.asarray(np.arcsinh(mean / spread) - np.arcsinh(plain))

        start = np.arcsinh(plain / pole) * pole
        found = tilt(rising_root(miss, start, -12 * pole, 12 * pole, 1 / np.hypot(1, plain)))
        value, _, curvature = self._cumulants(found, null, slopes)
        root = np.sqrt(np.maximum(2 * (found * excess - value), 1e-24))
        # Below this floor, at the edge of what is possible, the tail would pass Chernoff's bound.
        wald = np.maximum(abs(found) * np.sqrt(curvature), np.minimum(root / 2, 0.4))
        z = np.sign(plain) * np.maximum(root + np.log(wald / root) / root, 0)
        return np.asarray(np.where(abs(plain) < _CENTRE, plain, z) * self.credit)

    plain_z = z

    def limits(self, z: Floats) -> tuple[Floats, Floats]:
        """Return the least and the greatest effect whose Z is within `z` of 0."""
        finite = self.known & np.isfinite(z)
        z, measure = np.where(finite, z, 1.0).clip(1e-9), self.hypothesis.measure

        def both(effects: Floats) -> Floats:
            return np.array([self.z(effect) for effect in effects])

        if measure.relative:
            low, high = invert(both, z, self.estimate, measure, ~self.started)
        else:
            sides = np.reshape([-1, 1], (2,) + (1,) * z.ndim)
            unit = sides * np.where(finite, self.stderr, 1)

            def miss(radius: Floats) -> Floats:
                return np.asarray(-sides * both(self.estimate + unit * radius) - z)

            low, high = self.estimate + unit * rising_root(miss, z + 0 * unit, 1e-9, 1e12)
        return np.where(finite, low, measure.least), np.where(finite, high, math.inf)

    def _true(self, means: Floats) -> Floats:
        """Put unit means on the measure's scale, where a difference stays in unit rewards."""
        hypothesis = self.hypothesis
        return hypothesis.scale.true_mean(means) if hypothesis.measure.relative else means

    def _null(self, effect: Any) -> tuple[Floats, Floats, Floats]:
        """Return the distance from the null, its likeliest means, and each arm's coefficient."""
        measure, sums, (low, high) = self.hypothesis.measure, self.sums, self._true(np.arange(2.0))
        ends = np.maximum(low, measure.control(low, effect)).clip(None, high)
        ends = ends, np.minimum(high, measure.control(high, effect)).clip(low)
        # A mean of 0 would have no variance, so keep one event's worth away, with its noise.
        noise = np.sqrt(self.curator.noise_variance * sums.draws.sum(axis=0))
        room = np.minimum(0.5, (1 / self.curator.steps + noise) / (2 * sums.rows.sum(axis=0)))
        room = room * (ends[1] - ends[0])
        means, precision = self._true(sums.means + sums.shift), sums.rows
        for _ in range(4):
            control = measure.nearest(
                means[0], means[1], precision[1] / precision.sum(axis=0), effect
            )
            control = control.clip(ends[0] + room, ends[1] - room)
            curve = np.array([control, measure.treated(control, effect)])
            null = ((curve - low) / (high - low)).clip(_INSIDE, 1 - _INSIDE)
            precision = 1 / self._variances(null)
        slopes = np.array([0 * control - measure.slope(control, effect), 0 * control + 1])
        return (slopes * (self._true(sums.means) - curve)).sum(axis=0) / (high - low), null, slopes

    def _variances(self, means: Floats) -> Floats:
        sums = self.sums
        noise = sums.draws * sums.step**2 * self.curator.noise_variance
        return np.asarray(sums.dispersion * means * (1 - means) / sums.rows + noise)

    def _cumulants(self, tilt: Floats, null: Floats, slopes: Floats) -> Floats:
        """Return the distance's cumulant generating function, and its first two derivatives."""
        sums = self.sums
        trials, scale = sums.rows / sums.dispersion, slopes * sums.step
        each = slopes * tilt / trials
        chance = special.expit(special.logit(null) + each)
        # Past 30 the first form would overflow, and near 0 the second would lose digits.
        log_mean = np.where(
            each < 30,
            np.log1p(null * np.expm1(each.clip(None, 30))),
            np.logaddexp(np.log1p(-null), np.log(null) + each),
        )
        noise = self.curator.noise_cumulants(scale * tilt)
        parts = [
            trials * (log_mean - each * null) + sums.draws * noise[0],
            slopes * (chance - null) + sums.draws * scale * noise[1],
            slopes**2 * chance * (1 - chance) / trials + sums.draws * scale**2 * noise[2],
        ]
        return np.asarray(np.sum(parts, axis=1))


def score_at(case: Case, stops: Ints, strata: bool) -> NoisyScore:
    """Score each contrast at its experiment's `stops`; see `compare` for `strata`."""
    sums = compare(case, stops, strata)
    credit = np.ones(sums.clock.shape)
    if not (strata or case.stopping.sequential):
        # The releases may have had a say in which batches compare the arms, so all are charged.
        credit = np.sqrt(sums.clock / sums.seen.clip(1))
    return NoisyScore(sums, releases_of(case)[1], case.hypothesis, credit * (sums.clock > 0))


def own_limits(
    curator: NoisySums, rows: Floats, mean: Floats, spread: Floats, draws: Floats, level: float
) -> tuple[Floats, Floats]:
    """Return limits for pooled means, as their leads over a control that is known to be 0."""
    none = np.zeros_like(rows)
    control = none, none + 1e18, none + 1, none, none
    arms = mean, rows, dispersion(curator, rows, mean, spread / rows, draws), draws, 1 / rows
    means, *others = np.stack([control, arms], axis=1)
    sums = Compared._make([means, none, *others, rows, rows])
    score = NoisyScore(sums, curator, Hypothesis(curator.scale), none + 1)
    return score.limits(none - special.ndtri((1 - level) / 2))
