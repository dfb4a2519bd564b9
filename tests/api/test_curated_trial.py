"""A live trial under a curator shows, keeps and learns nothing but its releases."""

import sqlite3
import struct

import numpy as np
import pandas as pd
import pytest

import bandittest as bt
from bandittest.privacy import curator as module

SECRET = 0.123456789
RULE = bt.Thompson(uniform=0.5, batch_size=10)


@pytest.fixture
def draws(monkeypatch):
    """Replace the noise by a constant, and record the sums that it was added to."""
    seen = []

    def constant(sums, sensitivity, epsilon):
        seen.append(sums)
        return sums + sensitivity

    monkeypatch.setattr(module, "add_integer_noise", constant)
    return seen


def design(**options):
    return bt.SequentialTwoArmTest(mechanism=bt.Curator(1, (0, 1), fill=0), **options)


def test_arms_and_all_that_is_shown_depend_on_rewards_only_through_releases(draws):
    seen = []
    for rewards in ([0] * 10 + [0] * 9, [None, "x", -5, np.nan, *[0] * 6] + [1] * 9):
        trial = design(assignment=RULE).start(rng=0)
        for unit, reward in enumerate(rewards):
            trial.assign(unit)
            trial.close(unit) if reward is None else trial.observe(reward, unit=unit)
            trial.observe(0.5, unit=unit)
        seen.append((trial.log, trial.units.drop(columns="time"), trial.status, trial.assign("z")))
    for first, second in zip(*seen, strict=True):
        assert first.equals(second) if isinstance(first, pd.DataFrame) else first == second
    assert len(draws) == 2
    assert seen[0][0]["total"].tolist() == [1, 1]


def test_a_store_holds_rewards_only_until_their_release(tmp_path):
    path, secret = tmp_path / "trial.db", struct.pack(">d", SECRET)
    trial = design(assignment=RULE).start(store=path)
    for unit in range(10):
        trial.assign(unit)
    for unit in range(9, 0, -1):
        trial.observe(SECRET, unit=unit)
    assert trial.log.empty
    assert secret in path.read_bytes()
    bt.Trial.load(path).observe(SECRET, unit=0)
    assert trial.log["rows"].sum() == 10
    assert secret not in path.read_bytes()
    assert trial.log.equals(bt.Trial.load(path).log)


def test_chances_change_only_where_a_batch_begins(draws):
    trial = design(assignment=RULE).start(rng=1)
    arms = [trial.assign(unit) for unit in range(15)]
    for unit, arm in enumerate(arms):
        trial.observe(arm == "treatment", unit=unit)
    for unit in range(15, 30):
        trial.assign(unit)
    chances = trial.units["p_treatment"].to_numpy()
    assert chances[:20] == pytest.approx(0.5)
    assert len(set(chances[20:])) == 1
    assert chances[20] > 0.6


def test_a_stop_erases_the_rewards_that_will_never_be_released(tmp_path, draws):
    trial = design(looks=2, n=100).start(store=tmp_path / "trial.db", rng=0)
    arms = [trial.assign(unit) for unit in range(53)]
    for unit in [50, *range(50), 51]:
        trial.observe(0.99 if arms[unit] == "treatment" else 0.01, unit=unit)
    assert trial.done
    assert (trial.result().decision, trial.result().nobs) == ("reject", 50)
    db = sqlite3.connect(trial.store)
    assert set(db.execute("SELECT given, report FROM rows")) == {(None, 0), (None, None)}
    db.close()


@pytest.mark.parametrize("options", [{"assignment": RULE}, {"assignment": "randomized"}, {}])
def test_a_saved_trial_goes_on_as_it_would_have(tmp_path, draws, options):
    trial, saved = (design(n=60, **options).start(rng=0) for _ in range(2))
    for row in range(25):
        for each in (trial, saved):
            each.observe(row % 2 * (each.next_arm() == "treatment"))
    saved.save(tmp_path / "trial.json")
    copy = bt.Trial.load(tmp_path / "trial.json")
    results = [each.run(lambda arm: 0.5) for each in (trial, copy)]
    assert results[0] == results[1]
    assert trial.log.equals(copy.log)
    assert results[0] == trial.design.fit(trial.formula, trial.log, **trial.options)


def test_it_releases_the_plans_batches():
    plan = bt.solve_power(design(n=100), 0.3, 0.2, power=None)
    trial = plan.test.start(rng=0)
    with pytest.raises(bt.TrialError, match="no result"):
        trial.result()
    trial.run(lambda arm: 0.5)
    sizes = tuple(trial.log.groupby("batch")["rows"].sum())
    assert sizes == plan.batches[: len(sizes)]
    assert len(plan.batches) == 3
