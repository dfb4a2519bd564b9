"""Some or all of a log's rows, beside the other columns of the table that they came from."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bandittest.core.types import Ints
from bandittest.data.log import Log
from bandittest.data.spans import Spans
from bandittest.data.table import Table
from bandittest.data.unnamed import Source
from bandittest.design.case import Case

# A table of up to this many rows is its own sample, and a longer one has at least so many drawn.
SHORT, FEWEST = 20_000, 6_000
# Of n rows, this many times the root of n are drawn. They then hold about 18 pairs of one unit's
# rows for each other row that a row's unit has, whatever n is and however the rows are sorted.
DRAWS = 6
# A sample only decides whether the whole is read, so it may raise a false suspicion this often.
SUSPICION = 0.01


class View(NamedTuple):
    """Rows of a log, and the row of `table` that each has."""

    log: Log
    table: Table
    place: Ints


@dataclass(frozen=True, eq=False)
class Views:
    """A log's sample and its whole, each read when it is first needed."""

    source: Source
    log: Log

    @cached_property
    def whole(self) -> View:
        """Every row."""
        return View(self.log, self.source.whole(), self.log.positions())

    @cached_property
    def sample(self) -> View:
        """Rows of each experiment. The seed is fixed, so that a log has one answer."""
        log, sizes = self.log, self.log.rows.sizes
        if len(self.source.table.frame) <= SHORT:
            return self.whole
        wanted = np.maximum(DRAWS * np.sqrt(sizes), FEWEST * sizes / sizes.sum())
        draws = Spans.of(np.ceil(wanted).astype(np.int64))
        within = np.random.default_rng(0).random(draws.edges[-1]) * draws.spread(sizes)
        rows = np.sort(draws.spread(log.rows.starts) + within.astype(np.int64))
        rows = rows[np.diff(rows, prepend=-1) > 0]
        if log.count is not None:  # a line's successes and failures stay together
            lines = log.positions()
            rows = np.flatnonzero(np.isin(lines, lines[rows]))
        places, index = log.positions(rows), np.arange(len(rows))
        if (np.diff(places) <= 0).any():
            places, index = np.unique(places, return_inverse=True)
        some = log.take(rows, Spans(rows.searchsorted(log.rows.edges)))
        return View(some, self.source.at(places), index)

    @cached_property
    def unnamed(self) -> list[str]:
        """The columns that the call did not name."""
        return [name for name in self.sample.table.frame.columns if name not in self.source.named]


def words(name: str) -> list[str]:
    """Split the name of a column, as in ``user_id``, ``userId`` or ``User ID``."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def without(
    case: Case, *, batch: bool = False, assignment: bool = False, total: bool = True
) -> str:
    """Name what a remedy must take out of the call, as a clause."""
    design, names = case.design, case.log.names
    stated = {
        f"'| {names.batch}'": batch and names.batch,
        "assignment=": assignment and design.is_randomized,
        "method=": design.method,
        "total=": total and design.total is not None,
    }
    dropped = [option for option, given in stated.items() if given]
    return f", without {' or '.join(dropped)}" if dropped else ""
