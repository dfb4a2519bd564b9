"""Bets against an arm. Each factor has mean at most 1 if that arm leads by the tolerance or more.

The default algorithm's error guarantee rests on this, whatever chooses the arguments from past
releases; docs/best-arm.md has the proof.
"""

import math

from bandittest.core.compiled import kernel

STAKE = 0.73  # the share of the wealth that rides on a lead; the rest survives a failure


@kernel
def reward_cumulant(n_up: float, up: float, n_down: float, down: float, tolerance: float) -> float:
    """Return the largest log E exp(up S - down R), if R's bits lead S's in mean by `tolerance`."""
    a, b = math.expm1(up), -math.expm1(-down)
    x = (n_up * a * (1 - tolerance * b) - n_down * b) / (a * b * (n_up + n_down))
    x = min(max(x, 0.0), 1 - tolerance)
    return n_up * math.log1p(x * a) + n_down * math.log1p(-(x + tolerance) * b)


@kernel
def noise_variance(epsilon: float) -> float:
    """Return the variance of integer Laplace noise Z."""
    return 2 * math.exp(-epsilon) / math.expm1(-epsilon) ** 2


@kernel
def noise_cumulant(rate: float, epsilon: float) -> float:
    """Return log E exp(rate Z), for a rate below epsilon."""
    return -math.log1p(-2 * noise_variance(epsilon) * math.sinh(rate / 2) ** 2)


@kernel
def sums_bet(
    y_up: float,
    n_up: float,
    up: float,
    y_down: float,
    n_down: float,
    down: float,
    epsilon: float,
    tolerance: float,
) -> float:
    """Return the log factor of a bet that one released sum is high and another low."""
    noise = noise_cumulant(up, epsilon) + noise_cumulant(down, epsilon)
    return up * y_up - down * y_down - reward_cumulant(n_up, up, n_down, down, tolerance) - noise


@kernel
def lead_bet(
    lead: float, hurdle: float, n_leader: float, n_rival: float, epsilon: float, tolerance: float
) -> float:
    """Return the log factor of a bet that a released lead is not negative."""
    prize = epsilon * hurdle - _lead_price(n_leader, n_rival, epsilon, tolerance)
    return math.log(1 - STAKE + STAKE * math.exp(min(prize + 3 * epsilon * min(lead, 0), 700)))


@kernel
def lead_hurdle(
    missing: float, n_leader: float, n_rival: float, epsilon: float, tolerance: float
) -> int:
    """Return the least hurdle at which `lead_bet` pays more than the missing evidence."""
    prize = missing + math.log((1 - (1 - STAKE) * math.exp(-missing)) / STAKE)
    return math.floor((prize + _lead_price(n_leader, n_rival, epsilon, tolerance)) / epsilon) + 1


@kernel
def _lead_price(n_leader: float, n_rival: float, epsilon: float, tolerance: float) -> float:
    q = math.exp(-epsilon)
    return reward_cumulant(n_leader, epsilon, n_rival, epsilon, tolerance) + math.log1p(
        -q / (1 + q) ** 2
    )
