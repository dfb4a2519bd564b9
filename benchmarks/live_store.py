"""A live trial's store.

Each call is timed on a trial with four arms, in turns with a bare SQLite insert and commit under
the same settings, as the least of 300. The large store is filled through the trial's own steps.
Thompson sampling works out every arm's probability for every unit. Then four processes enrol and
report 20,000 units, each unit from two of them, while they are killed at random and started again.
"""

import itertools
import sqlite3
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

import bandittest as bt
from bandittest.core.store import SETTINGS
from benchmarks.harness import best_times, duration, table
from tests.api.late import broken_promises, under_fire

ARMS, SIZES = ["control", "a", "b", "c"], (1000, 1_000_000)
# An alpha at which these equal arms do not stop.
THOMPSON = bt.SequentialTest(assignment=bt.Thompson(0.1), looks="any", alpha=1e-6)
DEFAULT = bt.SequentialTest(alpha=1e-6)


def filled(test, path, size):
    """Take the steps in one transaction, as a million commits would take an hour."""
    trial, rng = test.start(ARMS, 0, store=path), np.random.default_rng(0)

    def fill(book):
        for unit, reward in zip(rng.permutation(size), rng.random(size) < 0.3, strict=True):
            row = trial._conduct.enrol(book, f"user-{unit}", None)
            trial._conduct.close(book, row, "reported", reward)

    trial._ledger.write(fill)
    return trial


def calls(trial):
    new, old, rng = itertools.count(), itertools.count(), np.random.default_rng(1)
    return [
        lambda: trial.assign(f"user-{next(new) * 7919}x"),
        lambda: trial.observe(rng.random() < 0.3, f"user-{next(old) * 7919}x"),
        partial(bt.Trial.load, trial.store),
    ]


def speed(folder):
    cases = [("default", DEFAULT, size) for size in SIZES] + [("Thompson", THOMPSON, SIZES[0])]
    trials = [filled(test, folder / f"{name}{size}.db", size) for name, test, size in cases]
    with closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as bare:
        for statement in (*SETTINGS, "CREATE TABLE rows (unit TEXT, report REAL)"):
            bare.execute(statement)
        insert = partial(bare.execute, "INSERT INTO rows VALUES ('user-1', 1)")
        least, *times = best_times(insert, *itertools.chain(*map(calls, trials)), repeat=300)
    rows = [
        (name, size, *(f"{duration(t)} ({t / least:.2f})" for t in times[3 * i : 3 * i + 3]))
        for i, (name, _, size) in enumerate(cases)
    ]
    header = ["design", "rows", "`assign`", "`observe`", "`Trial.load`"]
    return f"{table(header, rows)}\n\nIn brackets: times the bare commit of {duration(least)}."


def crashes(folder, size=20_000):
    test = bt.SequentialTest(assignment=bt.Thompson(0.1, 20), looks="any", alpha=1e-6)
    trial = test.start(ARMS, 0, store=folder / "killed.db")
    kills, arms, reports = under_fire(trial.store, size, np.random.default_rng(0), pause=0.2)
    lost = broken_promises(trial.store, arms, reports)
    header = ["kills", "acknowledged calls", "lost or changed", "units enrolled", "analysed"]
    status = trial.status
    return table(header, [(kills, len(arms + reports), lost, status.enrolled, status.analysed)])


def run():
    with tempfile.TemporaryDirectory() as folder:
        return "\n\n".join([speed(Path(folder)), crashes(Path(folder))])
