"""A place where rows live, and the adding up of those that come in parts."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bandittest.data.engines.plan import Plan
from bandittest.data.engines.sums import STRETCH, added
from bandittest.data.table import Table

# The rows of a part that is aggregated in this process.
PART_ROWS = 2**18
# The order of the parts is kept in up to this many stretches.
STRETCHES = 128


class Source(ABC):
    """The columns in use of a log that may be too large for memory.

    Attributes
    ----------
    how : str
        Completes "The rows were aggregated".
    head : Table
        Some runs of rows from its start, with every other column to fetch.
    complete : bool
        Whether those are all its rows.
    """

    how: str
    head: Table
    complete: bool = False

    @abstractmethod
    def cells(self, plan: Plan, ordered: bool) -> Any:
        """Return the plan's cells in Arrow; if `ordered`, by stretch where rows have an order."""

    @abstractmethod
    def rows(self) -> Table:
        """Return every row."""


def add_parts(parts: Iterable[Any], ordered: bool) -> Any:
    """Add up the cells of consecutive parts, in memory that grows only with their sum."""
    tables: list[Any] = []
    span, waiting = 1, 0
    for number, table in enumerate(parts):
        if ordered and number == span * STRETCHES:
            tables, span = [_halved(table) for table in tables], 2 * span
        if ordered:
            table = table.append_column(STRETCH, pa.repeat(number // span, len(table)))
        tables.append(table)
        if (waiting := waiting + len(table) + 1000) > max(len(tables[0]), PART_ROWS):
            tables, waiting = [added(tables)], 0
    return added(tables)


def _halved(table: Any) -> Any:
    place = table.column_names.index(STRETCH)
    return table.set_column(place, STRETCH, pc.divide(table[STRETCH], 2))
