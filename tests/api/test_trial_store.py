import json
import os
import pickle
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bandittest as bt
from tests.api.late import broken_promises, play, under_fire

Test, ARMS = bt.SequentialTest, ["control", 1, "b"]
DESIGNS = [
    Test(adjust="fdr_by", shares={"control": 0.5, 1: 0.25, "b": 0.25}),
    Test(method="betting"),
    Test(assignment=bt.Thompson(0.1, 7), looks=3, n=40),
    Test(assignment=bt.Blocks((3, 6)), looks="any"),
    bt.SequentialTwoArmTest(total=1, margin=0.4, n=40),
]
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trial.db"


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)


class Reopened:
    """Stands for a trial that is loaded afresh for every tenth call."""

    def __init__(self, trial, reopen):
        self.trial, self.reopen, self.calls = trial, reopen, 0

    def __getattr__(self, name):
        self.calls += 1
        if self.calls % 10 == 0:
            self.trial = self.reopen(self.trial)
        return getattr(self.trial, name)


def from_store(trial):
    return bt.Trial.load(trial.store)


def from_another_release(trial):
    execute(trial.store, "UPDATE progress SET layout = 0, rule = NULL, monitor = NULL")
    return bt.Trial.load(trial.store)


def from_json(trial):
    trial.save("trial.json")
    return bt.Trial.load("trial.json")


@pytest.mark.parametrize("reopen", [from_store, from_another_release, from_json])
@pytest.mark.parametrize("test", DESIGNS)
def test_a_reopened_trial_goes_on_as_one_in_memory(test, reopen, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    arms, strata = ARMS[: 3 if isinstance(test, Test) else 2], isinstance(test.policy, bt.Blocks)
    kept = Reopened(test.start(arms, 0, store=None if reopen is from_json else path), reopen)
    for trial in (whole := test.start(arms, 0), kept):
        play(trial, (0.2, 0.5, 0.8), np.random.default_rng(0), 40, strata=2 * strata, lost=0.05)
    pd.testing.assert_frame_equal(*(trial.units.drop(columns="time") for trial in (whole, kept)))
    assert (kept.design, kept.status) == (test, whole.status)
    monitors = [trial._ledger.read(lambda book: book.progress.monitor) for trial in (whole, kept)]
    assert len({json.dumps(monitor and monitor.memory) for monitor in monitors}) == 1


def test_a_store_serves_one_person_at_a_time_too(path):
    test = bt.SequentialTwoArmTest()
    first = test.start(rng=0, store=path)
    arm, second = first.next_arm(), pickle.loads(pickle.dumps(first))
    assert second.next_arm() == arm
    first.observe(arm == "treatment")
    with pytest.raises(bt.TrialError, match="already has one"):
        second.observe(0)
    pull = "treatment".__eq__
    assert bt.Trial.load(path).run(pull) == test.run(pull, rng=0)


def test_starting_again_carries_on_only_the_same_trial(path):
    arm = DESIGNS[0].start(ARMS, store=path).assign("ann")
    assert DESIGNS[0].start(ARMS, store=path).units["arm"].tolist() == [arm]
    with pytest.raises(bt.InputError, match=r"holds a trial with alpha=0\.05, not 0\.1"):
        Test(alpha=0.1).start(ARMS, store=path)


def test_a_store_and_a_saved_file_never_replace_each_other(path):
    (trial := Test().start(store=path)).assign("ann")
    with pytest.raises(bt.TrialError, match="never replaces"):
        trial.save(path, overwrite=True)
    trial.save(copy := path.with_suffix(".json"))
    with pytest.raises(bt.DataError, match="not a stored live trial"):
        Test().start(store=copy)
    assert bt.Trial.load(copy).status == bt.Trial.load(path).status == (1, 1, 0, False)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 3", "Upgrade"),
        ("UPDATE store SET kind = 'best-arm search'", "holds a best-arm search"),
        ("UPDATE trial SET design = '{}'", "damaged"),
        ("UPDATE progress SET tally = '[]'", "damaged"),
        ("DELETE FROM progress", "damaged"),
        ("DELETE FROM rows", "damaged"),
        ("UPDATE rows SET chances = x'00'", "damaged"),
    ],
)
def test_a_damaged_or_newer_store_is_refused(path, statement, message):
    Test().start(store=path).assign("ann")
    execute(path, statement)
    with pytest.raises(bt.DataError, match=message):
        bt.Trial.load(path).units  # noqa: B018


def test_a_store_of_format_1_opens_whole(path):
    path.write_bytes((Path(__file__).parent / "trial_store_v1.db").read_bytes())
    trial = bt.Trial.load(path)
    assert trial.design == Test(assignment=bt.Blocks(6), looks="any")
    assert trial.units["status"].tolist() == ["reported", "missing", "waiting", "stated"]
    trial.observe(1, "cy")
    assert sorted(trial.assign(unit, "north") for unit in ("ann", "bob", "cy", "di", 5, 6)) == [
        *"aabbcc"
    ]
    assert trial.status == (6, 2, 4, False)


@pytest.mark.parametrize("stored", [False, True])
def test_threads_share_a_trial(stored, path):
    trial = Test(assignment=bt.Blocks(3), n=90).start([*"abc"], store=path if stored else None)

    def work(_):
        arms = [trial.assign(unit) for unit in range(90)]
        for unit in reversed(range(90)):
            trial.observe(unit % 2, unit)
        return arms

    with ThreadPoolExecutor(4) as pool:
        assert all(arms == trial.log["arm"].tolist() for arms in list(pool.map(work, range(4))))
    assert trial.log["arm"].value_counts().tolist() == [30] * 3


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_killed_processes_lose_no_acknowledged_call(path):
    trial = Test(alpha=1e-6).start(["control", "a", "b"], store=path)
    kills, arms, reports = under_fire(path, 200, np.random.default_rng(0), pause=0.03)
    assert broken_promises(path, arms, reports) == 0 < kills
    assert trial.status == (200, 0, 200, False)


@posix
def test_a_full_disk_loses_no_acknowledged_call(path):
    trial = Test(alpha=1e-6).start(store=path)
    script = """
import itertools, resource, sys, bandittest as bt
trial = bt.Trial.load(sys.argv[1])
resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))
for unit in (f"{number:0200}" for number in itertools.count()):
    print(unit, trial.assign(unit))
    trial.observe(1, unit)
    print(unit, "=", 1)
"""
    ran = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert "TrialError" in ran.stderr
    assert "full or failing disk" in ran.stderr
    lines = [line.split() for line in ran.stdout.splitlines()]
    assert broken_promises(path, lines[::2], [(line[0], 1) for line in lines[1::2]]) == 0
    assert trial.status[:3] == (len(lines[::2]), len(lines) % 2, len(lines) // 2)
    assert len(lines) > 20
    assert trial.assign("later") in trial.arms
