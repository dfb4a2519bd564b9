"""Where a live search is kept: in this process, or in a store that many may share."""

import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bandittest.bestarm.algorithms import Settings
from bandittest.bestarm.live import Progress, begin
from bandittest.core.store import Format, Store, compute_checksum, rewrite_table
from bandittest.errors import InputError, TrialError

FORMAT = Format("best-arm search", 1)

type Change = Callable[[Progress, np.random.Generator | None], Progress]


class Receipt(NamedTuple):
    """The caller's name for some rewards, with their arm and number."""

    key: str
    arm: int
    size: int


class InMemory:
    """A search that lives and dies with its process."""

    def __init__(self, settings: Settings, rng: np.random.Generator | None) -> None:
        self.settings, self._rng, self._progress = settings, rng, begin(settings)
        self._receipts: dict[str, Receipt] = {}
        self._lock, self._process = threading.Lock(), os.getpid()

    def current(self) -> Progress:
        """Return the search as it stands."""
        return self._progress

    def update(self, change: Change, receipt: Receipt | None) -> None:
        """Make a change, unless it has been made under this receipt."""
        if os.getpid() != self._process:
            raise _copied()
        with self._lock:
            if not receipt:
                self._progress = change(self._progress, self._rng)
            elif _is_new(receipt, self._receipts.get(receipt.key)):
                changed = change(self._progress, self._rng)
                self._progress, self._receipts[receipt.key] = changed, receipt

    def __reduce__(self) -> tuple[Any, ...]:
        # Refusing here would hide an error that carries the search out of a worker process.
        return _Copy, ()


class _Copy:
    """What pickling leaves of a search without a store: no counts, and no way to go on."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("_") else _copied()


class InStore:
    """A search in a file. Only what has been committed is ever read back, or acted on.

    The file keeps the algorithm's state, not a history to replay. So a release or a machine that
    would have planned a past round otherwise can still carry on.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        settings: Settings | None = None,
        rng: np.random.Generator | None = None,
    ) -> None:
        """Open a store. Given settings, create it if need be, and else require that they match."""
        wanted = settings and _with_plain_labels(settings)
        self._store = Store(path, FORMAT, wanted and (lambda db: _create(db, wanted, rng)))
        found = Settings(**self._store.read(lambda db: self._part(db, "settings")))
        self.settings = found._replace(arms=tuple(found.arms))
        for name, old, new in zip(Settings._fields, self.settings, wanted or (), strict=False):
            if old != new:
                raise InputError(
                    f"{self._store.path} holds a search with {name}={old!r}, not {new!r}. Give "
                    "another file, or carry that search on with BestArmSearch.load."
                )
        self._blank = begin(self.settings)
        self._round: tuple[str, tuple[Any, ...]] = ("", ())  # its digest, to spare decoding it
        self.current()
        self._store.read(self._verify_receipts)

    def current(self) -> Progress:
        """Return the search as last committed."""
        return self._store.read(lambda db: self._load(db, self._part(db, "batches")))[0]

    def update(self, change: Change, receipt: Receipt | None) -> None:
        """Commit a change, unless it has been made under this receipt."""

        def work(db: sqlite3.Connection) -> None:
            batches = self._part(db, "batches")
            checksum = batches["receipts"] if "receipts" in batches else _sum_receipts(db)
            if receipt:
                known = db.execute("SELECT * FROM receipts WHERE key = ?", receipt[:1]).fetchone()
                if not _is_new(receipt, known):
                    return
                db.execute("INSERT INTO receipts VALUES (?, ?, ?)", receipt)
                checksum += compute_checksum(tuple(receipt))
            before, rng = self._load(db, batches)
            after = change(before, rng)
            new_round = after.round is not before.round
            _save(db, after, rng, new_round, checksum)
            if new_round or np.count_nonzero(after.waiting) < np.count_nonzero(before.waiting):
                rewrite_table(db, "parts")  # a released batch's exact counts must leave the file

        self._store.write(work)

    def __reduce__(self) -> tuple[Any, ...]:
        return InStore, (self._store.path,)

    def _load(
        self, db: sqlite3.Connection, batches: dict[str, Any]
    ) -> tuple[Progress, np.random.Generator | None]:
        digest = db.execute("SELECT digest FROM parts WHERE name = 'round'").fetchone()
        if digest != self._round[:1]:
            pairs = zip(self._blank, self._part(db, "round"), strict=False)
            self._round = digest[0], tuple(_like(blank, fields) for blank, fields in pairs)
        search, state, current = self._round[1]
        waiting, values = (np.array(batches[name], np.int64) for name in ("waiting", "values"))
        return Progress(search, state, current, waiting, values), _generator(batches["rng"])

    def _verify_receipts(self, db: sqlite3.Connection) -> None:
        """Raise if a receipt is corrupt or lost, since its call could then be counted twice."""
        # The sum of their checksums is optional in format 1.
        if self._part(db, "batches").get("receipts") not in (None, _sum_receipts(db)):
            raise self._store.damaged()

    def _part(self, db: sqlite3.Connection, name: str) -> Any:
        row = db.execute("SELECT content, digest FROM parts WHERE name = ?", (name,)).fetchone()
        if not row or not isinstance(row[0], str) or _digest(row[0]) != row[1]:
            raise self._store.damaged()
        return json.loads(row[0])


def _create(db: sqlite3.Connection, settings: Settings, rng: np.random.Generator | None) -> None:
    db.execute("CREATE TABLE parts (name TEXT PRIMARY KEY, digest TEXT, content TEXT)")
    db.execute("CREATE TABLE receipts (key TEXT PRIMARY KEY, arm INT, size INT) WITHOUT ROWID")
    _put(db, "settings", settings._asdict())
    _save(db, begin(settings), rng, new_round=True, receipt_checksum=0)


def _save(
    db: sqlite3.Connection,
    progress: Progress,
    rng: np.random.Generator | None,
    new_round: bool,
    receipt_checksum: int,
) -> None:
    search, state, current, waiting, values = progress
    if new_round:
        _put(db, "round", [search._asdict(), state._asdict(), current._asdict()])
    seed = rng and rng.bit_generator.state
    batches = {"waiting": waiting, "values": values, "rng": seed, "receipts": receipt_checksum}
    _put(db, "batches", batches)


def _sum_receipts(db: sqlite3.Connection) -> int:
    return sum(map(compute_checksum, db.execute("SELECT * FROM receipts").fetchall()))


def _put(db: sqlite3.Connection, name: str, value: object) -> None:
    content = _json(value)
    db.execute(
        "INSERT INTO parts VALUES (:name, :digest, :content) "
        "ON CONFLICT (name) DO UPDATE SET digest = :digest, content = :content",
        {"name": name, "digest": _digest(content), "content": content},
    )


def _json(value: object) -> str:
    return json.dumps(value, default=lambda numpy_value: numpy_value.tolist())


def _digest(content: str) -> str:
    """Seal content, since SQLite does not notice a changed byte inside a value."""
    return hashlib.sha256(content.encode()).hexdigest()


def _like(blank: Any, fields: dict[str, Any]) -> Any:
    """Rebuild a named tuple, with arrays where `blank` has them."""
    return blank._make(
        np.array(fields[name], old.dtype) if isinstance(old, np.ndarray) else fields[name]
        for name, old in blank._asdict().items()
    )


def _generator(state: dict[str, Any] | None) -> np.random.Generator | None:
    if state is None:
        return None
    bits = getattr(np.random, state["bit_generator"])(0)
    bits.state = state
    return np.random.Generator(bits)


def _with_plain_labels(settings: Settings) -> Settings:
    try:
        arms = tuple(json.loads(_json(settings.arms)))
    except AttributeError, TypeError:
        arms = ()
    if arms != settings.arms:
        raise InputError("A store can keep only text and numbers as labels. Give the arms names.")
    return settings._replace(arms=arms)


def _is_new(receipt: Receipt, known: tuple[Any, ...] | None) -> bool:
    if known and known != receipt:
        raise TrialError(
            f"key={receipt.key!r} was used for another arm or another number of rewards. Give "
            "each call its own key, and repeat a key only to repeat its call."
        )
    return not known


def _copied() -> TrialError:
    return TrialError(
        "This is a copy of a search that has no store, and two copies could release one batch "
        "twice. To share a search between processes, start it with store=."
    )
