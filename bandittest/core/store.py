"""A SQLite file whose transactions are durable, and which threads and processes may share.

It keeps SQLite's rollback journal. Unlike a write-ahead log, that leaves every commit in the one
file, keeps no old pages after it, and holds no lock between transactions.
"""

import contextlib
import os
import sqlite3
import threading
import time
import weakref
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bandittest.core.files import expand_path
from bandittest.errors import BanditTestError, DataError, InputError, TrialError

APPLICATION_ID = int.from_bytes(b"BndT")
SETTINGS = (
    "PRAGMA synchronous = EXTRA",  # FULL does not flush the journal's removal, which is the commit
    "PRAGMA fullfsync = ON",  # on macOS, fsync alone stops at the drive's cache
    "PRAGMA secure_delete = ON",
    "PRAGMA trusted_schema = OFF",
)
# SQLite's own wait ignores Ctrl-C and backs off until a busy writer starves it, so it is repeated.
POLL = 0.02


class Format(NamedTuple):
    """What a store holds, in words for messages, and the newest version of its layout."""

    kind: str
    version: int


class Store:
    """An open store.

    Parameters
    ----------
    path : path-like
        The file, on a local disk.
    expected : Format
        Other kinds and newer versions are refused.
    create : callable, optional
        Fills a new store, in the transaction that creates it. Without it the store must exist.
        An empty file, which is all that a killed creation leaves, counts as no store.
    timeout : float
        The seconds to wait for other users of the file.

    Attributes
    ----------
    path : Path
        The file's absolute path.
    version : int
        The file's format version.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        expected: Format,
        create: Callable[[sqlite3.Connection], object] | None = None,
        timeout: float = 60.0,
    ) -> None:
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()
        self.path, self._expected, self._timeout = _locate(path), expected, timeout
        with _registry:
            _stores.add(self)
            self._find_file(create is not None)
        run = self.write if create else self.read
        self.version = run(lambda db: self._identify(db, create))

    def read[T](self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Return ``work(connection)``, which sees one committed state and must only read."""
        return self._transact(("BEGIN", "PRAGMA schema_version"), work)

    def write[T](self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Return ``work(connection)`` once its changes are on disk. If it raises, none is made.

        Writers take turns. `work` must not commit, fork, open a store, or keep a cursor.
        """
        return self._transact(("BEGIN EXCLUSIVE",), work)

    def verify_integrity(self) -> None:
        """Raise `DataError` if a table or an index is corrupt. It reads the whole file."""
        if self.read(lambda db: db.execute("PRAGMA integrity_check(1)").fetchall()) != [("ok",)]:
            raise self.damaged()

    def close(self) -> None:
        """Let go of the file until the next transaction."""
        with self._lock:
            if self._connection and not self._connection.in_transaction:
                connection, self._connection = self._connection, None
                connection.close()

    def damaged(self) -> DataError:
        """Return the error for content that cannot be trusted."""
        return DataError(
            f"{self.path} is damaged, or is not a stored {self._expected.kind}. Check the path, "
            "or restore the file from a copy."
        )

    def __del__(self) -> None:
        self.close()

    def _transact[T](self, begin: tuple[str, ...], work: Callable[[sqlite3.Connection], T]) -> T:
        deadline = time.monotonic() + self._timeout
        with self._lock:
            if self._connection and self._connection.in_transaction:
                raise TrialError(f"This thread is in the middle of a step on {self.path}.")
            try:
                try:
                    db = self._begin(begin, deadline)
                    self._check_size(db)
                    result = work(db)
                    db.execute("COMMIT")
                    return result
                finally:
                    if self._connection:
                        self._connection.rollback()  # does nothing after a commit
            except UnicodeDecodeError as cause:  # SQLite's message quotes a corrupt schema
                raise self.damaged() from cause
            except sqlite3.Error as cause:
                if error := self._explain(cause):
                    raise error from cause
                raise

    def _begin(self, statements: tuple[str, ...], deadline: float) -> sqlite3.Connection:
        """Take every lock that the transaction needs, so that nothing after this is busy."""
        while True:
            try:
                db = self._connection = self._connection or self._connect()
                for statement in statements:
                    db.execute(statement).fetchall()
                return db
            except sqlite3.OperationalError as cause:
                if _code(cause) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                if self._connection:
                    self._connection.rollback()

    def _check_size(self, db: sqlite3.Connection) -> None:
        """Detect a truncated last page, which SQLite pads with zeros. It detects lost pages."""
        with contextlib.suppress(FileNotFoundError):  # SQLite reports a moved file on a write
            if self.path.stat().st_size % db.execute("PRAGMA page_size").fetchone()[0]:
                raise self.damaged()

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(
            f"{self.path.as_uri()}?mode=rw",
            timeout=POLL,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        try:
            for setting in SETTINGS:
                db.execute(setting)
        except BaseException:
            db.close()
            raise
        return db

    def _find_file(self, create: bool) -> None:
        # Closing a file drops the whole process's locks on it, so an existing one is never opened.
        try:
            if create:
                with contextlib.suppress(FileExistsError):
                    os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            self.path.stat()
        except OSError as cause:
            verb = "create" if create else "read"
            raise DataError(f"Cannot {verb} {self.path}: {cause.strerror}.") from cause
        if not self.path.is_file():
            raise InputError(f"{self.path} is a folder or a device. Give the name of a file.")

    def _identify(
        self, db: sqlite3.Connection, create: Callable[[sqlite3.Connection], object] | None
    ) -> int:
        kind, newest = self._expected
        if not self.path.stat().st_size:  # under the lock, so any half-made store is rolled back
            if not create:
                raise DataError(f"{self.path} is empty: no {kind} was started in it. Start one.")
            self.path.chmod(0o600)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {newest:d}")
            db.execute("CREATE TABLE store (kind TEXT NOT NULL)")
            db.execute("INSERT INTO store VALUES (?)", (kind,))
            create(db)
        if db.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
            raise DataError(f"{self.path} is another program's database. Give another file.")
        found = db.execute("SELECT kind FROM store").fetchone()
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if not found or version < 1:
            raise self.damaged()
        if found != (kind,):
            raise DataError(f"{self.path} holds a {found[0]}, not a {kind}. Give another file.")
        if version > newest:
            raise DataError(
                f"{self.path} has format version {version}, and this release reads up to "
                f"{newest}. Upgrade bandittest."
            )
        return version

    def _explain(self, cause: sqlite3.Error) -> BanditTestError | None:
        """Put a failure of the file in our words; None for a mistake in the calling code."""
        match _code(cause):
            case sqlite3.SQLITE_BUSY:
                problem = f"was in use for over {self._timeout:g} seconds"
                remedy = "Close any other program that holds it"
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                problem, remedy = f"is on a full or failing disk ({cause})", "Free some space"
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                problem = f"has been moved or cannot be written ({cause})"
                remedy = "Check that it is there, and that you may write to it and to its folder"
            # ERROR is SQLite's code for a missing table or column.
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_ERROR:
                return self.damaged()
            case None if isinstance(cause, sqlite3.OperationalError):  # text that is not UTF-8
                return self.damaged()
            case _:
                return None
        return TrialError(
            f"{self.path} {problem}. Every earlier step is kept. {remedy}, then repeat the call."
        )


def compute_checksum(values: tuple[object, ...]) -> int:
    """Return the CRC-32 of a record's values, in which SQLite itself detects no change."""
    return zlib.crc32(ascii(values).encode())


def rewrite_table(db: sqlite3.Connection, name: str) -> None:
    """Remove from the file every value that was deleted from a table or overwritten in it.

    ``secure_delete`` misses the copies that remain in a page's unused space when SQLite moves
    records between pages. Deleting all records zeroes all of the table's pages.
    """
    records = db.execute(f"SELECT * FROM {name}").fetchall()
    db.execute(f"DELETE FROM {name}")
    if records:
        db.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(records[0]))})", records)


def _locate(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike) or os.fspath(path) == ":memory:":
        raise InputError(f"A store must be the path of a file, not {path!r}.")
    return expand_path(path).resolve()


def _code(error: sqlite3.Error) -> int | None:
    """Return SQLite's primary result code, or None if the error is Python's own."""
    extended: int | None = getattr(error, "sqlite_errorcode", None)
    return None if extended is None else extended & 0xFF


_stores: weakref.WeakSet[Store] = weakref.WeakSet()
_registry = threading.RLock()
_paused: list[Store] = []


def _before_fork() -> None:
    """Wait for transactions and close every file: a child may not use, or even close, one."""
    _registry.acquire()
    for store in list(_stores):
        store._lock.acquire()
        _paused.append(store)
        store.close()


def _after_fork() -> None:
    while _paused:
        _paused.pop()._lock.release()
    _registry.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
