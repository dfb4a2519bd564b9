"""The left side of the formula: each row's reward, counts, ratio or summary."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bandittest.core.limits import MAX_REWARD
from bandittest.core.types import Bools, Floats, Ints, Label
from bandittest.data.codes import small_integers
from bandittest.data.computed import compute
from bandittest.data.formula import Formula, Outcome
from bandittest.data.numbers import mostly_words, parse_numbers, read_numbers
from bandittest.data.outcomes import read_rewards
from bandittest.data.reading import Reading
from bandittest.data.table import Table
from bandittest.errors import DataError, InputError

_MAX_COUNT = 2.0**53


class Measured(NamedTuple):
    """The reward, and the trials or the denominator if there are any; and what counts as 1."""

    numbers: dict[str, Floats]
    event: Label | None = None


def read_outcome(
    table: Table, formula: Formula, outcome: Outcome, reading: Reading, experiment: Ints | None
) -> Measured:
    """Read one outcome of a formula; `experiment` is each row's, if there are several."""
    wary, alone = reading.na_values is None, len(formula.outcomes) == 1
    if name := formula.sources(outcome.code).get(outcome.code):
        # Among several outcomes, event= is for those that are words.
        own = reading.event is not None and (alone or _is_words(table, name))
        if not own and table.frame[name].dtype == np.dtype(bool):
            return Measured({"reward": table.frame[name].to_numpy().view(np.int8)}, True)
        if not own and (ones := small_integers(table.frame[name], below=2)) is not None:
            return Measured({"reward": ones})
        reward, event = read_rewards(table, name, reading.event if own else None, wary=wary)
        return Measured({"reward": reward}, event)
    if reading.event is not None and alone:
        raise InputError(
            "event= does not apply to counts or to other arithmetic on columns, "
            f"such as {formula.spell(outcome.code)}."
        )
    if outcome.kind in ("counts", "cbind"):
        return Measured(_counts(table, formula, outcome))
    if outcome.kind == "stats":
        return Measured(_stats(table, formula, outcome))
    read = partial(_numbers, wary=wary)
    reward, *rest = (compute(table, formula, part, read, experiment) for part in outcome.parts)
    if not rest:
        return Measured({"reward": reward})
    _refuse(table, formula, outcome.parts[1], rest[0] < 0, "but a denominator cannot be negative.")
    return Measured({"reward": reward, "denominator": rest[0]})


def _numbers(table: Table, name: str, wary: bool = False) -> Floats:
    return read_rewards(table, name, None, wary=wary)[0]


def _is_words(table: Table, name: str) -> bool:
    """Tell whether a column holds words other than yes and no."""
    scratch = replace(table, faults=[], notes=[])
    if not mostly_words(*parse_numbers(scratch, name)):
        return False
    try:
        read_rewards(scratch, name, None)
    except DataError:
        return True
    return bool(scratch.faults)


def _refuse(table: Table, formula: Formula, code: str, bad: Bools, reason: str) -> None:
    """Refuse rows under the first column that `code` uses."""
    table.refuse(next(iter(formula.sources(code).values())), bad, reason)


def _counts(table: Table, formula: Formula, outcome: Outcome) -> dict[str, Floats]:
    yes, other = map(formula.spell, outcome.parts)
    if outcome.kind == "cbind":
        _question_pair(table, formula, outcome)
        table.notes.append(f"cbind counts {yes} as successes and {other} as failures.")
    successes, second = (compute(table, formula, part, _whole) for part in outcome.parts)
    trials = successes + second if outcome.kind == "cbind" else second
    for code, values in zip(outcome.parts, (successes, second), strict=True):
        _refuse(table, formula, code, values < 0, f"where {formula.spell(code)} is negative.")
    _refuse(
        table,
        formula,
        outcome.parts[0],
        successes > trials,
        f"which is more than its {other!r}. Write successes / trials, in that order; or for "
        f"a ratio of two sums with a row for each person, ratio({yes}, {other}).",
    )
    return {"reward": successes, "trials": trials}


def _stats(table: Table, formula: Formula, outcome: Outcome) -> dict[str, Floats]:
    mean, sd, n = (compute(table, formula, part) for part in outcome.parts)
    order = "Write stats(mean, sd, n), in that order."
    _refuse(table, formula, outcome.parts[1], sd < 0, f"where the sd is negative. {order}")
    bad = (n < 0) | (abs(n - np.rint(n)) > 1e-6) | (n > _MAX_COUNT)
    _refuse(table, formula, outcome.parts[2], bad, f"where n is not a count of people. {order}")
    huge = np.maximum(abs(mean), sd) > MAX_REWARD
    _refuse(table, formula, outcome.code, huge, "where the summary is too large. Use larger units.")
    mean, sd, n = (np.where(bad | huge, np.nan, values) for values in (mean, sd, np.rint(n)))
    if "var" in (spread := formula.spell(outcome.parts[1])).lower() and spread in formula.columns:
        raise InputError(
            f"stats() takes a standard deviation, and {spread!r} sounds like a variance. If it "
            f"is one, write sqrt({spread}); if not, I({spread})."
        )
    return {"reward": mean, "sd": sd, "trials": n}


def _question_pair(table: Table, formula: Formula, outcome: Outcome) -> None:
    """Refuse two yes/no outcomes of the same people, which R's lm also takes in cbind."""
    scratch, (a, b) = replace(table, faults=[], notes=[]), map(formula.spell, outcome.parts)
    try:
        pair = np.array([compute(scratch, formula, part, _numbers) for part in outcome.parts])
    except DataError:  # reading them as counts says what is wrong
        return
    if (np.isnan(pair) | (pair == 0) | (pair == 1)).all() and (pair == 1).all(axis=0).any():
        raise DataError(
            f"cbind({a}, {b}) counts successes and failures, but both columns hold only yes and "
            f"no, and some rows hold both. For two outcomes write {a} + {b} on the left; if they "
            f"are counts, {a} / ({a} + {b})."
        )


def _whole(table: Table, name: str) -> Floats:
    values = read_numbers(table, name, whole=True)
    # A rate times its trials, or a count kept in single precision, is only nearly whole.
    error = np.abs(values - (nearest := np.rint(np.nan_to_num(values))))
    values = np.where(error <= np.clip(1e-6 * nearest, 1e-9, 0.05), nearest + 0.0, values)
    bad = (values < 0) | (values > np.floor(values)) | (values > _MAX_COUNT)
    table.refuse(name, bad, "but a count must be a whole number from 0 to 2**53.")
    return np.where(bad, np.nan, values)
