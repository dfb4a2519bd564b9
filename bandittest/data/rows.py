"""Every row of the user's table as numbers, before any is dropped or moved."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import pandas as pd

from bandittest.core.types import Bools, Floats, Ints, Label
from bandittest.data.arms import arm_marks, read_arms
from bandittest.data.codes import Coded, cross, lookup, numbered, tally
from bandittest.data.coefficients import named_columns
from bandittest.data.covariates import read_factors
from bandittest.data.cumulative import Series
from bandittest.data.files.totals import TOTALS_ROW, check_totals, heads_summary, subtotals
from bandittest.data.formula import Formula, Outcome
from bandittest.data.groups import Groups, read_groups
from bandittest.data.labels import is_ordered, read_labels
from bandittest.data.left import read_outcome
from bandittest.data.log import Names, through
from bandittest.data.missing import without_nulls
from bandittest.data.numbers import mostly_words
from bandittest.data.propensity import read_propensity
from bandittest.data.reading import Reading
from bandittest.data.summaries import read_lines
from bandittest.data.table import SAMPLE_ROWS, Table
from bandittest.data.times import NOT_A_TIME, parse_times
from bandittest.data.unnamed import Source, as_ratio
from bandittest.errors import InputError

EVERYONE = "all"  # the one arm of a formula that names none


@dataclass(frozen=True, eq=False)
class Rows:
    """Parsed columns, in which NaN or a code of -1 is a missing value.

    Attributes
    ----------
    marks : ndarray
        How strongly each arm's label marks it as the control.
    numbers : dict
        The reward, and any of trials, denominator, time, propensity, batch and cluster.
    batches_rise : bool
        Whether the batches ran in the order of their numbers.
    idle_arm : bool
        Whether one of the arms is known to have no rows.
    groups : Groups or None
        The experiments of the table's rows, if there are several.
    """

    formula: Formula
    columns: list[str]
    names: Names
    control: Label | None
    arm: Coded
    marks: Floats
    numbers: dict[str, Floats]
    factors: pd.DataFrame | None
    batches_rise: bool
    dated: bool
    where: Callable[[int], str]
    idle_arm: bool = False
    groups: Groups | None = None
    source: Source | None = None

    def incomplete(self) -> Bools:
        """Mark the rows that miss a value, the arm aside."""
        gaps = functools.reduce(np.logical_or, map(np.isnan, self.numbers.values()))
        return gaps if self.factors is None else gaps | self.factors.isna().any(axis=1).to_numpy()

    def take(self, index: Ints | Bools) -> Rows:
        """Select rows by position or by a mask."""
        return replace(
            self,
            arm=Coded(self.arm.codes[index], self.arm.values),
            numbers={part: values[index] for part, values in self.numbers.items()},
            factors=None if self.factors is None else self.factors.iloc[index],
            where=functools.partial(through, self.where, index),
        )


def read_rows(
    table: Table,
    formula: Formula,
    reading: Reading,
    by: Sequence[str] = (),
    only: Outcome | None = None,
) -> Iterator[tuple[Table, Rows]]:
    """Parse the columns in use, once for all outcomes, and yield each outcome's rows.

    With them comes the table, less the arms that are not wanted, and with that outcome's faults.
    """
    lines = any(outcome.kind not in ("reward", "ratio") for outcome in formula.outcomes)
    if formula.arm is None:
        arm, marks = Coded(np.zeros(len(table.frame), np.int8), [EVERYONE]), np.ones(1)
    else:
        table, arm = read_arms(table, formula.arm, reading, lines)
        marks = arm_marks(table, formula.arm, arm.values, reading)
    groups = read_groups(table, by, formula.segment) if by or formula.segment else None
    experiment = groups.experiment if groups and by else None
    shared: Rows | None = None
    settled = reading.dismissed.union(["cumulative"] * (reading.cumulative is not None))
    others = replace(table, faults=[], notes=[])
    for outcome in [only] if only else formula.outcomes:
        own = replace(table, faults=[*table.faults], notes=[*table.notes])
        numbers, event = read_outcome(own, formula, outcome, reading, experiment)
        # Two columns are strong evidence of a total only if they are counts.
        added = numbers["reward"] * numbers["trials"] if "sd" in numbers else numbers["reward"]
        if shared is None or len(table.frame) <= SAMPLE_ROWS:  # else only labels are looked at
            check_totals(own, [added, numbers["trials"]] if "trials" in numbers else [added])
        if shared is None:
            if formula.arm and not reading.arms:
                _question_arms(others, formula.arm, formula.columns[0], arm, lines)
            shared = _shared(others, formula, reading, arm, marks, numbers.get("trials", 1))
        own.faults.extend(others.faults)
        if "trials" in numbers:
            people = next(iter(formula.sources(outcome.parts[-1]).values()))
            numbers = read_lines(own, numbers, _series(shared, groups), people, reading)
        elif reading.cumulative:
            raise InputError(
                "cumulative=True is for counts or summaries, such as successes / trials or "
                f"stats(mean, sd, n), and not {formula.spell(outcome.code)}."
            )
        parts = [formula.spell(part) for part in outcome.parts]
        names = shared.names._replace(
            reward=parts[0],
            event=event,
            form=outcome.form,
            denominator=parts[1] if outcome.kind == "ratio" else None,
            notes=tuple(dict.fromkeys([*own.notes, *others.notes])),
        )
        columns = [*formula.sources(outcome.code).values(), *shared.columns]
        yield (
            own,
            replace(
                shared,
                columns=list(dict.fromkeys(columns)),
                names=names,
                numbers=numbers | shared.numbers,
                groups=groups,
                source=Source(table, settled, as_ratio(outcome.kind, parts)),
            ),
        )


def _series(rows: Rows, groups: Groups | None) -> Series:
    codes, labels = rows.arm
    experiment = groups.group if groups else np.zeros(len(codes), np.intp)
    time = rows.numbers.get("batch" if rows.batches_rise else "time")
    # Lines without an arm are dropped later, and have no say about the others.
    arm = cross(experiment, codes + np.intp(1), len(labels) + 1)[0]
    return Series(np.where(codes < 0, experiment.max() + 1, experiment), arm, time)


def _shared(
    table: Table,
    formula: Formula,
    reading: Reading,
    arm: Coded,
    marks: Floats,
    people: Floats | int,
) -> Rows:
    """Parse the columns that all outcomes share."""
    numbers, options, dated, batches_rise = {}, reading.columns, False, False
    if name := options.get("time"):
        numbers["time"], words, dated = parse_times(table, name)
        table.refuse(name, words, NOT_A_TIME)
    if reading.propensity:
        numbers["propensity"] = read_propensity(table, reading.propensity, arm, people)
    if name := options.get("cluster"):
        clusters = read_labels(table, name, any_case=False)
        numbers["cluster"] = numbered(without_nulls(table, name, clusters))
    if formula.batch:
        numbers["batch"], batches_rise = read_batches(table, formula.batch)
    if table.lines is not None:
        numbers |= {str(part): cells.to_numpy() for part, cells in table.lines.items()}
    covariates = formula.sources(" ".join(map(" ".join, formula.terms))).values()
    names = shared_names(formula, reading)
    factors = read_factors(table, formula) if formula.terms else None
    if factors is not None and formula.arm is None:
        factors, coefficients = named_columns(table, formula, factors)
        formula = replace(formula, terms=tuple((name,) for name in factors.columns))
        names = names._replace(covariates=coefficients)
    return Rows(
        formula,
        [*covariates, *filter(None, [formula.batch]), *options.values()],
        names,
        reading.control,
        arm,
        marks,
        numbers,
        factors,
        batches_rise and "time" not in options,
        dated,
        table.where,
    )


def shared_names(formula: Formula, reading: Reading) -> Names:
    """Return the names that all outcomes share."""
    options = reading.columns
    chances = [name for option, name in options.items() if option.startswith("propensity")]
    return Names(
        arm=formula.arm or "",
        batch=formula.batch,
        time=options.get("time"),
        propensity=", ".join(chances) or None,
        cluster=options.get("cluster"),
        covariates=tuple(formula.spell(":".join(term)) for term in formula.terms),
    )


def _question_arms(table: Table, name: str, reward: str, arm: Coded, counts: bool) -> None:
    """Refuse labels that head a row of totals or a second header, not an arm."""
    if len(arm.values) < 3:
        return
    sizes = tally(arm.codes, len(arm.values), table.weights)
    rare = counts | (sizes == 1)
    totals = subtotals(arm.values) & (rare | (sizes < sizes.max() / 2))
    totals |= rare & np.array([heads_summary(label, counts) for label in arm.values])
    table.refuse(name, lookup(arm.codes, totals, False), TOTALS_ROW)
    outcomes, first = table.frame[reward], arm.codes[0]
    alone = first >= 0 and sizes[first] == 1 and np.median(sizes) > 5
    if alone and isinstance(word := outcomes.iloc[0], str) and re.search(r"[^\W\d] ", word):
        table.refuse(
            name,
            (arm.codes == first) & ((outcomes == word).sum() == 1),
            "which looks like a second header. Remove that row, or list the arms with arms=.",
        )


def read_batches(table: Table, name: str) -> tuple[Floats, bool]:
    """Return a number for each row's batch, and whether the numbers give the batches' order."""
    batches = without_nulls(table, name, read_labels(table, name))
    if all(isinstance(label, int) for label in batches.values):  # Long ones collide as floats.
        return numbered(batches), True
    texts = list(map(str, batches.values))
    if not is_ordered(table.frame[name]) and all(map(str.isdecimal, texts)):  # decimals and text
        ranks = np.unique(np.array(list(map(Decimal, texts))), return_inverse=True)[1]
        return lookup(batches.codes, ranks.astype(np.float64), np.nan), True
    values, words, _ = parse_times(table, name)
    if mostly_words(values, words, table.weights):
        return numbered(batches), False
    table.refuse(name, words, NOT_A_TIME)
    return values, True
