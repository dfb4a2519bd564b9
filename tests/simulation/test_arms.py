import json

import numpy as np
import pytest

import bandittest as bt
from bandittest.cli.app import main

RANDOMIZED = bt.SequentialTest(assignment="randomized")
QUICK = {"rng": 1, "n_jobs": 1}


@pytest.mark.parametrize("looks", [None, 3])
def test_the_family_wise_error_with_and_without_adjustment(looks):
    held, loose = (
        bt.simulate(
            bt.SequentialTest(assignment="randomized", looks=looks, adjust=adjust),
            (0, 0, 0, 0),
            n=240,
            sd=1,
            runs=3000,
            **QUICK,
        )
        for adjust in ("holm", "none")
    )
    assert 0.03 < held.rejection_rate < 0.06
    assert held.coverage == pytest.approx(1 - held.rejection_rate)
    # Three normal contrasts with correlation 1/2 all stay within 1.96 with probability 0.875.
    assert loose.rejection_rate == pytest.approx(0.125, abs=0.02)
    assert loose.arms["rejection_rate"][1:].tolist() == pytest.approx([0.05] * 3, abs=0.015)


@pytest.mark.parametrize(
    ("bounds", "sd"), [(None, None), (None, (0.1, 0.2, 0.3)), ((0, 1), (0.1, 0.2, 0.3))]
)
def test_a_log_has_the_stated_law(bounds, sd):
    test = bt.SequentialTest(assignment="randomized", bounds=bounds, shares=(2, 1, 1))
    means = np.array([0.2, 0.4, 0.5])
    log = bt.simulate_log(test, means, 120_000, sd=sd, r2=0.3, cluster_size=4, icc=0.2, rng=1)
    arms, sds = log.groupby("arm", observed=True), sd or np.sqrt(means * (1 - means))
    assert (log.groupby("cluster")["arm"].nunique() == 1).all()
    assert (arms.size() / len(log)).tolist() == pytest.approx([0.5, 0.25, 0.25], abs=0.01)
    assert arms["reward"].mean().tolist() == pytest.approx(means, abs=0.01)
    assert arms["reward"].std().tolist() == pytest.approx(sds, rel=0.02)
    for _, own in arms:
        assert own["reward"].corr(own["covariate"]) ** 2 == pytest.approx(0.3, abs=0.02)
        pairs = own["reward"].to_numpy().reshape(-1, 2).T
        assert np.corrcoef(pairs)[0, 1] == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("delay", [0, 1, 30])
def test_a_rule_sees_only_the_reports_that_have_arrived(delay):
    log = bt.simulate_log(
        RANDOMIZED, (0.2, 0.8), 200, policy=bt.PlayTheWinner(), delay=delay, rng=1
    )
    treated = (log["arm"] == "treatment").to_numpy()
    arrived = np.maximum(np.arange(200) - delay, 0)
    balls = 1 + np.append(0, np.cumsum(treated == log["reward"]))[arrived]
    chance = balls / (2 + arrived)
    assert log["propensity"].tolist() == pytest.approx(np.where(treated, chance, 1 - chance))


def test_a_design_with_blocks_is_simulated_with_its_exact_split():
    test = bt.SequentialTest(assignment=bt.Blocks(4), shares=(2, 1, 1))
    log = bt.simulate_log(test, (0.3, 0.3, 0.3), 40, delay=3, rng=1)
    assert log["arm"].value_counts(sort=False).tolist() == [20, 10, 10]


def test_a_delay_enrols_more_rows_before_the_same_stop():
    test = bt.SequentialTest(assignment="randomized", looks="any")
    prompt, late = (
        bt.simulate(test, (0.2, 0.6), 1000, delay=d, runs=100, **QUICK) for d in (0, 50)
    )
    assert late.runs["nobs"].tolist() == prompt.runs["nobs"].tolist()
    assert late.mean_rows == pytest.approx(prompt.mean_rows + 50)


def test_a_declared_rule_keeps_its_level_under_a_delay():
    test = bt.SequentialTest(assignment=bt.Thompson(uniform=0.2, batch_size=20))
    found = bt.simulate(test, (0.3, 0.3, 0.3), 400, delay=40, runs=1000, **QUICK)
    assert found.method == "weighted"
    assert found.refusal_rate < 0.01
    assert found.rejection_rate < 0.06


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        (bt.SequentialTest(total=0.6, margin=0.1), {}, "two arms"),
        (bt.SequentialTest(shares=(1, 2)), {}, "lists 2 arms"),
        (RANDOMIZED, {"delay": -1}, "delay must be"),
        (RANDOMIZED, {"cluster_size": 7, "icc": 0.1}, "whole clusters"),
    ],
)
def test_bad_arguments(test, options, message):
    with pytest.raises(bt.InputError, match=message):
        bt.simulate(test, (0.3, 0.3, 0.3), 100, **options)


def test_the_command(capsys):
    options = "--means 0 0 1 --sd 1 1 2 --n 90 --r2 0.2 --delay 5 --runs 200 --rng 1 --n-jobs 1"
    main(f"simulate --assignment randomized {options} --format json".split())
    found = bt.simulate(RANDOMIZED, (0, 0, 1), 90, sd=(1, 1, 2), r2=0.2, delay=5, runs=200, **QUICK)
    [row] = json.loads(capsys.readouterr().out)
    assert row["rejection_rate_2"] == found.arms["rejection_rate"][2]
