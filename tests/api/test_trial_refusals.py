from datetime import timedelta

import numpy as np
import pytest
from scipy import stats

import bandittest as bt

Test, Two = bt.SequentialTest, bt.SequentialTwoArmTest
HALTED = "halted.*contradicts.*Start a new trial"


def fed(trial, reports, stratum=None):
    for unit, report in enumerate(reports):
        trial.assign(unit, stratum and unit % stratum)
        trial.observe(report, unit)
    return trial


@pytest.mark.parametrize("held_up", [False, True])
def test_raw_rewards_halt_a_trial_for_good(tmp_path, held_up):
    trial = Two(mechanism=bt.Laplace(1), n=300).start(store=tmp_path / "t.db", rng=0)
    for unit in range(40):
        trial.assign(unit)
    for unit in range(held_up, 32 + held_up):
        trial.observe(unit % 2, unit)
    trial.save(tmp_path / "t.json")
    for name in ("t.db", "t.json"):
        copy = bt.Trial.load(tmp_path / name)
        for call, given in ((copy.observe, (1, 39)), (copy.assign, (40,)), (copy.result, ())):
            with pytest.raises(bt.DesignError, match=HALTED):
                call(*given)
        assert copy.units.reward.count() == 0
        copy.close(39)
        assert copy.close_overdue(timedelta(0)) == 7
        assert "halted" in repr(copy)


def test_a_halted_run_is_not_said_to_carry_on():
    with pytest.raises(bt.TrialError, match=HALTED) as caught:
        Two(mechanism=bt.RandomizedResponse(1), n=300).run(lambda arm: 0, rng=0)
    assert "carries on" not in str(caught.value)


@pytest.mark.parametrize("mechanism", [bt.Laplace(1), bt.RandomizedResponse(1)])
def test_honest_reports_may_come_sorted(mechanism):
    trial = Two(mechanism=mechanism, assignment="randomized", n=300).start(rng=0)
    reports = mechanism.privatize(np.arange(300) % 2, rng=0)
    for unit in range(300):
        trial.assign(unit)
    for unit in reports.argsort():
        trial.observe(reports[unit], unit)
    assert trial.result().nobs == 300


@pytest.mark.parametrize(
    "options", [{"measure": "odds-ratio"}, {"method": "score"}, {"method": "exact"}]
)
@pytest.mark.parametrize("typo", [11, 0.5])
def test_a_yes_or_no_trial_refuses_other_rewards_at_once(options, typo):
    trial = Two(assignment="randomized", n=20, **options).start(rng=0)
    trial.assign(0)
    with pytest.raises(bt.DataError, match="unit '0' must be 0 or 1"):
        trial.observe(typo, 0)
    with pytest.raises(bt.DataError, match="unit '0' must be 0 or 1"):
        trial.close(0, typo)
    assert fed(trial, [0, 1] * 10).result().nobs == 20


@pytest.mark.parametrize(
    ("options", "rewards"),
    [
        ({"measure": "odds-ratio", "bounds": (0, 1)}, [0.2, 0.5]),
        ({"method": "score", "bounds": (1, 2)}, [1, 2]),
    ],
)
def test_a_trial_takes_the_rewards_that_its_test_does(options, rewards):
    trial = Two(assignment="randomized", n=20, **options).start(rng=0)
    assert fed(trial, rewards * 10).result().nobs == 20


@pytest.mark.parametrize(
    "options",
    [{"measure": "odds-ratio", "bounds": (0, 9)}, {"method": "score", "mechanism": bt.Laplace(1)}],
)
def test_a_trial_of_rates_that_can_have_none_enrols_nobody(options):
    with pytest.raises(bt.DesignError, match="rates"):
        Two(assignment="randomized", n=20, **options).start().assign(0)


def test_an_arm_with_only_missing_outcomes_is_named():
    trial = Test(assignment="randomized", n=30).start(["p", "d", "e"], rng=0)
    for unit in range(30):
        trial.close(unit) if trial.assign(unit) == "e" else trial.observe(unit % 2, unit)
    with pytest.raises(bt.TrialError, match=r"Arm 'e' has no usable rows.*missing"):
        trial.result()


def test_a_csv_copy_keeps_the_order_of_the_arms(tmp_path):
    test = Test(assignment="randomized", n=30)
    trial = fed(test.start(["placebo", "low", "high"], rng=0), [0, 1] * 15)
    trial.log.to_csv(tmp_path / "log.csv", index=False)
    again = test.fit(trial.formula, tmp_path / "log.csv", **trial.options)
    assert again.tidy().equals(trial.result().tidy())


def test_a_fixed_trial_in_strata_has_fixed_intervals_for_its_arms():
    trial = Test(assignment=bt.Blocks(3), n=120).start(["p", "d", "e"], rng=0)
    result = fed(trial, np.random.default_rng(0).random(120) < 0.5, stratum=2).result()
    for arm in result.arms.itertuples():
        exact = stats.binomtest(round(arm.mean * arm.rows), arm.rows).proportion_ci()
        assert (arm.low, arm.high) == pytest.approx(exact, abs=0.03)
    assert "in strata" in str(result)
    assert "batch" not in str(result).lower()
