"""A live trial, one step at a time."""

import threading
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from operator import methodcaller
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandittest.api.trials.callers import Callers
from bandittest.api.trials.conduct import Conduct, check_style
from bandittest.api.trials.curated import conduct_of
from bandittest.api.trials.database import InStore, is_database
from bandittest.api.trials.files import Files
from bandittest.api.trials.ledger import Book, InMemory, Ledger, Tally, everything
from bandittest.api.trials.rows import Name, Row, Status, checked_name
from bandittest.api.trials.saved import State
from bandittest.core import checks
from bandittest.core.files import expand_path
from bandittest.core.types import Label, Seed
from bandittest.design.options import Design
from bandittest.errors import BanditTestError, InputError, TrialError
from bandittest.methods.infer import DEFAULT_RUNS

PIECE = 10_000


class TrialStatus(NamedTuple):
    """The units `enrolled`, those `waiting` for a report, and the rows `analysed` in the log."""

    enrolled: int
    waiting: int
    analysed: int
    done: bool


class Trial[R]:
    """A trial in progress, from a design's `start` or from `Trial.load`.

    Either `assign` each unit and `observe` its report whenever it comes, or take people one at a
    time with `next_arm` and `observe`. A step happens whole or not at all.

    Attributes
    ----------
    design : SequentialTest or SequentialTwoArmTest
        What the trial was started with.
    arms : tuple
        The labels, control first.
    store : Path or None
        The file that keeps every step.

    Examples
    --------
    >>> import bandittest as bt
    >>> trial = bt.SequentialTest().start(["control", "a", "b"], store="trial.db")
    >>> arms = [trial.assign(user) for user in ("ann", "bob", "cy")]
    >>> trial.observe(1, unit="cy")
    >>> trial.observe(0, unit="ann")
    >>> bt.Trial.load("trial.db").status
    TrialStatus(enrolled=3, waiting=1, analysed=1, done=False)
    """

    def __init__(self, conduct: Conduct, ledger: Ledger, files: Files | None = None) -> None:
        self.design: Any = conduct.design
        self.arms, self.store = conduct.arms, ledger.path if isinstance(ledger, InStore) else None
        self._conduct, self._ledger = conduct, ledger
        self._files = files or Files(is_loaded=self.store is not None)
        self._callers, self._turn, self._saving = Callers(), threading.RLock(), threading.RLock()

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Trial[Any]:
        """Open a store, or restore a file that `save` wrote; it goes on as it would have."""
        if is_database(expand_path(path)):
            return cls((store := InStore(path)).conduct, store)
        conduct, tally, rows = (files := Files()).read(path)
        return cls(conduct, InMemory(conduct.recall(tally, rows), rows), files)

    @property
    def done(self) -> bool:
        """Whether all `n` rows are closed, or a sequential test has rejected or given up."""
        return self._tally().done

    @property
    def status(self) -> TrialStatus:
        """The counts ``enrolled``, ``waiting`` and ``analysed``, and ``done``.

        Under a `Curator`, a unit counts as waiting until its batch is released or the trial stops.
        """
        tally = self._tally()
        shown = self._conduct.plan(tally.style).shown(tally)
        return TrialStatus(tally.enrolled, tally.enrolled - tally.closed, shown, tally.done)

    @property
    def log(self) -> pd.DataFrame:
        """The rows that may be analysed: those before the first that is waiting, up to any stop.

        The columns are arm and reward. After `assign` there are also unit, any stratum, time,
        status, the propensity of the row's own arm, and ``p_<arm>`` for every arm; and under
        named looks the log ends at the latest. Under a `Curator` it holds the releases instead.
        """
        tally, rows = self._analysed()
        return self._conduct.plan(tally.style).log(tally, rows)

    @property
    def units(self) -> pd.DataFrame:
        """Everyone enrolled, with the columns of `log`. Quick outcomes bias it: do not test it."""
        self._ledger.verify()
        progress, rows = self._ledger.read(everything)
        return self._conduct.plan(progress.tally.style).units(rows)

    @property
    def formula(self) -> str:
        """The formula with which `result` calls `fit`."""
        return self._conduct.plan(self._tally().style).formula

    @property
    def options(self) -> dict[str, Any]:
        """The keywords with which `result` calls `fit`."""
        return dict(self._conduct.plan(self._tally().style).options)

    def assign(self, unit: Name, stratum: Name | None = None) -> Any:
        """Enrol a unit and return its arm, which is the same whenever it is asked for again.

        `stratum` is for `Blocks`. Both are kept as text, so 17 and "17" are one unit.

        Raises
        ------
        TrialError
            For a new unit if the trial is done or full, and for a known one in another stratum.
        """
        name = checked_name("unit", unit)
        group = None if stratum is None else checked_name("stratum", stratum)
        row = self._ledger.write(
            lambda book: book.find(name) or self._conduct.enrol(book, name, group)
        )
        if group not in (None, row.stratum):
            raise TrialError(
                f"Unit {name!r} was enrolled with stratum={row.stratum!r}, not {group!r}, and "
                "stays there. For its arm, leave stratum= out."
            )
        return self.arms[row.arm]

    def next_arm(self) -> Any:
        """Return the arm for the next person; the same one until their report is observed."""
        with self._turn:
            row = self._ledger.write(
                lambda book: _in_turn(book) or self._conduct.enrol(book, None, None)
            )
            self._callers.give(row.number)
        return self.arms[row.arm]

    def observe(self, report: float, unit: Name | None = None) -> None:
        """Take the report, already privatised, of a `unit` or for the arm that `next_arm` gave.

        A report that is refused changes nothing, and nor does repeating a unit's.

        Raises
        ------
        TrialError
            If the unit is unknown or has another outcome. Without a unit, if no arm is waiting,
            or another thread or task was given the same row and has reported first.
        DesignError
            If earlier reports have contradicted the mechanism, which halts the trial.
        """
        if unit is not None:
            return self._close(unit, "reported", report)

        def step(book: Book) -> Any:
            tally = book.progress.tally
            if tally.style in ("units", "strata"):
                raise TrialError("This trial assigns units. Say whose report this is with unit=.")
            if tally.done:
                raise TrialError("No arm is waiting for a report. The trial is done.")
            reporter = self._callers.reporter(tally.closed)
            if (row := _in_turn(book)) is None:
                raise TrialError("No arm is waiting for a report. Call next_arm() first.")
            self._conduct.close(book, row, "reported", report)
            return reporter

        with self._turn:
            return self._callers.release(self._run_closing_step(step))

    def close(self, unit: Name, value: float | None = None) -> None:
        """Stop waiting for a unit: its outcome is missing, or is the stated `value`.

        The value is a true reward, such as 0 for no purchase.

        Raises
        ------
        DesignError
            If `value` is given under a local mechanism, where every device must report.
        """
        self._close(unit, self._conduct.get_closing_status(value), value)

    def close_overdue(self, after: timedelta, value: float | None = None) -> int:
        """`close` every unit that has waited so long since it was enrolled; return how many.

        Under a `Curator`, the count is of all such units that are not yet released.
        """
        if not isinstance(after, timedelta) or after < timedelta(0):
            raise InputError(f"after must be a wait such as timedelta(days=7), not {after!r}.")
        status = self._conduct.get_closing_status(value)

        def step(book: Book) -> int:
            tally, due = self._get_tally(book), time.time_ns() / 1000 - after.total_seconds() * 1e6
            rows = book.rows(tally.analysed, tally.enrolled)
            overdue = [row for row in rows if row.unit and row.time <= due]
            waiting = [row for row in overdue if row.status == "waiting"]
            for row in waiting:
                self._conduct.close(book, book.row(row.number), status, value)
            return len(overdue if self._conduct.has_raw_rewards else waiting)

        return self._run_closing_step(step)

    def run(self, pull: Callable[[Any], float]) -> R:
        """Carry on to the end, one person at a time, calling ``pull(arm)`` for each report."""
        check_style(self._tally(), "turns")
        try:
            while not self.done:
                self.observe(pull(self.next_arm()))
        except KeyboardInterrupt as interrupt:
            interrupt.trial = self  # type: ignore[attr-defined]
            interrupt.add_note("This exception's attribute 'trial' holds every row so far.")
            raise
        except Exception as cause:
            if self._tally().halted:
                raise self._failure(str(cause)) from cause
            message = f"The trial stopped at row {self._tally().closed + 1:,}, on {cause!r}."
            raise self._failure(f"{message} error.trial.run(pull) carries on.") from cause
        try:
            return self.result()
        except BanditTestError as cause:
            raise self._failure(f"{cause} error.trial.log has every row.") from cause

    def result(self, runs: int = DEFAULT_RUNS, rng: Seed = None) -> R:
        """Return what `fit` gives on the log: once done, or at one of the design's looks.

        A declared assignment rule is re-run `runs` times, from the seed `rng`. Without
        `rng` the trial's own generator seeds them, so that one trial has one p-value.
        """
        tally, rows = self._analysed()
        if rng is None:
            (rng := np.random.default_rng(0)).bit_generator.state = tally.rng
        result: R = self._conduct.plan(tally.style).result(tally, rows, runs=runs, rng=rng)
        return result

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the trial as JSON. A crash leaves the old file or the new one, never a mixture.

        A running trial under a `Curator` has one file, to which each later release is written
        before it is shown, so that no batch is released twice.

        Parameters
        ----------
        path : path-like
            The file to write.
        overwrite : bool, default False
            Whether to replace a file that is not an earlier state of this trial.

        Raises
        ------
        TrialError
            If the file has content that would be lost, unless `overwrite` is true; or if the
            save would make a second copy of a curator's running trial.

        Examples
        --------
        >>> import bandittest as bt
        >>> trial = bt.SequentialTwoArmTest().start()
        >>> arm = trial.next_arm()
        >>> trial.save("trial.json")
        >>> bt.Trial.load("trial.json").next_arm() == arm
        True
        """
        with self._saving:  # so that an older state never lands on a newer one
            self._ledger.verify()
            progress, rows = self._ledger.read(everything)
            state = State(self._conduct, progress.tally, rows)
            if self.store and state.can_release:
                raise TrialError(
                    f"This curator's trial is kept in {self.store}, and a saved copy could release "
                    "the same batch again, which doubles its epsilon. Save it once it is done."
                )
            self._files.write(path, state, overwrite)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._conduct, self._ledger, self._files)

    def __repr__(self) -> str:
        tally, others = self._tally(), ", ".join(map(repr, self.arms[1:]))
        state = "halted" if tally.halted else "done" if tally.done else "running"
        return f"<Trial of {others} against {self.arms[0]!r}: {tally.analysed:,} rows, {state}>"

    def _tally(self) -> Tally:
        return self._ledger.read(self._get_tally)

    def _get_tally(self, book: Book) -> Tally:
        tally = book.progress.tally
        return self._conduct.plan(tally.style).redact_counts(tally)

    def _run_closing_step[T](self, step: Callable[[Book], T]) -> T:
        """Run a step that closes rows, and so may release a curator's batch."""
        if self.store or not self._conduct.has_raw_rewards:
            return self._ledger.write(step)
        with self._saving:
            return self._files.run_releasing_step(self._conduct, self._ledger, step)

    def _analysed(self) -> tuple[Tally, list[Row]]:
        """Read the log in pieces, so that steps go on meanwhile. Its rows can no longer change."""
        self._ledger.verify()
        tally, rows = self._tally(), []
        size = self._conduct.plan(tally.style).shown(tally)
        for first in range(0, size, PIECE):
            rows += self._ledger.read(methodcaller("rows", first, min(first + PIECE, size)))
        return tally, rows

    def _close(self, unit: Name, status: Status, value: float | None) -> None:
        name = checked_name("unit", unit)

        def step(book: Book) -> None:
            if (row := book.find(name)) is None:
                raise TrialError(f"Unit {name!r} is not enrolled. Check its name, or assign it.")
            self._conduct.close(book, row, status, value)

        self._run_closing_step(step)

    def _failure(self, message: str) -> TrialError:
        error = TrialError(message)
        error.trial = self
        return error


def start(
    design: Design, arms: Sequence[Label], rng: Seed, store: str | PathLike[str] | None
) -> Trial[Any]:
    """Begin a trial, in memory or in a store."""
    conduct = conduct_of(design, arms)
    # A stream of its own, so that the arms do not depend on what else draws from `rng`.
    own = np.random.default_rng(checks.generator(rng).integers(2**63, size=4))
    tally = Tally(own.bit_generator.state, {})
    if store is None:
        return Trial(conduct, InMemory(conduct.begin(tally)))
    return Trial((ledger := InStore(store, (conduct, tally))).conduct, ledger)


def _in_turn(book: Book) -> Row | None:
    """Return the row that waits for a report, in a trial that takes one person at a time."""
    tally = book.progress.tally
    waits = tally.style == "turns" and tally.closed < tally.enrolled and not tally.done
    return book.row(tally.closed) if waits else None
