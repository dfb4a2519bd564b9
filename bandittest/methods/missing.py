"""Trimming bounds for arms that lose unequal shares of their outcomes, under any method.

If an arm can only cause outcomes to go missing, or only to be seen, then the arm that kept more
holds some people whom the other would have lost. They may be its best or its worst, and trimming
either bounds the effect on those who would be seen in both.

References
----------
Lee (2009). Training, wages, and sample selection. Review of Economic Studies 76.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from bandittest.checks.groups import plain_stderr
from bandittest.core.page import number
from bandittest.core.types import Bools, Floats, Ints
from bandittest.data.log import Log
from bandittest.data.units import linearised
from bandittest.design.case import Case
from bandittest.design.measures import Measure
from bandittest.methods.analysis import Analysis, Limits, Overall

# The normal deviates of the levels at which limits are computed, to find the one that a p-value is.
DEVIATES = np.array([0.05, 0.4, 0.8, 1.2, 1.6, 2.0, 2.4, 2.8, 3.4, 4.2, 5.5, 7.0])


def bounded(case: Case, analysis: Analysis) -> Analysis:
    """Widen the limits by the bounds, and raise the p-values to match."""
    log = case.log
    if case.design.missing == "ignore" or not log.dropped.any():
        return analysis
    moves = _moves(case)
    if not moves.any():
        return analysis
    _remark(case, moves)
    widened = log.contrasts.total(moves.sum(axis=0)) > 0
    reach = _on_measure(case, moves)
    reach = reach.reshape(reach.shape + (1,) * (analysis.pvalue.ndim - 1))
    limits = partial(_widened, analysis.limits, reach, case.hypothesis.measure)
    pvalue = _pvalue(case, analysis, limits, moves.reshape(reach.shape))
    return replace(
        analysis,
        pvalue=pvalue,
        limits=limits,
        bias=reach,
        # These would speak for the rows that were seen.
        symbol="" if (pvalue > analysis.pvalue).all() else analysis.symbol,
        overall=analysis.overall and partial(_unless, analysis.overall, widened),
        final=None,
    )


def _unless(test: Callable[[], Overall], widened: Bools) -> Overall:
    """Leave the overall test of some experiments to Bonferroni's, over the bounded contrasts."""
    overall = test()
    return overall._replace(pvalue=np.where(widened, np.nan, overall.pvalue))


def _kept(case: Case) -> tuple[Floats, Floats]:
    """Return the share that each arm of a contrast has kept, and the squared z of their gap."""
    pairs, rows = case.log.pairs, case.arms.rows
    enrolled = np.maximum(rows + case.log.dropped, 1)[pairs]
    kept, pooled = rows[pairs] / enrolled, rows[pairs].sum(axis=0) / enrolled.sum(axis=0)
    noise = pooled * (1 - pooled) * (1 / enrolled).sum(axis=0)
    return kept, (kept[1] - kept[0]) ** 2 / np.where(noise > 0, noise, np.inf)


def _moves(case: Case) -> Floats:
    """Return how far below and above each difference of means its bounds lie."""
    (kept, z_squared), pairs = _kept(case), case.log.pairs
    result, uneven = np.zeros(pairs.shape), np.flatnonzero((z_squared > 1) & (kept.min(axis=0) > 0))
    kept, z_squared = kept[:, uneven], z_squared[uneven]
    fuller = kept.argmax(axis=0)
    moves = _trimmed(case, pairs[fuller, uneven], kept.min(axis=0) / kept.max(axis=0))
    moves = np.where(fuller, moves, moves[::-1])
    # Losses also differ by chance, so the bounds are shrunk as by Breiman's garrote: to nothing
    # within one standard error of equal losses, or up to two where chance would cost most power.
    leverage = moves / np.sqrt(z_squared) / np.maximum(plain_stderr(case)[uneven], 1e-100)
    result[:, uneven] = moves * (1 - np.clip(3 * leverage, 1, 4) / z_squared).clip(0)
    return result


def _on_measure(case: Case, moves: Floats) -> Floats:
    """Return what the bounds add to a difference, or the factors that they are of a ratio."""
    measure, steps = case.hypothesis.measure, moves * [[-1], [1]]
    if not measure.relative:
        return np.asarray(steps)
    (control, treated), fuller = case.arms.mean[case.log.pairs], _kept(case)[0].argmax(axis=0)
    means = np.array(np.broadcast_arrays(control - steps * (1 - fuller), treated + steps * fuller))
    true = case.hypothesis.scale.true_mean
    with np.errstate(divide="ignore", invalid="ignore"):
        seen = measure.effect(true(control), true(treated)) - measure.least
        factor = np.where(moves > 0, (measure.effect(*true(means)) - measure.least) / seen, 1)
    # A mean that is 0, or may have either sign, leaves the ratio without bounds.
    return np.where(((factor > 0) & (seen > 0)).all(axis=0) | ~moves.any(axis=0), factor, np.nan)


def _trimmed(case: Case, arm: Ints, share: Floats) -> Floats:
    """Return how far each arm's mean falls, and rises, if only its lowest or highest share stay."""
    log, mean = linearised(case.log), case.arms.mean[arm]
    if case.hypothesis.scale.binary:
        room = np.array([1 - mean, mean])
        return np.asarray(np.minimum(room * (1 / share - 1), room[::-1]))
    if log.count is not None and log.observed is None:
        # Summaries have no rows to trim, but Cantelli's bound holds.
        return np.tile(np.sqrt(case.arms.variance[arm] * (1 / share - 1)), (2, 1))
    moves, owner = np.empty((2, len(arm))), log.arms.owner
    for i, own in enumerate(arm.tolist()):
        rows = log.rows.at(owner[own])
        if log.count is not None:
            moves[:, i] = _trimmed_lines(
                log, rows.start + np.flatnonzero(log.arm[rows] == own), share[i]
            )
            continue
        excess = np.sort(log.reward[rows][log.arm[rows] == own]) - mean[i]
        stay = np.clip(share[i] * len(excess) - np.arange(len(excess)), 0, 1)
        moves[:, i] = -(stay @ excess) / stay.sum(), stay @ excess[::-1] / stay.sum()
    return moves.clip(0)


def _trimmed_lines(log: Log, lines: Ints, share: float) -> Floats:
    """Trim an arm of an engine's aggregates, whose tails are among the observed lines."""
    assert log.count is not None
    assert log.observed is not None
    reward, count = log.reward[lines] - log.reward[lines[0]], log.count[lines]
    excess, real = reward - np.average(reward, weights=count), np.flatnonzero(log.observed[lines])
    rising, moves = real[np.argsort(excess[real])], []
    for end in (rising[::-1], rising):
        gone = np.diff(count[end].cumsum().clip(None, (1 - share) * count.sum()), prepend=0)
        moves.append(abs(gone @ excess[end]) / (share * count.sum()))
    return np.array(moves)


def _widened(
    limits: Limits, reach: Floats, measure: Measure, level: float
) -> tuple[Floats, Floats]:
    seen = np.array(limits(level))
    low, high = measure.least + (seen - measure.least) * reach if measure.relative else seen + reach
    unbounded = np.isnan(reach[0])
    return (
        np.where(unbounded, -np.inf, np.fmin(low, seen[0])),
        np.where(unbounded, np.inf, np.fmax(high, seen[1])),
    )


def _pvalue(case: Case, analysis: Analysis, widened: Limits, moves: Floats) -> Floats:
    """Return the p-value at the bound nearest to the null, by inverting the widened limits."""
    hypothesis, sides = case.hypothesis, 2 if analysis.two_sided else case.hypothesis.sides
    above = analysis.estimate > hypothesis.margin
    if hypothesis.sides == 1:
        above = np.full(above.shape, hypothesis.alternative == "greater")
    # With the test's own level among them, the p-value and the interval agree on rejecting.
    grid = np.unique(np.append(DEVIATES, -special.ndtri(hypothesis.alpha / sides)))
    levels = 1 - sides * special.ndtr(-grid)
    shift = np.where(above, moves[0], moves[1])
    if analysis.dual:
        low, high = np.stack([widened(level) for level in levels.tolist()], axis=1)
        clearance = np.where(above, low - hypothesis.margin, hypothesis.margin - high)
        found = _crossing(grid, clearance.clip(-1e99))
    else:  # it falls as a z would, at the most
        stderr = np.sqrt(case.arms.variance / np.maximum(case.arms.rows, 1))[case.log.pairs]
        own = -special.ndtri(analysis.pvalue.clip(1e-300, 1 - 1e-12) / sides)
        found = own - shift / np.maximum(stderr.min(axis=0), 1e-12).reshape(moves.shape[1:])
    pvalue = np.clip(sides * special.ndtr(-found), analysis.pvalue, 1)
    return np.where(shift > 0, pvalue, analysis.pvalue)


def _crossing(grid: Floats, clearance: Floats) -> Floats:
    """Return the deviate at which a clearance that falls along the grid is 0."""
    upper = np.clip((clearance > 0).sum(axis=0), 1, len(grid) - 1)
    near, far = (np.take_along_axis(clearance, i[None], 0)[0] for i in (upper - 1, upper))
    part = near / np.maximum(near - far, 1e-99)
    return np.asarray(grid[upper - 1] + part * (grid[upper] - grid[upper - 1]))


def _remark(case: Case, moves: Floats) -> None:
    log, unit = case.log, case.hypothesis.scale.effect_unit
    lost = 100 * log.dropped / np.maximum(case.arms.rows + log.dropped, 1)
    most = log.contrasts.reduce(np.maximum, moves.max(axis=0), 0.0)
    case.note(
        most > 0,
        lambda i: (
            f"The arms lose from {lost[log.arms.at(i)].min():.3g}% to "
            f"{lost[log.arms.at(i)].max():.3g}% of their rows to missing values. The interval and "
            f"the p-value allow for who is missing to move a mean by {number(most[i] * unit)} "
            "(Lee's bounds); missing='ignore' states that they are missing at random."
        ),
    )
