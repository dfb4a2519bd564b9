"""Columns of numbers, however they are spelled."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from bandittest.core.types import Bools, Floats
from bandittest.data.codes import encode, lookup
from bandittest.data.scales import as_codes
from bandittest.data.table import Cells, Table, to_text

CELL_ERRORS = frozenset(
    {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
)
MISSING = CELL_ERRORS | {"", "na", "n/a", "<na>", "nan", "nat", "null", "none", ".", r"\n"}
NOT_A_NUMBER = "which is not a number. Correct the cell, or list it in na_values= if it is missing."
_LABEL = (
    "which is not a number. If it means no answer, list it in na_values=. If it is the label of "
    "a real value, save the column without value labels."
)
_AMBIGUOUS = (
    "where the mark could be a decimal one or set off thousands. "
    "Save the column without thousands marks, or with other than three decimals."
)
_NUMERIC = {"boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty"}


def _pattern(point: str, group: str) -> str:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+"
    digits = rf"(?:{whole})(?:[{point}][0-9]*)?|[{point}][0-9]+"
    return rf"[+-]?(?:(?:{digits})(?:e[+-]?[0-9]+)?|inf(?:inity)?)"


def read_numbers(table: Table, name: str, *, whole: bool = False) -> Floats:
    """Return a column's numbers, with NaN where one is missing, and refuse any word."""
    values, words = parse_numbers(table, name, whole=whole)
    refuse_words(table, name, words)
    return values


def refuse_words(table: Table, name: str, words: Bools) -> None:
    """Refuse the words in a column of numbers."""
    table.refuse(name, words, _LABEL if table.labelled else NOT_A_NUMBER)


def parse_numbers(table: Table, name: str, *, whole: bool = False) -> tuple[Floats, Bools]:
    """Return a column's numbers, and which rows hold a word instead. Refuse infinities.

    If the numbers are `whole`, the comma in 1,234 can only set off thousands.
    """
    cells = table.frame[name]
    # Which labels are on a scale depends on the other cells.
    if table.labelled and cells.dtype == object and not table.private:
        cells = as_codes(table, name)
    words = np.zeros(len(cells), bool)
    if infer_dtype(cells) in _NUMERIC:
        plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind != "O"
        values = (
            cells.to_numpy(np.float64) if plain else cells.to_numpy(np.float64, na_value=np.nan)
        )
    else:
        values, words = _from_text(table, name, cells, whole)
    if cells.dtype.kind not in "biu":
        table.refuse(name, np.isinf(values), "which is not finite. Correct or empty the cell.")
    return np.ascontiguousarray(values), words


def mostly_words(values: Floats, words: Bools, weights: Floats | None = None) -> bool:
    """Tell a column of text from one of numbers with stray words."""
    if weights is not None:
        return bool(weights @ words > weights @ ~np.isnan(values))
    return bool(words.any() and np.count_nonzero(words) > np.count_nonzero(~np.isnan(values)))


def _from_text(table: Table, name: str, cells: Cells, whole: bool) -> tuple[Floats, Bools]:
    coded = encode(cells) if isinstance(cells.dtype, pd.CategoricalDtype) else None
    text = to_text(cells if coded is None else pd.Series(coded.values))
    point_is_clear = table.decimal_point or not text.str.contains(".", regex=False).any()
    if point_is_clear and (plain := cast_text(text, pa.float64())) is not None:
        numbers = np.asarray(plain, np.float64)
        values = numbers if coded is None else lookup(coded.codes, numbers, np.nan)
        return values, np.zeros(len(cells), bool)
    codes, distinct = pd.factorize(text) if coded is None else (coded.codes, text)
    numbers, words, unsure = _spelled(pd.Series(distinct), table, whole)
    table.refuse(name, lookup(codes, unsure, False), _AMBIGUOUS)
    return lookup(codes, numbers, np.nan), lookup(codes, words, False)


def cast_text(text: Cells, kind: Any) -> Any:
    """Convert text at Arrow's speed, or return None if a cell has an unusual spelling."""
    cells = pa.array(text)
    try:
        # Arrow is slow to fail, so give it the chance on a few cells first.
        for part in (cells[:100], cells):
            absent = pc.is_in(part, pa.array(["NA", "null", "NULL", "None", ""]))
            converted = (pc.if_else(absent, None, part) if pc.any(absent).as_py() else part).cast(
                kind
            )
    except pa.ArrowInvalid:
        return None
    return converted


def _spelled(text: Cells, table: Table, whole: bool) -> tuple[Floats, Bools, Bools]:
    """Read the distinct cells of a column; also mark the words and the ambiguous numbers."""
    text = pd.Series(pc.utf8_normalize(pa.array(text), "NFKC"), dtype="str").str.strip().str.lower()
    missing = text.isin(MISSING).to_numpy()
    percent = text.str.endswith("%").to_numpy()
    text = _bare(text)
    point, comma = _read(text, ".", ","), _read(text, ",", ".")
    evidence = np.count_nonzero(np.isnan(comma)) - np.count_nonzero(np.isnan(point))
    values = comma if evidence < 0 else point
    # 1,234 is the larger with a decimal point, and 1.234 the smaller.
    large, small = np.abs(point) > np.abs(comma), np.abs(point) < np.abs(comma)
    unsure = (large & (evidence == 0)) | (
        small & (evidence < 0 if table.decimal_point else evidence == 0)
    )
    if table.private and table.decimal_point == (evidence < 0):
        unsure = large | small  # Other people's cells may not overrule the file's usual mark.
    if whole and (np.where(large, comma, point)[unsure] % 1).any():
        values, unsure = (
            np.where(unsure, np.where(large, point, comma), values),
            np.zeros_like(unsure),
        )
    return np.where(percent, values / 100, values), np.isnan(values) & ~missing, unsure


def _bare(text: Cells) -> Cells:
    """Remove percent signs and one currency's sign; amounts in a second are not comparable."""
    currency = max("$€£¥₹", key=lambda sign: text.str.contains(sign, regex=False).sum())
    return text.str.replace(f" ?%$| ?[{currency}] ?", "", regex=True).str.replace("\u2212", "-")


def _read(text: Cells, point: str, group: str) -> Floats:
    """Read numbers under one convention; NaN where the text does not follow it."""
    valid = text.where(text.str.fullmatch(_pattern(point, group)))
    plain = valid.str.replace(f"[{group} ']", "", regex=True).str.replace(point, ".")
    return np.asarray(pa.array(plain).cast(pa.float64()), np.float64)
