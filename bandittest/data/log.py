"""The validated log, which is all that the methods see of the user's data."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from bandittest.core.types import Bools, Floats, Ints, Label
from bandittest.data.covariates import Covariates
from bandittest.data.spans import Spans
from bandittest.data.unnamed import Source

_COLUMNS = (
    "arm",
    "reward",
    "denominator",
    "count",
    "batch",
    "cluster",
    "time",
    "propensity",
    "revised",
    "observed",
)


class Names(NamedTuple):
    """The user's names for the columns in use, and the outcome that counts as 1."""

    reward: str = "reward"
    arm: str = "arm"
    event: Label | None = None
    batch: str | None = None
    time: str | None = None
    propensity: str | None = None
    cluster: str | None = None
    denominator: str | None = None
    covariates: tuple[str, ...] = ()
    form: str = "column"  # or "arithmetic", "counts", "ratio" or "stats"
    notes: tuple[str, ...] = ()  # sentences that a summary must say about the reading


def _position(row: int) -> str:
    return f"row {row}"


@dataclass(frozen=True, eq=False)
class Log:
    """The complete rows of one or more experiments, which lie end to end.

    An experiment's rows are in order of `time`, or else of `batch`, or else as in the table.

    Attributes
    ----------
    labels : tuple
        The arms of every experiment, each one's control first.
    arms, rows : Spans
        Which of the labels and which of the rows belong to each experiment.
    arm : ndarray of int
        Each row's index into `labels`.
    reward : ndarray of float
        Each row's finite report; a column of booleans, or of 0 and 1, has one byte a row.
    dropped : ndarray of int
        For each arm, the rows left out for a missing value.
    unassigned : ndarray of int
        For each experiment, the rows left out because their arm is missing.
    control_guessed : ndarray of bool
        For each experiment, whether its control is merely the first label in sorted order.
    denominator : ndarray of float or None
        For a ratio of sums, what each row adds to the denominator; `reward` is the numerator.
    count : ndarray of float or None
        In a table of counts, how many people each row stands for (at least 1); a line of the
        table becomes a row of successes and a row of failures. A line of summaries becomes two
        rows with its mean and variance, whose counts need not be whole.
    observed : ndarray of bool or None
        In an engine's aggregates, the lines whose reward some row has; they include the extremes,
        with a count of 0. The others are made up to match the moments.
    batch, cluster : ndarray of int or None
        Codes that no two experiments share. Batches are numbered in the order in which they
        ran, and clusters as they first appear.
    time : ndarray of float or None
        Rows with equal times keep the table's order.
    propensity : ndarray of float or None
        The probability, in (0, 1], that each row had of the arm that it got.
    covariates : Covariates or None
        The terms after the arm.
    where : callable
        Names a row of this log as the user would find it, such as "line 17".
    dated : bool
        Whether `time` came from dates, and so counts seconds since 1970 in UTC.
    source : Source or None
        The table that was read, until the checks have seen it.
    revised : ndarray of bool or None
        For running totals, whether they show that earlier people's outcomes went on changing.
    """

    labels: tuple[Label, ...]
    arms: Spans
    rows: Spans
    arm: Ints
    reward: Floats
    dropped: Ints
    unassigned: Ints
    control_guessed: Bools
    denominator: Floats | None = None
    count: Floats | None = None
    observed: Bools | None = None
    batch: Ints | None = None
    cluster: Ints | None = None
    time: Floats | None = None
    propensity: Floats | None = None
    covariates: Covariates | None = None
    names: Names = field(default_factory=Names)
    where: Callable[[int], str] = _position
    dated: bool = False
    source: Source | None = None
    revised: Bools | None = None

    @classmethod
    def of(
        cls, labels: tuple[Label, ...], arm: Ints, reward: Floats, runs: int = 1, **columns: Any
    ) -> Log:
        """Return equally long `runs` of a trial with no row missing; `arm` counts within a run."""
        arms, rows = (Spans(np.arange(runs + 1) * n) for n in (len(labels), len(arm) // runs))
        arm = arm if runs == 1 else arm + rows.spread(arms.starts)
        none = np.zeros(runs * len(labels), int), np.zeros(runs, int), np.zeros(runs, bool)
        return cls(labels * runs, arms, rows, arm, reward, *none, **columns)

    @property
    def experiments(self) -> int:
        """The number of experiments."""
        return len(self.unassigned)

    @cached_property
    def contrasts(self) -> Spans:
        """Which of the contrasts, each an arm against its control, belong to each experiment."""
        return Spans.of(self.arms.sizes - 1)

    @cached_property
    def pairs(self) -> Ints:
        """Each contrast's control in row 0, and its other arm in row 1."""
        owner = self.contrasts.owner
        return np.array([self.arms.starts[owner], np.arange(len(owner)) + owner + 1])

    def sums(self, values: Floats | None, cell: Ints, cells: int) -> Floats:
        """Add up `values` (1 if None) over the people in each cell."""
        if self.count is not None:
            values = self.count if values is None else values * self.count
        return np.bincount(cell, values, cells).astype(np.float64)

    def positions(self, rows: Ints | None = None) -> Ints:
        """Return the position of these rows, or of all, in the table that was read."""
        where, rows = self.where, np.arange(len(self.arm)) if rows is None else rows
        while isinstance(where, partial) and where.func is through:
            where, index = where.args
            rows = _origins(index, rows)
        return rows

    def take(self, index: Ints | slice, rows: Spans) -> Log:
        """Keep or reorder rows, after which `rows` tells the experiments apart."""
        columns = {name: getattr(self, name) for name in _COLUMNS}
        return replace(
            self,
            **{name: values[index] for name, values in columns.items() if values is not None},
            rows=rows,
            covariates=self.covariates and self.covariates.take(index),
            where=partial(through, self.where, index),
        )

    def as_observed(self) -> Log:
        """Leave out the lines that are made up, for whatever asks about single rewards."""
        if self.observed is None:
            return self
        sizes = self.rows.total(self.observed).astype(np.int64)
        return self.take(np.flatnonzero(self.observed), Spans.of(sizes))

    def detached(self) -> Log:
        """Forget where the rows stood in the table, and hold rewards of 0 and 1 in a byte each."""
        small = (self.reward == 1).view(np.int8)
        reward: Any = small if np.array_equal(small, self.reward) else self.reward
        return replace(self, reward=reward, where=_position)

    def head(self, stops: Ints) -> Log:
        """Return each experiment as it stood before its row in `stops`."""
        sizes = stops - self.rows.starts
        if self.experiments == 1:
            return self.take(slice(0, sizes[0]), Spans.of(sizes))
        log = self.take(self.rows.members(sizes), Spans.of(sizes))
        if log.cluster is None:
            return log
        return replace(log, cluster=np.unique(log.cluster, return_inverse=True)[1])

    def select(self, chosen: Ints) -> Log:
        """Keep the experiments with these rising numbers."""
        if len(chosen) == self.experiments:
            return self
        arms, rows = (Spans.of(spans.sizes[chosen]) for spans in (self.arms, self.rows))
        own_arms = np.arange(arms.edges[-1]) + arms.spread(self.arms.starts[chosen] - arms.starts)
        index = np.arange(rows.edges[-1]) + rows.spread(self.rows.starts[chosen] - rows.starts)
        log = self.take(index, rows)
        return replace(
            log,
            labels=tuple(map(self.labels.__getitem__, own_arms.tolist())),
            arms=arms,
            arm=log.arm - rows.spread(self.arms.starts[chosen] - arms.starts),
            batch=None if log.batch is None else _without_gaps(log.batch, rows),
            cluster=None if log.cluster is None else _without_gaps(log.cluster, rows),
            dropped=self.dropped[own_arms],
            unassigned=self.unassigned[chosen],
            control_guessed=self.control_guessed[chosen],
        )


def through(where: Callable[[int], str], index: Any, row: int) -> str:
    """Name a row of a table that was cut down by a slice, a mask or a list of rows."""
    return where(int(_origins(index, row)))


def _origins(index: Any, rows: Any) -> Any:
    if isinstance(index, slice):
        return index.start + rows
    return (np.flatnonzero(index) if index.dtype == bool else index)[rows]


def _without_gaps(codes: Ints, rows: Spans) -> Ints:
    least, most = (f.reduceat(codes, rows.starts) for f in (np.minimum, np.maximum))
    return np.asarray(codes - rows.spread(least - Spans.of(most - least + 1).starts))
