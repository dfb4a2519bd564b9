"""A live trial stores and shows no true reward, and releases each of a curator's batches once."""

import copy
import multiprocessing
import os
import pickle
import shutil
import sqlite3
import struct
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

import bandittest as bt
from bandittest.api.trials.ledger import InMemory
from bandittest.cli.app import main

TwoArmTest = bt.SequentialTwoArmTest
FIXTURE_DIRECTORY = Path(__file__).parents[1] / "stored_formats" / "c6376d3"
BATCH_SIZE = 10


def start_curator_trial(batch_size=BATCH_SIZE, n=None, store=None):
    curator, policy = bt.Curator(1, (0, 1), fill=0), bt.Thompson(uniform=0.5, batch_size=batch_size)
    return TwoArmTest(mechanism=curator, assignment=policy, n=n, alpha=1e-9).start(store=store)


def observe_units(trial, units, reward=1):
    for unit in units:
        trial.assign(unit)
        trial.observe(reward, unit)
    return trial


def count_stored_rewards(path, rewards):
    """Count the rewards that occur in a file, as SQLite or JSON writes them."""
    content = path.read_bytes()
    return sum(struct.pack(">d", x) in content or repr(x).encode() in content for x in rewards)


@pytest.mark.parametrize(
    "mechanism",
    [
        bt.Laplace(1),
        bt.Gaussian(1, 0.01),
        bt.RandomizedResponse(1),
        bt.RandomizedResponse.warner(1),
    ],
)
def test_close_rejects_value_under_local_mechanism(mechanism):
    trial = TwoArmTest(mechanism=mechanism).start()
    with pytest.raises(bt.DesignError, match="Every device must send"):
        trial.close_overdue(timedelta(days=7), value=0)
    trial.assign("ann")
    with pytest.raises(bt.DesignError, match="Every device must send"):
        trial.close("ann", 0)
    assert trial.units["status"].tolist() == ["waiting"]

    trial.close("ann")

    assert trial.units["status"].tolist() == ["missing"]


def test_curator_counts_are_independent_of_who_has_reported():
    observations = []
    for buyers in ([], [0, 1, 2, 7]):
        trial = start_curator_trial(n=8)
        for unit in range(8):
            trial.assign(unit)
        for unit in buyers:
            trial.observe(1, unit)
        with pytest.raises(bt.TrialError) as enrollment:
            trial.assign(8)
        with pytest.raises(bt.TrialError) as analysis:
            trial.result()
        shown = trial.status, repr(trial), str(enrollment.value), str(analysis.value)
        observations.append((*shown, trial.close_overdue(timedelta(0), 0), trial.status))

    assert observations[0] == observations[1]
    assert (observations[0][0], observations[0][-1]) == ((8, 8, 0, False), (8, 0, 8, True))


@pytest.mark.parametrize("delay", [0, 150])
def test_release_removes_rewards_from_store_bytes(tmp_path, delay):
    rewards = np.random.default_rng(0).random(1000).tolist()
    trial = start_curator_trial(200, store=tmp_path / "trial.db")
    for unit in range(len(rewards) + delay):
        trial.assign(unit)
        if unit >= delay and unit - delay < 950:
            trial.observe(rewards[unit - delay], unit - delay)

    assert trial.status.analysed == 800
    assert count_stored_rewards(trial.store, rewards[:800]) == 0
    assert count_stored_rewards(trial.store, rewards[800:]) == 150
    assert list(tmp_path.iterdir()) == [trial.store]


def test_migration_removes_stale_bytes_of_format_1(tmp_path):
    path, secret = Path(shutil.copy(FIXTURE_DIRECTORY / "trial_curator.db", tmp_path)), 0.123456789
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA secure_delete = OFF")
        for report in (secret, 0):
            db.execute("UPDATE rows SET report = ? WHERE number < 30", (report,))
    assert count_stored_rewards(path, [secret]) == 1

    bt.Trial.load(path).assign("next unit")

    assert count_stored_rewards(path, [secret]) == 0


@pytest.mark.parametrize("first_reported", [0, 1])
def test_halt_erases_reports_and_probabilities(tmp_path, first_reported):
    rewards = np.random.default_rng(0).random(33).tolist()
    design = TwoArmTest(mechanism=bt.Laplace(1), assignment=bt.Thompson(uniform=0.3), looks="any")
    trial = design.start(store=tmp_path / "trial.db", rng=0)
    for unit in range(32 + first_reported):
        trial.assign(f"{unit:0500}")  # long names make SQLite move records between pages
        if unit >= first_reported:
            trial.observe(rewards[unit], f"{unit:0500}")
    trial.save(tmp_path / "trial.json")

    for path in tmp_path.iterdir():
        loaded = bt.Trial.load(path)
        assert "halted" in repr(loaded)
        assert count_stored_rewards(path, rewards) == 0
        assert loaded.units[["reward", "propensity"]].isna().all(axis=None)


def test_loaded_copies_share_one_release(tmp_path):
    path = tmp_path / "trial.json"
    original = observe_units(start_curator_trial(), range(BATCH_SIZE - 1), reward=0.123456789)
    original.save(path)
    first, second = bt.Trial.load(path), bt.Trial.load(path)

    observe_units(first, [BATCH_SIZE])

    assert first.log["rows"].sum() == BATCH_SIZE
    assert bt.Trial.load(path).log.equals(first.log)
    assert count_stored_rewards(path, [0.123456789]) == 0
    for stale in (original, second):
        with pytest.raises(bt.TrialError, match="Load it again"):
            observe_units(stale, [BATCH_SIZE])
        with pytest.raises(bt.TrialError, match="Load it again"):
            stale.save(path, overwrite=True)
        assert stale.log.empty


def test_save_rejects_second_file_until_curator_trial_is_done(tmp_path):
    in_memory = start_curator_trial(n=BATCH_SIZE)
    in_memory.save(tmp_path / "first.json")
    for trial in (in_memory, start_curator_trial(n=BATCH_SIZE, store=tmp_path / "trial.db")):
        with pytest.raises(bt.TrialError, match="doubles its epsilon"):
            trial.save(tmp_path / "copy.json", overwrite=True)

        observe_units(trial, range(BATCH_SIZE)).save(tmp_path / "copy.json", overwrite=True)

        assert bt.Trial.load(tmp_path / "copy.json").log.equals(trial.log)


def test_release_requires_saved_file_at_its_path(tmp_path):
    trial = observe_units(start_curator_trial(), range(BATCH_SIZE - 1))
    trial.save(path := tmp_path / "trial.json")
    moved_path = path.rename(tmp_path / "moved.json")

    with pytest.raises(bt.TrialError, match="is missing"):
        observe_units(trial, [BATCH_SIZE])

    assert observe_units(bt.Trial.load(moved_path), [BATCH_SIZE]).status.analysed == BATCH_SIZE


def test_interrupted_release_is_reloaded_instead_of_redrawn(tmp_path, monkeypatch):
    def write_without_commit(ledger, work):
        ledger.read(work)
        raise KeyboardInterrupt

    trial = observe_units(start_curator_trial(), range(BATCH_SIZE - 1))
    trial.assign("last")
    trial.save(path := tmp_path / "trial.json")
    with monkeypatch.context() as patch:
        patch.setattr(InMemory, "write", write_without_commit)
        with pytest.raises(KeyboardInterrupt):
            trial.observe(1, "last")

    with pytest.raises(bt.TrialError, match="Load it again"):
        trial.observe(1, "last")
    assert bt.Trial.load(path).status.analysed == BATCH_SIZE


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copied_curator_trial_cannot_release_or_save(duplicate, tmp_path):
    original = observe_units(start_curator_trial(), range(2 * BATCH_SIZE - 1))
    copied = duplicate(original)

    with pytest.raises(bt.TrialError, match="store="):
        observe_units(copied, ["last"])
    with pytest.raises(bt.TrialError, match="store="):
        copied.save(tmp_path / "trial.json")
    assert copied.log.equals(original.log)
    assert observe_units(original, ["last"]).status.analysed == 2 * BATCH_SIZE


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_curator_trial_cannot_release():
    def assert_release_raises():
        with pytest.raises(bt.TrialError, match="store="):
            observe_units(trial, ["last"])

    trial = observe_units(start_curator_trial(), range(BATCH_SIZE - 1))
    child = multiprocessing.get_context("fork").Process(target=assert_release_raises)
    child.start()
    child.join()

    assert child.exitcode == 0


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize(
    ("reward", "option"), [(23.5, "bounds="), ("left", "fill="), (None, "fill=")]
)
def test_observe_rejects_reward_outside_default_domain(tmp_path, is_stored, reward, option):
    store = tmp_path / "trial.db" if is_stored else None
    trial = TwoArmTest(mechanism=bt.Curator(1)).start(store=store)
    trial.assign("ann")

    with pytest.raises(bt.DataError, match=f"unit 'ann'.*{option}") as caught:
        trial.close("ann") if reward is None else trial.observe(reward, "ann")

    assert str(reward) not in str(caught.value)


def test_loaded_curator_trial_clips_and_fills(tmp_path):
    design = TwoArmTest(mechanism=bt.Curator(1e6, binary=True), assignment="randomized", n=3)
    trial = bt.Trial.load(design.start(store=tmp_path / "trial.db").store)
    for unit, reward in enumerate([23.5, "left", 1]):
        observe_units(trial, [unit], reward)

    assert trial.log["total"].sum() == 2


def test_trial_start_command_requires_curator_domain(tmp_path):
    command = ["trial", "start", str(tmp_path / "t.db"), "--mechanism", "curator", "--epsilon", "1"]
    with pytest.raises(SystemExit, match="--bounds LOW HIGH and --fill"):
        main(command)

    main([*command, "--bounds", "0", "50", "--fill", "2"])

    assert bt.Trial.load(tmp_path / "t.db").design.mechanism == bt.Curator(1, (0, 50), fill=2)


def test_last_row_triggers_halt():
    trial = TwoArmTest(mechanism=bt.Laplace(1), assignment="randomized", n=30).start(rng=0)
    for unit in range(30):
        observe_units(trial, [unit], unit % 2)

    assert "halted" in repr(trial)
    assert trial.log["reward"].isna().all()


def test_release_rejects_hard_linked_file(tmp_path):
    trial = observe_units(start_curator_trial(), range(BATCH_SIZE - 1))
    trial.save(tmp_path / "trial.json")
    (tmp_path / "link.json").hardlink_to(tmp_path / "trial.json")
    with pytest.raises(bt.TrialError, match="hard link"):
        observe_units(trial, ["last"])
