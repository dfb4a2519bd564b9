"""From a formula and the user's data to a validated log."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from bandittest.data.arms import control_marks
from bandittest.data.codes import Coded, tally
from bandittest.data.files.request import Request
from bandittest.data.formula import Formula, parse_formula
from bandittest.data.labels import is_ordered, same_label
from bandittest.data.log import Log
from bandittest.data.reading import Reading, check_name, listed
from bandittest.data.rows import Rows, read_rows
from bandittest.data.sources import Data, select
from bandittest.data.stack import single_log
from bandittest.data.table import Cells, Table
from bandittest.errors import InputError

__all__ = ["Data", "as_log", "one_outcome", "parse_data", "read_log"]


def read_log(
    formula: str, data: Data, *, arm: bool = True, idle_arm: bool = False, **options: Any
) -> Log:
    """Read the log of one experiment with two or more arms.

    Parameters
    ----------
    formula : str
        Such as ``"reward ~ arm"``; docs/formulas-and-files.md has every form.
    data : DataFrame, dict or path
        A pandas or polars frame, a dict of columns, a local file, a folder, a glob or a list of
        files, or "-" for standard input.
    arm : bool
        Whether the first term is the arm. If not, as in ``"y ~ 1"``, all rows are of one arm.
    idle_arm : bool
        Whether one of two arms may have no rows, as when the strategy never leaves the other.
    **options
        The fields of `Reading`.

    Examples
    --------
    >>> log = read_log("outcome ~ rx", "data/indo_rct.csv")
    >>> log.labels, log.names.event, len(log.reward), log.where(0)
    (('0_placebo', '1_indomethacin'), '1_yes', 602, 'line 2')
    """
    reading = Reading(**options)
    [(table, rows)] = parse_data(one_outcome(formula, arm), data, (), reading)
    return as_log(table, rows, reading, idle_arm)


def one_outcome(formula: str, arm: bool) -> Formula:
    """Parse a formula that must give a single log."""
    parsed = parse_formula(formula, arm)
    if len(parsed.outcomes) > 1 or parsed.segment:
        raise InputError(f"This call takes one outcome and no segments, not {formula!r}.")
    return parsed


def as_log(table: Table, rows: Rows, reading: Reading, idle_arm: bool) -> Log:
    """Return the log of one experiment's rows, or raise the first of the table's faults."""
    table.raise_first_fault()
    if idle_arm and len(rows.arm.values) == 1:
        rows = _with_idle_arm(rows, table.frame[rows.names.arm])
    elif idle_arm and reading.arms is not None and len(rows.arm.values) == 2:
        rows = replace(rows, idle_arm=not tally(rows.arm.codes, 2).all())
    return single_log(rows)


def _with_idle_arm(rows: Rows, cells: Cells) -> Rows:
    """Name the arm that has no rows, if the column's categories, control= or the label tell it."""
    (lone,), control = rows.arm.values, rows.control
    if isinstance(cells.dtype, pd.CategoricalDtype) and len(cells.cat.categories) == 2:
        labels = cells.cat.categories.tolist()
    elif rows.marks[0]:
        labels = [lone, "treatment"]
    elif control is not None or lone == "treatment":
        labels = ["control" if control is None else control, lone]
    else:
        return rows
    codes = np.where(rows.arm.codes < 0, -1, same_label(lone, labels).index(True))
    marks = control_marks(labels, control, is_ordered(cells))
    return replace(rows, arm=Coded(codes, labels), marks=marks, idle_arm=True)


def parse_data(
    formula: Formula, data: Data, by: Sequence[str], reading: Reading
) -> Iterator[tuple[Table, Rows]]:
    """Select and parse the columns in use; each outcome's table records the unusable cells."""
    for name in by:
        check_name("by", name)
    if formula.arm is None and (reading.arms or reading.control is not None):
        raise InputError("arms= and control= need a formula with an arm.")
    used = [*formula.columns, *reading.columns.values(), *by]
    plain = [outcome.code for outcome in formula.outcomes] == ["x0"] and reading.event is None
    measure = used[0] if plain and used.count(used[0]) == 1 else None
    names, tables = list(dict.fromkeys(used)), None
    if not isinstance(data, pd.DataFrame | Mapping):
        from bandittest.data.engines.read import read_large  # narwhals is slow to load

        request = Request(names, listed(reading.sheet), measure=measure)
        tables = read_large(formula, data, by, reading, request)
    tables = tables or [select(data, names, reading, measure=measure)]
    outcomes = formula.outcomes if len(tables) > 1 else [None]
    parts = zip(tables, outcomes, strict=True)
    return chain.from_iterable(read_rows(t, formula, reading, by, only) for t, only in parts)
