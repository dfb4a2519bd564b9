"""The unit scale, on which every method and compiled loop works."""

from typing import Any, NamedTuple

import numpy as np

from bandittest.core.compiled import kernel
from bandittest.core.types import Floats

# The kinds of noise, as numbers so that compiled code can branch on them.
NO_NOISE, LAPLACE, GAUSSIAN, RESPONSE = range(4)


class Scale(NamedTuple):
    """How reports relate to true rewards.

    A reward x has the unit value u = (x - low) / width. Its report, in the same units, has mean
    ``intercept + slope * u``. Rewards without bounds keep their own units.

    Attributes
    ----------
    low, width : float
        The lower bound of a reward and the distance to the upper one.
    bounded : bool
        Whether unit rewards lie in [0, 1].
    levels : int
        The number of evenly spaced values in [0, 1] that a report can take; 0 if it is not
        confined to such a grid.
    noise : int
        NO_NOISE, LAPLACE, GAUSSIAN or RESPONSE.
    spread : float
        The scale of Laplace noise or the standard deviation of Gaussian noise, else 0.
    reach : float
        How far outside [0, 1] an analysis puts the reports that it folds; 0 if it folds none.
    slope, intercept : float
        1 and 0, except under randomized response. The slope is always positive.
    flipped : bool
        Whether a high report speaks for a low reward, so that the unit report counts downwards.
    """

    low: float = 0.0
    width: float = 1.0
    bounded: bool = False
    levels: int = 0
    noise: int = NO_NOISE
    spread: float = 0.0
    reach: float = 0.0
    slope: float = 1.0
    intercept: float = 0.0
    flipped: bool = False

    @property
    def binary(self) -> bool:
        """Whether every unit report is 0 or 1."""
        return self.levels == 2

    @property
    def noise_variance(self) -> float:
        """The least `added_variance`, which is that at either bound."""
        return float(self.added_variance(0.0))

    def added_variance(self, unit: Any) -> Any:
        """Return the variance that noise adds to a unit reward; 0 under randomized response."""
        if self.reach:
            tails = np.exp(-unit / self.reach) + np.exp((unit - 1) / self.reach)
            return (2 - tails / 2) * self.reach**2
        return 0 * unit + self.spread**2 * (2 if self.noise == LAPLACE else 1)

    @property
    def effect_unit(self) -> float:
        """The difference in true rewards that moves the mean unit report by 1."""
        return self.width / self.slope

    def unit[X: (float, Floats)](self, report: X) -> X:
        """Put reports on the unit scale."""
        return 1 - self.unit_reward(report) if self.flipped else self.unit_reward(report)

    def unit_reward[X: (float, Floats)](self, reward: X) -> X:
        """Put true rewards on the unit scale."""
        return reward if (self.low, self.width) == (0, 1) else (reward - self.low) / self.width

    def report[X: (float, Floats)](self, unit: X) -> X:
        """Take unit reports back to the values that a log holds."""
        return self.low + self.width * (1 - unit if self.flipped else unit)

    def unit_mean[X: (float, Floats)](self, mean: X) -> X:
        """Return the mean unit report of an arm with this true mean."""
        return self.intercept + self.slope * self.unit_reward(mean)

    def true_mean[X: (float, Floats)](self, unit_mean: X) -> X:
        """Debias a mean of unit reports and return it on the true scale."""
        return self.low + self.effect_unit * (unit_mean - self.intercept)


@kernel
def fold(report: Any, reach: float) -> Any:
    """Move unit reports that lie outside [0, 1] to `reach` outside it, unless that is 0.

    Laplace tails have no memory, so a report that passes a bound passes it by the noise's scale
    on average, whatever the reward. Folding to that mean keeps the report unbiased, and sheds
    variance. A report on a bound was rounded there from either side, and goes half way.
    """
    if not reach:
        return report
    side = (np.sign(report) + np.sign(report - 1)) / 2
    return np.minimum(np.maximum(report, 0.0), 1.0) + reach * side
