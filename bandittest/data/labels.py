"""Columns of labels: arms, clusters, the keys of experiments and categorical covariates."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bandittest.core.types import Label
from bandittest.data.codes import Coded, encode, recode, tally, to_shortest_decimal
from bandittest.data.numbers import MISSING
from bandittest.data.table import Cells, Table, fold, listing, quote
from bandittest.errors import DataError

# A leading zero marks a code, such as a postcode, that must stay as it is written.
_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]{0,30})(\.[0-9]+)?(e[+-]?[0-9]{1,2})?")
_CODE_SUFFIX = re.compile(r" ?\(code [^()]*\)$")
_BOOLEANS = {"true": True, "false": False}

type Apart = Callable[[Counter[Any]], Collection[Any]]


def read_labels(
    table: Table, name: str, *, any_case: bool = True, apart: Apart | None = None
) -> Coded:
    """Code a column by its sorted labels, joining the spellings of each under the commonest.

    Identifiers are read with ``any_case=False``, because "aB3" and "Ab3" may be two people.
    `apart` chooses, from the rows that each spelling has, those that are labels of their own.
    """
    cells = table.frame[name]
    try:
        codes, written = encode(cells)
    except TypeError, NotImplementedError:
        raise DataError(f"Column {name!r} must hold one plain value in each row.") from None
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iu":  # each has one spelling
        numbers, places = np.unique(np.array(written, cells.dtype), return_inverse=True)
        return Coded(recode(codes, places), numbers.tolist())
    values = [_tidy(value) if isinstance(value, str) else value for value in written]
    if table.untyped:
        values = _typed(values)
    if any_case:
        values = _commonest_spellings(table, Coded(codes, values), apart)
    labels = [value for value in dict.fromkeys(values) if value is not None]
    if any_case and len(labels) < len(values):
        _note_merges(table, name, written, values)
    if not is_ordered(cells):
        labels = _sorted(labels)
    position = {label: i for i, label in enumerate(labels)}
    new = np.array([position.get(value, -1) for value in values], np.intp)
    return Coded(recode(codes, new), labels)


def _note_merges(table: Table, name: str, written: list[Any], labels: list[Any]) -> None:
    spellings: dict[Any, list[Any]] = {}
    for text, label in zip(written, labels, strict=True):
        if isinstance(label, str) and text != label:
            spellings.setdefault(label, []).append(text)
    uses = Counter(labels)
    merges = [f"{listing(v, 3)} as {quote(k)}" for k, v in spellings.items() if uses[k] > 1]
    if merges:
        more = f"; and {len(merges) - 3:,} more" if len(merges) > 3 else ""
        table.notes.append(f"Spellings merged in {name!r}: {'; '.join(merges[:3])}{more}.")


def spelling_key(label: Label) -> Label:
    """Return what the spellings of one label have in common."""
    return fold(label).rstrip(".") if isinstance(label, str) else label


def disambiguate_value_labels(labels: Mapping[Any, str]) -> dict[Any, str]:
    """Append its code to each label that several codes share, as in "Drug (code 2)".

    The result does not depend on which codes occur, so all files of one survey agree. Labels such
    as "N/A" are unchanged, and so stay missing values.
    """
    counts = Counter(map(spelling_key, labels.values()))
    return {
        code: f"{label} (code {str(code).removesuffix('.0')})".strip()
        if counts[spelling_key(label)] > 1 and fold(label) not in MISSING - {"", "none"}
        else label
        for code, label in labels.items()
    }


def strip_code_suffix(label: Label) -> Label:
    """Undo `disambiguate_value_labels` for one label."""
    return _CODE_SUFFIX.sub("", label) if isinstance(label, str) else label


def is_ordered(cells: Cells) -> bool:
    """Whether a column declares an order of its labels."""
    return isinstance(cells.dtype, pd.CategoricalDtype) and bool(cells.dtype.ordered)


def same_label(wanted: Label, labels: Sequence[Label]) -> list[bool]:
    """Mark the labels that an option means, even if it came as text from the command line."""
    key = _meaning(wanted)
    exact = [label == wanted for label in labels]
    if any(matches := exact if any(exact) else [_meaning(label) == key for label in labels]):
        return matches
    # A shared value label identifies a code only if no other code with that label occurs.
    stripped = [_meaning(strip_code_suffix(label)) == key for label in labels]
    return stripped if sum(stripped) == 1 else matches


def _meaning(label: Label) -> object:
    if isinstance(label, float) and abs(label) < 2**24 and float(np.float32(label)) == label:
        return to_shortest_decimal(np.float32(label))  # tolist() widens float32 values.
    if isinstance(label, Real):
        return label
    text = fold(label).removesuffix(" 00:00:00")
    return _meaning(_number(text)) if _NUMBER.fullmatch(text) else _BOOLEANS.get(text, text)


def _number(text: str) -> float:
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _tidy(text: str) -> str | None:
    return unicodedata.normalize("NFC", text).replace("\0", "").strip() or None


def _typed(texts: list[Any]) -> list[Any]:
    """Turn a file's text into numbers or booleans, if every label is one."""
    values: dict[str, Any] = {}
    for text in filter(None, texts):
        plain = fold(text)
        if _NUMBER.fullmatch(plain):
            number = _number(plain)
            values[text] = int(number) if number % 1 == 0 else number
        elif plain in _BOOLEANS:
            values[text] = _BOOLEANS[plain]
        elif plain not in MISSING - {"none"}:  # Beside doses, "None" is an arm.
            return texts
    fractions = [value for value in values.values() if isinstance(value, float)]
    versions = len(set(fractions)) < len(fractions)  # 1.1 and 1.10
    lone = len(values) == 1 < len(set(texts) - {None})  # Beside one number, "NA" is an arm.
    return texts if versions or lone or not values else [values.get(text) for text in texts]


def _commonest_spellings(table: Table, column: Coded, apart: Apart | None) -> list[Any]:
    keys = list(map(spelling_key, column.values))
    if len(set(keys)) == len(keys):
        return column.values
    sizes = tally(column.codes, len(keys), table.weights)
    if apart:
        rows = Counter[Any]()
        for value, size in zip(column.values, sizes.tolist(), strict=True):
            rows[value] += size
        own = apart(rows)
        keys = [(v,) if v in own else key for v, key in zip(column.values, keys, strict=True)]
    # A private table breaks ties by text, since the order of its rows can depend on the rewards.
    tie_breakers = np.array(list(map(str, column.values)) if table.private else range(len(keys)))
    rising = np.lexsort((tie_breakers, -sizes))[::-1]
    spelling = {keys[i]: column.values[i] for i in rising}
    return [spelling[key] for key in keys]


def _sorted(labels: list[Any]) -> list[Any]:
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=str)
