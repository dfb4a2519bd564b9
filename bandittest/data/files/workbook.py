"""Workbooks, whose cells are read as the text that a CSV file would hold."""

import functools
import io
import re
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bandittest.core.limits import MAX_CELLS, MAX_UNPACKED_BYTES
from bandittest.core.types import Label
from bandittest.data.files.header import Split, find_header
from bandittest.data.files.layout import blank_rows
from bandittest.data.files.request import Request
from bandittest.data.files.unpack import check_unpacked
from bandittest.data.labels import same_label
from bandittest.data.table import Table, heading, listing
from bandittest.errors import DataError

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SPAN = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED = re.compile(rb' r="([A-Z]+)(\d+)"[^>/]*>(?!</)')
_PAST_Z = re.compile(rb' r="[A-Z][A-Z]')
_SHARED = re.compile(rb't="s"[^>]*><[\w:]+>(\d+)<')


def is_workbook(content: bytes) -> bool:
    """Whether these bytes start as a workbook's do."""
    return content.startswith((_ZIP, _OLD_EXCEL))


def read_workbook(content: bytes, request: Request) -> dict[str, Table]:
    """Return the sheets that are asked for, or else those that have the columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(_ZIP):
            _check_size(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            name: _rows(book.get_sheet_by_name(name, load_merged_cells=True))
            for name in _chosen(book.sheet_names, request.sheets)
        }
    except (CalamineError, zipfile.BadZipFile, RuntimeError) as error:
        raise DataError(f"The file is not a workbook that can be read: {error}") from None
    sheets = {name: rows for name, rows in sheets.items() if any(rows)}
    by_sheet = "sheet" in map(heading, request.names) and len(request.names) > 1
    request = request._replace(spare=request.spare | {"sheet"}) if by_sheet else request
    tables, lacking, several = {}, {}, len(sheets) > 1 or bool(request.sheets)
    for name, rows in sheets.items():
        try:
            tables[name] = _table(rows, request)
        except DataError as error:
            place = f" (In sheet {name!r}; sheet= chooses sheets.)" if several else ""
            lacking[name] = DataError(f"{error}{place}")
            if request.sheets or not str(error).startswith(("There is no", "The file is empty")):
                raise lacking[name] from None
    if not tables:
        longest = max(lacking, key=lambda name: len(sheets[name]), default="")
        raise lacking.get(longest, DataError("The file is empty."))
    own = any("sheet" in map(heading, table.frame.columns) for table in tables.values())
    if len(tables) > 1 and not request.sheets and (own or not by_sheet):
        raise DataError(
            f"Several sheets have the columns: {listing(list(tables))}. Choose one with sheet=, "
            "or list several there to read them as one table."
        )
    if several:
        rest = f" Without the columns: {listing(list(lacking))}." if lacking else ""
        next(iter(tables.values())).notes.append(f"Sheets read: {listing(list(tables))}.{rest}")
    return tables


def _chosen(names: list[str], wanted: Sequence[Label]) -> list[str]:
    for sheet in wanted:
        if not any(same_label(sheet, names)):
            raise DataError(f"There is no sheet {sheet!r}. The sheets are: {listing(names)}.")
    return [names[same_label(sheet, names).index(True)] for sheet in wanted] or names


def _table(rows: list[list[object]], request: Request) -> Table:
    split = Split(None, (list(map(_cell, row)) for row in rows))
    _, position, header = find_header([split], request, "row")
    request.find(header)
    cells = [[_cell(value) or None for value in row] for row in rows[position + 1 :]]
    frame = pd.DataFrame(cells, range(position + 2, len(rows) + 1), header, dtype="str")
    frame = frame if request.everything else frame[~blank_rows(frame)]
    return Table(frame, untyped=True, fetch=frame.take)


def _check_size(content: bytes) -> None:
    """Refuse a sheet too large to lay out, since calamine aborts the process when memory ends."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_unpacked(sum(part.file_size for part in archive.infolist()), content)
        parts = archive.namelist()
        shared = b"".join(archive.read(p) for p in parts if p.endswith("sharedStrings.xml"))
        lengths = dict(enumerate(map(len, shared.split(b"</si>"))))
        for part in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, parts):
            with archive.open(part) as stream:
                span = _SPAN.search(stream.read(4096))
            # A sheet's stated span includes cells that are only formatted, so it is a bound.
            cells = _column_number(span[1]) * int(span[2]) if span else MAX_CELLS + 1
            if cells > MAX_CELLS:
                cells = _check_span(archive.read(part))
            if cells * max(lengths.values()) > MAX_UNPACKED_BYTES:  # Each use of a text is a copy.
                uses = _SHARED.finditer(archive.read(part))
                check_unpacked(sum(lengths.get(int(use[1]), 0) for use in uses), content)


def _check_span(sheet: bytes) -> int:
    """Bound the cells from A1 to the last filled row and column, and refuse too many."""
    # Most sheets end before column AA, which is far quicker to see than where they do end.
    last = _FILLED.findall(sheet[-4096:])
    if last and (cells := 26 * int(last[-1][1])) <= MAX_CELLS and not _PAST_Z.search(sheet):
        return cells
    letters, row = set(), b"0"
    for cell in _FILLED.finditer(sheet):
        column, row = cell.groups()
        letters.add(column)
    rows, columns = int(row), max(map(_column_number, letters), default=0)
    if rows * columns > MAX_CELLS:
        raise DataError(
            f"The file is over the limit of {MAX_CELLS:,} cells in a sheet, as one spans {rows:,} "
            f"rows and {columns:,} columns. Delete any stray cell, or save the table as CSV."
        )
    return rows * columns


def _column_number(letters: bytes) -> int:
    return functools.reduce(lambda number, letter: 26 * number + letter - ord("@"), letters, 0)


def _rows(sheet: Any) -> list[list[object]]:
    """Return a sheet's cells; one that is merged down a column belongs to each of its rows."""
    rows: list[list[object]] = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if 1e16 <= abs(value) < 1e21:  # an identifier, which Python would give an exponent
        return np.format_float_positional(value, trim="-")
    return str(value).removesuffix(".0")
