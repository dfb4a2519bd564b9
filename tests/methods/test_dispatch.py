import numpy as np
import pandas as pd
import pytest

import bandittest as bt

Test = bt.SequentialTwoArmTest
BETTING = Test(method="betting")
FORMULA = "reward ~ arm"


@pytest.fixture(scope="module")
def log():
    drawn = bt.simulate_log(Test(), (0.4, 0.6), 400, policy=bt.Uniform(), rng=0)
    return drawn.assign(batch=drawn.index // 100, age=drawn.index % 7)


def drifting(share, seed=0, rows=4800):
    """Equal arms whose rate rises from 0.25 to 0.45 while the treatment's share runs as given."""
    rng = np.random.default_rng(seed)
    arm = rng.random(rows) < np.linspace(*share, rows)
    reward = rng.random(rows) < np.linspace(0.25, 0.45, rows)
    return pd.DataFrame({"arm": arm, "reward": reward, "t": np.arange(rows)})


@pytest.mark.parametrize(
    ("design", "formula", "columns", "method"),
    [
        ({}, FORMULA, {}, "anytime"),
        ({}, "reward ~ arm + age", {}, "anytime"),
        ({"method": "betting"}, FORMULA, {}, "betting"),
        ({"assignment": "randomized", "looks": "any"}, FORMULA, {}, "sequential"),
        ({"assignment": bt.Thompson(uniform=1), "looks": "any"}, FORMULA, {}, "weighted"),
        ({"total": 1}, FORMULA, {}, "strategic"),
        ({"assignment": "randomized"}, FORMULA, {}, "score"),
        ({"assignment": "randomized"}, "reward ~ arm + age", {}, "regression"),
        ({}, "reward ~ arm | batch", {}, "batched"),
        ({}, FORMULA, {"propensity": "propensity"}, "weighted"),
        ({"assignment": bt.Uniform()}, FORMULA, {"runs": 99}, "rerandomization"),
    ],
)
def test_the_method_follows_from_what_is_stated(log, design, formula, columns, method):
    two = Test(**design).fit(formula, log, **columns, rng=0)
    many = bt.compare(formula, log, **design, **columns, rng=0)
    assert two.method == method
    booleans = Test(**design).fit(formula, log.astype({"reward": bool}), **columns, rng=0)
    pd.testing.assert_frame_equal(booleans.tidy(), two.tidy())
    pd.testing.assert_frame_equal(two.tidy(), many.tidy()[two.tidy().columns])


@pytest.mark.parametrize(
    ("design", "formula", "columns", "message"),
    [
        ({"method": "betting"}, "reward ~ arm + age", {}, "No method uses both"),
        ({"method": "betting"}, FORMULA, {"cluster": "batch"}, "No method uses both"),
        ({"method": "welch", "assignment": "randomized"}, "reward ~ arm | batch", {}, "No method"),
        ({"total": 1}, "reward ~ arm | batch", {}, "No method uses both"),
        ({}, "reward ~ arm | batch", {"propensity": "propensity"}, "No method uses both"),
        ({}, "reward ~ age", {}, "7 arms.*bt.compare"),
        ({}, "rewad ~ arm", {}, "rewad"),
        ({"bounds": (0, 5)}, "age ~ arm", {}, r"'age', row 6: 6 is outside \[0, 5\]"),
        ({"mechanism": bt.RandomizedResponse(1)}, "age ~ arm", {}, "'age'"),
        ({"mechanism": bt.Laplace(1)}, FORMULA, {}, "'reward'"),
        ({"margin": 2}, FORMULA, {}, "margin=2 is impossible"),
    ],
)
def test_a_log_without_a_valid_method_is_refused(log, design, formula, columns, message):
    with pytest.raises(bt.InputError, match=message):
        Test(**design).fit(formula, log, **columns)


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"alpha": float("nan")}, "alpha must be"),
        ({"alternative": "smaller"}, "alternative must be one of"),
        ({"assignment": "random"}, "assignment must be"),
        ({"mechanism": "laplace"}, "mechanism must be"),
        ({"bounds": (1, 0)}, "upper end of bounds"),
        ({"n": 10.5}, "whole number"),
        ({"sigma": 1}, "Only the strategic test"),
        ({"total": 1, "alternative": "two-sided"}, "no two-sided form"),
        ({"total": 1.8, "margin": 0.5}, "mean at 1.15"),
        ({"mechanism": bt.Laplace(1), "bounds": (0, 2)}, "differs from the mechanism's"),
        ({"assignment": bt.Thompson(), "margin": 0.1}, "margin 0 only"),
    ],
)
def test_an_impossible_design_is_refused(design, message):
    with pytest.raises(bt.InputError, match=message):
        Test(**design)


@pytest.mark.parametrize(
    ("arm", "reward"), [(["a"], [1]), (["a", "a"], [0, 1]), (["a", "b"], [1, np.inf]), ([], [])]
)
def test_a_degenerate_log_is_refused(arm, reward):
    with pytest.raises(bt.DataError):
        Test().fit(FORMULA, {"arm": arm, "reward": reward})


@pytest.mark.parametrize("design", [{"margin": 0.1}, {"alternative": "less"}])
def test_the_control_is_not_guessed_where_it_matters(design):
    log = {"arm": ["a", "b"] * 3, "reward": [0, 1] * 3}
    with pytest.raises(bt.DesignError, match="Give control="):
        Test(**design).fit(FORMULA, log)
    assert Test(**design).fit(FORMULA, log, control="b").estimate == -1


@pytest.mark.parametrize("seed", range(5))
def test_the_betting_test_refuses_drift_only_where_shares_shift(seed):
    with pytest.raises(bt.DesignError, match=r"drifts.*drop method="):
        BETTING.fit(FORMULA, drifting((0.1, 0.9), seed))
    assert not Test().fit(FORMULA, drifting((0.1, 0.9), seed)).reject
    assert not BETTING.fit(FORMULA, drifting((0.3, 0.3), seed)).reject


def test_time_reveals_drift_in_shuffled_rows_and_in_counts():
    log = drifting((0.1, 0.9)).sample(frac=1, random_state=0)
    with pytest.raises(bt.DesignError, match="drifts over 't'"):
        BETTING.fit(FORMULA, log, time="t")
    daily = log.groupby([log["t"] // 400, "arm"])["reward"].agg(["sum", "size"]).reset_index()
    with pytest.raises(bt.DesignError, match="drifts over 't'"):
        BETTING.fit("sum / size ~ arm", daily, time="t")


def test_a_log_without_order_says_that_drift_was_not_checked():
    log = drifting((0.5, 0.5)).sort_values("arm")
    assert "drift could not be checked" in BETTING.fit(FORMULA, log).notes[0]
    assert "taken to have been even" in Test().fit(FORMULA, log).notes[0]


def test_drift_under_thompson_sampling_fakes_few_effects():
    found = bt.simulate(
        Test(), (0.25, 0.25), 4800, policy=bt.Thompson(), drift=0.2, runs=200, rng=0, n_jobs=1
    )
    assert found.rejection_rate <= 0.05


def test_changing_shares_contradict_randomization():
    log, test = drifting((0.2, 0.8)), Test(assignment="randomized")
    with pytest.raises(bt.DesignError, match="contradicts assignment='randomized'"):
        test.fit(FORMULA, log, time="t")


def test_missing_outcomes_are_counted_and_an_imbalance_is_pointed_out(log):
    holes = log["reward"].mask((log["arm"] == "treatment") & (log.index % 2 == 0))
    result = Test().fit(FORMULA, log.assign(reward=holes))
    assert result.arms["dropped"].tolist() == [0, holes.isna().sum()]
    assert result.nobs == holes.count()
    assert "missing values" in result.notes[0]
