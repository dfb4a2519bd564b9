"""Rewards that are each read from one cell alone, and whose reading never fails."""

import functools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Complex
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bandittest.core.types import Bounds, Floats, Label
from bandittest.data.codes import lookup
from bandittest.data.labels import disambiguate_value_labels
from bandittest.data.numbers import _pattern
from bandittest.data.outcomes import _answer, _score
from bandittest.data.scales import get_scale_codes
from bandittest.data.table import Cells, Table, fold, heading

_PLAIN = r"^-?[0-9]{1,20}(\.[0-9]{1,30})?$"
_MARKS = {True: (".", ","), False: (",", ".")}
_NUMBERS = {point: re.compile(_pattern(*marks)) for point, marks in _MARKS.items()}
_SIGNS = re.compile(r" ?%$| ?[$€£¥₹] ?")


@dataclass(frozen=True)
class CellReader:
    """How a cell becomes a reward, or NaN if it holds none.

    A column's type depends on everybody's cells, so a value must read alike under every type:
    1, 1.0, True and "1" do.

    Attributes
    ----------
    bounds : (float, float) or None
        The curator's bounds, if they are explicit.
    codes : mapping
        The number that each value label stands for.
    """

    event: Label | None = None
    na_values: tuple[Label, ...] = ()
    bounds: Bounds | None = None
    decimal_point: bool = True
    codes: Mapping[str, float] = field(default_factory=dict)

    def adapt_to_file(self, table: Table, column: str) -> CellReader:
        """Return the reader for a file's decimal mark and its value labels of `column`."""
        label_sets = {heading(name): labels for name, labels in table.value_labels.items()}
        labels = disambiguate_value_labels(label_sets.get(heading(column), {}))
        codes = get_scale_codes(labels, self.bounds) if self.bounds else {}
        if self.bounds == (0, 1):  # a yes is 1, whatever its code
            codes = {text: code for text, code in codes.items() if math.isnan(_answer(text))}
        return replace(self, decimal_point=table.decimal_point, codes=codes)

    def column(self, cells: Cells) -> Floats:
        """Read a column."""
        plain, dtype = self.event is None and not self.na_values, cells.dtype
        numeric, text = dtype.kind in "biuf", getattr(dtype, "storage", None) == "pyarrow"
        if numeric and plain:
            whole = isinstance(dtype, np.dtype)  # it needs no copy
            return np.asarray(cells) if whole else cells.to_numpy(np.float64, na_value=np.nan)
        if text and plain and self.decimal_point and isinstance(dtype, pd.StringDtype):
            return self._text(pa.array(cells))
        if not (numeric or isinstance(dtype, pd.CategoricalDtype)):
            return self._each(cells.tolist())  # pandas' hashing fails on lists, and ends at a NUL
        codes, distinct = pd.factorize(cells)
        return lookup(codes, self._each(distinct.tolist()), np.nan)

    def cell(self, value: Any) -> float:
        """Read one cell."""
        if isinstance(value, Complex | Decimal | np.bool_):
            value = _real(value)
            if not math.isfinite(value):
                return value if self.event is None else math.nan
            value = int(value) if value.is_integer() else value
        elif not isinstance(value, str):
            return math.nan
        number = self._number(value) if isinstance(value, str) else float(value)
        if self.na_values and (fold(value) in self._na_texts or number in self._na_numbers):
            return math.nan
        if self.event is not None:
            return _score(str(value), self.event)
        return self.codes.get(value, _answer(value) if math.isnan(number) else number)

    @functools.cached_property
    def _na_texts(self) -> set[str]:
        return set(map(fold, self.na_values))

    @functools.cached_property
    def _na_numbers(self) -> set[float]:
        """The numbers in `na_values`, also as a column of lower precision holds their fractions."""
        numbers = [x for code in self.na_values if not math.isnan(x := self._number(str(code)))]
        with np.errstate(over="ignore"):
            return {*numbers, *(float(np.float32(x)) for x in numbers if not x.is_integer())}

    def _text(self, text: Any) -> Floats:
        """Convert plain numbers at Arrow's speed, and the rest one by one."""
        plain = pc.match_substring_regex(text, _PLAIN)
        values = np.array(pc.if_else(plain, text, None).cast(pa.float64()), np.float64)
        others = np.flatnonzero(np.isnan(values))
        values[others] = self._each(text.take(others).to_pylist())
        return values

    def _each(self, values: list[Any]) -> Floats:
        text = functools.cache(self.cell)
        return np.array([text(v) if type(v) is str else self.cell(v) for v in values], np.float64)

    def _number(self, text: str) -> float:
        """Read a number with the file's usual decimal mark, or failing that with the other."""
        text = fold(text).replace("\u2212", "-")
        bare = _SIGNS.sub("", text)
        for usual in (self.decimal_point, not self.decimal_point):
            if _NUMBERS[usual].fullmatch(bare):
                point, group = _MARKS[usual]
                number = float(re.sub(f"[{group} ']", "", bare).replace(point, "."))
                return number / 100 if text.endswith("%") else number
        return math.nan


def _real(value: Any) -> float:
    try:
        number = complex(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
    except ValueError, TypeError:
        return math.nan
    return math.nan if number.imag else number.real
