"""The default algorithm: bet against each arm until all but the leader are beaten.

Each arm has a wealth that starts at 1, and is beaten when that reaches 1 / alpha. A round either
releases each arm's sum and spreads the bets over the likely best arms, or releases only the
leader's least lead and bets on ending the search.

With a tolerance, each arm has a wealth of its own against each rival, which bets that the rival is
not better by that much.
"""

import math
from typing import NamedTuple

import numpy as np

from bandittest.bestarm.batches import (
    candidates,
    first_batch,
    pair_stake,
    plan_lead,
    plan_sums,
    rates,
)
from bandittest.bestarm.beliefs import Beliefs, learn_sum, sum_variance
from bandittest.bestarm.bets import lead_bet, noise_variance, sums_bet
from bandittest.bestarm.rounds import LEAD, SUMS, Round, Search, batches, end, lead_round, room
from bandittest.core.compiled import kernel
from bandittest.core.types import Floats, Ints

FIRST_VARIANCE = 0.012  # sizes the first round's bets; the first release replaces it
MAX_LEADS_IN_A_ROW = 4  # a lead says little about any one arm, so sums must refresh the beliefs


class Mixture(NamedTuple):
    """The state between rounds.

    Attributes
    ----------
    variances : ndarray
        The variance of each arm's estimate.
    missing : ndarray
        The nats still needed to beat each arm: one row, or with a tolerance a row for each arm.
    leads : ndarray
        The number of leads in a row, in an array of one.
    """

    variances: Floats
    missing: Floats
    leads: Ints


@kernel
def start_mixture(search: Search) -> tuple[Mixture, Round]:
    """Return the state and the first round."""
    count = search.pulls.size
    missing = np.full((count if search.tolerance else 1, count), -math.log(search.alpha))
    if search.tolerance:
        missing += math.log(count - 1)  # a union over the arms that could be named wrongly
        for arm in range(count):
            missing[arm, arm] = 0
    search.means[:] = 0.5
    state = Mixture(np.full(count, FIRST_VARIANCE), missing, np.zeros(1, np.int64))
    return state, _sums_round(search, 0, np.full(count, float(first_batch(count, search.epsilon))))


@kernel
def step_mixture(search: Search, state: Mixture, last: Round, released: Ints) -> Round:
    """Settle a round's bets, learn from it, and return the next."""
    if last.kind == LEAD:
        _settle_lead(search, state, last, released[0])
        state.leads[0] += 1
    else:
        _settle_sums(search, state, last, released)
        state.leads[0] = 0
    leader = int(np.argmax(search.means))
    beliefs = _in_favour(search, state, leader)
    rivals = np.flatnonzero(beliefs.missing > 0)
    rivals = rivals[rivals != leader]
    if not rivals.size:
        return end(leader)
    if search.tolerance:
        for arm in range(search.pulls.size):
            if state.missing[arm].max() <= 0:
                return end(arm)
    plan = plan_lead(beliefs, leader, rivals, search.epsilon, search.tolerance)
    if (
        plan.size
        and state.leads[0] < MAX_LEADS_IN_A_ROW
        and plan[0].max() + plan[1].sum() <= room(search)
    ):
        return lead_round(leader, rivals, plan)
    return _sums_round(search, leader, plan_sums(beliefs, leader, search.pulls, search.epsilon))


@kernel
def _in_favour(search: Search, state: Mixture, arm: int) -> Beliefs:
    """Return the beliefs with the tolerance added to an arm's leads, and what it has to prove."""
    means = search.means - search.tolerance / 2
    means[arm] += search.tolerance
    return Beliefs(means, state.variances, state.missing[arm if search.tolerance else 0])


@kernel
def _sums_round(search: Search, leader: int, wanted: Floats) -> Round:
    """Return a round of sums that fits the pulls that are left, or else the end."""
    sizes = (wanted * min(1.0, room(search) / wanted.sum())).astype(np.int64)
    return batches(SUMS, sizes, leader) if sizes[leader] else end(-1)


@kernel
def _settle_sums(search: Search, state: Mixture, last: Round, released: Ints) -> None:
    """Settle the bets on released sums, and only then learn from them."""
    sizes, sums = np.zeros(search.pulls.size, np.int64), np.zeros(search.pulls.size)
    for batch, arm in enumerate(last.arms):
        sizes[arm], sums[arm] = last.sizes[batch], released[batch]
    beliefs = Beliefs(search.means, state.variances, state.missing[0])
    if search.tolerance:
        _bet_on_pairs(search, state, last, sizes, sums)
    else:
        _bet_on_candidates(search, beliefs, last, sizes, sums)
    for arm in last.arms:
        first = search.pulls[arm] == sizes[arm]
        learn_sum(beliefs, arm, sizes[arm], sums[arm], noise_variance(search.epsilon), first)


@kernel
def _bet_on_candidates(
    search: Search, beliefs: Beliefs, last: Round, sizes: Ints, sums: Floats
) -> None:
    backed = candidates(beliefs, last.leader, sizes)
    for b in last.arms:
        if beliefs.missing[b] > 0:
            factor = 1.0
            for a, stake in backed:
                if a != b:
                    factor += stake * _gain(search, beliefs, a, b, sizes, sums)
            beliefs.missing[b] -= math.log(factor)


@kernel
def _bet_on_pairs(search: Search, state: Mixture, last: Round, sizes: Ints, sums: Floats) -> None:
    for a in last.arms:
        beliefs = _in_favour(search, state, a)
        for b in last.arms:
            if beliefs.missing[b] > 0:
                gain = pair_stake(beliefs, a, b) * _gain(search, beliefs, a, b, sizes, sums)
                beliefs.missing[b] -= math.log1p(gain)


@kernel
def _gain(search: Search, beliefs: Beliefs, a: int, b: int, sizes: Ints, sums: Floats) -> float:
    """Return the gain on a unit stake that arm a's sum is high and arm b's low."""
    up, down = rates(beliefs, a, b, sizes, search.epsilon)
    won = sums_bet(sums[a], sizes[a], up, sums[b], sizes[b], down, search.epsilon, search.tolerance)
    return math.expm1(min(won, 700.0))


@kernel
def _settle_lead(search: Search, state: Mixture, last: Round, lead: int) -> None:
    """Settle the bets on the leader's least lead, and learn from it."""
    leader, rivals, leader_sizes = last.leader, last.arms[1::2], np.cumsum(last.sizes[::2])
    means, variances = search.means, state.variances
    missing = _in_favour(search, state, leader).missing
    beliefs = Beliefs(means, variances, missing)
    shift = precision = 0.0
    for i in np.argsort(rivals):
        arm, hurdle = rivals[i], last.hurdles[i]
        n, m = float(leader_sizes[i]), float(last.sizes[2 * i + 1])
        missing[arm] -= lead_bet(lead, hurdle, n, m, search.epsilon, search.tolerance)
        # Any rival may have been the closest, so each takes a cautious part of a Kalman update.
        noise = sum_variance(beliefs, leader, n) + sum_variance(beliefs, arm, m)
        noise += noise_variance(search.epsilon)
        surprise = (lead + hurdle - n * means[leader] + m * means[arm]) / rivals.size
        surprise /= noise + n * n * variances[leader] + m * m * variances[arm]
        means[arm] -= m * variances[arm] * surprise
        variances[arm] = 1 / (1 / variances[arm] + m * m / noise / 2 / rivals.size)
        shift += n * variances[leader] * surprise
        precision += n * n / noise / 2 / rivals.size
    means[leader] += shift
    variances[leader] = 1 / (1 / variances[leader] + precision)
