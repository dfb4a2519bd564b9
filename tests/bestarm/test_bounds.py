import math

import pytest

import bandittest as bt

MEANS = (0.95, 0.9, 0.9, 0.9, 0.5)
T_KL, T_TV, T_GAUSSIAN = 395.54154902909363, 82.22222222222223, 5981.202668206895


def test_each_bound_follows_its_formula():
    bound, nats = bt.best_arm_bound(MEANS, 0.1), math.log(1 / 0.03)
    assert bound.samples == pytest.approx(931.1513196762304 * nats)
    assert bound.privacy_cost == pytest.approx(2.35, abs=0.005)
    assert bound.nonprivate_samples == pytest.approx(T_KL * 0.98 * math.log(99))
    local = T_GAUSSIAN / 2 / (math.exp(0.2) * math.expm1(0.1) ** 2)
    assert bound.local_samples == pytest.approx(local * math.log(1 / 0.024))
    assert bound.classic.switch_epsilon == pytest.approx(T_TV / (6 * T_KL))


@pytest.mark.parametrize(
    ("epsilon", "regime", "time"), [(0.1, "low privacy", T_KL), (0.01, "high privacy", T_TV / 0.06)]
)
def test_the_classic_bound_has_two_regimes(epsilon, regime, time):
    classic = bt.best_arm_bound(MEANS, epsilon).classic
    assert (classic.regime, classic.samples) == (regime, pytest.approx(time * math.log(1 / 0.03)))


@pytest.mark.parametrize("epsilon", [1e3, math.inf])
def test_a_vast_budget_costs_nothing(epsilon):
    bound = bt.best_arm_bound(MEANS, epsilon)
    assert bound.privacy_cost == pytest.approx(1)
    assert bound.local_samples == pytest.approx(T_KL * math.log(1 / 0.024))


def test_bounds_are_never_negative():
    bound = bt.best_arm_bound(MEANS, 1, alpha=0.45)
    assert bound.samples == bound.classic.samples == bound.local_samples == 0


def test_the_summary_says_that_a_bound_is_not_a_sample_size():
    assert "not a sample size" in str(bt.best_arm_bound(MEANS, 0.1))


@pytest.mark.parametrize(
    ("epsilon", "alpha", "name"),
    [(0, 0.01, "epsilon"), (math.nan, 0.01, "epsilon"), (1, 0, "alpha"), (1, 0.5, "alpha")],
)
def test_bad_settings_are_refused(epsilon, alpha, name):
    with pytest.raises(bt.InputError, match=name):
        bt.best_arm_bound(MEANS, epsilon, alpha)
