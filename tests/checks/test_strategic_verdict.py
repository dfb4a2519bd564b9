"""What a strategic rejection is said to show. Every log is simulated."""

import re

import numpy as np
import pytest

import bandittest as bt

Test = bt.SequentialTwoArmTest


def verdict(test, log):
    return " ".join(test.fit("reward ~ arm", log).summary().split("Verdict:")[1].split())


@pytest.mark.parametrize(
    ("total", "broken"),
    [(1.2, r"treatment, 0\.\d+, is below its limit of 0.7"), (0.8, "control, .* above its limit")],
)
def test_a_wrong_total_is_blamed_on_its_arm_and_not_on_the_gap(total, broken):
    test = Test(margin=0.2, total=total)
    text = verdict(test, bt.simulate_log(test, (0.4, 0.6), 2000, rng=0))
    assert "does not show that the gap is less than 0.2" in text
    assert re.search(broken, text)


def test_a_gap_that_the_interval_shows_is_claimed():
    test = Test(margin=0.2, total=1)
    log = bt.simulate_log(test, (0.5, 0.5), 2000, policy=bt.Uniform(), rng=0)
    assert "interval shows that the gap is less than 0.2" in verdict(test, log)


@pytest.mark.parametrize("n", [60, 1000])  # on the lattice, and smooth
def test_the_critical_value_separates_the_rejections(n):
    test = Test(margin=0.2, total=1)
    logs = (
        bt.simulate_log(test, (0.4 + n**-0.5 / 2, 0.6 - n**-0.5 / 2), n, rng=i) for i in range(40)
    )
    results = [test.fit("reward ~ arm", log, control="control") for log in logs]
    excess = np.array([abs(r.details["x"]) - r.details["critical_value"] for r in results])
    rejected = np.array([result.reject for result in results])
    assert excess[~rejected].max() < 1e-3
    assert excess[rejected].min() > -1e-3


def test_drift_leaves_the_gap_without_an_interval():
    rng, time = np.random.default_rng(0), np.linspace(0, 1, 4000)
    log = {"arm": rng.random(4000) < time, "reward": rng.random(4000) < 0.3 + 0.4 * time}
    result = Test(margin=0.2, total=1).fit("reward ~ arm", log)
    assert result.confidence_interval() == (-np.inf, np.inf)
    assert abs(result.estimate) < 0.05
