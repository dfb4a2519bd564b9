"""The plan's last look is one set of rows, which later rows cannot change."""

import numpy as np
import pandas as pd
import pytest

import bandittest as bt

ANY = {"assignment": "randomized", "looks": "any"}


def ever_rejected(formula, log, ends, **options):
    row, rejected = log.groupby("trial").cumcount(), set()
    for end in ends:
        found = bt.compare(formula, log[row < end], by="trial", **ANY, **options)
        assert found.errors.empty
        rejected |= set(found.tidy().query("decision == 'reject'")["trial"])
    return len(rejected) / log["trial"].nunique()


def test_users_who_return_do_not_renew_it():
    rng, trials, users, days = np.random.default_rng(0), 300, 100, 10
    trial, _, user = np.indices((trials, days, users)).reshape(3, -1)
    arm = rng.integers(2, size=(trials, users))[trial, user]
    log = pd.DataFrame({"trial": trial, "user": user, "arm": arm, "y": rng.normal(size=len(arm))})
    ends = users * np.arange(1, days + 1)
    assert ever_rejected("y ~ arm", log, ends, cluster="user", n=users) < 0.075


def test_strata_are_not_times():
    rng, trials, rows = np.random.default_rng(1), 300, 1200
    site, arm = rng.integers([[6], [2]], size=(2, trials * rows))
    log = pd.DataFrame({"site": site, "arm": arm, "y": rng.normal(size=len(arm))})
    log["trial"] = log.index // rows
    assert ever_rejected("y ~ arm | site", log, range(300, 1201, 100), n=300) < 0.075
    with pytest.raises(bt.DesignError, match="time="):
        bt.compare("y ~ arm | site", log[:300], n=300, **ANY).history()


@pytest.mark.parametrize("looks", ["any", 4])
def test_an_effect_that_fades_is_reported_as_of_the_deciding_look(looks):
    arm = np.arange(10_000) % 2
    rate = np.where(np.arange(10_000) < 1000, 0.3 + 0.15 * arm, 0.33 - 0.04 * arm)
    log = pd.DataFrame({"arm": arm, "y": np.random.default_rng(0).binomial(1, rate)})
    test = bt.SequentialTwoArmTest(assignment="randomized", looks=looks, n=1000)
    late, then = test.fit("y ~ arm", log), test.fit("y ~ arm", log[:1000])
    assert late.pvalue == pytest.approx(then.pvalue)
    assert 0 < late.confidence_interval().low < late.estimate < late.confidence_interval().high
    assert late.statistic > 2
    assert "effect may have changed" in late.notes[-1]


@pytest.mark.parametrize("looks", ["any", 4])
def test_a_stated_uneven_split_ends_at_n(looks):
    test = bt.SequentialTwoArmTest(shares=(4, 1), looks=looks, n=2000)
    rng = np.random.default_rng(2)
    trial = test.start(rng=3)
    result = trial.run(lambda arm: rng.random() < 0.3)
    assert (result.nobs, result.decision) == (2000, "not rejected")


def test_a_log_that_is_sorted_by_user_needs_its_dates():
    rng, (user, day) = np.random.default_rng(3), np.indices((100, 5)).reshape(2, -1)
    log = {"user": user, "arm": user % 2, "y": rng.normal(size=500)}
    log["date"] = np.datetime64("2026-03-01") + day
    with pytest.raises(bt.DesignError, match="time='date'"):
        bt.compare("y ~ arm", log, cluster="user", n=100, **ANY)
    assert (
        "went on past"
        in bt.compare("y ~ arm", log, cluster="user", n=100, time="date", **ANY).notes[-1]
    )
