"""Rows that add up or summarise other rows, wherever they stand."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bandittest.core.types import Bools, Floats
from bandittest.data.table import SAMPLE_ROWS, Cells, Table, fold, quote
from bandittest.errors import DataError

TOTALS_ROW = "which looks like a totals row. Remove that row, or rename the cell if it is data."
_SUM = r"(?:sub-?)?totals?|sum|summe|gesamt|gesamtergebnis|ergebnis|overall"
_STATISTIC = (
    r"averages?|avg\.?|means?|median|count|std\.? ?dev\.?|stdev|standard deviation"
    r"|mittelwert|durchschnitt|anzahl"
)
_WORD = rf"(?:(?:grand |overall )?(?:{_SUM}|{_STATISTIC}))"
# These are also names, states and answers, so they count only as the arm of a single row.
_SHORT = r"n|sd|std|se|sem|var|variance|min|max|minimum|maximum"
_TOTAL = re.compile(rf"{_WORD}:?")
_SUBTOTAL = re.compile(rf"{_WORD}(?: for| of|:)? (.+)|(.+?)(?: -)? \(?{_WORD}\)?:?")
_LABEL_COLUMNS = 10  # A totals row says what it is near its start.
_CELLS = 1_000_000  # No table that someone added subtotals to is larger.


def is_total(cell: object) -> bool:
    """Whether a cell is a word that heads a row of totals."""
    return isinstance(cell, str) and _TOTAL.fullmatch(fold(cell)) is not None


def heads_summary(arm: object, counts: bool) -> bool:
    """Whether the arm of a single row, or of a line of `counts`, names a summary of the others."""
    if counts:  # Here "average" may be an arm between "low" and "high".
        return is_total(arm) and not re.fullmatch(_STATISTIC, fold(arm))
    return is_total(arm) or re.fullmatch(rf"(?:{_SHORT})[.:]?", fold(arm)) is not None


def subtotals(labels: Sequence[object]) -> Bools:
    """Mark the labels that total another one, as "control Total" does."""
    texts = [fold(label) for label in labels]
    known, matches = set(texts), map(_SUBTOTAL.fullmatch, texts)
    return np.array([bool(found and (found[1] or found[2]) in known) for found in matches], bool)


def check_totals(table: Table, outcomes: Sequence[Floats] = ()) -> None:
    """Refuse a last row that calls itself a total, and rows whose `outcomes` add up the rest.

    Two outcomes, as counts have, are evidence enough against "All" or a blank label too.
    """
    size, counts = len(table.frame), len(outcomes) > 1
    if size < 3 or table.lines is not None:
        return
    frame, small = table.frame, False
    if table.untyped or (counts and size <= SAMPLE_ROWS):
        wide = table.at(np.array([size - 1]))
        small = size <= SAMPLE_ROWS and size * wide.shape[1] <= _CELLS
        wide = table.at(np.arange(size)) if small else wide
        frame = wide.loc[:, wide.columns.isin([*wide.columns[:_LABEL_COLUMNS], *frame.columns])]
    for name, cells in frame.items():
        if is_total(last := cells.iloc[-1]):
            column = (table if name in table.frame else table.sample()).frame[name]
            if (column == last).sum() == 1:
                place = table.where(size - 1)
                raise DataError(f"The log ends with {last!r} in {place}, {TOTALS_ROW}")
    if not small or not outcomes:
        return
    labelled = [(cells, _summaries(cells, counts)) for _, cells in frame.items()]
    anywhere = np.logical_or.reduce([marked for _, marked in labelled])
    for cells, marked in labelled:
        plain = counts and any(map(is_total, cells[marked].head(1)))
        if marked.any() and any(_adds_up(outcomes, rows, plain) for rows in (marked, anywhere)):
            row = int(marked.argmax())
            label = "nothing" if pd.isna(cells.iloc[row]) else quote(cells.iloc[row])
            raise DataError(
                f"Column {cells.name!r} has {label} in {table.where(row)}, {TOTALS_ROW}"
            )


def _summaries(cells: Cells, faint: bool) -> Bools:
    """Mark the cells that could head a summary of other rows, if only some of them could."""
    marked = cells.isna().to_numpy() & faint
    if cells.dtype.kind == "O":
        words = re.compile(rf"\b{_WORD}\b" + (r"|^\W*all\b" if faint else ""), re.IGNORECASE)
        texts = [cell if isinstance(cell, str) else "" for cell in cells.tolist()]
        if found := set(filter(words.search, set(texts))):
            marked |= np.array([text in found for text in texts])
    return marked & ~marked.all()


def _adds_up(outcomes: Sequence[Floats], marked: Bools, plain: bool) -> bool:
    """Tell whether the marked rows repeat the others' sum, once for each level of totals."""
    sums = np.array([[np.nansum(v[marked]), np.nansum(v[~marked])] for v in outcomes])
    # Equal halves may be two arms that tie, unless one is plainly called a total.
    levels = [level for level in (1, 2, 3) if plain or marked.sum() < level * (~marked).sum()]
    matches = (np.allclose(sums[:, 0], level * sums[:, 1], 1e-9, 0) for level in levels)
    return bool(sums[:, 0].any() and any(matches))
