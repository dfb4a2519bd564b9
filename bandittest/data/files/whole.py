"""A whole file, read so that it can be copied with one column of rewards replaced."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bandittest.core.types import Bools, Floats, Label
from bandittest.data.files.arrow import is_parquet, read_arrow
from bandittest.data.files.header import check_copied_header
from bandittest.data.files.layout import blank_rows, further_headers
from bandittest.data.files.read import opened, read_content
from bandittest.data.files.request import Request
from bandittest.data.files.totals import check_totals
from bandittest.data.files.workbook import is_workbook
from bandittest.data.outcomes import read_rewards_singly
from bandittest.data.table import Table, locate
from bandittest.errors import DataError


@dataclass(frozen=True, eq=False)
class WholeFile:
    """A file's people with their cells as written, and one column of it as numbers.

    Attributes
    ----------
    cells : DataFrame or pyarrow.Table
        Every column under the file's own names; an Arrow table if the file is Parquet.
    position : int
        Which of the columns was asked for.
    values : ndarray
        Its numbers, with NaN where one is missing.
    fragile : ndarray
        Marks the rows that would not be people if their reward were blank.
    where : callable
        Names a row as the user would find it, such as "line 17".
    """

    cells: Any
    position: int
    values: Floats
    fragile: Bools
    where: Callable[[int], str]

    @property
    def parquet(self) -> bool:
        """Whether the file is Parquet."""
        return not isinstance(self.cells, pd.DataFrame)

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return list(self.cells.column_names if self.parquet else self.cells.columns)

    def to_frame(self) -> pd.DataFrame:
        """Return the cells as text or as Python's values; an empty cell is missing."""
        if not self.parquet:
            return pd.DataFrame(self.cells).reset_index(drop=True)
        columns = {i: column.to_pylist() for i, column in enumerate(self.cells.columns)}
        return pd.DataFrame(columns, dtype=object).set_axis(self.names, axis=1)


def read_whole_file(
    path: str | os.PathLike[str],
    column: str,
    *,
    event: Label | None = None,
    sheet: str | None = None,
) -> WholeFile:
    """Read every column of a file untouched, and `column` as rewards too.

    Examples
    --------
    >>> file = read_whole_file("data/indo_rct.csv", "outcome")
    >>> file.to_frame().iloc[0].tolist(), file.position, file.values[:3], file.where(0)
    (['1_UM', '2.0', '1_indomethacin', '1_yes'], 3, array([1., 0., 0.]), 'line 2')
    """
    with opened(path) as content:
        request = Request([column], [] if sheet is None else [sheet], everything=True)
        [whole] = read_content(content, request).values()
        fragile = np.zeros(len(whole.frame), bool)
        if whole.untyped:
            whole, fragile = _people(whole, column, is_workbook(content))
        cells = read_arrow(content) if is_parquet(content) else whole.frame
    if whole.frame.empty:
        raise DataError("The log has no rows.")
    if whole.untyped:
        # Dropping such a row could let one person's reward decide who is in the copy.
        headed = whole.frame.loc[:, [bool(name.strip()) for name in whole.frame.columns]]
        if (headers := further_headers(headed)).any():
            place = whole.where(int(headers.argmax()))
            raise DataError(f"No header is certain: {place} looks like another. Remove it.")
        check_copied_header(whole.frame, column, event)
    table = replace(whole, fetch=whole.frame.take).narrow([column])
    check_totals(table if whole.untyped else whole)
    values = read_rewards_singly(table, column, event)
    table.raise_first_fault()
    file = WholeFile(cells, 0, values, fragile, table.where)
    return replace(file, position=locate([column], file.names)[column])


def _people(table: Table, column: str, workbook: bool) -> tuple[Table, Bools]:
    """Leave out the rows that are not people, and mark those that only a reward makes one.

    In a file of one column a blank line is a person. In any other it is not.
    """
    frame, header = table.frame, table.frame.columns.tolist()
    others = np.delete(np.arange(len(header)), locate([column], header)[column])
    bare = blank_rows(frame.iloc[:, others])
    if bare.all() and not any(header[i].strip() for i in others):
        # A workbook does not record blank rows at its end.
        return table, np.full(len(frame), workbook)
    people = ~blank_rows(frame)
    return replace(table, frame=frame[people]), bare[people]
