"""The betting martingale behind the test.

Each of two arms bets that its mean exceeds a candidate m. A row moves one arm's wealth only, so
the product of the two is a supermartingale at the true means under any assignment rule, and so
is its average over a prior on both bets. The least such average over the pairs of means with a
given sum is the evidence against that sum. Mirroring one arm turns the sum into a difference.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from bandittest.core.compiled import kernel
from bandittest.core.scale import GAUSSIAN, LAPLACE, Scale
from bandittest.core.types import Floats
from bandittest.methods.betting.arms import AMPLY_VARIED, Arm, varied

BETS = 45
BETS_PER_HALVING = 3
# Without bounds an arm needs this many rows apart from its commonest value.
ENOUGH_VARIED = 20
# A plan cannot know the variance, so its prior is shared between these rates of a binary reward.
PLANNED_RATES = {0.5: 0.7, 0.15: 0.15, 0.04: 0.1, 0.008: 0.05}
TOLERANCE = 1e-10


class Bets(NamedTuple):
    """The bets, what each costs per row for the noise, and the prior over pairs of them.

    Folded reports are bounded rewards that may lie `reach` outside [0, 1].
    """

    size: Floats
    growth: Floats
    cost: Floats
    prior: Floats
    bounded: bool
    noisy: bool
    reach: float = 0.0


class Stake(NamedTuple):
    """One arm's wealth, as a function of how far the candidate falls short of the arm's `mean`.

    The shortfall may run from `least` to `most`; `spread` is roughly its sampling variance.
    """

    gain: Floats
    tilt: Floats
    rows: float
    mean: float
    least: float
    most: float
    spread: float


@functools.lru_cache(maxsize=64)
def place_bets(scale: Scale, n: float | None) -> Bets:
    """Choose the bets before any data, for a planned size `n` of both arms together or none."""
    span = 1 + 2 * scale.reach
    top = 4.0 / span if scale.bounded else 2.0
    if scale.spread and not scale.reach:
        top = min(top, {LAPLACE: 0.9, GAUSSIAN: 2.0}[scale.noise] / scale.spread)
    planned = None
    if n is not None:
        means = scale.intercept + scale.slope * np.array(list(PLANNED_RATES))
        variances = means * (1 - means) + scale.noise_variance
        planned = (n * np.where(scale.bounded, variances, 1)).tolist()
    size, prior = bets_below(top, planned)
    if scale.reach:
        growth = np.expm1(size * span)  # for each span, from the least report up
        growth /= span + growth * scale.reach
        return Bets(size, growth, 0 * size, prior, True, False, scale.reach)
    noise = (size * scale.spread) ** 2
    cost = -np.log1p(-noise) if scale.noise == LAPLACE else noise / 2
    return Bets(size, np.expm1(size), cost, prior, scale.bounded, scale.spread > 0)


def bets_below(top: float, planned: list[float] | None) -> tuple[Floats, Floats]:
    """Return the bets up to `top`, and the prior over pairs of them.

    `planned` has the variance of the planned rows' sum at each of the `PLANNED_RATES`.
    """
    index = np.arange(BETS)
    i, j = np.meshgrid(index, index)
    prior = 1 / ((np.minimum(i, j) + 6) * (1 + ((i - j) / 3) ** 2))
    prior /= prior.sum()
    if planned is not None:
        prior *= 0.1
        for variance, share in zip(planned, PLANNED_RATES.values(), strict=True):
            best = BETS_PER_HALVING * math.log2(top * math.sqrt(variance) / 3.2)
            centre = min(max(best, 0), BETS - 1)
            bump = np.exp(-((((i + j) / 2 - centre) / 1.5) ** 2 + ((i - j) / 2.5) ** 2) / 2)
            prior += 0.9 * share * bump / bump.sum()
    return top * 2.0 ** (-index / BETS_PER_HALVING), prior


@kernel
def stake(bets: Bets, arm: Arm, mirrored: bool) -> Stake:
    """Settle the bets on an arm's reports x or, if `mirrored`, on 1 - x."""
    rows, mean = arm.rows, 1 - arm.mean if mirrored else arm.mean
    if not bets.bounded:
        variance = _cautious_variance(arm)
        tilt = bets.size / math.sqrt(variance)
        spread = variance / max(rows, 1.0)
        return Stake(-rows * bets.size**2 / 2, tilt, rows, mean, -math.inf, math.inf, spread)
    # Noise can push a mean past 1. Ignoring that luck keeps every interval from being empty.
    mean = min(mean, 1.0)
    height = mean + bets.reach  # above the least report
    if bets.noisy:
        gain = rows * (bets.size * mean - bets.cost)
    else:
        # Among reports with this mean and variance, the sum of log(1 + growth * x) is least when
        # each is the least possible or `atom` above that. For binary reports that is exact.
        gain = rows * np.log1p(-bets.growth * bets.reach)
        if rows * height > 0:
            atom = height + arm.squares / (rows * height)
            gain += height / atom * (rows * np.log1p(bets.growth * (atom - bets.reach)) - gain)
    spread = (arm.squares + 0.25) / (rows + 1) ** 2
    mean = max(mean, 0.0)  # the gain has paid for bad luck, and candidates lie in [0, 1]
    return Stake(gain, bets.growth, rows, mean, mean - 1, mean, spread)


@kernel
def _cautious_variance(arm: Arm) -> float:
    """Estimate a variance from above, since skewed samples that run low also look steady."""
    informative = min(varied(arm), AMPLY_VARIED)
    if informative < ENOUGH_VARIED or arm.squares <= 0:
        return math.inf
    return arm.squares / (arm.rows - 1) * (1 + 40 / informative - 40 / AMPLY_VARIED)


@kernel
def _wealth(arm: Stake, shortfall: float, bounded: bool) -> tuple[float, Floats]:
    """Return a log scale, and each bet's wealth and its two derivatives in units of it."""
    if bounded:
        expected = (arm.mean - shortfall) * arm.tilt
        log_wealth = arm.gain - arm.rows * np.log1p(expected)
        rate = arm.tilt / (1 + expected)
    else:
        log_wealth = arm.gain + arm.rows * shortfall * arm.tilt
        rate = arm.tilt
    peak = log_wealth.max()
    terms = np.empty((3, BETS))
    terms[0] = np.exp(np.maximum(log_wealth - peak, -100.0))  # denormal numbers are slow
    terms[1] = terms[0] * rate * arm.rows
    terms[2] = terms[1] * rate * (arm.rows + bounded)
    return peak, terms


@kernel
def evidence(
    bets: Bets, a: Stake, b: Stake, shortfall: float, needed: float
) -> tuple[float, float]:
    """Return the least log wealth over the ways to split `shortfall`, and its derivative.

    The log wealth is convex in the split, so safeguarded Newton steps find the minimum. The
    search ends early once it is known to be below `needed`.
    """
    if math.isinf(a.spread + b.spread):
        return -math.inf, 0.0
    first, last = max(a.least, shortfall - b.most), min(a.most, shortfall - b.least)
    split = min(max(shortfall * a.spread / (a.spread + b.spread), first), last)
    reach = 3 * math.sqrt(a.spread + b.spread) + abs(shortfall)
    low, high = -math.inf, math.inf
    for _ in range(100):
        peak_a, terms_a = _wealth(a, split, bets.bounded)
        peak_b, terms_b = _wealth(b, shortfall - split, bets.bounded)
        sums = terms_a @ bets.prior @ terms_b.T
        value = peak_a + peak_b + math.log(sums[0, 0])
        sums /= sums[0, 0]
        slope = sums[1, 0] - sums[0, 1]
        curvature = max(sums[2, 0] - 2 * sums[1, 1] + sums[0, 2] - slope**2, abs(slope) / reach)
        if value < needed or slope**2 <= TOLERANCE * curvature:
            break
        low, high = (low, split) if slope > 0 else (split, high)
        step = min(max(split - slope / curvature, first), last)
        if step == split:
            break
        split = step if low < step < high else (low + high) / 2
    return value, sums[1, 0] if a.least < split < a.most else sums[0, 1]


@kernel
def reach(bets: Bets, a: Stake, b: Stake, needed: float) -> float:
    """Return the shortfall at which the evidence is `needed`, or the largest possible one."""
    most = a.most + b.most
    shortfall = min(4 * math.sqrt(a.spread + b.spread), most)
    if math.isinf(shortfall):
        return shortfall
    low, high = 0.0, math.inf
    for _ in range(100):
        value, slope = evidence(bets, a, b, shortfall, -math.inf)
        step = min(shortfall + (needed - value) / slope, most) if slope > 0 else most
        if step == shortfall or abs(value - needed) < 1e-6:
            return step
        low, high = (shortfall, high) if value < needed else (low, shortfall)
        shortfall = step if low < step < high else (low + high) / 2
    return high
