from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special

import bandittest as bt

Test = partial(bt.SequentialTwoArmTest, method="betting")
COUNTS = "successes / trials ~ arm"


def counts(successes, trials):
    return {"arm": ["control", "treatment"], "successes": successes, "trials": trials}


def rows(control, treatment):
    arm = np.repeat(["control", "treatment"], [len(control), len(treatment)])
    return pd.DataFrame({"arm": arm, "reward": np.r_[control, treatment]})


def width(result):
    return np.ptp(result.confidence_interval())


def mixture_pvalue(successes, trials, margin):
    """The p-value from its definition, with a general optimiser."""
    i, j = np.meshgrid(np.arange(45), np.arange(45))
    prior = 1 / ((np.minimum(i, j) + 6) * (1 + ((i - j) / 3) ** 2))
    sign = np.sign(successes[1] / trials[1] - successes[0] / trials[0] - margin)

    def wealth(arm, bet, mean):
        return bet * successes[arm] - trials[arm] * np.log(1 - mean + mean * np.exp(bet))

    def log_mixture(mean):
        terms = wealth(1, sign * 4 / 2 ** (i / 3), mean + margin)
        terms += wealth(0, -sign * 4 / 2 ** (j / 3), mean)
        return special.logsumexp(terms, b=prior / prior.sum() / 2)

    ends = max(0, -margin), min(1, 1 - margin)
    least = optimize.minimize_scalar(log_mixture, bounds=ends, options={"xatol": 1e-12}).fun
    return min(np.exp(-least), 1)


def test_the_check_value():
    result = Test().fit(COUNTS, counts([2500, 2750], [5000, 5000]))
    assert result.pvalue == pytest.approx(3.4156e-4, rel=1e-4)
    assert_allclose(result.confidence_interval(), [0.012549, 0.087362], atol=1e-5)


@given(
    st.lists(st.floats(0, 1), min_size=2, max_size=2),
    st.lists(st.integers(1, 300), min_size=2, max_size=2),
    st.sampled_from([0, 0.1, -0.4]),
)
def test_the_pvalue_follows_its_definition(rates, trials, margin):
    successes = np.rint(np.multiply(rates, trials))
    result = Test(margin=margin).fit(COUNTS, counts(successes, trials))
    assert result.pvalue == pytest.approx(mixture_pvalue(successes, trials, margin), rel=1e-4)


@pytest.mark.parametrize(("n", "most"), [(None, 0.076), (10_000, 0.063)])
def test_the_width_at_two_even_rates(n, most):
    assert width(Test(n=n).fit(COUNTS, counts([2500, 2500], [5000, 5000]))) <= most


@pytest.mark.parametrize("design", [{}, {"bounds": (0, 1)}, {"mechanism": bt.Laplace(2)}])
def test_the_interval_inverts_the_test_in_any_row_order(design):
    log = bt.simulate_log(Test(**design), (0.3, 0.5), 800, sd=0.2, rng=0)
    result = Test(**design).fit("reward ~ arm", log)
    for limit in result.confidence_interval():
        assert Test(margin=limit, **design).fit("reward ~ arm", log).pvalue == pytest.approx(0.05)
    for other in (log.sample(frac=1, random_state=1), log.sort_values("reward")):
        pd.testing.assert_frame_equal(
            Test(**design).fit("reward ~ arm", other).tidy(), result.tidy()
        )


@given(st.floats(-6, 7), st.floats(0, 1), st.sampled_from([1, 30, 1000]), st.booleans())
def test_a_noisy_mean_beyond_the_bounds_leaves_a_proper_interval(lone, rate, n, swap):
    mechanism = bt.Laplace(1)
    arms = [lone], mechanism.privatize(np.full(n, rate), rng=0)
    log = rows(*arms[:: -1 if swap else 1])
    result = Test(mechanism=mechanism).fit("reward ~ arm", log)
    low, high = np.round(result.confidence_interval(), 12)
    assert -1 <= low < high <= 1
    for limit in {low, high} - {-1, 1}:
        pvalue = Test(mechanism=mechanism, margin=limit).fit("reward ~ arm", log).pvalue
        assert pvalue == pytest.approx(0.05, rel=1e-4)


def test_one_side_has_half_the_pvalue_and_an_open_limit():
    log = counts([40, 70], [200, 200])
    both, greater, less = (
        Test(alternative=side).fit(COUNTS, log) for side in ("two-sided", "greater", "less")
    )
    assert (greater.pvalue, less.pvalue) == (pytest.approx(both.pvalue / 2), 1)
    assert greater.confidence_interval() == (
        pytest.approx(both.confidence_interval(0.9).low),
        np.inf,
    )


def test_bounded_rewards_gain_from_a_small_variance():
    rng = np.random.default_rng(0)
    steady, binary = rng.uniform(0.45, 0.55, (2, 2000)), rng.integers(2, size=(2, 2000))
    test = Test(bounds=(0, 1))
    assert width(test.fit("reward ~ arm", rows(*steady))) < 0.15 * width(
        test.fit("reward ~ arm", rows(*binary))
    )


@pytest.mark.parametrize("arms", [([3.0], [5.5]), ([2.0] * 500, [7.0] * 500)])
def test_without_bounds_few_or_equal_rewards_prove_nothing(arms):
    result = Test().fit("reward ~ arm", rows(*arms))
    assert (result.pvalue, result.confidence_interval()) == (1, (-np.inf, np.inf))
    assert "asymptotic" in " ".join(result.summary().split())


@pytest.mark.parametrize("policy", [bt.Uniform(), bt.EpsilonGreedy(), bt.Thompson()])
@pytest.mark.parametrize(
    ("design", "sd"),
    [
        ({}, None),
        ({}, 0.3),
        ({"bounds": (0, 1), "n": 2}, 0.3),
        ({"mechanism": bt.Laplace(1)}, None),
        ({"mechanism": bt.Gaussian(1, 0.02)}, None),
        ({"mechanism": bt.RandomizedResponse(1)}, None),
    ],
)
def test_looking_all_the_time_rarely_rejects_the_truth(policy, design, sd):
    test = Test(margin=0.05, **design)
    found = bt.simulate(test, (0.3, 0.35), 2000, policy=policy, sd=sd, runs=1000, rng=0)
    assert found.rejection_rate <= 0.05


def test_spending_that_is_mostly_zero_rarely_rejects_the_truth():
    rng, misses = np.random.default_rng(0), 0
    for _ in range(40):
        spend = (rng.random(20_000) < 0.01) * rng.lognormal(4, 1, 20_000)
        log = {"arm": (rng.random(20_000) < 0.2), "reward": spend}
        misses += Test().fit("reward ~ arm", log).history(10)["pvalue"].min() <= 0.05
    assert misses <= 2


def test_the_history_is_the_test_of_each_head_of_the_log():
    log = bt.simulate_log(Test(), (0.3, 0.5), 400, rng=0)
    log["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(log.index // 100, unit="D")
    history = Test().fit("reward ~ arm", log[::-1], time="day").history()
    heads = pd.concat([Test().fit("reward ~ arm", log[:n]).tidy() for n in (100, 200, 300, 400)])
    assert history["time"].tolist() == log["day"].unique().tolist()
    figures = ["estimate", "low", "high", "pvalue", "nobs"]
    assert_allclose(history[figures], heads[figures], rtol=1e-6)


def test_only_an_ordered_sequential_log_has_a_history():
    log = rows([0, 1] * 20, [1, 0] * 20)
    with pytest.raises(bt.DesignError, match="needs time="):
        Test().fit("reward ~ arm", log).history()
    with pytest.raises(bt.DesignError, match="has one look"):
        bt.SequentialTwoArmTest(assignment="randomized").fit("reward ~ arm", log).history()
