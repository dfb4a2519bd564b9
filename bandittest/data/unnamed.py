"""The table behind a log, which the checks may read for the columns that the call did not name."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bandittest.core.types import Ints
from bandittest.data.table import Table


@dataclass(frozen=True, eq=False)
class Source:
    """A table, and what the call said of it. It is let go once the checks have run.

    Attributes
    ----------
    dismissed : frozenset of str
        Those of "time", "cluster" and "propensity" that were given as False, and "cumulative" if
        it was given at all.
    ratio : str or None
        If the lines are counts, the outcome as a ratio of sums, such as "ratio(clicks, views)".
    """

    table: Table
    dismissed: frozenset[str] = frozenset()
    ratio: str | None = None

    @property
    def named(self) -> list[str]:
        """The columns that the call named."""
        return list(map(str, self.table.frame.columns))

    @property
    def has_unnamed(self) -> bool:
        """Whether the table has any other column."""
        return bool(self.unnamed)

    @cached_property
    def unnamed(self) -> list[str]:
        """The names of the table's other columns."""
        columns = self.table.rows(np.zeros(1, np.int64)).columns
        return [str(name) for name in columns if name not in self.table.frame]

    def at(self, positions: Ints) -> Table:
        """Return every column for some rising positions."""
        return self.table.widen(positions)

    def whole(self) -> Table:
        """Return every column and row."""
        # An unusable cell of a column that is not in use is no fault of the log.
        return replace(self._whole, faults=[], notes=[])

    @cached_property
    def _whole(self) -> Table:
        return self.at(np.arange(len(self.table.frame)))


def as_ratio(kind: str, parts: list[str]) -> str | None:
    """Write an outcome that is counts as a ratio of sums."""
    trials = {"counts": parts[-1], "cbind": " + ".join(parts)}.get(kind)
    return trials and f"ratio({parts[0]}, {trials})"
