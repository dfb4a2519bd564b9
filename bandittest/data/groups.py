"""Which experiment, and which of its segments, each row belongs to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bandittest.core.limits import MAX_SEGMENTS
from bandittest.core.types import Ints
from bandittest.data.codes import Coded, cross
from bandittest.data.labels import read_labels
from bandittest.data.missing import without_nulls
from bandittest.data.table import Table
from bandittest.errors import DataError, InputError


class Groups(NamedTuple):
    """Rows that are analysed together, in the sorted order of their keys.

    Attributes
    ----------
    group, experiment : ndarray of int
        Each row's. They differ only if experiments have segments.
    keys : DataFrame
        Each group's values of the ``by`` columns, and last of the segment.
    owner : ndarray of int
        Each group's experiment.
    """

    group: Ints
    experiment: Ints
    keys: pd.DataFrame
    owner: Ints


def read_groups(table: Table, by: Sequence[str], segment: str | None) -> Groups:
    """Number the groups. Rows without a key make a faulty one, so none goes unseen."""
    columns = {name: read_labels(table, name, any_case=False) for name in by}
    group = experiment = np.zeros(len(table.frame), np.intp)
    for name, column in columns.items():
        reason = "so that row belongs to no experiment. Fill in the cell."
        table.refuse(name, column.codes < 0, reason)
        group = experiment = _within(experiment, column)
    if segment:
        if segment in by:
            raise InputError(f"{segment!r} is both the segment and in by=. Keep one of the two.")
        columns[segment] = _segments(table, segment)
        group = _within(experiment, columns[segment])
    example = np.empty(group.max() + 1, np.intp)
    example[group] = np.arange(len(group))
    keys = {
        name: pd.Series(labels).array.take(codes[example], allow_fill=True)
        for name, (codes, labels) in columns.items()
    }
    return Groups(group, experiment, pd.DataFrame(keys), experiment[example])


def _within(outer: Ints, column: Coded) -> Ints:
    codes, labels = column
    return cross(outer, np.where(codes < 0, len(labels), codes), len(labels) + 1)[0]


def _segments(table: Table, name: str) -> Coded:
    """Code the segments; the rows that have none make one of their own."""
    codes, labels = without_nulls(table, name, read_labels(table, name))
    if len(labels) > MAX_SEGMENTS:
        raise DataError(
            f"Column {name!r} has {len(labels):,} values, and the limit is {MAX_SEGMENTS:,} "
            f"segments. Group its values, or adjust for it with + {name}."
        )
    return (
        Coded(codes, labels)
        if codes.min() >= 0
        else Coded(np.where(codes < 0, len(labels), codes), [*labels, "(missing)"])
    )
