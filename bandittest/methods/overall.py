"""Classical tests that all arms of an experiment are alike."""

from typing import Any

import numpy as np
from scipy import special

from bandittest.core.types import Floats
from bandittest.data.aggregates import Aggregates
from bandittest.data.spans import Spans
from bandittest.methods.analysis import Overall
from bandittest.methods.skewness import SLACK, variance_slope

# Pearson's test is trusted when every cell expects this many people.
LEAST_EXPECTED = 1


def equal_rates(arms: Aggregates, spans: Spans) -> Overall:
    """Apply Pearson's chi-square test."""
    pooled, between = _scatter(arms.rows, arms.mean, spans)
    fewest = spans.reduce(np.minimum, arms.rows, 0.0)
    usable = fewest * np.minimum(pooled, 1 - pooled) >= LEAST_EXPECTED
    statistic = between / np.where(usable, pooled * (1 - pooled), np.nan)
    pvalue: Any = special.chdtrc(spans.sizes - 1, statistic)
    return Overall("chi-square", statistic, pvalue)


def equal_means(arms: Aggregates, spans: Spans, textbook: bool) -> Overall:
    """Apply Welch's analysis of variance; unless `textbook`, with variances at the common mean."""
    variance, sizes = arms.variance, spans.sizes
    if not textbook:
        shift = spans.spread(_scatter(arms.rows, arms.mean, spans)[0]) - arms.mean
        shared = spans.spread(variance_slope(Aggregates(*map(spans.total, arms))))
        growth = np.maximum(shift * variance_slope(arms), shift * shared)
        variance = np.maximum(variance, (variance + growth) / SLACK)
    weight = arms.rows / np.where(arms.squares > 0, variance, np.nan)
    share = weight / spans.spread(spans.total(weight))
    doubt = spans.total((1 - share) ** 2 / (arms.rows - 1)) / (sizes**2 - 1)
    between = _scatter(weight, arms.mean, spans)[1]
    statistic = between / (sizes - 1) / (1 + 2 * (sizes - 2) * doubt)
    pvalue: Any = special.fdtrc(sizes - 1, 1 / (3 * doubt), statistic)
    return Overall("Welch's ANOVA", statistic, pvalue)


def _scatter(weight: Floats, mean: Floats, spans: Spans) -> tuple[Floats, Floats]:
    """Return each experiment's weighted mean, and its arms' weighted squares about it."""
    centre = spans.total(weight * mean) / spans.total(weight)
    return centre, spans.total(weight * (mean - spans.spread(centre)) ** 2)
