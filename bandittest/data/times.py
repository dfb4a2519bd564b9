"""Columns that put rows in order: numbers, dates and ordered categories."""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from bandittest.core.types import Bools, Floats
from bandittest.data.codes import numbered
from bandittest.data.labels import is_ordered, read_labels
from bandittest.data.numbers import MISSING, cast_text, mostly_words, parse_numbers
from bandittest.data.table import Cells, Table, to_text

NOT_A_TIME = (
    "which cannot be placed in time. Give every row a number, or every row a date. "
    "Write dates as 2024-01-31 or 2024-01-31 14:30:00."
)
_YEAR_LAST = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d{2})\b"
_MONTH = r"(?:^|[^a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = rf"^\d+[./-]\d+[./-]\d|^\d+:\d\d|{_MONTH}.*(?:\d{{4}}|\d\D+\d\d)|\d.*{_MONTH}.*\d\d"

# GMT+2, (UTC-05:00) or GMT+0200 (CEST). Etc/GMT+2 has the POSIX sign, and must not match.
_NAMED_OFFSET = (
    r"(?i)(?:^|\s+|(?<=\d))\(?(?:GMT|UTC?|Z) ?(?P<sign>[-+\u2212])"
    r"(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?(?![\d.:])\)?(?: \(.*\))?"
)


class Times(NamedTuple):
    """Numbers that rise with time, the rows that hold other text, and whether they were dates."""

    values: Floats
    words: Bools
    dated: bool


def parse_times(table: Table, name: str) -> Times:
    """Read a column that orders rows. Dates become seconds since 1970 in UTC."""
    cells = table.frame[name]
    no_words = np.zeros(len(cells), bool)
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.start_time
    if cells.dtype.kind in "mM":
        return Times(_seconds(cells), no_words, cells.dtype.kind == "M")
    if is_ordered(cells):
        return Times(numbered(read_labels(table, name)), no_words, False)
    if cells.dtype == "str":
        for zone in (None, "UTC"):
            if (stamps := cast_text(cells, pa.timestamp("us", zone))) is not None:
                return Times(_seconds(stamps.to_pandas()), no_words, True)
    values, words = parse_numbers(table, name)
    if mostly_words(values, words, table.weights):
        return Times(*_dates(table, name), True)
    return Times(values, words, False)


def _seconds(times: Cells) -> Floats:
    if times.dtype.kind == "M":
        times = pd.to_datetime(times, utc=True, cache=False) - pd.Timestamp(0, unit="s", tz="UTC")
    return np.asarray(times.dt.total_seconds().to_numpy(float, na_value=np.nan), np.float64)


def _dates(table: Table, name: str) -> tuple[Floats, Bools]:
    codes, distinct = pd.factorize(to_text(table.frame[name]), use_na_sentinel=False)
    text = pd.Series(distinct).fillna("").str.strip()
    text, offsets = _split_utc_offsets(text)
    first, second = (_field(text, group) for group in (r"\1", r"\3"))
    dayfirst = table.dayfirst
    if dayfirst is None:
        dayfirst = _shown_order(text, first, second)
    if dayfirst is None:
        seconds, other = _instants(text, False) - offsets, _instants(text, True) - offsets
        ranks = [pd.Series(times).rank() for times in (seconds, other)]
        unsure = ~np.isnan(first) & (first != second)
        if ranks[0].equals(ranks[1]) and (unsure & ~np.isnan(seconds)).any():
            # The order is all that most tests use. Days on end are likelier than one a month.
            dayfirst = bool(np.ptp(pd.Series(other).dropna()) < np.ptp(pd.Series(seconds).dropna()))
            seconds, unsure = other if dayfirst else seconds, np.zeros_like(unsure)
            table.notes.append(
                f"Dates in {name!r} are read with the {'day' if dayfirst else 'month'} first; "
                "their order is the same either way, and dayfirst= settles it."
            )
        reason = "and the column does not show whether the day or the month comes first. "
        reason += "Give dayfirst=True or dayfirst=False."
    else:
        seconds = _instants(text, dayfirst) - offsets
        unsure = (second if dayfirst else first) > 12
        source = "other dates have" if table.dayfirst is None else "dayfirst= puts"
        reason = f"but {source} the {'day' if dayfirst else 'month'} first. "
        reason += "Write dates as 2024-01-31."
    table.refuse(name, unsure[codes], reason)
    missing = text.str.lower().isin(MISSING).to_numpy()
    return seconds[codes], (np.isnan(seconds) & ~missing)[codes]


def _split_utc_offsets(text: Cells) -> tuple[Cells, Floats]:
    """Return the dates without offsets such as GMT+2, and the offsets in seconds ahead of UTC.

    dateutil gives these offsets the POSIX sign, by which GMT+2 is two hours behind UTC.
    """
    candidates = text[text.str.contains("(?:GMT|UTC?|Z) ?[-+\N{MINUS SIGN}]", case=False)]
    fields = candidates.str.extract(_NAMED_OFFSET).dropna(subset="sign")
    seconds = 3600 * fields["hours"].astype(float) + 60 * fields["minutes"].astype(float).fillna(0)
    offsets = seconds.where(fields["sign"] == "+", -seconds).reindex(text.index, fill_value=0)
    local_times = text.copy()
    local_times[fields.index] = (
        text[fields.index].str.replace(_NAMED_OFFSET, "", n=1, regex=True).str.strip()
    )
    return local_times, np.asarray(offsets, np.float64)


def _instants(text: Cells, dayfirst: bool) -> Floats:
    text = text.str.replace(_YEAR_LAST, r"\3/\1/\4" if dayfirst else r"\1/\3/\4", regex=True)
    seconds = np.array(_parse(text, "ISO8601"))
    spelled = text.str.contains(_DATE, case=False).to_numpy()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        # One format for the whole column is far quicker than working out each cell's own.
        for guess in (True, False):
            if (left := np.isnan(seconds) & spelled).any():
                form = _format(text[left].iloc[0]) if guess else None
                seconds[left] = _parse(text[left], form or "mixed")
    return seconds


def _format(date: str) -> str | None:
    # pandas recognises a 12-hour clock only in the morning.
    return guess_datetime_format(re.sub(r"\d+(:[\d:.]+ ?)[AaPp][Mm]", r"01\1AM", date))


def _parse(text: Cells, form: str) -> Floats:
    return _seconds(pd.to_datetime(text, format=form, utc=True, errors="coerce", cache=False))


def _field(text: Cells, group: str) -> Floats:
    """Return one number of each date such as 31.1.2024, and NaN for other text."""
    dated = text.str.contains(_YEAR_LAST.replace("(", "(?:"))
    numbers = text[dated].str.replace(_YEAR_LAST + ".*", group, regex=True).astype(float)
    return np.asarray(numbers.reindex(text.index), np.float64)


def _shown_order(text: Cells, first: Floats, second: Floats) -> bool | None:
    """Return whether the day comes first, if the column shows it."""
    days, months = (first > 12).sum(), (second > 12).sum()
    # No country writes the month first between dots.
    if days > months or (months == 0 and text[~np.isnan(first)].str.match(r"\d+\.").all()):
        return True
    return False if months else None
