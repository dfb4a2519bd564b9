"""The default algorithm's batch sizes and stakes.

These choices read only past releases, so they decide how soon it stops and not how often it errs.
The constants were tuned by simulation.
"""

import math

import numpy as np

from bandittest.bestarm.beliefs import Beliefs, gap, inside, reward_variance
from bandittest.bestarm.bets import lead_hurdle, noise_cumulant, noise_variance
from bandittest.core.compiled import kernel
from bandittest.core.types import Floats, Ints

MAX_RATE = 4.0  # nats staked on one reward; epsilon is the other limit
MAX_CANDIDATES = 8


@kernel
def first_batch(arms: int, epsilon: float) -> int:
    """Return the size of every arm's first batch, at which the noise stops drowning large gaps."""
    # Among many arms, most are far behind the best and need less.
    return math.ceil((30 / math.expm1(min(epsilon, MAX_RATE)) + 1) / math.pow(min(arms, 50), 1 / 6))


@kernel
def plan_sums(beliefs: Beliefs, leader: int, pulls: Ints, epsilon: float) -> Floats:
    """Return each arm's next batch size for a round of released sums."""
    sizes = np.zeros(pulls.size)
    noise, least = noise_variance(epsilon), first_batch(pulls.size, epsilon) / 3
    largest = squares = 0.0
    for arm in range(pulls.size):
        if arm == leader:
            continue
        lead, error = gap(beliefs, leader, arm)
        if beliefs.missing[arm] <= 0:
            # Were the best arm beaten by bad luck and never seen again, a tie among the others
            # would last for ever.
            if lead < 2 * error * math.log(pulls[leader] / pulls[arm] / 2):
                sizes[arm] = pulls[arm]
            continue
        lead = max(lead, 1.5 * error)
        middle = inside((beliefs.means[leader] + beliefs.means[arm]) / 2, error / 2)
        variance, limit = middle * (1 - middle), min(epsilon, MAX_RATE)
        rate = min(1 / (2 * variance / lead + 1 / (2 * limit)), 0.9 * limit)
        wanted = beliefs.missing[arm] + 1.7 * noise_cumulant(rate, epsilon)
        wanted /= rate * (lead - rate * variance)
        # Small batches adapt best, but each one pays for a draw of noise.
        ample = 15 * noise / variance
        sizes[arm] = max(min(wanted, 3 * pulls[arm], ample), least, pulls[arm] / 12)
        matched = sizes[arm] * _leader_ratio(middle, rate)
        largest, squares = max(largest, matched), squares + matched**2
    # Against m like rivals the leader needs sqrt(m) times their pulls if sampling error dominates,
    # and little more than they do if noise dominates.
    sampling = largest * reward_variance(beliefs.means[leader], beliefs.variances[leader] ** 0.5)
    power = (sampling + 0.3 * noise) / (sampling + noise) / 2
    sizes[leader] = 0.85 * largest * (squares / largest**2) ** power
    return np.ceil(sizes)


@kernel
def candidates(beliefs: Beliefs, leader: int, sizes: Ints) -> list[tuple[int, float]]:
    """Return the arms that may well be the best, and the share of wealth to stake on each."""
    odds = np.zeros(sizes.size)
    for arm in range(sizes.size):
        lead, error = gap(beliefs, leader, arm)
        odds[arm] = math.exp(-2.5 * lead / error) if sizes[arm] else 0.0
    backed = []
    for _ in range(MAX_CANDIDATES):
        arm = int(np.argmax(odds))
        if odds[arm] > 0.02:
            backed.append((arm, float(odds[arm])))
            odds[arm] = 0
    total = 0.09  # kept back, so that the stakes come to less than 1
    for _, weight in backed:
        total += weight
    return [(arm, weight / total) for arm, weight in backed]


@kernel
def pair_stake(beliefs: Beliefs, a: int, b: int) -> float:
    """Return the share of a pair's own wealth to stake on arm a against arm b."""
    return 0.9 if beliefs.means[a] > beliefs.means[b] else 0.3


@kernel
def rates(beliefs: Beliefs, a: int, b: int, sizes: Ints, epsilon: float) -> tuple[float, float]:
    """Return the nats to stake on each reward of arm a and against each of b, both below epsilon.

    The two are matched so that the bet's price is greatest at the arms' likely common mean.
    """
    lead, error = gap(beliefs, a, b)
    n, m = float(sizes[a]), float(sizes[b])
    x = inside((n * beliefs.means[a] + m * beliefs.means[b]) / (n + m), error / 2)
    lead_if_best = (lead + math.sqrt(lead**2 + 8 * error**2)) / 2
    variance = x * (1 - x) * (1 / n + 1 / m) + noise_variance(epsilon) * (1 / n**2 + 1 / m**2)
    inverse_limit = 1 / math.expm1(min(epsilon, MAX_RATE))
    slope = 1 / (
        variance / lead_if_best + max((inverse_limit + x) / n, (inverse_limit + 1 - x) / m)
    )
    return math.log1p(slope / (n - slope * x)), -math.log1p(-slope / (m + slope * x))


@kernel
def plan_lead(
    beliefs: Beliefs, leader: int, rivals: Ints, epsilon: float, tolerance: float
) -> Ints:
    """Return the leader's sizes, the rivals' and the hurdles that should end the search.

    There are no columns if the leader is in doubt, or if sampling error outweighs the noise: the
    least of several noisy leads would then waste more than the single draw of noise saves.
    """
    plan = np.zeros((3, rivals.size), np.int64)
    if epsilon >= MAX_RATE:
        return plan[:, :0]
    crowd = math.log(rivals.size)
    for i, arm in enumerate(rivals):
        lead, error = gap(beliefs, leader, arm)
        if lead < (0.5 + 1.65 * math.sqrt(crowd)) * error:
            return plan[:, :0]
        lead = min(max(lead - 0.15 * (1 + crowd) * error, 1.5 * error), 1.0)
        x = inside((beliefs.means[leader] + beliefs.means[arm]) / 2, lead / 2)
        ratio = _leader_ratio(x, epsilon)
        gain = ratio * (epsilon * (x + lead / 2) - math.log1p(x * math.expm1(epsilon)))
        gain -= epsilon * (x - lead / 2) + math.log1p(x * math.expm1(-epsilon))
        if gain < 0.6 * epsilon * lead:
            return plan[:, :0]
        size = math.ceil((beliefs.missing[arm] + 0.5 + 0.45 * crowd) / gain)
        plan[0, i], plan[1, i] = math.ceil(ratio * size), size
        plan[2, i] = lead_hurdle(beliefs.missing[arm], plan[0, i], size, epsilon, tolerance)
    return plan


@kernel
def _leader_ratio(mean: float, rate: float) -> float:
    """Return the leader's pulls per rival's pull that make a bet at one rate dearest at `mean`."""
    return (1 + mean * math.expm1(rate)) / (1 + (1 - mean) * math.expm1(rate))
