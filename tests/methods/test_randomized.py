import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats import proportion

import bandittest as bt

SIDES = ["two-sided", "less", "greater"]


def design(**options):
    return bt.SequentialTwoArmTest(assignment="randomized", **options)


def rates(s0, n0, s1, n1, **options):
    return design(**options).fit("s / n ~ arm", {"arm": [0, 1], "s": [s0, s1], "n": [n0, n1]})


@pytest.mark.parametrize("alternative", SIDES)
def test_welch_agrees_with_scipy(alternative):
    rng = np.random.default_rng(0)
    control, treated = 1e9 + rng.normal(0, 1, 12), 1e9 + rng.normal(1, 3, 30)
    log = {"arm": [0] * 12 + [1] * 30, "reward": np.r_[control, treated]}
    result = design(alternative=alternative, margin=0.5).fit("reward ~ arm", log)
    peer = stats.ttest_ind(
        treated - 1e9 - 0.5, control - 1e9, equal_var=False, alternative=alternative
    )
    assert result.method == "welch"
    assert_allclose([result.statistic, result.pvalue], [peer.statistic, peer.pvalue], rtol=1e-5)
    assert_allclose(
        result.confidence_interval(), np.add(peer.confidence_interval(), 0.5), rtol=1e-5
    )


def test_the_score_test_agrees_with_statsmodels():
    result = rates(52, 307, 27, 295)
    statistic, pvalue = proportion.proportions_ztest([27, 52], [295, 307])
    assert result.method == "score"
    assert_allclose([result.statistic, result.pvalue], [statistic, pvalue])


def test_the_score_interval_agrees_with_a_published_table():
    # Newcombe (1998), Statistics in Medicine 17, table II: Mee's interval for 56/70 against 48/80.
    assert_allclose(rates(48, 80, 56, 70).confidence_interval(), [0.0533, 0.3377], atol=5e-5)


@given(st.integers(0, 4), st.integers(4, 500), st.integers(0, 4), st.integers(4, 500))
def test_small_counts_get_fishers_test(s0, n0, s1, n1):
    table = [[s1, n1 - s1], [s0, n0 - s0]]
    for side in ("less", "greater"):
        result = rates(s0, n0, s1, n1, alternative=side)
        if result.method == "exact":
            assert result.pvalue == pytest.approx(stats.fisher_exact(table, side).pvalue, rel=1e-7)
    low, high = rates(s0, n0, s1, n1).confidence_interval()
    assert -1 <= low <= s1 / n1 - s0 / n0 <= high <= 1
    assert low < high


@pytest.mark.parametrize(("n0", "n1", "p0", "p1"), [(12, 12, 0.5, 0.5), (40, 15, 0.02, 0.12)])
def test_the_exact_size_on_sparse_counts(n0, n1, p0, p1):
    s0, s1 = np.mgrid[: n0 + 1, : n1 + 1].reshape(2, -1)
    chance = stats.binom.pmf(s0, n0, p0) * stats.binom.pmf(s1, n1, p1)
    likely = np.flatnonzero(chance > 1e-5)
    rejects = [rates(s0[i], n0, s1[i], n1, margin=p1 - p0).reject for i in likely]
    assert chance[likely] @ rejects <= 0.05


@pytest.mark.parametrize(
    "mechanism",
    [
        None,
        bt.Laplace(1),
        bt.Gaussian(1, 0.02),
        bt.RandomizedResponse(1),
        bt.RandomizedResponse(3, levels=4),
    ],
)
@pytest.mark.parametrize("sd", [None, 0.2])
def test_size_and_coverage_on_the_true_scale(mechanism, sd):
    found = bt.simulate(design(mechanism=mechanism, margin=0.1), (0.3, 0.4), 300, sd=sd, rng=0)
    assert 0.04 <= found.rejection_rate <= 0.06
    assert 0.94 <= found.coverage <= 0.96
    assert found.runs["estimate"].mean() == pytest.approx(0.1, abs=0.005)


def test_a_small_arm_of_mostly_zeros_does_not_look_certain():
    rng = np.random.default_rng(0)
    spend = (rng.random((400, 2200)) < 0.01) * rng.lognormal(4, 1, (400, 2200))
    arm = np.arange(2200) % 11 == 0
    ours = [design().fit("y ~ arm", {"arm": arm, "y": y}).reject for y in spend]
    textbook = (
        stats.ttest_ind(spend[:, arm], spend[:, ~arm], axis=1, equal_var=False).pvalue <= 0.05
    )
    assert np.mean(ours) <= 0.06 < 0.15 < np.mean(textbook)


@pytest.mark.parametrize("side", ["less", "greater"])
def test_skewed_rewards_in_unequal_arms_keep_each_tail(side):
    test = design(alternative=side, bounds=(0, 1))
    found = bt.simulate(test, (0.02, 0.02), 1000, sd=0.06, policy=bt.Uniform((9, 1)), rng=0)
    assert 0.01 <= found.rejection_rate <= 0.06


def test_the_overall_test_and_the_arms_intervals_hold_on_spending():
    rng, arm = np.random.default_rng(0), np.repeat(range(4), [5000, 500, 500, 500])
    spend = (rng.random((400, 6500)) < 0.02) * rng.lognormal(3, 1, (400, 6500))
    results = [bt.compare("y ~ arm", {"arm": arm, "y": y}, assignment="randomized") for y in spend]
    arms, mean = pd.concat([result.arms for result in results]), 0.02 * np.exp(3.5)
    assert np.mean([result.overall.pvalue <= 0.05 for result in results]) <= 0.06
    assert ((arms["low"] <= mean) & (mean <= arms["high"])).mean() >= 0.92


@pytest.mark.parametrize(
    "rewards", [[2.5] * 6, [1.5, 1.5, 1.5, 4, 4, 4], [0] * 6, [1] * 6, [0, 0, 0, 1, 1, 1]]
)
@pytest.mark.parametrize("assignment", ["randomized", "adaptive"])
def test_constant_arms_give_no_nan_and_no_point_interval(rewards, assignment):
    log = pd.DataFrame({"arm": [0, 0, 0, 1, 1, 1], "reward": rewards})
    for rows in (log, log.iloc[[0, 3]]):
        result = bt.SequentialTwoArmTest(assignment=assignment).fit("reward ~ arm", rows)
        low, high = result.confidence_interval()
        assert not result.tidy().isna().any(axis=None)
        assert low < high
        assert not result.reject
