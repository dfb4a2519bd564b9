"""The power of a test of fixed size."""

import math

import numpy as np
from scipy import special

from bandittest.core.types import Floats
from bandittest.methods.base import Power, Scenario

_SIGNS = {"two-sided": [-1, 1], "less": [-1], "greater": [1]}


def score_power(scenario: Scenario, n: float) -> Power:
    """Return the power of the score test for rates (Farrington and Manning, 1990)."""
    hypothesis, rows = scenario.hypothesis, n * scenario.shares
    stderr, null = (
        math.sqrt((x / rows).sum()) for x in (scenario.variances, scenario.null_variances)
    )
    critical = -special.ndtri(hypothesis.tail(1 - hypothesis.alpha)) * null
    power = special.ndtr((_towards_each_side(scenario) - critical) / stderr).sum()
    return Power(min(float(power), 1), n, scenario.share, "the score test's normal formula")


def student_power(scenario: Scenario, n: float) -> Power:
    """Return the power of Welch's test, or of a regression, by the noncentral t."""
    hypothesis, units, scale = scenario.hypothesis, n * scenario.shares, scenario.hypothesis.scale
    parts = scenario.variances / units
    df = max(
        parts.sum() ** 2 / np.sum(parts**2 / np.maximum(units - 1, 1)) - scenario.covariates, 1
    )
    # The arms' chance imbalance in a covariate adds to the variance.
    stderr = math.sqrt(parts.sum() * (1 + scenario.covariates / max(n - 3, 1)))
    shift = _towards_each_side(scenario) / stderr
    critical = -special.stdtrit(df, hypothesis.tail(1 - hypothesis.alpha))
    # The noncentral t's far tail can come back as NaN.
    accepted = np.nan_to_num(special.nctdtr(df, shift, critical), nan=-1)
    power = np.where(accepted < 0, shift > 0, 1 - accepted).sum()
    ample = not scale.bounded or scenario.is_ample(n, units=20, events=20)  # else they are normal
    return Power(min(float(power), 1), n, scenario.share, "the noncentral t formula", ample)


def _towards_each_side(scenario: Scenario) -> Floats:
    return np.multiply(_SIGNS[scenario.hypothesis.alternative], scenario.excess)
