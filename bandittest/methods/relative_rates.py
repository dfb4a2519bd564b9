"""Fixed-size tests of a ratio or an odds ratio of two rates, on whole arrays of contrasts.

`rates` has the closed forms that a difference allows. Here the null is any rising curve of true
means, seen through the mechanism, and integrals and maxima along it are numerical.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bandittest.core.scale import Scale
from bandittest.core.types import Floats
from bandittest.design.measures import Measure
from bandittest.methods.rates import Counts, beta_cdf, beta_mean_of, beta_variance


class Curve(NamedTuple):
    """The pairs of rates of reports that have one `effect`, for true means within the bounds."""

    measure: Measure
    scale: Scale
    effect: Any

    def treated(self, rate: Any) -> Floats:
        """Return the treatment's rate, given the control's."""
        return self._rate(self.measure.treated(self._mean(rate), self.effect))

    def control(self, rate: Any) -> Floats:
        """Return the control's rate, given the treatment's."""
        return self._rate(self.measure.control(self._mean(rate), self.effect))

    def slope(self, rate: Any) -> Floats:
        """Return the derivative of `treated`."""
        return np.asarray(self.measure.slope(self._mean(rate), self.effect))

    def _mean(self, rate: Any) -> Any:
        mean = self.scale.true_mean(rate)
        return np.clip(mean, 0, 1) if self.measure.of_rates else mean

    def _rate(self, mean: Any) -> Floats:
        return np.asarray(self.scale.unit_mean(mean))


def score(counts: Counts, curve: Curve) -> Floats:
    """Return the score statistic; for a ratio it is Koopman's (1984)."""
    s1, n1, s0, n0 = counts
    # Only true means within the bounds belong to the null.
    least, most = sorted(curve.scale.unit_mean(curve.scale.low + curve.scale.width * np.arange(2)))
    low, high = (curve.control(end + 0 * curve.effect).clip(least, most) for end in (least, most))
    for _ in range(50):  # the likelihood rises along the curve and then falls
        p0 = (low + high) / 2
        rises = (
            _derivative(s0, n0, p0) + curve.slope(p0) * _derivative(s1, n1, curve.treated(p0)) > 0
        )
        low, high = np.where(rises, p0, low), np.where(rises, high, p0)
    p1, slope = curve.treated(p0), curve.slope(p0)
    variance = p1 * (1 - p1) / n1 + slope**2 * p0 * (1 - p0) / n0
    excess = s1 / n1 - p1 - slope * (s0 / n0 - p0)
    return np.asarray(excess * (abs(excess) > 1e-13) / np.sqrt(np.maximum(variance, 1e-100)))


def _derivative(events: Floats, rows: Floats, rate: Floats) -> Floats:
    return np.asarray((events - rows * rate) / np.maximum(rate * (1 - rate), 1e-200))


def exact_tails(counts: Counts, curve: Curve) -> tuple[Floats, Floats]:
    """Return the melded p-values (Fay, Proschan and Brittain, 2015) below and above the curve."""
    s1, n1, s0, n0 = (count + 0 * curve.effect for count in counts)
    lower0, lower1 = (s0, n0 - s0 + 1), (s1, n1 - s1 + 1)
    upper0, upper1 = (s0 + 1, n0 - s0), (s1 + 1, n1 - s1)
    slope = curve.slope((s0 + 1) / (n0 + 2))
    below = _less(lower0, upper1, curve.control, curve.treated, 1 / slope)
    return below, _less(lower1, upper0, curve.treated, curve.control, slope)


def _less(first: Any, second: Any, forward: Any, back: Any, slope: Floats) -> Floats:
    """Return P(A <= forward(B)) for two beta laws, by integrating over the narrower."""
    mirrored = second[::-1]  # of 1 - B, which is 0 if the other shape is
    over_first = beta_mean_of(
        first, lambda x: beta_cdf(second[1], second[0], 1 - back(x)), forward(0), forward(1)
    )
    over_second = beta_mean_of(
        mirrored, lambda x: beta_cdf(first[0], first[1], forward(1 - x)), 1 - back(1), 1 - back(0)
    )
    narrower = beta_variance(*first) <= slope**2 * beta_variance(*second)
    return np.where(narrower, over_first, over_second)


def deviate(below: Floats, above: Floats) -> Floats:
    """Return the z that has the same p-value as an exact test."""
    return np.asarray(np.sign(above - below) * special.ndtri(np.minimum(below, above).clip(0, 0.5)))
