"""The means and variances of a simulated world's reports, which is all that a formula needs."""

import math
from dataclasses import replace

import numpy as np
from scipy import optimize, special

from bandittest.core.types import Floats
from bandittest.data.spans import Spans
from bandittest.methods import rates
from bandittest.methods.base import Scenario
from bandittest.results import dunnett
from bandittest.simulation.world import World


def scenario_of(world: World, arm: int) -> Scenario:
    """Describe the control and one other `arm`."""
    pair, design, hypothesis, scale = [0, arm], world.design, world.hypothesis, world.scale
    if world.arms > 2:
        level = _level(world)
        design, hypothesis = replace(design, alpha=level), replace(hypothesis, alpha=level)
    means, portion = world.report_means[pair], float(world.shares[pair].sum())
    share, variances = float(world.shares[arm]) / portion, _unit_variances(world)[pair]
    null, slope = _null(world, means, share)
    weights, spread = np.array([slope**2, 1]), (means * (1 - means)).min() + scale.noise_variance
    return Scenario(
        design=design,
        hypothesis=hypothesis,
        means=means,
        variances=variances * weights,
        excess=float(np.dot([-slope, 1], means - null)),
        null_variances=null * (1 - null) * weights,
        share=share,
        portion=portion,
        arms=world.arms,
        free=world.policy is None,
        events=spread * world.truth.unit / _design_effect(world) if scale.bounded else math.inf,
        covariates=len(world.names.covariates),
        common=_explained(world),
    )


def _level(world: World) -> float:
    if world.adjust != "dunnett":
        return world.level
    parts, alpha = _unit_variances(world) / world.shares, np.array([world.design.alpha])
    shared, contrasts = parts[0] / (parts[0] + parts[1:]), Spans.of(np.array([world.arms - 1]))
    return float(dunnett.level(alpha, shared, contrasts, world.hypothesis.sides)[0])


def _null(world: World, means: Floats, share: float) -> tuple[Floats, float]:
    """Return the null's mean reports that are nearest to the truth, and its slope there."""
    scale, measure, margin = world.scale, world.hypothesis.measure, world.hypothesis.margin
    rows, (control, treated) = np.array([1 - share, share]), scale.true_mean(means)
    if not measure.relative:
        if not scale.binary:
            return means[0] + np.array([0, margin]), 1.0
        counts = np.c_[rows * means, rows][::-1].ravel()
        return rates.null_rates(counts, np.asarray(margin))[::-1], 1.0

    def on_curve(mean: float) -> Floats:
        return scale.unit_mean(np.array([mean, measure.treated(mean, margin)]))

    def deviance(mean: float) -> float:
        null = on_curve(mean).clip(1e-15, 1 - 1e-15)
        return float(rows @ (special.rel_entr(means, null) + special.rel_entr(1 - means, 1 - null)))

    nearest = measure.nearest(control, treated, share, margin)
    if scale.binary and margin != measure.none:
        low, high = sorted([control, measure.control(treated, margin)])
        options = {"xatol": 1e-9 * high}
        nearest = optimize.minimize_scalar(deviance, bounds=(low, high), options=options).x  # type: ignore[call-overload]
    return on_curve(nearest), float(measure.slope(nearest, margin))


def _design_effect(world: World) -> float:
    return 1 + (world.truth.unit - 1) * world.rewards.icc


def _explained(world: World) -> float:
    pooled = float(world.shares @ world.unit_sd) * world.scale.slope
    return (world.truth.r2 or 0) * pooled**2 * _design_effect(world) / world.truth.unit


def _unit_variances(world: World) -> Floats:
    """Return the variance of a unit's mean report. Only its true part is shared or explained."""
    sd, r2 = world.unit_sd * world.scale.slope, world.truth.r2 or 0
    pooled = world.shares @ sd  # all arms get the same slope on the covariate
    left = sd**2 - r2 * pooled * (2 * sd - pooled)
    variance = (left * _design_effect(world) + _privacy_variances(world)) / world.truth.unit
    return np.maximum(variance, 1e-12 * world.scale.bounded)


def _privacy_variances(world: World) -> Floats | float:
    scale, mechanism, means = world.scale, world.design.mechanism, world.rewards.means
    if not (scale.reach or (scale.levels and mechanism and scale.noise)):
        return scale.noise_variance
    if world.truth.sd is None:
        rewards, weights = np.c_[[0.0, 1.0]], np.array([1 - means, means])
    elif scale.binary:
        rate = world.report_means
        return np.asarray(rate * (1 - rate) - (world.unit_sd * scale.slope) ** 2)
    else:
        size = means * (1 - means) / world.unit_sd**2 - 1
        rewards = special.betaincinv(means * size, (1 - means) * size, np.c_[0.0025:1:0.005])
        weights = np.full((len(rewards), 1), 1 / len(rewards))
    if scale.reach:
        added = scale.added_variance(rewards)
    else:
        assert mechanism
        added = mechanism.variance(scale.low + scale.width * rewards) / scale.effect_unit**2
    return np.asarray((weights * added).sum(axis=0))
