"""The arms of each experiment: which is the control, and whether they can be compared."""

import functools
import re
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bandittest.core.limits import MAX_ARMS
from bandittest.core.types import Bools, Floats, Ints, Label
from bandittest.data.codes import Coded, lookup, recode
from bandittest.data.labels import is_ordered, read_labels, same_label, spelling_key
from bandittest.data.missing import without_nulls
from bandittest.data.reading import Reading, listed
from bandittest.data.table import Table, fold, listing, quote
from bandittest.errors import DataError, InputError

_CONTROL = re.compile(
    r"(\d[_ .:=-]+)?(control|ctrl|placebo|sham|holdout|baseline|untreated)([_ -](group|arm))?"
)
_NOTHING = re.compile(r"0(\.0*)?|(0[_ .:=-]+)?(false|no|none|off)")
_AS_BEFORE = re.compile(
    r"(original|current|existing|default|champion|status.quo|(usual|standard|standard.of).care)"
    r"([_ -](group|arm|version|page|design))?"
)


def read_arms(table: Table, name: str, reading: Reading, counts: bool) -> tuple[Table, Coded]:
    """Code the arms, and keep only the rows of those that `arms=` lists, in its order."""
    wanted, cells = listed(reading.arms), table.frame[name]
    apart = functools.partial(_spelled_apart, wanted, counts)
    arm = read_labels(table, name, apart=apart)
    if table.labelled or not is_ordered(cells):  # Levels that the user declared are all meant.
        meant = [*wanted, reading.control, *(["null"] if len(arm.values) == 2 else [])]
        arm = without_nulls(table, name, arm, meant)
    if not wanted:
        if "NA" in arm.values and len(arm.values) > 2:
            table.notes.append("'NA' is taken as an arm; if it means none, give na_values=['NA'].")
        return table, arm
    new, labels = np.full(len(arm.values), -1), list(wanted)
    for i, label in enumerate(wanted):
        for found in np.flatnonzero(same_label(label, arm.values))[:1]:
            if new[found] >= 0:
                raise InputError(f"arms= lists {quote(arm.values[found])} twice.")
            new[found], labels[i] = i, arm.values[found]
    if (absent := [label for label in labels if label not in arm.values]) and (
        len(absent) > 1 or len(labels) > 2 or (new < 0).any()
    ):
        raise DataError(
            f"arms= lists {quote(absent[0])}, but column {name!r} has {listing(arm.values)}."
        )
    codes, other = recode(arm.codes, new), lookup(arm.codes, new < 0, False)
    if other.any():
        rest = [label for label, code in zip(arm.values, new, strict=True) if code < 0]
        table.notes.append(
            f"Rows left out by arms=: {table.count(other):,}, of {listing(rest, 5)}."
        )
        table, codes = table.keep(~other), codes[~other]
    return table, Coded(codes, labels)


def _spelled_apart(wanted: Sequence[Label], counts: bool, rows: Counter[Any]) -> set[Any]:
    """Return the spellings that are arms: those listed side by side, or with their own counts."""
    groups: dict[Label, list[Any]] = {}
    for label in rows.keys() - {None}:
        groups.setdefault(spelling_key(label), []).append(label)
    # A stray spelling takes some of an arm's lines, and an arm has as many as the others do.
    single = [rows[group[0]] for group in groups.values() if len(group) == 1]
    usual = statistics.median(single) if single else 0 if len(groups) == 1 else np.inf
    return {
        label
        for group in groups.values()
        if sum(label in wanted for label in group) > 1
        or (counts and not wanted and min(map(rows.__getitem__, group)) >= usual)
        for label in group
    }


def arm_marks(table: Table, name: str, labels: Sequence[Label], reading: Reading) -> Floats:
    """Score the arms of a column as controls; a stand-in for an empty control is a guess."""
    cells = table.frame[name]
    ordered = is_ordered(cells) and not table.labelled and not reading.arms
    marks = control_marks(labels, reading.control, ordered)
    if reading.control is not None or len(labels) < 2:
        return marks
    if reading.arms:
        return marks + np.linspace(0.1, 0, len(labels))
    if isinstance(cells.dtype, pd.CategoricalDtype) and len(cells.cat.categories) > len(labels):
        levels = cells.cat.categories.tolist()
        scores = control_marks(levels, None, ordered)
        first = levels[scores.argmax()]
        if scores.max() > 0 and marks.max() < 2 and not (cells == first).any():
            table.notes.append(f"The level {quote(first)} would be the control, but has no rows.")
            return np.zeros(len(labels))
    return marks


def control_marks(labels: Sequence[Label], control: Label | None, ordered: bool) -> Floats:
    """Score sorted labels, so that the control is the one with the highest score."""
    if control is not None:
        return np.array(same_label(control, labels), np.float64)
    texts = [fold(label) for label in labels]
    nothing = [bool(_NOTHING.fullmatch(text)) for text in texts]
    before = np.array([bool(_AS_BEFORE.fullmatch(text)) for text in texts], bool)
    marks = np.linspace(1, 0, len(labels)) if ordered else np.array(nothing) + before / 2
    marks[[bool(_CONTROL.fullmatch(text)) for text in texts]] += 2
    return marks


def controls_first(marks: Floats, experiment: Ints, experiments: int) -> tuple[Ints, Bools]:
    """Order arms, given in order of experiment and label, with each experiment's control first.

    Also return, for each experiment, whether no single arm stood out as the control.
    """
    best = np.zeros(experiments)
    np.maximum.at(best, experiment, marks)
    leaders = np.flatnonzero(marks == best[experiment])
    treated = np.ones(len(marks), bool)
    treated[leaders[np.diff(experiment[leaders], prepend=-1) > 0]] = False
    guessed = np.bincount(experiment[leaders], minlength=experiments) != 1
    return np.lexsort((treated, experiment)), guessed


def arms_fault(
    columns: Sequence[str],
    name: str,
    labels: Sequence[Label],
    kept: Ints,
    dropped: Ints,
    control: Label | None,
) -> str:
    """Say why the arms of an experiment cannot be compared."""
    if len(labels) < 2:
        found = f"only the arm {quote(labels[0])}" if labels else "no values"
        return f"Column {name!r} has {found}, and a comparison needs at least two arms."
    if len(labels) > MAX_ARMS:
        return (
            f"Column {name!r} has {len(labels):,} values, and the limit is {MAX_ARMS:,} arms. "
            "The first term after ~ must be the arm."
        )
    if not kept.all():
        empty = int(kept.argmin())
        others = " or ".join(repr(column) for column in columns if column != name)
        cause = f"all miss a value in {others}" if dropped[empty] else "it has no trials"
        return (
            f"Arm {quote(labels[empty])} of column {name!r} has no usable rows: {cause}. "
            "Fill them in, or remove that arm from the log."
        )
    return (
        f"control={quote(control)} is not an arm of column {name!r}, which has {listing(labels)}."
    )
