"""Whether the rows are repeated measures of units that were each assigned once."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from bandittest.checks.arms import count_strays
from bandittest.checks.groups import Groups, design_effect
from bandittest.checks.unnamed.dates import is_about_time
from bandittest.checks.unnamed.view import SUSPICION, View, Views, without, words
from bandittest.core.limits import ALARM
from bandittest.core.types import Bools, Floats
from bandittest.data.numbers import MISSING
from bandittest.data.table import to_text
from bandittest.design.case import Case

_KEY = "(id|uid|uuid|guid|key|hash|code|no|number)"
_PERSON = re.compile(
    "(.* )?(user|visitor|customer|client|person|patient|subject|participant|respondent|member"
    f"|player|student|account|cookie|anonymous|unit) ?{_KEY}?|u?u?id|email"
)
_SAMPLED = re.compile(f"(.* )?(session|device|cluster|psu|household|family|village) ?{_KEY}?")
_IDENTIFIER = re.compile(
    f".* {_KEY}|{_SAMPLED.pattern}|(.* )?(school|class|classroom|clinic|hospital|site|store|shop"
    f"|team|company) ?{_KEY}?"
)
# What a person saw or did, even with a name such as page_id.
_CONTENT = re.compile(
    r"\b(page|url|path|screen|step|exit|product|item|sku|offer|creative|ad|error|status)\b"
)
# How far from chance to always a unit's rows share their arm, if its column's name says that it
# is an identifier, and if not.
LOYAL, VERY_LOYAL = 0.5, 0.9
# Without such a name, a column with a value in more than this share of the rows is a category.
COMMON = 0.1
# With no arms to span, a placeholder has this many times the rows of a usual value.
CROWD = 10
# So many evenly spaced cells rule out most columns.
GLANCE = 100


def is_person(name: str) -> bool:
    """Tell whether a column's name says that it identifies people."""
    return bool(_PERSON.fullmatch(" ".join(words(name))))


def is_content(name: str) -> bool:
    """Return whether a column's name says that it records what a person saw or did."""
    return bool(_CONTENT.search(" ".join(words(name))))


def no_repeated_units(case: Case, views: Views) -> None:
    """Refuse where an identifier repeats within arms and the rewards of its rows go together."""
    for name in views.unnamed:
        if is_about_time(views.sample.table, name) or not (some := _units(views.sample, name)):
            continue
        if not (is_person(name) or _stay_in_arm(some, name, SUSPICION).any()):
            continue
        if units := _units(views.whole, name):
            _judge(case, views, units, name)


def no_repeated_respondents(case: Case, views: Views) -> None:
    """Refuse an estimate whose rows go together. With no arms, only a name can show a unit."""
    for name in views.unnamed:
        named = is_person(name) or _SAMPLED.fullmatch(" ".join(words(name)))
        if named and _units(views.sample, name) and (units := _units(views.whole, name)):
            _judge_respondents(case, units, name)


def _judge_respondents(case: Case, units: Groups, name: str) -> None:
    size = units.by_group(units.sums(None))
    crowded = _crowded(units) & (size > CROWD * np.median(size))
    factor = design_effect(case, _dissolved(units, crowded))
    case.refuse(
        factor > 0,
        lambda i: (
            f"The rows are not independent: values of column {name!r} repeat, which makes the "
            f"variance {factor[i]:.2g} times as large. Give cluster={name!r}."
            f"{_placeholder(units, crowded, i)} If each row was sampled alone, give cluster=False."
        ),
    )


def _units(view: View, name: str) -> Groups | None:
    """Group the rows by a column, unless it is a measurement or a category, or nothing repeats."""
    cells = view.table.frame[name]
    glance = cells.array[:: len(cells) // GLANCE + 1].dropna()
    if cells.dtype.kind == "b" or (cells.dtype.kind == "f" and (np.rint(glance) != glance).any()):
        return None
    try:
        few = len(glance) > GLANCE / 2 and len(set(glance.tolist())) < 1 / COMMON
        if few and view.log.experiments == 1 and not is_identifier(name):
            return None
        codes, values = pd.factorize(cells)
    except TypeError, NotImplementedError:  # lists and records
        return None
    if len(values) == np.count_nonzero(codes >= 0):
        return None
    absent = codes < 0
    if values.dtype.kind == "O":
        absent |= to_text(pd.Series(values)).str.lower().isin(MISSING).to_numpy()[codes]
    # No missing value equals another.
    codes = np.where(absent, len(values) + np.arange(len(codes)), codes)
    return Groups.of(view.log, codes[view.place])


def is_identifier(name: str) -> bool:
    """Tell whether a column's name says that it identifies units of any kind."""
    return is_person(name) or bool(_IDENTIFIER.fullmatch(" ".join(words(name))))


def _stay_in_arm(units: Groups, name: str, level: float) -> Bools:
    """Tell where the rows of a unit are in one arm far more often than two rows at random."""
    log, rows = units.log, units.sums(None)
    if log.count is not None:  # the people in one line share an arm in any case
        lines = np.unique(log.positions(), return_index=True)[1]
        rows = np.bincount(units.cell[lines], minlength=len(rows)).astype(np.float64)
    size, per_arm = units.by_group(rows), units.by_arm(rows)
    together = units.by_group(rows * (rows - 1)) / np.maximum(size * (size - 1), 1)
    repeated, total = units.by_experiment(size > 1), log.arms.total(per_arm)
    chance = log.arms.total(per_arm**2) / total**2
    excess: Floats = units.by_experiment(together) - chance * repeated
    # Under logged probabilities, rows that are close in time share their arm without any unit.
    least = LOYAL if is_identifier(name) and log.propensity is None else VERY_LOYAL
    loyal = excess > least * (1 - chance) * repeated
    if is_identifier(name):
        several = np.bincount(units.arm, minlength=len(per_arm)) > 1
        return np.asarray(loyal & (log.arms.total(~several) == 0))
    # Among many values, a common one in several arms stands for the rows that have no identifier.
    placeholder = units.spanning() & (repeated**2 > total)[units.experiment]
    common = units.by_experiment((size > COMMON * total[units.experiment]) & ~placeholder) > 0
    return np.asarray(loyal & ~common & (chance**repeated < level))


def _crowded(units: Groups) -> Bools:
    """Mark the values with so many rows that their noise alone hides what the others show."""
    size = units.by_group(units.sums(None))
    return np.asarray(size**2 > units.by_experiment(size)[units.experiment])


def _dissolved(units: Groups, chosen: Bools) -> Groups:
    """Make each line of these groups a unit of its own."""
    if not chosen.any():
        return units
    group = units.group[units.cell]
    return Groups.of(units.log, np.where(chosen[group], len(chosen) + units.log.positions(), group))


def _placeholder(units: Groups, crowded: Bools, place: int) -> str:
    rows = units.by_experiment(units.by_group(units.sums(None)) * crowded)[place]
    return (
        f" {rows:,.0f} rows seem to hold a placeholder; first give them identifiers of their own."
    ) * bool(rows)


def _one_row_each(views: Views) -> Bools:
    """Tell where a column of people shows that every row is another person."""
    view = views.whole
    log, found = view.log, np.zeros(view.log.experiments, bool)
    lines = log.rows.total(~pd.Index(view.place).duplicated())
    for name in filter(is_person, views.unnamed):
        with suppress(TypeError, NotImplementedError):  # lists and records
            people = Groups.of(log, pd.factorize(view.table.frame[name])[0][view.place] + 1)
            found |= np.bincount(people.experiment) == lines
    return found


def _judge(case: Case, views: Views, units: Groups, name: str) -> None:
    loyal = _stay_in_arm(units, name, ALARM)
    if is_person(name):
        count_strays(case, units, name)
    if not loyal.any():
        return
    crowded = _crowded(units) & units.spanning()
    factor, count = design_effect(case, _dissolved(units, crowded)), np.bincount(units.experiment)
    harmful = loyal & (factor > 0)
    if harmful.any() and is_content(name):
        # What an arm does to people also stays within it, and goes with their outcomes.
        excused = harmful & _one_row_each(views)
        harmful &= ~excused
        case.note(
            excused,
            f"Each row is another person, so column {name!r}, whose values stay within arms, is "
            f"taken to follow from the arm. If arms were assigned by it, give cluster={name!r}.",
        )
    case.refuse(
        harmful,
        lambda i: (
            f"The rows are not independent: column {name!r} has {count[i]:,} values that repeat "
            f"within arms, which makes the variance {factor[i]:.2g} times as large. Give "
            f"cluster={name!r}{without(case)}, if it names what was assigned to an arm."
            f"{_placeholder(units, crowded, i)} If it is something that the arm can change, or "
            "was not assigned, give cluster=False."
        ),
    )
