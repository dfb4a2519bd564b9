"""The one allowance for skewed rewards, which every approximate test shares.

An arm that happens to miss a long tail has both a low mean and a low variance, so a t test errs
too often on one side. Wilson's interval cures that for a rate by taking the variance at the mean
under test. Here any arm's variance follows its mean along a straight line, whose slope is the
third moment over the second, and the null means are fitted as in quasi-likelihood (Wedderburn,
1974). The allowance only ever widens an interval.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from bandittest.core.scale import Scale
from bandittest.core.types import Bools, Floats
from bandittest.data.aggregates import Aggregates
from bandittest.methods.analysis import ArmMeans

# A variance that is short by up to this factor is left alone, so most logs get the textbook test.
SLACK = 1.1
# Skewness counts once it is this many standard errors from a normal sample's.
CLEAR = 3
TINY = 1e-300
NOTE = (
    "Rewards are skewed, so the allowance for skewness has widened an interval or raised a p-value."
)


class Spread(NamedTuple):
    """How an estimate's variance depends on the effect; row 0 is the control's, row 1 the arm's.

    Attributes
    ----------
    parts : ndarray
        Each arm's part of the variance, at the estimate.
    up, down : ndarray
        How fast each part grows as its arm's mean moves to raise the effect, or to lower it.
    """

    parts: Floats
    up: Floats
    down: Floats

    @classmethod
    def plain(cls, parts: Floats) -> Spread:
        """Return the textbook's spread, with no allowance."""
        return cls(parts, 0 * parts, 0 * parts)

    @classmethod
    def of(cls, parts: Floats, step: Floats, arms: Aggregates, scale: Scale) -> Spread:
        """Allow for the shape of two `arms`, in which a unit of reward moves a mean by `step`.

        An arm may not have shown its tail yet, so it is given the worst of its own slope, the
        pair's and, if it is binary or has not varied, the one that the bounds allow.
        """
        pooled = Aggregates(*(field.sum(axis=0) for field in arms))
        own, shared = variance_slope(arms), variance_slope(pooled)
        most, least = np.maximum(own, shared), np.minimum(own, shared)
        if scale.binary:
            most, least = np.maximum(most, 1 - 2 * arms.mean), np.minimum(least, 1 - 2 * arms.mean)
        elif scale.bounded:
            most = np.where(parts > 0, most, np.maximum(most, 1 - arms.mean))
            least = np.where(parts > 0, least, np.minimum(least, -arms.mean))
        return cls(parts, step * [-least[0], most[1]], step * [most[0], -least[1]])

    @property
    def known(self) -> Bools:
        """Where the log says anything about the variance."""
        return np.asarray((self.parts + abs(self.up) + abs(self.down)).sum(axis=0) > 0)

    def variance(self, excess: Floats) -> Floats:
        """Return the variance under a null that lies `excess` below the estimate."""
        (v0, v1), (g0, g1) = self.parts, abs(excess) * np.where(excess < 0, self.up, self.down)
        # Each mean moves in proportion to its variance once moved, which makes a quadratic.
        fitted = (v0 + v1 + g0 + g1 + np.sqrt((v0 + g0 - v1 - g1) ** 2 + 4 * v0 * v1)) / 2
        return np.asarray(np.maximum(v0 + v1, fitted / SLACK))

    def radii(self, z: Floats) -> tuple[Floats, Floats]:
        """Return how far below and above the estimate a null is `z` standard errors away."""
        return self._radius(z, self.down, 1), self._radius(z, self.up, -1)

    def _radius(self, z: Floats, slopes: Floats, sign: int) -> Floats:
        size = np.where(np.isfinite(z), np.maximum(z, 0), 0)
        radius = size * np.sqrt(self.parts.sum(axis=0))
        radius = np.where(radius > 0, radius, size**2 * slopes.max(axis=0).clip(0))
        for _ in range(60):  # each step at least halves the error
            last, radius = radius, size * np.sqrt(self.variance(sign * radius))
            if (abs(radius - last) <= 1e-10 * radius).all():
                break
        negative = np.minimum(z, 0) * np.sqrt(self.parts.sum(axis=0))
        return np.where(self.known & np.isfinite(z), radius + negative, np.inf)

    @property
    def shared(self) -> Floats:
        """The part of the variance that comes from the control; a half if there is none."""
        return np.asarray((self.parts[0] + TINY) / (self.parts.sum(axis=0) + 2 * TINY))

    def scaled(self, factor: Floats) -> Spread:
        """Return the spread of the arm's mean less `factor` times the control's."""
        (own, other), up, down = self.parts, self.up, self.down
        rising, falling = (np.where(factor >= 0, *x) for x in [(up[0], down[0]), (down[0], up[0])])
        pairs = [
            (factor**2 * own, other),
            (abs(factor) * rising, up[1]),
            (abs(factor) * falling, down[1]),
        ]
        return Spread(*(np.array(np.broadcast_arrays(*pair)) for pair in pairs))

    def alone(self) -> Spread:
        """Return the spread of minus the control's mean."""
        return Spread(*(np.array([field[0], 0 * field[1]]) for field in self))


def variance_slope(arms: Aggregates) -> Floats:
    """Return how fast a reward's variance grows with its mean; 0 unless it is clearly skewed."""
    squares = np.where(arms.squares > 0, arms.squares, np.inf)
    slope = arms.cubes / squares
    return np.where(slope**2 * arms.rows / squares > CLEAR**2 * 6 / (arms.rows + 6), slope, 0.0)


def _student_limits(
    mean: Floats, spread: Spread, df: Floats, level: float
) -> tuple[Floats, Floats]:
    below, above = spread.radii(np.asarray(-special.stdtrit(df, (1 - level) / 2)))
    return mean - below, mean + above


def own_spread(variance: Floats, step: Floats, arms: Aggregates, scale: Scale) -> Spread:
    """Return the spread of each arm's mean, which rests on its own rows alone."""
    alone = Aggregates(*(np.array([0 * field, field]) for field in arms))
    parts, steps = np.array([0 * variance, variance]), np.array([0 * step, step])
    return Spread.of(parts, steps, alone, scale)


def student_means(mean: Floats, spread: Spread, df: Floats) -> ArmMeans:
    """Give each arm's mean two-sided limits."""
    spread = Spread(*(x * (df > 0) for x in spread))
    return ArmMeans(mean, partial(_student_limits, mean, spread, np.maximum(df, 1)))
