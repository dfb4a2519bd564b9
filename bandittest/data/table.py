"""The user's columns, with a name for each row and a record of the cells that are unusable."""

import functools
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from bandittest.core.types import Bools, Floats, Ints
from bandittest.errors import DataError

type Cells = pd.Series[Any]

SAMPLE_ROWS, _SAMPLE_RUNS = 20_000, 20
PART = 2**40  # In a table of several parts, a row's number is its own plus this times its part's.


class Fault(NamedTuple):
    """The rows that share a defect, and the message for any one of them."""

    rows: Ints
    message: Callable[[int], str]


@dataclass(frozen=True, eq=False)
class Table:
    """Columns as the user gave them.

    Attributes
    ----------
    frame : DataFrame
        Its index holds the numbers by which the user finds the rows.
    unit : str
        What those numbers count.
    untyped : bool
        Whether the cells are a file's text, in which 1 and "1" look alike.
    decimal_point : bool
        Whether 1.234 can be taken for a fraction without further evidence.
    private : bool
        Whether one person's cell must not change what another's means.
    labelled : bool
        Whether categories are in the order of their codes, which need not put a control first.
    value_labels : mapping
        For each column of a Stata or SPSS file, the label of each code, whether it occurs or not.
    dayfirst : bool or None
        Whether 01/02/2024 is in February, if the user said.
    faults : list of Fault
        Collected rather than raised, as each spoils only its own experiment.
    notes : list of str
        The choices made in reading, as sentences for a summary.
    origins : tuple
        The unit and the name of each file or sheet, if there are several.
    fetch : callable or None
        Gives every column of the source for the rows at some rising positions.
    lines : DataFrame or None
        If the table is an engine's aggregates, each line's `count`, `observed` and any `time`,
        as a `Log` has them.
    """

    frame: pd.DataFrame
    unit: str = "row"
    untyped: bool = False
    decimal_point: bool = True
    private: bool = False
    labelled: bool = False
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    dayfirst: bool | None = None
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    origins: tuple[tuple[str, str], ...] = ()
    fetch: Callable[[Ints], pd.DataFrame] | None = None
    lines: pd.DataFrame | None = None

    @property
    def weights(self) -> Floats | None:
        """The rows that each line stands for, unless that is 1."""
        return None if self.lines is None else self.lines["count"].to_numpy()

    def count(self, marked: Bools) -> int:
        """Return the number of rows that the marked lines stand for."""
        return int(np.count_nonzero(marked) if self.weights is None else self.weights @ marked)

    @property
    def where(self) -> Callable[[int], str]:
        """A function that names a row, and does not keep the cells alive."""
        return functools.partial(_row_name, self.unit, self.origins, self.frame.index)

    def sample(self) -> Table:
        """Return all columns, named or not, for evenly spaced runs of rows from first to last.

        Its index holds the rows' positions in this table. A short table is its own sample.
        """
        size, run = len(self.frame), SAMPLE_ROWS // _SAMPLE_RUNS
        rows = np.arange(min(size, SAMPLE_ROWS))
        if size > SAMPLE_ROWS:
            rows = rows // run * (size - run) // (_SAMPLE_RUNS - 1) + rows % run
        return replace(self.widen(rows), unit="position")

    def widen(self, rows: Ints) -> Table:
        """Return the table of all columns for some rising positions, with no faults or notes."""
        lines = None if self.lines is None else self.lines.take(rows)
        return replace(
            self, frame=self.at(rows), lines=lines, faults=[], notes=[], origins=(), fetch=None
        )

    def at(self, rows: Ints) -> pd.DataFrame:
        """Return all columns for some rising positions, under names that are distinct text.

        Those in use are as this table holds and names them.
        """
        # The checks of each outcome ask for the same sample.
        if len(rows) > SAMPLE_ROWS:
            return self._at(rows)
        if (key := rows.astype(np.int64).tobytes()) not in self._fetched:
            self._fetched[key] = self._at(rows)
        return self._fetched[key]

    @functools.cached_property
    def _fetched(self) -> dict[bytes, pd.DataFrame]:
        return {}

    def _at(self, rows: Ints) -> pd.DataFrame:
        source, used = self.rows(rows), self.frame.columns.tolist()
        spelled = {heading(name): name for name in used if name not in source.columns}
        index, columns = pd.Index(rows), dict[str, Cells]()
        for i, (key, cells) in enumerate(source.set_axis(index).items(), 1):
            name = str(spelled.get(heading(key), key))
            columns.setdefault(name if name.strip() else f"column {i}", _convert_arrow_dtype(cells))
        own = self.frame.take(rows).set_axis(index)
        return pd.DataFrame(columns | {str(n): cells for n, cells in own.items()}, copy=False)

    def rows(self, rows: Ints) -> pd.DataFrame:
        """Return all columns for some rising positions, as the source has them."""
        return self.fetch(rows) if self.fetch else self.frame.take(rows)

    def keep(self, chosen: Bools) -> Table:
        """Keep the marked rows. No cell may have been refused yet."""
        fetch = self.fetch
        within = (lambda rows: fetch(np.flatnonzero(chosen)[rows])) if fetch else None
        lines = None if self.lines is None else self.lines[chosen]
        return replace(self, frame=self.frame[chosen], fetch=within, lines=lines)

    def narrow(self, names: Sequence[str]) -> Table:
        """Keep the named columns, under exactly those names."""
        found = locate(names, self.frame.columns.tolist())
        columns = {name: _convert_arrow_dtype(self.frame.iloc[:, i]) for name, i in found.items()}
        return replace(self, frame=pd.DataFrame(columns, copy=False))

    def refuse(self, name: str, bad: Bools, reason: str) -> None:
        """Record that these cells of a column cannot be used; `reason` follows the value."""

        def message(row: int) -> str:
            cell = self.frame[name].iloc[row]
            value = quote(cell).removesuffix(".0") if self.untyped else quote(cell)
            return f"Column {name!r} has {value} in {self.where(row)}, {reason}"

        if bad.any():
            self.faults.append(Fault(np.flatnonzero(bad), message))

    def raise_first_fault(self) -> None:
        """Raise `DataError` if any cell was refused."""
        for rows, message in self.faults:
            raise DataError(message(int(rows[0])))


def _row_name(unit: str, origins: Sequence[tuple[str, str]], index: pd.Index[Any], row: int) -> str:
    if origins:
        part, number = divmod(int(index[row]), PART)
        return f"{origins[part][0]} {number} of {origins[part][1]}"
    return f"{unit} {index[row]}" if index.is_unique else f"the {unit} at position {row}"


def exact(cells: Cells, source: Any) -> Cells:
    """Return `cells`, or the values of their `source` if making them floats may have rounded any.

    pandas makes floats of integers that have a gap, and long identifiers then run together.
    """
    if cells.dtype != np.float64 or isinstance(source, pd.Series):
        return cells
    values = cells.to_numpy()
    if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) < 2**53:
        return cells
    listers = (getattr(source, name, None) for name in ("to_pylist", "to_list", "tolist"))
    return pd.Series(next(filter(None, listers), lambda: source)(), cells.index, object)


def to_text(cells: Cells) -> Cells:
    """Convert a column to dtype str, with escapes for bytes that are not UTF-8."""
    try:
        return cells.astype("str")
    except UnicodeDecodeError:
        return cells.astype(object).map(_decode_bytes).astype("str")


def _decode_bytes(cell: Any) -> Any:
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell


def _convert_arrow_dtype(cells: Cells) -> Cells:
    """Convert Arrow dictionaries and UUIDs to the types that pandas can order and factorize."""
    arrow_type = cells.dtype.pyarrow_dtype if isinstance(cells.dtype, pd.ArrowDtype) else None
    if not isinstance(arrow_type, pa.DictionaryType | pa.UuidType):
        return cells
    return pd.Series(pa.array(cells).to_pandas().array, cells.index, name=cells.name)


def quote(value: object) -> str:
    """Show a cell in a message, briefly."""
    text = repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= 60 else text[:57] + "..."


def listing(values: Sequence[object], most: int = 12) -> str:
    """Show the first few of some values in a message."""
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quote, values[:most])) + more


def fold(text: object) -> str:
    """Remove the differences of case, spacing and Unicode form that a reader overlooks."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def compute_natural_sort_key(label: object) -> tuple[str, str]:
    """Return a key under which "wave 2" sorts before "wave 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(label)), str(label)


def heading(name: object) -> str:
    """Fold a column name so that ``Page views`` and ``page_views`` are equal."""
    return re.sub(r"[ _.-]+", " ", fold(name))


def locate(names: Iterable[str], header: Sequence[Hashable]) -> dict[str, int]:
    """Find each name in a header, by its exact spelling or else by its `heading`."""
    positions = {}
    for name in names:
        found = [i for i, cell in enumerate(header) if cell == name] or [
            i for i, cell in enumerate(header) if heading(cell) == heading(name)
        ]
        if not found:
            known = listing([cell for cell in header if cell != ""], 30) or "none"
            raise DataError(f"There is no column {name!r}. The columns are: {known}.")
        if len(found) > 1:
            raise DataError(f"{len(found)} columns are called {name!r}. Rename all but one.")
        positions[name] = found[0]
    return positions
