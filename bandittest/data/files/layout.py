"""Rows that are not data: blank ones, and further headers."""

import numpy as np
import pandas as pd

from bandittest.core.types import Bools
from bandittest.data.table import Cells, Table, heading, to_text

QUALTRICS = '{"ImportId"'  # starts each cell of the last of three header rows


def blank_rows(frame: pd.DataFrame) -> Bools:
    """Mark the rows that hold nothing but spaces."""
    blank = np.ones(len(frame), bool)
    for _, cells in frame.items():
        if not blank.any():
            break
        coded = isinstance(cells.dtype, pd.CategoricalDtype)
        texts = cells.cat.categories if coded else cells
        spaces = cells.dtype.kind == "O" and texts.str.isspace().any()
        blank &= np.asarray(cells.isna() | cells.str.isspace() if spaces else cells.isna())
    return blank


def without_headers(table: Table) -> Table:
    """Pass over the rows that `further_headers` marks, and say so."""
    headers = further_headers(table.frame)
    if not headers.any():
        return table
    table.notes.append(
        f"Further header rows passed over: {headers.sum():,}, "
        f"first {table.where(int(headers.argmax()))}."
    )
    return table.keep(~headers)


def further_headers(frame: pd.DataFrame) -> Bools:
    """Mark repeats of the header, and the rows of questions that a survey puts beneath it."""
    marked = np.zeros(len(frame), bool)
    if len(frame) < 3 or any(dtype.kind != "O" for dtype in frame.dtypes):
        return marked
    columns = [(heading(name), cells) for name, cells in frame.items()]
    top = [cells.iloc[:2].tolist() for _, cells in columns]
    if any(str(second).startswith(QUALTRICS) for _, second in top):
        marked[:2] = True
    elif all(isinstance(first, str) for first, _ in top):
        named = (heading(cells.iloc[0]) == name for name, cells in columns)
        marked[0] = any(named) and len(frame) > 20 and all(_once(cells) for _, cells in columns)
    spelled = []
    for name, cells in columns:
        spelled.append(_spells(cells, name))
        if not spelled[-1].any():
            return marked
    repeats = np.logical_and.reduce(spelled)
    # A column may be named for one of its values, as "treatment" is, and such rows are data.
    alone = [np.array_equal(own, repeats) for own in spelled]
    numeric = (to_text(cells[~repeats].dropna().head(100)) for _, cells in columns)
    certain = (len(columns) > 1 and all(alone)) or any(
        only and rest.str.fullmatch(r"\W*\d[\d\W]*").any()
        for only, rest in zip(alone, numeric, strict=True)
    )
    return marked | repeats if certain and not (repeats[1:] & repeats[:-1]).any() else marked


def _once(cells: Cells) -> bool:
    return bool((cells == cells.iloc[0]).sum() == 1)


def _spells(cells: Cells, name: str) -> Bools:
    """Mark the cells whose `heading` is `name`."""
    coded = isinstance(cells.dtype, pd.CategoricalDtype)
    texts = to_text(pd.Series(cells.cat.categories if coded else cells))
    # A letter that the name holds rules out nearly all numbers at little cost.
    near = texts[texts.str.contains(name[:1], case=False, regex=False, na=False)].unique()
    found = [text for text in near if heading(text.lstrip("\ufeff")) == name]
    return cells.isin(found).to_numpy(bool) if found else np.zeros(len(cells), bool)
