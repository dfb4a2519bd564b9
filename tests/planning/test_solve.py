import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.power import TTestIndPower
from statsmodels.stats.proportion import power_proportions_2indep

import bandittest as bt

Test = bt.SequentialTwoArmTest
RANDOMIZED = Test(assignment="randomized")
LAPLACE = Test(assignment="randomized", mechanism=bt.Laplace(1))
CLASSICAL = Test(assignment="randomized", mechanism=bt.Gaussian(1, 1e-5, calibration="classical"))


@pytest.mark.parametrize(("alternative", "theirs"), [("two-sided",) * 2, ("greater", "larger")])
@pytest.mark.parametrize("effect", [0.05, 0.3])
def test_a_size_for_means_agrees_with_statsmodels(alternative, theirs, effect):
    test = Test(assignment="randomized", alternative=alternative)
    per_arm = TTestIndPower().solve_power(effect, alpha=0.05, power=0.8, alternative=theirs)
    assert bt.solve_power(test, effect=2 * effect, sd=2).per_arm == (math.ceil(per_arm),) * 2


@pytest.mark.parametrize("share", [0.5, 0.2])
def test_a_power_for_rates_agrees_with_statsmodels(share):
    plan = bt.solve_power(RANDOMIZED, 0.2, 0.03, n=5000, power=None, share=share)
    peer = power_proportions_2indep(0.03, 0.2, 5000 * share, ratio=(1 - share) / share)
    assert plan.power == pytest.approx(peer.power)
    assert plan.per_arm == (5000 - 5000 * share, 5000 * share)


def test_the_designs_own_size_serves_where_another_is_the_unknown():
    plan = bt.solve_power(Test(assignment="randomized", n=500), 0.3, 0.1, power=None)
    assert plan.power == bt.solve_power(RANDOMIZED, 0.3, 0.1, 500, None).power


@given(st.floats(0.1, 0.8), st.floats(0.01, 0.1), st.floats(0.5, 0.95))
def test_the_unknowns_invert_each_other(baseline, effect, power):
    n = bt.solve_power(LAPLACE, baseline, effect, power=power).n
    assert bt.solve_power(LAPLACE, baseline, effect, n - 2, None).power < power
    assert bt.solve_power(LAPLACE, baseline, effect, n, None).power >= power - 1e-9
    assert bt.solve_power(LAPLACE, baseline, None, n, power).effect == pytest.approx(effect, 1e-3)
    assert bt.solve_epsilon(LAPLACE, baseline, effect, n, power).epsilon == pytest.approx(1, 1e-3)


@pytest.mark.parametrize(
    ("test", "asked"),
    [
        (RANDOMIZED, {"baseline": 0.02, "effect": 0.25}),
        (LAPLACE, {"baseline": 0.3, "effect": 0.3, "share": 0.3}),
        (Test(), {"baseline": 0.3, "effect": 0.2}),
        (Test(n=2, mechanism=bt.RandomizedResponse(1)), {"baseline": 0.3, "effect": 0.15}),
        (Test(method="betting"), {"baseline": 0.3, "effect": 0.2}),
        (Test(assignment="randomized", looks=4), {"baseline": 0.3, "effect": 0.15}),
        (Test(), {"effect": 1, "sd": 5}),
        (Test(bounds=(0, 10)), {"baseline": 3, "effect": 0.3, "sd": 1.5}),
        (Test(margin=0.8, total=1, mechanism=bt.Laplace(1)), {"effect": 0.6}),
        (
            Test(margin=0.6, total=1, mechanism=bt.Gaussian(1, 0.02)),
            {"baseline": 0.2, "effect": 0.45},
        ),
        (Test(margin=0.6, total=1), {"effect": 0.3}),
    ],
)
def test_the_simulated_power_at_the_planned_size(test, asked):
    plan = bt.solve_power(test, **asked)
    share = asked.get("share")
    truth = {"sd": asked.get("sd"), "policy": share and bt.Uniform((1 - share, share))}
    means = plan.baseline, plan.baseline + plan.effect
    found = bt.simulate(plan.test, means, plan.n, **truth, runs=8000, rng=1)
    assert found.rejection_rate == pytest.approx(0.8, abs=0.02)
    assert found.mean_rows == pytest.approx(plan.expected_n, rel=0.03)


def test_the_strategic_size_where_both_arms_move():
    test = Test(margin=0.8, total=1, mechanism=bt.Laplace(1, fold=False))
    plan = bt.solve_power(test, effect=0.6, sd=0.05)
    assert (plan.n, plan.method) == (pytest.approx(1371, rel=0.03), "the Bandit distribution")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bt.solve_power(RANDOMIZED, 0.2, 0.1, n=100), "Exactly one"),
        (lambda: bt.solve_power(RANDOMIZED, effect=0.1), "Give baseline="),
        (lambda: bt.solve_power(RANDOMIZED, 0.2, 0), "satisfies the null"),
        (lambda: bt.solve_power(Test(alternative="less"), 0.2, 0.1), "check its sign"),
        (lambda: bt.solve_power(RANDOMIZED, 0.95, 0.1), "must lie from 0 to 1"),
        (lambda: bt.solve_power(RANDOMIZED, 0.2, 0.1, power=0.01), "power must be"),
        (lambda: bt.solve_power(RANDOMIZED, 0.2, 1e-7), "No size up to"),
        (lambda: bt.solve_power(LAPLACE, 0.5, n=100), "No rise within"),
        (lambda: bt.solve_epsilon(LAPLACE, 0.2, 0.01, 1000), "No privacy budget"),
        (lambda: bt.solve_epsilon(CLASSICAL, 0.3, 0.1, 1000), "too little noise"),
    ],
)
def test_an_unreachable_target_says_why(call, message):
    with pytest.raises(bt.InputError, match=message):
        call()
