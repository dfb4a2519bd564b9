"""Which row is the header: one that holds the names in use and cannot be a row of data."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from bandittest.core.limits import MAX_FILE_COLUMNS
from bandittest.core.types import Label
from bandittest.data.files.layout import QUALTRICS
from bandittest.data.files.request import Request
from bandittest.data.numbers import MISSING, cast_text
from bandittest.data.table import Cells, fold, heading, listing, locate
from bandittest.errors import DataError

type Row = Sequence[str]

_ROWS = 100
_ANSWER_PAIRS = {"yes": "no", "y": "n", "true": "false", "t": "f", "success": "failure"}
_OPPOSITES = _ANSWER_PAIRS | {no: yes for yes, no in _ANSWER_PAIRS.items()}
_NUMBER = re.compile(r"\W*\d[\d\W]*(e[+-]?\d+)?")


class Split[K](NamedTuple):
    """One way to see a file as rows: a sheet, or text split at a separator.

    It is `loose` if the separator also occurs in ordinary text, as a space does.
    """

    key: K
    rows: Iterable[Row]
    loose: bool = False


def find_header[K](
    splits: Iterable[Split[K]], request: Request, unit: str
) -> tuple[K, int, list[str]]:
    """Return the key of the split, and the position and cells of its header.

    It is the first row with all the names, or else the likeliest, for the error to list.
    """
    names = request.names
    wanted = set(map(heading, names))
    best, best_score = None, (0, 0)
    for key, lines, loose in splits:
        rows = [row[: MAX_FILE_COLUMNS + 1] for row in itertools.islice(lines, 2 * _ROWS)]
        for position, row in enumerate(rows[:_ROWS]):
            found = {heading(cell): i for i, cell in enumerate(row) if cell.strip()}
            named = [found[name] for name in wanted & found.keys()]
            doubt = _doubt(rows, position, named, loose) if named else None
            if named and wanted - request.spare <= found.keys():
                if doubt:
                    raise DataError(
                        f"No header is certain: {unit} {position + 1} holds {listing(names)}, but "
                        f"may be data. Check the names against the header; if that {unit} is the "
                        f"header, {doubt}."
                    )
                if len(row) > MAX_FILE_COLUMNS:
                    raise DataError(
                        f"The file is over the limit of {MAX_FILE_COLUMNS:,} columns. "
                        "Save only those in use."
                    )
                return key, position, list(row)
            score = 0 if doubt else len(named), 1 if loose and not named else _reach(row)
            if score > best_score and found:
                best, best_score = (key, position, list(row)), score
    if best is None:
        raise DataError("The file is empty.")
    return best


def check_copied_header(frame: pd.DataFrame, column: str, event: Label | None) -> None:
    """Raise `DataError` if the header of `frame` may be a person's row.

    A copy repeats its header, so the name of `column` would then be an unprotected reward.
    """
    names, index = frame.columns.tolist(), locate([column], frame.columns.tolist())[column]
    name = fold(names[index])
    is_answer, is_event = name in _OPPOSITES, event is not None and name == fold(event)
    kinds = _list_kinds(frame.iloc[:, index])
    has_peer = not kinds.isdisjoint({_classify(name), _OPPOSITES.get(name, name)})
    may_be_data = is_event or has_peer or bool(_NUMBER.fullmatch(name))
    if not may_be_data and (is_answer or event is not None):  # the name is a possible reward
        pairs = [(_classify(str(n)), _list_kinds(cells)) for n, cells in frame[: 2 * _ROWS].items()]
        has_name = any(isinstance(kind, str) and below == {float} for kind, below in pairs)
        may_be_data = not has_name and any(kind in below for kind, below in pairs)
    if may_be_data:
        raise DataError(
            f"No header is certain: the row that holds {column!r} may be data. Add a header, or "
            "give each column a name unlike its values."
        )


def _list_kinds(cells: Cells) -> set[str | type[float]]:
    """Return the distinct results of `_classify` for a column."""
    texts = cells.dropna().drop_duplicates().astype("str")
    if len(texts) and cast_text(texts, pa.float64()) is not None:
        return {float}
    shapes = texts.str.replace(r"^\S+@", "@", regex=True).str.replace("[0-9]+", "0", regex=True)
    return {kind for kind in map(_classify, shapes.unique()) if kind}


def _classify(text: str) -> str | type[float] | None:
    """Return the `_kind` of a cell, under which "u017" and "u4", or two addresses, are equal."""
    return _kind([re.sub("[0-9]+", "0", re.sub(r"^\S+@", "@", text))], 0)


def _doubt(rows: Sequence[Row], position: int, named: list[int], loose: bool) -> str | None:
    """Return the remedy if the row at `position` could be data, going by its `named` columns."""
    header, above = rows[position], [row for row in rows[:position] if _reach(row)]
    body = rows[position + 1 :]
    if not above and len(body) > 1 and "".join(body[1]).startswith(QUALTRICS):
        body = body[2:]
    below = {i: {_kind(row, i) for row in body if row != header} - {None} for i in named}
    # Over numbers, a whole repeat is the header of a second export. Elsewhere it may be a person.
    if header in body and (above or {float} not in below.values()):
        below = {i: kinds | {_kind(header, i)} - {None} for i, kinds in below.items()}

    def like_data(row: Row) -> bool:
        return all(_kind(row, i) in below[i] for i in named)

    if like_data(header):
        return "remove any repeat of it, or give the column a name unlike its values"
    if not above:
        return None
    # A row that shares a mark with the header may be as wide as it under that separator.
    marks = set(",;\t|") & set("".join(header))
    narrow = all(_reach(row) < _reach(header) and marks.isdisjoint("".join(row)) for row in above)
    first = next(i for i, cell in enumerate(header) if cell.strip())
    # Any one of these signs of a title also occurs above a row of data, so two are needed.
    signs = [
        narrow,
        narrow and not loose and all(_reach(row) <= first + 1 for row in above),
        not _reach(rows[position - 1]),
        any(below[i] == {float} and isinstance(_kind(header, i), str) for i in named),
        len(named) > 1,
    ]
    if sum(signs) < 2 or (not narrow and any(map(like_data, above))):
        return "remove what is above it"
    return None


def _reach(row: Row) -> int:
    """Count the cells up to the last that is not blank."""
    return max((i for i, cell in enumerate(row, 1) if cell.strip()), default=0)


def _kind(row: Row, column: int) -> str | type[float] | None:
    """Return a cell's word, `float` for any number, or None if it is missing."""
    text = fold(row[column]) if column < len(row) else ""
    return None if text in MISSING else float if _NUMBER.fullmatch(text) else text
