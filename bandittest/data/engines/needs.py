"""What a method must be able to see in aggregates."""

from typing import NamedTuple

from bandittest.core.types import Label
from bandittest.data.table import Table


class EveryRow(Exception):  # noqa: N818
    """Aggregates would not give the rows' answer; the message completes "... because"."""


class Needs(NamedTuple):
    """What an analysis reads of a log, besides three moments of each arm.

    Attributes
    ----------
    order : bool
        Whether the answer depends on the order of the times or the batches.
    period_rows : int
        The rows, or clusters, that a time must hold on average.
    varied : int
        The rewards that must be known to differ from the commonest.
    leverage : bool
        Whether a row counts for more if its covariates are unusual.
    extremes : bool
        Whether the least and the greatest reward matter.
    noise, levels : bool
        Whether every line is held against a mechanism's range, and against its list of values.
    tails : bool
        Whether an arm that loses fewer rows than another has its extreme rewards trimmed.
    """

    order: bool = False
    period_rows: int = 0
    varied: int = 0
    leverage: bool = False
    extremes: bool = False
    noise: bool = False
    levels: bool = False
    tails: bool = False


class Head(NamedTuple):
    """A large log's first rows in every column, its arms there, and what the call left out."""

    table: Table
    labels: tuple[Label, ...]
    unnamed: list[str]
    unstated: set[str]


class Watch(NamedTuple):
    """Columns that the call did not name, and that the checks must see.

    The `keys` may be dates or probabilities of assignment, and the `identifiers` may name units.
    """

    keys: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()
