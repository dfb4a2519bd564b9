"""The unnamed columns of a table that is about to be privatized, for the check of identifiers."""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from pandas.api.types import is_list_like

from bandittest.data.sources import convert_column
from bandittest.data.table import Cells, heading


def collect_other_columns(data: Any, excluded: Sequence[str], row_count: int) -> pd.DataFrame:
    """Return the columns not in `excluded`, and a named index, under distinct names.

    `data` is a pandas or polars frame, an Arrow table or a mapping. Times are left out, and so is a
    column that pandas cannot hold, such as one with infinite dates.
    """
    headings, columns = set(map(heading, excluded)), dict[str, Cells]()
    for index, (name, values) in enumerate(_list_columns(data), 1):
        if heading(name) in headings:
            continue
        key = str(name) if str(name).strip() else f"column {index}"
        while key in columns:
            key += " "
        with contextlib.suppress(ValueError, TypeError, OverflowError, pa.ArrowException):
            if isinstance(getattr(values, "dtype", None), pd.ArrowDtype):
                values = pa.array(values)
            if is_list_like(values) and len(values) == row_count:
                columns[key] = convert_column(values)
    columns = {key: cells for key, cells in columns.items() if cells.dtype.kind not in "mM"}
    return pd.DataFrame(columns, pd.RangeIndex(row_count), copy=False)


def stack_columns(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Stack the columns of several files as text, whatever their spelling and type in each."""
    if len(frames) == 1:
        return frames[0]
    names = {heading(name): name for frame in reversed(frames) for name in frame.columns}
    parts = [
        pd.DataFrame(
            {
                names[heading(name)]: cells.astype(object).map(_format_cell, na_action="ignore")
                for name, cells in frame.items()
            },
            frame.index,
            dtype=object,
        )
        for frame in frames
    ]
    return pd.concat(parts, ignore_index=True)


def _format_cell(cell: object) -> str:
    return str(cell).removesuffix(".0")


def _list_columns(data: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(data, pd.DataFrame):
        levels = enumerate(data.index.names)
        return [*data.items(), *((n, data.index.get_level_values(i)) for i, n in levels if n)]
    if isinstance(data, pa.Table):
        return zip(data.column_names, data.columns, strict=True)
    columns: Iterable[tuple[Any, Any]] = (
        data.to_dict() if hasattr(data, "get_column") else data
    ).items()
    return columns
