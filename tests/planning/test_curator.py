import numpy as np
import pytest

import bandittest as bt
from tests.simulated.curator import even, rejections, trials

FIXED = {"assignment": "randomized"}


@pytest.mark.parametrize(
    ("curator", "design", "effect", "sd", "most"),
    [
        (bt.Curator(1, binary=True), FIXED, 0.05, None, 2850),
        (bt.Curator(0.1, binary=True), FIXED, 0.05, None, 4200),
        (bt.Curator(1), FIXED, 0.1, 0.2, 300),
        (bt.Curator(0.1, binary=True), {"looks": 2}, 0.05, None, 5124),
    ],
)
def test_a_plan_has_its_power_on_independent_draws(curator, design, effect, sd, most):
    plan = bt.solve_power(bt.SequentialTwoArmTest(mechanism=curator, **design), 0.3, effect, sd=sd)
    rows = even(plan.n, len(plan.batches))
    sums = trials(curator, 6000, rows, plan.means, np.random.default_rng(1), sd)
    assert plan.n <= most
    assert rejections(curator, sums, n=rows.sum(), **design) == pytest.approx(plan.power, abs=0.02)


def test_the_least_epsilon_inverts_the_size():
    test = bt.SequentialTwoArmTest(mechanism=bt.Curator(1, binary=True), **FIXED)
    assert bt.solve_epsilon(test, 0.3, 0.05, n=4050).epsilon == pytest.approx(0.1, rel=0.06)


def test_a_rule_that_learns_from_releases_keeps_the_error_rate():
    rule = bt.EpsilonGreedy(0.2, batch_size=150)
    test = bt.SequentialTest(mechanism=bt.Curator(1), assignment=rule, n=600)
    null = bt.simulate(test, (0.2,) * 3, drift=0.4, runs=400, rng=0, n_jobs=1)
    assert null.rejection_rate < 0.06
    better = bt.simulate(test, (0.2, 0.2, 0.4), runs=50, rng=0, n_jobs=1)
    assert better.runs["rows_2"].mean() > 1.5 * better.runs["rows_1"].mean()


def test_a_simulated_log_is_the_releases():
    test = bt.SequentialTwoArmTest(mechanism=bt.Curator(2, (10, 20)), looks=2, n=4000)
    sums = bt.simulate_log(test, (12, 15), sd=1, rng=0)
    assert test.fit("total / rows ~ arm | batch", sums).estimate == pytest.approx(3, abs=0.15)
    assert sums["spread"].sum() / 4000 == pytest.approx((16 + 25) / 2 - 1, rel=0.05)


def test_the_comparison_says_who_is_trusted():
    plans = bt.compare_trust(bt.SequentialTwoArmTest(**FIXED), 0.3, 0.05, epsilon=1)
    table = plans.tidy()
    assert table["n"].is_monotonic_increasing
    assert table["n"][2] > 5 * table["n"][1]
    assert table["trusts"].tolist()[1:] == ["the curator", "nobody", "nobody"]
    assert "trusts the curator" in plans.plot().get_legend().get_texts()[1].get_text()
