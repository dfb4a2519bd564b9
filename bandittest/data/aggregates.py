"""The sums that the methods need of any set of reports."""

import math
from typing import Any, NamedTuple

import numpy as np

from bandittest.core.compiled import kernel
from bandittest.core.types import Floats, Ints
from bandittest.data.log import Log

# Rows that are added up at a time, so that the temporaries stay in the processor's cache.
BLOCK = 2**15


class Aggregates(NamedTuple):
    """The number of reports, their mean, and their sums of squares and of cubes about it.

    The fields are floats for one set of reports, or arrays with an entry for each of many.
    """

    rows: Any
    mean: Any
    squares: Any
    cubes: Any

    @classmethod
    def about(cls, centre: Any, rows: Any, first: Any, second: Any, third: Any) -> Aggregates:
        """Convert sums of the first three powers of the reports less `centre`."""
        mean = first / np.where(rows > 0, rows, math.inf)
        squares = second - first * mean
        squares = squares * (squares > 1e-13 * second)  # only rounding is left of equal reports
        return cls(rows, centre + mean, squares, third - mean * (3 * squares + first * mean))

    @property
    def variance(self) -> Any:
        """The sample variance; 0 for a single row."""
        return self.squares / np.maximum(self.rows - 1, 1)

    def take(self, index: Any) -> Aggregates:
        """Select entries."""
        return Aggregates(*(field[index] for field in self))

    def __add__(self, other: Any) -> Aggregates:
        return merge(self, other)


@kernel
def merge(a: Aggregates, b: Aggregates) -> Aggregates:
    """Aggregate two sets of reports together (Pébay, 2008); compiled code has no ``+`` for it."""
    rows, gap = a.rows + b.rows, b.mean - a.mean
    share = b.rows / (rows + (rows == 0))
    between = gap * gap * a.rows * share
    lean = between * (1 - 2 * share) + 3 * (b.squares * (1 - share) - a.squares * share)
    squares, cubes = a.squares + b.squares + between, a.cubes + b.cubes + gap * lean
    return Aggregates(rows, a.mean + gap * share, squares, cubes)


def by_arm(log: Log, binary: bool = False) -> Aggregates:
    """Aggregate each arm's reports."""
    if log.experiments > 1 or not len(log.arm):
        return aggregate(log.reward, log.arm, len(log.labels), log.count, binary)
    centre = 0.0 if binary else float(np.median(log.reward[:: len(log.arm) // 101 + 1]))
    return aggregate(log.reward, log.arm, len(log.labels), log.count, binary, centre)


def aggregate(
    values: Floats,
    cell: Ints,
    cells: int,
    weight: Floats | None = None,
    binary: bool = False,
    centre: float | None = None,
) -> Aggregates:
    """Aggregate the values in each cell, where a row may have a `weight` other than 1.

    Sums about a typical value keep the variance of rewards such as 1e9 + noise. That is `centre`,
    or else some value of each cell.
    """
    origin = np.full(cells, centre or 0.0)
    if centre is None and not binary:
        origin[cell] = values
    sums, step = np.zeros((4, cells)), max(BLOCK, 4 * cells)
    for start in range(0, len(cell), step):
        part = slice(start, start + step)
        own, value = cell[part], values[part]
        if not binary:
            value = value - (origin[own] if centre is None else centre)
        powers = [value] if binary else [value, square := value * value, square * value]
        rows, *totals = _totals(own, cells, powers, None if weight is None else weight[part])
        sums[0] += rows
        sums[1:] += totals  # 0 and 1 are their own powers
    return Aggregates.about(origin, *sums)


def _totals(cell: Ints, cells: int, powers: list[Floats], weight: Floats | None) -> list[Any]:
    if weight is not None:
        return [np.bincount(cell, x, cells) for x in (weight, *(weight * x for x in powers))]
    if cells != 2:
        cell = cell.astype(np.intp, copy=False)
        return [np.bincount(cell, x, cells) for x in (None, *powers)]
    # Products are several times quicker than bincount.
    second, ones = cell.astype(np.float64), np.count_nonzero(cell)
    first = 1 - second
    return [(len(cell) - ones, ones), *((first @ x, second @ x) for x in powers)]
