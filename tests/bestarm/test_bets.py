"""The error proof's inequalities, by summing over every outcome."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, dlaplace

from bandittest.bestarm.batches import MAX_RATE, candidates, rates
from bandittest.bestarm.beliefs import Beliefs
from bandittest.bestarm.bets import (
    lead_bet,
    lead_hurdle,
    noise_cumulant,
    noise_variance,
    reward_cumulant,
    sums_bet,
)

NOISE = np.arange(-400, 401)
sizes, budgets, shares = st.integers(1, 30), st.floats(0.3, 3), st.floats(0.05, 0.8)
probabilities = st.integers(0, 20).map(lambda twentieths: twentieths / 20)
tolerances = st.sampled_from([0, 0.02, 0.3, 0.95])


def sum_law(n, mean):
    return binom.pmf(np.arange(n + 1), n, mean)


def release_law(n, mean, epsilon):
    mass = np.convolve(sum_law(n, mean), dlaplace.pmf(NOISE, epsilon))
    return NOISE[0] + np.arange(mass.size), mass


def expected_sums_bet(n, mean_up, up, m, mean_down, down, epsilon, tolerance):
    (y, p), (z, q) = release_law(n, mean_up, epsilon), release_law(m, mean_down, epsilon)
    with np.errstate(divide="ignore"):
        log_mass = np.log(p)[:, None] + np.log(q)
    return np.exp(log_mass + sums_bet(y[:, None], n, up, z, m, down, epsilon, tolerance)).sum()


def expected_lead_bet(n, leader, m, rival, hurdle, epsilon, tolerance):
    values, mass = release_law(n, leader, epsilon)
    mass = np.convolve(mass, sum_law(m, rival)[::-1])
    leads = values[0] - m - hurdle + np.arange(mass.size)
    return mass @ np.exp([lead_bet(lead, hurdle, n, m, epsilon, tolerance) for lead in leads])


@given(budgets, shares)
def test_the_noise_has_scipys_moments(epsilon, share):
    rate = share * epsilon
    expected = np.exp(dlaplace.logpmf(NOISE[200:-200], epsilon) + rate * NOISE[200:-200]).sum()
    assert noise_cumulant(rate, epsilon) == pytest.approx(math.log(expected), rel=1e-4)
    assert noise_variance(epsilon) == pytest.approx(dlaplace.var(epsilon))


def means_apart(p, q, tolerance):
    low, high = sorted((p, q))
    return low * (1 - tolerance), high * (1 - tolerance) + tolerance


@given(sizes, sizes, probabilities, probabilities, shares, shares, budgets, tolerances)
def test_a_bet_on_sums_against_the_better_arm_cannot_gain(n, m, p, q, u, v, epsilon, tolerance):
    low, high = means_apart(p, q, tolerance)
    assert (
        expected_sums_bet(n, low, u * epsilon, m, high, v * epsilon, epsilon, tolerance) <= 1 + 1e-9
    )


@given(sizes, sizes, probabilities, probabilities, st.integers(-30, 40), budgets, tolerances)
def test_a_bet_on_the_lead_over_the_better_arm_cannot_gain(n, m, p, q, hurdle, epsilon, tolerance):
    low, high = means_apart(p, q, tolerance)
    assert expected_lead_bet(n, low, m, high, hurdle, epsilon, tolerance) <= 1 + 1e-9


@pytest.mark.parametrize("tolerance", [0, 0.1])
def test_both_bets_are_fair_at_the_hardest_means(tolerance):
    low, high = (1 - tolerance) / 2, (1 + tolerance) / 2
    assert expected_sums_bet(20, low, 0.3, 20, high, 0.3, 1, tolerance) == pytest.approx(1)
    assert expected_lead_bet(20, low, 20, high, 25, 1, tolerance) == pytest.approx(1)


@given(sizes, sizes, st.floats(0.01, 4), st.floats(0.01, 4), tolerances)
def test_the_closed_form_is_the_maximum(n, m, up, down, tolerance):
    x = np.linspace(0, 1 - tolerance, 20_001)
    prices = n * np.log1p(x * np.expm1(up)) + m * np.log1p((x + tolerance) * np.expm1(-down))
    assert -1e-9 <= reward_cumulant(n, up, m, down, tolerance) - prices.max() < 1e-4


@given(st.floats(0.01, 200), sizes, sizes, budgets, tolerances)
def test_the_hurdle_is_the_least_that_ends_the_search(missing, n, m, epsilon, tolerance):
    rest = n, m, epsilon, tolerance
    hurdle = lead_hurdle(missing, *rest)
    assert lead_bet(0, hurdle - 1, *rest) <= missing < lead_bet(0, hurdle, *rest)


@given(
    st.lists(
        st.tuples(st.floats(-3, 4), st.floats(1e-8, 9), st.integers(1, 10**9)),
        min_size=2,
        max_size=12,
    ),
    st.sampled_from([1e-6, 0.01, 1, 50, math.inf]),
)
def test_any_beliefs_give_stakes_and_rates_that_the_proof_allows(arms, epsilon):
    means, variances, pulls = map(np.array, zip(*arms, strict=True))
    beliefs = Beliefs(means, variances, np.ones(len(arms)))
    backed = candidates(beliefs, means.argmax(), pulls)
    assert 0 < sum(stake for _, stake in backed) < 1
    for a, _ in backed:
        for b in set(range(len(arms))) - {a}:
            assert all(0 < r < min(epsilon, MAX_RATE) for r in rates(beliefs, a, b, pulls, epsilon))
