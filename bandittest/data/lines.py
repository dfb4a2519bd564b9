"""Lines that each stand for many people: counts, or a mean and a standard deviation.

A line becomes two weighted rows with its size, mean and variance, so every method that needs no
more than those takes it as it takes rows.
"""

from typing import NamedTuple

import numpy as np

from bandittest.core.types import Bools, Bounds, Floats, Ints

# How far a variance may be out because it was printed to a few digits.
ROUNDING = 0.01
# Parts of a person are multiples of this, so that they add up exactly.
_GRAIN = 2.0**-20


class Lines(NamedTuple):
    """Each line's people, their total, and their sum of squares about their mean.

    Where `binary`, the total counts those with the upper of two rewards, and `squares` is 0.
    """

    people: Floats
    total: Floats
    squares: Floats
    binary: Bools

    @classmethod
    def of_counts(cls, successes: Floats, trials: Floats) -> Lines:
        """Return lines of counts."""
        return cls(trials, successes, np.zeros(len(trials)), np.ones(len(trials), bool))

    @classmethod
    def of_stats(
        cls, mean: Floats, sd: Floats, n: Floats, experiment: Ints, bounds: Bounds | None
    ) -> Lines:
        """Return summaries; an experiment's are counts if all fit rewards on the two bounds."""
        (low, high), sd = bounds or (0, 1), np.where(n > 1, sd, 0.0)
        mean = np.where(n > 0, mean, 0.0)
        rate, variance = (mean - low) / (high - low), (sd / (high - low)) ** 2
        successes, most = np.rint(n * rate), rate * (1 - rate)
        # The count may move by a hundredth of its standard error; the divisor may be n or n - 1.
        misfit = abs(n * rate - successes) > 0.01 * np.sqrt(n * variance) + 1e-6
        misfit |= np.minimum(*(abs(variance * k - most * n) for k in (n, n - 1))) > 1e-3 * most * n
        binary = everywhere(~misfit, experiment)
        total = np.where(binary, successes + 0 * sd, n * mean)
        return cls(n, total, np.where(binary, 0, (n - 1) * sd**2), binary)

    @property
    def mean(self) -> Floats:
        """The mean; 0 for a line of nobody."""
        return self.total / np.where(self.people > 0, self.people, np.inf)

    def take(self, index: Ints) -> Lines:
        """Select lines."""
        return Lines._make(field[index] for field in self)

    def less(self, part: Lines) -> Lines:
        """Return what is left of each line without a `part` of its people."""
        rest = self._replace(people=self.people - part.people, total=self.total - part.total)
        between = (rest.mean - part.mean) ** 2 * rest.people * part.people
        squares = self.squares - part.squares - between / np.maximum(self.people, 1)
        rounding = self.binary | (abs(squares) <= 1e-9 * self.squares)
        return rest._replace(squares=np.where(rounding, 0.0, squares))

    def possible(self, bounds: Bounds | None) -> Bools:
        """Tell which lines some set of rewards has; never one with a missing value."""
        people, total, squares, binary = self
        (low, high), mean = bounds or (-np.inf, np.inf), self.mean
        with np.errstate(invalid="ignore"):
            room = people * (mean - low) * (high - mean) * (1 + ROUNDING)
        fits = (squares >= 0) & (low <= mean) & (mean <= high) & ~(squares > room)
        fits &= (people > 1) | (squares == 0)
        fits = np.where(binary, (total >= 0) & (total <= people), fits)
        return np.where(people > 0, fits, (people == 0) & (total == 0) & (squares == 0))

    def never_negative(self) -> Bools:
        """Tell which lines could be of rewards that are all at least 0."""
        most = self.total * self.mean * (self.people - 1) * (1 + ROUNDING)
        return ~((self.total < 0) | (self.squares > most))

    def split(self, floor: Floats, ceiling: float) -> tuple[Floats, Floats, Floats]:
        """Return the people at an upper reward, that reward and a lower one.

        They are split as evenly as the limits allow, which is the least skewness that the
        rewards can have had.
        """
        n, mean, variance = self.people, self.mean, self.squares / np.maximum(self.people, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            most = 1 / (1 + variance / (mean - floor) ** 2)
            least = variance / (variance + (ceiling - mean) ** 2)
            share = np.fmax(np.fmin(0.5, most), least)
            upper = np.clip(np.rint(share * n / _GRAIN) * _GRAIN, 1, n - 1)
            odds = upper / (n - upper)
            low = np.where(most < 0.5, floor, np.maximum(mean - np.sqrt(variance * odds), floor))
            high = np.minimum(mean + (mean - low) / odds, ceiling)
        alike = variance == 0
        return np.where(alike, n, upper), np.where(alike, mean, high), np.where(alike, mean, low)


def everywhere(holds: Bools, experiment: Ints) -> Bools:
    """Tell, for each line, whether something holds for all lines of its experiment."""
    return np.asarray(np.bincount(experiment, ~holds)[experiment] == 0)
