"""Where a trial is kept: what every step may read and write, and its form in memory."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from bandittest.api.trials.rows import Row, Style
from bandittest.methods.base import Monitor
from bandittest.policies.assigner import Assigner


class Release(NamedTuple):
    """A curator's noisy sums for one arm of one batch."""

    arm: int
    batch: int
    rows: int
    total: float
    spread: float


class Tally(NamedTuple):
    """What a trial keeps besides its rows, as plain data that every later release reads.

    Attributes
    ----------
    rng : mapping
        The state of the generator.
    blocks : mapping
        For each stratum, or for "" if there are none, each arm's places in the open block.
    analysed, missing : int
        The rows up to the first that is waiting, or up to the stop, and those without a report.
    retry : int
        The rows before which a stop that the full analysis did not bear out is not tried again.
    time : int
        The latest row's.
    releases, taught
        Under a curator, all that it has released, and how many of those the rule has learnt.
    halted : str
        How the reports contradict the mechanism, once they do.
    """

    rng: Mapping[str, Any]
    blocks: Mapping[str, list[float]]
    style: Style | None = None
    enrolled: int = 0
    closed: int = 0
    analysed: int = 0
    missing: int = 0
    retry: int = 0
    time: int = 0
    done: bool = False
    releases: Sequence[Release] = ()
    taught: int = 0
    halted: str = ""


class Progress(NamedTuple):
    """A trial as it stands. The rule and the monitor follow from the rows; none grows with them."""

    tally: Tally
    assigner: Assigner
    monitor: Monitor | None


class Book(Protocol):
    """A trial during one step, which replaces `progress` and never changes it in place."""

    progress: Progress

    def find(self, unit: str) -> Row | None:
        """Return a unit's row, if it is enrolled."""

    def row(self, number: int) -> Row:
        """Return one row."""

    def rows(self, start: int, stop: int) -> list[Row]:
        """Return a run of rows."""

    def put(self, row: Row) -> None:
        """Add the next row, or close one."""

    def erase(self, rows: Sequence[Row]) -> None:
        """Replace enrolled rows, and keep no copy of their previous values."""


class Ledger(Protocol):
    """Keeps a trial, whose steps take turns, and happen whole or not at all."""

    def read[T](self, work: Callable[[Book], T]) -> T:
        """Return ``work(book)``, which only reads."""

    def write[T](self, work: Callable[[Book], T]) -> T:
        """Return ``work(book)`` once its changes are kept. If it raises, none is made."""

    def verify(self) -> None:
        """Raise `DataError` on corruption that reading the rows would not detect."""


class _Draft:
    """A step's changes, held aside from the rows in memory."""

    def __init__(self, progress: Progress, rows: list[Row], numbers: dict[str, int]) -> None:
        self.progress, self._rows, self._numbers = progress, rows, numbers
        self.changed: dict[int, Row] = {}

    def find(self, unit: str) -> Row | None:
        return self.row(self._numbers[unit]) if unit in self._numbers else None

    def row(self, number: int) -> Row:
        return self.changed.get(number) or self._rows[number]

    def rows(self, start: int, stop: int) -> list[Row]:
        return list(map(self.row, range(start, stop))) if self.changed else self._rows[start:stop]

    def put(self, row: Row) -> None:
        self.changed[row.number] = row

    def erase(self, rows: Sequence[Row]) -> None:
        self.changed |= {row.number: row for row in rows}


class InMemory:
    """A trial that lives in one process.

    A step commits with one assignment, wherever an exception lands. Its rows are filed when the
    next step begins, which does no harm if it is cut short and repeated.
    """

    def __init__(self, progress: Progress, rows: Iterable[Row] = ()) -> None:
        self._committed = progress, list(rows)
        self._rows: list[Row] = []
        self._numbers: dict[str, int] = {}
        self._lock = threading.RLock()

    def read[T](self, work: Callable[[Book], T]) -> T:
        """Return ``work(book)``, which only reads."""
        with self._lock:
            return work(self._open())

    def write[T](self, work: Callable[[Book], T]) -> T:
        """Return ``work(book)``, and keep its changes."""
        with self._lock:
            result = work(draft := self._open())
            self._committed = draft.progress, list(draft.changed.values())
            return result

    def verify(self) -> None:
        """Do nothing: there is no file to verify."""

    def __reduce__(self) -> tuple[Any, ...]:
        return InMemory, self.read(everything)

    def _open(self) -> _Draft:
        progress, unfiled = self._committed
        for row in unfiled:
            self._rows[row.number : row.number + 1] = (row,)
            if row.unit is not None:
                self._numbers[row.unit] = row.number
        unfiled.clear()
        return _Draft(progress, self._rows, self._numbers)


def everything(book: Book) -> tuple[Progress, list[Row]]:
    """Return a whole trial."""
    return book.progress, book.rows(0, book.progress.tally.enrolled)
