"""What is tested, on the unit scale."""

from dataclasses import dataclass

import numpy as np

from bandittest.core.scale import Scale
from bandittest.core.types import Alternative, Floats
from bandittest.design.measures import DIFFERENCE, Measure


@dataclass(frozen=True)
class Hypothesis:
    """The null about each arm against the control, and the planned size.

    A `margin` of a difference is in unit reports.
    """

    scale: Scale
    margin: float = 0.0
    alternative: Alternative = "two-sided"
    alpha: float = 0.05
    n: int | None = None
    measure: Measure = DIFFERENCE

    @property
    def unit(self) -> float:
        """The effect on the true rewards that is 1 on the scale of the margin."""
        return 1.0 if self.measure.relative else self.scale.effect_unit

    @property
    def sides(self) -> int:
        """The number of directions in which the null can be rejected."""
        return 2 if self.alternative == "two-sided" else 1

    def tail(self, level: float) -> float:
        """Return the probability with which one limit of an interval may miss."""
        return (1 - level) / self.sides

    def orient(self, z: Floats) -> Floats:
        """Turn a statistic so that large values speak for the alternative."""
        return abs(z) if self.sides == 2 else -z if self.alternative == "less" else z

    def open_side(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Make the limit that a one-sided test does not use infinite, as scipy does."""
        low = np.where(self.alternative == "less", -np.inf, low)
        return low, np.where(self.alternative == "greater", np.inf, high)

    def pvalue(self, below: Floats, above: Floats) -> Floats:
        """Return the p-value, given the null probabilities of the statistic's two tails."""
        if self.sides == 2:
            return np.asarray(np.minimum(1.0, 2 * np.minimum(below, above)))
        return below if self.alternative == "less" else above
