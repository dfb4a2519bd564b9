"""The kinds of data that users pass, reduced to a table of the columns in use."""

import functools
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Protocol, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_list_like

from bandittest.core.types import Ints
from bandittest.data.files.layout import without_headers
from bandittest.data.files.read import read_files
from bandittest.data.files.request import Request
from bandittest.data.files.several import Paths
from bandittest.data.missing import blank_out
from bandittest.data.reading import Reading, listed
from bandittest.data.table import Cells, Table, exact, locate
from bandittest.errors import DataError, InputError


class Frame(Protocol):
    """A frame of polars, DuckDB, Dask, Ibis or pyarrow, none of which need be installed."""

    @property
    def columns(self) -> Any:
        """The columns or their names."""


type Data = pd.DataFrame | Frame | Mapping[str, Any] | Paths


def select(
    data: Data, names: Sequence[str], reading: Reading | None = None, *, measure: str | None = None
) -> Table:
    """Return the named columns, without copying those that are already in memory.

    Of the column `measure`, only the numbers matter, so a file's text need not be kept.
    """
    reading = reading or Reading()
    if (paths := as_paths(data)) is not None:
        table = read_files(paths, Request(names, listed(reading.sheet), measure=measure))
    elif reading.sheet:
        raise InputError("sheet= applies only to the path of a workbook.")
    else:
        table = without_headers(_in_memory(data, names))
    return prepared(table, reading)


def as_paths(data: Data) -> Paths | None:
    """Return the data if it is a path or a list of paths."""
    given = data if isinstance(data, list | tuple) and data else [data]
    return cast(Paths, data) if all(isinstance(p, str | os.PathLike) for p in given) else None


def prepared(table: Table, reading: Reading) -> Table:
    """Apply the options that say what a cell means."""
    if table.frame.empty:
        raise DataError("The log has no rows.")
    table = replace(table, dayfirst=reading.dayfirst)
    return blank_out(table, reading.na_values) if reading.na_values else table


def _in_memory(data: Any, names: Sequence[str]) -> Table:
    if isinstance(data, pd.DataFrame):
        return Table(data, fetch=data.take).narrow(names)
    if isinstance(data, Mapping):
        keys = list(data)
        table = _table({name: data[keys[i]] for name, i in locate(names, keys).items()})
        return replace(table, fetch=functools.partial(_dict_rows, data, len(table.frame)))
    if hasattr(data, "get_column"):
        found = locate(names, data.columns)
        table = _table({name: data.get_column(data.columns[i]) for name, i in found.items()})
        return replace(table, fetch=lambda rows: _table(data[rows].to_dict()).frame)
    raise InputError(
        "data must be a pandas or polars DataFrame, a table of DuckDB, Dask, Ibis or pyarrow, a "
        f"dict of columns, or a path or a list of paths, not a {type(data).__name__}."
    )


def cast_wide_integers(frame: Any) -> Any:
    """Cast a polars frame's 128-bit integers to text, since Arrow has no such type."""
    polars = sys.modules["polars"]
    return frame.cast({polars.Int128: polars.String, polars.UInt128: polars.String})


def convert_column(values: Any) -> Cells:
    """Convert one column, and keep its missing values, integer digits and category order."""
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "iu":
        return pd.Series(pd.arrays.IntegerArray(values.data, np.ma.getmaskarray(values)))
    if (polars := sys.modules.get("polars")) and isinstance(values, polars.Series):
        values = cast_wide_integers(values.to_frame()).to_series()
    cells = values.to_pandas() if hasattr(values, "to_pandas") else pd.Series(values, copy=False)
    return exact(cells.reset_index(drop=True), values)


def _dict_rows(data: Mapping[str, Any], size: int, rows: Ints) -> pd.DataFrame:
    """Return some rows of the entries that are columns of this length."""
    columns: dict[str, Any] = {}
    for name, values in data.items():
        if isinstance(values, list | tuple | range) and len(values) == size:
            columns[name] = [values[row] for row in rows.tolist()]
        elif isinstance(values, pa.Array | pa.ChunkedArray) and len(values) == size:
            columns[name] = values.take(rows)
        elif getattr(values, "shape", None) == (size,):
            columns[name] = values.array[rows] if isinstance(values, pd.Series) else values[rows]
    return _table(columns).frame if columns else pd.DataFrame(index=rows)


def _table(columns: Mapping[str, Any]) -> Table:
    indexed = {n: cells.index for n, cells in columns.items() if isinstance(cells, pd.Series)}
    for (name, index), (other, its) in pairwise(indexed.items()):
        if not index.equals(its):
            raise DataError(
                f"The Series {name!r} and {other!r} have different indexes. Pass "
                "pd.DataFrame(data) to pair rows by index, or arrays to pair them by position."
            )
    series = {}
    for name, values in columns.items():
        if not is_list_like(values, allow_sets=False) or getattr(values, "ndim", 1) != 1:
            raise DataError(f"Column {name!r} must be a list or an array with one value a row.")
        series[name] = convert_column(values)
    if len({len(cells) for cells in series.values()}) > 1:
        lengths = ", ".join(f"{name!r} has {len(cells):,}" for name, cells in series.items())
        raise DataError(f"The columns must have the same number of rows, but {lengths}.")
    return Table(pd.DataFrame(series, copy=False))
