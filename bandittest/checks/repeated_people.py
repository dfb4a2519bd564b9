"""Whether a table that is about to be privatized has several rows for one person.

The privacy guarantee is for one row: k rows cost k times epsilon. The check receives no outcome
column, so whether it raises is independent of the rewards.
"""

import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from bandittest.checks.unnamed.dates import is_about_time
from bandittest.checks.unnamed.identifiers import (
    COMMON,
    VERY_LOYAL,
    is_content,
    is_identifier,
    is_person,
)
from bandittest.checks.unnamed.view import words
from bandittest.core.limits import ALARM
from bandittest.core.types import Ints
from bandittest.data.numbers import MISSING
from bandittest.data.table import Cells, Table
from bandittest.data.times import parse_times
from bandittest.errors import DesignError

# A column with at most this many values is a category, unless its name or its arms show otherwise.
MAX_CATEGORY_COUNT = 10
SCREENING_SIZE = 100
MAX_KEY_LENGTH = 200  # the patterns can take quadratic time, so only a prefix is matched
# An email address; groups of digits, as in a phone number; or letters and digits, as in a hash.
_TOKEN = r"\S+@\S+|\d+(?:[.-]\d+){2,}|\d{8,}\.\d+|[\w-]*(?:[^\W\d_][-_]?\d|\d[-_]?[^\W\d_])[\w-]*"
_FRACTION_OR_WEEK = r"-?\d{1,7}[.,]\d*[1-9]0*|\d{4}-?W\d\d"
_CODE = rf"\d+(?:\.0)?|{_TOKEN}"
# Names of a person's identifier, beyond those of `is_person`.
_PERSONAL_KEY = re.compile(
    r"(.* )?(user|visitor|patient|subject|person) .* id|(u?subj|pat|p|pt|resp) ?id|subj|mrn|ssn"
    r"|(hashed |mobile |user )?(login|phone|e ?mail)( address| hash| no| number)?"
    r"|(user|full)? ?name|(employee|individual)( id| no| number)?"
)


class _Column(NamedTuple):
    """A column's code for each row (-1 if missing), its distinct values and their row counts."""

    name: str
    codes: Ints
    values: pd.Index
    row_counts: Ints

    @property
    def is_category(self) -> bool:
        """Whether there are few values."""
        return bool(np.count_nonzero(self.row_counts) <= MAX_CATEGORY_COUNT)

    @property
    def has_many_values(self) -> bool:
        """Whether this is no category, and has more values than rows for each."""
        value_count = np.count_nonzero(self.row_counts)
        return not self.is_category and bool(value_count > math.sqrt(self.row_counts.sum()))

    def has_values_like(self, pattern: str) -> bool:
        """Return whether most of a sample of the values match a regular expression."""
        return _match_most(_format_values(self.values[:SCREENING_SIZE]), pattern)


def check_one_row_per_person(
    frame: pd.DataFrame, locate_row: Callable[[int], str], arm: Ints | None = None
) -> None:
    """Raise `DesignError` if an identifier repeats.

    Parameters
    ----------
    frame : DataFrame
        The columns other than the outcome, under distinct names.
    locate_row : callable
        Returns the location of a row for the message, such as "line 17".
    arm : ndarray of int, optional
        Each row's arm, or -1 for a row that is left out. Without it, any column with few values
        may be the arm.
    """
    columns = list(_encode_columns(frame, arm))
    categories = [column for column in columns if 1 < len(column.values) <= MAX_CATEGORY_COUNT]
    has_unique_person = any(
        _is_person_name(column.name)
        and words(column.name) not in (["id"], ["uid"], ["uuid"])  # these may number the rows
        and np.count_nonzero(column.row_counts) == column.row_counts.sum() > len(frame) / 2
        for column in columns
    )
    for column in columns:
        if column.row_counts.max(initial=0) < 2:
            continue
        # Beside a unique person, only a named identifier of what was assigned matters.
        if has_unique_person:
            is_unit = _has_identifier_name(column) and arm is not None and _is_nested(column, arm)
        elif arm is None:
            is_unit = _has_identifier_form(column) or _has_attribute(column, categories)
        else:
            is_unit = _has_identifier_form(column) or _is_assignment_unit(column, arm)
        # Two people can share a name or a phone number.
        is_named = _identifies_people(column) and (is_person(column.name) or not has_unique_person)
        if is_unit or is_named:
            first, second = np.flatnonzero(column.codes == column.row_counts.argmax())[:2].tolist()
            raise DesignError(
                f"Column {column.name!r} has repeated identifiers, as in {locate_row(first)} and "
                f"{locate_row(second)}. A person with k rows has k times epsilon, and tests would "
                "take those rows to be independent. Reduce the table to one row for each value of "
                f"{column.name!r}. If every row is a different, independent person, pass "
                "cluster=False (--no-cluster)."
            )


def _encode_columns(frame: pd.DataFrame, arm: Ints | None) -> Iterator[_Column]:
    """Encode the columns other than times, measurements, lists and records."""
    sample = Table(frame.iloc[:: len(frame) // SCREENING_SIZE + 1])
    for name, cells in frame.items():
        is_personal = _is_person_name(str(name))
        if not (is_personal and _is_id_name(str(name))) and _is_continuous(sample, str(name)):
            continue
        texts = _format_values(sample.frame[name].dropna())
        if _match_most(texts, r" *\S+@\S+ *") or (is_personal and _match_most(texts, r"\{.*")):
            cells = _format_values(cells).str.strip().str.lower()  # email addresses and records
        try:
            codes, values = pd.factorize(cells)
        except TypeError, NotImplementedError:
            continue
        repeated = np.flatnonzero(np.bincount(codes + 1)[1:] > 1)
        texts = _format_values(values[repeated]).str.strip().str.lower()
        is_excluded = np.isin(codes, repeated[texts.isin(MISSING).to_numpy()])
        codes = np.where(is_excluded if arm is None else is_excluded | (arm < 0), -1, codes)
        row_counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
        yield _Column(str(name), codes, values, row_counts)


def _format_values(values: pd.Index | Cells) -> Cells:
    """Return values as text; unlike ``astype(str)``, this does not decode bytes."""
    return pd.Series(list(map(str, values.tolist())), dtype=object)


def _is_continuous(sample: Table, name: str) -> bool:
    """Return whether a column holds times or fractions. An identifier can resemble a date."""
    if is_about_time(Table(sample.frame[:0]), name):  # by its type or name alone
        return True
    if is_about_time(sample, name) and parse_times(sample, name).words.mean() < 0.5:
        return True
    return _match_most(_format_values(sample.frame[name].dropna()), _FRACTION_OR_WEEK)


def _match_most(texts: Cells, pattern: str) -> bool:
    return len(texts) > 0 and bool(texts.str[:MAX_KEY_LENGTH].str.fullmatch(pattern).mean() > 0.5)


def _is_person_name(name: str) -> bool:
    is_rate = "per" in words(name)  # as in orders_per_customer
    return not is_rate and (is_person(name) or bool(_PERSONAL_KEY.fullmatch(" ".join(words(name)))))


def _is_id_name(name: str) -> bool:
    return name.strip().lower().endswith("id")


def _identifies_people(column: _Column) -> bool:
    """Return whether the name is a person's, unless it is a flag or a category such as `client`."""
    if not column.is_category:
        return _is_person_name(column.name)
    has_codes = len(column.values) > 2 and column.has_values_like(_CODE)
    return is_person(column.name) and (has_codes or _is_id_name(column.name))


def _has_identifier_name(column: _Column) -> bool:
    return is_identifier(column.name) and not is_content(column.name)


def _has_identifier_form(column: _Column) -> bool:
    if not column.has_many_values or is_content(column.name):
        return False
    return _has_identifier_name(column) or column.has_values_like(_TOKEN)


def _is_assignment_unit(column: _Column, arm: Ints) -> bool:
    return (not column.is_category or _has_identifier_name(column)) and _is_nested(column, arm)


def _has_attribute(column: _Column, categories: list[_Column]) -> bool:
    """Return whether a category is constant for each code, and is not a binning of the codes."""
    if column.is_category or not column.has_values_like(_CODE):
        return False
    for category in categories:
        if _is_nested(column, category.codes):
            numbers = pd.to_numeric(_format_values(column.values), errors="coerce").to_numpy()
            present = (column.codes >= 0) & (category.codes >= 0)
            levels = category.codes[present][np.argsort(numbers[column.codes[present]])]
            if np.isnan(numbers).any() or np.count_nonzero(np.diff(levels)) >= len(category.values):
                return True
    return False


def _is_nested(column: _Column, group: Ints) -> bool:
    """Return whether nearly every repeated value stays in one group, beyond chance."""
    present = (column.codes >= 0) & (group >= 0)
    codes, group = column.codes[present], group[present].astype(np.intp)
    row_counts = np.bincount(codes, minlength=len(column.values))
    last_group = np.zeros(len(row_counts), np.intp)
    last_group[codes] = group
    is_mixed = np.bincount(codes, group != last_group[codes], len(row_counts)) > 0
    repeated_count = np.count_nonzero(row_counts > 1)
    nested_count = repeated_count - np.count_nonzero(is_mixed)
    shares = np.bincount(group) / max(len(group), 1)
    # A value that a whole group has, such as a dose of 0, describes that group.
    value_counts = np.bincount(last_group[row_counts > 0], minlength=len(shares))
    if nested_count <= VERY_LOYAL * repeated_count or (shares[value_counts == 1] > COMMON).any():
        return False
    sizes, frequencies = np.unique(row_counts[row_counts > 1], return_counts=True)
    probability = np.average((shares[:, None] ** sizes).sum(axis=0), weights=frequencies)
    return bool(special.bdtrc(nested_count - 1, repeated_count, min(probability, 1)) < ALARM)
