"""The score test and the exact test of two rates, under any measure."""

from functools import partial

import numpy as np
from scipy import special

from bandittest.core.types import Bools, Floats
from bandittest.data.aggregates import Aggregates
from bandittest.design.hypothesis import Hypothesis
from bandittest.errors import DesignError
from bandittest.methods import effects, rates, relative_rates
from bandittest.methods.analysis import Analysis, Limits
from bandittest.methods.inversion import invert
from bandittest.methods.skewness import Spread

ASSUMES = "arms were assigned with fixed probabilities, and the size was fixed in advance"
TITLES = {
    "score": "Score test for two rates",
    "exact": "Exact test for two rates",
}


def rate_test(pairs: Aggregates, hypothesis: Hypothesis, pinned: str | None) -> Analysis:
    """Apply the score test where its tails are near normal, and else the exact one."""
    (s0, s1), (n0, n1), signed = _successes(pairs), pairs.rows, np.array(False)
    counts, margin = np.array([s1, n1, s0, n0]), np.full(len(s0), hypothesis.margin)
    exact = np.full(len(margin), pinned == "exact") if pinned else rates.is_sparse(counts)
    methods, spread = (
        np.where(exact, "exact", "score").tolist(),
        Spread.plain(pairs.variance / pairs.rows),
    )
    wald = effects.measured(
        effects.TwoMeans(pairs.mean, 1 / pairs.rows, spread, spread.known), hypothesis, signed
    )
    limits: Limits = partial(_rate_limits, counts, exact, hypothesis)
    if hypothesis.measure.relative:
        if hypothesis.scale.low < 0:
            raise DesignError(
                "The ratio of two rates needs bounds that are not negative. Give method='welch'."
            )
        limits = partial(_relative_limits, counts, exact, hypothesis, wald.estimate)
    statistic, below, above = _tails(counts, exact, hypothesis, margin)
    return Analysis(
        method=tuple(methods),
        title=TITLES[methods[0]] if len(set(methods)) == 1 else "Tests for two rates",
        symbol="" if exact.all() else "z",
        estimate=wald.estimate,
        statistic=statistic,
        pvalue=hypothesis.pvalue(below, above),
        limits=limits,
        assumes=ASSUMES,
        stderr=wald.stderr,
        shared=effects.shared(spread, wald),
    )


def _tails(counts: Floats, exact: Bools, hypothesis: Hypothesis, null: Floats) -> Floats:
    """Return z, and the p-values below and above the `null`. An exact test's z has its p-value."""
    curve = relative_rates.Curve(hypothesis.measure, hypothesis.scale, null)
    z = np.zeros(null.shape)
    if not exact.all():
        z = (
            relative_rates.score(counts, curve)
            if curve.measure.relative
            else rates.score(counts, null)
        )
    found = np.array([z, special.ndtr(z), special.ndtr(-z)])
    if exact.any():
        few, gap = counts[:, exact], null[..., exact]
        if curve.measure.relative:
            tails = relative_rates.exact_tails(few, curve._replace(effect=gap))
        else:
            tails = rates.exact_pvalue(few[[2, 3, 0, 1]], -gap), rates.exact_pvalue(few, gap)
        found[..., exact] = relative_rates.deviate(*tails), *tails
    return found


def _relative_limits(
    counts: Floats, exact: Bools, hypothesis: Hypothesis, estimate: Floats, level: float
) -> tuple[Floats, Floats]:
    def z(null: Floats) -> Floats:
        return np.asarray(_tails(counts, exact, hypothesis, null)[0])

    critical = np.asarray(-special.ndtri(hypothesis.tail(level))).clip(1e-9)
    return invert(z, critical, estimate, hypothesis.measure, np.array(False))


def _successes(arms: Aggregates) -> Floats:
    return np.asarray(np.rint(arms.rows * arms.mean))


def _rate_limits(
    counts: Floats, exact: Bools, hypothesis: Hypothesis, level: float
) -> tuple[Floats, Floats]:
    # An upper limit is minus the lower limit with the arms swapped, so both are solved at once.
    counts, exact = np.hstack([counts, counts[[2, 3, 0, 1]]]), np.tile(exact, 2)
    least = np.empty(len(exact))
    for pvalue, chosen in [(rates.score_pvalue, ~exact), (rates.exact_pvalue, exact)]:
        if chosen.any():
            least[chosen] = rates.least_gap(pvalue, hypothesis.tail(level), counts[:, chosen])
    low, high = np.split(least, 2)
    return low, -high


def clopper_pearson(arms: Aggregates, level: float) -> tuple[Floats, Floats]:
    """Return exact limits for each arm's rate."""

    def least(count: Floats) -> Floats:
        limit = special.betaincinv(count, arms.rows - count + 1, (1 - level) / 2)
        return np.where(count > 0, limit, 0.0)

    return least(_successes(arms)), 1 - least(arms.rows - _successes(arms))
