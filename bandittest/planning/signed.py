"""The power of a lift or ratio of rewards that can be negative.

Such a test rejects only where the control's mean is clearly off 0 as well (Fieller, 1954).
"""

import math

import numpy as np
from scipy import special, stats

from bandittest.core.types import Floats
from bandittest.methods.base import Method, Power, Scenario

# A control's mean that clears 0 this often costs no power worth counting.
SURE = 0.999
NOTE = (
    "Rewards are taken to go below 0, so nothing is rejected until the control's mean is clearly "
    "off 0. That is not so with measure='difference', or with bounds= that start at 0."
)


def is_signed(scenario: Scenario) -> bool:
    """Tell whether the measure is relative to a mean that may be negative."""
    scale = scenario.hypothesis.scale
    return scenario.hypothesis.measure.relative and not (scale.bounded and scale.low >= 0)


def clearing(method: Method, scenario: Scenario, n: float) -> Power | None:
    """Return the chance that the control's mean is clearly off 0; None if that is no obstacle."""
    hypothesis, scale = scenario.hypothesis, scenario.hypothesis.scale
    if not is_signed(scenario):
        return None
    # The scenario's variance is that of the control's mean times the null's slope.
    slope = _slope(scenario)
    weighted = slope * scale.true_mean(scenario.means[0]) / scale.effect_unit
    variances = _with_common(scenario, slope) * [1, 0]
    alone = scenario._replace(
        excess=float(-weighted if hypothesis.alternative == "less" else weighted),
        variances=variances,
        null_variances=variances,
    )
    found = method.power(alone, n)
    return found if found.power < SURE else None


def signed_power(method: Method, scenario: Scenario, n: float) -> Power:
    """Return the chance that both the contrast and the control's mean are clear.

    The two are jointly normal at one look. With several, this only guides a simulation.
    """
    slope = _slope(scenario)
    variances = _with_common(scenario, 1 - slope)
    found = method.power(scenario._replace(variances=variances), n)
    if not (control := clearing(method, scenario, n)):
        return found
    # A control that is high by chance clears 0 sooner, but hides a rise.
    own, common = scenario.variances[0] / scenario.shares[0], scenario.common
    product = (own + slope**2 * common) * (variances / scenario.shares).sum()
    rho = (slope * (1 - slope) * common - own) / math.sqrt(product)
    rho = np.clip(rho * math.copysign(1, scenario.excess), -0.9999, 0.9999)
    probits = special.ndtri(np.clip([found.power, control.power], 1e-12, 1 - 1e-12))
    one_look = not method.stopping(scenario.design).sequential
    return found._replace(
        power=float(stats.multivariate_normal.cdf(probits, cov=[[1, rho], [rho, 1]], rng=0)),
        mean_rows=max(found.mean_rows, control.mean_rows),
        reliable=found.reliable and one_look and scenario.is_ample(n, units=25, events=0),
    )


def _slope(scenario: Scenario) -> float:
    hypothesis = scenario.hypothesis
    control = hypothesis.scale.true_mean(scenario.means[0])
    return float(hypothesis.measure.slope(control, hypothesis.margin))


def _with_common(scenario: Scenario, weight: float) -> Floats:
    """Add to the control's variance the error that both arms share, at this weight."""
    extra = weight**2 * scenario.common * scenario.shares[0]
    return np.add(scenario.variances, [extra, 0], dtype=float)
