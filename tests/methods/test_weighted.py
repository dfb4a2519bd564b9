import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bandittest as bt
from tests.simulated.adaptive import Design, falling_floor, tenth_uniform, uniform_noise
from tests.simulated.rates import rejections


def compare(log):
    return bt.compare("reward ~ arm", log, propensity="p")


def test_open_bandit(local_data):
    log = pd.read_csv(local_data / "obd_men_bts.csv")
    result = bt.compare("click ~ item_id", log, propensity="propensity_score", time="timestamp")
    assert "0.000165, and the effective sample size is 656 of 10,000" in result.notes[0]
    assert (result.arms["mean"].abs() < 1e-12).sum() == 20
    for table in (result.arms, result.tidy()):
        assert (table["high"] - table["low"] > 0.005).all()


def test_even_odds_give_welchs_test():
    rng = np.random.default_rng(0)
    arm, reward = rng.permutation(np.arange(600) % 2), rng.normal(size=600)
    log = {"arm": arm, "reward": reward, "p": np.full(600, 0.5)}
    result = bt.SequentialTwoArmTest().fit("reward ~ arm", log, propensity="p")
    welch = stats.ttest_ind(reward[arm == 1], reward[arm == 0], equal_var=False)
    assert (result.statistic, result.pvalue) == pytest.approx(tuple(welch), rel=2e-3)
    assert result.details == {"smallest_propensity": 0.5, "effective_sample_size": 600}


def plain_loop(log, arm, arms):
    """Return an arm's estimate against the control, from the formulas of the manual."""
    inverse, last, kept = {0: arms, arm: arms}, {0: 0, arm: 0}, []
    balance = budget = 0
    for t, row in enumerate(log.itertuples(), 1):
        if row.arm in inverse:
            guess, taper = sum(max(inverse[a], (t - last[a]) / 2) for a in last), (t + 10) ** -0.2
            lean = np.clip(2 * balance / np.sqrt(budget + 100 * taper**2), -1, 1)
            w = ((1 if row.arm else -1) - lean) * taper / row.p / np.sqrt(guess)
            balance, budget = balance + w, budget + (t - max(last.values())) * taper**2
            inverse[row.arm], last[row.arm] = 1 / row.p, t
            kept.append((w, row.arm > 0, row.reward))
    w, treated, reward = np.transpose(kept)
    return w @ (reward - reward.mean()) / (w @ (treated - treated.mean()))


def test_many_arms_match_a_plain_loop():
    log = Design((1, 1.02, 0.98, 1), 100, 50, tenth_uniform, report=uniform_noise).log()
    expected = [plain_loop(log, arm, 4) for arm in (1, 2, 3)]
    assert compare(log).tidy()["estimate"].tolist() == pytest.approx(expected)


def test_each_mean_takes_the_square_root_weights():
    log = Design((0.3, 0.4, 0.5), 10, 100, tenth_uniform).log()
    means = [
        np.average(rows["reward"], weights=rows["p"] ** -0.5) for _, rows in log.groupby("arm")
    ]
    assert compare(log).arms["mean"].tolist() == pytest.approx(means)


def test_two_arms_need_no_order():
    logs = Design((0.25, 0.25), 20, 100, tenth_uniform, 0.2).logs(1000, np.random.default_rng(0))
    for other in (logs.sample(frac=1, random_state=0), logs.sort_values("arm", kind="stable")):
        assert rejections("reward ~ arm", other, propensity="p").mean().max() < 0.065


@pytest.mark.parametrize("arms", [2, 3])
def test_a_context_that_sets_both_the_odds_and_the_baseline_cancels(arms):
    rng = np.random.default_rng(0)
    favourite = rng.integers(arms, size=20_000)
    arm = np.where(rng.random(20_000) < 0.7, favourite, rng.integers(arms, size=20_000))
    reward = favourite + 0.1 * arm + rng.normal(size=20_000)
    tidy = compare(
        {"arm": arm, "reward": reward, "p": 0.3 / arms + 0.7 * (arm == favourite)}
    ).tidy()
    assert tidy["estimate"].to_numpy() == pytest.approx(0.1 * np.arange(1, arms), abs=0.07)


def test_drift_after_an_arm_is_dropped_is_not_taken_for_an_effect():
    def drop_the_last(best, rows):
        return np.broadcast_to([0.5, 0.5, 0] if rows >= 1000 else [1 / 3] * 3, best.shape)

    log = Design((1, 1, 1), 20, 200, drop_the_last, drift=5, report=uniform_noise).log()
    tidy = compare(log).tidy()
    assert tidy["estimate"].abs().max() < 0.15
    assert tidy["pvalue"].min() > 0.05


def test_an_arm_with_one_row_says_nothing():
    log = pd.read_csv("data/ecmo_michigan.csv")
    log["p"] = log["p_ecmo"].where(log["arm"] == "ECMO", 1 - log["p_ecmo"])
    assert bt.SequentialTwoArmTest().fit("survived ~ arm", log, propensity="p").pvalue == 1


@pytest.mark.parametrize(
    "design",
    [
        Design((0.5, 0.5), 10, 100),
        Design((0.25,) * 3, 24, 40, drift=0.2),
        Design((0.9,) * 3, 20, 100, drift=-0.7),
        Design((0.02, 0.04), 5, 300, tenth_uniform),
        Design((0.5, 1, 1.5), 50, 40, falling_floor, report=uniform_noise, draws=None),
    ],
    ids=["pure Thompson", "drift", "steep drift", "rare with a margin", "falling floor"],
)
def test_error_rates(design):
    logs, last = design.logs(1000, np.random.default_rng(1)), len(design.means) - 1
    found = rejections("reward ~ arm", logs, design.means[-1] - design.means[0], propensity="p")
    assert 0.02 < found.xs(last, level="arm").mean().max() < 0.065
