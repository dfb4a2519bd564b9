"""CSV and its relatives, of which only the columns in use are converted."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bandittest.core.limits import MAX_LINE_LENGTH
from bandittest.core.types import Bools, Ints
from bandittest.data.files.apostrophes import restore, restore_column
from bandittest.data.files.header import Split, find_header
from bandittest.data.files.layout import blank_rows
from bandittest.data.files.request import Request
from bandittest.data.table import Table, quote
from bandittest.errors import DataError

_SEPARATORS = ",;\t| "
_TOP = 100
_BLOCK = 2**17
_PLAIN = re.compile(r"(-?[0-9.]+(e[+-]?[0-9]+)?)?")
_TOO_LONG = f"is over the limit of {MAX_LINE_LENGTH:,} characters"


@contextlib.contextmanager
def _long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell, which belongs to the whole process, for a while."""
    before = csv.field_size_limit(MAX_LINE_LENGTH)
    try:
        yield
    finally:
        csv.field_size_limit(before)


@_long_cells()
def read_delimited(content: bytes, request: Request) -> Table:
    """Return the table in UTF-8 text."""
    # In a copy, a cell put in the wrong column could be a raw reward.
    mend = not request.everything
    splits = (Split(mark, _rows(content, mark, mend), mark == " ") for mark in _SEPARATORS)
    separator, position, header = find_header(splits, request, "line")
    reader = csv.reader(_lines(content), delimiter=separator)
    next(itertools.islice(reader, position, None))
    body, skip = _Body(separator, len(header), mend), reader.line_num

    found = request.find(header)
    text = dict.fromkeys(range(len(header)), pa.large_string())
    top = [row for row in itertools.islice(reader, _TOP) if len(row) == len(header)]
    types = {i: text[i] for i in found.values()} if mend else text
    for i in types if mend else ():
        if len({row[i] for row in top}) < len(top) / 2:
            types[i] = pa.dictionary(pa.int32(), pa.string())
    measure = found.get(request.measure or "", -1) if separator != ";" else -1
    plain = measure >= 0 and all(_PLAIN.fullmatch(row[measure]) for row in top)
    # Arrow's threads convert plain numbers as they go; any other spelling needs the text.
    choices = [types | {measure: pa.float64()}, types] if plain else [types]
    frame = body.read(content, skip, *choices)
    starts = frame.index

    def fetch(rows: Ints) -> pd.DataFrame:
        after = np.where(rows + 1 < len(starts), starts[(rows + 1) % len(starts)], len(content) + 2)
        spans = _offsets(content, np.column_stack([starts[rows], after]).ravel()).reshape(-1, 2)
        # A blank line leads, so that a byte-order mark in the first cell stays.
        chosen = b"".join([b"\r\n", *(content[start:end] for start, end in spans.tolist())])
        return body.read(chosen, 1, text).set_axis(header, axis=1)

    frame = frame.set_axis([header[i] for i in types], axis=1)
    table = Table(frame, "line", untyped=True, decimal_point=separator != ";", fetch=fetch)
    if body.short:
        table.notes.append(
            f"Lines with too few cells are taken to lack their last ones: {len(body.short):,}, "
            f"first line {body.short[0]}."
        )
    if mend and (blank := blank_rows(frame)).any():
        # Such a row is a person with missing values, unless its other cells are blank too.
        blank[blank] = blank_rows(fetch(np.flatnonzero(blank)))
        return table.keep(~blank)
    return table


def _lines(content: bytes) -> Iterator[str]:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ""), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise DataError(f"Line {number} {_TOO_LONG}. Shorten it.")
        yield line


def _rows(content: bytes, separator: str, mend: bool) -> Iterator[list[str]]:
    """Split the lines. R's write.table leaves its row names without a heading, so add one."""
    rows = (list(map(restore, row)) for row in csv.reader(_lines(content), delimiter=separator))
    top = list(itertools.islice(rows, _TOP))
    body = list(filter(None, top[1:]))
    if mend and body and top[0] and all(len(row) == len(top[0]) + 1 for row in body):
        names = {row[0] for row in body}
        quoted = all(line.startswith('"') for line in itertools.islice(_lines(content), 2))
        as_r = quoted or (separator.isspace() and all(map(str.isdigit, names)))
        if as_r and len(names) == len(body) and any(row[-1] for row in body):
            top[0].insert(0, "")
    return itertools.chain(top, rows)


def _line_ends(content: bytes) -> Iterator[tuple[int, Bools]]:
    """Give the start of each block of bytes, and mark those in it that end a line."""
    codes, returns = np.frombuffer(content, np.uint8), b"\r" in content
    for start in range(0, len(content), _BLOCK):
        block = codes[start : start + _BLOCK + 1]
        ends = block == ord("\n")
        if returns:
            ends |= (block == ord("\r")) & ~np.append(ends[1:], False)
        yield start, ends[:_BLOCK]


def _offsets(content: bytes, lines: Ints) -> Ints:
    """Return where some lines start, given their rising numbers from 2 up."""
    offsets, line = np.full(len(lines), len(content)), 2
    for start, ends in _line_ends(content):
        count = int(np.count_nonzero(ends))
        low, high = lines.searchsorted([line, line + count])
        if high > low:
            offsets[low:high] = start + 1 + np.flatnonzero(ends)[lines[low:high] - line]
        line += count
    return offsets


@dataclass
class _Body:
    """Rows of `width` cells; `short` holds the lines that were filled up to that."""

    separator: str
    width: int
    mend: bool
    short: tuple[int, ...] = ()

    def read(self, content: bytes, skip: int, *choices: dict[int, Any]) -> pd.DataFrame:
        """Return some columns after `skip` lines, by line, in the first of the types that fit."""
        table, quoted = None, b'"' in content
        for types in choices:
            with contextlib.suppress(pa.ArrowInvalid):
                table = self._regular(content, skip, types, quoted)
                break
        lines: pd.Index[int] = pd.RangeIndex(skip + 1, skip + 1 + len(table or ()))
        ends = (np.count_nonzero(ends) for _, ends in _line_ends(content))
        if not table or (quoted and sum(ends) + (content[-1] not in b"\r\n") != lines[-1]):
            table, lines = self._irregular(content, skip, list(choices[-1]))
        if b"'" in content:
            table = pa.table(list(map(restore_column, table.columns)), table.column_names)
        frame: pd.DataFrame = table.to_pandas()
        return frame.set_axis(lines)

    def _regular(self, content: bytes, skip: int, types: dict[int, Any], quoted: bool) -> Any:
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=list(map(str, range(self.width))), skip_rows=skip),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator, newlines_in_values=quoted, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=list(map(str, types)),
                column_types={str(i): kind for i, kind in types.items()},
                check_utf8=False,  # Decoding has checked it.
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    @_long_cells()
    def _irregular(self, content: bytes, skip: int, used: list[int]) -> tuple[Any, pd.Index[int]]:
        """Read rows that are not one line of `width` cells each, which Arrow cannot number."""
        lines = itertools.islice(_lines(content), skip, None)
        reader = csv.reader(lines, delimiter=self.separator, strict=True)
        starts, short, cells = [skip + 1], list[int](), list[str]()
        try:
            for row in reader:
                if len(row) != self.width:
                    row = self._fitted(row, starts[-1], short)
                cells.extend(map(row.__getitem__, used))
                starts.append(skip + reader.line_num + 1)
        except csv.Error:
            raise DataError(
                f'A cell in line {starts[-1]} opens a quote (") and does not end with one, or '
                f"{_TOO_LONG}. Close the quote or remove it."
            ) from None
        self.short = tuple(short)
        columns = {
            str(i): pa.array([cell or None for cell in cells[k :: len(used)]], pa.large_string())
            for k, i in enumerate(used)
        }
        return pa.table(columns), pd.Index(starts)[:-1]

    def _fitted(self, row: list[str], line: int, short: list[int]) -> list[str]:
        """Add or remove blank cells at the end of a row, or refuse it."""
        if not "".join(row).strip(" \t`"):
            return [""] * self.width
        remark = len(row) == 1 and self.width > 2
        if not self.mend or remark or "".join(row[self.width :]).strip():
            raise DataError(
                f"The header has {self.width} cells, but line {line} has {len(row)}: "
                f"{quote(self.separator.join(row))}. Remove the line if it is not data, or else "
                f"quote any cell that contains {self.separator!r}."
            )
        if len(row) < self.width:
            short.append(line)
        return row + [""] * (self.width - len(row))
