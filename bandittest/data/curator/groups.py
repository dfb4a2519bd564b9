"""The public side of a release: who is summed together, and which batches are new."""

import functools
import re
from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from bandittest.core.types import Bools, Ints
from bandittest.data.arms import read_arms
from bandittest.data.codes import Coded, cross, lookup
from bandittest.data.curator.columns import ROWS, Columns
from bandittest.data.labels import is_ordered, read_labels, spelling_key
from bandittest.data.missing import without_nulls
from bandittest.data.reading import Reading
from bandittest.data.table import Cells, Table, compute_natural_sort_key, quote
from bandittest.data.times import parse_times
from bandittest.errors import DataError

type Key = tuple[Hashable, ...]


def read_keys(table: Table, columns: Columns) -> dict[str, Coded]:
    """Code the public columns. A row with an arm must have all of them."""
    arm = read_arms(table, columns.arm, Reading(), counts=False)[1]
    keys = {name: read_labels(table, name, any_case=False) for name in columns.by}
    if columns.batch:
        keys[columns.batch] = without_nulls(table, columns.batch, read_labels(table, columns.batch))
    for name, (codes, _) in keys.items():
        if codes.min() < 0:
            table.refuse(name, (codes < 0) & (arm.codes >= 0), "but every row needs one.")
    table.raise_first_fault()
    if not arm.values:
        raise DataError(f"Column {columns.arm!r} has no values.")
    return keys | {columns.arm: arm}


def group(
    table: Table, columns: Columns, keys: dict[str, Coded]
) -> tuple[Ints, Bools | None, pd.DataFrame]:
    """Return each person's group, which rows are people if not all are, and the groups' labels."""
    keys = dict(keys)
    people = keys[columns.arm].codes >= 0 if keys[columns.arm].codes.min() < 0 else None
    if people is not None:
        keys = {name: Coded(codes[people], labels) for name, (codes, labels) in keys.items()}
    if columns.batch and not is_ordered(table.frame[columns.batch]):
        keys[columns.batch] = _sort_batches(keys[columns.batch])
    (first, (cell, labels)), *others = keys.items()
    groups = {first: np.arange(len(labels))}
    for name, (codes, labels) in others:
        cell, pairs = cross(cell, codes, len(labels))
        outer, inner = np.divmod(pairs, len(labels))
        groups = {key: code[outer] for key, code in groups.items()} | {name: inner}
    frame = pd.DataFrame(
        {name: label_column(table, name, keys[name], groups[name]) for name in keys}
    )
    rows = np.bincount(cell, minlength=len(frame))
    return cell, people, frame.assign(**{ROWS: rows})


def label_column(table: Table, name: str, column: Coded, codes: Ints) -> Any:
    """Turn codes back into labels, keeping any order that the table declared for them."""
    if is_ordered(table.frame[name]) and not table.labelled:
        return pd.Categorical.from_codes(codes, pd.Index(column.values), ordered=True)
    return pd.Series(column.values).array.take(codes, allow_fill=bool((codes < 0).any()))


def _sort_batches(batches: Coded) -> Coded:
    """Sort named batches by label alone, since the order of the rows can depend on the rewards."""
    if not any(isinstance(label, str) for label in batches.values):
        return batches
    keys = [compute_natural_sort_key(spelling_key(label)) for label in batches.values]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    return Coded(lookup(batches.codes, np.argsort(order), -1), [batches.values[i] for i in order])


def unreleased(groups: pd.DataFrame, previous: pd.DataFrame, columns: Columns) -> Bools:
    """Mark the groups whose batch has no release yet, and refuse a batch that has since changed."""
    both = pd.concat([frame[columns.public].astype(object) for frame in (previous, groups)])
    meaning, ignore_case = functools.cache(_meaning), [n not in columns.by for n in columns.public]
    keys = [
        tuple(map(meaning, map(str, row), ignore_case, strict=True))
        for row in both.itertuples(index=False)
    ]
    old, new = keys[: len(previous)], keys[len(previous) :]
    released, sizes = {key[:-1] for key in old}, dict(zip(old, previous[ROWS], strict=True))
    now = pd.Series(groups[ROWS].to_numpy()).groupby(pd.factorize(pd.Series(new))[0])
    for i, (key, rows) in enumerate(zip(new, now.transform("sum"), strict=True)):
        if key[:-1] in released and rows != sizes.get(key, 0):
            place = ", ".join(f"{name} {quote(groups[name].iloc[i])}" for name in columns.public)
            raise DataError(
                f"The log has {rows:,} rows for {place}, but that batch was released with "
                f"{sizes.get(key, 0):,.0f}. Releasing it again would double its people's epsilon. "
                "Give the late rows a batch of their own, named after | in the formula."
            )
    fresh = np.array([key[:-1] not in released for key in new], bool)
    _check_not_renamed(_count_by_batch(old, previous[ROWS]), _count_by_batch(new, groups[ROWS]))
    return fresh


def _count_by_batch(keys: list[Key], row_counts: Cells) -> dict[Key, tuple[int, ...]]:
    """Return the sorted row counts of each batch's arms."""
    batches: dict[Key, tuple[int, ...]] = {}
    for key, row_count in sorted(zip(keys, row_counts, strict=True), key=lambda pair: pair[1]):
        batches[key[:-1]] = (*batches.get(key[:-1], ()), row_count)
    return batches


def _check_not_renamed(old: dict[Key, tuple[int, ...]], new: dict[Key, tuple[int, ...]]) -> None:
    """Raise if every released batch that the log lacks is in it under another name, by its counts.

    A log may hold only new batches, so counts that several batches share are not evidence enough.
    """
    absent = Counter(counts for key, counts in old.items() if key not in new)
    fresh = Counter(counts for key, counts in new.items() if key not in old)
    frequencies = Counter(old.values())
    are_distinctive = len(old) > 1 and all(frequencies[counts] == 1 for counts in absent)
    is_evidence = are_distinctive or absent.total() == len(old) < len(new)
    fresh_spellings = {(*map(spelling_key, key), new[key]) for key in new.keys() - old.keys()}
    is_respelled = any(
        (*map(spelling_key, key), old[key]) in fresh_spellings for key in old.keys() - new.keys()
    )
    if is_respelled or (absent and absent <= fresh and is_evidence):
        raise DataError(
            "previous= has batches that the log lacks, and the log has new batches with the same "
            "numbers of rows. If they were renamed, a release would double their people's epsilon: "
            "spell batches and by= keys as before. If they are new, keep the released batches in "
            "the log, or release them one at a time."
        )


def _meaning(label: str, ignore_case: bool) -> Hashable:
    """Return what a label keeps when it is saved and read again: "01" may come back as 1."""
    if label.isdecimal():
        return int(label)
    if re.fullmatch(r"-?\d+ days?( [\d:.+]+)?", label):
        return pd.Timedelta(label)
    if re.fullmatch(r"-?0?\d{1,3}\.\d*[1-9]", label):  # a file may hold it in single precision
        return float(np.float32(label))
    moment = parse_times(Table(pd.DataFrame({"label": [label]})), "label").values[0]
    if not np.isnan(moment):
        return float(moment)
    return spelling_key(label) if ignore_case else label
