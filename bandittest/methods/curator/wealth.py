"""The betting martingale on a curator's pooled sums, exact under any rule that sees only those.

With Y and C an arm's noisy total and spread over k releases of n rows, and psi the noise's
cumulant generating function, a bet l against the mean m has the log wealth

    l min(Y, n) + g C - k psi(l) - k psi(g) - n log(1 + (e^l - 1) m),    g = l - 1 + e^-l.

It is a supermartingale because l x + g x (1 - x) <= log(1 + (e^l - 1) x) on [0, 1].
"""

import functools
from typing import NamedTuple

import numpy as np

from bandittest.core.types import Floats
from bandittest.data.curator.releases import Releases
from bandittest.methods.analysis import ArmMeans
from bandittest.methods.betting.evidence import own_limits
from bandittest.methods.betting.martingale import PLANNED_RATES, Bets, Stake, bets_below
from bandittest.methods.curator.schedule import affordable_batches
from bandittest.privacy.curator import NoisySums


class Pooled(NamedTuple):
    """One arm's releases added up, for unit rewards."""

    rows: float
    mean: float
    spread: float
    releases: float


def pool(log: Releases) -> list[Pooled]:
    """Add up each arm's releases."""
    arms = len(log.labels)
    rows, total = (log.sums(values, log.arm, arms) for values in (None, log.reward))
    others = (np.bincount(log.arm, values, arms) for values in (log.spread, None))
    return [Pooled(*arm) for arm in np.transpose([rows, total / rows.clip(1), *others]).tolist()]


@functools.lru_cache(maxsize=64)
def place_bets(curator: NoisySums, n: float | None) -> Bets:
    """Choose the bets before any data, for a planned size `n` of both arms together or none."""
    planned = None
    if n is not None:
        noise = 2 * affordable_batches(curator, n) * curator.noise_variance
        planned = [n * rate * (1 - rate) + noise for rate in PLANNED_RATES]
    size, prior = bets_below(min(4.0, 0.8 * curator.epsilon), planned)
    cost = curator.noise_cumulants(size)[0] + curator.noise_cumulants(_on_spread(curator, size))[0]
    return Bets(size, np.expm1(size), cost, prior, True, True)


def stakes(curator: NoisySums, bets: Bets, arms: list[Pooled]) -> list[tuple[Stake, Stake]]:
    """Settle the bets on each arm's rewards x, and on 1 - x."""
    return [(_stake(curator, bets, arm, False), _stake(curator, bets, arm, True)) for arm in arms]


def arm_means(curator: NoisySums, arms: list[Pooled]) -> ArmMeans:
    """Return each arm's mean with limits that hold under any rule and at any time."""
    bets = place_bets(curator, None)
    limits = functools.partial(_own_limits, curator, bets, arms)
    return ArmMeans(np.array([arm.mean for arm in arms]), limits)


def _own_limits(
    curator: NoisySums, bets: Bets, arms: list[Pooled], level: float
) -> tuple[Floats, Floats]:
    return own_limits(bets, stakes(curator, bets, arms), level)


def _stake(curator: NoisySums, bets: Bets, arm: Pooled, mirrored: bool) -> Stake:
    rows, mean = arm.rows, min(1 - arm.mean if mirrored else arm.mean, 1.0)
    gain = bets.size * rows * mean + _on_spread(curator, bets.size) * arm.spread
    mean = max(mean, 0.0)  # the gain has paid for bad luck, and candidates lie in [0, 1]
    variance = rows * mean * (1 - mean) + arm.releases * curator.noise_variance + 0.25
    spread = variance / (rows + 1) ** 2
    return Stake(gain - arm.releases * bets.cost, bets.growth, rows, mean, mean - 1, mean, spread)


def _on_spread(curator: NoisySums, size: Floats) -> Floats:
    return 0 * size if curator.binary else size + np.expm1(-size)
