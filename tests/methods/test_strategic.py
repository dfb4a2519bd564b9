import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import bandittest as bt

Test = bt.SequentialTwoArmTest
FORMULA = "reward ~ arm"
NULL = {"margin": 0.6, "total": 1}
MECHANISMS = [None, bt.Laplace(0.5), bt.Gaussian(0.5, 0.02), bt.RandomizedResponse(0.5)]


def papers_trial(n, sigma, rng):
    """Run Lemma 1 and equation 1 of Zhao et al. (2024) as printed, with c = d / 2."""
    t, log = 0.0, []
    for m in range(1, n + 1):
        left = t <= 0.5 - (1 - (m - 1) / n) * 0.5
        mean = 0.8 if left else 0.2
        report = (rng.random() < mean) + rng.laplace()
        t += report / n + (report - mean) / (sigma * np.sqrt(n))
        log.append(("treatment" if left else "control", report, mean))
    return t, pd.DataFrame(log, columns=["arm", "reward", "mean"])


@pytest.mark.parametrize("n", [50, 3000])  # in plain Python, and compiled
def test_the_statistic_is_the_papers_and_its_tail_has_the_closed_form(n):
    t, log = papers_trial(n, 1.5, np.random.default_rng(n))
    result = Test(**NULL, sigma=1.5, mechanism=bt.Laplace(1)).fit(FORMULA, log)
    assert result.statistic == pytest.approx(t, abs=1e-10)
    assert result.details["followed"]
    q = np.linalg.norm(log["reward"] - log["mean"]) * (1 / n + 1 / (1.5 * np.sqrt(n)))
    z, a = abs(t - 0.5) / q, -0.3 / q
    assert result.pvalue == pytest.approx(norm.cdf(a - z) + np.exp(2 * a * z) * norm.cdf(-z - a))


@pytest.mark.parametrize("policy", [None, bt.Uniform(), bt.EpsilonGreedy(), bt.Thompson()])
@pytest.mark.parametrize("mechanism", MECHANISMS)
@pytest.mark.parametrize(("n", "least", "most"), [(20, 0.03, 0.065), (50, 0.04, 0.06)])
def test_size(policy, mechanism, n, least, most):
    test = Test(**NULL, mechanism=mechanism)
    found = bt.simulate(test, (0.2, 0.8), n, policy=policy, runs=20_000, rng=0)
    assert least <= found.rejection_rate <= most


@pytest.mark.parametrize("policy", [bt.EpsilonGreedy(), bt.Thompson()])
def test_a_greedy_log_deep_inside_the_null_is_not_rejected(policy):
    found = bt.simulate(Test(margin=0.2, total=1), (0.2, 0.8), 1000, policy=policy, runs=500, rng=0)
    assert found.rejection_rate < 0.01


@given(st.floats(-1000, 1000), st.floats(0.01, 1000), st.integers(0, 100))
def test_units_change_no_pvalue(low, width, seed):
    unit = Test(**NULL, mechanism=bt.Laplace(1))
    log = bt.simulate_log(unit, (0.3, 0.7), 60, rng=seed)
    mechanism = bt.Laplace(1, (low, low + width))
    other = Test(margin=0.6 * width, total=2 * low + width, mechanism=mechanism)
    result = other.fit(FORMULA, log.assign(reward=low + width * log["reward"]))
    assert result.pvalue == pytest.approx(unit.fit(FORMULA, log).pvalue, rel=1e-6)
    assert result.estimate == pytest.approx(width * unit.fit(FORMULA, log).estimate, rel=1e-6)


def test_greater_is_less_with_the_arms_swapped():
    log = bt.simulate_log(Test(**NULL), (0.3, 0.7), 300, sd=0.2, rng=0)
    less = Test(**NULL).fit(FORMULA, log)
    greater = Test(margin=-0.6, total=1, alternative="greater")
    assert greater.fit(FORMULA, log, control="treatment").pvalue == less.pvalue


def test_a_wrong_total_and_a_stray_log_are_pointed_out():
    log = bt.simulate_log(Test(), (0.35, 0.95), 3000, rng=0)
    notes = " ".join(Test(**NULL).fit(FORMULA, log).notes)
    assert "departs from the strategy" in notes
    assert "do not add up to total=" in notes


def test_a_log_that_stayed_on_one_arm_is_tested():
    log = {"arm": ["treatment"] * 40, "reward": [0, 0, 1, 0] * 10}
    result = Test(**NULL).fit(FORMULA, log, control="control")
    assert (result.reject, result.estimate) == (True, -0.5)
    assert "nan" not in result.summary()


def test_rows_out_of_order_are_refused_until_time_restores_it():
    log = bt.simulate_log(Test(**NULL), (0.2, 0.8), 300, rng=0).rename_axis("t").reset_index()
    ordered = log.sort_values("reward")
    with pytest.raises(bt.DesignError, match="time='t'"):
        Test(**NULL).fit(FORMULA, ordered)
    assert Test(**NULL).fit(FORMULA, ordered, time="t") == Test(**NULL).fit(FORMULA, log)
    with pytest.raises(bt.DesignError, match="counts"):
        Test(**NULL).fit("s / n ~ arm", {"arm": [0, 1], "s": [2, 8], "n": [10, 10]})


def test_there_is_no_pvalue_before_the_planned_size():
    log = bt.simulate_log(Test(**NULL), (0.2, 0.8), 100, rng=0)
    with pytest.raises(bt.DesignError, match="100 of the n=200"):
        Test(**NULL, n=200).fit(FORMULA, log)
