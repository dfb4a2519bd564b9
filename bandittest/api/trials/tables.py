"""The SQLite tables of a trial store, and their migration; see docs/live-trials.md.

SQLite detects no change inside a value, so every record ends with a checksum. A curator's raw
rewards are kept apart, in `unreleased`, which is small enough to rewrite at every release.
"""

import sqlite3
import struct
from collections.abc import Sequence
from typing import Any

from bandittest.api.trials.ledger import Progress
from bandittest.api.trials.rows import Row
from bandittest.core.store import Format, Store, compute_checksum, rewrite_table

type Record = tuple[Any, ...]

FORMAT = Format("live trial", 2)
TABLES = {
    "trial": "design TEXT NOT NULL, arms TEXT NOT NULL",
    "progress": "tally TEXT NOT NULL, layout INTEGER, rule BLOB, monitor TEXT",
    "rows": """number INTEGER PRIMARY KEY, arm INTEGER NOT NULL, chances BLOB NOT NULL,
        unit TEXT UNIQUE, stratum TEXT, time INTEGER NOT NULL, status TEXT NOT NULL, given REAL,
        report REAL""",
    "unreleased": "number INTEGER PRIMARY KEY, reward REAL NOT NULL",
}


def create_tables(db: sqlite3.Connection, trial: Record, tally: str) -> None:
    """Create the tables, with the design and arms in `trial`, and no rows."""
    for name, columns in TABLES.items():
        db.execute(f"CREATE TABLE {name} ({columns}, checksum INTEGER NOT NULL)")
    _insert_record(db, "trial", trial)
    db.execute(
        "INSERT INTO progress (tally, checksum) VALUES (?, ?)", (tally, compute_checksum((tally,)))
    )


class Transaction:
    """The tables of a store during one transaction. It implements `Book`.

    Parameters
    ----------
    has_raw_rewards : bool
        Whether a row's `report` is a raw reward until it is erased, as under a curator.
    """

    progress: Progress

    def __init__(self, store: Store, db: sqlite3.Connection, has_raw_rewards: bool = False) -> None:
        self._store, self._db, self._has_raw_rewards = store, db, has_raw_rewards
        self._has_checksums = db.execute("PRAGMA user_version").fetchone() != (1,)
        self._has_erased = False

    def read_trial(self) -> Record:
        """Return the design and the arms, as JSON."""
        return self._verify_record(self._db.execute("SELECT * FROM trial").fetchone())

    def read_progress(self) -> Record:
        """Return the tally as JSON, and the layout and cached state of the rule and the monitor."""
        record: Record = self._db.execute("SELECT * FROM progress").fetchone()
        self._verify_record(record and (record[0], *record[4:]))
        return record[:4]

    def write_progress(self, record: Record) -> None:
        """Replace the record that `read_progress` returns."""
        self._db.execute(
            "UPDATE progress SET tally = ?, layout = ?, rule = ?, monitor = ?, checksum = ?",
            (*record, compute_checksum(record[:1])),
        )

    def find(self, unit: str) -> Row | None:
        """Return a unit's row, if it is enrolled."""
        return next(iter(self._select_rows("unit = ?", unit)), None)

    def row(self, number: int) -> Row:
        """Return one row."""
        return self.rows(number, number + 1)[0]

    def rows(self, start: int, stop: int) -> list[Row]:
        """Return the rows from `start` up to `stop`."""
        rows = self._select_rows("number >= ? AND number < ? ORDER BY number", start, stop)
        if [row.number for row in rows] != list(range(start, stop)):
            raise self._store.damaged()
        return rows

    def put(self, row: Row) -> None:
        """Insert the next row, or close one."""
        if row.status == "waiting":
            _insert_record(self._db, "rows", _encode_row(row))
        elif self._has_raw_rewards:
            _insert_record(self._db, "unreleased", (row.number, _normalize_real(row.report)))
            self._update_row(row._replace(report=None))
        else:
            self._update_row(row)

    def erase(self, rows: Sequence[Row]) -> None:
        """Replace rows; `purge_erased` then removes every copy of their previous values."""
        for row in rows:
            self._update_row(row)
            self._db.execute("DELETE FROM unreleased WHERE number = ?", (row.number,))
        self._has_erased = True

    def purge_erased(self) -> None:
        """Rewrite the tables that held erased values. Call it last in the transaction."""
        if self._has_erased:
            for name in ["unreleased"] if self._has_raw_rewards else ["rows", "progress"]:
                rewrite_table(self._db, name)

    def migrate(self, erased_row_count: int) -> None:
        """Convert a store of format 1, whose first `erased_row_count` rows hold no raw reward."""
        if self._has_checksums:
            return
        trial, tally = self.read_trial(), self.read_progress()[0]
        rows = self.rows(0, self.progress.tally.enrolled)
        for name in ("trial", "progress", "rows"):
            self._db.execute(f"DROP TABLE {name}")
        create_tables(self._db, trial, tally)
        self._db.execute(f"PRAGMA user_version = {FORMAT.version:d}")
        self._has_checksums = True
        for row in rows:
            is_raw = row.number >= erased_row_count and row.report is not None
            stored = row._replace(report=None) if is_raw else row
            _insert_record(self._db, "rows", _encode_row(stored))
            if is_raw:
                self.put(row)

    def _update_row(self, row: Row) -> None:
        record = _encode_row(row)
        self._db.execute(
            "UPDATE rows SET chances = ?, status = ?, given = ?, report = ?, checksum = ? "
            "WHERE number = ?",
            (record[2], *record[6:], compute_checksum(record), row.number),
        )

    def _select_rows(self, condition: str, *parameters: object) -> list[Row]:
        records = self._db.execute(f"SELECT * FROM rows WHERE {condition}", parameters).fetchall()
        try:
            return list(map(self._decode_row, records))
        except (struct.error, TypeError, ValueError) as cause:
            raise self._store.damaged() from cause

    def _decode_row(self, record: Record) -> Row:
        number, arm, chances, *rest = self._verify_record(record)
        row = Row(number, arm, struct.unpack(f"<{len(chances) // 8}d", chances), *rest)
        if self._has_raw_rewards and row.status != "waiting" and row.report is None:
            raw = self._db.execute("SELECT * FROM unreleased WHERE number = ?", (number,))
            return row._replace(report=self._verify_record(raw.fetchone())[1])
        return row

    def _verify_record(self, record: Record | None) -> Record:
        """Return a record without its checksum, or raise if it is absent or corrupt."""
        if record and not self._has_checksums:
            return record
        if record and compute_checksum(values := record[:-1]) == record[-1]:
            return values
        raise self._store.damaged()


def _insert_record(db: sqlite3.Connection, table: str, values: Record) -> None:
    placeholders = "?, " * len(values)
    db.execute(f"INSERT INTO {table} VALUES ({placeholders}?)", (*values, compute_checksum(values)))


def _encode_row(row: Row) -> Record:
    chances = struct.pack(f"<{len(row.chances)}d", *row.chances)
    given, report = _normalize_real(row.given), _normalize_real(row.report)
    return row.number, row.arm, chances, *row[3:7], given, report


def _normalize_real(value: float | None) -> float | None:
    """Return a value as a REAL column returns it: a Python float, with no negative zero."""
    return None if value is None else float(value) + 0.0
