"""The strategic statistic, referred to its real spread."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bandittest.core.compiled import compiled, when_worthwhile
from bandittest.core.scale import Scale
from bandittest.core.types import Floats, Ints
from bandittest.data.log import Log
from bandittest.design.hypothesis import Hypothesis
from bandittest.design.options import Design
from bandittest.distribution.centred import critical_value, tail
from bandittest.methods.betting.arms import Arm
from bandittest.methods.betting.martingale import evidence, place_bets, stake
from bandittest.policies.strategy import START, Strategy, advance, wants_left

# Binary reports move on a coarse lattice while n * h * (1 - h) is below this at a null mean h.
COARSE = 100
NULL_STEPS = 20_000_000
NULL_RUNS = (2_000, 100_000)


class Null(NamedTuple):
    """The null, as a strategy, and which arm is its left one (0 is the control)."""

    strategy: Strategy
    left: int


class Walk(NamedTuple):
    """Where a walk ended, its squared steps, the area under |x| and the rows that strayed."""

    x: float
    variation: float
    area: float
    strayed: float


def null_of(design: Design, n: int, folded: bool = True) -> Null:
    """Set up the recursion for `n` rows; unless `folded`, as the paper does."""
    scale = design.scale(binary=False)
    hypothesis = design.hypothesis(scale := scale._replace(reach=scale.reach * folded))
    total = sum(map(scale.unit_mean, design.null_means))
    sigma = design.sigma and design.sigma / scale.effect_unit
    left = int(hypothesis.alternative == "less")
    gap = hypothesis.margin if left else -hypothesis.margin
    means = (total + gap) / 2, (total - gap) / 2
    noise = hypothesis.scale.noise_variance
    ranges = [(noise, noise + h * (1 - h)) if sigma is None else (sigma**2,) * 2 for h in means]
    return Null(Strategy(n, *means, *ranges[0], *ranges[1], scale.reach), left)


def estimates(null: Null, arms: Floats) -> Floats:
    """Return each run's gap from its two arms; an arm with no rows gets the total's rest."""
    total, rows, mean = null.strategy.left_mean + null.strategy.right_mean, *arms.T[:2]
    control, treated = np.where(rows > 0, mean, total - mean[::-1])
    return np.asarray(treated - control)


def trace(log: Log, null: Null, points: int) -> tuple[Walk, Floats]:
    """Walk through the reports as logged, and also return x at this many evenly spaced rows."""
    walk = when_worthwhile(_walk, len(log.arm))
    path = np.zeros(points)
    return Walk(*map(float, walk(null, log.arm, log.reward, path))), path


def _walk(null: Null, arm: Ints, report: Floats, path: Floats) -> Walk:
    position, area, strayed, point = START, 0.0, 0.0, 0
    for row in range(len(arm)):
        left = arm[row] == null.left
        strayed += left != wants_left(position)
        position = advance(null.strategy, position, left, float(report[row]))
        area += abs(position.x)
        if (row + 1) * len(path) >= (point + 1) * len(arm):
            path[point] = position.x
            point += 1
    return Walk(position.x, position.variation, area, strayed)


def judge(null: Null, scale: Scale, walks: Floats, arms: Floats) -> tuple[Floats, Floats]:
    """Return the p-value and the spread q of each run, from its `Walk` and its two arms."""
    strategy, (x, variation, area, strayed) = null.strategy, walks.T
    means = np.array([strategy.left_mean, strategy.right_mean])
    rows, mean, squares = arms[:, [null.left, 1 - null.left], :3].transpose(2, 0, 1)
    if not scale.binary:
        variation = variation * _unseen_variance(means, scale, rows, mean, squares)
    spread = np.sqrt(variation)
    pvalue = smooth_pvalue(strategy, x, spread)
    if _is_coarse(strategy, scale):
        rank, shares = _rank(pvalue, area), _left_share(strategy, strayed, rows[:, 0])
        for share in np.unique(shares):
            ranks, chosen = _lattice_null(strategy, share), shares == share
            hits = np.searchsorted(ranks, rank[chosen] + 1e-12, side="right")
            pvalue[chosen] = (1 + hits) / (1 + len(ranks))
    return pvalue, spread


def critical(
    null: Null, hypothesis: Hypothesis, spread: float, strayed: float, arms: Sequence[Arm]
) -> float:
    """Return the |x| beyond which a walk with this spread is rejected."""
    strategy, level = null.strategy, hypothesis.alpha
    if _is_coarse(strategy, hypothesis.scale):
        ranks = _lattice_null(strategy, _left_share(strategy, strayed, arms[null.left].rows).item())
        level = math.exp(ranks[max(int(level * (1 + len(ranks))) - 1, 0)])
    if not spread:
        return math.inf
    pull = (strategy.right_mean - strategy.left_mean) / (2 * spread)
    return spread * float(critical_value(level, pull))


def _is_coarse(strategy: Strategy, scale: Scale) -> bool:
    variances = (h * (1 - h) for h in (strategy.left_mean, strategy.right_mean))
    return scale.binary and strategy.n * min(variances) < COARSE


def _left_share(strategy: Strategy, strayed: Floats | float, rows: Floats | float) -> Floats:
    """Return the left arm's share of the rows to a tenth, or -1 if the strategy chose them."""
    return np.where(np.greater(strayed, 0), np.round(rows / strategy.n, 1), -1.0)


def smooth_pvalue(strategy: Strategy, x: Floats, spread: Floats) -> Floats:
    """Refer x to the Bandit distribution."""
    # Reports that all equal their null means leave no spread, and no evidence.
    spread = np.where(spread > 0, spread, np.inf)
    return tail(np.abs(x) / spread, (strategy.right_mean - strategy.left_mean) / (2 * spread))


def _unseen_variance(
    null: Floats, scale: Scale, rows: Floats, mean: Floats, squares: Floats
) -> Floats:
    """Return the factor by which the squared steps may understate a skewed variance.

    Reports whose sd exceeds their distance from a bound owe their variance to rare large
    values. A short log that lacks those looks both low and steady, so half of one is added.
    """
    size, inside = np.maximum(rows, 1), mean.clip(1e-9, 1 - 1e-9)
    own = np.maximum(squares - rows * scale.noise_variance, 0)
    skewed = np.clip(own / size / np.minimum(inside, 1 - inside) ** 2 - 1, 0, 1)
    dispersion = np.minimum((own + 0.5) / (rows * inside * (1 - inside) + 0.5), 1)
    expected = scale.noise_variance + dispersion * null * (1 - null)
    seen = np.maximum(squares / size + (mean - null) ** 2, 1e-100)
    factor: Floats = 1 + skewed * np.maximum(expected / seen - 1, 0)
    return np.asarray(np.average(factor, axis=1, weights=rows))


def _rank(pvalue: Floats, area: Floats) -> Floats:
    """Order walks by p-value and, on one point of the lattice, by how far out they stayed."""
    return np.log(np.maximum(pvalue, 1e-300)) - 1e-6 * np.log1p(area)


@functools.lru_cache(maxsize=32)
def _lattice_null(strategy: Strategy, share: float) -> Floats:
    """Simulate the ranks under the null. The seed is fixed, so that a log has one answer.

    The left arm gets this `share` of the rows at random or, if it is negative, by the strategy.
    """
    runs = int(np.clip(NULL_STEPS // strategy.n, *NULL_RUNS))
    x, spread, area = ends = np.empty((3, runs))
    compiled(_null_walks, lean=True)(strategy, share, ends, np.random.default_rng(0))
    return np.sort(_rank(smooth_pvalue(strategy, x, spread), area))


def _null_walks(strategy: Strategy, share: float, ends: Floats, rng: np.random.Generator) -> None:
    for run in range(ends.shape[1]):
        position, area = START, 0.0
        for _ in range(strategy.n):
            left = wants_left(position) if share < 0 else rng.random() < share
            rate = strategy.left_mean if left else strategy.right_mean
            position = advance(strategy, position, left, 1.0 if rng.random() < rate else 0.0)
            area += abs(position.x)
        ends[0, run], ends[1, run], ends[2, run] = position.x, math.sqrt(position.variation), area


def contradicts(arms: Sequence[Arm], hypothesis: Hypothesis, total: float) -> bool:
    """Tell whether the two-sided betting test rejects the total at 1%."""
    bets, needed = place_bets(hypothesis.scale, hypothesis.n), math.log(2 / 0.01)
    mirrored = arms[0].mean + arms[1].mean < total
    if min(arm.rows for arm in arms) == 0:
        return False
    a, b = (stake(bets, arm, mirrored) for arm in arms)
    shortfall = a.mean + b.mean - (2 - total if mirrored else total)
    return shortfall > 0 and evidence(bets, a, b, shortfall, needed)[0] >= needed
