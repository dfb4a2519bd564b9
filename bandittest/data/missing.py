"""Values that stand for a missing one: the user's own, and those that databases write."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bandittest.core.types import Bools, Floats, Label
from bandittest.data.codes import Coded, encode, get_narrow_float_type, lookup, recode
from bandittest.data.labels import same_label, strip_code_suffix
from bandittest.data.numbers import CELL_ERRORS, parse_numbers
from bandittest.data.reading import NaValues, listed
from bandittest.data.table import Table, listing, locate, to_text

# In their exact case, since Nan and Null are also names.
_NULLS = {r"\N", "NULL", "null", "(null)", "NaN", "nan", "<NA>", "NaT", "N/A", "n/a", "."}
_NULLS |= {error.upper() for error in CELL_ERRORS}
CODES = [77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 9998, 9999, 99999, 999999]


def blank_out(table: Table, na_values: NaValues) -> Table:
    """Empty the cells that the user calls missing, and say how many each column had."""
    columns = dict(table.frame.items())
    for name, values in resolve_na_values(table, na_values).items():
        if values and (found := _among(table, name, values)).any():
            cells = columns[name]
            whole = cells.dtype.kind in "biu"  # These must not become floats.
            columns[name] = (cells.convert_dtypes() if whole else cells).mask(found)
            if isinstance(cells.dtype, pd.CategoricalDtype):
                columns[name] = cells.cat.remove_categories(cells[found].unique().tolist())
            table.notes.append(f"Cells of {name!r} missing by na_values=: {table.count(found):,}.")
    return replace(table, frame=pd.DataFrame(columns, copy=False))


def resolve_na_values(table: Table, na_values: NaValues | None) -> dict[str, tuple[Label, ...]]:
    """Return each column's missing values, with numbers also rounded to the column's precision."""
    names = table.frame.columns.tolist()
    by_column = dict.fromkeys(names, listed(na_values))
    if isinstance(na_values, Mapping):
        by_column = {names[i]: listed(na_values[k]) for k, i in locate(na_values, names).items()}
    for name, values in by_column.items():
        if values and (dtype := table.frame[name].dtype).kind == "f":
            numbers = extract_numbers(values)
            if not (float_type := get_narrow_float_type(dtype)):
                # A float64 column may hold widened float32 values, as when files are joined.
                numbers, float_type = numbers[numbers != np.floor(numbers)], np.float32
            with np.errstate(over="ignore"):
                rounded = numbers.astype(float_type)
            by_column[name] = (*values, *rounded[np.isfinite(rounded)].tolist())
    return by_column


def extract_numbers(values: Sequence[Label]) -> Floats:
    """Return the `values` that are numbers or numeric text."""
    text = pd.Series([str(value).strip() for value in values], dtype="str")
    # to_numeric only selects them, since it does not round all 17 digits correctly.
    return np.array([float(word) for word in text[pd.to_numeric(text, errors="coerce").notna()]])


def _among(table: Table, name: str, values: Sequence[Label]) -> Bools:
    cells, words = table.frame[name], [str(value).strip().lower() for value in values]
    numbers = extract_numbers(values)
    found = np.zeros(len(cells), bool)
    if len(numbers) and cells.dtype.kind not in "mM":
        found |= np.isin(parse_numbers(replace(table, faults=[]), name)[0], numbers)
    if cells.dtype.kind not in "fiu":
        found |= to_text(cells).str.strip().str.lower().isin(words).to_numpy()
    if table.labelled and cells.dtype.kind == "O":  # A shared value label means all of its codes.
        codes, labels = encode(cells)
        shared = [str(strip_code_suffix(label)).strip().lower() in words for label in labels]
        found |= lookup(codes, np.array(shared, bool), False)
    return found & cells.notna().to_numpy()


def without_nulls(table: Table, name: str, column: Coded, meant: Sequence[Label] = ()) -> Coded:
    """Take labels such as NULL for missing ones, unless they are `meant` as labels."""
    null = np.array([label in _NULLS and label not in meant for label in column.values], bool)
    if not null.any():
        return column
    marks = [label for label, gone in zip(column.values, null, strict=True) if gone]
    rows = table.count(lookup(column.codes, null, False))
    table.notes.append(f"Cells of {name!r} taken as missing: {rows:,} with {listing(marks)}.")
    codes = recode(column.codes, np.where(null, -1, (~null).cumsum() - 1))
    return Coded(codes, [label for label in column.values if label not in marks])


def question_codes(table: Table, name: str, values: Floats, event: Label | None) -> None:
    """Refuse a survey's codes for no answer, such as 99, where the other values rule them out."""
    low, high = np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)
    if high not in [9, *CODES] and -low not in [9, *CODES]:
        return
    coded = np.isin(np.abs(values), CODES if max(high, -low) > 9 else [9])
    codes, rest = np.unique(values[coded]), np.unique(values[~coded & ~np.isnan(values)])
    rows = table.count(np.ones(len(values), bool))
    if len(rest) < 2 or rows < 20 or table.count(coded) > 0.4 * rows:
        return
    if event is not None and any(same_label(event, codes.tolist())):
        return
    scale = (np.diff(rest) == 1).all() and rest[0] <= 1 and rest[-1] <= 10
    if max(high, -low) == 9:
        scale = rest.tolist() in ([0, 1], [1, 2]) or (scale and codes[-1] < 0 <= rest[0])
    if scale or codes[-1] <= -99 < 0 <= rest[0]:
        table.refuse(
            name,
            coded,
            f"where all other values are from {rest[0]:g} to {rest[-1]:g}. If it means no answer, "
            f"give na_values={codes.astype(int).tolist()}; if it is a real value, na_values=[].",
        )
