"""The power of a score, whose Z is a Brownian motion in the limit."""

import math

import numpy as np

from bandittest.design.stopping import StoppingRule
from bandittest.methods.base import Power, Scenario


def large_sample_power(
    scenario: Scenario, stopping: StoppingRule, n: float, efficiency: float = 1.0
) -> Power:
    """Return the power with `n` units, of which the weights make use of the share `efficiency`."""
    (control, treated), share, excess = scenario.variances, scenario.share, scenario.excess
    true = (1 - share) * treated + share * control
    robust = true + excess**2 * (share**3 + (1 - share) ** 3)
    used = max(robust, share * treated + (1 - share) * (control + share * excess**2))
    drift = float(scenario.hypothesis.orient(np.asarray(excess)))
    drift *= math.sqrt(n * scenario.portion * share * (1 - share) * efficiency / used)
    # Z's real spread is below 1 under the alternative. The drift takes that up at the last row.
    spread, last = math.sqrt(true / used), stopping.last_critical(n)
    if drift:
        drift = max(last + (drift - last) / spread, min(drift, 0))
    power, expected = stopping.operating(drift, n)
    reliable = scenario.is_ample(n, units=25, events=10)
    return Power(power, expected * n, share, "the large-sample limit", reliable)
