"""A raw log, read so that only its public columns decide who is in it and what is refused."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandittest.core.types import Floats, Label
from bandittest.data.curator.cells import CellReader
from bandittest.data.curator.columns import Columns
from bandittest.data.files.arrow import is_parquet, read_arrow
from bandittest.data.files.discreet import discreet
from bandittest.data.files.read import opened, read_content
from bandittest.data.files.request import Request
from bandittest.data.files.several import Paths, join, list_files, with_columns
from bandittest.data.files.totals import check_totals
from bandittest.data.other_columns import collect_other_columns, stack_columns
from bandittest.data.sources import Data, _in_memory, as_paths
from bandittest.data.table import Table, heading, locate
from bandittest.errors import DataError, InputError


class RawLog(NamedTuple):
    """A raw log's public columns, each row's reward or NaN, and its unnamed columns."""

    table: Table
    rewards: Floats
    other_columns: pd.DataFrame


def read_raw(
    data: Data, columns: Columns, reader: CellReader, sheets: Sequence[Label], read_others: bool
) -> RawLog:
    """Read a raw log; its `other_columns` are empty unless `read_others` is true."""
    if (paths := as_paths(data)) is not None:
        return _from_files(paths, columns, reader, sheets, read_others)
    if not (isinstance(data, pd.DataFrame | Mapping) or hasattr(data, "get_column")):
        raise InputError(
            "A curator reads a pandas or polars DataFrame, a dict of columns or files, not a "
            f"{type(data).__name__}. Collect the rows first."
        )
    if sheets:
        raise InputError("sheet= applies only to the path of a workbook.")
    table, rewards = _from_memory(data, columns, reader)
    others = collect_other_columns(data if read_others else {}, columns.named, len(rewards))
    return RawLog(table, rewards, others)


def _from_memory(data: Any, columns: Columns, reader: CellReader) -> tuple[Table, Floats]:
    if isinstance(data, Mapping):
        key = list(data)[locate(columns.named, list(data))[columns.outcome]]
        if isinstance(data[key], np.ma.MaskedArray):
            data = {**data, key: data[key].tolist()}
        if isinstance(data[key], list | tuple):  # pandas would guess a type from all the cells
            data = {**data, key: np.fromiter(data[key], object)}
        if isinstance(data[key], np.ndarray) and data[key].ndim == 1:
            data = {**data, key: reader.column(pd.Series(data[key], dtype=_own_type(data[key])))}
            reader = CellReader()
    table = _in_memory(data, columns.named)
    if table.frame.empty:
        raise DataError("The log has no rows.")
    return Table(table.frame[columns.public]), reader.column(table.frame[columns.outcome])


def _own_type(values: Any) -> Any:
    return values.dtype if values.dtype.kind in "biuf" else object


def _from_files(
    paths: Paths, columns: Columns, reader: CellReader, sheets: Sequence[Label], read_others: bool
) -> RawLog:
    parts, rewards, others = [], [], []
    for path, constants in list_files(paths)[0].items():
        spare = frozenset(map(heading, constants)) - {heading(columns.arm)}
        request = Request((), sheets, spare, everything=True)
        for sheet, whole, unnamed in _tables(path, columns, request, read_others):
            public = with_columns(whole, columns.public, constants | {"sheet": sheet})
            check_totals(public := replace(public, fetch=None))
            parts.append((" of ".join(filter(None, [sheet, repr(path) * bool(constants)])), public))
            cells = whole.frame[columns.outcome].loc[public.frame.index]
            rewards.append(reader.adapt_to_file(whole, columns.outcome).column(cells))
            others.append(unnamed.set_axis(whole.frame.index).loc[public.frame.index])
    return RawLog(join(parts), np.concatenate(rewards), stack_columns(others))


def _tables(
    path: str, columns: Columns, request: Request, read_others: bool
) -> list[tuple[str, Table, pd.DataFrame]]:
    """Return each sheet's columns in use, and its others.

    Only public names mark the header, and no row is mended.
    """
    try:
        with opened(path) as content:
            names, sheets = columns.public + [columns.outcome] * is_parquet(content), []
            for sheet, table in read_content(content, request._replace(names=names)).items():
                source: Any = table.frame if read_others else {}
                source = read_arrow(content) if read_others and is_parquet(content) else source
                unnamed = collect_other_columns(source, columns.named, len(table.frame))
                sheets.append((sheet, _in_use(table, columns), unnamed))
        return sheets
    except DataError as error:
        message = (
            discreet(error) or f"Cannot read {path!r}; its cells are private, so none is shown."
        )
    raise DataError(message)  # out here, so that it does not carry the first error


def _in_use(table: Table, columns: Columns) -> Table:
    known = set(map(heading, table.frame.columns))
    if not table.untyped and table.unit != "row" and heading(columns.outcome) not in known:
        # JSON has no header, and a refusal would tell that nobody has a reward.
        table = replace(table, frame=table.frame.assign(**{columns.outcome: np.nan}))
    return table.narrow([columns.outcome, *(n for n in columns.public if heading(n) in known)])
