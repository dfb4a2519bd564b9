"""An approximate test of a difference, turned into one of any measure (after Fieller, 1954)."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import special

from bandittest.core.types import Bools, Floats
from bandittest.design.hypothesis import Hypothesis
from bandittest.methods.analysis import Limits
from bandittest.methods.inversion import invert
from bandittest.methods.skewness import TINY, Spread

NEAR_ZERO = (
    "Rewards can be negative, and if the control's mean is near 0 a lift or ratio could be "
    "anything. So its p-value is no smaller than that of the control's mean against 0. To test "
    "whether the arms differ, use measure='difference'."
)


class Effect(Protocol):
    """Estimates on the hypothesis's scale, with a Z for any null value."""

    @property
    def estimate(self) -> Floats:
        """The effects."""

    @property
    def stderr(self) -> Floats:
        """Their standard errors."""

    def z(self, effect: Any) -> Floats:
        """Return Z under the null `effect`; 0 where the log says nothing."""

    def plain_z(self, effect: Any) -> Floats:
        """Return Z without the allowance for skewness, which is never nearer to 0."""

    def limits(self, z: Floats) -> tuple[Floats, Floats]:
        """Return the least and the greatest effect whose Z is within `z` of 0."""


class Difference(Effect, Protocol):
    """An `Effect` that is a difference of two unit means; row 0 of a pair is the control's."""

    @property
    def means(self) -> Floats:
        """The two means."""

    @property
    def steps(self) -> Floats:
        """How far a unit of reward moves each."""

    @property
    def spread(self) -> Spread:
        """How each varies."""

    @property
    def known(self) -> Bools:
        """Where the log says anything."""

    @property
    def common(self) -> Floats | float:
        """The variance of an error that both share."""

    def plain_variance(self, effect: Any) -> Floats:
        """Return the estimate's variance under a null, without the allowance for skewness."""


@dataclass(frozen=True, eq=False)
class TwoMeans:
    """The `Difference` of two means, whose variance only skewness makes depend on the null."""

    means: Floats
    steps: Floats
    spread: Spread
    known: Bools
    common: Floats | float = 0.0

    @property
    def estimate(self) -> Floats:
        """The effects."""
        return np.asarray(self.means[1] - self.means[0])

    @property
    def stderr(self) -> Floats:
        """Their standard errors."""
        return np.where(self.known, np.sqrt(self.plain_variance(0)), np.inf)

    def plain_variance(self, effect: Any) -> Floats:
        """Return the estimate's variance."""
        return np.asarray(self.spread.parts.sum(axis=0))

    def z(self, effect: Any) -> Floats:
        """Return t under the null `effect`; 0 where the log says nothing."""
        excess = (self.estimate - effect) * self.known
        return np.asarray(excess / np.sqrt(self.spread.variance(excess) + TINY))

    def plain_z(self, effect: Any) -> Floats:
        """Return the textbook's t."""
        excess = (self.estimate - effect) * self.known
        return np.asarray(excess / np.sqrt(self.plain_variance(effect) + TINY))

    def limits(self, z: Floats) -> tuple[Floats, Floats]:
        """Return the least and the greatest effect whose t is within `z` of 0."""
        below, above = np.where(self.known, self.spread.radii(z), np.inf)
        return self.estimate - below, self.estimate + above


@dataclass(frozen=True, eq=False)
class Relative:
    """Tests each null value by how far the two means lie from its curve's nearest tangent.

    With no effect that is the test of the `difference` itself. If rewards are `signed`, no effect
    is rejected more firmly than a control's mean of 0, which would leave the ratio unbounded.
    """

    difference: Difference
    hypothesis: Hypothesis
    signed: Bools

    @cached_property
    def estimate(self) -> Floats:
        """The effects."""
        control, treated = self._means
        control = np.where(self.signed, control, control.clip(0))  # noise may have crossed 0
        return np.asarray(self.hypothesis.measure.effect(control, treated))

    @property
    def inside(self) -> Floats:
        """The effects, kept off the ends of the scale, where a curve has no tangent."""
        least = self.hypothesis.measure.least
        ratio = self.estimate - least
        kept = np.copysign(abs(ratio).clip(1e-9, 1e9), ratio)
        return np.where(kept == ratio, self.estimate, least + kept)

    @property
    def stderr(self) -> Floats:
        """Their standard errors, by the delta method."""
        estimate = self.inside
        step = 1e-6 * abs(estimate - self.hypothesis.measure.least)
        rate = abs(self.plain_z(estimate + step) - self.plain_z(estimate)) / step
        return np.where((rate > 0) & (estimate == self.estimate), 1 / (rate + TINY), np.inf)

    def z(self, effect: Any) -> Floats:
        """Return Z under the null `effect`; 0 where the log says nothing."""
        excess, spread, plain = self.contrast(effect)
        return self._standardised(excess, np.maximum(plain, spread.variance(excess)))

    def plain_z(self, effect: Any) -> Floats:
        """Return Z without the allowance for skewness."""
        excess, _, plain = self.contrast(effect)
        return self._standardised(excess, plain)

    def limits(self, z: Floats) -> tuple[Floats, Floats]:
        """Return the least and the greatest effect whose Z is within `z` of 0."""
        return invert(self.z, z.clip(1e-9), self.estimate, self.hypothesis.measure, self.signed)

    @cached_property
    def control_z(self) -> Floats:
        """The Z of the control's mean against 0."""
        control = self._means[0] / self.hypothesis.scale.effect_unit
        spread = self.difference.spread.alone()
        variance = spread.variance(-control) + self.difference.common
        return np.asarray(control / np.sqrt(variance + TINY))

    @cached_property
    def _means(self) -> Floats:
        means = self.hypothesis.scale.true_mean(self.difference.means)
        return np.asarray(means * (abs(means) > 1e-13 * abs(means).sum(axis=0)))  # not rounding

    def contrast(self, effect: Any) -> tuple[Floats, Spread, Floats]:
        """Return the distance from the tangent in unit reports, its spread and its variance."""
        measure, unit = self.hypothesis.measure, self.hypothesis.scale.effect_unit
        (control, treated), steps = self._means, self.difference.steps
        own, other = self.difference.spread.parts
        null = measure.nearest(
            control, treated, (steps[0] + TINY) / (steps.sum(0) + 2 * TINY), effect
        )
        slope, null_treated = measure.slope(null, effect), measure.treated(null, effect)
        excess = (treated - null_treated - slope * (control - null)) / unit
        # Whatever the method adds to the arms' own variances under that null, it adds here too.
        plain = self.difference.plain_variance((null_treated - null) / unit)
        plain = plain * (slope**2 * own + other + TINY) / (own + other + TINY)
        plain = plain + (1 - slope) ** 2 * self.difference.common
        return excess, self.difference.spread.scaled(slope + 0 * excess), plain

    def _standardised(self, excess: Floats, variance: Floats) -> Floats:
        z = excess * self.difference.known / np.sqrt(variance + TINY)
        if not self.signed.any():
            return np.asarray(z)
        firm = self.control_z
        return np.where(self.signed, np.sign(firm) * z.clip(-abs(firm), abs(firm)), z)


def measured(difference: Difference, hypothesis: Hypothesis, signed: Bools) -> Effect:
    """Put a difference on the scale of the hypothesis's measure."""
    return Relative(difference, hypothesis, signed) if hypothesis.measure.relative else difference


def widened(effect: Effect, margin: float, z: Floats) -> Bools:
    """Tell where the allowance for skewness changes the statistic, or an end of the interval."""
    limits = (np.where(np.isfinite(limit), limit, margin) for limit in effect.limits(z))
    found = [abs(effect.z(x)) < (1 - 1e-6) * abs(effect.plain_z(x)) for x in (margin, *limits)]
    return np.asarray(np.any(found, axis=0))


def near_zero(effect: Effect, margin: float, z: Floats) -> Bools | None:
    """Tell where a control's mean near 0 raises the p-value, or leaves no limits at `z`."""
    if not (isinstance(effect, Relative) and effect.signed.any()):
        return None
    needed = np.maximum(abs(effect.z(margin)), np.where(np.isfinite(z), z, 0))
    return np.asarray(effect.signed & effect.difference.known & (abs(effect.control_z) <= needed))


def shared(spread: Spread, effect: Effect) -> Floats:
    """Return the part of each estimate's variance that comes from its control."""
    if isinstance(effect, Relative):
        return effect.contrast(effect.inside)[1].shared
    return spread.shared


class StudentTest(NamedTuple):
    """The fields of an `Analysis` that a t statistic gives."""

    estimate: Floats
    statistic: Floats
    pvalue: Floats
    limits: Limits
    stderr: Floats
    shared: Floats
    near_zero: Bools | None


def student_test(
    hypothesis: Hypothesis, means: TwoMeans, df: Floats, signed: Bools
) -> tuple[StudentTest, Bools]:
    """Refer each pair of means to Student's t, and tell where skewness has changed the answer."""
    spread, known = means.spread, means.known & means.spread.known & (df > 0)
    effect = measured(replace(means, known=known), hypothesis, signed)
    df, statistic = np.where(known, np.maximum(df, 1), 1), effect.z(hypothesis.margin)
    pvalue = np.where(known, hypothesis.pvalue(*special.stdtr(df, [statistic, -statistic])), 1.0)
    limits = partial(_student_limits, effect, df, hypothesis)
    critical = _critical(df, hypothesis, 1 - hypothesis.alpha)
    near = near_zero(effect, hypothesis.margin, critical)
    test = StudentTest(
        effect.estimate, statistic, pvalue, limits, effect.stderr, shared(spread, effect), near
    )
    return test, widened(effect, hypothesis.margin, critical) if spread.up.any() else known & False


def _critical(df: Floats, hypothesis: Hypothesis, level: float) -> Floats:
    return np.asarray(-special.stdtrit(df, hypothesis.tail(level)))


def _student_limits(
    effect: Effect, df: Floats, hypothesis: Hypothesis, level: float
) -> tuple[Floats, Floats]:
    return effect.limits(_critical(df, hypothesis, level))
