"""From a score's sums to its estimate, its Z and its interval."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bandittest.core.scale import Scale
from bandittest.core.types import Bools, Floats
from bandittest.data.aggregates import Aggregates
from bandittest.design.hypothesis import Hypothesis
from bandittest.methods import effects
from bandittest.methods.score import sums as at
from bandittest.methods.skewness import TINY, Spread

# More fields follow the settled sums: the clock, the value that the totals are about, and the
# variance of an error that both means share.
CLOCK, CENTRE, COMMON, FIELDS = range(at.FIELDS, at.FIELDS + 4)
VARIANCES = np.concatenate([start + np.arange(3) for start in (0, at.PER_ARM, at.MODEL)])


def height(parabola: Any, effect: Any) -> Any:
    """Return a variance under the null `effect`, from its three coefficients."""
    return parabola[0] - effect * (2 * parabola[1] - effect * parabola[2])


@dataclass(frozen=True, eq=False)
class Score:
    """Scores, whose `sums` have the fields along the first axis.

    The variance under a null is the largest of three: the robust one, the one that holds if the
    arms vary alike, and the one that allows for skewness.
    """

    sums: Floats
    scale: Scale

    def __getitem__(self, index: Any) -> Score:
        return Score(self.sums[:, *np.index_exp[index]], self.scale)

    @property
    def clock(self) -> Floats:
        """The information, in units."""
        return np.asarray(self.sums[CLOCK])

    @property
    def common(self) -> Floats:
        """The variance of an error that both means share."""
        return np.asarray(self.sums[COMMON])

    @property
    def started(self) -> Bools:
        """Where enough rewards have differed for the log to be looked at after every row."""
        return np.asarray(self.sums[at.VARIED] >= at.START_UP)

    @cached_property
    def known(self) -> Bools:
        """Where each arm has two units, and the log says anything about the variance."""
        return np.asarray((self._arms.rows.min(axis=0) > 1) & self.spread.known)

    @cached_property
    def estimate(self) -> Floats:
        """The effect at which the score is 0."""
        return np.asarray(self.sums[at.SCORE] / self._slope)

    @property
    def stderr(self) -> Floats:
        """The estimate's standard error."""
        model = height(self._parabolas[1], self.estimate) / self._slope**2
        variance = np.maximum(self.spread.parts.sum(axis=0), model)
        return np.where(self.known, np.sqrt(variance), np.inf)

    @cached_property
    def means(self) -> Floats:
        """The two means over the times and people that the weights stress, the estimate apart."""
        control, treated = self._arms.mean
        # What the weights leave unbalanced goes to the arm that varies, not to one without events.
        level = control + self.spread.shared * (treated - control - self.estimate)
        return np.array([level, level + self.estimate])

    @cached_property
    def steps(self) -> Floats:
        """How far a unit of reward moves each mean."""
        weight = self._per_arm(at.CUBED_WEIGHTS) / (self._per_arm(at.SQUARED_WEIGHTS) + TINY)
        return np.asarray(weight / self._slope)

    def measured(self, hypothesis: Hypothesis, signed: Bools) -> effects.Effect:
        """Put the scores on the scale of the hypothesis's measure."""
        return effects.measured(self, hypothesis, signed)

    def plain_variance(self, effect: Any) -> Floats:
        """Return the estimate's variance under a null, without the allowance for skewness."""
        return np.asarray(
            np.maximum(*(height(p, effect) for p in self._parabolas)).clip(0) / self._slope**2
        )

    def plain_z(self, effect: Any) -> Floats:
        """Return Z without the allowance for skewness: quicker, and never nearer to 0."""
        variance = self.plain_variance(effect)
        return np.asarray(
            (self.estimate - effect) / np.sqrt(np.where(variance > 0, variance, np.inf))
        )

    def z(self, effect: Any) -> Floats:
        """Return Z under the null `effect`; 0 where the log says nothing."""
        excess = self.estimate - effect
        most = abs(excess) / np.sqrt(self.spread.variance(excess) + TINY) * (1 + 1e-9)
        return np.asarray(self.plain_z(effect).clip(-most, most) * self.known)

    def limits(self, z: Floats) -> tuple[Floats, Floats]:
        """Return the least and the greatest effect whose Z is within `z` of 0."""
        radii = np.maximum(self._plain_radii(z), self.spread.radii(z))
        below, above = np.where(self.known, radii, np.inf)
        return self.estimate - below, self.estimate + above

    def lag(self) -> tuple[Floats, Floats]:
        """Return how far rewards follow the weights' forecast, in its own errors and in Z's."""
        total, slope, squares = self.sums[at.LEAD : at.LEAD + 3]
        found = abs(total - self.estimate * slope)
        noise = self._arms.squares.sum(axis=0) / np.maximum(self._arms.rows.sum(axis=0), 1)
        return found / np.sqrt(noise * squares + TINY), found / (self.stderr * self._slope + TINY)

    def _plain_radii(self, z: Floats) -> Floats:
        """Solve each parabola's quadratic inequality, which may hold out to infinity."""
        square, radii = np.where(np.isfinite(z), np.maximum(z, 0), np.nan) ** 2, []
        for parabola in self._parabolas:
            room = self.sums[at.SCORE + 1] ** 2 - square * parabola[2]
            room = np.where(room > 0, room, np.nan)
            shift = square * (self.estimate * parabola[2] - parabola[1]) / room
            half = np.sqrt(shift**2 + square * height(parabola, self.estimate).clip(0) / room)
            radii.append([half - shift, half + shift])
        widest = np.max(radii, axis=0)
        return np.where(np.isnan(widest), np.inf, widest)

    def _per_arm(self, field: int, fields: int | None = None) -> Floats:
        both = self.sums[: 2 * at.PER_ARM].reshape(2, at.PER_ARM, *self.sums.shape[1:])
        return both[:, field] if fields is None else both[:, field : field + fields].swapaxes(0, 1)

    @cached_property
    def _slope(self) -> Floats:
        return np.where(self.sums[at.SCORE + 1] > 0, self.sums[at.SCORE + 1], np.inf)

    @cached_property
    def _parabolas(self) -> tuple[Floats, Floats]:
        return self._per_arm(at.ROBUST, 3).sum(axis=1), self.sums[at.MODEL : at.MODEL + 3]

    @cached_property
    def _arms(self) -> Aggregates:
        weight = self._per_arm(at.WEIGHT)
        mean = self._per_arm(at.WEIGHTED) / np.where(weight == 0, np.inf, weight)
        arms = Aggregates.about(0.0, *self._per_arm(at.POWERS, 4))
        return arms._replace(mean=self.sums[CENTRE] + mean)

    @cached_property
    def spread(self) -> Spread:
        """How each arm's mean varies."""
        parabolas = self._per_arm(at.ROBUST, 3)
        parts = height(parabolas, self.estimate)
        parts = parts * (parts > 1e-12 * abs(parabolas[0]))  # anything less is rounding
        return Spread.of(parts / self._slope**2, self.steps, self._arms, self.scale)
