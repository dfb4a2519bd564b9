"""A save loses no other file, and a corrupt store never gives a different trial."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import bandittest as bt

TwoArmTest = bt.SequentialTwoArmTest
FIXTURE_DIRECTORY = Path(__file__).parents[1] / "stored_formats" / "c6376d3"


@pytest.mark.parametrize("is_loaded", [False, True])
@pytest.mark.parametrize("content", ["csv", "other seed", "other design"])
def test_save_rejects_unrelated_file(tmp_path, content, is_loaded):
    path, trial = tmp_path / "existing", TwoArmTest().start(rng=0)
    if is_loaded:
        trial.save(tmp_path / "own.json")
        trial = bt.Trial.load(tmp_path / "own.json")
    if content == "csv":
        path.write_text("arm,reward\na,1\n")
    else:
        (
            TwoArmTest().start(rng=1) if content == "other seed" else TwoArmTest(n=9).start(rng=0)
        ).save(path)
    original_bytes = path.read_bytes()

    with pytest.raises(bt.TrialError, match="overwrite=True"):
        trial.save(path)
    assert path.read_bytes() == original_bytes

    trial.save(path, overwrite=True)
    assert bt.Trial.load(path).next_arm() == trial.next_arm()


def test_save_rejects_file_of_restarted_program(tmp_path):
    TwoArmTest().start(rng=0).save(path := tmp_path / "trial.json")
    with pytest.raises(bt.TrialError, match="overwrite=True"):
        TwoArmTest().start(rng=0).save(path)


def test_save_accepts_empty_file(tmp_path):
    (path := tmp_path / "temporary").touch()
    TwoArmTest(n=50).start().save(path)
    assert bt.Trial.load(path).design.n == 50


def test_save_names_path_in_permission_error(tmp_path, monkeypatch):
    def deny_open(name, *arguments):
        raise PermissionError(13, "Permission denied", name)

    monkeypatch.setattr(os, "open", deny_open)  # file modes do not bind the superuser
    with pytest.raises(bt.InputError, match=r"Cannot write .*trial\.json: Permission") as caught:
        TwoArmTest().start().save(tmp_path / "trial.json")
    assert ".draft" not in str(caught.value)


@pytest.mark.parametrize("name", ["trial_rule.db", "trial_curator.db", "search_mixture.db"])
@pytest.mark.parametrize("lost_byte_count", [1, 7, 50, 4095, 4096, 4097])
def test_load_rejects_truncated_store(tmp_path, name, lost_byte_count):
    (path := tmp_path / name).write_bytes(
        (FIXTURE_DIRECTORY / name).read_bytes()[:-lost_byte_count]
    )
    with pytest.raises(bt.DataError, match="damaged"):
        (bt.Trial if name.startswith("trial") else bt.BestArmSearch).load(path)


@pytest.mark.parametrize("mechanism", [None, bt.Curator(1, (0, 1), fill=0)])
def test_corrupt_store_raises_or_is_unchanged(tmp_path, mechanism):
    def read_content(path):
        trial = bt.Trial.load(path)
        rows = trial._ledger.read(lambda book: book.rows(0, 12))
        return trial.design, trial.arms, trial.status, trial.units.to_csv(), rows

    rng = np.random.default_rng(0)
    trial = TwoArmTest(mechanism=mechanism).start(store=tmp_path / "trial.db", rng=0)
    for unit in range(12):
        trial.assign(f"unit {unit}")
        trial.observe(rng.random(), f"unit {unit}")
    expected, content = read_content(trial.store), np.fromfile(trial.store, np.uint8)
    error_count = 0
    for offset in rng.choice(np.flatnonzero(content), 150, replace=False):
        corrupt = content.copy()
        corrupt[offset] ^= 1 << rng.integers(8)
        corrupt.tofile(path := tmp_path / f"{offset}.db")
        try:
            assert read_content(path) == expected, offset
        except bt.DataError:
            error_count += 1

    assert error_count > 75


def test_store_returns_negative_zero_as_zero(tmp_path):
    trial = TwoArmTest().start(store=tmp_path / "trial.db")
    trial.assign("ann")
    trial.observe(np.float64(-0.0), "ann")
    assert bt.Trial.load(trial.store).log["reward"].tolist() == [0]


def test_format_1_store_is_unchanged_until_first_step(tmp_path):
    fixture_path = FIXTURE_DIRECTORY / "trial_rule.db"
    path = Path(shutil.copy(fixture_path, tmp_path))
    reader, writer = bt.Trial.load(path), bt.Trial.load(path)
    units = reader.units
    assert path.read_bytes() == fixture_path.read_bytes()

    writer.assign(0)

    assert path.read_bytes() != fixture_path.read_bytes()
    assert reader.units.equals(units)


def test_save_replaces_earlier_backup_of_store(tmp_path):
    trial = TwoArmTest().start(store=tmp_path / "trial.db")
    for unit in range(3):
        trial.assign(unit)
        bt.Trial.load(trial.store).save(tmp_path / "backup.json")
    assert bt.Trial.load(tmp_path / "backup.json").status.enrolled == 3


@pytest.mark.parametrize("path", [None, 5, "a\0b"])
def test_save_and_load_reject_invalid_path(path):
    for call in (TwoArmTest().start().save, bt.Trial.load):
        with pytest.raises(bt.InputError, match="path of a file"):
            call(path)
