import numpy as np
import pandas as pd
import pytest

import bandittest as bt


def compare(log, time=None):
    return bt.compare("reward ~ arm", log, propensity="p", time=time)


def drawn(shares, rows=2000):
    rng = np.random.default_rng(0)
    arm = rng.choice(len(shares), rows, p=shares)
    return pd.DataFrame({"arm": arm, "reward": rng.random(rows), "p": np.take(shares, arm)})


@pytest.mark.parametrize(
    ("log", "reason"),
    [
        (drawn([0.35, 0.65]).assign(p=0.5), r"arm 1 has 1,\d+ rows where it implies 1,000"),
        (drawn([0.25, 0.25, 0.5]).assign(p=1 / 3), r"arm 2 was drawn 1\.\d+ times as often"),
        (drawn([1 / 3] * 3).assign(p=0.5), "smallest probabilities add up to 1.5"),
        (drawn([1 / 3] * 3).query("arm < 2"), "rows have a probability below 0.5"),
        (drawn([0.25] * 4).query("arm < 3"), "times as often"),
        (drawn([1 / 3] * 3).sort_values("arm").assign(p=0.9), "times as often|below 0.5"),
        (drawn([0.5, 0.5]).assign(p=1), "nothing was left to chance"),
        (drawn([0.5, 0.5]).assign(p=[1e-12] + [0.5] * 1999), "row 0 got an arm"),
    ],
)
def test_probabilities_that_could_not_have_made_the_log(log, reason):
    with pytest.raises(bt.DesignError, match=f"contradicts 'p': .*({reason}).*anytime"):
        compare(log)


def test_the_treatments_probability_in_every_row_is_refused():
    log = pd.concat([drawn([0.2, 0.8]).assign(p=0.8), drawn([0.8, 0.2]).assign(p=0.2)])
    with pytest.raises(bt.DesignError, match="the arm that the row got"):
        compare(log)


def test_many_arms_need_their_order():
    log = drawn([0.2, 0.3, 0.5]).assign(time=np.arange(2000))
    with pytest.raises(bt.DesignError, match="order of arrival: give time="):
        compare(log.sort_values("arm"))
    pd.testing.assert_frame_equal(
        compare(log.sort_values("arm"), "time").tidy(), compare(log).tidy()
    )


@pytest.mark.parametrize("shares", [[1 / 3, 2 / 3], [1 / 3] * 3])
def test_rounded_probabilities_pass_in_a_long_log(shares):
    assert compare(drawn(shares, 500_000).round({"p": 2})).overall.pvalue > 0.001


def test_arms_that_come_and_go_pass():
    log = pd.concat([drawn([0.5, 0.5, 0]), drawn([1 / 3] * 3), drawn([0.5, 0, 0.5])])
    assert np.isfinite(compare(log).tidy()["low"]).all()


def test_one_arms_probability_is_caught_when_its_upsets_add_up_by_luck():
    chance = np.repeat([0.05, 0.95], [50, 950])
    arm = np.random.default_rng(0).random(1000) < chance
    log = {"arm": arm, "y": np.arange(1000) % 2, "p": np.where(arm, chance, 1 - chance)}
    for rows in (pd.DataFrame(log), pd.DataFrame(log).sort_values("arm", kind="stable")):
        assert bt.compare("y ~ arm", rows, propensity="p").overall.pvalue > 0.05
    with pytest.raises(bt.DesignError, match="contradicts 'p'"):
        bt.compare("y ~ arm", log | {"p": chance}, propensity="p")
