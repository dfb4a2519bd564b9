"""A trial in a store, which many processes may share; docs/live-trials.md has its tables."""

import json
import os
import sqlite3
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bandittest.api.trials import records
from bandittest.api.trials.conduct import Conduct
from bandittest.api.trials.curated import conduct_of
from bandittest.api.trials.ledger import Book, Progress, Tally
from bandittest.api.trials.rows import Style
from bandittest.api.trials.tables import FORMAT, Record, Transaction, create_tables
from bandittest.core.store import Store
from bandittest.errors import InputError
from bandittest.policies.assigner import Assigner
from bandittest.policies.state import SCRATCH

# Raise this if the numbers of a rule or a monitor change their meaning but keep their names.
LAYOUT = 1


class InStore:
    """A trial whose every step is on disk before it returns.

    The rule's and the monitor's numbers are kept only to spare reading the rows. They are
    recomputed, once, if they are corrupt or were written with another layout.

    Parameters
    ----------
    new : (Conduct, Tally), optional
        The trial to start, unless the store already holds one with that design and those arms.
    """

    def __init__(
        self, path: str | os.PathLike[str], new: tuple[Conduct, Tally] | None = None
    ) -> None:
        stated = new and (json.dumps(records.to_record(new[0].design)), json.dumps(new[0].arms))

        def create(db: sqlite3.Connection) -> None:
            assert new
            create_tables(db, stated or (), _dump(new[1]))

        self._store = Store(path, FORMAT, create if new else None)
        found = self._store.read(lambda db: Transaction(self._store, db).read_trial())
        try:
            design, arms = map(json.loads, found)
            self.conduct = conduct_of(records.from_record(design), arms)
        except (ValueError, KeyError, TypeError) as cause:
            raise self._store.damaged() from cause
        if new:
            self._check_same(new[0])
            self.conduct = new[0]  # the stored design does not record which options are defaults
        self._blanks: dict[Style | None, tuple[int, Progress]] = {}
        self._last: tuple[Record, Progress] | None = None  # to spare decoding it
        self.read(lambda book: None)

    @property
    def path(self) -> Path:
        """The store's file."""
        return self._store.path

    def read[T](self, work: Callable[[Book], T]) -> T:
        """Return ``work(book)``, which sees one committed state."""
        return self._store.read(lambda db: work(self._begin_transaction(db)))

    def write[T](self, work: Callable[[Book], T]) -> T:
        """Return ``work(book)`` once its changes are on disk."""
        return self._store.write(lambda db: self._step(db, work))

    def verify(self) -> None:
        """Raise `DataError` if the file's structure, such as the index of units, is corrupt."""
        self._store.verify_integrity()

    def __reduce__(self) -> tuple[Any, ...]:
        return InStore, (self.path,)

    def _begin_transaction(self, db: sqlite3.Connection) -> Transaction:
        transaction = Transaction(self._store, db, self.conduct.has_raw_rewards)
        record = transaction.read_progress()
        try:
            if self._last is None or self._last[0] != record:
                self._last = record, self._decode(transaction, *record)
        except (ValueError, LookupError, TypeError) as cause:
            raise self._store.damaged() from cause
        transaction.progress = self._last[1]
        return transaction

    def _step[T](self, db: sqlite3.Connection, work: Callable[[Book], T]) -> T:
        transaction = self._begin_transaction(db)
        assert self._last
        (_, layout, rule, monitor), before = self._last
        transaction.migrate(self.conduct.count_rows_without_raw_reward(before.tally))
        result = work(transaction)
        if (after := transaction.progress) is not before:
            is_current = layout == self._compute_layout(after.tally, rule, monitor)
            if after.monitor is not before.monitor or not is_current:
                monitor = json.dumps(after.monitor and after.monitor.memory)
            rule = after.assigner.state[:SCRATCH].astype("<f8").tobytes()
            layout = self._compute_layout(after.tally, rule, monitor)
            transaction.write_progress(record := (_dump(after.tally), layout, rule, monitor))
            self._last = record, after
        transaction.purge_erased()
        return result

    def _compute_layout(self, tally: Tally, rule: object, memory: object) -> int:
        """Return a checksum of the cached state of the rule and the monitor, and of its layout."""
        if not (isinstance(rule, bytes) and isinstance(memory, str)):
            return -1
        return zlib.crc32(rule + memory.encode(), self._blank(tally)[0])

    def _decode(self, book: Book, text: str, layout: int, rule: bytes, memory: str) -> Progress:
        tally = Tally(**json.loads(text))
        if layout != self._compute_layout(tally, rule, memory):
            return self.conduct.recall(tally, book.rows(0, tally.enrolled))
        _, assigner, monitor = self._blank(tally)[1]
        state = assigner.state.copy()
        state[:SCRATCH] = np.frombuffer(rule, "<f8").reshape(SCRATCH, -1)
        monitor = monitor and monitor.recall(json.loads(memory))
        return Progress(tally, Assigner(assigner.rule, state), monitor)

    def _blank(self, tally: Tally) -> tuple[int, Progress]:
        """Return a checksum of how the rule and the monitor are laid out, and both at the start."""
        if tally.style not in self._blanks:
            _, assigner, monitor = blank = self.conduct.begin(tally)
            names = LAYOUT, assigner.state[:SCRATCH].tolist(), monitor and monitor.memory
            self._blanks[tally.style] = zlib.crc32(repr(names).encode()), blank
        return self._blanks[tally.style]

    def _check_same(self, new: Conduct) -> None:
        old, wanted = (
            json.loads(json.dumps(records.to_record(each.design) | {"arms": each.arms}))
            for each in (self.conduct, new)
        )
        for name in ("kind", *wanted):
            if old[name] != wanted[name]:
                raise InputError(
                    f"{self.path} holds a trial with {name}={old[name]!r}, not {wanted[name]!r}. "
                    "Give another file, or carry that trial on with Trial.load."
                )


def _dump(tally: Tally) -> str:
    return json.dumps(tally._asdict())


def is_database(file: Path) -> bool:
    """Tell a SQLite file from any other.

    SQLite is asked, because closing the file in any other way drops this process's locks on it.
    """
    if not (file.is_file() and file.stat().st_size):
        return False
    try:
        db = sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", timeout=0, uri=True)
        try:
            db.execute("PRAGMA schema_version")
        finally:
            db.close()
    except sqlite3.Error as error:
        return error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)
    return True
