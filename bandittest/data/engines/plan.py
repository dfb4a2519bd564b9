"""Which columns an engine groups by, and of which it adds up powers.

A key comes back as it is, so the ordinary reader makes sense of labels, dates and words. Only a
variable, a column of many numbers that the formula uses linearly, is reduced to its moments. The
first rows guide the choice, which bears on the size of the reply and never on the answer.
"""

import ast
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandittest.core.types import Bools, Floats
from bandittest.data.arithmetic import tree
from bandittest.data.engines.needs import EveryRow, Needs
from bandittest.data.formula import Formula, Outcome
from bandittest.data.missing import extract_numbers, resolve_na_values
from bandittest.data.numbers import parse_numbers
from bandittest.data.reading import Reading
from bandittest.data.table import Table, listing, to_text

# With no more values than these in the first rows, an outcome or a covariate is a key.
FEW_OUTCOMES, FEW_COVARIATES = 64, 8
# The sums, and the lines that match them, grow with the cube of the variables.
MAX_VARIABLES = 6


class Roles(NamedTuple):
    """All the columns that the call `named`, its `by`, and those `watched` by the checks."""

    named: Sequence[str]
    by: Sequence[str]
    watched: tuple[str, ...]


class Variable(NamedTuple):
    """Powers are taken about `centre`; a `special` value, or one beyond the limits, is a key."""

    centre: float
    special: tuple[float, ...] = ()
    low: float = -np.finfo(float).max
    high: float = np.finfo(float).max

    @property
    def is_plain(self) -> bool:
        """Whether every finite value is added up."""
        return self == Variable(self.centre)


@dataclass(frozen=True)
class Plan:
    """One query.

    Attributes
    ----------
    blocks : tuple of tuple of str
        The variables whose joint moments each outcome needs: the `covariates`, then its own.
    hourly : mapping
        The keys that are cut to the hour, each with its hour: "1h" for dates, "text" for their
        ISO spelling, or a number.
    watched : tuple of str
        The keys that only the checks read.
    gapless : bool
        Whether the variables are expected to be finite in every row.
    among : mapping
        Values of keys, to which the rows are limited.
    whole : mapping
        Values of the ``by`` columns, for whose experiments every value is a key.
    """

    keys: tuple[str, ...]
    variables: Mapping[str, Variable] = field(default_factory=dict)
    covariates: tuple[str, ...] = ()
    blocks: tuple[tuple[str, ...], ...] = ()
    hourly: Mapping[str, str | float] = field(default_factory=dict)
    watched: tuple[str, ...] = ()
    gapless: bool = False
    among: Mapping[str, list[Any]] = field(default_factory=dict)
    whole: Mapping[str, list[Any]] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        """Every column in use."""
        return [*self.keys, *self.variables]

    @property
    def products(self) -> list[tuple[str, ...]]:
        """The products of one to three variables that are added up."""
        found = (self.product(*names) for block in self.blocks for names in _powers(block))
        return list(dict.fromkeys(found))

    def product(self, *names: str) -> tuple[str, ...]:
        """Put the factors of a product in order."""
        return tuple(sorted(names, key=self.columns.index))

    def label(self, what: str, *names: str) -> str:
        """Name a column of the query, with none of the user's text."""
        return "_".join([what, *(str(self.columns.index(name)) for name in self.product(*names))])


def _powers(names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for degree in (1, 2, 3):
        yield from itertools.combinations_with_replacement(names, degree)


def make_plan(head: Table, formula: Formula, reading: Reading, needs: Needs, roles: Roles) -> Plan:
    """Plan the query from the first rows."""
    if any(outcome.kind not in ("reward", "ratio") for outcome in formula.outcomes):
        raise EveryRow("each is already a count or a summary")
    if any("cap(" in outcome.code for outcome in formula.outcomes):
        raise EveryRow("cap() takes a quantile")
    labels = {formula.arm, formula.segment, formula.batch, *roles.by, *reading.columns.values()}
    variables = _variables(head, formula, reading, needs, labels)
    covariates = tuple(name for name in _covariates(formula) if name in variables)
    blocks = tuple(
        (*covariates, *(n for n in formula.sources(outcome.code).values() if n in variables))
        for outcome in formula.outcomes
    )
    if max(map(len, blocks)) > MAX_VARIABLES:
        raise EveryRow(f"an outcome and its covariates have over {MAX_VARIABLES} numeric columns")
    keys = tuple(name for name in (*roles.named, *roles.watched) if name not in variables)
    # Unless the test compares by time, a time serves only to check that the shares are steady.
    checked = [] if needs.order or formula.batch else list(filter(None, [reading.time]))
    checked = [name for name in checked if name not in (*formula.columns, *roles.by)]
    hourly = {name: hour for name in (*checked, *roles.watched) if (hour := _hour(head, name))}
    # The first rows cannot show how large clusters are.
    _refuse_fine(head, [name for name in keys if name not in (*hourly, reading.cluster)], roles)
    gapless = all(np.isfinite(_numbers(head, name)[0]).all() for name in variables)
    return Plan(keys, variables, covariates, blocks, hourly, roles.watched, gapless)


def _covariates(formula: Formula) -> list[str]:
    return list(formula.sources(" ".join(map(" ".join, formula.terms))).values())


def _variables(
    head: Table, formula: Formula, reading: Reading, needs: Needs, exact: set[str | None]
) -> dict[str, Variable]:
    for outcome in formula.outcomes:
        exact = exact | _exact_parts(formula, outcome, reading, needs)
    exact = exact.union(*(_nonlinear(formula, code) for term in formula.terms for code in term))
    # Rows that add nothing to a ratio's sums are counted apart.
    ratios = formula.sources(" ".join(o.code for o in formula.outcomes if o.kind == "ratio"))
    variables = {}
    for name in formula.columns:
        few = FEW_COVARIATES if name in _covariates(formula) else FEW_OUTCOMES
        if name not in exact and (centre := _centre(head, name, few)) is not None:
            zero = (0.0,) if name in ratios.values() else ()
            variables[name] = Variable(centre, zero + _missing(head, name, reading))
    for term in formula.terms:  # A product is linear in one of its factors at most.
        crossed = [n for code in term for n in formula.sources(code).values() if n in variables]
        for name in sorted(crossed, key=lambda name: head.frame[name].nunique())[:-1]:
            variables.pop(name, None)
    return variables


def _exact_parts(formula: Formula, outcome: Outcome, reading: Reading, needs: Needs) -> set[str]:
    """Return the columns of an outcome that moments cannot stand in for."""
    labelled = needs.levels or (len(formula.outcomes) == 1 and reading.event is not None)
    computed = not all(map(str.isalnum, outcome.parts))
    # The extremes of a column are known, but not those of a sum of columns.
    if labelled or (computed and (needs.extremes or outcome.kind == "ratio")):
        return set(formula.sources(outcome.code).values())
    return _nonlinear(formula, outcome.parts[0])


def _nonlinear(formula: Formula, code: str) -> set[str]:
    """Return the columns in which some arithmetic is not linear."""

    def within(node: ast.expr) -> set[str]:
        match node:
            case ast.Name() | ast.Constant():
                return set()
            case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                return within(left) | within(right)
            case (
                ast.UnaryOp(_, inner)
                | ast.Call(ast.Name("I"), [inner])
                | ast.BinOp(ast.Constant(), ast.Mult(), inner)
                | ast.BinOp(inner, ast.Mult() | ast.Div(), ast.Constant())
            ):
                return within(inner)
        return set(formula.sources(ast.unparse(node)).values())

    return within(tree(code))


def _centre(head: Table, name: str, few: int) -> float | None:
    """Return the value that powers are taken about, if a column holds many numbers."""
    cells = head.frame[name]
    typed = cells.dtype.kind in "fiu" or pd.api.types.infer_dtype(cells) in ("decimal", "integer")
    if not (typed or head.untyped):
        return None
    values, words = _numbers(head, name)
    values = values[np.isfinite(values)]
    if words.any() or len(np.unique(values)) <= few:
        return None
    # A centre of 0 spares the engine a subtraction, and suits experiments of any scale.
    middle = float(np.median(values))
    return middle if abs(middle) > 10 * np.mean(abs(values - middle)) else 0.0


def _missing(head: Table, name: str, reading: Reading) -> tuple[float, ...]:
    values = resolve_na_values(head, reading.na_values).get(name, ())
    return tuple(extract_numbers(values).tolist())


def _numbers(head: Table, name: str) -> tuple[Floats, Bools]:
    return parse_numbers(replace(head, faults=[]), name)


def _hour(head: Table, name: str) -> str | float | None:
    """Return what cuts a column of exact times to the hour, if it is one."""
    cells = head.frame[name].dropna()
    if cells.dtype.kind == "M":
        return "1h" if (cells.dt.minute + cells.dt.second).any() else None
    if cells.dtype.kind in "iuf":  # since 1970, in seconds or in their thousandths and so on
        digits = np.log10(np.clip(cells.median(), 1, None)) if len(cells) else 0
        return 3600 * 1000.0 ** (digits // 3 - 3) if digits >= 9 and digits % 3 < 0.4 else None
    spelled = to_text(cells).str.match(r"\d{4}-\d\d-\d\d[T ]\d\d:")
    return "text" if len(cells) and spelled.all() else None


def _refuse_fine(head: Table, keys: list[str], roles: Roles) -> None:
    """Raise `EveryRow` if there would be about as many cells as rows."""
    if keys and _is_fine(head.frame[keys]):
        fine = [name for name in keys if _is_fine(head.frame[[name]])] or keys
        remedy = "" if set(fine) <= set(roles.named) else " for a check; leave out any not in use"
        raise EveryRow(f"few rows agree in {listing(fine)}, whose values are needed{remedy}")


def _is_fine(frame: pd.DataFrame) -> bool:
    """Tell whether most rows are unlike any other."""
    try:
        return bool(frame.duplicated().mean() < 0.5)
    except TypeError, NotImplementedError:  # lists, which the reader will refuse
        return True
