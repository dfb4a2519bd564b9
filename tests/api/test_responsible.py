import math

import numpy as np
import pytest
from scipy import stats

import bandittest as bt
from bandittest.simulation.draw import draw_log, empty_rows
from bandittest.simulation.rewards import bernoulli

LAPLACE = bt.Laplace(1)
SIGMA = math.sqrt(0.2 * 0.8 + 2)


def logs(rule, policy, mechanism, runs):
    """Yield the arms and debiased reports of simulated trials with binary true rewards."""
    scale, rows, rng = mechanism.scale, empty_rows(rule.n), np.random.default_rng(7)
    assigner, rewards = policy.start(2, scale), bernoulli(scale.unit(np.array(rule.means)))
    for _ in range(runs):
        draw_log(assigner, rewards, scale, rows, rng)
        yield rows.arm, scale.true_mean(rows.report)


def utilities(rule, policy, runs):
    return np.array([rule.utility(*log) for log in logs(rule, policy, LAPLACE, runs)])


@pytest.mark.parametrize("means", [(2, 8), (7, 3)])
@pytest.mark.parametrize("make", [bt.Laplace, bt.RandomizedResponse])
def test_it_is_the_papers_algorithm_on_the_true_scale(means, make):
    rule = bt.ResponsibleBandit(means, sigma=12, n=300, target=4.5)
    arms, rewards = next(logs(rule, rule, make(1, bounds=(1, 11)), 1))
    utility = 0
    for row, (arm, reward) in enumerate(zip(arms, rewards, strict=True)):
        assert (arm == np.argmax(means)) == (utility <= 4.5 - (1 - row / 300) * sum(means) / 2)
        utility += reward / 300 + (reward - means[arm]) / (12 * math.sqrt(300))
    assert rule.utility(arms, rewards) == pytest.approx(utility)


@pytest.mark.parametrize("target", [None, 1.3])
def test_the_utility_follows_its_finite_law(target):
    rule = bt.ResponsibleBandit((0.2, 0.8), SIGMA, 200, target)
    sample = utilities(rule, rule, 10_000)
    assert stats.kstest(sample, rule.law().cdf).pvalue > 0.01
    assert stats.kstest(sample, rule.limit_law().cdf).pvalue < 1e-3


def test_the_limit_is_the_papers_theorem_1():
    rule, x = bt.ResponsibleBandit((0.2, 0.8), SIGMA, 10**9, target=1.3), np.linspace(-2, 3, 11)
    assert rule.limit_law().cdf(x) == pytest.approx(bt.bandit.cdf(x, -0.3, 0.5, 1.3))
    assert rule.law().cdf(x) == pytest.approx(rule.limit_law().cdf(x), abs=1e-4)


def test_it_is_more_reliable_than_epsilon_greedy():
    rule = bt.ResponsibleBandit((0.2, 0.8), SIGMA, 1000)
    assert rule.reliability(1) == pytest.approx(0.747, abs=5e-4)
    for policy, expected in [(rule, rule.reliability(1)), (bt.EpsilonGreedy(), 0.645)]:
        near = np.abs(utilities(rule, policy, 10_000) - 0.5) <= 1
        assert near.mean() == pytest.approx(expected, abs=0.013)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rule: bt.ResponsibleBandit((1, 2, 3), 1, 9), "pair"),
        (lambda rule: bt.ResponsibleBandit((1, 2), 0, 9), "sigma"),
        (lambda rule: rule.start(3, LAPLACE.scale), "two arms"),
        (lambda rule: rule.reliability(-1), "within"),
        (lambda rule: rule.utility([0], [1]), "n=2"),
        (lambda rule: rule.utility(["a", "b"], [1, 0]), "0 for the control"),
        (lambda rule: rule.utility([0, 1], [1, np.nan]), "finite"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(bt.InputError, match=message):
        call(bt.ResponsibleBandit((0.2, 0.8), 1, 2))
